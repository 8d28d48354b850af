"""What the views put on the page. Users' text goes through escaping templates, never Markdown."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, TypeAlias, TypeVar

import pandas as pd
import streamlit as st
from jinja2 import Environment, PackageLoader

from crowdabm.errors import InputError
from crowdabm.results import files
from crowdabm.ui.dashboard.widgets import state, wanted
from crowdabm.ui.dashboard.work import Progress
from crowdabm.ui.page import Page

Made = TypeVar("Made")
Content: TypeAlias = pd.DataFrame | Path | str

KEPT = 24
"""How many results and drawn reports are remembered, for every tab and over a reload."""

_TEMPLATES = Environment(loader=PackageLoader("crowdabm.ui.dashboard", "."), autoescape=True)
_PIECES: Any = _TEMPLATES.get_template("pieces.html").module
_DRAWING = Lock()
"""Matplotlib's settings are global, and each rerun of the page has a thread of its own."""


@dataclass
class _Slot:
    made: Any = None
    making: Lock = field(default_factory=Lock)


_kept: dict[Hashable, _Slot] = {}


def begin() -> None:
    st.html(Path(__file__).with_name("style.css"))
    _script("watch")()


def heading(title: str, lead: str) -> None:
    st.html(_PIECES.heading(title, lead))


def note(*paragraphs: str, tone: str = "quiet") -> None:
    """With nothing to say it still takes a place, so that the widgets after it keep theirs."""
    st.html(_PIECES.note(paragraphs, tone)) if any(paragraphs) else st.empty()


def report(subject: Hashable, page: Page | str, by_file: Mapping[str, Content | None]) -> None:
    """The downloads, and the page as its own file has it. The finding does not wait for plots."""
    key = ("html", subject)

    def whole() -> str:
        return page if isinstance(page, str) else worked(key, "Drawing", partial(_html, page))

    with st.container(horizontal=True, key="downloads"):
        for name, content in by_file.items():
            if content is not None and name not in ("report.html", "scenario.toml"):
                download(name, content, type="tertiary")
        download("report.html", whole, type="tertiary")
    frame = st.container(key="report").empty()
    if isinstance(page, Page) and not _kept.get(key, _Slot()).made:
        with frame:
            _script("frame")(data={"html": replace(page, sections=()).html(), "isWhole": False})
    html = whole()
    with frame:
        _script("frame")(data={"html": html, "isWhole": True})


def download(name: str, content: Content | Callable[[], Content] | None, **look: Any) -> None:
    """Streamlit's own button would hand over what the page had before the last edit."""
    if wanted(name, "download", **look) and content is not None:
        made = _bytes(content() if callable(content) else content)
        with state.outbox:
            _script("download")(data=name.encode() + b"\0" + made, key=token_hex(8))
        state.wish = None


def worked(key: Hashable, label: str, job: Callable[[Progress], Made]) -> Made:
    """The job's result, with a bar meanwhile. A new edit stops the job at its next progress."""
    bar, shown = state.status, 0.0

    def progress(share: float) -> None:
        nonlocal shown
        if time.monotonic() > shown + 0.15:
            bar.progress(share, label)
            shown = time.monotonic()

    _kept[key] = slot = _kept.pop(key, None) or _Slot()
    for old in list(_kept)[:-KEPT]:
        _kept.pop(old, None)
    if slot.made is None:
        progress(0)
        try:
            with slot.making:  # an earlier run may still be at it
                slot.made = job(progress) if slot.made is None else slot.made
        finally:
            bar.empty()
    return slot.made


@contextmanager
def faults() -> Iterator[None]:
    """Whatever goes wrong inside, in a user's own kind or rule too, is a message in the page."""
    try:
        yield
    except InputError as error:
        note(str(error), tone="fault")
    except Exception as error:
        note(f"{type(error).__name__}: {error}", tone="fault")


@cache
def _script(name: str) -> Any:
    code = Path(__file__).with_name(f"{name}.js").read_text("utf-8")
    return st.components.v2.component(name, js=code)


def _html(page: Page, progress: Progress) -> str:
    with _DRAWING:
        progress(0.5)  # after a wait, it may no longer be wanted
        return page.html()


def _bytes(content: Content) -> bytes:
    if isinstance(content, pd.DataFrame):
        with TemporaryDirectory() as folder:
            files.write_csv(content, path := Path(folder, "table.csv"))
            return path.read_bytes()
    return content.read_bytes() if isinstance(content, Path) else content.encode()

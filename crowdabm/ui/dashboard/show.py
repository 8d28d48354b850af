"""What the views put on the page. Users' text goes through escaping templates, never Markdown."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import pandas as pd
import streamlit as st
from jinja2 import Environment, PackageLoader

from crowdabm.errors import InputError
from crowdabm.results import files
from crowdabm.ui.dashboard import chores
from crowdabm.ui.dashboard.chores import Progress
from crowdabm.ui.dashboard.widgets import grant, state, wanted
from crowdabm.ui.page import Page

type Content = pd.DataFrame | Path | str

_TEMPLATES = Environment(loader=PackageLoader("crowdabm.ui.dashboard", "."), autoescape=True)
_PIECES: Any = _TEMPLATES.get_template("pieces.html").module
_DRAWING = Lock()
"""Matplotlib's settings are global."""


def begin() -> None:
    st.html(Path(__file__).with_name("style.css"))
    _script("watch")()
    state.status = st.container(key="status").empty()
    with st.container(gap=None):
        for key, file in state.setdefault("outbox", {}).items():
            _script("download")(data=file, key=key)


def end() -> None:
    """Until a run gets here, what it has sent may be dropped, so files are sent again."""
    state.outbox.clear()
    _wait_for(None)


def heading(title: str, lead: str) -> None:
    st.html(_PIECES.heading(title, lead))


def note(*paragraphs: str, tone: str = "quiet") -> None:
    """With nothing to say it still takes a place, so that the widgets after it keep theirs."""
    st.html(_PIECES.note(paragraphs, tone)) if any(paragraphs) else st.empty()


def report(subject: Hashable, page: Page | str, by_file: Mapping[str, Content | None]) -> None:
    """The downloads, and the page as its own file has it. The finding does not wait for plots."""
    key, drawing = ("html", subject), partial(_html, page)
    whole = partial(worked, key, "Drawing", drawing)
    with st.container(horizontal=True, key="downloads"):
        for name, content in by_file.items():
            if content is not None and name not in ("report.html", "scenario.toml"):
                download(name, content, type="tertiary")
        download("report.html", whole, type="tertiary")
    with st.container(key="report").empty():
        if isinstance(page, Page) and not chores.started(key, drawing).has_result:
            _script("frame")(data={"html": replace(page, sections=()).html(), "isWhole": False})
        _script("frame")(data={"html": whole(), "isWhole": True})


def download(name: str, content: Content | Callable[[], Content] | None, **look: Any) -> None:
    """Streamlit's own button would hand over what the page had before the last edit."""
    if wanted(name, "download", **look) and content is not None:
        file = name.encode() + b"\0" + _bytes(content() if callable(content) else content)
        grant(partial(state.outbox.update, {token_hex(8): file}))


def worked[Made](key: Hashable, label: str, work: Callable[[Progress], Made]) -> Made:
    """The work's result, with a bar meanwhile."""
    while True:
        chore = chores.started(key, work)
        if not chore.outcome.done():
            _wait_for(chore)
            _watch(chore, label)
        with suppress(chores.Stopped):  # by another tab, or just before it was wanted again
            return chore.outcome.result()


def _watch(chore: chores.Chore, label: str) -> None:
    """Input gets in at a use of `state`. Clicks that wait for that together lose their order."""
    shown = None
    while wait([chore.outcome], 0.02).not_done:
        bar = state.status
        if (share := round(chore.share, 2)) != shown:
            bar.progress(shown := share, label)
    state.status.empty()


def _wait_for(chore: chores.Chore | None) -> None:
    """A tab waits for one chore, so an edit that calls for another stops the last."""
    if (last := state.get("chore")) and last is not chore:
        last.is_wanted = False
    state.chore = chore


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


def _html(page: Page | str, progress: Progress) -> str:
    if isinstance(page, str):
        return page
    with _DRAWING:
        progress(0.5)  # after a wait, it may no longer be wanted
        return page.html()


def _bytes(content: Content) -> bytes:
    if isinstance(content, pd.DataFrame):
        with TemporaryDirectory() as folder:
            files.write_csv(content, path := Path(folder, "table.csv"))
            return path.read_bytes()
    return content.read_bytes() if isinstance(content, Path) else content.encode()

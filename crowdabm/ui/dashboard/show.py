"""What the views put on the page. Users' text goes through escaping templates, never Markdown."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from jinja2 import Environment, PackageLoader

from crowdabm.errors import InputError
from crowdabm.results import files
from crowdabm.ui import page
from crowdabm.ui.dashboard.work import Progress

Made = TypeVar("Made")
Writer = Callable[[Path], object]

KEPT = {"work": 12, "plot": 100}
"""How many of each a browser tab remembers."""

_TEMPLATES = Environment(loader=PackageLoader("crowdabm.ui.dashboard", "."), autoescape=True)
_PIECES: Any = _TEMPLATES.get_template("pieces.html").module
_DRAWING = Lock()
"""Matplotlib's settings are global, and each rerun of the page has a thread of its own."""


def style() -> None:
    st.html(Path(__file__).with_name("style.css"))


def heading(title: str, lead: str) -> None:
    st.html(_PIECES.heading(title, lead))


def note(*paragraphs: str, tone: str = "quiet") -> None:
    if paragraphs:
        st.html(_PIECES.note(paragraphs, tone))


def tiles(figures: Mapping[str, tuple[str, str]]) -> None:
    """By title: a figure, and a line to go under it."""
    st.html(_PIECES.tiles(figures))


def tables(by_title: Mapping[str, pd.DataFrame]) -> None:
    st.html(_PIECES.tables(by_title))


def plots(subject: Hashable, by_name: Mapping[str, page.Plot]) -> None:
    """Two to a row. Each appears as soon as it is drawn, in the place of the one before."""
    with st.container(key="plots"):
        for name, plot in by_name.items():
            svg, title = _recall("plot", (subject, name), partial(_draw, plot))
            st.image(svg, width="stretch", alt=title)


def downloads(by_file: Mapping[str, pd.DataFrame | Writer]) -> None:
    """A file is made only when it is asked for, by the code that saves results."""
    with st.container(horizontal=True):
        for name, content in by_file.items():
            is_table = isinstance(content, pd.DataFrame)
            write = partial(files.write_csv, content) if is_table else content
            download(name, partial(_written, name, write))


def download(name: str, content: Callable[[], bytes | str], **options: Any) -> None:
    icon = ":material/download:"
    st.download_button(name, content, name, on_click="ignore", icon=icon, **options)


def worked(key: Hashable, label: str, job: Callable[[Progress], Made], place: Any) -> Made:
    """The job's result, with a bar in `place` meanwhile. A new edit stops it at the bar."""
    shown = 0.0

    def progress(share: float) -> None:
        nonlocal shown
        if time.monotonic() > shown + 0.15:
            place.progress(share, label)
            shown = time.monotonic()

    try:
        return _recall("work", key, partial(job, progress))
    finally:
        place.empty()


@contextmanager
def faults() -> Iterator[None]:
    """Whatever goes wrong inside, in a user's own kind or rule too, is a message in the page."""
    try:
        yield
    except InputError as error:
        note(str(error), tone="fault")
    except Exception as error:
        note(f"{type(error).__name__}: {error}", tone="fault")


def remarks(notes: Sequence[str]) -> None:
    note(*notes, tone="caution")


def _recall(shelf: str, key: Hashable, make: Callable[[], Made]) -> Made:
    kept = st.session_state.setdefault(f"kept-{shelf}", {})
    made = kept.pop(key) if key in kept else make()
    kept[key] = made
    for old in list(kept)[: -KEPT[shelf]]:
        kept.pop(old, None)
    return made


def _draw(plot: page.Plot) -> tuple[str, str]:
    with _DRAWING:
        figure = page.draw(plot)
        return page.svg(figure), figure.axes[0].get_title("left")


def _written(name: str, write: Writer) -> bytes:
    with TemporaryDirectory() as folder, _DRAWING:
        write(path := Path(folder, name))
        return path.read_bytes()

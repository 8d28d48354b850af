"""One self-contained HTML page: a finding in words, a next step, then text, tables and plots."""

import re
import shlex
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup
lazy from matplotlib import rc_context
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from crowdabm.results import files
from crowdabm.ui import glossary

type Plot = Callable[[Axes], object]
"""Draws on the axes that it is given."""
Tone = Literal["holds", "partly", "fails"]

_WHOLE = re.compile(r"(\[[^]]{1,30}]|\S*\d\S* points|[^\s\d]*\d\S{0,20})")
"""What a table never breaks over two lines: a number, or an interval."""


class Step(NamedTuple):
    sentence: str
    command: str


def step(sentence: str, *arguments: object) -> Step:
    """What to do next, with the arguments of the `crowdabm` command that does it."""
    words = (f"./{a}" if isinstance(a, Path) and str(a)[0] == "-" else str(a) for a in arguments)
    return Step(sentence, shlex.join(["crowdabm", *words]))


@dataclass
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    table: pd.DataFrame | None = None
    """Shown as it is, without its index. On a screen that it does not fit, a row is a card."""
    plots: Sequence[Plot] = ()
    code: str = ""
    tone: Tone | None = None
    """Colours the heading, and its entry in the contents. Say the verdict in words too."""
    row_tones: Sequence[Tone | None] = ()
    folded: bool = False
    """Shows only the title until the reader asks. A section of code alone always is."""
    parts: Sequence[Section] = ()
    """Sections within this one. The contents, which a long page has, leave them out."""


@dataclass
class Page:
    title: str
    finding: Sequence[str]
    """The opening sentences: what was done, what was found, and how sure that is."""
    next_step: Step | None = None
    sections: Sequence[Section] | Callable[[], Iterable[Section]] = ()
    """Or a function that gives them, so that the finding alone costs little."""
    notes: Sequence[str] = ()
    """Cautions, which follow the finding."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """Meanings beside or in place of `glossary.WORDS`.

    Each word is defined under the first part of the page whose text, table or plots use it.
    """

    def body(self) -> list[Section]:
        return list(self.sections() if callable(self.sections) else self.sections)

    def html(self) -> str:
        new_terms = glossary.Definitions(self.terms).new_in
        return _template().render(page=self, sections=self.body(), new_terms=new_terms)

    def write(self, path: str | Path, overwrite: bool = False) -> Path:
        path = Path(path)
        files.check_free(path.parent, [path.name], overwrite)
        html = self.html()
        with files.staged(path.parent, path.name) as scratch:
            (scratch / path.name).write_text(html, encoding="utf-8")
        return path


@cache
def _template() -> Template:
    environment = Environment(loader=PackageLoader("crowdabm.ui"), autoescape=True)
    environment.filters.update(image=_image, unbroken=_unbroken, needed_width=_needed_width)
    return environment.get_template("page.html")


def _image(plot: Plot) -> dict[str, str]:
    """SVG, at a size that a phone can show. Its text stays text, in the reader's fonts."""
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "crowdabm"}
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, drawn = Figure(figsize=(4.9, 3.2)), StringIO()
        plot(ax := figure.subplots())
        box = figure.get_tightbbox().padded(0.08)  # a layout engine would draw it three times
        figure.savefig(drawn, format="svg", bbox_inches=box, metadata={"Date": None})
    return {
        "src": "data:image/svg+xml;base64," + b64encode(drawn.getvalue().encode()).decode(),
        "alt": ax.get_title("left").replace("\n", " ").replace(r"\$", "$"),
        "words": " ".join(re.findall(r">([^<]+)</text>", drawn.getvalue())),
    }


def _unbroken(cell: object) -> Markup:
    pieces = enumerate(_WHOLE.split(str(cell)))
    return Markup().join(Markup("<span>{}</span>").format(p) if n % 2 else p for n, p in pieces)


def _needed_width(table: pd.DataFrame) -> float:
    """In rem, with cells wrapped as far as stays easy to read."""

    def least(text: str, lines: int) -> float:
        pieces = [*_WHOLE.findall(text), *text.split()]
        return max([min(len(text) / lines, 24), *map(len, pieces)])

    columns = (
        max([least(str(name), 4), *(least(str(cell), 3) for cell in cells)])
        for name, cells in table.items()
    )
    return sum(0.55 * letters + 0.7 for letters in columns)

"""One self-contained HTML page: a finding in words, a next step, then text, tables and plots."""

import re
import shlex
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from crowdabm.results import files
from crowdabm.ui import glossary

if TYPE_CHECKING:  # a command that prints a finding and draws nothing need not load these
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Plot = Callable[["Axes"], object]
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
    parts: Sequence["Section"] = ()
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
    """Meanings beside or in place of `glossary.WORDS`; an empty one drops the word.

    Each word is defined under the first part of the page whose text, table or plots use it.
    """

    def body(self) -> list[Section]:
        return list(self.sections() if callable(self.sections) else self.sections)

    def html(self) -> str:
        environment = Environment(loader=PackageLoader("crowdabm.ui"), autoescape=True)
        environment.filters.update(image=_image, unbroken=_unbroken, needed_width=_needed_width)
        definitions = glossary.Definitions(self.terms)
        return environment.get_template("page.html").render(
            page=self, sections=self.body(), new_terms=definitions.new_in
        )

    def write(self, path: str | Path, overwrite: bool = False) -> Path:
        path = Path(path)
        files.check_free(path.parent, [path.name], overwrite)
        html = self.html()
        with files.staged(path.parent, path.name) as scratch:
            (scratch / path.name).write_text(html, encoding="utf-8")
        return path


def write_page(
    path: str | Path, title: str, lead: str, sections: Sequence[Section], overwrite: bool = False
) -> Path:
    return Page(title, [lead], None, sections).write(path, overwrite)


def draw(plot: Plot) -> "Figure":
    """At a size whose text can be read on a phone."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.8, 3.4), layout="constrained")
    plot(ax := figure.subplots())
    if legend := ax.get_legend():
        with _any_script():
            figure.set_figheight(3.4 + legend.get_window_extent().height / figure.dpi)
    return figure


def svg(figure: "Figure") -> str:
    """The figure as SVG. Its text stays text, so the reader's fonts supply any script."""
    import matplotlib

    buffer = BytesIO()
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "crowdabm"}
    with matplotlib.rc_context(style), _any_script():
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue().decode()


@contextmanager
def _any_script() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _image(plot: Plot) -> dict[str, str]:
    drawn = svg(figure := draw(plot))
    return {
        "src": "data:image/svg+xml;base64," + b64encode(drawn.encode()).decode(),
        "alt": figure.axes[0].get_title("left").replace("\n", " ").replace(r"\$", "$"),
        "words": " ".join(re.findall(r">([^<]+)</text>", drawn)),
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

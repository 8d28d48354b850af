"""One self-contained HTML page of text, tables and plots."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crowdabm.results import files

Plot = Callable[[Axes], object]
"""Draws on the axes that it is given."""


@dataclass
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    table: pd.DataFrame | None = None
    """Shown as it is, without its index."""
    plots: Sequence[Plot] = ()
    code: str = ""
    """Folded away until the reader asks."""


def draw(plot: Plot) -> Figure:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    plot(figure.subplots())
    return figure


def svg(figure: Figure) -> str:
    """The figure as SVG. Its text stays text, so the reader's fonts supply any script."""
    buffer = BytesIO()
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "crowdabm"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue().decode()


def write_page(
    path: str | Path, title: str, lead: str, sections: Sequence[Section], overwrite: bool = False
) -> Path:
    path = Path(path)
    files.check_free(path.parent, [path.name], overwrite)
    environment = Environment(loader=PackageLoader("crowdabm.ui"), autoescape=True)
    environment.filters["image"] = _image
    html = environment.get_template("page.html").render(title=title, lead=lead, sections=sections)
    with files.staged(path.parent, path.name) as scratch:
        (scratch / path.name).write_text(html, encoding="utf-8")
    return path


def _image(plot: Plot) -> dict[str, str]:
    figure = draw(plot)
    source = "data:image/svg+xml;base64," + b64encode(svg(figure).encode()).decode()
    return {"src": source, "alt": figure.axes[0].get_title("left")}

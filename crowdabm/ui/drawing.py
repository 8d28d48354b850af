"""What every plot shares: its look, its legend, and text that stays text."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
lazy from matplotlib import pyplot

from crowdabm.results.metrics import term

COLOURS: Sequence[Any] = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#7b3294",
    *map(colormaps["tab20b"], range(0, 20, 2)),
)  # fmt: skip
LEGEND_ENTRIES = 14
LINE = 56
"""The letters of a legend that fit across a plot."""
POINTS = 200
"""Longer runs are drawn as means over stretches of rounds."""


def colour(number: int) -> Any:
    return COLOURS[number % len(COLOURS)]


def plain(text: object, width: int = 44) -> str:
    """Wrapped text that matplotlib will not typeset as mathematics or drop from a legend."""
    shown = fill(str(text), width, max_lines=3, placeholder="…").replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def axes(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """The given axes, or those of a new pyplot figure, in the house style."""
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_title(plain(title, 38), loc="left", fontweight="bold", fontsize=11, y=1)
    ax.set(xlabel=plain(xlabel), ylabel=plain(ylabel, 32), axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax


def in_units(axis: Any, column: str, gap: bool = False) -> None:
    """Tick an axis in a figure's unit. A `gap` between shares is in points."""
    unit = term(column).unit

    def text(value: float, _: object) -> str:
        number = f"{round(abs(value) * (100 if unit == 'share' else 1), 9):,.10g}"
        if unit == "money" and number[-2:-1] == ".":
            number += "0"
        if unit == "share" and not gap and not -1e-9 < value < 1 + 1e-9:
            return ""
        sign = "" if number == "0" else "−" if value < 0 else "+" * gap
        return sign + r"\$" * (unit == "money") + number + "%" * (unit == "share" and not gap)

    axis.set_major_formatter(FuncFormatter(text))


def stretched(by_round: Any) -> Any:
    """A series or table by round, as no more than `POINTS` means over stretches of rounds."""
    stretch = np.arange(len(by_round)) * POINTS // len(by_round)
    rounds = by_round.index.to_series().groupby(stretch).mean()
    return by_round.groupby(stretch).mean().set_axis(rounds)


def over_rounds(ax: Axes, by_round: Any, label: object, **style: Any) -> None:
    """A line, with markers where it is short or has gaps."""
    values = stretched(by_round)
    marker = "o" if values.count() < max(15, len(values)) else None
    ax.plot(values.index, values, label=plain(label), marker=marker, markersize=3, **style)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def from_zero(ax: Axes) -> Axes:
    top = ax.dataLim.ymax if 0 < ax.dataLim.ymax < math.inf else 1.0
    ax.set_ylim(-0.02 * top, 1.08 * top)
    return ax


def legend(ax: Axes) -> Axes:
    """A legend below the plot, where it hides nothing and leaves it a phone's full width."""
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        _reveal(ax, [line for line in handles[:LEGEND_ENTRIES] if isinstance(line, Line2D)])
        hidden = len(handles) - LEGEND_ENTRIES
        ticks = ax.get_xticklabels()
        slant = max((len(tick.get_text()) for tick in ticks if tick.get_rotation()), default=0)
        drop = 0.5 + 0.04 * slant  # inches, to clear the axis's labels
        ax.legend(
            handles[:LEGEND_ENTRIES],
            labels[:LEGEND_ENTRIES],
            title=f"({hidden} more not listed)" if hidden > 0 else None,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
            ncols=max(1, min(4, LINE // (max(map(len, labels)) + 5))),
            columnspacing=1,
            borderaxespad=0,
            frameon=False,
            fontsize=9,
        )
    return ax


def _reveal(ax: Axes, lines: list[Line2D]) -> None:
    """Where a line would hide an earlier one, dash it, and thicken the one beneath."""
    near = 0.01 * np.ptp(ax.get_ylim())
    for number, line in reversed(list(enumerate(lines))):
        own = np.asarray(line.get_xydata())
        for above in lines[number + 1 :]:
            other = np.asarray(above.get_xydata())
            is_alike = above.get_transform() == line.get_transform() and other.shape == own.shape
            if not (is_alike and len(own)):
                continue
            meets = (abs(own - other) <= (1e-9, near)).all(axis=1)
            if meets.all() or np.count_nonzero(meets[1:] & meets[:-1]) > 0.3 * len(own):
                line.set_linewidth(max(line.get_linewidth(), above.get_linewidth() + 1.5))
                line.set_markersize(max(line.get_markersize(), above.get_markersize() + 2))
                if above.get_linestyle() == "-":
                    above.set_linestyle((0, (2, 2)))

"""Plots of a sweep. Each takes optional matplotlib axes, and returns the axes."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from crowdabm.errors import InputError, nearest
from crowdabm.experiments.statistics import partners
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.display import figure
from crowdabm.results.intervals import is_pc
from crowdabm.results.metrics import term
from crowdabm.ui.drawing import axes, colour, in_units, legend, plain
from crowdabm.ui.glossary import name, setting, title

LINES = 8
"""Factors that would make more lines than this are averaged over."""
DOTS = 2000
TICKS = 10
VAGUE = ("count", "kind", "rule", "min", "max", "mean", "median", "sd", "sigma", "low", "high")
SWITCHES = {"true": "on", "false": "off"}


def lines(
    study: Sweep, metric: str | Sequence[str] = "pc", x: str | None = None, ax: Axes | None = None
) -> Axes:
    """Means against the factor `x`, with 95% bands: a line per metric and other factors' levels."""
    metrics = [metric] if isinstance(metric, str) else list(metric)
    x = _factor(cells := study.cells, x, default=0)
    kept, remark = _line_factors(cells, x, LINES // len(metrics)), ""
    if is_grid(cells) and len(kept) < len(_others(cells, x)):
        study, remark = study.averaged(x, *kept), ", averaged over the rest"
    heading = title(metrics[0]) if len(metrics) == 1 else "Means"
    if len(metrics) > 1 and all(map(is_pc, metrics)):
        heading = f"{title('pc')}, by fusion rule"
    table = study.summarise(*metrics)
    ax = axes(ax, heading + remark, setting(x), "mean" + ", with 95% interval" * _has_bounds(table))
    if len({term(metric).unit for metric in metrics}) == 1:
        in_units(ax.yaxis, metrics[0])
    return _draw(ax, study.cells if remark else cells, table, "mean", x)


def differences(
    study: Sweep,
    metric: str = "pc",
    baseline: Mapping[str, Any] | None = None,
    x: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Paired differences from the baseline, as `Sweep.compare` gives them, and its own 0."""
    x = _factor(cells := study.cells, x, default=0)
    ylabel = f"paired difference{' in points' * (term(metric).unit == 'share')}, with 95% interval"
    ax = axes(ax, f"{title(metric)}, minus the baseline's", setting(x), ylabel)
    in_units(ax.yaxis, metric, gap=True)
    ax.axhline(0, color="black", linewidth=0.8)
    is_baseline = partners(cells, baseline) == cells.index
    zeros = cells[is_baseline].assign(metric=metric, difference=0.0, low=0.0, high=0.0)
    table = pd.concat([zeros, gaps]) if len(gaps := study.compare(baseline, metric)) else zeros
    return _draw(ax, cells, table, "difference", x)


def heat_map(
    study: Sweep,
    metric: str = "pc",
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric's mean over two factors, averaged over any others. Sampled points are dots."""
    x = _factor(cells := study.cells, x, default=0)
    y = _factor(cells, y, default=int(x == by_prominence(cells)[0]))
    table = study.summarise(metric)
    is_full = table[x].nunique() * table[y].nunique() <= 2 * len(table)
    remark = ", averaged over the rest" if is_full and len(by_prominence(cells)) > 2 else ""
    ax = axes(ax, title(metric) + remark, setting(x), setting(y))
    ax.grid(False)
    if is_full:
        grid = table.pivot_table("mean", y, x, dropna=False)
        grid = grid.reindex(index=_levels(table[y]), columns=_levels(table[x]))
        shown: Any = ax.imshow(grid, origin="lower", aspect="auto", interpolation="nearest")
        _name_ticks(ax.xaxis, grid.columns)
        _name_ticks(ax.yaxis, grid.index)
        is_written = grid.shape[1] <= 7 and len(grid) <= 12
        for (row, column), mean in np.ndenumerate(grid if is_written else []):
            shade = "black" if shown.norm(mean) > 0.6 or np.isnan(mean) else "white"
            text = "" if np.isnan(mean) else plain(figure(metric, mean))
            ax.text(column, row, text, ha="center", va="center", color=shade, fontsize=9)
    else:
        table = table[:DOTS]
        across, up = (
            _places(axis, table[k], table[k]) for axis, k in [(ax.xaxis, x), (ax.yaxis, y)]
        )
        shown = ax.scatter(across, up, c=table["mean"], s=min(60, 20_000 / len(table)))
    if not (is_full and is_written):
        in_units(ax.figure.colorbar(shown, ax=ax).ax.yaxis, metric)
    return ax


def by_prominence(cells: pd.DataFrame) -> list[str]:
    """The factors that have more than one level: numbers first, and those with most levels."""
    varied = [key for key in cells if cells[key].nunique() > 1]
    return sorted(varied, key=lambda key: (not _is_number(cells[key]), -cells[key].nunique()))


def is_grid(cells: pd.DataFrame) -> bool:
    return math.prod(cells.nunique().tolist()) <= 2 * len(cells)


def short_names(keys: Sequence[str]) -> dict[str, str]:
    """Each dotted key's last part, where that tells them apart."""
    ends = [key.rpartition(".")[2] for key in keys]
    is_clear = [ends.count(end) == 1 and end not in VAGUE for end in ends]
    return {key: end if ok else key for key, end, ok in zip(keys, ends, is_clear, strict=True)}


def level_text(level: Any) -> str:
    if isinstance(level, float):
        return f"{level:,.0f}" if 1e6 <= level < 1e15 else f"{level + 0.0:.6g}"
    return SWITCHES.get(str(level).lower(), str(level).removesuffix(".0"))


def _factor(cells: pd.DataFrame, name: str | None, default: int) -> str:
    if name is None and default < len(varied := by_prominence(cells) or list(cells)):
        return varied[default]
    if name is None or cells.columns.empty:
        raise InputError(f"this plot needs a sweep over {('a factor', 'two factors')[default]}")
    if name not in cells:
        raise InputError(f"{name!r} is not a factor; {nearest(name, list(cells))}")
    return name


def _others(cells: pd.DataFrame, x: str) -> list[str]:
    """The other factors that vary, less those that only rise or fall with `x`."""
    cells = cells.sort_values(x)

    def follows(column: pd.Series) -> bool:
        is_monotone = column.is_monotonic_increasing or column.is_monotonic_decreasing
        return _is_number(column) and is_monotone and cells[x].is_unique

    return [key for key in by_prominence(cells) if key != x and not follows(cells[key])]


def _line_factors(cells: pd.DataFrame, x: str, most: int) -> list[str]:
    """As many of the other factors as fit in `most` lines, those with fewest levels first."""
    sizes = cells[_others(cells, x)].nunique().sort_values(kind="stable")
    return list(sizes.index[sizes.astype(float).cumprod() <= most])


def _draw(ax: Axes, cells: pd.DataFrame, table: pd.DataFrame, centre: str, x: str) -> Axes:
    """Bands along a number. Dots with bars along words, or where other factors vary unseen."""
    by, every = _line_factors(cells, x, LINES), cells[x]
    names, several = short_names(by), table["metric"].nunique() > 1
    is_all_shown = len(by) == len(_others(cells, x))
    groups = dict(list(table.groupby(["metric", *by])))
    shades = product(table["metric"].unique(), *(_levels(cells[key]) for key in by))
    for number, (metric, *levels) in enumerate(shades):  # a line keeps its colour in every plot
        if (rows := groups.get((metric, *levels))) is None:
            continue
        named = map(_line_name, names.values(), map(level_text, levels), strict=True)
        label = plain(", ".join([*[name(metric)] * several, *named])) or None
        rows, shade = rows[:DOTS].sort_values(x), colour(number)
        across = _places(ax.xaxis, rows[x], every)
        if _is_number(every) and len(rows) > 1 and is_all_shown:
            marker = "o" if len(rows) <= 25 else None
            ax.plot(across, rows[centre], color=shade, label=label, marker=marker, markersize=4)
            ax.fill_between(across, rows["low"], rows["high"], color=shade, alpha=0.2, linewidth=0)
        else:
            if not _is_number(every):
                across = across + 0.06 * (number - (len(groups) - 1) / 2)
            ax.plot(across, rows[centre], "o", color=shade, label=label, markersize=4)
            ax.vlines(across, rows["low"], rows["high"], color=shade, alpha=0.5)
    return legend(ax)


def _line_name(factor: str, level: str) -> str:
    """A word such as "bayes" speaks for itself; a number or "on" does not."""
    is_word = level.isidentifier() and level not in (*SWITCHES.values(), "unset", "all")
    return level if is_word else f"{factor} {level}"


def _places(axis: Any, levels: pd.Series, every: pd.Series) -> Any:
    """Where levels lie along an axis. Words are spaced evenly."""
    if _is_number(every):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=every.dtype.kind == "i"))
        return levels.to_numpy()
    order = pd.Index(_levels(every))
    _name_ticks(axis, order)
    axis.axes.set(**{f"{axis.axis_name}lim": (-0.5, len(order) - 0.5)})
    return order.get_indexer(levels)


def _name_ticks(axis: Any, levels: pd.Index) -> None:
    places = range(0, len(levels), math.ceil(len(levels) / TICKS))
    names = [plain(level_text(levels[place])[:30]) for place in places]
    is_crowded = axis.axis_name == "x" and len(names) * max(map(len, names)) > 40
    axis.set_ticks(places, names, **({"rotation": 30, "ha": "right"} if is_crowded else {}))


def _levels(column: pd.Series) -> Any:
    return np.unique(column) if _is_number(column) else column.unique()


def _has_bounds(table: pd.DataFrame) -> bool:
    return bool(table["low"].notna().any())


def _is_number(column: Any) -> bool:
    return column.dtype.kind in "iuf"

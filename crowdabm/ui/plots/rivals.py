"""Plots with a line or band for each requester."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from crowdabm.errors import InputError, nearest
from crowdabm.results.result import Result
from crowdabm.ui.digest import named
from crowdabm.ui.drawing import (
    axes,
    colour,
    from_zero,
    in_units,
    legend,
    over_rounds,
    plain,
    stretched,
)
from crowdabm.ui.glossary import name, title
from crowdabm.ui.page import Plot

MOST_GROUPS = 6
"""A report has a plot for no more."""
FIGURES = ("pc", "cost_per_task", "delay", "backlog", "bid")


def employers(result: Result, group: str | None = None, ax: Axes | None = None) -> Axes:
    """Who works for whom over rounds: the workers of one group, or of all, stacked by requester."""
    groups = named(result, "active_")
    if not groups or group not in (None, *groups):
        raise InputError(f"this run logged no workers of {group!r}; {nearest(str(group), groups)}")
    ax = axes(ax, f"Who works for whom: {group or 'all groups'}", "round", "workers")
    columns = [f"active_{name}" for name in ([group] if group else groups)]
    table = stretched(_by_requester(result, result.requesters[columns].sum(axis=1))).fillna(0)
    if len(table) == 1:  # a band needs some width
        table = table.iloc[[0, 0]].set_axis(table.index[0] + np.array([-0.5, 0.5]))
    colours = [colour(number) for number in range(table.shape[1])]
    ax.stackplot(table.index, table.T, labels=map(plain, table), colors=colours, step="mid")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return legend(ax)


def requesters(result: Result, figure: str = "pc", ax: Axes | None = None) -> Axes:
    """A column of `result.requesters` over rounds, by requester."""
    if figure not in (known := list(result.requesters)[2:]):
        raise InputError(f"this run logged no {figure!r}; {nearest(figure, known)}")
    ax = axes(ax, title(figure) + ", by requester" * result.has_rivals, "round", name(figure))
    in_units(ax.yaxis, figure)
    for number, (who, values) in enumerate(
        _by_requester(result, result.requesters[figure]).items()
    ):
        if values.count():
            over_rounds(ax, values, who, color=colour(number))
    return legend(from_zero(ax))


def that_apply(result: Result) -> list[Plot]:
    groups = named(result, "active_")[:MOST_GROUPS] * result.has_rivals
    figures = FIGURES[0 if result.has_rivals else 2 :]
    logged = (f for f in figures if f in result.requesters and result.requesters[f].count())
    return [
        *(partial(employers, result, group) for group in groups),
        *(partial(requesters, result, figure) for figure in logged),
    ]


def _by_requester(result: Result, values: pd.Series) -> pd.DataFrame:
    """Rounds down, and requesters across."""
    rows = result.requesters[["round", "requester"]].assign(value=values)
    table = rows.pivot(index="round", columns="requester", values="value")
    return table[rows["requester"].unique()]

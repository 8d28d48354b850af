"""Plots of a sensitivity analysis, and of a search for a design."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from crowdabm.experiments.optimize.optimum import Optimum
from crowdabm.experiments.sensitivity import Sensitivity
from crowdabm.ui.drawing import axes, colour, legend, plain

KINDS = {"first": "alone", "total": "with interactions"}


def indices(result: Sensitivity, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Bars of the first-order and total indices, the largest on top."""
    metric = metric or result.metric
    found = result.indices_of(metric).sort_values("total")
    ax = axes(ax, f"What moves {metric}", "share of the variance, with 95% interval", "")
    places = np.arange(len(found))
    for number, (kind, label) in enumerate(KINDS.items()):
        reach, shift = found[f"{kind}_high"] - found[kind], 0.19 - 0.38 * number
        ax.barh(places + shift, found[kind], 0.38, xerr=reach, label=label, color=colour(number))
    ax.set_yticks(places, [plain(name) for name in found.index])
    ax.grid(False, axis="y")
    return legend(ax)


def frontier(result: Optimum, ax: Axes | None = None) -> Axes:
    """Cost against Pc for every design that was tried, with the frontier and the winner."""
    ax = axes(ax, "What a Pc costs", "cost per task", "Pc")
    table, front, goal = result.designs, result.frontier, result.goal
    fair, cost = table["pays_floor"], table["cost_per_task"]
    ax.plot(cost[~fair], table["pc"][~fair], "x", color="#cccccc", ms=4, label="below the floor")
    ax.plot(cost[fair], table["pc"][fair], ".", color=colour(5), alpha=0.6, label="tried")
    ax.errorbar(
        *(front["cost_per_task"], front["pc"], front["pc_half_width"]),
        marker="o",
        ms=3,
        elinewidth=0.7,
        color=colour(0),
        label="frontier",
    )
    if result.best:
        mean = result.confirmed["mean"]
        style = {"color": colour(1), "ms": 13, "zorder": 3, "label": "winner, on\nfresh seeds"}
        ax.plot(mean["cost_per_task"], mean["pc"], "*", **style)
    if goal.target:
        ax.axhline(goal.target, color="black", linestyle="--", linewidth=1, label="target")
    if goal.budget:
        ax.axvline(goal.budget, color="black", linestyle=":", linewidth=1, label="budget")
    if 0 < 10 * cost.min() < cost.max():
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
        ax.xaxis.set(major_formatter=FuncFormatter(lambda x, _: f"{x:g}"))
        ax.xaxis.set(minor_formatter=NullFormatter())
    return legend(ax)

"""The plot of a search for a design."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from crowdabm.experiments.optimize.optimum import Optimum
from crowdabm.ui.drawing import axes, colour, in_units, legend


def frontier(result: Optimum, ax: Axes | None = None) -> Axes:
    """Cost against Pc for every design that was tried, with the frontier and the winner."""
    ax = axes(ax, "What it costs to get tasks right", "cost per task", "tasks right (Pc)")
    table, goal, front = result.designs, result.goal, result.frontier
    fair, unproven = table["pays_floor"], table[table["unproven"]]
    for rows, marker, shade, label in [
        (table[~fair], "x", "#bbbbbb", "breaks a limit"),
        (table[fair & ~table["unproven"]], ".", colour(5), "tried"),
    ]:
        if len(rows):
            ax.plot(rows["cost_per_task"], rows["pc"], marker, color=shade, ms=4, label=label)
    for rows, marker, shade, label in [
        (unproven, "^", colour(4), "unproven"),
        (front, "o-", colour(0), "frontier"),
    ]:
        if len(rows):
            bars = rows["cost_per_task"], rows["pc"], rows["pc_half_width"]
            ax.errorbar(*bars, fmt=marker, ms=3, elinewidth=0.7, color=shade, label=label)
    winner = table[table["winner"]]
    if len(winner):
        style = {"color": colour(1), "ms": 13, "zorder": 3, "label": "winner"}
        ax.plot(winner["cost_per_task"], winner["pc"], "*", **style)
    if goal.target:
        ax.axhline(goal.target, color="black", linestyle="--", linewidth=1, label="target")
    if goal.budget:
        ax.axvline(goal.budget, color="black", linestyle=":", linewidth=1, label="budget")
    if 0 < 10 * table["cost_per_task"].min() < table["cost_per_task"].max():
        ax.set_xscale("log")
        ax.xaxis.set(
            major_locator=LogLocator(subs=(1, 3), numticks=12), minor_formatter=NullFormatter()
        )
    ax.set_ylim(*np.clip(ax.get_ylim(), 0, 1.01))
    in_units(ax.xaxis, "cost_per_task")
    in_units(ax.yaxis, "pc")
    return legend(ax)

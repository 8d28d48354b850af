"""The outcome of a search as tables, a plot and a page."""

from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from crowdabm.experiments.factors import as_text, describe
from crowdabm.experiments.optimizing import Optimum
from crowdabm.ui.digest import interval
from crowdabm.ui.drawing import axes, colour, legend
from crowdabm.ui.page import Section, write_page
from crowdabm.ui.sweep_plots import level_text
from crowdabm.ui.sweep_report import closing_sections

NAMES = {"pc": "Pc", "cost_per_task": "cost per task", "honest_wage": "honest hourly pay"}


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


def tables(result: Optimum) -> dict[str, pd.DataFrame]:
    """The winner's levels and figures, by title."""
    found = {}
    if result.best:
        found["The winner"] = pd.DataFrame(
            [(k, as_text(v), describe(result.factors[k])) for k, v in result.best.items()],
            columns=["key", "value", "searched"],
        )
        rows = result.confirmed[["mean", "low", "high"]].itertuples()
        found[f"On {result.confirmed['runs'].iloc[0]} fresh seeds"] = pd.DataFrame(
            [(NAMES[name], interval(mean, low, high, 4)) for name, mean, low, high in rows],
            columns=["figure", "mean [95% interval]"],
        )
    return found


def write_optimum_report(result: Optimum, path: str | Path, overwrite: bool = False) -> Path:
    lead = (
        f"{result.goal}. The search tried {len(result.designs):,} designs in "
        f"{len(result.sweep.runs):,} runs, most of them near the goal; elsewhere a search of its "
        "own may beat this frontier."
    )
    sections = [Section("Worth knowing", result.notes)] if result.notes else []
    sections.append(Section("Cost against Pc", plots=[partial(frontier, result)]))
    sections += [Section(title, table=table) for title, table in tables(result).items()]
    if len(front := result.frontier):
        levels = front[list(result.factors)].map(level_text)
        figures = front[list(NAMES)].map("{:.4g}".format).rename(columns=NAMES)
        sections.append(Section("The frontier", table=levels.join([figures, front["runs"]])))
    sections += closing_sections(result.sweep)
    return write_page(path, "The best design", lead, sections, overwrite)

"""Plots of a run. Each takes a result and optional matplotlib axes, and returns the axes."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from crowdabm.errors import InputError
from crowdabm.results.notes import borrows_sheets
from crowdabm.results.result import Result
from crowdabm.scenario.task import Task
from crowdabm.ui.digest import by_class, is_uneven, named
from crowdabm.ui.drawing import (
    POINTS,
    axes,
    colour,
    from_zero,
    in_units,
    legend,
    over_rounds,
    plain,
)
from crowdabm.ui.glossary import name
from crowdabm.ui.page import Plot
from crowdabm.ui.plots import rivals


def pc(result: Result, ax: Axes | None = None) -> Axes:
    """Pc over rounds, by fusion rule."""
    whose = f", on {result.settings['requester']['fusion']}'s sheets"
    title = "Tasks put in the right class, by fusion rule" + whose * borrows_sheets(result.settings)
    return _by_name(result, ax, "pc_", title, "Pc", zero=False)


def recall(result: Result, ax: Axes | None = None) -> Axes:
    """The share of each class's tasks that each rule puts in it."""
    if result.classes is None:
        raise InputError("this result was saved without its classes; run its scenario again")
    ax = axes(ax, "How well each class is found, by fusion rule", "class", "recall")
    table = by_class(result, "recall")
    in_units(ax.yaxis, "pc")
    if len(table) > 16:
        ax.set_xlabel("classes, from the worst found to the best")
    for number, rule in enumerate(table):
        style: dict[str, Any] = {"label": plain(rule), "color": colour(number)}
        if len(table) > 16:
            ax.plot(np.sort(table[rule].dropna()), **style)
        else:
            width = 0.8 / table.shape[1]
            ax.bar(
                np.arange(len(table)) - 0.4 + (number + 0.5) * width, table[rule], width, **style
            )
            ax.set_xticks(range(len(table)), list(map(str, table.index)))
    ax.set_ylim(0, 1.03)
    return legend(ax)


def payouts(result: Result, ax: Axes | None = None) -> Axes:
    """Mean pay per sheet over rounds, by group."""
    return _by_name(result, ax, "pay_", "What each group is paid", "mean pay per sheet")


def answering(result: Result, ax: Axes | None = None) -> Axes:
    """The share of questions answered over rounds, by group."""
    return _by_name(result, ax, "answered_", "Who answers, and who skips", "questions answered")


def spammers(result: Result, ax: Axes | None = None) -> Axes:
    """Estimated against true numbers of skippers and guessers."""
    ax = axes(
        ax,
        "How many spammers there are, and how many the requester sees",
        "round",
        "sheets per task",
    )
    estimator = result.settings["requester"]["estimator"]
    for number, kind in enumerate(["skippers", "guessers"]):
        shade = colour(number)
        _line(ax, result, kind, f"{kind}, true", color=shade, linewidth=4, alpha=0.35)
        _line(ax, result, f"{kind}_est", f"{kind}, {estimator}", color=shade)
        if estimator != "mixture":
            _line(ax, result, f"{kind}_mixture", f"{kind}, mixture", color=shade, ls=":")
    return legend(from_zero(ax))


def thresholds(result: Result, ax: Axes | None = None) -> Axes:
    """Each group's spread of t*, against the posted T."""
    ax = axes(ax, "How sure workers must be to answer", "own cut-off, t*", "workers at or below it")
    in_units(ax.yaxis, "pc")
    for number, group in enumerate(named(result, "pay_")):
        own = result.workers["threshold"][result.workers["group"] == group].dropna()
        if len(own):
            steps = min(len(own), POINTS)
            edges = np.quantile(own, (np.arange(steps) + 0.5) / steps, method="inverted_cdf")
            share = np.linspace(0, 1, steps + 1)
            label, shade = plain(group), colour(number)
            ax.step([edges[0], *edges], share, where="post", label=label, color=shade)
    posted = result.posted_threshold
    ax.axvline(posted, color="black", linestyle="--", label=f"T = {posted:g}")
    options = Task.from_dict(result.settings["task"]).options
    ax.axvspan(-1, 1 / options, color="grey", alpha=0.12, lw=0, label="a spammer here guesses")
    ax.set(xlim=(-0.02, 1.02), ylim=(0, 1.03))
    return legend(ax)


def participation(result: Result, ax: Axes | None = None) -> Axes:
    """Active workers over rounds, by group."""
    return _by_name(result, ax, "active_", "Who takes part", "active workers")


def wages(result: Result, ax: Axes | None = None) -> Axes:
    """Hourly pay over rounds, by group."""
    return _by_name(result, ax, "wage_", "Hourly pay, by group", "pay per hour")


def fairness(result: Result, ax: Axes | None = None) -> Axes:
    """The Gini coefficient, sheets with no bonus, and payouts that go to spammers."""
    lines = {column: name(column) for column in ("no_bonus", "spammer_spending", "gini")}
    return _by_column(result, ax, lines, "Where the money goes", "share")


def stopping(result: Result, ax: Axes | None = None) -> Axes:
    """The share of the tasks that stopped sure, and the share of those that were right."""
    lines = {"sure": "stopped sure", "sure_right": "right among those"}
    return _by_column(result, ax, lines, "Stopping when sure", "share of tasks")


def buying(result: Result, ax: Axes | None = None) -> Axes:
    """The sheets and questions that a task took, over rounds."""
    lines = {"sheets_per_task": "sheets", "questions_per_task": "questions, with gold"}
    return _by_column(result, ax, lines, "What a task takes", "per task")


def effort(result: Result, ax: Axes | None = None) -> Axes:
    """Honest workers' mean effort over rounds."""
    return _by_column(
        result, ax, {"effort": "honest"}, "Effort", "time, as a multiple of the usual"
    )


def shirking(result: Result, ax: Axes | None = None) -> Axes:
    """The share of the strategic workers who do not look at the questions, over rounds."""
    return _by_column(result, ax, {"shirking": "strategic"}, "Who stops trying", "share who shirk")


def terms(result: Result, ax: Axes | None = None) -> Axes:
    """The posted T over rounds, and the score that a tuning requester gave it."""
    lines = {"threshold": "posted T", "gold_fused_right": "gold fused right"}
    return _by_column(result, ax, lines, "The posted threshold", "T, or share of gold")


def spending(result: Result, ax: Axes | None = None) -> Axes:
    """All that was spent so far, against the budget."""
    ax = axes(ax, "Spending", "round", "spent so far")
    in_units(ax.yaxis, "cost")
    over_rounds(ax, result.rounds.set_index("round")["cost"].cumsum(), "spent", color=colour(0))
    if budget := result.settings["requester"].get("budget"):
        ax.axhline(budget, color="black", linestyle="--", label="budget")
    return legend(from_zero(ax))


def leaks(result: Result, ax: Axes | None = None) -> Axes:
    """The share of each round's gold that cheats know."""
    return _by_column(result, ax, {"leaked": "leaked"}, "Leaked gold", "share of gold dealt")


def bans(result: Result, ax: Axes | None = None) -> Axes:
    """Identities banned so far, and how many of them were honest."""
    lines = {"banned": "all", "banned_honest": "honest"}
    return _by_column(result, ax, lines, "Bans", "identities banned so far")


def that_apply(result: Result) -> list[Plot]:
    """The plots that this run has something to show in."""
    if not result.has_work:
        return []
    if len(result.rounds) == 1:  # a line over rounds would be a dot
        return [partial(plot, result) for plot in [*[recall] * is_uneven(result), thresholds]]
    optional = {
        "participation": [participation],
        "sure": [stopping, buying],
        "gini": [wages, fairness],
        "shirking": [shirking],
        "effort": [effort],
        "threshold": [terms],
        "leaked": [leaks],
        "banned": [bans],
    }
    shown = [plot for column, some in optional.items() if column in result.rounds for plot in some]
    budgeted = "budget" in result.settings["requester"]
    first = [pc, *[recall] * is_uneven(result), payouts, answering, spammers, thresholds]
    own = (partial(plot, result) for plot in [*first, *shown, *[spending] * budgeted])
    return [*rivals.that_apply(result), *own]


def _by_column(
    result: Result,
    ax: Axes | None,
    labels: dict[str, str],
    title: str,
    ylabel: str,
    zero: bool = True,
) -> Axes:
    ax = axes(ax, title, "round", ylabel)
    in_units(ax.yaxis, next(iter(labels), ""))
    for number, (column, label) in enumerate(labels.items()):
        _line(ax, result, column, label, color=colour(number))
    return legend(from_zero(ax) if zero else ax)


def _by_name(
    result: Result, ax: Axes | None, prefix: str, title: str, ylabel: str, zero: bool = True
) -> Axes:
    labels = {prefix + each: each for each in named(result, prefix)}
    return _by_column(result, ax, labels, title, ylabel, zero)


def _line(ax: Axes, result: Result, column: str, label: str, **style: Any) -> None:
    if column in result.rounds:
        over_rounds(ax, result.rounds[column].set_axis(result.rounds["round"]), label, **style)

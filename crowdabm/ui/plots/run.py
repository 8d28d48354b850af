"""Plots of a run."""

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

Lines = str | dict[str, str]
"""The prefix of a column for each group or rule; or columns, with their labels."""


def that_apply(result: Result) -> list[Plot]:
    """The plots that this run has something to show in."""
    if not result.has_work:
        return []
    classes = [partial(recall, result)] * is_uneven(result)
    if len(result.rounds) == 1:  # a line over rounds would be a dot
        return [*classes, partial(thresholds, result)]

    def lines(part: str, lines: Lines, title: str, ylabel: str) -> list[Plot]:
        """Where the column `part` was logged."""
        return [partial(_lines, result, lines, title, ylabel)] * (part in result.rounds)

    stopping = {"sure": "stopped sure", "sure_right": "right among those"}
    buying = {"sheets_per_task": "sheets", "questions_per_task": "questions, with gold"}
    money = {column: name(column) for column in ("no_bonus", "spammer_spending", "gini")}
    tuning = {"threshold": "posted T", "gold_fused_right": "gold fused right"}
    bans = {"banned": "all", "banned_honest": "honest"}
    return [
        *rivals.that_apply(result),
        partial(pc, result),
        *classes,
        *lines("pc", "pay_", "What each group is paid", "mean pay per sheet"),
        *lines("pc", "answered_", "Who answers, and who skips", "questions answered"),
        partial(spammers, result),
        partial(thresholds, result),
        *lines("participation", "active_", "Who takes part", "active workers"),
        *lines("sure", stopping, "Stopping when sure", "share of tasks"),
        *lines("sure", buying, "What a task takes", "per task"),
        *lines("gini", "wage_", "Hourly pay, by group", "pay per hour"),
        *lines("gini", money, "Where the money goes", "share"),
        *lines("shirking", {"shirking": "strategic"}, "Who stops trying", "share who shirk"),
        *lines("effort", {"effort": "honest"}, "Effort", "time, as a multiple of the usual"),
        *lines("threshold", tuning, "The posted threshold", "T, or share of gold"),
        *lines("leaked", {"leaked": "leaked"}, "Leaked gold", "share of gold dealt"),
        *lines("banned", bans, "Bans", "identities banned so far"),
        *[partial(spending, result)] * ("budget" in result.settings["requester"]),
    ]


def pc(result: Result, ax: Axes | None = None) -> Axes:
    """Pc over rounds, by fusion rule."""
    whose = f", on {result.settings['requester']['fusion']}'s sheets"
    title = "Tasks put in the right class, by fusion rule" + whose * borrows_sheets(result.settings)
    return _lines(result, "pc_", title, "Pc", ax)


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


def spammers(result: Result, ax: Axes) -> Axes:
    """Estimated against true numbers of skippers and guessers."""
    title = "How many spammers there are, and how many the requester sees"
    axes(ax, title, "round", "sheets per task")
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
    share = np.linspace(0, 1, POINTS + 1)
    for number, group in enumerate(named(result, "pay_")):
        own = result.workers["threshold"][result.workers["group"] == group].dropna()
        if len(own):
            edges = np.quantile(own, share[1:] - 0.5 / POINTS, method="inverted_cdf")
            label, shade = plain(group), colour(number)
            ax.step([edges[0], *edges], share, where="post", label=label, color=shade)
    posted = result.posted_threshold
    ax.axvline(posted, color="black", linestyle="--", label=f"T = {posted:g}")
    options = Task.from_dict(result.settings["task"]).options
    ax.axvspan(-1, 1 / options, color="grey", alpha=0.12, lw=0, label="a spammer here guesses")
    ax.set(xlim=(-0.02, 1.02), ylim=(0, 1.03))
    return legend(ax)


def spending(result: Result, ax: Axes) -> Axes:
    """All that was spent so far, against the budget."""
    axes(ax, "Spending", "round", "spent so far")
    in_units(ax.yaxis, "cost")
    over_rounds(ax, result.rounds.set_index("round")["cost"].cumsum(), "spent", color=colour(0))
    ax.axhline(result.settings["requester"]["budget"], color="black", ls="--", label="budget")
    return legend(from_zero(ax))


def _lines(result: Result, lines: Lines, title: str, ylabel: str, ax: Axes | None) -> Axes:
    if isinstance(lines, str):
        lines = {lines + each: each for each in named(result, lines)}
    ax = axes(ax, title, "round", ylabel)
    in_units(ax.yaxis, next(iter(lines), ""))
    for number, (column, label) in enumerate(lines.items()):
        _line(ax, result, column, label, color=colour(number))
    return legend(ax if ylabel == "Pc" else from_zero(ax))


def _line(ax: Axes, result: Result, column: str, label: str, **style: Any) -> None:
    if column in result.rounds:
        over_rounds(ax, result.rounds[column].set_axis(result.rounds["round"]), label, **style)

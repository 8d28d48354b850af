"""The plot of a replay."""

from matplotlib.axes import Axes

from crowdabm.logs.replay.replay import BY_MAJORITY, Replay
from crowdabm.ui.drawing import axes, colour, in_units, legend

STYLES = ("-", (0, (5, 1.5)), "-.", (0, (1, 1)))
"""Curves often run together, and each must show through the gaps of those above it."""


def savings(result: Replay, ax: Axes | None = None) -> Axes:
    """Accuracy against answers a task for each policy."""
    ax = axes(ax, "What each way of buying gets", "answers bought per task", "labels right")
    for number, (policy, curve) in enumerate(result.curves.groupby("policy", sort=False)):
        line = curve["answers"], curve["accuracy"]
        if str(policy).startswith("fixed"):
            dots = "os"[number % 2] + "-"
            ax.plot(*line, dots, c=colour(number), label=policy, lw=0.8, markevery=20, mfc="none")
        else:
            width = 1.5 if number else 2.5
            ax.plot(*line, color=colour(number), label=policy, linestyle=STYLES[number], lw=width)
    answers, goal = result.goals.loc[BY_MAJORITY]
    ax.axhline(goal, color="black", linewidth=0.6, label=f"majority of {answers:.2g}", zorder=1)
    in_units(ax.yaxis, "pc")
    return legend(ax)

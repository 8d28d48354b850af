"""The pages of a fused log, and of the batch to buy next."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from crowdabm.logs.buying import NextBatch
from crowdabm.logs.fuse import Fusion, rule_named
from crowdabm.logs.log import Source
from crowdabm.logs.names import BLANK
from crowdabm.results import files
from crowdabm.results.display import count, spoken
from crowdabm.ui.page import Page, Section
from crowdabm.ui.reports.logs import TERMS, step_on, what_was_read
lazy from crowdabm.ui.drawing import axes, colour, in_units, legend

SURE = 0.8
LISTED, DOTS = 10, 2000
"""The most rows in a table, and workers in a plot."""
OWN_TERMS = TERMS | {
    "probability": "The chance that a label is right, judged from the answers and any gold.",
    "coverage": "The share of the tasks that got a label. The rest count as wrong.",
    "undecided": "Nobody answered, so there is no label.",
    "spammer": "A worker who skips everything, or does no better than answering without looking.",
    "preferred": "Among the most accurate workers so far, and so offered more of the batch.",
}


def page(fusion: Fusion, truth: Source | None = None, rule: str = "reputation") -> Page:
    """The rules are scored if there is `truth`, or the log has its own."""
    log, rule = fusion.log, rule_named(rule)
    labels, workers = fusion.labels(rule), fusion.workers()
    has_truth = truth is not None or log.truth is not None
    scores = fusion.scores(truth, [rule, *fusion.rules]) if has_truth else None
    open_labels = labels[log.gold == BLANK].dropna(subset="probability")
    finding = [
        what_was_read(log),
        _on_labels(open_labels["probability"], rule, scores),
        fusion.assurance(rule),
        _on_workers(workers),
    ]

    def sections() -> Iterator[Section]:
        drawn = [partial(_sureness, open_labels["probability"])] * bool(len(open_labels))
        yield Section(f"Fused by {rule}", table=_counts(labels, workers), plots=drawn)
        if scores is not None:
            shown = scores[["accuracy", "coverage"]].map("{:.1%}".format).reset_index()
            yield Section("Against the true labels", table=shown)
        if len(least := open_labels.nsmallest(LISTED, "probability")):
            shown = least[["label"]].assign(probability=least["probability"].map("{:.0%}".format))
            yield Section("The least sure labels", table=shown.reset_index(), folded=True)
        if workers["accuracy"].notna().any():
            parts = [_to_drop(workers)] if workers["drop"].any() else []
            yield Section("The workers", plots=[partial(_records, workers)], parts=parts)

    step = step_on(log, "Choose the tasks that are most worth another answer.", "next")
    return Page("Labels from a log", finding, step, sections, log.notes, OWN_TERMS)


def _on_labels(probability: pd.Series, rule: str, scores: pd.DataFrame | None) -> str:
    if not len(probability):
        return "No label is left to decide: every task is gold or has no answer."
    unsure = f"Labels under {SURE:.0%} sure: {(probability < SURE).sum():,}."
    if scores is None:
        mean = f" By their probabilities, about {probability.mean():.0%} are right."
        return f"The labels are fused by {rule}.{mean * (rule == 'reputation')} {unsure}"
    accuracy, scored = scores["accuracy"], int(scores["scored"].iloc[0])
    right = accuracy[rule] * scored
    low, high = betaincinv(right + 0.5, scored - right + 0.5, np.array([0.025, 0.975]))
    share = spoken("pc", accuracy[rule], min(low, accuracy[rule]), max(high, accuracy[rule]))
    other = "majority" if rule == "reputation" else "reputation"
    return (
        f"Against {count(scored, 'true label')}, {rule} gets {share} right, and {other} gets "
        f"{accuracy[other]:.1%}. {unsure}"
    )


def _on_workers(workers: pd.DataFrame) -> str:
    if not len(dropped := workers[workers["drop"]]):
        return "No worker is clearly bad enough to drop."
    share = dropped["answers"].sum() / max(workers["answers"].sum(), 1)
    return f"Stop buying from {count(len(dropped), 'worker')}, who gave {share:.0%} of the answers."


def _counts(labels: pd.DataFrame, workers: pd.DataFrame) -> pd.DataFrame:
    counts = {
        "tasks" if labels.index.nlevels == 1 else "questions": len(labels),
        "undecided": labels["label"].isna().sum(),
        "tied": labels["tie"].sum(),
        "against the majority": labels["overruled"].sum(),
        f"under {SURE:.0%} sure": (labels["probability"] < SURE).sum(),
        "workers": len(workers),
        "workers to drop": workers["drop"].sum(),
        "likely spammers": (workers["spammer"] > 0.5).sum(),
    }
    return pd.DataFrame({"": list(counts), "count": [f"{each:,}" for each in counts.values()]})


def _to_drop(workers: pd.DataFrame) -> Section:
    busiest = workers[workers["drop"]].nlargest(LISTED, "answers")
    table = {
        "answers": busiest["answers"].map("{:,}".format),
        "right": ["unknown" if pd.isna(each) else f"{each:.0%}" for each in busiest["accuracy"]],
        "why": np.where(busiest["spammer"] > 0.5, "likely spammer", "weak"),
    }
    return Section("The busiest of those to drop", table=pd.DataFrame(table).reset_index())


def _sureness(probability: pd.Series, ax: Any) -> None:
    axes(ax, "How sure the labels are", "probability", "labels")
    ax.hist(probability, np.linspace(0, 1, 21), color=colour(0))
    ax.locator_params("y", integer=True)
    in_units(ax.xaxis, "pc")


def _records(workers: pd.DataFrame, ax: Any) -> None:
    axes(ax, "Good and bad workers", "answers given", "estimated share right").set_xscale("log")
    for drop, group in workers[:: len(workers) // DOTS + 1].groupby("drop"):
        label, marker = ("drop", "x") if drop else ("keep", "o")
        dots = group["answers"], group["accuracy"], 18
        ax.scatter(*dots, color=colour(drop), marker=marker, alpha=0.6, label=label)
    ax.set(xlim=(0.8, 2 * max(workers["answers"].max(), 5)), ylim=(0, 1.02))
    in_units(ax.xaxis, "tasks")
    in_units(ax.yaxis, "pc")
    legend(ax)


def batch_page(batch: NextBatch, upload: pd.DataFrame | None = None) -> Page:
    """Given the `upload`, it also says what a CSV file changes in that."""
    log, tasks, notes = batch.log, batch.tasks, list(batch.log.notes)
    if 0 < len(tasks) < batch.count:
        notes.append(f"Only {count(len(tasks), 'task')} can take another answer; the rest is gold.")
    if upload is not None and (guarded := _formulas(upload)):
        notes.append(
            f"Text that starts like a formula has an apostrophe in front, in "
            f"{count(guarded, 'cell')}, so that a spreadsheet does not run it. A platform shows it."
        )
    finding = [what_was_read(log), _on_batch(batch), batch.inference.assurance]
    step = step_on(log, "Post the batch, add its answers to the log, and fuse them.", "fuse")
    first = tasks.head(LISTED)[["task", "answers", "probability"]]
    shown = first.assign(probability=first["probability"].map("{:.0%}".format))
    sections = [Section("The first tasks of the batch", table=shown, folded=True)] * len(first[:1])
    return Page("What to buy next", finding, step, sections, notes, OWN_TERMS)


def _on_batch(batch: NextBatch) -> str:
    tasks, workers = batch.tasks, batch.workers
    if not len(tasks):
        return "Every task is gold, so there is nothing to buy."
    said = (
        f"Buy one more answer for {len(tasks):,} of the {count(len(batch.log.items.tasks), 'task')}"
        f". From the workers who have come so far, that should put about "
        f"{batch.gain_from_anyone:,.1f} more labels right"
    )
    if preferred := workers["preferred"].sum():
        said += f"; from the {preferred:,} preferred, about {tasks['gain'].sum():,.1f}"
    return f"{said}. An answer that cannot turn a label yet only brings the next one closer to it."


def _formulas(upload: pd.DataFrame) -> int:
    return sum(files.escape(cell) != cell for cell in map(str, upload.to_numpy().ravel()))

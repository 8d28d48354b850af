"""How each rule does on each class."""

import numpy as np
import pandas as pd

from crowdabm.market.engine.tasks import Tasks
from crowdabm.rules.arrays import Floats, Ints, Values, loop

COLUMNS = ("tasks", "chosen", "right")


class Scorecard:
    def __init__(self) -> None:
        self._counts: dict[str, Ints] = {}
        """By rule: (classes, `COLUMNS`)."""
        self._latest: tuple[dict[str, Ints], Ints] | None = None
        self._basis: object = None

    def score(self, labels: dict[str, Ints], tasks: Tasks) -> dict[str, float]:
        """A round's Pc by each rule, and the mean recall of the first.

        In that mean, a class that the round lacks keeps its latest recall. Leaving it out would
        flatter the rule in every round that is too small for a rare class.
        """
        truth, classes = tasks.classes, tasks.form.classes
        if self._basis != (basis := (*labels, classes)):
            self._basis, self._recall = basis, np.zeros((classes + 1, 3))
            for rule in labels:
                counts = self._counts.get(rule, _NONE)
                more = np.zeros((max(classes - len(counts), 0), len(COLUMNS)), np.int64)
                self._counts[rule] = np.concatenate([counts, more])
            self._in_use = self._counts[next(iter(labels))]
            self._recall[:-1, :2], self._recall[:-1, 2] = self._in_use[:classes, ::2], -1
        figures: dict[str, float] = {}
        self._latest = labels, truth
        for rule, chosen in labels.items():
            pc = _count(self._counts[rule], chosen, truth, 1) / len(truth)
            figures.setdefault("pc", pc)
            figures["pc_" + rule] = pc
        recall = _mean_recall(self._recall, self._in_use, truth)
        figures["pc_balanced"] = round(recall * 1e12) / 1e12  # less the running sum's rounding
        return figures

    def close_round(self) -> None:
        self._latest = None

    def table(self) -> pd.DataFrame:
        """A row for each rule, and each class that a task was in or was put in."""
        finished = {rule: counts.copy() for rule, counts in self._counts.items()}
        if self._latest:
            for rule, chosen in self._latest[0].items():
                _count(finished[rule], chosen, self._latest[1], -1)
        counts = np.concatenate([_NONE, *finished.values()])
        sizes, shown = [len(each) for each in self._counts.values()], counts.any(axis=1)
        tasks, picked, right = counts[shown].T
        with np.errstate(invalid="ignore"):
            shares = {"recall": right / tasks, "precision": right / picked}
        heading: dict[str, Values] = {
            "rule": pd.Series(list(self._counts), dtype=str).array.repeat(sizes)[shown],
            "class": np.concatenate([_NONE[:, 0], *map(np.arange, sizes)])[shown],
        }
        return pd.DataFrame(heading | {"tasks": tasks, "chosen": picked, "right": right} | shares)


_NONE = np.zeros((0, len(COLUMNS)), np.int64)


@loop
def _count(counts: Ints, chosen: Ints, truth: Ints, times: int) -> int:
    """Returns how many are right."""
    right = 0
    for task in range(len(truth)):
        is_right = chosen[task] == truth[task]
        counts[truth[task], 0] += times
        counts[chosen[task], 1] += times
        counts[truth[task], 2] += times * is_right
        right += is_right
    return right


@loop
def _mean_recall(table: Floats, counts: Ints, truth: Ints) -> float:
    """A row per class holds its `counts` of tasks and right ones when it was last seen, and its
    recall in that round, or -1.

    The last row holds the sums, so that a round costs nothing for the classes that it lacks.
    """
    for task in range(len(truth)):
        own = truth[task]
        tasks, right = counts[own, 0] - table[own, 0], counts[own, 2] - table[own, 1]
        if tasks:
            table[-1, 0] += table[own, 2] < 0
            table[-1, 1] = table[-1, 1] + right / tasks - max(table[own, 2], 0.0)
            table[own, 0], table[own, 1] = counts[own, 0], counts[own, 2]
            table[own, 2] = right / tasks
    return table[-1, 1] / table[-1, 0]

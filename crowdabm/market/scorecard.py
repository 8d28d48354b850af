"""How each rule does on each class."""

import numpy as np
import pandas as pd

from crowdabm.market.engine.tasks import Tasks
from crowdabm.rules.arrays import Floats, Ints, Values, kernel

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
            self._basis, self._recall = basis, np.zeros((classes + 1, 4))
            for rule in labels:
                counts = self._counts.get(rule, _NONE)
                more = np.zeros((max(classes - len(counts), 0), len(COLUMNS)), np.int64)
                self._counts[rule] = np.concatenate([counts, more])
        figures: dict[str, float] = {}
        self._latest = labels, truth
        for rule, chosen in labels.items():
            pc = _count(self._counts[rule], chosen, truth, 1) / len(truth)
            figures.setdefault("pc", pc)
            figures["pc_" + rule] = pc
        figures["pc_balanced"] = abs(_mean_recall(self._recall, next(iter(labels.values())), truth))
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


@kernel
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


@kernel
def _mean_recall(table: Floats, chosen: Ints, truth: Ints) -> float:
    """A row per class holds its round's tasks and right ones, its recall, and 1 once it is seen.

    The last row holds the sums, so that a round costs nothing for the classes that it lacks.
    """
    sums = table[-1]
    for task in range(len(truth)):
        table[truth[task], 0] += 1.0
        table[truth[task], 1] += chosen[task] == truth[task]
    for task in range(len(truth)):
        row = table[truth[task]]
        if row[0]:
            recall = row[1] / row[0]
            sums[2], sums[3] = sums[2] + recall - row[2], sums[3] + 1.0 - row[3]
            row[0], row[1], row[2], row[3] = 0.0, 0.0, recall, 1.0
    return np.rint(sums[2] / sums[3] * 1e12) / 1e12  # less the running sum's rounding error

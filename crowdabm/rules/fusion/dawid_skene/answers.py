"""Sparse answers with any number of labels, and the labels that each item may have."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, kernel

UNKNOWN = -1
FEW_LABELS = 8
"""With up to this many labels, every item may have any of them."""
MOST_SLOTS = 64
"""The most candidates that an item has."""
CLOSE = 1e-6
"""Probabilities closer than this share of the larger one are tied."""


class Answers(NamedTuple):
    """Who gave which label, item by item. A skip is no answer, and is not held."""

    start: Ints
    """Item i has the answers from `start[i]` up to `start[i + 1]`."""
    worker: Ints
    label: Ints
    known: Ints
    """Each item's gold label, or `UNKNOWN`."""
    workers: int
    labels: int

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        """The items of all the parts, which number workers and labels alike."""
        starts, *columns, workers, labels = zip(*parts, strict=True)
        start = np.concatenate([[0], *map(np.diff, starts)]).cumsum().astype(INDEX)
        worker, label, known = map(np.concatenate, columns)
        return cls(start, worker, label, known, max(workers), max(labels))

    def only(self, items: Bools, most: int) -> Answers:
        """These items, with up to `most` answers each. Their workers take turns."""
        counts, first = np.diff(self.start)[items].astype(int), self.start[:-1][items]
        start = np.append(0, np.minimum(counts, most).cumsum())
        item = np.arange(len(counts)).repeat(np.diff(start))
        kept = first[item] + np.arange(start[-1]) % counts[item]
        columns = self.worker[kept], self.label[kept], self.known[items]
        return Answers(start.astype(INDEX), *columns, self.workers, self.labels)

    def informs(self) -> Bools:
        """By item. A lone answer with no gold to check it says nothing of its author."""
        return self.start[1:] - self.start[:-1] > (self.known == UNKNOWN)


class Beliefs(NamedTuple):
    """Each item's candidate labels, with a probability each. What is left is for other labels."""

    start: Ints
    label: Ints
    probability: NDArray[np.float32]
    hard: NDArray[np.float32]
    """The part of `probability` in which the item is also a hard one."""

    def copy(self) -> Beliefs:
        return self._replace(probability=self.probability.copy(), hard=self.hard.copy())

    def likeliest(self) -> Ints:
        """Each item's label. Every item must have a candidate."""
        best = np.maximum.reduceat(self.probability, self.start[:-1])
        slots = np.flatnonzero(self.probability == best.repeat(np.diff(self.start)))
        return self.label[slots[slots.searchsorted(self.start[:-1])]]


def shortlist(answers: Answers, shares: Floats) -> Beliefs:
    """Candidates at their shares of the vote: the labels given, and those common in `shares`.

    Leaving out the others keeps time and memory independent of the number of labels.
    """
    common = np.flatnonzero((shares > 1 / FEW_LABELS) | (answers.labels <= FEW_LABELS))
    items = len(answers.known)
    room = min(items * answers.labels, items * (len(common) + 1) + len(answers.label))
    start, label = np.zeros(items + 1, INDEX), np.empty(room, INDEX)
    share, is_common = np.empty(room, np.float32), np.bincount(common, None, answers.labels) > 0
    _shortlist(answers, common, is_common, np.zeros(answers.labels), (start, label, share))
    share = share[: start[-1]]
    return Beliefs(start, label[: start[-1]], share, share * np.float32(0.5))


@kernel
def _shortlist(answers: Answers, common: Ints, is_common: Bools, votes: Floats, into: Any) -> None:
    start, label, share = into
    for item in range(len(answers.known)):
        first = end = np.int64(start[item])
        count = answers.start[item + 1] - answers.start[item]
        if answers.known[item] != UNKNOWN:
            label[first], share[first], end = answers.known[item], 1.0, first + 1
        elif count:
            for index in range(len(common)):
                label[end], end = common[index], end + 1
            for answer in range(answers.start[item], answers.start[item + 1]):
                given = answers.label[answer]
                if not is_common[given] and not votes[given]:
                    label[end], end = given, end + 1
                votes[given] += 1
            for slot in range(first, end):
                share[slot], votes[label[slot]] = votes[label[slot]] / count, 0
        if end > first + MOST_SLOTS:  # keep those with the most votes
            for place in range(first, first + MOST_SLOTS):
                best = place
                for slot in range(place, end):
                    best = slot if share[slot] > share[best] else best
                label[place], label[best] = label[best], label[place]
                share[place], share[best] = share[best], share[place]
            end = first + MOST_SLOTS
        start[item + 1] = end


@kernel
def favourite(beliefs: Beliefs, item: int) -> tuple[int, int]:
    """The slot of an item's likeliest candidate, and how many are as likely."""
    best, rivals = beliefs.start[item], 0
    for slot in range(beliefs.start[item], beliefs.start[item + 1]):
        if beliefs.probability[slot] > beliefs.probability[best]:
            best = slot
    for slot in range(beliefs.start[item], beliefs.start[item + 1]):
        rivals += beliefs.probability[slot] >= beliefs.probability[best] * (1 - CLOSE)
    return best, rivals

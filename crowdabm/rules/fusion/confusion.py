"""Which label anonymous workers give for which, as far as it differs from even mistakes."""

import math

import numpy as np
from scipy.special import logit

from crowdabm.rules.arrays import Bools, Floats, Ints, loop
from crowdabm.rules.fusion.class_shares import beyond_luck
from crowdabm.rules.fusion.poll import Hint, Poll
from crowdabm.rules.sheets import Sheets

MOST_OPTIONS = 256
MEMORY = 200_000
"""Evidence fades by a factor of e over this many answers, and 50 more for each cell."""
LESSON = 2**12
"""The sheets that are studied in a round, once the memory is half full."""


class Confusion:
    """Learnt from gold. Full sheets are counted apart, since spammers' are among them."""

    def __init__(self, options: int) -> None:
        self.options = options
        self._table: Floats | None = None
        """(partial or full, given, true): the log of how much likelier that is than if even."""
        self._counts = np.zeros((2, options, options))
        self._held = self._fresh = 0.0

    def observe(self, sheets: Sheets) -> bool:
        """Returns whether it changed anything."""
        memory = MEMORY + 50 * self._counts.size
        lesson = LESSON if 2 * self._held > memory else memory // len(sheets.gold)
        start, order = sheets.by_task
        studied = order[: start[min(sheets.tasks, lesson * sheets.tasks // len(sheets) + 1)]]
        places = sheets.is_full.take(sheets.pattern.take(studied)), sheets.task.take(studied)
        given = sheets.labels_of(studied)[sheets.questions :]
        added = _count(self._counts, *places, given, sheets.gold_truth)
        self._held, self._fresh = self._held + added, self._fresh + added
        if self._fresh <= self._held / 8:
            return False
        before, kept = self._table, math.exp(-self._fresh / memory)
        self._fit()
        self._counts, self._held, self._fresh = self._counts * kept, self._held * kept, 0.0
        return before is not None or self._table is not None

    def correct(self, poll: Poll) -> None:
        """An answer is corrected in proportion to its weight, so a guesser's hardly is."""
        sheets = poll.sheets
        if self._table is None or sheets.options != self.options:
            return
        table, is_full = self._table.reshape(-1, self.options), sheets.spread(sheets.is_full)
        rows = sheets.labels.clip(min=0) + self.options * is_full.astype(np.int32)
        scale = ((poll.weights + 0.1) / (self._usual_weight.take(is_full) + 0.1)).clip(0, 2)
        if self.options > 2:
            poll.hints = [Hint(table, rows[0], scale.ravel())]
        else:
            for_given = (table[:, 1] - table[:, 0]) * [-1, 1, -1, 1]
            poll.weights = poll.weights + scale * for_given.take(rows)

    def _fit(self) -> None:
        counts, options = self._counts, self.options
        accuracy = (np.einsum("gii->g", counts) + 1) / (counts.sum(axis=(1, 2)) + 2)
        even = np.array([np.where(np.eye(options), a, (1 - a) / (options - 1)) for a in accuracy])
        seen = counts.sum(axis=1, keepdims=True)
        expected, rows = seen * even, int(np.count_nonzero(seen))
        chi_square = ((counts - expected) ** 2 / (expected + 0.5)).sum()
        self._table = None
        if real := beyond_luck(chi_square, rows * (options - 1)):
            doubt = options + seen.sum() / rows * (1 / real - 1)
            self._table = np.log((counts / even + doubt) / (seen + doubt))
            self._usual_weight = (logit(accuracy) + math.log(options - 1)).clip(min=0)


@loop
def _count(counts: Floats, is_full: Bools, task: Ints, labels: Ints, truth: Ints) -> int:
    added = 0
    for question in range(len(labels)):
        for sheet, label in enumerate(labels[question]):
            true = np.uint32(truth[question, task[sheet]])
            counts[np.uint8(is_full[sheet]), np.uint32(max(label, 0)), true] += label >= 0
            added += label >= 0
    return added

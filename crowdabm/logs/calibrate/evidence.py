"""A yes/no log, marked against the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdabm.errors import InputError
from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK, Names
from crowdabm.logs.read.frames import Source
from crowdabm.logs.read.read_log import read_truth
from crowdabm.rules.arrays import Bools, Ints, Marks

FEWEST_ANSWERS = 10
MOST_QUESTIONS = 16
MOST_GOLD = 200


@dataclass
class MarkedLog:
    log: Log
    truth: Ints
    """Each question's true label, or `BLANK`."""

    @classmethod
    def of(cls, log: Log, truth: "Source | None") -> "MarkedLog":
        """The log's own gold counts as truth."""
        _check_yes_or_no(log.labels, "the log has", "; if one means a skip, give --skip LABEL")
        known = log.gold
        if truth is not None:
            known, labels = read_truth(truth, log, earlier=log.gold)
            _check_yes_or_no(labels, "the log and its truth have")
        elif (known == BLANK).all():
            raise InputError("calibrate needs the true label of some tasks: give --truth FILE")
        evidence = cls(log, known)
        if (marked := int(evidence.marked.sum())) < FEWEST_ANSWERS:
            raise InputError(
                f"calibrate needs at least {FEWEST_ANSWERS} answers to tasks whose truth is "
                f"given, and there are {marked}" + "".join(f"; {note}" for note in log.notes[-1:])
            )
        return evidence

    @cached_property
    def known(self) -> Bools:
        return self.truth != BLANK

    @cached_property
    def marks(self) -> Marks:
        """Each response: 1 if right, -1 if wrong, 0 if skipped. Unknown truth counts as label 1."""
        agrees = self.log.label == np.where(self.known, self.truth, 1)[self.log.item]
        return (2 * agrees.view(np.int8) - 1) * (self.log.label != BLANK)

    @cached_property
    def marked(self) -> Bools:
        """The responses that are answers, and whose truth is known."""
        return (self.marks != 0) & self.known[self.log.item]

    @cached_property
    def by_question(self) -> Ints:
        """(3, questions): wrong answers, skips and right answers."""
        return _count(self.marks, self.log.item, len(self.truth))

    @cached_property
    def by_worker(self) -> Ints:
        """(3, workers), as `by_question`."""
        return _count(self.marks, self.log.worker, len(self.log.workers))

    @cached_property
    def records(self) -> tuple[Ints, Ints]:
        """Each worker's right answers, and answers, where the truth is known."""
        worker, right = self.log.worker[self.marked], self.marks[self.marked] > 0
        return np.bincount(worker, right).astype(int), np.bincount(worker)

    @cached_property
    def sheet(self) -> tuple[int, int]:
        """The usual numbers of real and gold questions in a task; (1, 0) if no sheet holds them."""
        task, is_gold = self.log.items.task, self.log.gold != BLANK
        real, gold = (typical(np.bincount(task, kind)) for kind in (~is_gold, is_gold))
        return (real, gold) if 0 < real <= MOST_QUESTIONS and gold <= MOST_GOLD else (1, 0)

    @cached_property
    def scored(self) -> tuple[Bools, Bools]:
        """The questions of known truth that stand for the real ones, and any that stand apart."""
        known = self.known & self.by_question.any(axis=0)
        gold = known & (self.log.gold != BLANK)
        apart = self.sheet[1] and (known & ~gold).sum() >= FEWEST_ANSWERS
        return (known & ~gold, gold) if apart else (known, np.zeros_like(known))


def typical(counts: Ints) -> int:
    return int(np.quantile(counts, 0.5, method="higher"))


def _count(marks: Marks, owner: Ints, owners: int) -> Ints:
    counts = [np.bincount(owner[marks == mark], minlength=owners) for mark in (-1, 0, 1)]
    return np.array(counts, np.int32)


def _check_yes_or_no(labels: Names, subject: str, advice: str = "") -> None:
    if len(labels) > 2:
        shown = ", ".join(f"{label[:30]!r}" for label in labels.keys[:6])
        raise InputError(
            f"calibrate takes yes/no logs only, and {subject} {len(labels):,} labels "
            f"({shown}{', ...' * (len(labels) > 6)}){advice}"
        )

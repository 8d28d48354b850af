"""A log, marked against the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdabm.errors import InputError
from crowdabm.logs.calibrate.plurality import RIVALS
from crowdabm.logs.log import Log, Source
from crowdabm.logs.names import BLANK, Names
from crowdabm.logs.read.truth import read_truth
from crowdabm.rules.arrays import Bools, Floats, Ints, Marks, kernel

CROWD = 2000
"""A market has so many workers that the luck of who is drawn moves Pc by a fraction of a point."""
FEWEST_ANSWERS = 10
MOST_QUESTIONS = 16
MOST_GOLD = 200
MOST_LABELS = 65_536
MOST_CONFUSED = 100
"""With more labels, mistakes are taken to be even."""
MOST_POOLS = 50_000
"""The questions whose answers are redrawn, to find a majority's accuracy."""


@dataclass
class MarkedLog:
    log: Log
    truth: Ints
    """Each question's true label, or `BLANK`."""
    labels: Names
    """The log's, and then any that only the truth has."""

    @classmethod
    def of(cls, log: Log, truth: Source | None) -> MarkedLog:
        """The log's own gold counts as truth."""
        if truth is None and (log.gold == BLANK).all():
            raise InputError("calibrate needs the true label of some tasks: give --truth FILE")
        evidence = cls(log, log.gold, log.labels)
        if truth is not None:
            evidence = cls(log, *read_truth(truth, log, earlier=log.gold))
        if evidence.options > MOST_LABELS:
            raise InputError(
                f"calibrate takes up to {MOST_LABELS:,} labels, and there are {evidence.options:,}"
            )
        if (marked := int(evidence.marked.sum())) < FEWEST_ANSWERS:
            raise InputError(
                f"calibrate needs at least {FEWEST_ANSWERS} answers to tasks whose truth is "
                f"given, and there are {marked}" + "".join(f"; {note}" for note in log.notes[-1:])
            )
        return evidence

    @property
    def options(self) -> int:
        """A log with one label still has another, which nobody gave."""
        return max(len(self.labels), 2)

    def name(self, label: int) -> str:
        return repr(self.labels.keys[label][:30]) if label < len(self.labels) else "any other"

    @cached_property
    def known(self) -> Bools:
        return self.truth != BLANK

    @cached_property
    def leaders(self) -> Ints:
        """(2, questions): the truth, or else the commonest label; and the commonest other one."""
        starts = self.log.item.searchsorted(np.arange(len(self.truth) + 1))
        return _leaders(starts, self.log.label, self.truth, self.options)

    @cached_property
    def marks(self) -> Marks:
        """Each response: 1 if right, -1 if wrong, 0 if skipped, by the first of the `leaders`."""
        agrees = self.log.label == self.leaders[0][self.log.item]
        return (2 * agrees.view(np.int8) - 1) * (self.log.label != BLANK)

    @cached_property
    def marked(self) -> Bools:
        """The responses that are answers, and whose truth is known."""
        return (self.log.label != BLANK) & self.known[self.log.item]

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
    def priors(self) -> Floats:
        """Each label's share of the truth, with one more question spread over them all."""
        counts = np.bincount(self.truth[self.scored[0]], minlength=self.options) + 1 / self.options
        return counts / counts.sum()

    @cached_property
    def mistakes(self) -> Floats | None:
        """(true, given): wrong answers, where the labels are neither two nor too many."""
        if not 2 < (options := self.options) <= MOST_CONFUSED:
            return None
        wrong = self.marked & (self.marks < 0)
        pairs = self.truth[self.log.item[wrong]].astype(int) * options + self.log.label[wrong]
        return np.bincount(pairs, minlength=options**2).reshape(options, options).astype(float)

    @cached_property
    def sheet(self) -> tuple[int, int]:
        """The usual numbers of real and gold questions in a task; (1, 0) if no sheet holds them."""
        task, is_gold = self.log.items.task, self.log.gold != BLANK
        real, gold = (typical(np.bincount(task, kind)) for kind in (~is_gold, is_gold))
        most = MOST_QUESTIONS if self.options == 2 else 1
        return (real, gold) if 0 < real <= most and gold <= MOST_GOLD else (1, 0)

    @cached_property
    def depth(self) -> int:
        """The usual number of responses to a question, as far as a market's crowd can give it."""
        sizes = self.by_question.sum(axis=0)
        return int(np.clip(sizes.clip(max=np.quantile(sizes, 0.9)).mean().round(), 1, CROWD))

    @cached_property
    def scored(self) -> tuple[Bools, Bools]:
        """The questions of known truth that stand for the real ones, and any that stand apart."""
        known = self.known & self.by_question.any(axis=0)
        gold = known & (self.log.gold != BLANK)
        apart = self.sheet[1] and (known & ~gold).sum() >= FEWEST_ANSWERS
        return (known & ~gold, gold) if apart else (known, np.zeros_like(known))

    @cached_property
    def held_out(self) -> Ints:
        """The scored questions that no rule is told the truth of."""
        return np.flatnonzero(self.scored[0] & (self.log.gold == BLANK))

    def pools(self, chosen: Bools) -> Ints:
        """A row of responses for each of these questions, laid out as `plurality.wins` takes it."""
        questions = np.flatnonzero(chosen)
        questions = questions[:: len(questions) // MOST_POOLS + 1]
        wrong, skips, right = self.by_question[:, questions]
        votes = self.log.votes()[questions].tocoo()
        is_wrong = votes.col != self.truth[questions][votes.row]
        row, count = votes.row[is_wrong], votes.data[is_wrong]
        count = count[np.lexsort((-count, row))]
        place = np.arange(len(row)) - row.searchsorted(row)
        rivals = np.zeros((len(questions), min(self.options - 1, RIVALS)), np.int32)
        rivals[row[place < RIVALS], place[place < RIVALS]] = count[place < RIVALS]
        return np.column_stack([right, skips, wrong - rivals.sum(axis=1), rivals])


def typical(counts: Ints) -> int:
    return int(np.quantile(counts, 0.5, method="higher"))


def _count(marks: Marks, owner: Ints, owners: int) -> Ints:
    counts = [np.bincount(owner[marks == mark], minlength=owners) for mark in (-1, 0, 1)]
    return np.array(counts, np.int32)


@kernel
def _leaders(starts: Ints, label: Ints, truth: Ints, options: int) -> Ints:
    leaders, votes = np.empty((2, len(truth)), np.int32), np.zeros(options + 1, np.int64)
    for question in range(len(truth)):
        given, first = label[starts[question] : starts[question + 1]], int(truth[question])
        for each in given:
            votes[each] += each != BLANK
        if first == BLANK:
            first = 0
            for each in given:
                first = each if votes[each] > votes[first] else first
        second, votes[first] = (first + 1) % options, 0
        for each in given:
            second = each if votes[each] > votes[second] else second
        for each in given:
            votes[each] = 0
        leaders[0, question], leaders[1, question] = first, second
    return leaders

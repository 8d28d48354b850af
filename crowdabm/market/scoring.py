"""The market's own books, which see the truth: classes, who is honest, and what was right."""

import math
from typing import NamedTuple

import numpy as np

from crowdabm.market.crowd import ACCOUNTS, Crowd
from crowdabm.market.tasks import Assignment
from crowdabm.rules.arrays import Bools, Floats, Ints, Marks, kernel, summing_kernel
from crowdabm.rules.estimation import Estimate


class Totals(NamedTuple):
    """A round's sums over some of its sheets."""

    sheets: float
    answers: float
    right_answers: float
    pay: float
    blank: float
    full: float


class Books(NamedTuple):
    honest: Totals
    spammers: Totals
    groups: dict[str, Totals]

    def true_figures(self, tasks: int, length: int) -> Estimate:
        return Estimate(
            skip_rate=1 - ratio(self.honest.answers, self.honest.sheets * length),
            accuracy=ratio(self.honest.right_answers, self.honest.answers),
            skippers=self.spammers.blank / tasks,
            guessers=self.spammers.full / tasks,
        )


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def credit(crowd: Crowd, assignment: Assignment, marks: Marks, pay: Floats) -> Books:
    """Enter a round's work and pay in each worker's accounts, and sum them."""
    columns = crowd.columns
    sums = _credit(
        marks,
        pay,
        assignment.worker,
        assignment.span,
        tuple([columns[account] for account in ACCOUNTS]),
        columns["group"],
        columns["honest"],
        len(crowd.groups),
    )
    spammers, honest, *groups = map(Totals._make, sums.tolist())
    return Books(honest, spammers, dict(zip(crowd.groups, groups, strict=True)))


@summing_kernel
def _credit(
    marks: Marks,
    pay: Floats,
    worker: Ints,
    span: int,
    accounts: tuple[Floats, ...],
    group: Ints,
    honest: Bools,
    groups: int,
) -> Floats:
    """Rows of `Totals`: for spammers, for honest workers, then for each group."""
    length, count = marks.shape
    answers, right = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    for question in range(length):
        for sheet in range(count):
            answers[sheet] += marks[question, sheet] != 0
            right[sheet] += marks[question, sheet] > 0

    sums = np.zeros((groups, 2, 6))
    for start in range(0, count, span):
        answered = correct = blank = full = 0
        earned = 0.0
        for sheet in range(np.uint64(start), np.uint64(start + span)):
            answered += answers[sheet]
            correct += right[sheet]
            earned += pay[sheet]
            blank += answers[sheet] == 0
            full += answers[sheet] == length
        run = (float(span), float(answered), float(correct), earned, float(blank), float(full))
        row = worker[start]
        accounts[0][row] += run[0]
        accounts[1][row] += run[1]
        accounts[2][row] += run[2]
        accounts[3][row] += run[3]
        its_group, its_side = group[row], np.uint8(honest[row])
        for field in range(6):
            sums[its_group, its_side, field] += run[field]
    return np.concatenate((sums.sum(axis=0), sums.sum(axis=1)))


@kernel
def as_votes(marks: Marks, classes: Ints, task: Ints, span: int) -> Marks:
    """Right and wrong answers to the real questions as yes and no. Question i asks for bit i."""
    truth = np.empty(len(task), np.uint16)
    for start in range(0, len(task), span):
        for step in range(span):
            truth[np.uint64(start + step)] = classes[np.uint64(task[start] + step)]
    votes = np.empty_like(marks)
    for bit in range(len(marks)):
        mask = np.uint16(1 << bit)
        for sheet in range(len(task)):
            votes[bit, sheet] = marks[bit, sheet] if truth[sheet] & mask else -marks[bit, sheet]
    return votes

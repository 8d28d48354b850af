"""What is known of each worker, and what a crowd's records say about any one of them.

A record is a row of sums, so records add up over rounds and fade by scaling.
"""

from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, Values, kernel
from crowdabm.rules.fusion.dawid_skene.answers import Answers, Beliefs, favourite

ANSWERS, RIGHT, HITS, MISSES, COMPANY_IN_HITS, COMPANY_IN_MISSES, COMPANY_SQUARED = range(7)
"""A record's fields. `RIGHT` sums probabilities; hits and misses go by the likeliest label.
An answer's company is how many more of the item's other answers hit than would be expected."""
FIELDS = 7

USUAL_ACCURACY, USUAL_SPREAD, USUAL_WEIGHT = 0.75, 0.15, 6.0
"""The prior before any evidence, and the number of answers that it is worth."""
FEWEST_ANSWERS = 8
"""Fewer answers cannot show whether a worker is one of a herd."""
SIGNIFICANT = 3.0
"""The z-score at which a worker starts to count as one of a herd."""


class Standing(NamedTuple):
    """The workers' records, and what follows from them."""

    records: Floats
    mean: float
    weight: float
    """How many of a worker's answers the crowd's `mean` accuracy is worth."""
    accuracy: Floats
    herd: Floats
    """Each worker, and the others who share its vote beyond those of `typical_herd`."""
    typical_herd: float

    @property
    def herded(self) -> float:
        """The share of the answers that only echo others."""
        answers = self.records[:, ANSWERS]
        return float(answers @ (1 - 1 / self.herd) / (answers.sum() + 1e-9))

    @classmethod
    def of(cls, records: Floats, others: Floats) -> Standing:
        return cls(records, *rated(records, others), *_herds(records))


def rated(records: Floats, others: Floats) -> tuple[float, float, Floats]:
    """The `mean`, `weight` and `accuracy` of a `Standing`, by the method of moments.

    `others` holds the `moments` of records seen before, which steady the prior.
    """
    workers, answers, right, squares = (others + moments(records)).tolist()
    mean = (right + USUAL_WEIGHT * USUAL_ACCURACY) / (answers + USUAL_WEIGHT)
    beyond_luck = (squares - 2 * mean * right + mean**2 * answers) / (mean * (1 - mean)) - workers
    spread = (beyond_luck + USUAL_WEIGHT * USUAL_SPREAD) / (answers - workers + USUAL_WEIGHT)
    weight = 1 / min(max(spread, 0.01), 0.5) - 1
    return mean, weight, (records[:, RIGHT] + weight * mean) / (records[:, ANSWERS] + weight)


def score(
    answers: Answers, beliefs: Beliefs, accuracy: Floats, column: Ints, items: Bools
) -> Floats:
    """The records that the answers to these `items` earn, if `beliefs` are right.

    `accuracy` is by worker and by a true label's `column`, or a shared lean would look like a herd.
    """
    records = np.zeros((answers.workers, FIELDS))
    _score(answers, beliefs, accuracy, column, items, (records, np.zeros(answers.labels)))
    return records


@kernel
def _score(
    answers: Answers, beliefs: Beliefs, accuracy: Floats, column: Ints, items: Bools, into: Values
) -> None:
    records, belief_in = into
    for item in range(len(answers.known)):
        if not items[item]:
            continue
        for slot in range(beliefs.start[item], beliefs.start[item + 1]):
            belief_in[beliefs.label[slot]] = beliefs.probability[slot]
        best, rivals = favourite(beliefs, item)
        likeliest, surplus = beliefs.label[best], 0.0
        on = column[likeliest]
        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            records[worker, ANSWERS] += 1
            records[worker, RIGHT] += belief_in[given]
            surplus += (given == likeliest) - accuracy[worker, on]
        if rivals == 1:
            for answer in range(answers.start[item], answers.start[item + 1]):
                worker, missed = answers.worker[answer], answers.label[answer] != likeliest
                company = surplus - (1 - missed - accuracy[worker, on])
                records[worker, np.uint8(HITS + missed)] += 1
                records[worker, np.uint8(COMPANY_IN_HITS + missed)] += company
                records[worker, COMPANY_SQUARED] += company * company
        for slot in range(beliefs.start[item], beliefs.start[item + 1]):
            belief_in[beliefs.label[slot]] = 0.0


@kernel
def moments(records: Floats) -> tuple[float, float, float, float]:
    """The sums that fix the prior: workers, answers, right ones, and right² / answers."""
    workers = answers = right = squares = 0.0
    for worker in range(len(records)):
        given, good = records[worker, ANSWERS], records[worker, RIGHT]
        if given >= 1:
            workers, answers, right = workers + 1, answers + given, right + good
            squares += good * good / given
    return workers, answers, right, squares


def _herds(records: Floats) -> tuple[Floats, float]:
    """How many workers share each one's vote: the fields `herd` and `typical_herd` of `Standing`.

    Each of k workers who share their answers has k - 1 more others right when it is right than
    when it is wrong. That gap is 0 for independent workers, and alike for all on hard questions.
    """
    size, measured = np.ones(len(records)), np.empty(len(records), np.int64)
    gaps = np.empty((2, len(records)))
    if not (count := _gaps(records, measured, gaps)):
        return size, 1.0
    gap, luck = gaps[:, :count]
    # A herd can be most of the crowd, so the typical gap is sought from the lower quartile.
    low = max(np.sort(gap)[len(gap) // 4], 0.0)
    near = np.sort(gap[gap - low <= luck])
    typical = max(float(near[len(near) // 2]), 0.0)
    excess = np.maximum(gap - typical, luck)
    size[measured[:count]] += excess - luck**2 / excess
    return size, 1 + typical


@kernel
def _gaps(records: Floats, measured: Ints, gaps: Floats) -> int:
    """Count the workers whose gap can be `measured`. Beside it goes the most that luck explains."""
    count = 0
    for worker in range(len(records)):
        record = records[worker]
        hits, misses = record[HITS], record[MISSES]
        if hits >= 1 and misses >= 1 and hits + misses >= FEWEST_ANSWERS:
            gaps[0, count] = record[COMPANY_IN_HITS] / hits - record[COMPANY_IN_MISSES] / misses
            gaps[1, count] = SIGNIFICANT * np.sqrt((record[COMPANY_SQUARED] + 1) / (hits * misses))
            measured[count], count = worker, count + 1
    return count

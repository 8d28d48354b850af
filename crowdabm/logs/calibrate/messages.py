"""Belief propagation between workers and questions.

A worker of skill s and lean λ, on a question of clarity c, gives a label with the chance

    s·c·[the question points to it] + (1 − s·c)·(λ·[it is the favourite] + (1 − λ)·g)

where g is its chance as a guess. That is linear in three figures of the worker, and in two of the
question. So either needs to hear only the other's means, judged by the other answers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import Floats, Ints, Values, summing_kernel

CELLS = 2**17
"""Of the rows that are worked on at once, so that they fit in the cache."""
LEAST, RUN = 1e-3, 32
"""No answer is taken as less likely than this, so that a run of factors cannot underflow."""


class Grid(NamedTuple):
    """An answer that brings (x, y, z) has the likelihood 1 + x·first[sort] + y·second + z·third."""

    first: Floats
    second: Floats
    third: Floats


class Side:
    """The workers, or the questions. Each owns a run of answers, and lies somewhere on a grid."""

    def __init__(self, answers: Ints, sorts: Ints, grid: Grid) -> None:
        self.ends, self.sorts, self.grid = answers.cumsum(dtype=np.int64), sorts, grid
        self.starts = self.ends - answers

    def blocks(self) -> Iterator[slice]:
        step = CELLS // len(self.grid.second)
        return (slice(start, start + step) for start in range(0, len(self.ends), step))

    def likelihoods(self, who: Ints | slice, heard: Values) -> Floats:
        """(who, grid): the chance of each one's answers, up to a factor."""
        starts, ends, points = self.starts[who], self.ends[who], len(self.grid.second)
        rows = np.ones((len(starts), points))
        _multiply(starts, ends, self.sorts, heard, self.grid, rows, np.zeros(points))
        return rows

    def reply(self, who: slice, beliefs: Floats, heard: Values) -> None:
        """Replace each answer's (x, y, z) by the means of the grid's three figures without it."""
        _reply(self.starts[who], self.ends[who], beliefs, self.sorts, heard, self.grid)


@summing_kernel
def _multiply(
    starts: Ints, ends: Ints, sorts: Ints, heard: Values, grid: Grid, rows: Floats, logs: Floats
) -> None:
    """Each row by its answers' factors. A long product is carried in `logs`, left at 0."""
    first, second, third = grid
    for one in range(len(starts)):
        row, long = rows[one], ends[one] - starts[one] > RUN
        for start in range(starts[one], ends[one], RUN):
            for answer in range(start, min(start + RUN, ends[one])):
                x, y, z = heard[0, answer], heard[1, answer], heard[2, answer]
                sort = np.uint8(sorts[answer])
                for at in range(len(second)):
                    factor = 1 + x * first[sort, at] + y * second[at] + z * third[at]
                    row[at] *= factor if factor > LEAST else LEAST
            if long:
                for at in range(len(second)):
                    logs[at] += np.log(row[at])
                    row[at] = 1.0
        if long:
            highest = logs.max()
            for at in range(len(second)):
                row[at], logs[at] = np.exp(max(logs[at] - highest, -200.0)), 0.0


@summing_kernel
def _reply(
    starts: Ints, ends: Ints, beliefs: Floats, sorts: Ints, heard: Values, grid: Grid
) -> None:
    first, second, third = grid
    for one in range(len(starts)):
        for answer in range(starts[one], ends[one]):
            x, y, z = heard[0, answer], heard[1, answer], heard[2, answer]
            sort = np.uint8(sorts[answer])
            total = firsts = seconds = thirds = 0.0
            for at in range(len(second)):
                factor = 1 + x * first[sort, at] + y * second[at] + z * third[at]
                without = beliefs[one, at] / (factor if factor > LEAST else LEAST)
                total += without
                firsts += without * first[sort, at]
                seconds += without * second[at]
                thirds += without * third[at]
            heard[0, answer], heard[1, answer] = firsts / total, seconds / total
            heard[2, answer] = thirds / total

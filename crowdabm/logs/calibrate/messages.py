"""Belief propagation between workers and questions.

With skill s = 2·accuracy - 1 and clarity c = 1 - difficulty, a mark y = ±1 has the chance
(1 + y·s·c) / 2. That is linear in each, so all that a worker needs to hear from a question is y
times its mean clarity, judged by the other answers; and likewise the other way round.
"""

from collections.abc import Iterator

import numpy as np

from crowdabm.rules.arrays import Floats, Ints, Marks, Values, summing_kernel

BLOCK = 4096
"""Workers or questions whose rows fit in the cache."""
SUREST = 0.999
RUN = 64
"""So many factors of 1 ± `SUREST` can be multiplied without underflow."""


class Side:
    """The workers, or the questions. Each owns a run of answers, and lies somewhere on a grid."""

    def __init__(self, answers: Ints, marks: Marks, grid: Floats) -> None:
        self.ends, self.marks, self.grid = answers.cumsum(dtype=np.int64), marks, grid
        self.starts = self.ends - answers

    def blocks(self) -> Iterator[slice]:
        return (slice(start, start + BLOCK) for start in range(0, len(self.ends), BLOCK))

    def likelihoods(self, who: Ints | slice, heard: Values) -> Floats:
        """(who, grid): the chance of each one's marks, up to a factor."""
        return _likelihoods(self.starts[who], self.ends[who], heard, self.grid)

    def reply(self, who: slice, beliefs: Floats, heard: Values) -> None:
        """Replace each message by the one that goes back along the same answer."""
        _reply(self.starts[who], self.ends[who], beliefs, self.marks, heard, self.grid)


@summing_kernel
def _likelihoods(starts: Ints, ends: Ints, heard: Values, grid: Floats) -> Floats:
    rows, logs = np.ones((len(starts), len(grid))), np.empty(len(grid))
    for one in range(len(starts)):
        row, long = rows[one], ends[one] - starts[one] > RUN
        logs[:] = 0.0
        for start in range(starts[one], ends[one], RUN):
            for answer in range(start, min(start + RUN, ends[one])):
                message = heard[answer]
                for at in range(len(grid)):
                    row[at] *= 1 + message * grid[at]
            if long:
                for at in range(len(grid)):
                    logs[at] += np.log(row[at])
                    row[at] = 1.0
        if long:
            row[:] = np.exp(np.maximum(logs - logs.max(), -200.0))
    return rows


@summing_kernel
def _reply(
    starts: Ints, ends: Ints, beliefs: Floats, marks: Marks, heard: Values, grid: Floats
) -> None:
    for one in range(len(starts)):
        belief = beliefs[one]
        for answer in range(starts[one], ends[one]):
            message, total, moment = heard[answer], 0.0, 0.0
            for at in range(len(grid)):
                without = belief[at] / (1 + message * grid[at])
                total += without
                moment += without * grid[at]
            heard[answer] = marks[answer] * min(max(moment / total, -SUREST), SUREST)

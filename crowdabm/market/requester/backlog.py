"""The tasks that wait for workers' time, and the pay that keeps them to a deadline."""

import math
from collections import deque

from crowdabm.scenario.optional_tables import Deadline

DAMPING = 2.0
"""A miss moves the next round's pay so many times as far as it moves the pay for good."""


class Backlog:
    """First in, first out. Only counts are kept, since a task is drawn when it is begun."""

    def __init__(self) -> None:
        self.size = 0
        self._batches: deque[list[int]] = deque()
        """The round in which each was posted, and how many are left of it."""
        self._times: dict[str, float] = {}

    def add(self, round: int, count: int) -> None:
        self._batches.append([round, count])
        self.size += count

    def finish(self, round: int, count: int, capacity: float, first: float) -> None:
        """The oldest is done at the share `first` of the round, and `capacity` would fill it."""
        self.size -= count
        waited, left = 0, count
        while left:
            posted, taken = self._batches[0][0], min(self._batches[0][1], left)
            waited, left = waited + taken * (round - posted), left - taken
            self._batches[0][1] -= taken
            if not self._batches[0][1]:
                self._batches.popleft()
        within = first + (1 - first) * (count - 1) / (2 * capacity)
        self._times = {"wait": waited / count, "delay": waited / count + within}

    def close_round(self) -> dict[str, float]:
        times, self._times = self._times, {}
        return {"backlog": self.size, "wait": math.nan, "delay": math.nan} | times


class Bidder:
    """Scales the pay up while tasks are late and down while they are early: a PI controller.

    Its steps shrink whenever it overshoots, so that it settles however keenly workers respond.
    """

    def __init__(self) -> None:
        self.scale, self._settled, self._miss, self._boldness = 1.0, 0.0, 0.0, 1.0

    def advance(self, deadline: Deadline, delay: float) -> None:
        """A round in which nothing was finished has no `delay`, and counts as late."""
        miss = 1.0 if math.isnan(delay) else _within(math.log(delay / deadline.delay), 1.0)
        self._boldness = min(max(self._boldness * (0.5 if miss * self._miss < 0 else 1.2), 0.05), 1)
        step, reach = deadline.step * self._boldness * miss, math.log(deadline.most)
        self._miss = miss
        self._settled = _within(self._settled + step, reach)
        self.scale = math.exp(_within(self._settled + DAMPING * step, reach))


def _within(value: float, reach: float) -> float:
    return min(max(value, -reach), reach)

"""Deals a round's sheets in the shares that the policy sets, and within `load`."""

import math

import numpy as np

from crowdabm.rules.arrays import INDEX, Floats, Ints, Values, loop
from crowdabm.rules.buying.policy import work_shares
from crowdabm.rules.draws import STRIDE, below, mix
from crowdabm.rules.rationing import level


class Dealer:
    """Workers are numbered as in `merit`. `luck` holds a draw from U(0, 1) for each."""

    def __init__(self, merit: Floats, luck: Floats, load: float, tasks: int, most: int) -> None:
        self._load, self.shares, count = load, work_shares(merit, load), len(merit)
        self._lap = 1 / self.shares.max()
        self._given, self._limits = np.zeros(count, np.int64), np.full(count, tasks + 1)
        self._authors = np.empty((tasks, most), INDEX)
        ranking, hat = np.argsort(1e-12 * luck - merit).astype(INDEX), np.empty(count, INDEX)
        has = np.full(count + 1, -1)  # the last is nobody
        self._crowd = self.shares, luck, ranking, self._given, self._limits, hat, has

    def deal(
        self, start: Ints, end: Ints, key: np.uint64, room: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """The workers and tasks of the sheets that take each task from `start` to `end`.

        Nobody has more than `load` even shares of all so far, unless a task has no one else left.
        Nobody has more in this wave than its `room`, even if a task must then go without.
        """
        dealt, total = int(start.sum()), int(end.sum())
        even = total / len(self.shares)
        cap = max(int(self._load * even + 1e-9), math.ceil(even))
        most = total - dealt
        if room is not None:
            self._limits[:] = self._given + np.minimum(room, len(end))
            cap = max(cap, level(self._limits, total))
            most = min(most, int((self._limits - self._given).sum()))
        wave = np.empty((2, most), INDEX)
        count = _deal(self._crowd, (self._authors, start, end, dealt, cap), self._lap, key, wave)
        return wave[0, :count], wave[1, :count]


@loop
def _deal(crowd: Values, order: Values, lap: float, key: np.uint64, wave: Ints) -> int:
    """Those who are due a sheet go into a hat, and are drawn from it, so no two keep meeting.

    In a `lap`, the busiest is due one sheet. `has` holds the last task that each worker had.
    """
    shares, luck, ranking, given, limits, hat, has = crowd
    authors, start, end, first, cap = order
    count, dealt, left, filled_at, free = len(shares), first, 0, -1e18, 0

    def has_room(worker: int) -> bool:
        return (given[worker] < cap) & (given[worker] < limits[worker])

    for task in range(len(end)):
        if end[task] == start[task]:
            continue
        for slot in range(start[task]):
            has[authors[task, slot]] = task
        for slot in range(start[task], end[task]):
            authors[task, slot] = count
        rank = 0
        for slot in range(start[task], end[task]):
            if dealt - first == wave.shape[1]:
                break
            word, worker = mix(key + np.uint64(dealt) * STRIDE), -1
            while worker < 0:
                place = below(word, left)
                for _ in range(left):
                    one = hat[np.uint64(place)]
                    if has[one] != task and has_room(one):
                        worker, left = int(one), left - 1
                        hat[np.uint64(place)] = hat[np.uint64(left)]
                        break
                    place = place + 1 if place + 1 < left else 0
                if worker >= 0 or dealt - filled_at < lap / 8:
                    break
                left, filled_at = 0, dealt
                for other in range(count):
                    hat[np.uint64(left)], due = other, shares[other] * (dealt + lap) + luck[other]
                    left += (due >= given[other] + 1) & has_room(other)
            if worker < 0:  # the best who is free
                while free < count and not has_room(ranking[free]):
                    free += 1
                rank = max(rank, free)
                while rank < count and (has[ranking[rank]] == task or not has_room(ranking[rank])):
                    rank += 1
                worker = int(ranking[rank]) if rank < count else -1
            if worker < 0:  # or else the least busy
                for other in range(count):
                    is_free = has[other] != task and given[other] < limits[other]
                    if is_free and (worker < 0 or given[other] < given[worker]):
                        worker = other
            if worker < 0:
                break
            row = INDEX(worker)
            has[row], given[row], authors[task, slot] = task, given[row] + 1, row
            wave[0, dealt - first], wave[1, dealt - first], dealt = row, task, dealt + 1
    return dealt - first

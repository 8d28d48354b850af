"""A finished log, sold one sheet at a time."""

import numpy as np

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.rules.arrays import Bools, Floats, Ints, kernel


class Shelf:
    """A log's sheets in one order of arrival. A sheet is one worker's responses to one task."""

    def __init__(self, log: Log, rng: np.random.Generator) -> None:
        self.log, self.tasks = log, len(log.items.tasks)
        pair = log.items.task[log.item].astype(np.int64) * len(log.workers) + log.worker
        pairs, self._sheet = np.unique(pair, return_inverse=True)
        self.task, self.worker = np.divmod(pairs, len(log.workers))
        self._arrival, self.is_bought = rng.random(len(pairs)), np.zeros(len(pairs), bool)
        self._is_gold = np.bincount(log.items.task, log.gold == BLANK) == 0

    @property
    def bought(self) -> Ints:
        return np.bincount(self.task[self.is_bought], minlength=self.tasks)

    @property
    def cost(self) -> float:
        return self.is_bought.sum() / self.tasks

    @property
    def in_stock(self) -> Bools:
        return np.bincount(self.task[~self.is_bought], minlength=self.tasks) > 0

    def seen(self) -> Log:
        return self.log.only(self.is_bought[self._sheet])

    def buy(self, tasks: Bools, merit: Floats | None = None, load: float = 1.0) -> bool:
        """One more sheet for each task: the next to arrive, or the best that `load` allows.

        Gold keeps pace with the other tasks, and is paid for. Returns whether any was bought.
        """
        tasks = np.where(self._is_gold, self.bought <= self.cost, tasks)
        offers = np.flatnonzero(tasks[self.task] & ~self.is_bought)
        offers = offers[np.argsort(self._arrival[offers])]
        if merit is not None:
            # Left to chance, each worker would have sold this share of its sheets.
            even = (self.is_bought.sum() + len(np.unique(self.task[offers]))) / len(self.task)
            made, sold = (np.bincount(self.worker, x) for x in (None, self.is_bought))
            room = np.ceil(load * even * made) - sold
            offers = offers[np.argsort(-merit[self.worker[offers]], stable=True)]
            are_best = _are_best(offers, self.task, self.worker, room)
            offers = np.concatenate([offers[are_best], offers[~are_best]])
        self.is_bought[offers[np.unique(self.task[offers], return_index=True)[1]]] = True
        return len(offers) > 0


@kernel
def _are_best(offers: Ints, task: Ints, worker: Ints, room: Floats) -> Bools:
    """Of offers that come best first, those that give each task its best worker with room."""
    is_served, is_taken = np.zeros(task[-1] + 1, np.bool_), np.zeros(len(offers), np.bool_)
    for place, sheet in enumerate(offers):
        if room[worker[sheet]] > 0 and not is_served[task[sheet]]:
            is_served[task[sheet]] = is_taken[place] = True
            room[worker[sheet]] -= 1
    return is_taken

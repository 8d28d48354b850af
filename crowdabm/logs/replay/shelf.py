"""A finished log, sold one sheet at a time."""

import numpy as np

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, kernel
from crowdabm.rules.sheets import in_groups


class Shelf:
    """A log's sheets in one order of arrival. A sheet is one worker's responses to one task."""

    def __init__(self, log: Log, rng: np.random.Generator) -> None:
        self.log, self.tasks = log, len(log.items.tasks)
        pairs, self._sheet = np.unique(log.sheet_keys(), return_inverse=True)
        self.task, self.worker = np.divmod(pairs, len(log.workers))
        self._arrivals = np.argsort(rng.random(len(pairs)))
        self.is_bought, self._bought = np.zeros(len(pairs), bool), np.zeros(self.tasks, int)
        self._stock = np.bincount(self.task, minlength=self.tasks)
        self._is_gold = np.bincount(log.items.task, log.gold == BLANK) == 0

    @property
    def cost(self) -> float:
        return self._bought.sum() / self.tasks

    @property
    def in_stock(self) -> Bools:
        return self._bought < self._stock

    def seen(self) -> Log:
        return self.log.only(self.is_bought[self._sheet])

    def buy(self, tasks: Bools, merit: Floats | None = None, load: float = 1.0) -> bool:
        """One more sheet for each task: the next to arrive, or the best that `load` allows.

        Gold keeps pace with the other tasks, and is paid for. Returns whether any was bought.
        """
        wanted = np.where(self._is_gold, self._bought <= self.cost, tasks) & self.in_stock
        offers = self._arrivals.compress((wanted[self.task] & ~self.is_bought)[self._arrivals])
        self._bought += wanted
        if merit is not None:
            # Left to chance, each worker would have sold this share of its sheets.
            even = self._bought.sum() / len(self.task)
            made, sold = (np.bincount(self.worker, x) for x in (None, self.is_bought))
            rank = np.unique(-merit, return_inverse=True)[1].astype(INDEX)
            offers = offers[in_groups(rank[self.worker[offers]], len(rank))[1]]
            room = np.ceil(load * even * made) - sold
            _sell(offers, self.task, self.worker, room, wanted, self.is_bought)
        no_limit = np.full(len(self.log.workers), np.inf)
        _sell(offers, self.task, self.worker, no_limit, wanted, self.is_bought)
        return len(offers) > 0


@kernel
def _sell(offers: Ints, task: Ints, worker: Ints, room: Floats, wanted: Bools, sold: Bools) -> None:
    """To each task that is still `wanted`, its first offer from a worker with `room`."""
    for sheet in offers:
        if wanted[task[sheet]] and room[worker[sheet]] > 0:
            wanted[task[sheet]], sold[sheet] = False, True
            room[worker[sheet]] -= 1

"""A finite pool of gold that leaks with reuse."""

from typing import TYPE_CHECKING

import numpy as np

from crowdabm.market.loops.base import Loop, Work
from crowdabm.rules import draws
from crowdabm.rules.arrays import INDEX, Bools, Ints, Keys

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket


class GoldStock(Loop):
    table = "gold_pool"

    def __init__(self, model: "CrowdMarket") -> None:
        super().__init__(model)
        self._leaked = np.zeros(0, bool)
        self._oldest = 0

    @property
    def refresh_cost(self) -> float:
        """What the next `deal` costs."""
        return self.settings.refresh * self.settings.price if len(self._leaked) else 0.0

    def deal(self, task_keys: Keys) -> Bools:
        """Refresh the pool. Returns (questions, tasks): whether each question has leaked."""
        size, task = self.settings.size, self.model.settings.task
        if len(self._leaked) != size:
            self._leaked = np.concatenate([self._leaked, np.zeros(size, bool)])[:size]
            self._items = np.arange(size, dtype=INDEX)
        self._leaked[(self._oldest + np.arange(self.settings.refresh)) % size] = False
        self._oldest = (self._oldest + self.settings.refresh) % size
        picks = draws.samples(task_keys, draws.key("gold"), self._items, task.gold)
        self._dealt: Ints = picks.T
        return np.vstack([np.zeros((task.questions, len(picks)), bool), self._leaked[self._dealt]])

    def advance(self, work: Work | None) -> dict[str, float]:
        if not work:
            return {}
        leaked = float(self._leaked[self._dealt].mean())
        items, uses = np.unique(self._dealt, return_counts=True)
        showings = uses * len(work.sheets) / work.sheets.tasks
        keys = items * draws.STRIDE + draws.key(self.model.run_seed, "gold")
        self._leaked[items] |= self.luck(keys, "leak") > (1 - self.settings.leak) ** showings
        return {"leaked": leaked}

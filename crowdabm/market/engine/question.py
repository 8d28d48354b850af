"""The question in front of a worker, or the block of questions in front of many."""

from typing import Any

import numpy as np

from crowdabm.market.engine.tasks import Tasks
from crowdabm.rules import draws
from crowdabm.rules.arrays import Ints, Keys, Values


class Question:
    """Holds arrays shaped (questions, workers, tasks), and hands out the part being worked on.

    For agents who answer one at a time the arrays are `flat`, which is quicker to index.
    """

    def __init__(
        self, tasks: Tasks, columns: dict[str, Any], place: Any, task: Ints, flat: bool = False
    ) -> None:
        """`column[place]` has a row for each run, as `task` has."""
        self._tasks, self._columns, self._place, self._task = tasks, columns, place, task
        self._keys: dict[str, Keys] = {}
        self._own: dict[str, Any] = {}
        self._shared: dict[str, Any] = {}
        self._taken: dict[str, Any] = {}
        self._features: dict[str, Any] = {}
        self.shape = (tasks.length, *task.shape)
        self._form = (-1,) if flat else self.shape
        self.has = tasks.features
        """The features that are on."""
        self.subject, self.options = tasks.subject, tasks.subject.options
        self.chance = 1 / self.options
        """That of a guess being right."""
        self.kept: dict[str, Any] = {}
        """Values that one step of a response holds for a later one."""
        self.at: Any = ...
        """Everything, or the index of one agent's one question."""

    def draw(self, stream: str, shared: bool = False) -> Values:
        """A draw from U(0, 1) for this worker and question, or one that its whole group shares.

        Each name is a stream of its own, and asking twice gives the same draw.
        """
        try:
            return (self._shared if shared else self._own)[stream][self.at]
        except KeyError:
            uniform = draws.uniform(self._keys_of(shared), draws.key(stream), self.shape[0])
        uniform.setflags(write=False)
        (self._shared if shared else self._own)[stream] = uniform = uniform.reshape(self._form)
        return uniform[self.at]

    def happens(self, stream: str, chance: Values) -> Values:
        """`draw(stream) < chance`, which on a block takes one pass."""
        if self.at is not ... or stream in self._own:
            return self.draw(stream) < chance
        keys, chances = self._keys_of(False), by_sheet(chance, self.shape, float)
        return draws.are_below(keys, draws.key(stream), self.shape[0], chances).reshape(self.shape)

    def between(self, stream: str, low: float, high: Values) -> Values:
        """`draw(stream)`, stretched from `low` to each worker's `high`."""
        if self.at is not ...:
            return self.draw(stream) * (high - low) + low
        keys, widths = self._keys_of(False), by_sheet(high - low, self.shape, float)
        drawn = draws.uniform(keys, draws.key(stream), self.shape[0], low, widths)
        return drawn.reshape(self.shape)

    def any_wrong(self, shared: bool = False) -> Values:
        """A wrong option, drawn evenly for this worker or for its whole group."""
        if (name := f"wrong {shared}") not in self._features:
            others = self.subject.label_type(self.options - 1)
            wrong = draws.picks(self._keys_of(shared), draws.key("wrong"), self.shape[0], others)
            wrong = wrong.reshape(self.shape)
            wrong += (wrong >= self._by_task("truth")).astype(wrong.dtype)
            self._features[name] = wrong.reshape(self._form)
        return self._features[name][self.at]

    def feature(self, name: str) -> Values | None:
        """What all workers meet in this question, or None where that part is off.

        "clarity" is |1 - difficulty|. "misleading" and "leaked" are true or false.
        """
        return self.fact(name) if name in self.has else None

    @property
    def truth(self) -> Values:
        """The right option, from 0. Of two, 1 is yes."""
        return self.fact("truth")

    def fact(self, name: str) -> Values:
        """A feature that is on, or "truth", "commonest" or "decoy", as `Subject` has them."""
        if name not in self._features:
            self._features[name] = self._spread(self._by_task(name))
        return self._features[name][self.at]

    @property
    def position(self) -> Values:
        """Its place on the sheet, from 0. Gold is as likely in any place."""
        if "position" not in self._features:
            self._features["position"] = self._spread(self._by_task("order").argsort(axis=0))
        return self._features["position"][self.at]

    def in_order(self) -> Ints:
        """For each run: the values of `at` that go through its sheets as a worker would."""
        sheet = np.arange(self._task.size).reshape(self._task.shape)
        places = self._by_task("order").astype(np.intp) * sheet.size + sheet
        return places.transpose(1, 2, 0).reshape(len(sheet), -1)

    def _keys_of(self, shared: bool) -> Keys:
        if (owner := "group key" if shared else "key") not in self._keys:
            own = self._columns[owner][self._place]
            self._keys[owner] = (own + self._tasks.keys.take(self._distinct_tasks)).ravel()
        return self._keys[owner]

    def _by_task(self, name: str) -> Any:
        if name not in self._taken:
            self._taken[name] = self._tasks.feature(name, self._distinct_tasks)
        return self._taken[name]

    @property
    def _distinct_tasks(self) -> Ints:
        runs_are_alike = self.shape[2] > 1 or self._tasks.count == 1
        return self._task[:1] if runs_are_alike else self._task

    def _spread(self, by_task: Any) -> Any:
        return np.broadcast_to(by_task, self.shape).reshape(self._form)


def by_sheet(values: Values, block: tuple[int, ...], dtype: type) -> Values:
    """A block's values as (questions, sheets), or as one row if all questions share them."""
    if (shape := getattr(values, "shape", ())) == block:
        return np.ascontiguousarray(values, dtype).reshape(block[0], -1)
    spread: Values = np.empty(block if len(shape) > 2 else block[1:], dtype)
    spread[...] = values
    return spread.reshape(-1, block[1] * block[2])

"""The question in front of a worker, or the block of questions in front of many."""

from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Ints, Keys, Values, kernel

if TYPE_CHECKING:
    from crowdabm.market.tasks import Tasks


class Question:
    """Holds arrays shaped (questions, workers, tasks), and hands out the part being worked on."""

    def __init__(self, tasks: "Tasks", columns: dict[str, Any], worker: Ints, task: Ints) -> None:
        self._tasks, self._columns, self._worker, self._task = tasks, columns, worker, task
        self._keys: dict[str, Keys] = {}
        self._known: dict[Any, Any] = {}
        self.shape = (tasks.length, *task.shape)
        self.at: Any = ...
        """Everything, or the index of one agent's one question."""

    def draw(self, stream: str, shared: bool = False) -> Values:
        """A draw from U(0, 1) for this worker and question, or one that its whole group shares.

        Each name is a stream of its own, and asking twice gives the same draw.
        """
        owner = "group_key" if shared else "key"
        if (stream, owner) not in self._known:
            if owner not in self._keys:
                worker, task = self._worker.ravel(), self._task.ravel()
                self._keys[owner] = _sheet_keys(
                    self._columns[owner], worker, self._tasks.keys, task
                )
            uniform = draws.uniform(self._keys[owner], draws.key(stream), self.shape[0])
            uniform.flags.writeable = False
            self._known[stream, owner] = uniform.reshape(self.shape)
        return self._known[stream, owner][self.at]

    def feature(self, name: str) -> Values | None:
        """What all workers meet in this question, or None where that part is off.

        "clarity" is |1 - difficulty|. "misleading" and "leaked" are true or false.
        """
        if name not in self._known:
            if (by_task := self._tasks.features.get(name)) is None:
                return None
            along_runs = self._task[:1] if self.shape[2] > 1 else self._task  # runs are alike
            self._known[name] = np.broadcast_to(by_task.take(along_runs, axis=1), self.shape)
        return self._known[name][self.at]

    def keep(self, name: str, value: Values) -> None:
        """Hold a number from one step of the response for a later one."""
        if self.at is ...:
            self._known["kept", name] = np.broadcast_to(value, self.shape)
        else:
            if ("kept", name) not in self._known:
                self._known["kept", name] = np.zeros(self.shape)
            self._known["kept", name][self.at] = value

    def kept(self, name: str) -> Values | None:
        return self._known["kept", name][self.at] if ("kept", name) in self._known else None


@kernel
def _sheet_keys(worker_keys: Keys, worker: Ints, task_keys: Keys, task: Ints) -> Keys:
    keys = np.empty(len(task), np.uint64)
    for sheet in range(len(task)):
        keys[sheet] = worker_keys[worker[sheet]] + task_keys[task[sheet]]
    return keys

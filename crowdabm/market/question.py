"""The question in front of a worker, or the block of questions in front of many."""

from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Keys, Values, kernel

if TYPE_CHECKING:
    from crowdabm.market.tasks import Tasks


class Question:
    """Holds arrays shaped (questions, workers, tasks), and hands out the part being worked on."""

    def __init__(self, tasks: "Tasks", worker_keys: Keys, worker: Ints, task: Ints) -> None:
        self._tasks, self._task = tasks, task
        self._keys = _sheet_keys(worker_keys, worker.ravel(), tasks.keys, task.ravel())
        self._known: dict[str, Any] = {}
        self.shape = (tasks.length, *task.shape)
        self.at: Any = ...
        """Everything, or the index of one agent's one question."""

    def draw(self, stream: str) -> Values:
        """This worker's draw from U(0, 1) for this question. Each name is a stream of its own."""
        if stream not in self._known:
            uniform: Floats = draws.uniform(self._keys, draws.key(stream), self.shape[0])
            self._known[stream] = uniform.reshape(self.shape)
        return self._known[stream][self.at]


@kernel
def _sheet_keys(worker_keys: Keys, worker: Ints, task_keys: Keys, task: Ints) -> Keys:
    keys = np.empty(len(task), np.uint64)
    for sheet in range(len(task)):
        keys[sheet] = worker_keys[worker[sheet]] + task_keys[task[sheet]]
    return keys

"""The question in front of a worker, or the block of questions in front of many."""

from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Keys, Values, kernel

if TYPE_CHECKING:
    from crowdabm.market.tasks import Tasks


class Question:
    """Holds arrays shaped (questions, workers, tasks), and hands out the part being worked on."""

    def __init__(self, tasks: "Tasks", worker_keys: Keys, task: Ints) -> None:
        self._tasks, self._task = tasks, task
        self._keys = _sheet_keys(worker_keys, tasks.keys, task[:, 0], task.shape[1])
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
def _sheet_keys(worker_keys: Keys, task_keys: Keys, first_task: Ints, span: int) -> Keys:
    keys = np.empty(len(first_task) * span, np.uint64)
    for run in range(len(first_task)):
        for step in range(span):
            task = np.uint64(first_task[run] + step)
            keys[np.uint64(run * span + step)] = worker_keys[run] + task_keys[task]
    return keys

"""A round's tasks, and who is given a sheet for which."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import INDEX, Ints, Keys, kernel
from crowdabm.scenario.distributions import realise
from crowdabm.scenario.optional_tables import Questions
from crowdabm.scenario.task import Task

if TYPE_CHECKING:
    from crowdabm.market.crowd import Crowd
    from crowdabm.market.workers import Worker

SHORTEST_RUN = 24
"""NumPy broadcasts a trait along fewer tasks than this more slowly than it can be repeated."""
_BITS = 24
"""Enough for a row or a task, within the size limits."""


@dataclass
class Assignment:
    """Sheets in runs of `span`: one worker on consecutive tasks. A class's runs lie together."""

    worker: Ints
    task: Ints
    span: int
    classes: list[tuple[type["Worker"], int]]
    """Each class, with its number of runs."""


@dataclass
class Tasks:
    keys: Keys
    """One per task; all of the task's luck follows from it."""
    length: int
    """Questions on a sheet, gold included."""
    assignment: Assignment
    features: dict[str, Any] = field(default_factory=dict)
    """Arrays of (questions, tasks) that workers meet; see `Question.feature`."""

    def __len__(self) -> int:
        return len(self.keys)


class Assigner:
    """Hands out sheets, reusing what it can until the roster changes."""

    def __init__(self, crowd: "Crowd") -> None:
        self._crowd = crowd
        self._roster: object = None
        self._pool: Ints = np.empty(0, INDEX)
        self._to_everyone: dict[int, Assignment] = {}

    def assign(self, keys: Keys, workers: int | None) -> Assignment:
        """Each task goes to `workers` distinct active workers, or to all if there are no more."""
        roster = self._crowd.roster
        if roster is not self._roster:
            self._roster, self._to_everyone = roster, {}
            self._pool = np.concatenate([rows for _, rows in roster])
        if workers is not None and workers < len(self._pool):
            return self._to_some(keys, workers)
        tasks = len(keys)
        if tasks not in self._to_everyone:
            span = tasks if tasks >= SHORTEST_RUN else 1
            self._to_everyone = {
                tasks: Assignment(
                    worker=self._pool.repeat(tasks),
                    task=np.tile(np.arange(tasks, dtype=INDEX), len(self._pool)),
                    span=span,
                    classes=[(cls, len(rows) * tasks // span) for cls, rows in roster],
                )
            }
        return self._to_everyone[tasks]

    def _to_some(self, keys: Keys, workers: int) -> Assignment:
        """Sheets go by class and then by row, so that a large pool's columns are read in order."""
        chosen = draws.samples(keys, draws.key("assignment"), self._pool, workers)
        classes = self._crowd.classes
        sheets = _pack(chosen, self._crowd.columns["class"])
        sheets.sort()
        ends = sheets.searchsorted(np.arange(len(classes) + 1) << 2 * _BITS)
        return Assignment(
            worker=(sheets >> _BITS).astype(INDEX) & (2**_BITS - 1),
            task=sheets.astype(INDEX) & (2**_BITS - 1),
            span=1,
            classes=list(zip(classes, np.diff(ends).tolist(), strict=True)),
        )


@kernel
def _pack(chosen: Ints, class_of: Ints) -> Ints:
    """Each sheet's class, worker and task as one number."""
    sheets = np.empty(chosen.shape, np.int64)
    for task in range(len(chosen)):
        for slot, row in enumerate(chosen[task]):
            sheets[task, slot] = (class_of[row] << _BITS | row) << _BITS | task
    return sheets.ravel()


def draw_difficulty(keys: Keys, task: Task, questions: Questions) -> dict[str, Any]:
    """The features that follow from each question's difficulty."""
    difficulty = draws.uniform(keys, draws.key("difficulty"), task.length)
    real, gold = difficulty[: task.questions], difficulty[task.questions :]
    same = questions.gold_difficulty is None
    real[:] = realise(questions.difficulty, real)
    gold[:] = realise(questions.difficulty if same else questions.gold_difficulty, gold)
    return {"clarity": np.abs(1 - difficulty), "misleading": difficulty > 1}

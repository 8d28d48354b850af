"""A round's tasks with their truth, and the work that is handed in for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crowdabm.market.engine.assignment import Assignment
from crowdabm.market.engine.subject import Subject
from crowdabm.rules import draws
from crowdabm.rules.arrays import Ints, Keys, Marks
from crowdabm.rules.sheets import Sheets, as_votes
from crowdabm.scenario.distributions import realise
from crowdabm.scenario.optional_tables import Questions
from crowdabm.scenario.task import Task

Features = dict[str, Any]
"""Arrays of (questions, tasks) that workers meet; see `Question.feature`."""

FEW_QUESTIONS = 2**22
"""The features of this many are always kept for the round."""


@dataclass
class Tasks:
    stream: np.uint64
    first: int
    """The number of tasks that were posted before these."""
    count: int
    subject: Subject
    sheets_each: int
    """The most that a task gets."""
    features: dict[str, Callable[[Keys], Features]]
    """For each feature that is on, what works it out from tasks' keys."""

    def __post_init__(self) -> None:
        self.form, self.length = self.subject.task, self.subject.task.length
        self.keys = draws.series(self.stream, self.first, self.count)
        """One per task; all of the task's luck follows from it."""
        self.classes = self.subject.classes(self.keys)
        """The truth, which no rule or buyer is handed."""
        self._kept: Features = {}

    def feature(self, name: str, task: Ints) -> Any:
        """(questions, *task.shape). Where keeping it would outweigh the sheets, it is redone."""
        make = self._order if name == "order" else self.features.get(name)
        make = make or getattr(self.subject, name)
        if self.sheets_each < 16 and self.count * self.length > FEW_QUESTIONS:
            return make(self.keys[task.ravel()])[name].reshape(-1, *task.shape)
        if name not in self._kept:
            self._kept |= make(self.keys)
        return self._kept[name].take(task, axis=1)

    def _order(self, keys: Keys) -> Features:
        """The question in each place of a task's sheets: shuffled, which hides the gold."""
        luck = draws.uniform(keys, draws.key("order"), self.length)
        return {"order": luck.argsort(axis=0).astype(np.uint8)}


def difficulty(form: Task, questions: Questions, keys: Keys) -> Features:
    drawn = draws.uniform(keys, draws.key("difficulty"), form.length)
    real, gold = drawn[: form.questions], drawn[form.questions :]
    same = questions.gold_difficulty is None
    real[:] = realise(questions.difficulty, real)
    gold[:] = realise(questions.difficulty if same else questions.gold_difficulty, gold)
    return {"clarity": np.abs(1 - drawn), "misleading": drawn > 1}


class Work:
    """The sheets of a round's waves: as the market marks them, and as a requester sees them."""

    marks: Marks
    """(questions, sheets): +level for a right answer, -level for a wrong one, 0 for a skip."""
    worker: Ints | None
    """As `Entries` takes it."""
    span: int
    sheets: Sheets

    def __init__(self, tasks: Tasks) -> None:
        self.tasks, self._answers = tasks, tasks.subject.answers(tasks.classes)
        self._waves: list[tuple[Assignment, Marks, Sheets]] = []
        self.is_in = False

    def add(self, assignment: Assignment, marks: Marks, chosen: Ints | None) -> Sheets:
        """Returns this wave's. `chosen` holds the options given, where there are more than two."""
        worker, task, asked = assignment.worker, assignment.task, assignment.asked
        tasks, subject, real = self.tasks, self.tasks.subject, self.tasks.form.questions
        votes, span = marks[:real], tasks.count if assignment.everyone else 1
        votes = as_votes(votes, self._answers, task, span) if chosen is None else abs(votes)
        keys, layout = tasks.keys, (tasks.count, tasks.form.confidence_levels, subject.codebook)
        secrets = partial(subject.gold_truth, keys), keys[0] ^ draws.STRIDE
        sheets = Sheets(votes, marks[real:], task, worker, *layout, chosen, *secrets, asked)
        self._waves.append((assignment, marks, sheets))
        return sheets

    def close(self) -> Sheets:
        """Join the waves."""
        waves, self._waves, self.is_in = self._waves, [], True
        first, self.marks, self.sheets = waves[0]
        is_by_row = first.everyone and first.everyone.is_unbroken and self.tasks.count == 1
        self.worker, self.span = None if is_by_row else first.worker, first.span
        if len(waves) > 1:
            assignments, marks, sheets = zip(*waves, strict=True)
            self.worker, self.span = np.hstack([each.worker for each in assignments]), 1
            self.marks, self.sheets = np.hstack(marks), Sheets.joined(sheets)
        return self.sheets

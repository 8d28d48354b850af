"""An answer log, read and checked."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdabm.logs.names import BLANK, Names
from crowdabm.logs.read.frames import Chosen, Source
from crowdabm.rules.arrays import Bools, Floats, Ints


class Items(NamedTuple):
    """What gets a label: each task, or each question of a task. They are in order of task."""

    task: Ints
    question: Ints
    tasks: Names
    questions: Names | None

    def find(self, task: Ints, question: Ints) -> Ints:
        """The item for each task and question number, or `BLANK`."""
        if self.questions is None:
            return task
        width = len(self.questions)
        ours = pd.Index(self.task.astype(np.int64) * width + self.question)
        found = ours.get_indexer(task.astype(np.int64) * width + question)
        return np.where((task == BLANK) | (question == BLANK), BLANK, found)

    def index_as_typed(self) -> pd.Index:
        tasks = self.tasks.typed.rename("task")
        if self.questions is None:
            return tasks
        levels = [tasks.take(self.task), self.questions.typed.take(self.question)]
        return pd.MultiIndex.from_arrays(levels, names=["task", "question"])


@dataclass(frozen=True)
class Reading:
    """The arguments of `read_log`."""

    answers: Source
    gold: "Source | None"
    columns: Chosen
    fields: list[str]
    header: list[str]
    wide: str | None
    boxes: bool
    skip: list[Any]
    match_case: bool | None


@dataclass
class Log:
    """One response per worker and item, in order of item and then of worker."""

    item: Ints
    worker: Ints
    label: Ints
    """`BLANK` for a skip."""
    confidence: Floats | None
    """On the log's own scale, and NaN where none was given."""
    items: Items
    workers: Names
    labels: Names
    gold: Ints
    """Each item's known label, or `BLANK`."""
    reading: Reading
    truth: pd.Series | None = None
    """The log's own column of true labels, by item. It is for scoring, and no rule sees it."""
    header: dict[str, str] = field(default_factory=dict)
    """The column that each role came from."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """The fields of a form that are questions, each with its tick-boxes if it has any."""
    origin: str = ""
    """What was taken for tasks, workers and questions, as a sentence."""
    inputs: Callable[[], pd.DataFrame] = pd.DataFrame
    """Reads the source again for what workers were shown: a row for each of `items.tasks`."""
    notes: list[str] = field(default_factory=list)
    """What was left out or merged in reading, and why."""

    def only(self, rows: Bools) -> "Log":
        """With these responses alone, and neither confidence nor truth."""
        item, worker, label = self.item[rows], self.worker[rows], self.label[rows]
        return replace(self, item=item, worker=worker, label=label, confidence=None, truth=None)

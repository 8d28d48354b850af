"""An answer log, read and checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from crowdabm.logs.names import BLANK, Names
from crowdabm.rules.arrays import Bools, Floats, Ints

type Source = str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[Any, Any]
Chosen = Mapping[str, str | None]
"""The user's own column for each role. None or "" says that no column plays it."""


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
    gold: Source | None
    columns: Chosen
    fields: list[str]
    header: list[str]
    wide: str | None
    boxes: bool
    skip: list[Any]
    match_case: bool | None

    @property
    def wanted(self) -> list[str]:
        """The fields of a form that are named as its questions."""
        return self.fields or [name for name in [self.columns.get("label")] if name]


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

    @property
    def options(self) -> int:
        """A log with one label still has another, which nobody gave."""
        return max(len(self.labels), 2)

    def by_worker(self, rows: Bools | None = None) -> Ints:
        """How many of these responses, or of all, each worker gave."""
        chosen = self.worker if rows is None else self.worker.compress(rows)
        return np.bincount(chosen, minlength=len(self.workers))

    def sheet_keys(self) -> Ints:
        """By response: task × workers + worker, which is the same for all of one sheet."""
        return self.items.task[self.item].astype(np.int64) * len(self.workers) + self.worker

    def votes(self, weights: Floats | None = None) -> csr_array:
        """(items, labels): the answers, or the sum of their workers' `weights`."""
        given = self.only(self.label != BLANK)
        each = np.ones(len(given.item), np.int32) if weights is None else weights.take(given.worker)
        return csr_array((each, (given.item, given.label)), (len(self.gold), self.options))

    def only(self, rows: Bools) -> Log:
        """With these responses alone, and neither confidence nor truth."""
        kept = np.flatnonzero(rows)  # several times as quick as three masks
        item, worker, label = self.item.take(kept), self.worker.take(kept), self.label.take(kept)
        return replace(self, item=item, worker=worker, label=label, confidence=None, truth=None)

"""What to buy next for a real log: which tasks, from whom, and for what gain."""

from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.logs.fuse import read_aloud
from crowdabm.logs.inference import Inference
from crowdabm.logs.log import Log, Source
from crowdabm.logs.names import BLANK, texts
from crowdabm.logs.workers import Marksheet, Skills
from crowdabm.rules.arrays import Floats, Ints
from crowdabm.rules.buying import policy

LOAD = 3.0
USUAL_BATCH = 0.25
"""Unless told, a batch is this share of the tasks."""
KINDS_OF_WORKER = 16
"""The quantiles of accuracy at which a gain is worked out."""


def next_tasks(
    answers: Source, count: int | None = None, gold: Source | None = None, **options: Any
) -> pd.DataFrame:
    """The `count` tasks that are most worth another answer, best first. Default: a quarter.

    The other arguments are those of `fuse`. `NextBatch` also says which workers to prefer.
    """
    check_batch(count)
    return NextBatch(read_aloud(answers, gold, options), count).tasks


def check_batch(count: object, load: Any = LOAD) -> None:
    if count is not None:
        check_whole("count", count)
    if not isinstance(load, Real) or not 1 <= float(load) < np.inf:
        raise InputError(f"load = {load!r}: expected a multiple of an even share, 1 or more")


def check_whole(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} = {value!r}: expected a whole number, {least} or more")


class NextBatch:
    """One more answer for each of the `count` tasks that need it most.

    No worker is to get more than `load` times an even share of them.
    """

    def __init__(self, log: Log, count: int | None = None, load: float = LOAD) -> None:
        check_batch(count, load)
        self.log, self.load, self.inference = log, load, Inference(log)
        self.count = count or int(np.ceil(USUAL_BATCH * len(log.items.tasks)))

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """`task`, its `answers` so far, the `probability` of its labels, and the `gain`."""
        chosen = self._chosen
        columns = {
            "task": self.log.items.tasks.typed.take(chosen),
            "answers": self._sheets[chosen],
            "probability": np.exp(self._by_task(np.log(self._chance)))[chosen],
            "gain": self._gains(self._shares),
        }
        return pd.DataFrame(columns)

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's `share` of the batch, whether it is `preferred`, and why; best first."""
        skills, shares = self._skills, self._shares
        columns = {
            "worker": self.log.workers.typed,
            "preferred": shares * len(shares) > 1 + 1e-9,
            "share": shares,
            "accuracy": np.where(skills.answers > 0, skills.accuracy, np.nan),
            "answers": self.log.by_worker(self.log.label != BLANK),
        }
        best_first = np.argsort(-self.merit, kind="stable")
        return pd.DataFrame(columns).take(best_first).reset_index(drop=True)

    def upload(self) -> pd.DataFrame:
        """The batch as a platform takes it: each task's id, and what its workers were shown."""
        inputs = self.log.inputs().iloc[self._chosen].reset_index(drop=True)
        shown = pd.DataFrame({name: texts(cells) for name, cells in inputs.items()}, inputs.index)
        if len(shown.columns) and all(str(name).startswith("INPUT:") for name in shown):
            return shown  # Toloka refuses any other column
        name = "task"
        while name in shown:
            name = f"log_{name}"
        shown.insert(0, name, self.tasks["task"])
        return shown

    @property
    def gain_from_anyone(self) -> float:
        """The batch's gain if the workers take part as they have so far."""
        return float(self._gains(self.log.by_worker() / len(self.log.worker)).sum())

    @cached_property
    def ranking(self) -> Ints:
        """The tasks that are not all gold, the most urgent first."""
        doubt, questions = self._by_task(1 - self._chance), np.bincount(self.log.items.task)
        urgency = policy.urgency(1 - doubt / questions, self._sheets) * questions
        order = np.argsort(-urgency, kind="stable")
        return order[urgency[order] > 0]

    @cached_property
    def merit(self) -> Floats:
        skills, log = self._skills, self.log
        answering = (log.by_worker(log.label != BLANK) + 1) / (log.by_worker() + 1)
        # A job that is soon over cannot repay the trial of little-known workers.
        return policy.merit(skills.accuracy, np.inf, skills.luck, answering)

    @cached_property
    def _skills(self) -> Skills:
        return Skills.of(Marksheet.of(self.inference, absence=False))

    @cached_property
    def _shares(self) -> Floats:
        return policy.work_shares(self.merit, self.load)

    @cached_property
    def _sheets(self) -> Ints:
        """By task: the most responses that any of its questions has."""
        sheets = np.zeros(len(self.log.items.tasks), int)
        responses = np.bincount(self.log.item, minlength=len(self.log.gold))
        np.maximum.at(sheets, self.log.items.task, responses)
        return sheets

    @property
    def _chosen(self) -> Ints:
        return self.ranking[: self.count]

    @cached_property
    def _chance(self) -> Floats:
        return np.nan_to_num(self.inference.verdicts.probability, nan=1 / self.inference.options)

    def _by_task(self, by_item: Floats) -> Floats:
        return np.asarray(np.bincount(self.log.items.task, by_item), float)

    def _gains(self, shares: Floats) -> Floats:
        """By chosen task: how many more of its labels would be right, over who may answer."""
        accuracy, order = self._skills.accuracy, np.argsort(self._skills.accuracy)
        quantiles = (np.arange(KINDS_OF_WORKER) + 0.5) / KINDS_OF_WORKER
        task = self.log.items.task
        items = np.flatnonzero(np.isin(task, self._chosen))
        chance, answers = self._chance[items], self._sheets[task[items]]
        options, gains = self.inference.options[items], np.zeros(len(task))
        for worker in order[shares[order].cumsum().searchsorted(quantiles)]:
            gains[items] += policy.gain(chance, answers, accuracy[worker], options)
        return self._by_task(gains / KINDS_OF_WORKER)[self._chosen]

"""A market that answers as the crowd of a real log did."""

import tomllib
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.logs.calibrate import confidence, fitting, majority, writing
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.fuse import LogWarning
from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.read.frames import Chosen, Source
from crowdabm.logs.read.read_log import read_log
from crowdabm.scenario.schema import Scenario

FEW_QUESTIONS = 100
FEW_WORKERS = 20
FEW_ANSWERS = 30


def calibrate(
    answers: Source,
    truth: "Source | None" = None,
    *,
    columns: Chosen | None = None,
    skip: Any = (),
    match_case: bool | None = None,
) -> Scenario:
    """Fit a scenario to a yes/no log, given the true label of some or all of its tasks.

    The arguments are read as by `fuse`. A log says nothing of α, β, δ or pay, which keep their
    defaults. `Calibration` also has the commented file, and the fit beside the log.
    """
    log = read_log(answers, columns=columns, skip=skip, match_case=match_case)
    calibration = Calibration(log, truth)
    for note in calibration.notes:
        warnings.warn(note, LogWarning, stacklevel=2)
    return calibration.scenario


class Calibration:
    """A fit, and how far to trust it."""

    def __init__(self, log: Log, truth: "Source | None" = None) -> None:
        self.evidence = MarkedLog.of(log, truth)
        self.fit = majority.reconcile(fitting.fit(self.evidence), self.evidence)
        self.confidence = confidence.miscalibration(self.evidence, self.fit)

    @cached_property
    def scenario(self) -> Scenario:
        return Scenario.from_dict(tomllib.loads(self.to_toml()))

    def to_toml(self) -> str:
        """The scenario, with each key marked as fitted or as a default."""
        return writing.scenario_file(self.evidence, self.fit, self.confidence, list(self._doubts()))

    @cached_property
    def votes(self) -> pd.DataFrame:
        """A majority's accuracy by answers per question: `log`, its standard `error`, `market`."""
        seen = majority.in_log(self.evidence.by_question[:, self.evidence.scored[0]])
        table = seen.rename(columns={"accuracy": "log"}).reindex(majority.SIZES)
        table["market"] = majority.predicted(self.fit, majority.SIZES)
        return table.rename_axis("answers")

    @property
    def notes(self) -> list[str]:
        """What was left out in reading, and what this log in particular cannot show."""
        return [*self.evidence.log.notes, *self._doubts()]

    def _doubts(self) -> Iterator[str]:
        evidence, log, votes = self.evidence, self.evidence.log, self.votes
        if votes["log"][1] < 0.5:
            yield "Most answers differ from the truth. Check that its labels are not swapped."
        if (scored := int(evidence.scored[0].sum())) < FEW_QUESTIONS:
            yield (
                f"The truth covers only {scored:,} of the questions, so a majority's accuracy is "
                f"known to about ±{196 * votes['error'].max():.0f} points."
            )
        if not evidence.known[log.gold == BLANK].any():
            yield "All the truth is gold. If gold is easier than the rest, the market is too good."
        if self.fit.difficulty is None:
            yield (
                "No question has two answers, so difficulty cannot be seen and is left out. "
                "The market will overstate what more answers gain."
            )
        responses = evidence.by_worker.sum(axis=0).astype(float)
        if (workers := responses.sum() ** 2 / (responses @ responses)) < FEW_WORKERS:
            yield (
                f"The responses come mostly from about {workers:.0f} of the workers. "
                "The market is a large crowd like them; other workers may differ."
            )
        if responses[responses >= FEW_ANSWERS].sum() < responses.sum() / 2:
            yield (
                f"Most responses are from workers with fewer than {FEW_ANSWERS}, so the spammers' "
                "share and the spread of accuracy are rough. A majority's accuracy needs neither."
            )
        if log.confidence is not None and self.confidence is None:
            yield (
                "Confidence is left out. It must vary, be given on answers of known truth, and be "
                "probabilities, percentages, or whole ratings up to 10."
            )
        if len(log.items.task) > len(log.items.tasks) and evidence.sheet == (1, 0):
            yield "Each question of the log is a task of its own in the market."
        if (spread := _spread_of_records(evidence)) > self.fit.records.sd + 0.04:
            yield (
                f"Workers' accuracy varies more in the log (sd {spread:.2f}) than in the market "
                f"({self.fit.records.sd:.2f}), as when some lean to one label or see through "
                "misleading questions. Rules that weigh workers may do better than it predicts."
            )
        misses = (votes["market"] - votes["log"]).abs()
        if (misses > np.maximum(2 * votes["error"], 0.015)).any():
            yield (
                f"The market misses the log's own majority by {100 * misses.max():.1f} points at "
                f"{misses.idxmax()} a question: this crowd does something that it cannot."
            )


def _spread_of_records(evidence: MarkedLog) -> float:
    """The standard deviation of accuracy among workers with many answers, less that of luck."""
    right, answers = np.array(evidence.records)[:, evidence.records[1] >= FEW_ANSWERS]
    if 2 * answers.sum() < evidence.records[1].sum():
        return 0.0
    both_right = np.average(right / answers * (right - 1) / (answers - 1), weights=answers)
    return float(np.sqrt(max(both_right - (right.sum() / answers.sum()) ** 2, 0)))

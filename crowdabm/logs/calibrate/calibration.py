"""A market that answers as the crowd of a real log did."""

import tomllib
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.logs.calibrate import confidence, fitting, majority, purchase, weighing, writing
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.fuse import LogWarning
from crowdabm.logs.log import Log, Source
from crowdabm.logs.names import BLANK
from crowdabm.logs.read.read_log import read_log
from crowdabm.logs.read.truth import truth_for
from crowdabm.scenario.schema import Scenario

FEW_QUESTIONS = 100
FEW_WORKERS = 20
FEW_ANSWERS = 30


def calibrate(answers: Source, truth: Source | None = None, **options: Any) -> Scenario:
    """Fit a scenario to an answer log, given the true label of some or all of its tasks.

    The arguments are read as by `fuse`. A log says nothing of α, β, δ or pay, which keep their
    defaults. `Calibration` also has the commented file, and the fit beside the log.
    """
    calibration = Calibration(read_log(answers, **options), truth)
    for note in calibration.notes:
        warnings.warn(note, LogWarning, stacklevel=2)
    return calibration.scenario


class Calibration:
    """A fit, and how far to trust it."""

    def __init__(self, log: Log, truth: Source | None = None) -> None:
        self.evidence = MarkedLog.of(log, truth_for(log, truth))
        fit = majority.reconcile(raw := fitting.fit(self.evidence), self.evidence)
        self.fit, self.gain = weighing.reconcile(fit, raw, self.evidence)
        self.confidence = confidence.fit(self.evidence, self.fit)

    @cached_property
    def scenario(self) -> Scenario:
        return Scenario.from_dict(tomllib.loads(self.to_toml()))

    def to_toml(self) -> str:
        """The scenario, with each key marked as fitted or as a default."""
        return writing.scenario_file(
            self.evidence, self.fit, self.confidence, self.votes, list(self._doubts())
        )

    @cached_property
    def votes(self) -> pd.DataFrame:
        """A majority's accuracy by answers per question: `log`, its standard `error`, `market`."""
        return majority.table(self.fit, self.evidence)

    @property
    def labels(self) -> list[Any]:
        """As they were typed. The market numbers its options from 0, in this order."""
        return self.evidence.labels.typed.tolist()

    def answers_to_buy(self, target: float) -> pd.DataFrame:
        """By rule: the fewest `answers` a task that reach this Pc, and the `pc` that they give.

        `low` and `high` bound the real Pc at 95%, given the pilot's size. `fewest` answers may be
        enough, and `safe` ones are even at `low`. A count is missing where 99 fall short, or the
        log's own number if the rule `goes_by_log`; `pc` is then theirs.
        """
        return purchase.answers_to_buy(self.scenario, self._curves, purchase.checked_target(target))

    @property
    def notes(self) -> list[str]:
        """What was left out in reading, and what this log in particular cannot show."""
        return [*self.evidence.log.notes, *self._doubts()]

    @cached_property
    def goes_by_log(self) -> bool:
        """Whether `reputation` is measured on the log, since the market does not match it there."""
        in_market, has = self._in_market["reputation"], self.evidence.depth
        return bool(self.gain and self.gain.is_far(in_market(has) - self.gain.reputation))

    @cached_property
    def _in_market(self) -> dict[str, purchase.Curve]:
        rules = ["majority", *["bayes"] * bool(self.evidence.sheet[1]), "reputation"]
        return {rule: purchase.in_market(self.scenario, rule) for rule in rules}

    @cached_property
    def _curves(self) -> dict[str, purchase.Curve]:
        curves = dict(self._in_market)
        if self.evidence.sheet[0] == 1:
            curves["majority"] = purchase.exactly(self.fit, beyond=curves["majority"])
        if self.goes_by_log:
            curves["reputation"] = purchase.in_log(self.evidence)
        return curves

    def _doubts(self) -> Iterator[str]:
        evidence, log, votes = self.evidence, self.evidence.log, self.votes
        if votes["log"][1] < 1 / evidence.options:
            yield "Answers are right less often than guesses. Are the truth's labels swapped?"
        if (scored := int(evidence.scored[0].sum())) < FEW_QUESTIONS:
            yield (
                f"The truth covers only {scored:,} of the questions, so a majority's accuracy is "
                f"known to about ±{196 * votes['error'].max():.0f} points."
            )
        strays = np.setdiff1d(range(len(log.labels)), evidence.truth)
        if evidence.options > 2 and len(strays):
            yield (
                f"{evidence.name(strays[0])} is given but never true, and so counts as a mistake"
                + f", like {len(strays) - 1:,} more" * (len(strays) > 1)
                + ". If it means a skip, give --skip LABEL."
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
        if (gain := self.gain) and gain.is_far(gain.log - gain.market):
            yield (
                f"Against a majority, reputation gains {100 * gain.log:+z.1f} points on the log, "
                f"but {100 * gain.market:+z.1f} in the market. Go by the log."
            )
        misses = (votes["market"] - votes["log"]).abs()
        if (misses > np.maximum(2 * votes["error"], 0.015)).any():
            yield (
                f"The market misses the log's own majority by {100 * misses.max():.1f} points at "
                f"{misses.idxmax()} a question: this crowd does something that it cannot."
            )

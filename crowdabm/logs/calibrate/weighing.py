"""What weighing the workers gains, in a log and in a fitted market, and bringing them together."""

import tomllib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdabm.logs import verdicts
from crowdabm.logs.calibrate import confidence, majority, writing
from crowdabm.logs.calibrate.crowd_fit import CrowdFit
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.inference import Inference
from crowdabm.market.run import run
from crowdabm.scenario.schema import Scenario

MOST_ANSWERS = 2_000_000
"""A larger log is not fused."""
SMALLER, MOST_SHEETS = 5, 120_000
"""A trial has a crowd so many times smaller, who each do as much, within so many sheets."""
USUAL_MISS = 0.04
"""How far a market's gain lies from the log's, luck aside, before they are brought together."""
MOST_CONTRAST, TRIALS = 2.0, 4
VOTE_WEIGHT = 2.0
"""A point that the majority is missed by counts as so many of the gain."""


class Gain(NamedTuple):
    """What `reputation` gains on a majority, with the log's number of answers."""

    reputation: float
    majority: float
    """The two accuracies on the log."""
    error: float
    market: float

    @property
    def log(self) -> float:
        return self.reputation - self.majority

    def is_far(self, gap: float) -> bool:
        """Whether such a gap between market and log matters, and is more than luck."""
        return abs(gap) > max(2 * self.error, 0.02)


def reconcile(fit: CrowdFit, raw: CrowdFit, evidence: MarkedLog) -> tuple[CrowdFit, Gain | None]:
    """The fit with its workers as unlike as the log's gain needs, and about the same majority.

    `raw` has the workers as they were before the majority was reconciled, which evens them out.
    """
    scored = evidence.held_out
    if len(scored) < 20 or evidence.sheet[0] > 1 or len(evidence.marks) > MOST_ANSWERS:
        return fit, None
    fused, voted = Inference(evidence.log).verdicts, verdicts.by_majority(evidence.log)
    right = [each.label[scored] == evidence.truth[scored] for each in (fused, voted)]
    gains = right[0] - 1.0 * right[1]
    seen, error = gains.mean(), np.sqrt(gains.var() + 1 / len(gains)) / np.sqrt(len(gains))

    best, gain = fit, (first := _in_market(evidence, fit))
    goal = first + (seen - first) * USUAL_MISS**2 / (USUAL_MISS**2 + error**2)
    least, near, far = abs(goal - first), 1.0, MOST_CONTRAST if goal > first else 0.2
    start = replace(fit, honest=raw.honest) if goal > first else fit
    for _ in range(TRIALS * (abs(seen - first) > max(1.5 * error, 0.01))):
        contrast = (near + far) / 2
        changed, miss = majority.voting_like(fit, _contrasted(start, contrast), evidence.depth)
        reached = _in_market(evidence, changed)
        if (cost := abs(reached - goal) + VOTE_WEIGHT * miss + 0.005) < least:
            best, gain, least = changed, reached, cost
        if abs(reached - goal) < 0.005:
            break
        is_short = (reached < goal) == (first < goal) and VOTE_WEIGHT * miss < abs(goal - first)
        near, far = (contrast, far) if is_short else (near, contrast)
    return best, Gain(right[0].mean(), right[1].mean(), error, gain)


def _contrasted(fit: CrowdFit, contrast: float) -> CrowdFit:
    """Workers who lean, and differ in accuracy, so many times as much."""
    mean = fit.accuracy.mean
    honest = tuple(
        each._replace(lean=round(min(float(each.lean * contrast), 1.0), 3)) for each in fit.honest
    )
    fit = replace(fit, honest=honest).with_accuracy(lambda each: mean + contrast * (each - mean))
    for _ in range(5):  # the mean stays, although accuracy is held to its range
        fit = fit.with_accuracy(lambda each, by=mean - fit.accuracy.mean: each + by)
    return fit


def _in_market(evidence: MarkedLog, fit: CrowdFit) -> float:
    written = writing.scenario_file(evidence, fit, confidence.fit(evidence, fit))
    market, sheets = Scenario.from_dict(tomllib.loads(written)), evidence.depth
    tasks = min(market.rounds * market.task.per_round // SMALLER, MOST_SHEETS // sheets)
    changes = {f"crowd.{name}.count": -(-g.count // SMALLER) for name, g in market.crowd.items()}
    changes |= {"task.workers": min(sheets, market.population // SMALLER), "rounds": 5}
    changes |= {"task.per_round": tasks // 5 + 1}
    rounds = run(market.replace(changes | {"requester.compare": ["reputation"]})).rounds
    return float((rounds["pc_reputation"] - rounds["pc_majority"]).mean())

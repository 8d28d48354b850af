"""How many answers a task it takes to reach a Pc."""

import math
from collections.abc import Callable
from functools import cache, partial
from numbers import Real

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.logs.calibrate import majority
from crowdabm.logs.calibrate.crowd_fit import CrowdFit
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.inference import Inference
from crowdabm.market.run import run
from crowdabm.scenario.schema import Scenario

MOST_ANSWERS = 99
LADDER, MOST_STRIDE = (3, 7, 15, 31), 4
"""Pc may rise and fall again, so a search passes over no wide range of answers."""
DRAWS, WORK = 20, 200_000
"""A log is thinned in so many ways, or in fewer so that they hold `WORK` answers."""
Curve = Callable[[int], float]
"""The Pc with so many answers a task."""


def checked_target(target: object) -> float:
    if not (isinstance(target, Real) and 0 < float(target) < 1):
        raise InputError(f"target: should be a share above 0 and below 1, like 0.9, not {target}")
    return float(target)


def in_market(market: Scenario, rule: str) -> Curve:
    @cache
    def pc(answers: int) -> float:
        # Many answers a task teach a rule as much in fewer tasks.
        tasks = max(market.task.per_round * min(1, (market.task.workers or 1) / answers), 500)
        changes = {"task.workers": answers, "task.per_round": int(tasks), "requester.fusion": rule}
        return float(run(market.replace(changes)).rounds["pc"].mean())

    return pc


def exactly(fit: CrowdFit, beyond: Curve) -> Curve:
    """That of a majority on one question, as far as it is quick to work out."""
    most = max(majority.sizes_for(fit))
    return cache(lambda n: float(majority.predicted(fit, [n])[0]) if n <= most else beyond(n))


def in_log(evidence: MarkedLog) -> Curve:
    """That of `reputation` on the log itself, cut to fewer answers. It ends at those it has."""
    log, scored, has = evidence.log, evidence.held_out, evidence.depth
    draws = np.clip(WORK // len(log.item), 1, DRAWS)
    luck = np.random.default_rng(0).random((draws, len(log.item)))
    arrivals = pd.DataFrame(luck.T).groupby(log.item).rank().to_numpy().T

    @cache
    def pc(answers: int) -> float:
        if answers > has:
            return pc(has)
        logs = [log] if answers == has else [log.only(places <= answers) for places in arrivals]
        labels = np.array([Inference(each).verdicts.label[scored] for each in logs])
        return float(np.mean(labels == evidence.truth[scored]))

    return pc


def answers_to_buy(market: Scenario, curves: dict[str, Curve], target: float) -> pd.DataFrame:
    table = pd.DataFrame({rule: _search(market, pc, target) for rule, pc in curves.items()}).T
    return table.astype(dict.fromkeys(["answers", "fewest", "safe"], "Int64")).rename_axis("rule")


def _search(market: Scenario, pc: Curve, target: float) -> dict[str, float | None]:
    has = min(market.task.workers or 1, MOST_ANSWERS)
    tried = {1, has, *(rung for rung in LADDER if 2 * rung < has)}

    def bound(side: int, answers: int) -> float:
        assert market.pilot
        reach = market.pilot.reach(pc(answers), market.task.questions)
        return float(np.clip(pc(answers) + side * reach, 0, 1))

    sides = {"answers": 0, "fewest": 1, "safe": -1}
    counts = {name: _fewest(partial(bound, side), target, tried) for name, side in sides.items()}
    bought = counts["answers"] or MOST_ANSWERS
    return counts | {"pc": pc(bought), "low": bound(-1, bought), "high": bound(1, bought)}


def _fewest(pc: Curve, target: float, tried: set[int]) -> int | None:
    """Each new number costs a run, so it is aimed from those `tried`, and is added to them."""
    while True:
        enough = next((n for n in sorted(tried) if pc(n) >= target), MOST_ANSWERS + 1)
        short = max((n for n in tried if n < enough), default=0)
        if enough - short == 1:
            return enough if enough in tried else None
        other = enough if enough in tried else max(n for n in tried if n <= (short + 1) // 2)
        # Pc is nearly a straight line in 1 / answers.
        slope = (pc(other) - pc(short)) / (1 / other - 1 / short) if other != short else 0.0
        inverse = 1 / short + (target - pc(short)) / slope if slope < 0 else 0.0
        aim = math.ceil(1 / max(inverse, 1 / (MOST_STRIDE * short)))
        tried.add(min(max(aim, short + 1), enough - 1))

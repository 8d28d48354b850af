"""How many answers a task it takes to reach a Pc."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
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
LADDER = (1, 3, 7, 15, 31, 63, MOST_ANSWERS)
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


def in_log(evidence: MarkedLog, has: int) -> Curve:
    """That of `reputation` on the log itself, cut to fewer answers. It ends at those it `has`."""
    log, scored = evidence.log, evidence.held_out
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
    def bound(answers: int, side: int) -> float:
        assert market.pilot
        reach = market.pilot.reach(pc(answers), market.task.questions)
        return float(np.clip(pc(answers) + side * reach, 0, 1))

    def fewest(side: int) -> int | None:
        for short, enough in zip((0, *LADDER), LADDER, strict=False):
            if bound(enough, side) >= target:
                return bisect_left(range(enough), target, short + 1, key=lambda n: bound(n, side))
        return None

    counts = {"answers": fewest(0), "fewest": fewest(1), "safe": fewest(-1)}
    bought = counts["answers"] or MOST_ANSWERS
    return counts | {"pc": pc(bought), "low": bound(bought, -1), "high": bound(bought, 1)}

"""What each strategy earns under a market's terms, and the least changes that favour honesty."""

from collections.abc import Iterator
from functools import partial
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.market.engine.offer import ban_risk
from crowdabm.market.engine.overrides import overrides_of
from crowdabm.market.model import CrowdMarket
from crowdabm.market.workers import ProspectWorker, StrategicWorker
from crowdabm.rules.payment import PAYMENT_RULES, PeerRule
from crowdabm.rules.shirking import PACE, blind_pays
from crowdabm.scenario import idle_keys
from crowdabm.scenario.groups import WORKER_KINDS
from crowdabm.scenario.schema import Scenario

CROWD, RESPONSES, SHEETS = 20_000, 4_000_000, 20
"""The honest workers who are drawn, their responses, and a task's sheets."""
TRIAL, PER_AGENT = 1 / 20, 1 / 50
"""The shares of that for a trial of other terms, and for code that is slow."""
GOLDS = (*range(9), 10, 12, 15, 20, 25, 30)
MOST_WAYS = 250
THRESHOLDS = np.arange(1, 20) / 20
_OFF = "buying labour tuning gold_pool deadline rivals schedule requester.budget bans history"

Remedy = tuple[dict[str, Any], float]
"""Changes to the terms, and honest work's hourly pay with them."""


class Earnings(NamedTuple):
    table: pd.DataFrame
    """By strategy: `pay` a sheet, `wage` an hour, and the share of time `kept` from a ban."""
    thresholds: Any
    """Of the honest workers who choose one."""

    @property
    def worth(self) -> pd.Series:
        return self.table["wage"] * self.table["kept"]

    @property
    def lead(self) -> float:
        """That of honest work over the best way of not looking, an hour."""
        return self.worth["honest"] - self.worth.drop("honest").max()


def earnings(scenario: Scenario, size: float = 1.0, rational: bool = False) -> Earnings:
    """Honest work is played by a crowd of this `size`; the ways of not looking are worked out."""
    model = CrowdMarket(_trial(scenario, size, rational), rng=scenario.seed)
    model.run_model()
    crowd, task, buying = model.crowd, scenario.task, scenario.buying
    prospects, risk = crowd.offer.prospects, ban_risk(scenario)
    unchecked = buying.unchecked(task.questions, task.gold) if buying else 0.0
    diluted = partial(prospects.diluted, unchecked=unchecked)

    honest = crowd.outcomes.of(np.flatnonzero(crowd["honest"]))
    sheets, answers, right, earned, time = (each.sum() for each in honest)
    pay = diluted(earned / sheets)
    kept = risk.time_kept(answers / sheets / task.length, right / max(answers, 1), True)
    table = {"honest": (pay, pay * sheets / time, float(kept))}

    rates = np.linspace(0, 1, 21)
    mixed = prospects.blind_pay(rates), risk.time_kept(rates, task.chance, False)
    ways = dict(
        zip(["guess", "constant", "skip"], np.transpose(blind_pays(prospects, risk)), strict=True)
    )
    ways["mixed"] = np.transpose(mixed)[(diluted(mixed[0]) * mixed[1]).argmax()]
    for way, (pay, kept) in ways.items():
        table[way] = diluted(pay), diluted(pay) / (PACE * task.hours), kept
    chooses = np.array([issubclass(cls, ProspectWorker) for cls in crowd.classes])[crowd["class"]]
    return Earnings(
        pd.DataFrame.from_dict(table, "index", columns=["pay", "wage", "kept"]),
        crowd["threshold"][chooses & crowd["honest"]],
    )


def _trial(scenario: Scenario, size: float, rational: bool) -> Scenario:
    """The same terms, for a crowd whose honest workers all work. Only peers need the others."""
    by_peers = issubclass(PAYMENT_RULES[scenario.payment.rule], PeerRule)
    kinds = {name: WORKER_KINDS[group.kind] for name, group in scenario.crowd.items()}
    honest = sum(group.count for name, group in scenario.crowd.items() if kinds[name].honest)
    if not honest:
        raise InputError("crowd: an audit needs some honest workers to compare the cheats with")
    is_slow = any(overrides_of(kind).unmarked for kind in kinds.values())
    size *= PER_AGENT if is_slow or 0 < len(golds_to_try(scenario)) < len(GOLDS) else 1
    crowd = CROWD * size / (scenario.population if by_peers else honest)
    changes: dict[str, Any] = dict.fromkeys(_OFF.split(), False)
    for name, group in scenario.crowd.items():
        count = np.ceil(group.count * crowd * (by_peers or kinds[name].honest))
        traits: dict[str, Any] = {"count": int(count), "arrivals": 0}
        if issubclass(kinds[name], StrategicWorker):
            traits["scruple"] = 1e300
        if rational and kinds[name].honest and issubclass(kinds[name], ProspectWorker):
            traits |= dict.fromkeys(["alpha", "beta", "delta"], 1.0)
        changes |= {f"crowd.{name}.{key}": value for key, value in traits.items()}
    # Few sheets a task, so that hard questions and rare classes come in their due shares.
    sheets = min(scenario.sheets_each(scenario.population), SHEETS) if by_peers else SHEETS
    rounds = 3 if by_peers else 1
    tasks = max(RESPONSES * size / scenario.task.length / sheets / rounds**2, 1)
    lean = {"fusion": "majority", "compare": [], "estimator": "known", "buyer": "standard"}
    return scenario.replace(
        changes
        | {f"requester.{key}": value for key, value in lean.items()}
        | {"metrics": [], "rounds": rounds}
        | {"task.workers": sheets, "task.per_round": int(tasks)}
    )


def golds_to_try(scenario: Scenario) -> list[int]:
    """Those worth trying, as far as workers can plan on them in time."""
    rule, levels = PAYMENT_RULES[scenario.payment.rule], scenario.task.confidence_levels
    if issubclass(rule, PeerRule):
        return []
    outcomes = 2 * levels if rule.by_level and not rule.defines("stakes") else 0
    return [gold for gold in GOLDS if comb(max(gold + outcomes - 1, 0), outcomes) <= MOST_WAYS]


def remedies(scenario: Scenario) -> Iterator[Remedy]:
    terms, gold = scenario.payment, scenario.task.gold

    def works(changes: dict[str, Any], size: float = TRIAL) -> Earnings | None:
        try:
            found = earnings(scenario.replace(changes), size)
        except InputError:  # these values make no scenario with the rest
            return None
        return found if found.lead > 0.01 * found.worth["honest"] else None

    def nearest(key: str, now: float, values: Any, beside: dict[str, Any]) -> Iterator[Remedy]:
        for value in sorted(set(values) - {now}, key=lambda value: abs(value - now)):
            if works(changes := beside | {key: value}) and (found := works(changes, 5 * TRIAL)):
                yield changes, float(found.table["wage"]["honest"])
                return

    golds = golds_to_try(scenario)
    is_idle = "payment.threshold" in idle_keys.idle_keys(scenario.to_dict())
    thresholds = () if is_idle else THRESHOLDS.tolist()
    mins = [float(f"{terms.min * tenths / 10:.3g}") for tenths in range(10)]
    found = [
        *nearest("task.gold", gold, golds, {}),
        *nearest("payment.threshold", terms.threshold, thresholds, {}),
        *nearest("payment.min", terms.min, mins if works({"payment.min": 0.0}) else (), {}),
    ]
    unpaid = {"payment.min": 0.0} if terms.min else {}
    even = {"payment.threshold": scenario.task.chance}  # where a guess and a skip pay alike
    for beside in (unpaid, unpaid | even) if thresholds else (unpaid,):
        found = found or list(nearest("task.gold", -1, golds if beside else (), beside))
    yield from found

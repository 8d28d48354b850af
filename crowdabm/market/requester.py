"""The requester: posts tasks, pays, estimates the crowd and fuses its answers."""

from typing import TYPE_CHECKING, Any, NamedTuple

import mesa

from crowdabm.market.tasks import Assigner, Tasks, draw_difficulty
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints
from crowdabm.rules.estimation import ESTIMATORS, Estimate, Estimator
from crowdabm.rules.estimation.known import Known
from crowdabm.rules.fusion import FUSION_RULES, FusionRule
from crowdabm.rules.fusion.oracle import Oracle
from crowdabm.rules.payment import PAYMENT_RULES
from crowdabm.rules.sheets import Sheets

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket


class Bill(NamedTuple):
    """What a round cost."""

    payouts: float = 0.0
    fees: float = 0.0
    gold_cost: float = 0.0


class Requester(mesa.Agent):
    """Sees sheets and gold, never who is a spammer or what a task's class is."""

    model: "CrowdMarket"

    def __init__(self, model: "CrowdMarket") -> None:
        super().__init__(model)
        self.belief = Estimate()
        """The latest estimate of the crowd."""
        self.second_opinion: Estimate | None = None
        """The mixture's estimate, where that is in use or rules are compared."""
        self.bill = Bill()
        self.spent = 0.0
        self.posted = 0
        self.rules: dict[str, FusionRule] = {}
        self.terms_number = 0
        """Goes up whenever what a sheet can earn changes."""
        self._terms: Any = None
        self._estimators: dict[str, Estimator] = {}
        self._assigner = Assigner(model.crowd)
        self._task_stream = draws.key(model.run_seed, "tasks")
        self.follow_settings()

    def follow_settings(self) -> None:
        """Take up the model's settings. Rules that stay in use keep what they have learnt."""
        settings = self.model.settings
        task, policy = settings.task, settings.requester
        if (terms := (settings.payment, task.gold, task.confidence_levels)) != self._terms:
            self._terms, self.terms_number = terms, self.terms_number + 1
            self.payment = PAYMENT_RULES[settings.payment.rule](*terms)
            self.stakes = self.payment.stakes()
        self.rules = {name: self.rules.get(name) or FUSION_RULES[name]() for name in policy.rules}
        wanted = [policy.estimator, "mixture"] if policy.compare else [policy.estimator]
        self._estimators = {
            name: self._estimators.get(name) or ESTIMATORS[name]() for name in wanted
        }
        self.estimator = self._estimators[policy.estimator]
        self.estimator.accuracy_from = policy.accuracy_from
        in_use = (self.estimator, *self.rules.values())
        self.study_only = [rule for rule in in_use if isinstance(rule, Oracle | Known)]

    @property
    def affordable(self) -> int:
        """Tasks that can be posted this round, even if every sheet earns the most."""
        settings = self.model.settings
        task, policy = settings.task, settings.requester
        if policy.budget is None:
            return task.per_round
        active = sum(len(rows) for _, rows in self.model.crowd.roster)
        each = min(task.workers or active, active) * self.payment.most * (1 + policy.fee)
        in_hand = policy.budget * (1 - 1e-12) - self.spent - self._gold_cost  # less rounding error
        if in_hand < each:
            return 0
        return int(min(task.per_round, in_hand / each)) if each else task.per_round

    def post(self) -> Tasks:
        settings = self.model.settings
        keys = draws.series(self._task_stream, self.posted, self.affordable)
        self.posted += len(keys)
        self.bill = Bill(gold_cost=self._gold_cost)
        tasks = Tasks(
            keys, settings.task.length, self._assigner.assign(keys, settings.task.workers)
        )
        if settings.questions:
            tasks.features |= draw_difficulty(keys, settings.task, settings.questions)
        if settings.gold_pool:
            tasks.features["leaked"] = self.model.loops["gold_pool"].deal(keys)
        return tasks

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns."""
        pay = self.payment.pay(sheets)
        payouts = float(pay.sum())
        self.bill = Bill(payouts, payouts * self.model.settings.requester.fee, self.bill.gold_cost)
        self.spent += sum(self.bill)
        return pay

    def estimate(self, sheets: Sheets) -> None:
        estimates = {name: each.estimate(sheets) for name, each in self._estimators.items()}
        self.belief, self.second_opinion = next(iter(estimates.values())), estimates.get("mixture")

    def fuse(self, sheets: Sheets, tasks: Tasks) -> dict[str, Ints]:
        """Each task's class, by each rule."""
        settings = self.model.settings
        classes, decode = settings.task.classes, settings.requester.decode
        ties = tasks.keys + draws.key("ties")
        return {
            name: rule.fuse(sheets, self.belief, classes, decode, ties)
            for name, rule in self.rules.items()
        }

    @property
    def _gold_cost(self) -> float:
        pool = self.model.loops.get("gold_pool")
        return pool.refresh_cost if pool else 0.0

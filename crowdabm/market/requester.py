"""The requester: posts tasks, pays, estimates the crowd and fuses its answers."""

from typing import TYPE_CHECKING

import mesa

from crowdabm.market.tasks import Assigner, Tasks
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints
from crowdabm.rules.catalogue import ESTIMATORS, FUSION_RULES, PAYMENT_RULES
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.mixture import Mixture
from crowdabm.rules.sheets import Sheets
from crowdabm.rules.study import StudyOnly

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket


class Requester(mesa.Agent):
    """Sees sheets and gold, never who is a spammer or what a task's class is."""

    model: "CrowdMarket"

    def __init__(self, model: "CrowdMarket") -> None:
        super().__init__(model)
        settings = model.settings
        task, policy = settings.task, settings.requester
        self.payment = PAYMENT_RULES[settings.payment.rule](
            settings.payment, task.gold, task.confidence_levels
        )
        self.stakes = self.payment.stakes()
        self.estimator = ESTIMATORS[policy.estimator](policy.accuracy_from)
        self.rules = {name: FUSION_RULES[name]() for name in policy.rules}
        self.study_only = [
            rule for rule in (self.estimator, *self.rules.values()) if isinstance(rule, StudyOnly)
        ]
        self.belief = Estimate()
        """The latest estimate of the crowd."""
        self.second_opinion: Estimate | None = None
        """The mixture's estimate, where that is in use or `bayes` is scored."""
        self._mixture = Mixture() if "bayes" in self.rules else None
        self.spent = 0.0
        self.posted = 0
        self._assigner = Assigner(model.crowd)
        self._task_stream = draws.key(model.run_seed, "tasks")

    def post(self) -> Tasks:
        task = self.model.settings.task
        keys = draws.series(self._task_stream, self.posted, task.per_round)
        self.posted += len(keys)
        return Tasks(keys, task.questions + task.gold, self._assigner.assign(keys, task.workers))

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns."""
        pay = self.payment.pay(sheets)
        self.cost = float(pay.sum())
        self.spent += self.cost
        return pay

    def estimate(self, sheets: Sheets) -> None:
        self.belief = self.estimator.estimate(sheets)
        if isinstance(self.estimator, Mixture):
            self.second_opinion = self.belief
        elif self._mixture:
            self.second_opinion = self._mixture.estimate(sheets)

    def fuse(self, sheets: Sheets, tasks: Tasks) -> dict[str, Ints]:
        """Each task's class, by each rule."""
        settings = self.model.settings
        classes, decode = settings.task.classes, settings.requester.decode
        ties = tasks.keys + draws.key("ties")
        return {
            name: rule.fuse(sheets, self.belief, classes, decode, ties)
            for name, rule in self.rules.items()
        }

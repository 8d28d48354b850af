"""A requester's estimators and fusion rules, with what they have learnt."""

from crowdabm.rules.arrays import Ints, Keys
from crowdabm.rules.estimation import ESTIMATORS, Estimate, Estimator
from crowdabm.rules.estimation.known import Known
from crowdabm.rules.fusion import FUSION_RULES, FusionRule
from crowdabm.rules.fusion.oracle import Oracle
from crowdabm.rules.sheets import Sheets
from crowdabm.scenario.policy import Policy


class Judges:
    policy: Policy

    def __init__(self) -> None:
        self.rules: dict[str, FusionRule] = {}
        """By name, the one in use first. So too for `estimators`."""
        self.estimators: dict[str, Estimator] = {}
        self.belief = Estimate()
        """The latest estimate of the crowd."""
        self.second_opinion: Estimate | None = None
        """The mixture's estimate, where that is in use or rules are compared."""

    def follow(self, policy: Policy) -> None:
        """One that comes into use starts afresh, so that having compared it changes nothing."""
        if self.rules and policy.fusion != self.policy.fusion:
            self.rules.pop(policy.fusion, None)
        if self.estimators and policy.estimator != self.policy.estimator:
            self.estimators.pop(policy.estimator, None)
        self.policy, given = policy, policy.plugin_settings
        self.rules = {
            name: FUSION_RULES[name].make(given, kept=self.rules.get(name)) for name in policy.rules
        }
        self.estimators = {
            name: ESTIMATORS[name].make(given, kept=self.estimators.get(name))
            for name in dict.fromkeys([policy.estimator, *["mixture"] * bool(policy.compare)])
        }
        self.estimators[policy.estimator].accuracy_from = policy.accuracy_from
        # The yardsticks, which the market shows the truth.
        self.oracles = [rule for rule in self.rules.values() if isinstance(rule, Oracle)]
        self.knowing = [each for each in self.estimators.values() if isinstance(each, Known)]

    @property
    def in_use(self) -> FusionRule:
        return self.rules[self.policy.fusion]

    def update(self, sheets: Sheets) -> None:
        estimates = {name: each.estimate(sheets) for name, each in self.estimators.items()}
        self.belief, self.second_opinion = next(iter(estimates.values())), estimates.get("mixture")
        for rule in self.rules.values():
            rule.update(sheets, self.belief)

    def fuse(self, sheets: Sheets, ties: Keys) -> dict[str, Ints]:
        return {
            name: rule.poll(sheets, self.belief, ties).decide(self.policy.decode, ties)
            for name, rule in self.rules.items()
        }

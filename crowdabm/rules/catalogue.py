"""The registries of rules, with every built-in one entered."""

from crowdabm.rules import bayes, mixture, reputation, study
from crowdabm.rules.estimation import ESTIMATORS
from crowdabm.rules.fusion import FUSION_RULES
from crowdabm.rules.payment import PAYMENT_RULES

__all__ = ["ESTIMATORS", "FUSION_RULES", "PAYMENT_RULES", "bayes", "mixture", "reputation", "study"]

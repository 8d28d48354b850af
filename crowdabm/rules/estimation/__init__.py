"""Estimators. Importing the package enters the built-in ones."""

from crowdabm.rules.estimation import paper, mixture, known  # noqa: I001 as they are listed
from crowdabm.rules.estimation.estimator import ESTIMATORS, Estimate, Estimator

__all__ = ["ESTIMATORS", "Estimate", "Estimator", "known", "mixture", "paper"]

"""Fusion rules. Importing the package enters the built-in ones."""

from crowdabm.rules.fusion import counts, bayes, reputation, oracle  # noqa: I001 as they are listed
from crowdabm.rules.fusion.rule import FUSION_RULES, FusionRule

__all__ = ["FUSION_RULES", "FusionRule", "bayes", "counts", "oracle", "reputation"]

"""Fusion rules. Importing the package enters the built-in ones.

A `rule` makes a `poll` of a round's sheets. The papers' are in `counts`. `bayes` and `reputation`
also learn the `class_shares`; the first adds the crowd's `confusion`, and the second `dawid_skene`.
"""

from crowdabm.rules.fusion import counts, bayes, reputation, oracle  # noqa: I001 as they are listed
from crowdabm.rules.fusion.rule import FUSION_RULES, FusionRule

__all__ = ["FUSION_RULES", "FusionRule", "bayes", "counts", "oracle", "reputation"]

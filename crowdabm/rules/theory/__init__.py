"""Pc by `formulas`, which make `attempts` at one `vote`, by `listing` or by a `series`."""

from crowdabm.rules.theory.formulas import bounded_pc

__all__ = ["bounded_pc"]

"""Pc by formula."""

from crowdabm.rules.theory.formulas import bounded_pc

__all__ = ["bounded_pc"]

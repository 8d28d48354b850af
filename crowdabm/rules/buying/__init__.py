"""Buying in waves. A `buyer` orders what the `policy` advises, and the `dealer` hands it out.

The policy goes by the tasks' `tally`, believed with `caution`, and the workers' `track_records`.
"""

from crowdabm.rules.buying.buyer import BUYERS, Buyer, Purchase

__all__ = ["BUYERS", "Buyer", "Purchase"]

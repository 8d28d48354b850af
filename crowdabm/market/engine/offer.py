"""What a requester offers, as workers see it."""

from typing import NamedTuple

from crowdabm.rules.arrays import Floats
from crowdabm.rules.payment import PaymentRule
from crowdabm.scenario.task import Task


class Offer(NamedTuple):
    task: Task
    payment: PaymentRule
    """Its `terms` are the [payment] table."""
    stakes: Floats
    """(options, 2): what an answer gains and loses against a skip."""
    number: int
    """Goes up whenever what a sheet can earn changes."""

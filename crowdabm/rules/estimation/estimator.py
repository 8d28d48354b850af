"""Estimators: what a requester infers about the crowd from one round's sheets."""

import math
from typing import NamedTuple

from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

ESTIMATORS: Registry[type[Estimator]] = Registry("estimator")


class Estimate(NamedTuple):
    """The crowd's figures, NaN where the sheets cannot tell. Counts are sheets per task."""

    skip_rate: float = math.nan
    accuracy: float = math.nan
    skippers: float = math.nan
    guessers: float = math.nan


class Estimator(Plugin):
    """Subclass with `name="..."` and write `estimate`. One instance serves a whole run."""

    registry = ESTIMATORS
    accuracy_from = "gold"
    """The scenario's `requester.accuracy_from`."""

    def estimate(self, sheets: Sheets) -> Estimate:
        raise NotImplementedError

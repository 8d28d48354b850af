"""Fusion rules: how much each answer counts."""

from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats, Ints, Keys, Marks
from crowdabm.rules.decoding import DECODERS
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

FUSION_RULES: Registry[type["FusionRule"]] = Registry("fusion rule")


class FusionRule:
    """Subclass with `name="..."` and write `weigh`. One instance serves a whole run."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        FUSION_RULES.add(name, cls)

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        """A weight for each sheet, or for each answer in the shape of `sheets.votes`."""
        raise NotImplementedError

    def ballots(self, sheets: Sheets, ties: Keys) -> Marks:
        """The votes that are counted."""
        return sheets.votes

    def fuse(
        self, sheets: Sheets, estimate: Estimate, classes: int, decode: str, ties: Keys
    ) -> Ints:
        """Each task's class. `ties` holds one random key per task."""
        weights = self.checked_weights(sheets, estimate)
        return DECODERS[decode](self.ballots(sheets, ties), weights, sheets.task, classes, ties)

    def checked_weights(self, sheets: Sheets, estimate: Estimate) -> Floats:
        weights: Any = np.asarray(self.weigh(sheets, estimate), np.float64)
        if weights.shape not in (sheets.task.shape, sheets.votes.shape):
            raise InputError(
                f"{type(self).__name__}.weigh must return one weight per sheet "
                f"{sheets.task.shape} or per answer {sheets.votes.shape}, not {weights.shape}"
            )
        if not np.isfinite(weights).all():
            raise InputError(f"{type(self).__name__}.weigh gave a weight that is NaN or infinite")
        return weights

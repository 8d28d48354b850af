"""Fusion rules: how much each answer counts."""

from typing import Any, ClassVar

import numpy as np

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats, Keys, Values, all_within
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.poll import Poll
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

FUSION_RULES: Registry[type[FusionRule]] = Registry("fusion rule")


class FusionRule(Plugin):
    """Subclass with `name="..."` and write `weigh`. One instance serves a whole run."""

    registry = FUSION_RULES
    log_odds: ClassVar[bool] = False
    """Whether a weight is the log-odds that its answer is right."""

    def update(self, sheets: Sheets, estimate: Estimate) -> None:
        """Learn from a round's sheets, once, before they are fused. Nothing else should learn."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        """A weight for each sheet, or for each answer in the shape of `sheets.votes`."""
        raise NotImplementedError

    def ballots(self, sheets: Sheets, ties: Keys) -> Values:
        """The votes that are counted, or with more than two options, the labels."""
        return sheets.votes if sheets.options == 2 else sheets.labels

    def poll(self, sheets: Sheets, estimate: Estimate, ties: Keys) -> Poll:
        """All that the rule makes of the sheets. `ties` holds one random key per task."""
        return Poll(sheets, self.ballots(sheets, ties), self.checked_weights(sheets, estimate))

    def checked_weights(self, sheets: Sheets, estimate: Estimate) -> Floats:
        weights: Any = np.asarray(self.weigh(sheets, estimate), np.float64)
        if weights.shape not in (sheets.task.shape, sheets.votes.shape):
            raise InputError(
                f"{type(self).__name__}.weigh must return one weight per sheet "
                f"{sheets.task.shape} or per answer {sheets.votes.shape}, not {weights.shape}"
            )
        if not all_within(weights.ravel(), -1e300, 1e300):
            raise InputError(f"{type(self).__name__}.weigh gave a weight that is NaN or infinite")
        return weights

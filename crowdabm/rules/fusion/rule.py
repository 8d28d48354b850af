"""Fusion rules: how much each answer counts."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats, Ints, Keys, Marks, all_within
from crowdabm.rules.decoding import DECODERS, tally
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

FUSION_RULES: Registry[type["FusionRule"]] = Registry("fusion rule")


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

    def ballots(self, sheets: Sheets, ties: Keys) -> Marks:
        """The votes that are counted."""
        return sheets.votes

    def fuse(
        self, sheets: Sheets, estimate: Estimate, classes: int, decode: str, ties: Keys
    ) -> Ints:
        """Each task's class. `ties` holds one random key per task."""
        weights = self.checked_weights(sheets, estimate)
        return DECODERS[decode](self.ballots(sheets, ties), weights, sheets.task, classes, ties)

    def posterior(self, sheets: Sheets, estimate: Estimate, ties: Keys) -> Floats:
        """(tasks, questions): the chance of yes; without `log_odds`, its share of the weight."""
        ballots, weights = self.ballots(sheets, ties), self.checked_weights(sheets, estimate)
        lean = tally(ballots, weights, sheets.task, sheets.tasks)
        if self.log_odds:
            return expit(lean.clip(-30, 30))
        voters = tally(abs(ballots), np.ones(len(sheets)), sheets.task, sheets.tasks)
        weight = tally(abs(ballots), abs(weights), sheets.task, sheets.tasks)
        margin = np.divide(lean, weight, out=np.zeros_like(lean), where=weight > 0)
        return vote_share(voters * (1 + margin) / 2, voters, 2)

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


def vote_share(votes: Floats, voters: Floats, labels: int) -> Floats:
    """The share of the vote, with one more vote spread over all the labels."""
    return (votes + 1 / max(labels, 2)) / (voters + 1)

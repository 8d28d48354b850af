"""The rule that is told the truth, as a yardstick for those that are not."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from crowdabm.rules.arrays import Bools, Floats, Ints, Keys, Values
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.poll import Hint, Poll
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets, look_up

NEARLY_SURE = 1 - 1e-9


class Secrets(NamedTuple):
    """What the market knows and no requester does. The first three are by worker."""

    weight: Floats
    """`log_odds_of` the accuracy, leaning aside."""
    honest: Bools
    leaning: tuple[Floats, Ints] | None
    """The traits `lean` and `leans_to`."""
    priors: Floats | None
    confusion: Floats | None


class Oracle(FusionRule, name="oracle"):
    """Chair and Varshney's optimal weights: the log-odds of each worker's accuracy."""

    log_odds = True
    truth: Secrets
    """The market sets it on this rule, and on no other."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        weights = look_up(self.truth.weight, sheets.worker)
        if not self.truth.leaning:
            return weights
        lean, favourite = (column[sheets.worker] for column in self.truth.leaning)
        habit = lean * (sheets.options * (sheets.labels == favourite) - 1) + 1  # over an even guess
        return np.where(weights > 0, np.log1p(np.expm1(abs(weights)) / habit.clip(1e-9)), weights)

    def poll(self, sheets: Sheets, estimate: Estimate, ties: Keys) -> Poll:
        poll = super().poll(sheets, estimate, ties)
        _, honest, leaning, priors, confusion = self.truth
        if priors is not None:
            poll.prior = np.log(priors + 1e-300)
        if confusion is not None and sheets.options > 2:
            table = np.log((confusion.T * (sheets.options - 1)).clip(1e-9) + np.eye(sheets.options))
            is_telling = honest[sheets.worker]
            if leaning:
                lean, favourite = (column[sheets.worker] for column in leaning)
                is_telling &= (lean == 0) | (sheets.labels[0] != favourite)
            poll.hints = [Hint(table.copy(), sheets.labels[0], is_telling.astype(float))]
        return poll


def log_odds_of(accuracy: Floats, options: int) -> Values:
    """For the option that was given, against any one other."""
    return logit(accuracy.clip(1 - NEARLY_SURE, NEARLY_SURE)) + np.log(options - 1)

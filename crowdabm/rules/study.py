"""The two rules that are shown the truth, as yardsticks for those that are not."""

from typing import NamedTuple

from scipy.special import logit

from crowdabm.rules.arrays import Floats
from crowdabm.rules.estimation import Estimate, Estimator
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.sheets import Sheets, look_up

NEARLY_SURE = 1 - 1e-9


class Truth(NamedTuple):
    crowd: Estimate
    """The round's true figures."""
    accuracy: Floats
    """Each worker's expected accuracy among answered questions."""


class StudyOnly:
    """The market sets `truth` on these rules, and on no others, before each use."""

    truth: Truth


class Known(StudyOnly, Estimator, name="known"):
    def estimate(self, sheets: Sheets) -> Estimate:
        return self.truth.crowd


class Oracle(StudyOnly, FusionRule, name="oracle"):
    """Chair and Varshney's optimal weights: the log-odds of each worker's accuracy."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        accuracy = self.truth.accuracy.clip(1 - NEARLY_SURE, NEARLY_SURE)
        return look_up(logit(accuracy), sheets.worker)

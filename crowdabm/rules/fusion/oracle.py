"""The rule that is told the truth, as a yardstick for those that are not."""

from scipy.special import logit

from crowdabm.rules.arrays import Floats
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets, look_up

NEARLY_SURE = 1 - 1e-9


class Oracle(FusionRule, name="oracle"):
    """Chair and Varshney's optimal weights: the log-odds of each worker's accuracy."""

    log_odds = True
    truth: Floats
    """By worker: `log_odds_of` its accuracy. The market sets it on this rule, and on no other."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return look_up(self.truth, sheets.worker)


def log_odds_of(accuracy: Floats) -> Floats:
    return logit(accuracy.clip(1 - NEARLY_SURE, NEARLY_SURE))

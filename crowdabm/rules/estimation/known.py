"""The estimator that is told the truth, as a yardstick for those that are not."""

from crowdabm.rules.estimation.estimator import Estimate, Estimator
from crowdabm.rules.sheets import Sheets


class Known(Estimator, name="known"):
    truth: Estimate
    """The round's true figures. The market sets them on this estimator, and on no other."""

    def estimate(self, sheets: Sheets) -> Estimate:
        return self.truth

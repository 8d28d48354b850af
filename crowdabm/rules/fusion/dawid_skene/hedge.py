"""From a model's odds to the chance that its label is right.

A crowd can be wrong together and agree all the more, so its answers alone cannot show this.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crowdabm.rules.arrays import Bools, Floats, Values

USUAL_TRUST, USUAL_MISLED = 0.6, 0.07
"""About what public logs show, once the shared error that agreement reveals is allowed for."""
TRUST_SPREAD, MISLED_WEIGHT = 0.7, 5.0
"""The doubt in the logarithm of the usual trust, and how many gold labels the other is worth."""
MOST_GOLD = 2000
"""The gold labels that are studied."""


class Hedge(NamedTuple):
    trust: Values
    """The share of the model's log-odds that holds."""
    misled: Values
    """The share of items on which the answers say nothing of the truth."""
    labels: int

    @classmethod
    def usual(cls, typical_herd: float, labels: int) -> Hedge:
        return cls(USUAL_TRUST / typical_herd, USUAL_MISLED, labels)

    def chance(self, log_odds: Floats) -> Floats:
        """`log_odds` are for the chosen label against all others."""
        chance = expit(np.where(log_odds > 0, self.trust, 1.0) * log_odds)
        return 1 / self.labels + (1 - self.misled) * np.maximum(chance - 1 / self.labels, 0)

    def checked(self, log_odds: Floats, right: Bools) -> Hedge:
        """The likeliest hedge, given how labels that were chosen blind fared against gold."""
        stride = len(right) // MOST_GOLD + 1
        log_odds, right = log_odds[::stride], right[::stride]
        steps, misled = np.linspace(-2.4, 2.4, 25), np.linspace(0.04, 1, 49) ** 2 * 0.999
        fits = []
        for step in steps:
            tried = self._replace(trust=self.trust * np.exp(step), misled=misled[:, None])
            chance = tried.chance(log_odds)
            fits.append(np.log(np.where(right, chance, 1 - chance)).sum(axis=1))
        prior = MISLED_WEIGHT * (
            self.misled * np.log(misled) + (1 - self.misled) * np.log1p(-misled)
        )
        posterior = np.array(fits) + prior - (steps[:, None] / TRUST_SPREAD) ** 2 / 2
        row, column = np.unravel_index(posterior.argmax(), posterior.shape)
        return self._replace(trust=self.trust * np.exp(steps[row]), misled=misled[column])

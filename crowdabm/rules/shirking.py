"""The ways of not looking at a question, and what a ban takes from them."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from crowdabm.rules.arrays import Values
from crowdabm.rules.best_response import Prospects

PACE = 0.25
"""The time that a question takes one who does not look, as a share of the usual."""
WORK, GUESS, CONSTANT, SKIP = range(4)
"""Of ways that pay alike, a shirker takes the first."""


class BanRisk(NamedTuple):
    below: float
    after: int
    gold_each_round: Values
    """The gold questions that a worker meets."""
    rounds: int
    comeback: float
    honest_comeback: float

    def time_kept(self, answering: Values, accuracy: Values, is_honest: bool) -> Values:
        """The share of the run that a worker can expect to spend unbanned."""
        answers = np.maximum(answering * self.gold_each_round, 1e-9)
        judged = np.minimum(np.ceil(self.after / answers), self.rounds)
        lead = (accuracy - self.below) / np.sqrt(np.maximum(accuracy * (1 - accuracy), 1e-9))
        # A good worker is most at risk when first judged, and a bad one by the end.
        risk = ndtr(-lead * np.sqrt(answers * np.where(lead > 0, judged, self.rounds)))
        comeback = self.honest_comeback if is_honest else self.comeback
        away = np.minimum(self.rounds - judged, 1 / comeback - 1 if comeback else np.inf)
        return 1 - risk * away / (judged + away)


NO_BANS = BanRisk(below=0, after=1, gold_each_round=1, rounds=1, comeback=0, honest_comeback=0)


def blind_pays(prospects: Prospects, risk: BanRisk) -> tuple[Values, Values]:
    """For `GUESS`, `CONSTANT` and `SKIP`: a sheet's mean pay, and the time that is kept."""
    (guess, skip), (constant,) = prospects.blind_pay([1, 0]), prospects.blind_pay(1, True)
    ways = (1, prospects.chance), (1, prospects.commonest), (0, prospects.chance)
    kept = [risk.time_kept(*way, False) for way in ways]
    return np.array([guess, constant, skip]), np.array(kept)

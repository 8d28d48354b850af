"""Workers who do not try. All of them know the answer to gold that has leaked."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from crowdabm.market.engine.row import AtEachJob, batched
from crowdabm.market.workers.worker import ProspectWorker, Worker
from crowdabm.rules import draws, shirking
from crowdabm.rules.arrays import Floats, Values, either
from crowdabm.rules.settings import Choice
from crowdabm.scenario.traits import Trait


class Cheat(Worker):
    honest = False
    pace: Any = shirking.PACE

    @batched
    def perceive(self) -> Values:
        leaked, chance = self.question.feature("leaked"), self.question.chance
        return chance if leaked is None else chance + (1 - chance) * leaked

    @batched
    def choose_label(self, right: Values) -> Values:
        label, leaked = super().choose_label(right), self.question.feature("leaked")
        return label if leaked is None else either(leaked & right, self.question.truth, label)

    def _mistake(self) -> Values:
        """One who does not look confuses nothing."""
        return self.question.any_wrong()

    def _unless_leaked(self, otherwise: Values) -> Values:
        """True on leaked gold, which a cheat always answers, and answers right."""
        leaked = self.question.feature("leaked")
        return otherwise if leaked is None else otherwise | leaked

    def _claim(self, confidence: Values, levels: int) -> Values:
        return self._claim_blindly(levels)

    def _surest(self) -> Floats:
        return np.full(len(self._row), self.offer.task.chance)


class Spammer(Cheat, ProspectWorker, kind="spammer"):
    """Knows nothing, so guesses everything, skips everything, or gives one answer to everything."""

    strategy = Choice(
        "choose",
        "guess",
        "skip",
        "constant",
        doc="Choose by prospect theory whether to guess or skip, be forced into one of those, "
        "or always give the commonest answer",
    )

    def _weigh_options(self) -> Floats:
        thresholds = super()._weigh_options()
        self._plan_constant(is_constant := self.strategy == "constant")
        thresholds[0, is_constant | (self.strategy == "guess")] = 0.0
        thresholds[:, self.strategy == "skip"] = 1.0
        return thresholds


class RandomSkipper(Cheat):
    """Skips each question with the chance `skip`."""

    skip: Values

    @batched
    def decide(self, confidence: Values) -> Values:
        return self._unless_leaked(self.question.draw("skip") > self.skip)


class Mimic(RandomSkipper, kind="mimic"):
    """Guesses, but skips as often as honest workers did in the last round."""

    _adapts = True

    @property
    def skip(self) -> float:
        return self._job.honest_skip_rate


class Learner(RandomSkipper, kind="learner"):
    """Guesses, and finds its best-paying skip rate from its own earnings."""

    RATES = np.array([0.5, 0.0, 1.0, 0.25, 0.75])

    _adapts = True
    _trying = AtEachJob("rate in use")
    """Which of the rates is in use."""
    _trials = AtEachJob("trials of rates", (2, len(RATES)))
    """Sheets and earnings at each rate."""
    _learnt_under = AtEachJob("learnt under")

    @property
    def skip(self) -> Values:
        return self.RATES[self._trying.astype(np.intp)]

    @property
    def favourite(self) -> Values:
        """The skip rate that has paid best so far."""
        return self.RATES[self._mean_pay(self._trials).argmax(axis=-1)]

    @batched
    def step(self) -> None:
        """Thompson sampling over the rates, one a round. New stakes start it afresh."""
        crowd, offer, outcome = self._crowd, self.offer, self.outcome
        trials = self._trials * (self._learnt_under == offer.number)[..., None, None]
        in_use = np.arange(len(self.RATES)) == self._trying[..., None, None]
        trials = trials + np.stack([outcome.sheets, outcome.earnings], axis=-1)[..., None] * in_use
        self._trials, self._learnt_under = trials, offer.number

        keys = np.atleast_1d(crowd.columns["key"][self._row])
        luck = draws.uniform(keys, draws.key("learning", crowd.round), len(self.RATES))
        sheets, terms = trials[..., 0, :], offer.payment.terms
        doubt = (terms.max - terms.min) / 4 / np.sqrt(sheets.clip(min=1))
        hope = self._mean_pay(trials) + doubt * ndtri(luck.T.reshape(sheets.shape))
        self._trying = np.where(sheets > 0, hope, np.inf).argmax(axis=-1)

    @staticmethod
    def _mean_pay(trials: Floats) -> Floats:
        return trials[..., 1, :] / trials[..., 0, :].clip(min=1)


class Colluder(RandomSkipper, kind="colluder"):
    """Shares each answer with the rest of its group."""

    accuracy = Trait(0.0, "Chance that an answer is right; 0 is wrong on purpose", low=0, high=1)
    sharing = Trait(1.0, "Chance of giving the group's answer instead of its own", low=0, high=1)
    skip = Trait(0.0, "Chance of skipping a question", low=0, high=1)

    @batched
    def answer(self, confidence: Values) -> Values:
        sharing, accuracy = self.sharing, self.accuracy
        own = self.question.draw("correctness")  # above `sharing`, it is still uniform
        shared_right = self.question.draw("correctness", shared=True) < accuracy
        own_right = own > 1 - (1 - sharing) * accuracy
        return self._unless_leaked((shared_right & (own < sharing)) | own_right)

    def _mistake(self) -> Values:
        question = self.question
        is_shared = question.draw("correctness") < self.sharing
        return either(is_shared, question.any_wrong(shared=True), question.any_wrong())

    @property
    def expected_accuracy(self) -> Values:
        return self.accuracy

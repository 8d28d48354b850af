"""Workers who do not try. All of them know the answer to gold that has leaked."""

import numpy as np
from scipy.special import ndtri

from crowdabm.market.workers.base import ProspectWorker, State, Worker, batched
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Values
from crowdabm.scenario import kinds


class Cheat(Worker, kinds.CheatTraits):
    honest = False

    @batched
    def perceive(self) -> Values:
        leaked = self.question.feature("leaked")
        return 0.5 if leaked is None else 0.5 + 0.5 * leaked

    def _unless_leaked(self, otherwise: Values) -> Values:
        """True on leaked gold, which a cheat always answers, and answers right."""
        leaked = self.question.feature("leaked")
        return otherwise if leaked is None else otherwise | leaked

    def _claim(self, confidence: Values, levels: int) -> Values:
        """Any level above ½, so that the level alone gives nothing away."""
        upper_levels = levels - levels // 2
        return levels - (self.question.draw("level") * upper_levels).astype(np.int8)


class Spammer(Cheat, ProspectWorker, kinds.SpammerTraits, kind="spammer"):
    def _weigh_options(self, stakes: Floats) -> Floats:
        thresholds = super()._weigh_options(stakes)
        thresholds[0, self.strategy == "guess"] = 0.0
        thresholds[:, self.strategy == "skip"] = 1.0
        return thresholds


class RandomSkipper(Cheat):
    """Skips each question with the chance `skip`."""

    skip: Values

    @batched
    def decide(self, confidence: Values) -> Values:
        return self._unless_leaked(self.question.draw("skip") > self.skip)


class Mimic(RandomSkipper, kinds.MimicTraits, kind="mimic"):
    @property
    def skip(self) -> float:
        return self._crowd.honest_skip_rate


class Learner(RandomSkipper, kinds.LearnerTraits, kind="learner"):
    """Thompson sampling over a few skip rates, one a round. New stakes start it afresh."""

    RATES = np.array([0.5, 0.0, 1.0, 0.25, 0.75])

    trying = State()
    """Which of the rates is in use."""
    trials = State(shape=(2, len(RATES)))
    """Sheets and earnings at each rate."""
    counted = State(shape=(2,))
    """Sheets and earnings that are already in `trials`, or were forgotten."""
    learnt_under = State()

    @property
    def skip(self) -> Values:
        return self.RATES[self.trying.astype(np.intp)]

    @property
    def favourite(self) -> Values:
        """The skip rate that has paid best so far."""
        return self.RATES[self._mean_pay(self.trials).argmax(axis=-1)]

    @batched
    def step(self) -> None:
        model, totals = self.model, np.stack([self.sheets, self.earnings], axis=-1)
        trials = self.trials * (self.learnt_under == model.requester.terms_number)[..., None, None]
        in_use = np.arange(len(self.RATES)) == self.trying[..., None, None]
        trials = trials + (totals - self.counted)[..., None] * in_use
        self.trials, self.counted, self.learnt_under = trials, totals, model.requester.terms_number

        keys = np.atleast_1d(self._crowd.columns["key"][self._row])
        luck = draws.uniform(keys, draws.key("learning", model.round), len(self.RATES))
        sheets, terms = trials[..., 0, :], model.settings.payment
        doubt = (terms.max - terms.min) / 4 / np.sqrt(sheets.clip(min=1))
        hope = self._mean_pay(trials) + doubt * ndtri(luck.T.reshape(sheets.shape))
        self.trying = np.where(sheets > 0, hope, np.inf).argmax(axis=-1)

    @staticmethod
    def _mean_pay(trials: Floats) -> Floats:
        return trials[..., 1, :] / trials[..., 0, :].clip(min=1)


class Colluder(RandomSkipper, kinds.ColluderTraits, kind="colluder"):
    @batched
    def answer(self, confidence: Values) -> Values:
        sharing, accuracy = self.sharing, self.accuracy
        own = self.question.draw("correctness")  # above `sharing`, it is still uniform
        shared_right = self.question.draw("correctness", shared=True) < accuracy
        own_right = own > 1 - (1 - sharing) * accuracy
        return self._unless_leaked((shared_right & (own < sharing)) | own_right)

    @property
    def expected_accuracy(self) -> Values:
        return self.accuracy

"""The honest worker who may stop trying."""

from functools import partial

import numpy as np

from crowdabm.market.engine.row import Planned
from crowdabm.market.workers.honest import HonestWorker
from crowdabm.rules.arrays import Floats, Values, either
from crowdabm.rules.effort import sharpened
from crowdabm.rules.shirking import CONSTANT, GUESS, PACE, SKIP, WORK, blind_pays
from crowdabm.scenario.distributions import Lognormal
from crowdabm.scenario.traits import Trait


class StrategicWorker(HonestWorker, kind="strategic"):
    """An honest worker who shirks when not looking pays more an hour, by more than its scruple."""

    scruple = Trait(
        Lognormal(median=6.0, sigma=1.0),
        "The hourly pay that the worker gives up rather than shirk",
        low=0,
    )
    _ploy = Planned("ploy")

    @property
    def shirking(self) -> Values:
        """While it is, the worker counts as a spammer in the market's figures."""
        return self._ploy != WORK

    def _choose_effort(self, thresholds: Floats) -> tuple[Floats, Values]:
        thresholds, effort = super()._choose_effort(thresholds)
        crowd, offer, part = self._crowd, self.offer, self._crowd.settings.effort
        skill = sharpened(self.skill, effort, part.returns) if part else self.skill
        chances = offer.prospects.chances(thresholds, skill)
        diluted, risk = partial(offer.prospects.diluted, unchecked=self.unchecked), offer.ban_risk
        working = diluted(offer.prospects.pay(chances)) / (self.pace * effort)
        if crowd.settings.bans and crowd.settings.buying:
            risk = risk._replace(gold_each_round=self._read("gold faced"))
        answering, right = 1 - chances[0], chances[1 : len(thresholds) + 1].sum(axis=0)
        working *= risk.time_kept(answering, right / answering.clip(1e-12), True)
        pays, kept = (each.reshape(3, -1) for each in blind_pays(offer.prospects, risk))
        blind = diluted(pays) * kept
        pace = np.minimum(self.pace, PACE)
        best = GUESS + blind.round(12).argmax(axis=0)
        shirks = (blind.max(axis=0) / pace - working) / offer.task.hours > self.scruple + 1e-12

        crowd.column("ploy", dtype=np.int8)[self._row] = best * shirks
        crowd.columns["honest"][self._row] = self.honest & ~shirks
        self._plan_constant(shirks & (best == CONSTANT))
        thresholds[0, shirks] = 0.0
        thresholds[:, shirks & (best == SKIP)] = 1.0
        return thresholds, np.where(shirks, pace / self.pace, effort)

    def _applied_skill(self) -> Values:
        skill, chance = super()._applied_skill(), self.offer.task.chance
        return skill * ~self.shirking + chance * self.shirking

    def _mistake(self) -> Values:
        mistake, question = super()._mistake(), self.question
        return (
            either(self.shirking, question.any_wrong(), mistake)
            if question.subject.mistakes
            else mistake
        )

    def _claim(self, confidence: Values, levels: int) -> Values:
        return either(
            self.shirking, self._claim_blindly(levels), super()._claim(confidence, levels)
        )

"""Workers who try."""

import math

import numpy as np

from crowdabm.market.workers.base import ProspectWorker, Worker, batched
from crowdabm.rules.arrays import Floats, Keys, Values
from crowdabm.rules.effort import best_effort, sharpened
from crowdabm.scenario import kinds
from crowdabm.scenario.distributions import expectation, realise
from crowdabm.scenario.groups import Group

MISCALIBRATION = frozenset({"overconfidence", "confidence_noise"})


class KnowingWorker(Worker, kinds.KnowingTraits):
    """Knows something of each question, less of a hard one, and may misjudge how much."""

    @batched
    def perceive(self) -> Values:
        question, confidence = self.question, self._knowledge()
        if (clarity := question.feature("clarity")) is not None:
            confidence = 0.5 + (confidence - 0.5) * clarity
        if MISCALIBRATION.isdisjoint(self._crowd.varied):
            return confidence
        error = self.overconfidence
        if "confidence_noise" in self._crowd.varied:
            error = error + (question.draw("misjudgement") - 0.5) * (
                self.confidence_noise * math.sqrt(12)
            )
        felt = np.clip(confidence + error, 0.0, 1.0)
        question.keep("misjudgement", felt - confidence)
        return felt

    @batched
    def answer(self, confidence: Values) -> Values:
        misjudgement = self.question.kept("misjudgement")
        right = super().answer(confidence if misjudgement is None else confidence - misjudgement)
        misleading = self.question.feature("misleading")
        return right if misleading is None else right != misleading

    def _knowledge(self) -> Values:
        """The chance of being right on a question of no difficulty."""
        raise NotImplementedError

    @property
    def _off_formula(self) -> bool:
        return bool(self.model.settings.questions or MISCALIBRATION & self._crowd.varied)


class HonestWorker(KnowingWorker, ProspectWorker, kinds.HonestTraits, kind="honest"):
    @property
    def expected_accuracy(self) -> Values:
        skill = self._applied_skill()
        return (np.clip(self.threshold, 0.5, skill) + skill) / 2

    def _knowledge(self) -> Values:
        chance = self.question.draw("confidence") * (self._applied_skill() - 0.5)
        chance += 0.5
        return chance

    def _applied_skill(self) -> Values:
        effort = self.model.settings.effort
        return sharpened(self.skill, self.effort, effort.returns) if effort else self.skill

    def _choose_effort(self, thresholds: Floats) -> Values:
        settings = self.model.settings
        if not (effort := settings.effort):
            return 1.0
        time_cost = self.reservation_wage * self.pace * settings.task.hours
        traits = self.skill, self.beta, self.delta, time_cost
        payment = self.model.requester.payment
        return best_effort(payment, thresholds, *traits, effort.most, effort.returns)


class StatisticalWorker(KnowingWorker, kinds.StatisticalTraits, kind="statistical"):
    """Where traits are redrawn per question, a worker's own are their means.

    That is all that `skip` needs: skipping with a chance drawn afresh is skipping with the mean.
    """

    @batched
    def decide(self, confidence: Values) -> Values:
        return self.question.draw("skip") > self.skip

    @property
    def expected_accuracy(self) -> Values:
        return self.accuracy

    def _knowledge(self) -> Values:
        chance = self.accuracy
        for number, group in enumerate(self._crowd.groups.values()):
            if group.traits.get("redraw") == "question":
                setting = group.traits["accuracy"]
                member = self._crowd.columns["group"][self._row] == number
                redraws = member & (self.accuracy == expectation(setting))  # unless set by hand
                if redraws.any():
                    fresh = realise(setting, self.question.draw("confidence"))
                    chance = fresh if redraws.all() else np.where(redraws, fresh, chance)
        return chance

    @classmethod
    def _draw_trait(cls, name: str, group: Group, keys: Keys) -> Values:
        if name in ("skip", "accuracy") and group.traits.get("redraw") == "question":
            return expectation(group.traits[name])
        return super()._draw_trait(name, group, keys)

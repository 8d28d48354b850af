"""Workers who try."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from crowdabm.market.engine.row import batched
from crowdabm.market.workers.worker import ProspectWorker, Worker
from crowdabm.rules.arrays import Floats, Keys, Values, clip, either
from crowdabm.rules.draws import Lottery
from crowdabm.rules.effort import best_effort, sharpened
from crowdabm.rules.settings import Choice
from crowdabm.scenario.distributions import Uniform, expectation, realise
from crowdabm.scenario.groups import Group
from crowdabm.scenario.optional_tables import Pilot
from crowdabm.scenario.traits import TaskTrait, Trait

MISCALIBRATION = frozenset({"overconfidence", "confidence_noise"})


class KnowingWorker(Worker):
    """Knows something of each question, less of a hard one, and may misjudge how much."""

    overconfidence = Trait(
        0.0,
        "Felt confidence less the real chance of being right",
        low=-0.5,
        high=0.5,
        advanced=True,
    )
    confidence_noise = Trait(
        0.0,
        "Standard deviation of the error in felt confidence, question by question",
        low=0,
        high=0.5,
        advanced=True,
    )

    @batched
    def perceive(self) -> Values:
        foreseen = self._crowd.foreseen
        return self._feel() if foreseen is None else foreseen[self.question.at]

    def _foresee(self) -> Values | None:
        return self._feel() if MISCALIBRATION.isdisjoint(self._crowd.varied) else None

    def _feel(self) -> Values:
        question, varied, confidence = self.question, self._crowd.varied, self._insight()
        impression = self._impression(confidence)
        if impression is confidence and MISCALIBRATION.isdisjoint(varied):
            return confidence
        error = self.overconfidence
        if "confidence_noise" in varied:
            error = error + (question.draw("misjudgement") - 0.5) * (
                self.confidence_noise * math.sqrt(12)
            )
        felt = clip(impression + error, 0.0, 1.0)
        question.kept["misjudgement"] = felt - confidence
        return felt

    @batched
    def answer(self, confidence: Values) -> Values:
        question = self.question
        if "misjudgement" in question.kept:
            confidence = confidence - question.kept["misjudgement"]
        if "misleading" not in question.has:
            return question.happens("correctness", confidence)
        misleading = question.fact("misleading")
        if question.options == 2:
            return question.happens("correctness", confidence) != misleading
        luck = question.draw("correctness")
        accident = (1 - confidence) / (question.options - 1)
        return (~misleading & (luck < confidence)) | (misleading & (luck >= 1 - accident))

    def _impression(self, insight: Values) -> Values:
        """How sure the worker feels, miscalibration aside."""
        return insight

    def _mistake(self) -> Values:
        """What a worker sees in a misleading question is its decoy, as it is for everyone."""
        question, mistake = self.question, super()._mistake()
        if "misleading" not in question.has:
            return mistake
        return either(question.fact("misleading") & self._knows(), question.fact("decoy"), mistake)

    def _knows(self) -> Values:
        question = self.question
        knowing = (self._insight() - question.chance) / (1 - question.chance)
        return question.draw("correctness") < knowing

    def _insight(self) -> Values:
        """The chance of giving the option that the question points to."""
        question, knowledge = self.question, self._knowledge()
        if "clarity" not in question.has:
            return knowledge
        return question.chance + (knowledge - question.chance) * question.feature("clarity")

    def _knowledge(self) -> Values:
        """The chance of being right on a question of no difficulty."""
        raise NotImplementedError

    @property
    def _off_formula(self) -> bool:
        return bool(self._crowd.settings.questions or MISCALIBRATION & self._crowd.varied)


class HonestWorker(KnowingWorker, ProspectWorker, kind="honest"):
    """Answers a question when confidence in it is above the worker's own threshold t*."""

    skill = TaskTrait(
        Uniform(low=0.7, high=0.9),
        "Confidence is U(chance, skill), so skill is at least chance: 0.5, or 1/K among K options",
        lambda options: (1 / options, 1),
        low=0,
        high=1,
    )

    @property
    def expected_accuracy(self) -> Values:
        skill = self._applied_skill()
        return (np.clip(self.threshold, self.offer.task.chance, skill) + skill) / 2

    def _knowledge(self) -> Values:
        return self.question.between("confidence", self.question.chance, self._applied_skill())

    def _applied_skill(self) -> Values:
        effort = self._crowd.settings.effort
        return sharpened(self.skill, self.effort, effort.returns) if effort else self.skill

    def _surest(self) -> Floats:
        return self.skill

    def _choose_effort(self, thresholds: Floats) -> tuple[Floats, Values]:
        offer, effort = self._crowd.offer, self._crowd.settings.effort
        if not effort:
            return thresholds, 1.0
        time_cost = self.reservation_wage * self.pace * offer.task.hours
        if not offer.prospects.peers:  # effort pays only where it is checked
            time_cost = time_cost / (1 - self.unchecked)
        traits = self.skill, self.beta, self.delta, time_cost
        return thresholds, best_effort(
            offer.prospects, thresholds, *traits, effort.most, effort.returns
        )


class StatisticalWorker(KnowingWorker, kind="statistical"):
    """The papers' abstract honest worker, who ignores the pay."""

    skip = Trait(0.5, "Chance of skipping a question", low=0, high=1)
    accuracy = Trait(0.75, "Chance that an answer is right", low=0, high=1)
    redraw = Choice(
        "worker", "question", doc="Draw skip and accuracy once per worker, or for every question"
    )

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
        """Where traits are redrawn per question, a worker's own are their means.

        That is all that `skip` needs: to skip with a chance drawn afresh is to skip with the mean.
        """
        if name in ("skip", "accuracy") and group.traits.get("redraw") == "question":
            return expectation(group.traits[name])
        return super()._draw_trait(name, group, keys)


class SurveyedWorker(StatisticalWorker, ProspectWorker, kind="surveyed"):
    """A statistical worker who feels as sure as a log's said they were, and skips below t*."""

    alpha: Any = 1.0
    beta: Any = 1.0
    delta: Any = 1.0

    @batched
    def decide(self, confidence: Values) -> Values:
        return super().decide(confidence) & (
            (confidence > self.threshold + 1e-9) | (self.threshold == 0)
        )

    def _impression(self, insight: Values) -> Values:
        pilot, question = self._crowd.settings.pilot, self.question
        if not (pilot and pilot.confidence):
            return insight
        values, lottery, bands = _confidences(pilot)
        question.kept.pop("misjudgement", None)  # that of the last question
        right = Worker.choose_label(self, KnowingWorker.answer(self, insight)) == question.truth
        difficulty = 0.0
        if "clarity" in question.has:
            difficulty = 1 + question.fact("clarity") * (2 * question.fact("misleading") - 1)
        band = np.minimum(difficulty * bands / 2 + 1e-9, bands - 1).astype(np.int32)
        return values[lottery.draw(question.draw("impression"), band + bands * right)]

    def _foresee(self) -> Values | None:
        return None

    def _surest(self) -> Floats:
        return (2 * self.accuracy - self.offer.task.chance).clip(self.offer.task.chance, 1)

    @property
    def _off_formula(self) -> bool:
        return True


@lru_cache(maxsize=8)
def _confidences(pilot: Pilot) -> tuple[Floats, Lottery, int]:
    rows = [*(pilot.if_wrong or ()), *(pilot.if_right or ())]
    return np.array(pilot.confidence), Lottery(rows), len(rows) // 2

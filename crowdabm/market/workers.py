"""Workers. Each behaviour is one expression that serves one agent, or a block of them at once."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import mesa
import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Keys, Values
from crowdabm.rules.prospect import option_thresholds
from crowdabm.scenario import kinds
from crowdabm.scenario.distributions import expectation, realise
from crowdabm.scenario.groups import Group

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket
    from crowdabm.market.question import Question

Method = TypeVar("Method", bound=Callable[..., Any])


def batched(method: Method) -> Method:
    """Mark an override as safe for arrays, so that it is called once per block of workers."""
    method.batched = True  # type: ignore[attr-defined]
    return method


def _account(name: str, doc: str) -> Any:
    def read(worker: "Worker") -> Values:
        return worker._crowd.columns[name][worker._row]

    def write(worker: "Worker", value: Values) -> None:
        worker._crowd.columns[name][worker._row] = value

    return property(read, write, doc=doc)


class Worker(kinds.Kind, mesa.Agent):
    """Responds to a question in three steps: `perceive`, `decide` and `answer`."""

    honest: ClassVar[bool] = True
    model: "CrowdMarket"
    _row: Any

    sheets = _account("sheets", "Sheets handed in so far.")
    answers = _account("answers", "Questions answered so far, gold included.")
    right_answers = _account("right_answers", "How many of those answers were right.")
    earnings = _account("earnings", "All pay so far.")

    def __init__(self, model: "CrowdMarket", group: str | None = None, **traits: Values) -> None:
        """Join the market from the next round on. Traits not given are drawn from the group's."""
        for name, value in traits.items():  # refuse bad ones before joining
            kinds.trait_named(type(self), name).accept(value)
        super().__init__(model)
        self._crowd = model.crowd
        self._row = model.crowd.enrol(self, group)
        for name, value in traits.items():
            setattr(self, name, value)

    def remove(self) -> None:
        """Leave the market. The worker's row stays in the results."""
        self._crowd.write("active", self._row, False)
        super().remove()

    @property
    def group(self) -> Values:
        return np.array(list(self._crowd.groups), object)[self._crowd.columns["group"][self._row]]

    @property
    def question(self) -> "Question":
        """What the worker is responding to."""
        return self._crowd.question

    @property
    def threshold(self) -> Values:
        """t*: the worker answers when more confident than this."""
        return self._crowd.thresholds[0][self._row]

    @property
    def expected_accuracy(self) -> Values:
        """The chance that an answer, once given, is right. Only `oracle` reads it."""
        return 0.5

    @batched
    def perceive(self) -> Values:
        """The worker's confidence of knowing the answer."""
        raise NotImplementedError

    @batched
    def decide(self, confidence: Values) -> Values:
        """The option of highest prospect value: 0 or False skips."""
        option = confidence > self.threshold
        for bolder in self._crowd.thresholds[1:]:
            option = np.add(option, confidence > bolder[self._row], dtype=np.int8)
        return option

    @batched
    def answer(self, confidence: Values) -> Values:
        """Whether the worker's answer, if it is given, is right."""
        return self.question.draw("correctness") < confidence

    @batched
    def report(self, confidence: Values, levels: int) -> Values:
        """The level to report where confidence is asked for and not paid for."""
        return np.ceil(confidence * levels).clip(1, levels).astype(np.int8)

    @batched
    def step(self) -> None:
        """Called after every round's pay. Override it to learn."""

    def _weigh_options(self, stakes: Floats) -> Values:
        """The thresholds of the payment rule's options."""
        return 0.0

    @classmethod
    def _draw_trait(cls, name: str, group: Group, keys: Keys) -> Values:
        setting = group.traits.get(name, kinds.traits_of(cls)[name].default)
        if isinstance(setting, float | str):
            return setting
        return realise(setting, draws.uniform(keys, draws.key("trait", name), 1)[0])


class ProspectWorker(Worker, kinds.ProspectTraits):
    """Chooses between the payment rule's options by prospect theory (eq. 21)."""

    def _weigh_options(self, stakes: Floats) -> Values:
        printed = self.model.settings.theorem == "printed"  # η = (β·loss/gain)^(δ/α)
        beta = self.beta**self.delta if printed else self.beta
        return option_thresholds(stakes, self.alpha, beta, self.delta)


class HonestWorker(ProspectWorker, kinds.HonestTraits, kind="honest"):
    @batched
    def perceive(self) -> Values:
        confidence = self.question.draw("confidence") * (self.skill - 0.5)
        confidence += 0.5
        return confidence

    @property
    def expected_accuracy(self) -> Values:
        return (np.clip(self.threshold, 0.5, self.skill) + self.skill) / 2


class Spammer(ProspectWorker, kinds.SpammerTraits, kind="spammer"):
    honest = False

    @batched
    def perceive(self) -> Values:
        return 0.5

    @batched
    def report(self, confidence: Values, levels: int) -> Values:
        """Any level above ½, so that the level alone gives nothing away."""
        upper_levels = levels - levels // 2
        return levels - (self.question.draw("level") * upper_levels).astype(np.int8)

    def _weigh_options(self, stakes: Floats) -> Values:
        thresholds = super()._weigh_options(stakes)
        thresholds[0, self.strategy == "guess"] = 0.0
        thresholds[:, self.strategy == "skip"] = 1.0
        return thresholds


class StatisticalWorker(Worker, kinds.StatisticalTraits, kind="statistical"):
    """Where traits are redrawn per question, a worker's own are their means.

    That is all that `skip` needs: skipping with a chance drawn afresh is skipping with the mean.
    """

    @batched
    def perceive(self) -> Values:
        confidence = self.accuracy
        for number, group in enumerate(self._crowd.groups.values()):
            if group.traits.get("redraw") == "question":
                setting = group.traits["accuracy"]
                member = self._crowd.columns["group"][self._row] == number
                redraws = member & (self.accuracy == expectation(setting))  # unless set by hand
                fresh = realise(setting, self.question.draw("confidence"))
                confidence = np.where(redraws, fresh, confidence)
        return confidence

    @batched
    def decide(self, confidence: Values) -> Values:
        return self.question.draw("skip") > self.skip

    @property
    def expected_accuracy(self) -> Values:
        return self.accuracy

    def _weigh_options(self, stakes: Floats) -> Values:
        return np.nan

    @classmethod
    def _draw_trait(cls, name: str, group: Group, keys: Keys) -> Values:
        if name in ("skip", "accuracy") and group.traits.get("redraw") == "question":
            return expectation(group.traits[name])
        return super()._draw_trait(name, group, keys)

"""What every worker is and does."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import mesa
import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.crowd import RESERVED
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Keys, Values
from crowdabm.rules.prospect import option_thresholds
from crowdabm.scenario import kinds
from crowdabm.scenario.distributions import realise
from crowdabm.scenario.groups import Group
from crowdabm.scenario.traits import Trait

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket
    from crowdabm.market.question import Question

Method = TypeVar("Method", bound=Callable[..., Any])


def batched(method: Method) -> Method:
    """Mark an override as safe for arrays, so that it is called once per block of workers."""
    method.batched = method  # type: ignore[attr-defined]  # a wrapper's copy points elsewhere
    return method


class State:
    """A number that each worker keeps, or an array of the given shape. It starts at 0.

    Like a trait it lives in a column, so `@batched` methods can read and assign it.
    """

    def __init__(self, *, shape: tuple[int, ...] = ()) -> None:
        self.shape = shape

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, worker: Any, owner: type | None = None) -> Values:
        if worker is None:
            return self
        values = worker._crowd.state(self.name, self.shape)[worker._row]
        return values if worker._lent is None else worker._lent.setdefault(self.name, values)

    def __set__(self, worker: Any, value: Values) -> None:
        worker._crowd.state(self.name, self.shape)[worker._row] = value
        if worker._lent:
            worker._lent.pop(self.name, None)


_FIXED_THRESHOLD = Trait(0.5, low=0, high=1)
_FIXED_THRESHOLD.name = "threshold"


class Worker(kinds.WorkerTraits, mesa.Agent):
    """Responds to a question in three steps: `perceive`, `decide` and `answer`."""

    honest: ClassVar[bool] = True
    model: "CrowdMarket"
    _row: Any
    _lent: dict[str, Any] | None = None
    """In a batched `step`: the copies of columns that it was given, to be written back."""

    # Totals so far. Answers include gold.
    sheets = State()
    answers = State()
    right_answers = State()
    earnings = State()
    hours = State()

    def __init_subclass__(cls, kind: str | None = None) -> None:
        for name, value in vars(cls).items():
            hides = hasattr(Worker, name) and name not in ("threshold", "honest", "kind")
            if name in RESERVED and (hides or isinstance(value, Trait | State)):
                raise InputError(f"{cls.__name__}.{name}: the market uses that name; pick another")
        super().__init_subclass__(kind)

    def __init__(self, model: "CrowdMarket", group: str | None = None, **traits: Values) -> None:
        """Join the market from the next round on. Traits not given are drawn from the group's."""
        for name, value in traits.items():  # refuse bad ones before joining
            kinds.trait_named(type(self), name).accept(value)
        self._crowd = model.crowd
        self._row = model.crowd.enrol(self, group)
        super().__init__(model)
        for name, value in traits.items():
            setattr(self, name, value)

    @classmethod
    def is_all_columns(cls) -> bool:
        """Whether the agents can be made late, having no `__init__` of their own to run."""
        return cls.__init__ is Worker.__init__

    def remove(self) -> None:
        """Leave the market for good. The worker's row stays in the results."""
        if not isinstance(self._row, int):
            raise InputError("a @batched method cannot remove agents; it may set `active`")
        self.active = self._crowd.columns["present"][self._row] = False
        super().remove()

    @property
    def active(self) -> Values:
        """Whether the worker is given sheets. Once set to False, it stays so until set again."""
        return self._crowd.columns["active"][self._row]

    @active.setter
    def active(self, active: Values) -> None:
        crowd, active = self._crowd, np.asarray(active, bool)
        crowd.columns["allowed"][self._row] = allowed = active & crowd.columns["present"][self._row]
        crowd.write("active", self._row, allowed)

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
        return self._crowd.choices.thresholds[0][self._row]

    @threshold.setter
    def threshold(self, threshold: Values) -> None:
        """Fix t*, whatever the traits and the terms."""
        self._crowd.state("fixed_threshold")
        self._crowd.state("has_fixed_threshold")[self._row] = True
        self._crowd.write("fixed_threshold", self._row, _FIXED_THRESHOLD.accept(threshold))

    @property
    def effort(self) -> Values:
        """Time on a question, as a multiple of the worker's usual."""
        return self._crowd.choices.efforts[self._row]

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
        """False or 0 skips. True answers, at the level of `report`; a number is its own level."""
        return confidence > self.threshold

    @batched
    def answer(self, confidence: Values) -> Values:
        """Whether the worker's answer, if it is given, is right."""
        return self.question.draw("correctness") < confidence

    @batched
    def report(self, confidence: Values, levels: int) -> Values:
        """Where levels are paid for, the one of highest value; otherwise the worker's claim."""
        if not self.model.requester.payment.by_level:
            return self._claim(confidence, levels)
        level: Values = np.int8(1)
        for bolder in self._crowd.choices.thresholds[1:]:
            level = level + (confidence > bolder[self._row]).view(np.int8)
        return level

    @batched
    def step(self) -> None:
        """Called after every round's pay. Override it to learn."""

    @property
    def _off_formula(self) -> bool:
        """Whether the market has something that `expected_accuracy` leaves out."""
        return False

    def _claim(self, confidence: Values, levels: int) -> Values:
        return np.ceil(confidence * levels - 1e-9).clip(1, levels).astype(np.int8)

    def _weigh_options(self, stakes: Floats) -> Floats:
        """(options, workers): where each of the payment rule's options becomes the best."""
        return option_thresholds(stakes, 1.0, 1.0, 1.0)[:, None]

    def _choose_effort(self, thresholds: Floats) -> Values:
        return 1.0

    @classmethod
    def _draw_trait(cls, name: str, group: Group, keys: Keys) -> Values:
        setting = group.traits.get(name, kinds.traits_of(cls)[name].default)
        if isinstance(setting, float | str):
            return setting
        return realise(setting, draws.uniform(keys, draws.key("trait", name), 1)[0])


class ProspectWorker(Worker, kinds.ProspectTraits):
    """Chooses between the payment rule's options by prospect theory (eq. 21)."""

    def _weigh_options(self, stakes: Floats) -> Floats:
        printed = self.model.settings.theorem == "printed"  # η = (β·loss/gain)^(δ/α)
        beta = self.beta**self.delta if printed else self.beta
        return option_thresholds(stakes, self.alpha, beta, self.delta)

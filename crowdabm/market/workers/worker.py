"""What every worker is and does."""

from typing import Any, ClassVar

import mesa
import numpy as np

from crowdabm.errors import InputError, nearest
from crowdabm.market.engine.columns import RESERVED
from crowdabm.market.engine.guards import NotOnArrays
from crowdabm.market.engine.offer import Offer
from crowdabm.market.engine.outcomes import Outcome
from crowdabm.market.engine.plans import threshold_column
from crowdabm.market.engine.question import Question
from crowdabm.market.engine.row import Planned, Row, State, batched
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Keys, Values, clip, either
from crowdabm.rules.settings import Declared, settings_of
from crowdabm.scenario.distributions import Lognormal, Normal, realise
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.traits import TaskTrait, Trait


class _NoQuestion:
    """Stands for `question` until the market puts one before the worker."""

    def __get__(self, worker: Any, owner: type | None = None) -> Any:
        if worker is None:
            return self
        raise InputError(
            f"this {type(worker).__name__} has no question before it: the market calls perceive, "
            "decide and answer during `model.step()`. To see what they give, override them, "
            "or read `worker.outcome` and `model.sheets` after a round"
        )


class _Id:
    """A stand-in's `unique_id`. A real agent has its own."""

    def __get__(self, many: Any, owner: type | None = None) -> Any:
        return self if many is None else many._crowd.columns["worker"][many._row]


class Worker(Row, mesa.Agent):
    """Responds to a question in steps: `perceive`, `decide`, `answer` and `choose_label`."""

    pace = Trait(
        1.0, "Time on a question, as a multiple of task.seconds", positive=True, advanced=True
    )
    reservation_wage = Trait(
        Lognormal(median=1.38, sigma=1.86),
        "What an hour is worth to the worker, for [labour] and [effort]",
        low=0,
        advanced=True,
    )

    lean = Trait(
        0.0,
        "Chance of giving the favourite option, where the worker does not know the answer",
        low=0,
        high=1,
        advanced=True,
    )
    leans_to = TaskTrait(
        0,
        "The favourite option, from 0; of two, 1 is yes",
        lambda options: (0, options - 1),
        low=0,
        whole=True,
        advanced=True,
    )

    # Totals so far. Answers include gold.
    sheets = State()
    answers = State()
    right_answers = State()
    earnings = State()
    hours = State()

    threshold = Planned("threshold")
    """t*: the worker answers when more confident than this. Assigning it fixes it."""
    effort = Planned("effort")
    """Time on a question, as a multiple of the worker's usual."""
    question: Question = _NoQuestion()  # type: ignore[assignment]
    """What the worker is responding to."""
    unique_id = _Id()
    _adapts: ClassVar[bool] = False
    """Whether the built-in behaviour depends on how earlier rounds went."""

    def __init_subclass__(cls, kind: str | None = None) -> None:
        for name, value in vars(cls).items():
            hides = hasattr(Worker, name) and name not in ("threshold", "honest", "kind")
            if name in RESERVED and (hides or isinstance(value, Declared)):
                raise InputError(f"{cls.__name__}.{name}: the market uses that name; pick another")
        super().__init_subclass__()
        cls.kind = kind.lower() if kind else cls.kind
        WORKER_KINDS.add(kind, cls)

    def __init__(self, model: Any, group: str | None = None, **traits: Values) -> None:
        """Join the market from the next round on. Traits not given are drawn from the group's."""
        known = settings_of(type(self))
        for name, value in traits.items():  # refuse bad ones before joining
            if name not in known:
                hint = nearest(name, known)
                raise InputError(f"{type(self).__name__} has no trait {name!r}; {hint}")
            trait, options = known[name], model.crowd.settings.task.options
            (trait.among(options) if isinstance(trait, TaskTrait) else trait).accept(value)
        early = list(vars(self)) if type(self).__init__ is not Worker.__init__ else ()
        self._row = model.crowd.enrol(self, group)
        super().__init__(model)
        self._plain, self._crowd = model.crowd.personal[type(self)], model.crowd
        for name, value in {name: self.__dict__.pop(name) for name in early}.items():
            setattr(self, name, value)  # again, now that the crowd can take note
        for name, value in traits.items():
            setattr(self, name, value)

    def remove(self) -> None:
        """Leave the market for good. The worker's row stays in the results."""
        if not isinstance(self._row, int):
            raise NotOnArrays("removes agents; it may set `active`")
        super().remove()

    @property
    def active(self) -> Values:
        """Whether the worker is given sheets. Once set to False, it stays so until set again."""
        return self._read("active")

    @active.setter
    def active(self, active: Values) -> None:
        allowed = np.asarray(active, bool) & self._crowd.columns["present"][self._row]
        self._write("active", allowed)
        self._write("active", allowed, "allowed")

    @property
    def group(self) -> Values:
        return np.array(list(self._crowd.groups), object)[self._crowd.columns["group"][self._row]]

    @property
    def offer(self) -> Offer:
        """The task and the terms of pay, as the worker's requester now posts them."""
        return self._job.offer

    @property
    def works_for(self) -> str:
        """The requester whose job the worker last chose: "main", or a rival's name."""
        return self._job.name

    @property
    def outcome(self) -> Outcome:
        """The latest round's part of the worker's totals."""
        return self._crowd.outcomes.of(self._row)

    def luck(self, stream: str) -> Values:
        """A draw from U(0, 1) for this worker and round. Asking twice gives the same draw."""
        return self._crowd.luck(f"own {stream}", self._row)

    @property
    def expected_accuracy(self) -> Values:
        """The chance that an answer, once given, is right. Only `oracle` reads it."""
        return self.offer.task.chance

    @batched
    def perceive(self) -> Values:
        """The worker's confidence of knowing the answer."""
        raise InputError(f"{type(self).__name__} needs a `perceive`")

    @batched
    def decide(self, confidence: Values) -> Values:
        """False or 0 skips. True answers, at the level of `report`; a number is its own level."""
        return confidence > self.threshold

    @batched
    def answer(self, confidence: Values) -> Values:
        """Whether the worker's answer, if it is given, is right."""
        return self.question.happens("correctness", confidence)

    @batched
    def choose_label(self, right: Values) -> Values:
        """The option that is given: the right one or a mistake, unless the worker leans."""
        question = self.question
        wrong = 1 - question.truth if question.options == 2 else self._mistake()
        label = either(right, question.truth, wrong)
        if "lean" in self._crowd.varied:
            favourite = question.subject.label_type(self.leans_to)
            leans = (question.draw("leaning") < self.lean) & ~self._knows()
            label = either(leans, favourite, label)
        if "is constant" in (crowd := self._crowd).varied:
            crowd.plans.settle()
            label = either(
                crowd.columns["is constant"][self._row], question.fact("commonest"), label
            )
        return label

    @batched
    def report(self, confidence: Values, levels: int) -> Values:
        """Where levels are paid for, the one of highest value; otherwise the worker's claim."""
        crowd = self._crowd
        if not crowd.offer.payment.by_level:
            return self._claim(confidence, levels)
        crowd.plans.settle()
        level: Values = np.int8(1)
        for bolder in map(threshold_column, range(2, levels + 1)):
            level = level + (confidence > crowd.columns[bolder][self._row]).view(np.int8)
        return level

    @batched
    def step(self) -> None:
        """Called after every round's pay. Override it to learn from `outcome`."""

    @property
    def _off_formula(self) -> bool:
        """Whether the market has something that `expected_accuracy` leaves out."""
        return False

    @property
    def unchecked(self) -> Values:
        """The share of its time that the worker spends on sheets without their gold."""
        return self._read("time unchecked") if self._job.settings.buying else 0.0

    def _foresee(self) -> Values | None:
        """What the built-in `perceive` gives for a block, where agents gain by looking it up."""
        return None

    def _knows(self) -> Values:
        """Whether the answer comes from the question, and is no guess."""
        return np.False_

    def _mistake(self) -> Values:
        """Of more than two options, the one that is given if the answer is wrong."""
        question, subject = self.question, self.question.subject
        if not subject.mistakes:
            return question.any_wrong()
        return subject.label_type(subject.mistakes.draw(question.draw("mistake"), question.truth))

    def _claim(self, confidence: Values, levels: int) -> Values:
        return np.int8(clip(np.ceil(confidence * levels - 1e-9), 1, levels))

    def _claim_blindly(self, levels: int) -> Values:
        """Any level above chance, so that the level alone gives nothing away."""
        upper_levels = levels - levels // self.question.options
        return levels - (self.question.draw("level") * upper_levels).astype(np.int8)

    def _surest(self) -> Floats:
        """The worker plans as if its confidence were U(chance, this)."""
        return np.ones(len(self._row))

    def _weigh_options(self) -> Floats:
        """(options, workers): where each of the payment rule's options becomes the best."""
        return self.offer.prospects.thresholds(self._surest, 1.0, 1.0, 1.0)

    def _choose_effort(self, thresholds: Floats) -> tuple[Floats, Values]:
        """The thresholds that go with it, and the effort."""
        return thresholds, 1.0

    def _plan_constant(self, is_constant: Values) -> None:
        self._crowd.column("is constant", dtype=bool)[self._row] = is_constant
        if is_constant.any():
            self._crowd.varied.add("is constant")

    @classmethod
    def _draw_trait(cls, name: str, group: Group, keys: Keys) -> Values:
        setting = group.traits.get(name, settings_of(cls)[name].default)
        if isinstance(setting, int | float | str):
            return setting
        return realise(setting, draws.uniform(keys, draws.key("trait", name), 1)[0])


class ProspectWorker(Worker):
    """Chooses between the payment rule's options by prospect theory (eq. 21)."""

    alpha = Trait(
        Normal(mean=0.69, sd=0.2, low=0.3, high=1.3),
        "α, probability weighting; 1 is rational, and below 0.28 eq. 5 stops increasing",
        low=0.28,
        high=10,
    )
    beta = Trait(
        Lognormal(median=1.7, sigma=0.55), "β, loss aversion; 1 is rational", positive=True
    )
    delta = Trait(
        Normal(mean=0.8, sd=0.2, low=0.3, high=1.3),
        "δ, diminishing sensitivity to money; 1 is rational",
        positive=True,
        high=10,
    )

    def _weigh_options(self) -> Floats:
        printed = self._crowd.settings.theorem == "printed"  # η = (β·loss/gain)^(δ/α)
        beta = self.beta**self.delta if printed else self.beta
        return self.offer.prospects.thresholds(self._surest, self.alpha, beta, self.delta)

"""The kinds of worker that a scenario can name, and their traits. The market adds behaviour."""

from functools import cache
from inspect import getattr_static
from typing import Any, ClassVar, cast

from crowdabm.errors import InputError, nearest
from crowdabm.rules.arrays import Function
from crowdabm.rules.registry import Registry
from crowdabm.scenario.distributions import Lognormal, Normal, Uniform
from crowdabm.scenario.traits import Choice, Trait

WORKER_KINDS: Registry[type["Kind"]] = Registry("worker kind")


def per_class(function: Function) -> Function:
    """Remember the answer for each class."""
    return cast(Function, cache(function))


def _declared(kind: type) -> dict[str, Trait]:
    return {
        name: trait
        for base in reversed(kind.__mro__)
        for name, trait in vars(base).items()
        if isinstance(trait, Trait)
    }


class Kind:
    """Anything with traits. Subclassing with `kind="..."` makes it usable in a scenario."""

    kind: ClassVar[str | None] = None

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        for name, trait in _declared(cls).items():
            if (value := getattr_static(cls, name)) is not trait:  # as in `beta = 3.0`, or a mixin
                if hasattr(value, "__get__"):
                    raise InputError(f"{cls.__name__}.{name} is a trait; assign to it in `step`")
                setattr(cls, name, trait.with_default(value))
        cls.kind = kind.lower() if kind else cls.kind
        WORKER_KINDS.add(kind, cls)


@per_class
def traits_of(kind: type[Kind]) -> dict[str, Trait]:
    """A kind's traits by name, the advanced ones last."""
    return dict(sorted(_declared(kind).items(), key=lambda named: named[1].advanced))


def trait_named(kind: type[Kind], name: str) -> Trait:
    traits = traits_of(kind)
    if name not in traits:
        raise InputError(f"{kind.__name__} has no trait {name!r}; {nearest(name, traits)}")
    return traits[name]


class WorkerTraits(Kind):
    pace = Trait(
        1.0, "Time on a question, as a multiple of task.seconds", positive=True, advanced=True
    )
    reservation_wage = Trait(
        Lognormal(median=1.38, sigma=1.0),
        "What an hour is worth to the worker, for [labour] and [effort]",
        low=0,
        advanced=True,
    )


class KnowingTraits(WorkerTraits):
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


class CheatTraits(WorkerTraits):
    pace: Any = 0.25


class ProspectTraits(WorkerTraits):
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


class HonestTraits(KnowingTraits, ProspectTraits, kind="honest"):
    """Answers a question when confidence in it is above the worker's own threshold t*."""

    skill = Trait(
        Uniform(low=0.7, high=0.9),
        "Confidence in a question is drawn from U(0.5, skill)",
        low=0.5,
        high=1,
    )


class SpammerTraits(CheatTraits, ProspectTraits, kind="spammer"):
    """Knows nothing, so guesses everything or skips everything."""

    strategy = Choice(
        "choose", "guess", "skip", doc="Choose by prospect theory, or be forced into one type"
    )


class StatisticalTraits(KnowingTraits, kind="statistical"):
    """The papers' abstract honest worker, who ignores the pay."""

    skip = Trait(0.5, "Chance of skipping a question", low=0, high=1)
    accuracy = Trait(0.75, "Chance that an answer is right", low=0, high=1)
    redraw = Choice(
        "worker", "question", doc="Draw skip and accuracy once per worker, or for every question"
    )


class MimicTraits(CheatTraits, kind="mimic"):
    """Guesses, but skips as often as honest workers did in the last round."""


class LearnerTraits(CheatTraits, kind="learner"):
    """Guesses, and finds its best-paying skip rate from its own earnings."""


class ColluderTraits(CheatTraits, kind="colluder"):
    """Shares each answer with the rest of its group."""

    accuracy = Trait(0.0, "Chance that an answer is right; 0 is wrong on purpose", low=0, high=1)
    sharing = Trait(1.0, "Chance of giving the group's answer instead of its own", low=0, high=1)
    skip = Trait(0.0, "Chance of skipping a question", low=0, high=1)

"""Pc without simulation: eqs. 12 and 19, for any weights that depend on n."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion import FUSION_RULES
from crowdabm.rules.fusion.counts import CountRule, Forced, held
from crowdabm.rules.theory.attempts import attempts
from crowdabm.rules.theory.vote import Vote

MAX_WORKERS = 10_000_000
MAX_QUESTIONS = 30
TOLERANCE = 1e-4
"""`exact_pc` is never further than this from eq. 12."""

Weights = str | Sequence[float] | Floats


class Bounded(NamedTuple):
    pc: float
    error: float
    """Eq. 12 lies within this distance of `pc`."""


def exact_pc(
    *,
    workers: int,
    skippers: int = 0,
    guessers: int = 0,
    questions: int,
    skip: float,
    accuracy: float,
    weights: Weights = "aspt",
) -> float:
    """Eq. 12: the chance that every question's weighted vote comes out right, to within 1e-4.

    `workers` counts all sheets of a task, the spammers' too. `skip` and `accuracy` are the honest
    workers' m and μ. `weights` is a fusion rule's name, or the weights for n = 1 to `questions`.
    Where the likely totals are few enough to list, as in the papers, the error is about 1e-9.
    """
    return bounded_pc(workers, skippers, guessers, questions, skip, accuracy, weights).pc


def bounded_pc(
    workers: int,
    skippers: int,
    guessers: int,
    questions: int,
    skip: float,
    accuracy: float,
    weights: Weights = "aspt",
) -> Bounded:
    """`exact_pc`, with the bound on its error that was proved along the way."""
    vote = _vote(workers, skippers, guessers, questions, skip, accuracy, weights)
    for chance, error in attempts(vote):
        pc = min(max(chance, 0.0), 1.0) ** questions
        low, high = max(chance - error, 0.0) ** questions, min(chance + error, 1.0) ** questions
        if (reach := max(high - pc, pc - low)) <= TOLERANCE:
            return Bounded(pc, reach)
    raise InputError(
        f"these weights leave too many near-ties to give Pc within {TOLERANCE:g}; "
        "round them, or use asymptotic_pc"
    )


def asymptotic_pc(
    *,
    workers: int,
    skippers: int = 0,
    guessers: int = 0,
    questions: int,
    skip: float,
    accuracy: float,
    weights: Weights = "aspt",
) -> float:
    """Eq. 19, the normal approximation to `exact_pc`, with eq. 18's mean and variance corrected."""
    vote = _vote(workers, skippers, guessers, questions, skip, accuracy, weights)
    mean, deviation = vote.moments()
    chance = ndtr(mean / deviation) if deviation else (1 + np.sign(mean)) / 2
    return float(chance**questions)


def covered_rules() -> list[str]:
    """The fusion rules that the formulas describe."""
    return [
        name
        for name, rule in FUSION_RULES.items()
        if rule is Forced or (rule.weigh is CountRule.weigh and rule.ballots is CountRule.ballots)
    ]


def rule_weights(name: str, questions: int, workers: int, belief: Estimate) -> Floats:
    """A count rule's weights for n = 0 to N. As in the market, μ is held to at least ½."""
    rule: Any = FUSION_RULES[name]
    return rule.by_count(questions, float(workers), held(belief))


def _vote(
    workers: int,
    skippers: int,
    guessers: int,
    questions: int,
    skip: float,
    accuracy: float,
    weights: Weights,
) -> Vote:
    """Check the arguments, and describe the vote on one question (eqs. 32 and 34)."""
    workers = int(_number("workers", workers, 1, MAX_WORKERS, whole=True))
    skippers = int(_number("skippers", skippers, 0, workers, whole=True))
    guessers = int(_number("guessers", guessers, 0, workers, whole=True))
    questions = int(_number("questions", questions, 1, MAX_QUESTIONS, whole=True))
    skip, accuracy = _number("skip", skip, 0, 1), _number("accuracy", accuracy, 0, 1)
    if (honest := workers - skippers - guessers) < 0:
        raise InputError(f"skippers and guessers make {workers - honest:,} of {workers:,} workers")

    if isinstance(weights, str):
        name, covered = weights.strip().lower(), covered_rules()
        if name not in covered:
            hint = f"choose from {', '.join(covered)}"
            raise InputError(f"weights: {name!r} is not a rule that weighs by n alone; {hint}")
        if FUSION_RULES[name] is Forced:  # a plain majority, in which every skip is a guess
            guessers, skip, accuracy = guessers + skippers, 0.0, skip / 2 + (1 - skip) * accuracy
            weights = np.ones(questions)
        else:
            crowd = Estimate(skip, accuracy, float(skippers), float(guessers))
            weights = rule_weights(name, questions, workers, crowd)
    by_count = _checked_weights(weights, questions)

    answers_with = [
        math.comb(questions - 1, n - 1) * (1 - skip) ** n * skip ** (questions - n)
        for n in range(1, questions + 1)
    ]
    return Vote.of(honest, guessers, by_count.tolist(), answers_with, accuracy)


def _number(name: str, value: Any, low: int, high: int, whole: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high) or (whole and value % 1):
        kind = "whole number" if whole else "number"
        raise InputError(f"{name} must be a {kind} from {low} to {high:,}, not {value!r:.60}")
    return float(value)


def _checked_weights(weights: Any, questions: int) -> Floats:
    """The weights for n = 1 to N. One for n = 0 may come first, and plays no part."""
    try:
        table = np.asarray(weights, float)
    except TypeError, ValueError:
        table = np.empty(0)
    if table.shape not in ((questions,), (questions + 1,)):
        raise InputError(
            f"weights must be a rule's name, or {questions} numbers for n = 1 to {questions}"
        )
    if not np.isfinite(table[-questions:]).all():
        raise InputError("weights must be finite")
    return table[-questions:]

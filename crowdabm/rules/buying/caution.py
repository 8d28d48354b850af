"""How far a rule's weights can be believed, learnt with no truth but the gold's.

On a question of clarity x, an answer of weight w is e^(x·w) times as likely to give the option that
the question points to as any one other. x is normal over the questions. All is fitted by its
likelihood, which is the same whenever the buying stopped, so stopping early biases nothing.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from crowdabm.rules.arrays import Floats, Ints, Values, jitable

CLARITIES = np.r_[0, np.geomspace(0.03, 10, 45)]
SCALES, SPREADS = np.geomspace(0.05, 5, 72), np.array([0, 0.2, 0.3, 0.4, 0.55, 0.8])
"""The means of x that are weighed, and its standard deviations as shares of the mean."""
TRUSTS, TRAPS = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.2]), np.r_[0, np.geomspace(0.005, 0.4, 11)]
"""What gold may show beyond that: the share of the log-odds that holds, and of questions that
point to a wrong option. Agreement cannot show either."""
LEAST_TRUST = 0.7
"""Only gold lowers it further."""
RIVALS = 4
"""So many of a question's options are told apart. The others count as not given."""
MEMORY = 6000
"""Evidence fades by a factor of e over this many questions."""
SURPRISE = 7.0
"""The log-likelihood ratio at which a round is so unlike the past that the past is dropped."""
FIRST_LESSON, LESSON = 1024, 192
"""The questions that are studied in a round: until the memory is full, and then."""


class Ballots(NamedTuple):
    """Some questions' answers, summed."""

    support: Floats
    """(questions, options): the weight for each."""
    squares: Floats
    """By question: the sum of the squared weights."""

    @classmethod
    def of(cls, item: Ints, label: Ints, weight: Floats, items: int, options: int) -> Ballots:
        """The three broadcast, with an entry for each answer. A label of -1 is a skip."""
        weight = weight * (label >= 0)
        if options == 2:
            label, weight = label ^ (weight < 0), abs(weight)
        cell, weight = (item * options + label.clip(min=0)).ravel(), weight.clip(min=0).ravel()
        support: Values = np.bincount(cell, weight, items * options)
        squares: Values = np.bincount(cell // options, weight**2, items)
        return cls(support.reshape(items, options), squares)


class Lessons(NamedTuple):
    """The log-likelihood of each hypothesis, from so many questions."""

    logs: Values = np.zeros(1)
    seen: int = 0

    def after(self, logs: Floats, questions: int) -> Lessons:
        """A rule's first weights are soon outdated, so early lessons fade fast."""
        seen = self.seen + questions
        past = self.logs * (self.seen / max(seen, 1)) ** 3 * math.exp(-questions / MEMORY)
        if past.max() + logs.max() - (past + logs).max() > SURPRISE:
            return Lessons(logs, questions)
        return Lessons(past + logs, seen)


@jitable
def odds_factor(squares: Values, first: float, shared: float) -> Values:
    """What turns a question's weights into log-odds. Shared error outlasts many answers."""
    return first / (1 + shared * squares)


@jitable
def trapped(chance: Values, traps: Values, options: int) -> Values:
    """An option's chance of being right, given that of the question's pointing to it."""
    return traps / (options - 1) + chance * (1 - traps * options / (options - 1))


class Caution:
    def __init__(self, options: int) -> None:
        self.options = options
        self.scale, self.spread, self.trust, self.traps = 1.0, 0.0, 1.0, 0.0
        """The best guesses among `SCALES`, `SPREADS`, `TRUSTS` and `TRAPS`."""
        self._on_real = self._on_gold = Lessons()

    @property
    def appetite(self) -> int:
        """How many questions to study."""
        wanted = FIRST_LESSON if self._on_real.seen < MEMORY else LESSON
        return min(wanted, max(2**17 // self.options, 16))

    @property
    def wants_gold(self) -> bool:
        """Whether it has seen too little to tell if questions mislead."""
        return self._on_gold.seen < FIRST_LESSON

    def is_new_to(self, questions: int) -> bool:
        """Whether a round of so many would change it enough to be studied as it is bought."""
        return self._on_real.seen < 2 * min(questions, self.appetite)

    @property
    def worth(self) -> tuple[float, float]:
        """The arguments of `odds_factor`."""
        shared = (self.scale * self.spread / self.options) ** 2 * (self.options - 1)
        return self.trust * self.scale, shared

    def study(self, real: Ballots, prior: Floats, gold: Ballots, truth: Ints, keep: bool) -> None:
        """`prior` is like `real.support`. Unless `keep`, these sheets will be studied again."""
        on_real = self._on_real.after(_of_agreement(real, prior), len(prior))
        belief = _normalised(on_real.logs - np.log(SCALES)[:, None] ** 2 - 3 * (SPREADS > 0))
        mean, square = np.log(SCALES) ** [[1], [2]] @ belief.sum(axis=1)
        # While the scale is in doubt it is taken low, which buys the second answers that show it.
        self.scale = math.exp(mean - 4 * (square - mean**2))
        self.spread, self.trust = _unless_usual(belief.sum(axis=0), SPREADS), 1.0
        on_gold = self._on_gold.after(self._of_gold(gold, truth), len(truth))
        belief = _normalised(on_gold.logs - 3 * (TRUSTS < 1)[:, None] - 3 * (TRAPS > 0))
        trust = _unless_usual(belief.sum(axis=1), TRUSTS)
        self.traps = _unless_usual(belief.sum(axis=0), TRAPS)
        # Where questions differ, more mislead than a normal tail has it. Scarce gold misses that.
        self.trust = min(trust, max(1 - self.spread, LEAST_TRUST))
        if keep:
            self._on_real, self._on_gold = on_real, on_gold

    def _of_gold(self, gold: Ballots, truth: Ints) -> Floats:
        """(trusts, traps)"""
        lead = np.subtract(gold.support.T, gold.support[np.arange(len(truth)), truth], order="C")
        lead = lead * odds_factor(gold.squares, *self.worth)
        pointed = 1 / np.exp((TRUSTS[:, None, None] * lead).clip(-30, 30)).sum(axis=1)
        return np.log(trapped(pointed[:, None], TRAPS[:, None], self.options)).sum(axis=2)


def _of_agreement(real: Ballots, prior: Floats) -> Floats:
    """(scales, spreads). Unequal weights are taken as equal ones with the same two sums."""
    (support, squares), options = real, prior.shape[1]
    total, clarity = support.sum(axis=1) + 1e-9, CLARITIES[:, None].astype(np.float32)
    if options > RIVALS:
        top = np.argpartition(-support, RIVALS)[:, :RIVALS]
        support, prior = (np.take_along_axis(each, top, 1) for each in (support, prior))
        support = np.column_stack([support, 0 * total])
        prior = np.column_stack([prior, (1 - prior.sum(axis=1)).clip(min=0)])
    most, typical = support.max(axis=1), (squares + 1e-9) / total
    gaps, shares, usual, answers, missed = (
        np.ascontiguousarray(each, np.float32)
        for each in (support.T - most, prior.T, typical, total / typical, total - most)
    )
    logs = np.log((shares[:, None] * _exp(clarity * gaps[:, None])).sum(axis=0) + 1e-30)
    logs -= clarity * missed + answers * np.log(1 + (options - 1) * _exp(-clarity * usual))
    chances = _mixtures() @ _exp(logs - logs.max(axis=0))
    return np.log(chances, out=chances).sum(axis=1).reshape(len(SCALES), -1).astype(float)


@cache
def _mixtures() -> Floats:
    """(scales × spreads, clarities): the questions' shares, whichever way they point."""
    steps, normal = np.arange(len(CLARITIES)), ndtri((np.arange(101) + 0.5) / 101)
    place = np.interp(
        abs(SCALES[:, None, None] * (1 + SPREADS[:, None] * normal)), CLARITIES, steps
    )
    shares = (1 - abs(place[..., None] - steps)).clip(min=0).mean(axis=2)
    return shares.reshape(-1, len(steps)).astype(np.float32)


def _exp(logs: Floats) -> Floats:
    """Numbers too small for single precision would slow all that follows."""
    return np.exp(np.maximum(logs, -40))


def _unless_usual(belief: Floats, values: Floats) -> float:
    """The first value while it is likelier than not, and otherwise the mean."""
    return float(values[0] if belief[0] > 0.5 else belief @ values)


def _normalised(logs: Floats) -> Floats:
    belief = _exp(logs - logs.max())
    return belief / belief.sum()

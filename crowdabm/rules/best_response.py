"""What a worker can expect from a payment rule, and the plan that it settles on."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from crowdabm.rules.arrays import Floats, Values, jitable, kernel, loop
from crowdabm.rules.payment.rule import PaymentRule, stakes_in
from crowdabm.rules.prospect import option_thresholds

GRID = 257
"""The outlook is tabled at so many skip rates, and as many accuracies."""
CUT_OFFS, HALVINGS = 32, 10
EDGE = 1e-6
"""To answer all or nothing is weighed this near it, where what is at stake has not yet vanished."""


class PeerView(NamedTuple):
    """The share that a question earns under a peer rule, given how the peers have played."""

    skip: float
    right: float
    wrong: float
    guess: float
    constant: float


class Prospects:
    """`difficulty` holds equally likely ones of the questions that are paid on.

    `commonest` is the chance that the constant answer is right on one.
    """

    def __init__(
        self,
        payment: PaymentRule,
        chance: float,
        difficulty: Floats,
        commonest: float,
        peers: PeerView | None = None,
    ) -> None:
        self.payment, self.chance, self.commonest, self.peers = payment, chance, commonest, peers
        values, counts = np.unique(difficulty, return_counts=True)
        misleads = (values > 1) & (not peers)
        self._hardness = np.array([abs(1 - values), misleads, counts / counts.sum()])
        matters = payment.terms.max > payment.terms.min
        self.stakes = matters * (stakes_in(np.array(peers[:3])) if peers else payment.stakes())
        """(options, 2): an answer's gain and loss against a skip, on an otherwise right sheet."""
        is_on_gold = bool(matters and payment.gold and not peers)
        self.depends_on_plan = is_on_gold and not payment.defines("stakes")

    def chances(self, thresholds: Values, skill: Floats) -> Floats:
        """(outcomes, workers), indexed like a mark, when confidence is U(chance, skill)."""
        thresholds = np.broadcast_to(thresholds, (self.payment.options, len(skill))).copy()
        chances = np.empty((2 * len(thresholds) + 1, len(skill)))
        _fill(chances, thresholds, np.array(skill, float), self.chance, self._hardness)
        return chances

    def pay(self, chances: Floats) -> Floats:
        """The mean for a sheet."""
        payment = self.payment
        if self.peers:
            return payment.money(np.array(self.peers[:3]) @ chances)
        if payment.defines("expected_share"):
            return payment.money(payment.expected_share(chances))
        if payment.options > 1 or not payment.gold:
            return payment.money(PaymentRule.expected_share(payment, chances))
        return payment.money(_shares(self._outlooks, chances))

    def diluted(self, pay: Values, unchecked: Values) -> Values:
        """For one who spends this share of its time on sheets without gold, which earn the most."""
        return pay if self.peers else pay + unchecked * (self.payment.most - pay)

    def blind_pay(self, answering: Values, is_constant: bool = False) -> Values:
        """For one who does not look, and answers this share of the questions at the best level."""
        answering, options = np.atleast_1d(np.asarray(answering, float)), self.payment.options
        if self.peers:
            answer = self.peers.constant if is_constant else self.peers.guess
            return self.payment.money(self.peers.skip + answering * (answer - self.peers.skip))
        right, pays = self.commonest if is_constant else self.chance, []
        for option in range(1, options + 1):
            chances = np.zeros((2 * options + 1, len(answering)))
            chances[0], chances[option] = 1 - answering, answering * right
            chances[-option] = answering * (1 - right)
            pays.append(self.pay(chances))
        return np.max(pays, axis=0)

    def thresholds(self, skill: Any, alpha: Values, beta: Values, delta: Values) -> Floats:
        """(options, workers): a plan whose own stakes call for it. Of several, the best paid.

        `skill` is a function that gives it, since most rules need none.
        """
        if not self.depends_on_plan:
            found = option_thresholds(self.stakes, alpha, beta, delta)
            return found.reshape(len(found), -1)
        skill, *traits = np.array(np.broadcast_arrays(skill(), alpha, beta, delta), float)
        if self.payment.options > 1:
            return self._by_turns(skill, *traits)
        reach, found = (skill - self.chance) * self._hardness[0].max(), np.empty((3, len(skill)))
        workers = np.array([skill, reach, traits[0], np.log(traits[1]), traits[2]])
        _best_cut_offs(workers, self.chance, self._hardness, self._outlooks, found)
        cut_off, gain, loss = found
        (exact,) = option_thresholds(np.array([[gain, loss]]).clip(0), *traits)
        # The formula also says how far beyond the worker's range of confidence its threshold lies.
        is_alike = abs(exact.clip(self.chance, skill) - cut_off.clip(self.chance, skill)) < 1e-3
        is_alike &= (exact < self.chance) == (cut_off < self.chance)
        return np.where(is_alike, exact, cut_off)[None]

    def _by_turns(self, skill: Floats, *traits: Floats) -> Floats:
        """With levels: respond to one's own last plan, from several first ones."""
        plans = []
        for first in (0.0, 0.5, 0.98):
            plan = self.chance + first * (skill - self.chance)
            chances = self.chances(plan, skill)
            for _ in range(12):
                plan = option_thresholds(stakes_in(self.payment.outlook(chances)), *traits)
                chances = (chances + self.chances(plan, skill)) / 2
            plans.append(plan)
        best = np.argmax([self.pay(self.chances(plan, skill)) for plan in plans], axis=0)
        return np.choose(best, plans)

    @cached_property
    def _outlooks(self) -> Floats:
        """(skip rate, accuracy, outcome): `PaymentRule.outlook` for one option, on a grid."""
        (_, right, wrong), shares = self.payment.other_gold
        others, grid = self.payment.gold - 1, np.linspace(0, 1, GRID)[:, None]
        answered, scoring = np.arange(others + 1), _binomial(right, right + wrong, grid)
        of_each = (right + wrong)[:, None] == answered
        by_answered = np.array([(scoring * share) @ of_each for share in shares])
        return (by_answered @ _binomial(answered, others, 1 - grid).T).T.copy()


def _binomial(hits: Values, tries: Values, chance: Floats) -> Floats:
    ways = gammaln(tries + 1) - gammaln(hits + 1) - gammaln(tries - hits + 1)
    return np.exp(ways + xlogy(hits, chance) + xlog1py(tries - hits, -chance))


@jitable
def _above(threshold: float, skill: float, chance: float, hardness: Floats) -> tuple[float, float]:
    """The chance of being surer than the threshold, and of being that and right."""
    taken = right = 0.0
    for kind in range(hardness.shape[1]):
        top = chance + max((skill - chance) * hardness[0, kind], 1e-12)
        edge = min(max(threshold, chance), top)
        share, mean = hardness[2, kind] * (top - edge) / (top - chance), (edge + top) / 2
        taken += share
        right += share * ((1 - mean) * chance / (1 - chance) if hardness[1, kind] else mean)
    return min(taken, 1.0), right


@loop
def _fill(chances: Floats, plans: Floats, skill: Floats, chance: float, hardness: Floats) -> None:
    for worker in range(len(skill)):
        bolder = bolder_right = 0.0
        for option in range(len(plans), 0, -1):
            taken, right = _above(plans[option - 1, worker], skill[worker], chance, hardness)
            chances[option, worker] = max(right - bolder_right, 0.0)
            chances[-option, worker] = max(taken - bolder - chances[option, worker], 0.0)
            bolder, bolder_right = taken, right
        chances[0, worker] = 1 - bolder


@jitable
def _weigh(outlooks: Floats, taken: float, right: float) -> tuple[float, float, float]:
    """The mean share, gain and loss of one who answers and is right with these chances."""
    x, y = (1 - taken) * (GRID - 1), min(right / max(taken, 1e-300), 1.0) * (GRID - 1)
    row, column = min(int(max(x, 0.0)), GRID - 2), min(int(y), GRID - 2)
    skip = gain = loss = 0.0
    for down in range(2):
        for across in range(2):
            weight = abs(1 - down - (x - row)) * abs(1 - across - (y - column))
            if_skipped = outlooks[row + down, column + across, 0]
            skip += weight * if_skipped
            gain += weight * _beyond_rounding(outlooks[row + down, column + across, 1], if_skipped)
            loss += weight * _beyond_rounding(if_skipped, outlooks[row + down, column + across, 2])
    return skip + right * gain - (taken - right) * loss, gain, loss


@jitable
def _beyond_rounding(one: float, other: float) -> float:
    return one - other if abs(one - other) > 1e-12 * (one + other) else 0.0


@kernel
def _shares(outlooks: Floats, chances: Floats) -> Floats:
    shares = np.empty(chances.shape[1])
    for worker in range(len(shares)):
        shares[worker] = _weigh(outlooks, 1 - chances[0, worker], chances[1, worker])[0]
    return shares


@loop
def _best_cut_offs(
    traits: Floats, chance: float, hardness: Floats, outlooks: Floats, found: Floats
) -> None:
    """Find each worker's cut-off, 0 to answer all and 1 none, and the gain and loss under it.

    A plan holds where the worker, at its cut-off, turns from skipping to answering.
    """
    for worker in range(traits.shape[1]):
        skill, reach, best = traits[0, worker], traits[1, worker], -np.inf
        alpha, log_beta, delta = traits[2, worker], traits[3, worker], traits[4, worker]
        own = skill, reach, alpha, log_beta, delta, chance, hardness, outlooks
        steps, before, last = CUT_OFFS if reach > 1e-9 else 1, False, 0.0
        for step in range(steps + 2):  # and one past the last, where to skip all holds
            place = min(max(step / steps, EDGE), 1 - EDGE)
            answers, share, gain, loss = _at_cut_off(place, own)
            holds, cut_off = (answers or step > steps) and not before, min(1.0 * step, 1.0)
            if holds and 0 < step <= steps and steps > 1:
                low, high = last, place
                for _ in range(HALVINGS):
                    middle = (low + high) / 2
                    is_above, share, gain, loss = _at_cut_off(middle, own)
                    low, high = (low, middle) if is_above else (middle, high)
                    cut_off = chance + middle * reach
            elif holds and step == steps:  # one who knows nothing takes the better end
                _, best, gained, lost = _at_cut_off(EDGE, own)
                found[0, worker], found[1, worker], found[2, worker] = 0.0, gained, lost
            if holds and share > best * (1 + 1e-9):
                best = share
                found[0, worker], found[1, worker], found[2, worker] = cut_off, gain, loss
            before, last = answers, place


@jitable
def _at_cut_off(place: float, worker: Any) -> tuple[bool, float, float, float]:
    """With a cut-off at this place in its range: whether it would answer there, and `_weigh`."""
    skill, reach, alpha, log_beta, delta, chance, hardness, outlooks = worker
    cut_off, taken, right = chance + place * reach, 1 - place, (1 - place) * chance
    if reach > 1e-9:
        taken, right = _above(cut_off, skill, chance, hardness)
    share, gain, loss = _weigh(outlooks, taken, right)
    if gain == 0 or loss == 0 or (gain > 0) != (loss > 0):
        return loss <= 0 <= gain, share, gain, loss
    lead = alpha * math.log(cut_off / (1 - cut_off)) + delta * math.log(gain / loss)  # eq. 21
    return lead > log_beta if gain > 0 else lead < -log_beta, share, gain, loss

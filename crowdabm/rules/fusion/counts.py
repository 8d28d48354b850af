"""The papers' rules, which weigh a sheet by its number of answers."""

import math

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Keys, Marks, Values, kernel, loop
from crowdabm.rules.codebook import SKIPPED
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets


def held(estimate: Estimate, options: int = 2) -> Estimate:
    """For weights, μ is held between chance and 1."""
    if 1 / options <= estimate.accuracy <= 1:
        return estimate
    return estimate._replace(accuracy=min(max(estimate.accuracy, 1 / options), 1.0))


class CountRule(FusionRule):
    """A rule of the papers: a sheet's weight depends only on n, its number of answers.

    One K-way question leaves n nothing to tell, so there it depends on whether the sheet is full.
    """

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        """The weights for n = 0 to N, given `workers` sheets per task."""
        raise NotImplementedError

    @staticmethod
    def if_full(length: int, options: int, workers: float, estimate: Estimate) -> float:
        """The weight of a K-way answer whose sheet skips nothing, where another's is 1."""
        return 1.0

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        if math.isnan(estimate.skip_rate + estimate.accuracy):
            return np.ones(len(sheets))
        workers, estimate = len(sheets) / sheets.tasks, held(estimate, sheets.options)
        if sheets.options > 2:
            full = self.if_full(sheets.length, sheets.options, workers, estimate)
            return sheets.spread(np.where(sheets.is_full, full, 1.0))
        weights = self.by_count(sheets.questions, workers, estimate)
        return sheets.spread(weights.take(sheets.patterns.answered))


class Aspt(CountRule, name="aspt"):
    """Eq. 8: μ⁻ⁿ, lowered for full sheets by as much as the guessers are thought to crowd them."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        skip_rate, accuracy, skippers, guessers = estimate
        honest = workers - skippers - guessers
        if not honest > 0:
            return np.ones(questions + 1)
        _equation_8(weights := np.empty(questions + 1), honest, guessers, skip_rate, accuracy)
        return weights

    @staticmethod
    def if_full(length: int, options: int, workers: float, estimate: Estimate) -> float:
        skip_rate, accuracy, skippers, guessers = estimate
        honest = (workers - skippers - guessers) * accuracy * (1 - skip_rate) ** length
        return honest / (honest + guessers / options) if honest > 0 else 1.0


@loop
def _equation_8(weights: Floats, honest: float, guessers: float, skip: float, mu: float) -> None:
    for n in range(len(weights)):
        crowding = guessers / (2 - 2 * skip) ** n if n == len(weights) - 1 and guessers else 0.0
        weights[n] = 1 / (honest * mu**n + crowding)


class Oblivious(CountRule, name="oblivious"):
    """μ⁻ⁿ, as if there were no spammers."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        return estimate.accuracy ** -np.arange(questions + 1.0)


class Exclude(CountRule, name="exclude"):
    """μ⁻ⁿ, with every full sheet thrown away."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        weights = Oblivious.by_count(questions, workers, estimate)
        weights[questions] = 0.0
        return weights

    @staticmethod
    def if_full(length: int, options: int, workers: float, estimate: Estimate) -> float:
        return 0.0


class Majority(CountRule, name="majority"):
    """One vote per answer; skips are ignored."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        return np.ones(questions + 1)


class Forced(FusionRule, name="forced"):
    """The papers' conventional majority vote: every skip becomes a guess."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return np.ones(len(sheets))

    def ballots(self, sheets: Sheets, ties: Keys) -> Values:
        if sheets.options > 2:
            keys = ties.take(sheets.task) + sheets.worker * draws.STRIDE
            guesses = draws.integers(keys, draws.STRIDE, sheets.options).astype(sheets.labels.dtype)
            was_asked = True if sheets.asked is None else sheets.asked[0]
            return np.where((sheets.labels == SKIPPED) & was_asked, guesses, sheets.labels)
        filled = _fill_skips(sheets.votes, sheets.task, sheets.worker, ties)
        return filled if sheets.asked is None else filled * sheets.asked[: sheets.questions]


@kernel
def _fill_skips(votes: Marks, task: Ints, worker: Ints, ties: Keys) -> Marks:
    coins, filled = np.empty(len(task), np.uint32), np.empty_like(votes)
    for question in range(len(votes)):
        bit = question & 31
        if not bit:
            for sheet in range(len(task)):
                author = np.uint64(worker[sheet] + 1 + (question << 32))
                coins[sheet] = draws.mix(ties[task[sheet]] + author * draws.STRIDE)
        for sheet in range(len(task)):
            vote = votes[question, sheet]
            filled[question, sheet] = vote if vote else 2 * (coins[sheet] >> bit & 1) - 1
    return filled

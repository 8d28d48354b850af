"""The papers' rules, which weigh a sheet by its number of answers."""

import math

import numpy as np

from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Keys, Marks, kernel
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets


def held(estimate: Estimate) -> Estimate:
    """For weights, μ is held to [0.5, 1]."""
    skip_rate, accuracy, skippers, guessers = estimate
    return Estimate(skip_rate, min(max(accuracy, 0.5), 1.0), skippers, guessers)


class CountRule(FusionRule):
    """A rule of the papers: a sheet's weight depends only on n, its number of answers."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        """The weights for n = 0 to N, given `workers` sheets per task."""
        raise NotImplementedError

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        if math.isnan(estimate.skip_rate + estimate.accuracy):
            return np.ones(len(sheets))
        weights = self.by_count(sheets.questions, len(sheets) / sheets.tasks, held(estimate))
        return sheets.spread(weights.take(sheets.patterns.answered))


class Aspt(CountRule, name="aspt"):
    """Eq. 8: μ⁻ⁿ, lowered for full sheets by as much as the guessers are thought to crowd them."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        skip_rate, accuracy, skippers, guessers = estimate
        honest = workers - skippers - guessers
        if not honest > 0:
            return np.ones(questions + 1)
        return _equation_8(questions, honest, guessers, skip_rate, accuracy)


@kernel
def _equation_8(
    questions: int, honest: float, guessers: float, skip_rate: float, accuracy: float
) -> Floats:
    weights = np.empty(questions + 1)
    for n in range(questions + 1):
        crowding = guessers / (2 - 2 * skip_rate) ** n if n == questions and guessers else 0.0
        weights[n] = 1 / (honest * accuracy**n + crowding)
    return weights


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


class Majority(CountRule, name="majority"):
    """One vote per answer; skips are ignored."""

    @staticmethod
    def by_count(questions: int, workers: float, estimate: Estimate) -> Floats:
        return np.ones(questions + 1)


class Forced(FusionRule, name="forced"):
    """The papers' conventional majority vote: every skip becomes a coin flip."""

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return np.ones(len(sheets))

    def ballots(self, sheets: Sheets, ties: Keys) -> Marks:
        return _fill_skips(sheets.votes, sheets.task, sheets.worker, ties)


@kernel
def _fill_skips(votes: Marks, task: Ints, worker: Ints, ties: Keys) -> Marks:
    coins = np.empty(len(task), np.uint32)
    for sheet in range(len(task)):
        coins[sheet] = draws.mix(ties[task[sheet]] + np.uint64(worker[sheet] + 1) * draws.STRIDE)
    filled = np.empty_like(votes)
    for bit in range(len(votes)):
        for sheet in range(len(task)):
            vote = votes[bit, sheet]
            filled[bit, sheet] = vote if vote else 2 * (coins[sheet] >> bit & 1) - 1
    return filled

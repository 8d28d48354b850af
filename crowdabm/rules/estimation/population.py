"""A crowd of workers who differ, as shares of a grid of skip rates and accuracies."""

import math
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from crowdabm.rules.arrays import Floats, Ints, Values, jitable, summing_loop
from crowdabm.rules.sheets import Sheets

SKIP_RATES = np.array([0, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 1])
ACCURACIES = np.array([0.02, 0.2, 0.35, *np.arange(0.5, 0.96, 0.05), 0.995])
"""On yes/no questions; see `rescaled`."""

MEMORY_SHEETS, MEMORY_ROUNDS = 20_000, 200
"""Evidence fades by a factor of e over this many sheets or rounds, whichever comes first."""
PRIOR_SHEETS = 8.0


@jitable
def rescaled(accuracy: Values, options: int) -> Values:
    """The accuracy that lies as far from chance, towards 0 or 1, as this yes/no one does."""
    return accuracy + (2 / options - 1) * (0.5 - abs(accuracy - 0.5))


def _prior() -> Floats:
    """Sheets imagined before any is seen: mostly fair workers, some guessers, few liars."""
    by_accuracy = np.exp(-0.5 * ((ACCURACIES - 0.73) / 0.11) ** 2) + 0.003
    sheets = np.outer(np.ones(len(SKIP_RATES)), by_accuracy)
    sheets[0, ACCURACIES == 0.5] += 0.1 * sheets.sum()
    return PRIOR_SHEETS * sheets / sheets.sum()


PRIOR = _prior()


class Evidence(NamedTuple):
    """Sheets by pattern: questions answered, and scored answers that were right and wrong."""

    answered: Ints
    """Plus the questions that were left out, times one more than a whole sheet's length."""
    right: Ints
    wrong: Ints
    sheets: Floats

    @classmethod
    def on_gold(cls, sheets: Sheets) -> Evidence:
        answered, right, wrong, count, _ = sheets.patterns
        answered = answered + right + wrong
        if sheets.asked is not None:
            answered += (sheets.length - sheets.lengths) * (sheets.length + 1)
        return cls(answered, right, wrong, count.astype(float))


class Population:
    """The grid's shares, fitted by EM to the recent rounds' evidence."""

    def __init__(self, sheets: Sheets) -> None:
        self.layout = sheets.layout
        self.accuracies = rescaled(ACCURACIES, sheets.options)
        self.shares = PRIOR / PRIOR.sum()
        """(skip rates, accuracies)."""
        self.memory = Evidence._make([*np.empty((3, 0), int), np.empty(0)])
        self.kept = 1.0
        """The share of the past that the latest round left."""
        counts = np.arange(sheets.length + 1)[:, None]
        lengths = [sheets.length] if sheets.asked is None else range(sheets.length, 0, -1)
        self._skipping = np.vstack(
            [(1 - SKIP_RATES) ** counts * SKIP_RATES ** (n - counts).clip(0) for n in lengths]
        )
        """(answered, skip rates): the chance of one way to answer that many."""
        self._all_right, self._all_wrong = self.accuracies**counts, (1 - self.accuracies) ** counts

    def after(self, evidence: Evidence) -> Self:
        """A copy with the memory faded, a round added, and the shares refitted."""
        new, past = copy(self), self.memory
        new.kept = math.exp(-max(evidence.sheets.sum() / MEMORY_SHEETS, 1 / MEMORY_ROUNDS))
        new.memory = _merged(past._replace(sheets=past.sheets * new.kept), evidence)
        new._fit()
        return new

    def accuracy(self, answered: Ints, right: Ints, wrong: Ints) -> Floats:
        """The posterior mean accuracy of the author of each pattern."""
        posterior = (self._skipping @ self.shares).take(answered, axis=0)
        posterior *= self.scoring(right, wrong)
        return posterior @ self.accuracies / posterior.sum(axis=1)

    def scoring(self, right: Ints, wrong: Ints) -> Floats:
        """(patterns, accuracies): the chance of one way to score so."""
        return self._all_right.take(right, axis=0) * self._all_wrong.take(wrong, axis=0)

    def _fit(self) -> None:
        """Many patterns get fewer steps: they say more each, and the next round carries on."""
        answered, right, wrong, sheets = self.memory
        self.shares, steps = self.shares.copy(), max(80_000 // max(len(sheets), 40), 10)
        scratch = np.empty((2, len(self._skipping), len(ACCURACIES)))
        patterns = answered, self.scoring(right, wrong), sheets, sheets.sum() + PRIOR_SHEETS
        _climb(self.shares, self._skipping, *patterns, scratch, steps)


def after_gold(past: Population | None, sheets: Sheets) -> Population:
    """It starts afresh with a new layout. Those who have had the same past share one fit."""
    past = past if past and past.layout == sheets.layout and len(past.memory.sheets) else None
    if past not in sheets.fits:
        sheets.fits[past] = (past or Population(sheets)).after(Evidence.on_gold(sheets))
    return sheets.fits[past]


def _merged(old: Evidence, new: Evidence) -> Evidence:
    """One row per pattern, less those that have faded away."""
    answered, right, wrong, sheets = Evidence._make(map(np.concatenate, zip(old, new, strict=True)))
    codes = answered << 32 | right << 16 | wrong
    order = codes.argsort()
    first = np.ones(len(codes), bool)
    first[1:] = codes[order[1:]] != codes[order[:-1]]
    sums = np.add.reduceat(sheets[order], first.nonzero()[0])
    rows = order[first][sums > 1e-3]
    return Evidence(answered[rows], right[rows], wrong[rows], sums[sums > 1e-3])


@summing_loop
def _climb(
    shares: Floats,
    skipping: Floats,
    answered: Ints,
    scoring: Floats,
    sheets: Floats,
    total: float,
    scratch: Floats,
    steps: int,
) -> None:
    """EM, until a step raises the log posterior by less than about a hundredth."""
    joint, pull = scratch[0], scratch[1]
    rates, levels = len(SKIP_RATES), len(ACCURACIES)
    for _ in range(steps):
        for count in range(len(skipping)):
            for level in range(levels):
                chance = 0.0
                for rate in range(rates):
                    chance += skipping[count, rate] * shares[rate, level]
                joint[count, level], pull[count, level] = chance, 0.0
        for pattern in range(len(sheets)):
            count, likelihood = answered[pattern], 0.0
            for level in range(levels):
                likelihood += joint[count, level] * scoring[pattern, level]
            weight = sheets[pattern] / likelihood
            for level in range(levels):
                pull[count, level] += weight * scoring[pattern, level]
        gain = 0.0
        for rate in range(rates):
            for level in range(levels):
                slope = 0.0
                for count in range(len(skipping)):
                    slope += skipping[count, rate] * pull[count, level]
                share = (shares[rate, level] * slope + PRIOR[rate, level]) / total
                change = share - shares[rate, level]
                gain, shares[rate, level] = gain + total * change * change / share, share
        if gain < 0.01:
            break

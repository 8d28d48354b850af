"""The mixture estimator: counts spammers without assuming that honest workers are alike."""

import math
from functools import cache

import numpy as np

from crowdabm.rules.arrays import Floats, Ints, Values, jitable, loop
from crowdabm.rules.estimation.estimator import Estimate, Estimator
from crowdabm.rules.estimation.population import (
    SKIP_RATES,
    Evidence,
    Population,
    after_gold,
    rescaled,
)
from crowdabm.rules.sheets import Sheets

GUESSER_SHARES = np.linspace(0, 1, 101)
SPREADS = np.array([0.0, 0.035, 0.07, 0.14])
"""How far the accuracies of honest workers who never skip may lie either side of their mean."""
SPREAD_PRIOR = np.array([0.45, 0.42, 0.1, 0.03])
LEAST_HONEST = 0.55
"""The lowest accuracy that those workers may have. Below it they are guessers."""


class Mixture(Estimator, name="mixture"):
    """Fits the whole population, then splits those who never skip by their gold results."""

    _population: Population | None = None

    def estimate(self, sheets: Sheets) -> Estimate:
        population = self._population = after_gold(self._population, sheets)
        evidence = Evidence.on_gold(sheets)
        length, gold = sheets.length, len(sheets.gold)
        skippers, full, guesses, answers = _extremes(
            population.shares, evidence, sheets.lengths, length
        )
        if not gold:
            return Estimate(skippers=skippers / sheets.tasks)

        memory = population.memory
        scores: Values = np.bincount(
            memory.right, memory.sheets * (memory.answered == length), gold + 1
        )
        guessing = _guessing_share(scores, population, length, sheets.options)
        guessers, guesses = full * guessing, guesses * guessing
        right, wrong = np.dot(evidence[1:3], evidence.sheets)
        honest = len(sheets) - skippers - guessers
        return Estimate(
            skip_rate=1 - _share(answers - guessers, honest),
            accuracy=_share(right - guesses / sheets.options, right + wrong - guesses),
            skippers=skippers / sheets.tasks,
            guessers=guessers / sheets.tasks,
        )


def _share(part: float, whole: float) -> float:
    """Missing where less than half a sheet or answer is left to judge by."""
    return min(max(part / whole, 0.0), 1.0) if whole >= 0.5 else math.nan


def _extremes(
    shares: Floats, evidence: Evidence, lengths: Ints, whole: int
) -> tuple[float, float, float, float]:
    """Skippers; sheets that would be full if whole, and their gold; and answers, in sheets."""
    by_rate, answered, sheets = shares.sum(axis=1), evidence.answered % (whole + 1), evidence.sheets
    blanking, filling = _unbroken_runs(whole) @ by_rate
    skippers = by_rate[-1] * ((answered == 0) / blanking[lengths]) @ sheets
    full = sheets * (answered == lengths) * (filling[whole] / filling)[lengths]  # less short luck
    gold = full @ (evidence.right + evidence.wrong)
    return float(skippers), float(full.sum()), float(gold), float(answered / lengths @ sheets)


@cache
def _unbroken_runs(longest: int) -> Floats:
    """(2, length, skip rates): the chance of skipping every question, and of skipping none."""
    return np.array([SKIP_RATES, 1 - SKIP_RATES])[:, None] ** np.arange(longest + 1)[:, None]


def _guessing_share(scores: Floats, population: Population, length: int, options: int) -> float:
    """The likeliest share of guessers among full sheets; `scores` counts them by gold right.

    Some full sheets come from workers who do skip, and the partial sheets tell how many. The rest
    are from guessers, or from honest workers whose mean accuracy makes the totals agree.
    """
    gold, full = len(scores) - 1, scores.sum()
    if not full:
        return 0.0
    right = np.arange(gold + 1)
    lucky = _unbroken_runs(length)[1, length, 1:] @ population.shares[1:]
    always = population.shares[0].sum()
    share, by_luck = always + lucky.sum(), population.scoring(right, gold - right) @ lucky
    mean = scores @ right / (gold * full)
    edge = (mean * share - lucky @ population.accuracies) / always - 1 / options
    edge /= 2 - 2 / options  # on the yes/no scale

    fit = np.empty((len(GUESSER_SHARES), len(SPREADS)))
    _fit_scores(fit, np.empty(gold + 1), scores, by_luck, always, edge, options)
    posterior = np.exp(fit - fit.max()) @ SPREAD_PRIOR
    posterior[0] *= 1.25  # a crowd with no guessers at all is common
    return float(GUESSER_SHARES[posterior.argmax()] * always / share)


@loop
def _fit_scores(
    fit: Floats,
    chances: Floats,
    scores: Floats,
    by_luck: Floats,
    always: float,
    edge: float,
    options: int,
) -> None:
    """Fill in the scores' log-likelihood, by the share of guessers and the honest ones' spread."""
    for row in range(len(GUESSER_SHARES)):
        guessing = GUESSER_SHARES[row]
        centre = min(max(0.5 + edge / max(1 - guessing, 1e-9), LEAST_HONEST), 0.999)
        for column in range(len(SPREADS)):
            reach = min(SPREADS[column], min(centre - LEAST_HONEST, 0.999 - centre))
            for right in range(len(scores)):
                chances[right] = by_luck[right]
            _add_scores(chances, always * guessing, 1 / options)
            for side in range(-1, 2):
                accuracy = rescaled(centre + side * reach, options)
                _add_scores(chances, always * (1 - guessing) / 3, accuracy)
            total = -0.5 * ((centre - 0.7) / 0.15) ** 2
            for right in range(len(scores)):
                if scores[right]:
                    total += scores[right] * math.log(chances[right] + 1e-300)
            fit[row, column] = total


@jitable
def _add_scores(chances: Floats, share: float, accuracy: float) -> None:
    """Add, for each number right, a share's chance of one such result on the gold."""
    chance, odds = share, accuracy / (1 - accuracy)
    for _ in range(len(chances) - 1):
        chance *= 1 - accuracy
    for right in range(len(chances)):
        chances[right] += chance
        chance *= odds

"""The accuracy of a majority vote, in a log and in a fitted market, and bringing them together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import gammaln, logsumexp, softmax

from crowdabm.logs.calibration.evidence import Evidence
from crowdabm.logs.calibration.fitting import STEP, Fit
from crowdabm.logs.calibration.spreads import Spread
from crowdabm.rules.arrays import Floats, Ints, Values

SIZES = (1, 3, 5, 7, 9, 15, 25)
"""Responses to a question, skips included."""
COVERAGE = 0.8
"""A size is scored if this share of the questions have that many responses."""


def in_log(counts: Ints, sizes: Sequence[int] = SIZES) -> pd.DataFrame:
    """`accuracy` and its standard `error` over all ways to draw each size from each question.

    `counts` is (3, questions): wrong answers, skips and right answers. A tie is half right.
    """
    patterns = pd.DataFrame(counts.T).value_counts(sort=False).sort_index()
    have, times = patterns.index.to_frame().to_numpy().T, patterns.to_numpy()
    rows = {}
    for size in sizes:
        enough = have.sum(axis=0) >= size
        if (questions := times[enough].sum()) < COVERAGE * times.sum():
            continue
        right, pool = np.zeros(enough.sum()), have[:, enough]
        for drawn, credit in zip(*_outcomes(size), strict=True):
            ways = _log_choose(pool, drawn[:, None]).sum(axis=0)
            right += credit * np.exp(ways - _log_choose(pool.sum(axis=0), size))
        mean = right @ times[enough] / questions
        squares = (right - mean) ** 2 @ times[enough] + 0.25  # a flawless pilot is not certain
        rows[size] = mean, np.sqrt(squares) / questions
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "error"])


def in_market(fit: Fit, difficulty: Floats, sizes: Sequence[int]) -> Floats:
    """(sizes, difficulties): the chance that the majority of a large crowd is right."""
    answering = fit.answering.sum()
    lead = fit.answering[0] * (2 * fit.accuracy.mean - 1) * (1 - difficulty)
    chances = np.array([answering - lead, np.full_like(lead, 2 - 2 * answering), answering + lead])
    logs, rows = np.log((chances / 2).clip(1e-300)), []
    for size in sizes:
        drawn, credit = _outcomes(size)
        orders = gammaln(size + 1) - gammaln(drawn + 1).sum(axis=1, keepdims=True)
        rows.append(credit @ np.exp(orders + drawn @ logs))
    return np.array(rows)


def predicted(fit: Fit, sizes: Sequence[int]) -> Floats:
    return in_market(fit, fit.questions.values, sizes) @ fit.questions.weights


def reconcile(fit: Fit, evidence: Evidence) -> Fit:
    """The nearest fit that skips as often as the log, and whose votes are right as often.

    This takes up what the grids round off, and what the market's workers cannot do, such as
    skipping the hard questions most.
    """
    answered = np.count_nonzero(evidence.marks) / len(evidence.marks)
    if fit.skip.mean > 1e-6:
        excess = (fit.answering.sum() - answered) / (fit.shares[0] + fit.shares[2] + 1e-9)
        rates = fit.skip.values * np.clip(1 + excess / fit.skip.mean, 0.5, 2)
        fit = replace(fit, skip=fit.skip._replace(values=rates.clip(0, 1)))

    real, gold = (evidence.by_question[:, questions] for questions in evidence.scored)
    seen = in_log(real)["accuracy"]
    doubt = 0.05 + 0.5 * np.mean(~evidence.known)  # the fit also saw the questions without truth
    if fit.difficulty:
        fit = replace(fit, difficulty=_tilt(fit, fit.difficulty, seen, doubt / real.shape[1]))
    gap = seen[1] - predicted(fit, [1])[0]
    accuracies = fit.accuracy.values + np.clip(gap / (fit.answering[0] + 1e-9), -STEP / 2, STEP / 2)
    fit = replace(fit, accuracy=fit.accuracy._replace(values=accuracies.clip(0, 1)))
    if fit.gold_difficulty:
        tilted = _tilt(fit, fit.gold_difficulty, in_log(gold)["accuracy"], doubt / gold.shape[1])
        fit = replace(fit, gold_difficulty=tilted)
    return fit


def _tilt(fit: Fit, difficulty: Spread, seen: pd.Series, doubt: float) -> Spread:
    """Reweight as little as can be, in relative entropy. The more `doubt`, the less."""
    curves, slack = in_market(fit, difficulty.values, seen.index), 2e-4 + doubt
    misses, logs = curves - seen.to_numpy()[:, None], np.log(difficulty.weights)

    def cost(pull: Floats) -> tuple[float, Floats]:
        tilted = logs + pull @ misses
        return logsumexp(tilted) + slack * pull @ pull / 2, misses @ softmax(tilted) + slack * pull

    pull = minimize(cost, np.zeros(len(seen)), jac=True).x
    return Spread.of(difficulty.values, softmax(logs + pull @ misses))


def _outcomes(size: int) -> tuple[Ints, Floats]:
    """Every (wrong, skipped, right) that does not lose the vote, and what it scores."""
    wrong, right = np.triu_indices(size + 1)
    drawn = np.column_stack([wrong, size - wrong - right, right])[wrong + right <= size]
    return drawn, np.where(drawn[:, 0] == drawn[:, 2], 0.5, 1.0)


def _log_choose(pool: Ints, drawn: Values) -> Floats:
    """-inf where the pool is too small."""
    return gammaln(pool + 1) - gammaln(drawn + 1) - gammaln((pool - drawn + 1).clip(0))

"""The accuracy of a majority vote, in a log and in a fitted market, and bringing them together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import gammaln, logsumexp, softmax

from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.calibrate.fitting import STEP, CrowdFit
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.rules.arrays import Bools, Floats, Ints, Values

SIZES = (1, 3, 5, 7, 9, 15, 25)
"""Responses to a question, skips included."""
MOST, SOME = 0.8, 0.2
"""Shares of the questions that must have a size's responses: any such, or typical ones."""


def in_log(counts: Ints, sizes: Sequence[int] = SIZES) -> pd.DataFrame:
    """`accuracy` and its standard `error` over all ways to draw each size from each question.

    `counts` is (3, questions): wrong answers, skips and right answers. A tie is half right. Where
    only some questions reach a size, their gain over the last size stands for all, unless they are
    easier or harder than the rest, as when disputed questions were given more answers.
    """
    patterns = pd.DataFrame(counts.T).value_counts(sort=False).sort_index()
    have, times = patterns.index.to_frame().to_numpy().T, patterns.to_numpy()
    rows, last, accuracy = {}, np.zeros(len(times)), 0.0
    for size in sizes:
        enough = have.sum(axis=0) >= size
        share = times @ enough / times.sum()
        if times @ enough < SOME * counts.shape[1] or (
            share < MOST and _differ(last, times, enough)
        ):
            break
        right = _right(have[:, enough], size)
        accuracy += _mean(right - last[enough], times[enough])[0]
        rows[size] = np.clip(accuracy, 0, 1), _mean(right, times[enough])[1]
        have, times, last = have[:, enough], times[enough], right
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "error"])


def _right(pool: Ints, size: int) -> Floats:
    right, draws = np.zeros(pool.shape[1]), _log_choose(pool.sum(axis=0), size)
    for drawn, credit in zip(*_outcomes(size), strict=True):
        right += credit * np.exp(_log_choose(pool, drawn[:, None]).sum(axis=0) - draws)
    return right


def _mean(values: Floats, times: Ints) -> tuple[float, float]:
    """With its standard error, which is above 0 even for a flawless pilot."""
    mean = values @ times / times.sum()
    return float(mean), np.sqrt((values - mean) ** 2 @ times + 0.25) / times.sum()


def _differ(values: Floats, times: Ints, chosen: Bools) -> bool:
    means, errors = zip(*(_mean(values[x], times[x]) for x in (chosen, ~chosen)), strict=True)
    return abs(means[0] - means[1]) > 3 * np.hypot(*errors)


def in_market(fit: CrowdFit, difficulty: Floats, sizes: Sequence[int]) -> Floats:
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


def predicted(fit: CrowdFit, sizes: Sequence[int]) -> Floats:
    return in_market(fit, fit.questions.values, sizes) @ fit.questions.weights


def errors(fit: CrowdFit, evidence: MarkedLog, sizes: Sequence[int]) -> Floats:
    """Standard errors of `predicted`, from which questions and which workers the log happens on.

    Past the log's own sizes, the questions' part stays at its last value.
    """
    by_questions = (
        in_log(evidence.by_question[:, evidence.scored[0]])["error"].reindex(sizes).ffill()
    )
    right, answers = evidence.records
    mean = right.sum() / answers.sum()
    gaps = right - mean * answers
    beyond_luck = gaps @ gaps - mean * (1 - mean) * answers.sum()
    shift = np.sqrt(max(beyond_luck, 0)) / answers.sum()
    shrunk = 0.5 + (fit.accuracy.values - 0.5) * max(1 - shift / max(abs(mean - 0.5), 1e-9), 0)
    worse = replace(fit, accuracy=fit.accuracy._replace(values=shrunk))
    return np.hypot(by_questions.to_numpy(), predicted(fit, sizes) - predicted(worse, sizes))


def reconcile(fit: CrowdFit, evidence: MarkedLog) -> CrowdFit:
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


def _tilt(fit: CrowdFit, difficulty: Spread, seen: pd.Series, doubt: float) -> Spread:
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

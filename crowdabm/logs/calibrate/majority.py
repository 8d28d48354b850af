"""The accuracy of a majority vote, in a log and in a fitted market, and bringing them together."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from crowdabm.logs.calibrate.crowd_fit import CrowdFit, confusion_of, quantiles
from crowdabm.logs.calibrate.evidence import MarkedLog
from crowdabm.logs.calibrate.fitting import STEP
from crowdabm.logs.calibrate.plurality import RIVALS, wins
from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.rules.arrays import Bools, Floats, Ints

SIZES = (1, 3, 5, 7, 9, 15, 25)
"""Responses to a question, skips included."""
MOST, SOME = 0.8, 0.2
"""Shares of the questions that must have a size's responses: any such, or typical ones."""
RISES = (0, 0.15, 0.35, 0.6, 1.0)
"""In every worker's lead over chance. A whole one must save `RISE_COST` nats."""
RISE_COST = 3.0
MOST_CASES, GOLDEN = 30, 0.618034


def sizes_for(fit: CrowdFit) -> tuple[int, ...]:
    """Large votes are quick to work out only between two labels."""
    return (*SIZES, 49, 99) if fit.options == 2 else SIZES


def in_log(pools: Ints, options: int, sizes: Sequence[int] = SIZES) -> pd.DataFrame:
    """`accuracy` and its standard `error` over all ways to draw each size from each pool.

    Where only some questions reach a size, their gain over the last size stands for all, unless
    they are easier or harder than the rest, as when disputed questions were given more answers.
    """
    patterns = pd.DataFrame(pools).value_counts(sort=False).sort_index()
    have, times = patterns.index.to_frame().to_numpy(), patterns.to_numpy()
    sizes = [size for size in sizes if size <= have.sum(axis=1).max()]
    rows, last, accuracy, kept = {}, np.zeros(len(times)), 0.0, np.ones(len(times), bool)
    for size, right in zip(sizes, wins(have, sizes, options), strict=True):
        enough = have.sum(axis=1) >= size
        share = times @ enough / (times @ kept)
        if times @ enough < SOME * len(pools) or (
            share < MOST and _differ(last[kept], times[kept], enough[kept])
        ):
            break
        accuracy += _mean((right - last)[enough], times[enough])[0]
        rows[size] = np.clip(accuracy, 0, 1), _mean(right[enough], times[enough])[1]
        kept, last = enough, right
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "error"])


def _mean(values: Floats, times: Ints) -> tuple[float, float]:
    """With its standard error, which is above 0 even for a flawless pilot."""
    mean = values @ times / times.sum()
    return float(mean), float(np.sqrt((values - mean) ** 2 @ times + 0.25) / times.sum())


def _differ(values: Floats, times: Ints, chosen: Bools) -> bool:
    means, errors = zip(*(_mean(values[x], times[x]) for x in (chosen, ~chosen)), strict=True)
    return abs(means[0] - means[1]) > 3 * np.hypot(*errors)


def in_market(fit: CrowdFit, difficulty: Floats, sizes: Sequence[int]) -> Floats:
    """(sizes, difficulties): the chance that the majority of a large crowd is right."""
    right, skipped = np.zeros((len(sizes), len(difficulty))), 1 - fit.answering.sum()
    for truth, decoy, share in cases(fit):
        chances = fit.label_chances(truth, decoy, difficulty)
        rivals = -np.sort(-np.delete(chances, truth, axis=1))
        heading = chances[:, truth], np.full(len(chances), skipped), rivals[:, RIVALS:].sum(axis=1)
        right += share * wins(np.column_stack([*heading, rivals[:, :RIVALS]]), sizes, fit.options)
    return right


def cases(fit: CrowdFit) -> list[tuple[int, int, float]]:
    """Pairs of true label and decoy, with their shares: all of them, or an even sample."""
    if fit.options * (fit.options - 1) <= MOST_CASES:
        pairs = permutations(range(fit.options), 2)
        return [
            (true, other, fit.priors[true] * fit.mistakes(true)[other]) for true, other in pairs
        ]
    places = (np.arange(MOST_CASES) + 0.5) / MOST_CASES
    classes = zip(quantiles(fit.priors, places), places * GOLDEN * MOST_CASES % 1, strict=True)
    return [(true, int(quantiles(fit.mistakes(true), at)), 1 / MOST_CASES) for true, at in classes]


def predicted(fit: CrowdFit, sizes: Sequence[int]) -> Floats:
    return in_market(fit, fit.questions.values, sizes) @ fit.questions.weights


def table(fit: CrowdFit, evidence: MarkedLog) -> pd.DataFrame:
    """By answers a question: the `log`'s accuracy and its standard `error`, and the `market`'s.

    `doubt` is the standard error of that, from which questions and which workers the log happens
    on. Past the log's own sizes, the questions' part stays at its last value.
    """
    sizes = sizes_for(fit)
    seen = in_log(evidence.pools(evidence.scored[0]), fit.options, sizes).reindex(sizes)
    (right, answers), chance = evidence.records, 1 / fit.options
    mean = right.sum() / answers.sum()
    gaps = right - mean * answers
    beyond_luck = float(gaps @ gaps - mean * (1 - mean) * answers.sum())
    kept = max(1 - np.sqrt(max(beyond_luck, 0)) / answers.sum() / max(abs(mean - chance), 1e-9), 0)
    worse = fit.with_accuracy(lambda accuracy: chance + (accuracy - chance) * kept)
    market = predicted(fit, sizes)
    doubt = np.hypot(seen["error"].ffill(), market - predicted(worse, sizes))
    votes = seen.rename(columns={"accuracy": "log"}).assign(market=market, doubt=doubt)
    return votes.rename_axis("answers")


def reconcile(fit: CrowdFit, evidence: MarkedLog) -> CrowdFit:
    """The nearest fit that skips and errs as the log does, and whose votes are right as often.

    This takes up what the grids round off, and what the market's workers cannot do, such as
    skipping the hard questions most.
    """
    answered = np.count_nonzero(evidence.marks) / len(evidence.marks)
    if fit.skip.mean > 1e-6:
        excess = (fit.answering.sum() - answered) / (fit.shares[0] + fit.shares[2] + 1e-9)
        rates = fit.skip.values * np.clip(1 + excess / fit.skip.mean, 0.5, 2)
        fit = replace(fit, skip=fit.skip._replace(values=rates.clip(0, 1)))
    if evidence.mistakes is not None:
        # Confusion need not explain the answers that guessing and leaning do.
        answers = np.bincount(evidence.truth[evidence.log.item[evidence.marked]], None, fit.options)
        blind = np.outer(answers, fit.trying * fit.leaning + (1 - fit.trying) / fit.options)
        fit = replace(fit, confusion=confusion_of((evidence.mistakes - blind).clip(0)))

    real, gold = (evidence.pools(questions) for questions in evidence.scored)
    seen = in_log(real, fit.options, sizes_for(fit))["accuracy"]
    doubt = 0.02 + 0.2 * np.mean(~evidence.known)  # the fit also saw the questions without truth
    fit = _voting(fit, seen, doubt / len(real), RISES)
    gap = (seen[1] - predicted(fit, [1])[0]) / (fit.answering[0] + 1e-9)
    fit = fit.with_accuracy(lambda accuracy: accuracy + np.clip(gap, -STEP / 2, STEP / 2))
    if fit.gold_difficulty:
        seen = in_log(gold, fit.options)["accuracy"]
        tilted, _ = _tilt(fit, fit.gold_difficulty, seen, doubt / len(gold))
        fit = replace(fit, gold_difficulty=tilted)
    return fit


def voting_like(model: CrowdFit, fit: CrowdFit, answers: int) -> tuple[CrowdFit, float]:
    """The fit, with the difficulty that brings its majority nearest the model's.

    Also the widest miss that is left, with up to so many answers.
    """
    curve = pd.Series(predicted(model, sizes := sizes_for(fit)), sizes)
    fit = _voting(fit, curve, 1e-4, rises=[0])
    return fit, abs(predicted(fit, sizes) - curve).loc[:answers].max()


def _voting(fit: CrowdFit, seen: pd.Series, doubt: float, rises: Sequence[float]) -> CrowdFit:
    """Where questions must be either easier or more misleading than they can be, skill rises."""
    if not fit.difficulty:
        return fit
    best, least = fit, np.inf
    for rise in rises:
        sharper = fit.with_accuracy(lambda each, by=rise: each + by * (each - 1 / fit.options))
        difficulty, cost = _tilt(sharper, fit.difficulty, seen, doubt)
        if cost + RISE_COST * rise >= least:
            break
        best, least = replace(sharper, difficulty=difficulty), cost + RISE_COST * rise
    return best


def _tilt(fit: CrowdFit, difficulty: Spread, seen: pd.Series, doubt: float) -> tuple[Spread, float]:
    """Reweight as little as can be, and the more `doubt`, the less. Also the cost, in nats."""
    curves = in_market(fit, difficulty.values, seen.index)
    slack = (2e-5 + doubt) * np.where(seen.index == 1, 0.03, 1)  # one answer's accuracy comes first
    misses, logs = curves - seen.to_numpy()[:, None], np.log(difficulty.weights + 1e-4)

    def cost(pull: Floats) -> tuple[float, Floats]:
        tilted = logs + pull @ misses
        slope = misses @ softmax(tilted) + slack * pull
        return logsumexp(tilted) + (slack * pull) @ pull / 2, slope

    found = minimize(cost, np.zeros(len(seen)), jac=True)
    return Spread.of(difficulty.values, softmax(logs + found.x @ misses)), -found.fun

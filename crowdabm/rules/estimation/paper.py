"""The ASPT paper's estimator."""

import math
from typing import Any

import numpy as np

from crowdabm.rules.arrays import Ints, loop
from crowdabm.rules.decoding import leads
from crowdabm.rules.estimation.estimator import Estimate, Estimator
from crowdabm.rules.sheets import Sheets


class Paper(Estimator, name="paper"):
    """Section V-A as published: m and μ from the partly answered sheets, then eq. 10."""

    def estimate(self, sheets: Sheets) -> Estimate:
        patterns, lengths = sheets.patterns, sheets.lengths
        blank, partial, full, skip_rate, accuracy, length = _survey(*patterns[:4], lengths)
        if not partial:
            return Estimate()
        if self.accuracy_from != "gold":
            accuracy = _accuracy_without_gold(sheets, self.accuracy_from)
        skippers, guessers = count_spammers(blank, partial, full, skip_rate, length)
        return Estimate(skip_rate, accuracy, skippers / sheets.tasks, guessers / sheets.tasks)


@loop
def _survey(
    answered: Ints, gold_right: Ints, gold_wrong: Ints, sheets: Ints, lengths: Ints
) -> tuple[int, int, int, float, float, float]:
    """Blank, partial and full sheets; the partial ones' skip rate and accuracy; the mean length."""
    blank = partial = full = skips = asked = scored = questions = 0
    scores = 0.0
    for pattern in range(len(sheets)):
        count, own = sheets[pattern], lengths[pattern]
        gold_answered = gold_right[pattern] + gold_wrong[pattern]
        skipped, questions = own - answered[pattern] - gold_answered, questions + count * own
        if skipped == own:
            blank += count
        elif skipped == 0:
            full += count
        else:
            partial += count
            skips, asked = skips + count * skipped, asked + count * own
            if gold_answered:
                scored += count
                scores += count * gold_right[pattern] / gold_answered
    length = questions / (blank + partial + full)
    return blank, partial, full, skips / asked, scores / scored, length


def _accuracy_without_gold(sheets: Sheets, source: str) -> float:
    """The mean, over partial sheets, of a sheet's mean score on the real questions it answered."""
    answers = sheets.votes != 0
    scores: Any
    if source == "confidence":
        scores = answers * (np.abs(sheets.votes) - 0.5) / sheets.levels
    else:  # agreement with each question's plain majority, a tied question counting as half
        scores = (answers + np.sign(leads(sheets))) / 2
    answered = sheets.patterns.answered
    counted = (answered > 0) & ~sheets.is_full
    if not counted.any():
        return math.nan
    totals = np.bincount(sheets.pattern, scores.sum(axis=0))
    return float(
        (totals[counted] / answered[counted]).sum() / sheets.patterns.sheets[counted].sum()
    )


@loop
def count_spammers(
    blank: int, partial: int, full: int, skip_rate: float, length: float
) -> tuple[int, int]:
    """Eq. 10: the likeliest numbers of skippers among blank sheets and guessers among full ones."""
    log_p = length * math.log(skip_rate)
    log_q = length * math.log1p(-skip_rate) + math.log1p(-math.exp(log_p))
    blank_odds, full_odds = 1 / math.expm1(-log_p), 1 / math.expm1(-log_q)

    # a and b count the honest among the blank and the full; each has a best value given the other.
    a, b, previous = 0, 0, (-1, -1)
    while (a, b) != previous:
        previous = a, b
        a = int(min(blank, (partial + b) * blank_odds))
        b = int(min(full, (partial + a) * full_odds))

    # That fixed point can lie a diagonal step short of the maximum.
    best, best_a, best_b = -math.inf, a, b
    for near_a in range(a, min(a + 2, blank) + 1):
        for near_b in range(b, min(b + 2, full) + 1):
            likelihood = (
                math.lgamma(partial + near_a + near_b + 1)
                - math.lgamma(near_a + 1)
                - math.lgamma(near_b + 1)
                + near_a * log_p
                + near_b * log_q
            )
            if likelihood > best:
                best, best_a, best_b = likelihood, near_a, near_b
    return blank - best_a, full - best_b

"""Dawid and Skene's model of labelling, with priors that are learnt from the crowd.

A worker has an accuracy on each true label, drawn towards its overall accuracy, which is drawn
towards the crowd's. Its mistakes follow its own habits in choosing labels. Some items are hard
for everyone. Each answer is judged by its author's other answers, so none vouches for itself.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import INDEX, Floats, Ints, kernel
from crowdabm.rules.fusion.answers import MOST_CANDIDATES, UNKNOWN, Answers, Beliefs, shortlist
from crowdabm.rules.fusion.records import ANSWERS, FIELDS, RIGHT, Standing, informs, score

MOST_CELLS = 4_000_000
"""The limit on workers × labels. Past it, the rarest labels share one column."""
HABIT_WEIGHT, MOST_HABIT_WEIGHT = 5.0, 100.0
"""How many of a worker's answers the crowd's habits are worth: per label, and at most."""
USUAL_ITEMS = 10.0
"""The belief that labels are equally common, and few items hard, is worth this many items."""
USUAL_HARD_SHARE = 0.1
HABIT_WHEN_HARD = 0.5
"""On a hard item, this share of the answers come from habit alone."""
MOMENTUM = 0.9
"""Skewed classes are learnt slowly, so each sweep looks ahead by this share of its step."""
NO_ONE_ELSE = np.zeros(4)


class Labels(NamedTuple):
    """What is learnt label by label. With no columns, labels are alike and no item is hard."""

    prior: Floats
    column: Ints
    """Each label's column in the tables below."""
    within: Floats
    """Each label's share of its column."""
    habits: Floats
    """(workers, columns): how often each label is given, plus a prior that follows the crowd."""
    habit_totals: Floats
    cells: Floats
    """(workers, columns, 2): answers and right answers, by true label."""
    weight: float
    """How many answers on one label a worker's overall accuracy is worth."""
    hard_share: float

    @classmethod
    def alike(cls, labels: int) -> "Labels":
        even, none = np.full(labels, 1 / labels), np.empty(0)
        tables = np.empty((0, 0)), none, np.empty((0, 0, 2))
        return cls(even, np.empty(0, INDEX), none, *tables, 1.0, 0.0)

    @classmethod
    def first_guess(cls, answers: Answers, shares: Floats) -> "Labels":
        room = max(MOST_CELLS // answers.workers, 2)
        own = shares > (np.sort(shares)[-room - 1] if len(shares) > room else 0)
        column = np.where(own, own.cumsum() - 1, own.sum()).astype(INDEX)
        pooled = np.bincount(column, shares)
        shape = answers.workers, len(pooled)
        cell = np.ravel_multi_index((answers.worker, column[answers.label]), shape)
        habits = np.bincount(cell, minlength=math.prod(shape)).reshape(shape) + pooled * min(
            HABIT_WEIGHT * len(pooled), MOST_HABIT_WEIGHT
        )
        even, within = np.full(len(shares), 1 / len(shares)), shares / pooled[column]
        tables = habits, habits.sum(axis=1), np.zeros((*shape, 2))
        return cls(even, column, within, *tables, 3.0, USUAL_HARD_SHARE)


class Fit(NamedTuple):
    beliefs: Beliefs
    crowd: Standing
    labels: Labels
    earned: Floats
    """The part of the crowd's records that comes from these answers."""


def fit(
    answers: Answers,
    *,
    by_label: bool = True,
    past: Floats | float = 0.0,
    others: Floats = NO_ONE_ELSE,
    tolerance: float = 1e-4,
    sweeps: int = 40,
) -> Fit:
    """Infer labels and workers from each other, starting from gold and the `past` records.

    Without `by_label`, a worker has one accuracy, and what is learnt fits in its record.
    The fit ends when a sweep moves the mean answer's accuracy by less than `tolerance`.
    """
    labels = Labels.alike(answers.labels)
    shares = labels.prior
    if by_label:
        shares = _shares(np.bincount(answers.label, minlength=answers.labels))
        labels = Labels.first_guess(answers, shares)
    beliefs = shortlist(answers, shares)

    crowd = Standing.of(past + np.zeros((answers.workers, FIELDS)), others)
    if (answers.known != UNKNOWN).any():
        crowd = Standing.of(past + score(answers, beliefs, crowd.accuracy, True), others)
    if crowd.records.any():  # or else the shares of the vote are the best start
        _judge(answers, beliefs, crowd, labels, False)

    for sweep in range(1, sweeps + 1):
        earned = score(answers, beliefs, crowd.accuracy, False)
        before, crowd = crowd, Standing.of(past + earned, others)
        if by_label:
            earlier, shares = shares, _shares(_count_by_label(answers, beliefs, labels))
            ahead = shares * (shares / earlier) ** (MOMENTUM if sweep > 1 else 0)
            labels = labels._replace(prior=ahead / ahead.sum())
        moved = np.abs(crowd.accuracy - before.accuracy) @ earned[:, ANSWERS]
        if sweep == sweeps or moved <= tolerance * earned[:, ANSWERS].sum():
            break
        weight, hard_share = _judge(answers, beliefs, crowd, labels, True)
        labels = labels._replace(weight=weight, hard_share=hard_share)
    return Fit(beliefs, crowd, labels, earned)


def infer(answers: Answers) -> Fit:
    """A fit whose beliefs allow for the mistakes that the whole crowd makes together."""
    fitted = fit(answers)
    crowd = fitted.crowd._replace(herd=fitted.crowd.herd * fitted.crowd.typical_herd)
    _judge(answers, fitted.beliefs, crowd, fitted.labels, True)
    return fitted


def _shares(counts: Floats | Ints) -> Floats:
    smoothed = counts + max(USUAL_ITEMS / len(counts), 1.0)
    return smoothed / smoothed.sum()


@kernel
def _count_by_label(answers: Answers, beliefs: Beliefs, labels: Labels) -> Floats:
    """Refill `labels.cells`, and count the items by true label."""
    cells, items = labels.cells, np.zeros(answers.labels)
    cells[:] = 0.0
    for item in range(len(answers.known)):
        if not informs(answers, item):
            continue
        for slot in range(beliefs.start[item], beliefs.start[item + 1]):
            label, belief = beliefs.label[slot], beliefs.probability[slot]
            column = labels.column[label]
            items[label] += belief
            for answer in range(answers.start[item], answers.start[item + 1]):
                worker, right = answers.worker[answer], answers.label[answer] == label
                cells[worker, column, ANSWERS] += belief
                cells[worker, column, RIGHT] += belief * right
    return items


@kernel
def _judge(
    answers: Answers, beliefs: Beliefs, crowd: Standing, labels: Labels, counted: bool
) -> tuple[float, float]:
    """Update `beliefs` by Bayes' rule, first taking each answer out of where it was `counted`.

    Returns better values of `labels.weight`, by one scoring step, and of `labels.hard_share`.
    """
    by_label, log_prior, weight = len(labels.column) > 0, np.log(labels.prior), labels.weight
    log_easy, log_hard = np.log(1 - labels.hard_share), np.log(labels.hard_share)
    easy, hard = np.empty(MOST_CANDIDATES + 1), np.empty(MOST_CANDIDATES + 1)
    counted_as = np.zeros(answers.labels)
    slope, curvature = 0.0, 1e-9
    items, hard_items = USUAL_ITEMS, USUAL_ITEMS * USUAL_HARD_SHARE

    for item in range(len(answers.known)):
        first = int(np.int64(beliefs.start[item]))
        size = int(np.int64(beliefs.start[item + 1])) - first
        if answers.known[item] != UNKNOWN or not size:
            continue
        own, unlisted = 1.0 if counted and informs(answers, item) else 0.0, 1.0
        for index in range(size):
            label = beliefs.label[first + index]
            counted_as[label] = own * beliefs.probability[first + index]
            easy[index], hard[index] = log_prior[label] + log_easy, log_prior[label] + log_hard
            unlisted -= labels.prior[label]
        options = size + (size < answers.labels)  # the unlisted labels are one more
        if options > size:
            log_unlisted = math.log(max(unlisted, 1e-300))
            easy[size], hard[size] = log_unlisted + log_easy, log_unlisted + log_hard

        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            right = crowd.records[worker, RIGHT] - counted_as[given] + crowd.weight * crowd.mean
            overall = right / (crowd.records[worker, ANSWERS] - own + crowd.weight)
            voice, habit = 1 / crowd.herd[worker], 1 / answers.labels
            if by_label:
                per_answer = 1 / (labels.habit_totals[worker] - 1)
                habit = labels.habits[worker, labels.column[given]] - 1
                habit *= labels.within[given] * per_answer
            for index in range(options):
                label = beliefs.label[first + min(index, size - 1)]
                agrees = index < size and label == given
                chance, true_habit = overall if agrees else 1 - overall, 1 / answers.labels
                if by_label and index < size:
                    column, belief = labels.column[label], counted_as[label]
                    seen = labels.cells[worker, column, ANSWERS]
                    alike = labels.cells[worker, column, RIGHT]
                    above = max((alike if agrees else seen - alike) - belief, 0.0) + weight * chance
                    per_seen = 1 / (seen - belief + weight)
                    gain = weight * (chance / above - per_seen)
                    slope, curvature = slope + belief * gain, curvature + belief * gain**2
                    chance = above * per_seen
                    true_habit = labels.habits[worker, column] * labels.within[label] * per_answer
                if not agrees:
                    chance *= habit / (1 - true_habit)
                easy[index] += voice * math.log(chance)
                if by_label:
                    hard[index] += voice * math.log(chance + HABIT_WHEN_HARD * (habit - chance))

        items, hard_items = items + 1, hard_items + _normalise(easy, hard, options)
        for index in range(size):
            beliefs.probability[first + index] = easy[index]
            counted_as[beliefs.label[first + index]] = 0.0
    step = min(max(slope / curvature, -1.0), 1.0)
    return min(max(weight * math.exp(step), 1.0), 1000.0), hard_items / items if by_label else 0.0


@kernel
def _normalise(easy: Floats, hard: Floats, options: int) -> float:
    """Turn log-chances into the options' probabilities, in `easy`; return that of a hard item."""
    highest, total, hard_total = -np.inf, 0.0, 0.0
    for index in range(options):
        highest = max(highest, easy[index], hard[index])
    for index in range(options):
        if_hard = math.exp(hard[index] - highest)
        easy[index] = math.exp(easy[index] - highest) + if_hard
        total, hard_total = total + easy[index], hard_total + if_hard
    for index in range(options):
        easy[index] /= total
    return hard_total / total

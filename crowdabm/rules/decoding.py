"""Decoders: from weighted votes to one class per task."""

import numpy as np

from crowdabm.rules.arrays import (
    INDEX,
    Floats,
    Ints,
    Keys,
    Marks,
    Values,
    jitable,
    kernel,
    loop,
    summing_loop,
)
from crowdabm.rules.codebook import Codebook
from crowdabm.rules.draws import STRIDE, below, mix
from crowdabm.rules.sheets import Sheets, in_groups, run_length

TIE = 1e-11
"""Scores closer than this share of the weight behind them differ only by rounding."""


def by_class(votes: Marks, weights: Floats, task: Ints, codebook: Codebook, ties: Keys) -> Ints:
    """Eq. 1: a sheet adds its weight to every class that it does not contradict.

    `weights` holds one per sheet or one per answer, and `ties` one random key per task.
    """
    if weights.ndim == 2:  # a sheet weighs as much as its mean answer
        answers = votes != 0
        weights = (weights * answers).sum(axis=0) / answers.sum(axis=0).clip(min=1)
    if codebook.is_bits:
        return _best_supported(votes, weights, task, codebook.classes, ties)
    return _best_supported_word(votes, weights, *in_groups(task, len(ties)), codebook.words, ties)


def tally(votes: Marks, weights: Floats, task: Ints, tasks: int) -> Floats:
    """(tasks, questions): the weight for yes less the weight for no, exactly 0 at a tie."""
    sums, mass = np.zeros((len(votes), tasks)), np.zeros((len(votes), tasks))
    weights = weights[None] if weights.ndim == 1 else weights
    _tally(sums, mass, votes, weights, task, run_length(task, tasks) if tasks > 1 else 1)
    return sums.T


@summing_loop
def _tally(
    sums: Floats, mass: Floats, votes: Marks, weights: Floats, task: Ints, span: int
) -> None:
    for question in range(len(votes)):
        cast, weight = votes[question], weights[question % len(weights)]
        lean, behind = sums[question], mass[question]

        # The same sum in three orders, so that the longest loop is the inner one.
        if len(lean) == 1:
            total = size = 0.0
            for sheet in range(len(task)):
                vote = _signed(cast[sheet], weight[sheet])
                total, size = total + vote, size + abs(vote)
            lean[0], behind[0] = total, size
        elif span == 1:
            for sheet in range(len(task)):
                vote = _signed(cast[sheet], weight[sheet])
                lean[task[sheet]] += vote
                behind[task[sheet]] += abs(vote)
        else:
            for run in range(len(task) // span):
                for index in range(span):
                    at = np.uint64(run * span + index)
                    vote = _signed(cast[at], weight[at])
                    lean[index] += vote
                    behind[index] += abs(vote)
        for index in range(len(lean)):
            if not abs(lean[index]) > TIE * behind[index]:
                lean[index] = 0.0


@jitable
def _signed(vote: int, weight: float) -> float:
    return weight * np.int8((vote > 0) - (vote < 0))


def by_bit(sums: Floats, classes: int, ties: Keys) -> Ints:
    """The class whose bits agree best with the `tally`, in time proportional to the questions."""
    _follow_signs(decided := np.empty(len(sums), INDEX), sums.T, ties)
    if classes < 2 ** sums.shape[1]:
        _keep_valid(decided, sums, classes, ties)
    return decided


@loop
def _follow_signs(decided: Ints, sums: Floats, ties: Keys) -> None:
    for task in range(len(decided)):
        coins, favoured = np.int64(mix(ties[task])), 0
        for bit in range(len(sums)):
            favoured |= ((sums[bit, task] > 0) | ((sums[bit, task] == 0) & coins >> bit)) << bit
        decided[task] = favoured


@loop
def _keep_valid(decided: Ints, sums: Floats, classes: int, ties: Keys) -> None:
    """Decide again where the signs spell no class.

    A valid class follows the bits of `classes` from the top, has 0 where that has a 1, and is
    free below. So each 1 in `classes` opens one family, whose best members follow the signs.
    """
    tasks, questions = sums.shape
    for task in range(tasks):
        if decided[task] < classes:  # a uniform draw among the best of all, so also of the valid
            continue
        least_regret, rivals, coins = np.inf, 0, mix(mix(ties[task]))
        for pivot in range(questions):
            if not classes >> pivot & 1:
                continue
            member, regret, size = (classes >> pivot ^ 1) << pivot, 0.0, 1
            for bit in range(questions):
                lean = sums[task, bit]
                if bit >= pivot:
                    regret += max(-lean if member >> bit & 1 else lean, 0.0)
                elif lean == 0:
                    size *= 2
                    member |= int(coins >> np.uint64(bit) & np.uint64(1)) << bit
                elif lean > 0:
                    member |= 1 << bit
            if regret < least_regret * (1 - TIE):
                least_regret, rivals = regret, 0
            if regret <= least_regret * (1 + TIE):
                rivals += size
                if below(mix(coins + np.uint64(pivot + 1) * STRIDE), rivals) < size:
                    decided[task] = member


@kernel
def _best_supported(votes: Marks, weights: Floats, task: Ints, classes: int, ties: Keys) -> Ints:
    questions, count = votes.shape
    yes, skipped = np.zeros(count, INDEX), np.zeros(count, INDEX)
    for bit in range(questions):
        for sheet in range(count):
            yes[sheet] |= INDEX((votes[bit, sheet] > 0) << bit)
            skipped[sheet] |= INDEX((votes[bit, sheet] == 0) << bit)

    # Chain each task's sheets. A blank one supports every class alike, so it is left out.
    last, earlier = np.full(len(ties), -1, np.int32), np.empty(count, np.int32)
    for sheet in range(count):
        if skipped[sheet] != (1 << questions) - 1:
            earlier[sheet], last[task[sheet]] = last[task[sheet]], sheet

    decided, support = np.empty(len(ties), INDEX), np.empty(1 << questions)
    for index in range(len(ties)):
        support[:] = 0.0
        sheet = last[index]
        while sheet >= 0:
            filling = free = skipped[sheet]
            support[yes[sheet]] += weights[sheet]
            while filling:  # every other way to fill in the skipped bits
                support[yes[sheet] | filling] += weights[sheet]
                filling = INDEX(filling - 1) & free
            sheet = earlier[sheet]
        decided[index] = _any_highest(support[:classes], ties[index])
    return decided


@kernel
def _best_supported_word(
    votes: Marks, weights: Floats, start: Ints, order: Ints, words: Ints, ties: Keys
) -> Ints:
    decided, support = np.empty(len(ties), INDEX), np.empty(len(words))
    for task in range(len(ties)):
        support[:] = 0.0
        for sheet in order[start[task] : start[task + 1]]:
            for index in range(len(words)):
                for question in range(len(votes)):
                    if votes[question, sheet] * (2 * words[index, question] - 1) < 0:
                        break
                else:
                    support[index] += weights[sheet]
        decided[task] = _any_highest(support, ties[task])
    return decided


def plurality(
    labels: Ints, weights: Floats, start: Ints, order: Ints, options: int, ties: Keys
) -> Ints:
    """The option with the most weight, at a cost that ignores the number of options."""
    decided, every = np.empty(len(ties), INDEX), np.arange(1, options + 1, dtype=INDEX)
    scratch = np.zeros(options + 1), np.empty((start[1:] - start[:-1]).max(), INDEX), every
    _plurality(decided, scratch, labels, weights, start, order, ties)
    return decided


@loop
def _plurality(
    decided: Ints,
    scratch: Values,
    labels: Ints,
    weights: Floats,
    start: Ints,
    order: Ints,
    ties: Keys,
) -> None:
    (support, given, every), options = scratch, len(scratch[2])
    for task in range(len(ties)):
        count, highest, tie = np.uint64(0), 0.0, ties[task]
        for place in range(start[task], start[task + 1]):
            sheet = order[np.uint64(place)]
            label = given[count] = INDEX(labels[sheet] + 1)  # skips gather at 0
            support[label] += weights[sheet]
            count += np.uint64(label > 0)
        candidates = given[:count] if count < options else every
        for label in candidates:
            highest = max(highest, support[label])
        if not highest > 0:  # so an option that nobody gave may be the best
            decided[task] = _any_highest(support[1:], tie) if count else below(mix(tie), options)
        luckiest, bar = np.uint64(0), highest * (1 - TIE) if highest > 0 else np.inf
        for label in candidates:
            if support[label] >= bar and mix(tie + label * STRIDE) >= luckiest:
                decided[task], luckiest = label - 1, mix(tie + label * STRIDE)
            support[label] = 0.0


@kernel
def support_for(
    labels: Ints, weights: Floats, start: Ints, order: Ints, options: int
) -> tuple[Floats, Floats]:
    """For each answer: the weight behind its option in its task, and behind the best other one."""
    own, rival, support = np.zeros(len(labels)), np.zeros(len(labels)), np.zeros(options + 1)
    for task in range(len(start) - 1):
        sheets = order[start[task] : start[task + 1]]
        for sheet in sheets:
            support[labels[sheet] + 1] += weights[sheet]
        support[0], leader, second = 0.0, 0, 0.0
        for sheet in sheets:
            label = labels[sheet] + 1
            if label != leader:
                second = max(second, min(support[label], support[leader]))
                leader = label if support[label] > support[leader] else leader
        for sheet in sheets:
            label = labels[sheet] + 1
            if label:
                own[sheet] = support[label]
                rival[sheet] = second if label == leader else support[leader]
        for sheet in sheets:
            support[labels[sheet] + 1] = 0.0
    return own, rival


def leads(sheets: Sheets) -> Marks:
    """(questions, sheets): the votes by which each answer leads its best rival, held to ±2."""
    ones = np.ones(len(sheets))
    if sheets.options > 2:
        own, rival = support_for(sheets.labels[0], ones, *sheets.by_task, sheets.options)
        return (own - rival).clip(-2, 2).astype(np.int8)[None]
    sums = tally(sheets.votes, ones, sheets.task, sheets.tasks).T.clip(-2, 2).astype(np.int8)
    return sums.take(sheets.task, axis=1) * np.sign(sheets.votes)


@kernel
def highest_in_rows(scores: Floats, ties: Keys) -> Ints:
    decided = np.empty(len(scores), INDEX)
    for task in range(len(scores)):
        decided[task] = _any_highest(scores[task], ties[task])
    return decided


@jitable
def _any_highest(scores: Floats, tie: np.uint64) -> int:
    highest = -np.inf
    for score in scores:
        highest = max(highest, score)
    bar, rivals = highest - TIE * abs(highest), 0
    for score in scores:
        rivals += score >= bar
    passed_over = below(mix(tie), rivals)
    for index, score in enumerate(scores):
        passed_over -= score >= bar
        if passed_over < 0:
            return index
    return 0

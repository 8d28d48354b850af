"""Bayes' rule for an item's label, under the model of `fitting`.

Each answer is first taken out of what is known of its author, so none vouches for itself.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, inlined_kernel, kernel
from crowdabm.rules.fusion.dawid_skene.answers import (
    CLOSE,
    MOST_CANDIDATES,
    UNKNOWN,
    Answers,
    Beliefs,
)
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, RIGHT, Standing

CLEAR, HARD = range(2)
"""The kinds of item."""
LONGEST_PRODUCT = 16
"""So many chances can be multiplied without underflow."""
PULL_SAMPLE = 20_000
"""`pulls` are learnt from about so many answers."""


class Labels(NamedTuple):
    """What is learnt label by label."""

    prior: Floats
    """(labels, kinds)."""
    column: Ints
    within: Floats
    """Each label's share of its column."""
    habits: Floats
    """(workers, columns): the labels given, plus a prior that follows the crowd."""
    habit_totals: Floats
    cells: Floats
    """(workers, columns, kinds, 2): answers and right answers, by true label."""
    mixups: Floats
    """(true column, given column): how much likelier that mistake is than habit would make it."""
    pulls: Floats
    """How many answers a worker's overall accuracy is worth on one label, and that on one kind."""
    has_kinds: bool
    """If not, clear and hard items are alike."""


class VotePrior(NamedTuple):
    """A label's share of the plain vote, times `weight`, adds to its log-chance."""

    weight: float
    say: Floats
    """How much of each worker's vote is its own. The rest is cast as `usual`."""
    usual: Floats
    """Each label's share of all answers."""
    par: Floats
    """By label: the share of the vote that leaves its chance as it is."""


class Model(NamedTuple):
    crowd: Standing
    labels: Labels
    vote: VotePrior


class Pad(NamedTuple):
    """Room to work on one item."""

    believed: Floats
    """By label: the belief that was counted into the model."""
    factors: Floats
    """By kind and candidate. After the candidates comes any other label."""
    steps: Floats
    """For each of `pulls`, the log-chance's slope and curvature; or empty."""


@kernel
def judge(answers: Answers, beliefs: Beliefs, counted: Bools, model: Model) -> Floats:
    """Update `beliefs`, by which the `counted` items are in the model.

    Returns the factors by which `pulls` should change.
    """
    prior, steps = model.labels.prior, np.zeros((2, 2))
    # A long product of chances is carried on in the logarithms.
    chances, logs, factors = np.empty((3, 2, MOST_CANDIDATES + 1))
    believed, support = np.zeros((2, answers.labels))
    learning, plain = Pad(believed, factors, steps), Pad(believed, factors, steps[:0])
    stride = len(answers.label) // PULL_SAMPLE + 1
    kinds = prior[:, CLEAR].sum(), prior[:, HARD].sum()

    for item in range(len(answers.known)):
        first = np.int64(beliefs.start[item])
        size = np.int64(beliefs.start[item + 1]) - first
        count = np.int64(answers.start[item + 1]) - answers.start[item]
        if not count:
            continue
        slots, pad = range(first, first + size), learning if item % stride == 0 else plain
        # The labels that are not listed are one more option.
        options = int(size + (size < answers.labels and answers.known[item] == UNKNOWN))
        for kind in range(2):
            unlisted = kinds[kind]
            for index in range(size):
                chances[kind, index] = prior[beliefs.label[first + index], kind]
                unlisted, logs[kind, index] = unlisted - chances[kind, index], 0.0
            chances[kind, size], logs[kind, size] = max(unlisted, 1e-12), 0.0

        _hold(beliefs, item, believed, counted[item])
        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            _explain(worker, given, slots, beliefs, counted[item], model, pad)
            for index in range(options):
                chances[CLEAR, index] *= factors[CLEAR, index]
                chances[HARD, index] *= factors[HARD, index]
            if (answer + 1 - answers.start[item]) % LONGEST_PRODUCT == 0:
                _carry(chances, logs, options)
        _hold(beliefs, item, believed, False)
        if count >= LONGEST_PRODUCT:
            _carry(chances, logs, options)
            chances[:, :options] = np.exp(logs[:, :options] - logs[:, :options].max())

        if model.vote.weight:
            silent = _count_votes(answers, item, model.vote, support, 1.0)
            for index in range(size):
                label = beliefs.label[first + index]
                lift = math.exp(_backing(model.vote, label, support[label], silent, count))
                chances[CLEAR, index] *= lift
                chances[HARD, index] *= lift
            _count_votes(answers, item, model.vote, support, 0.0)
        total = 0.0
        for index in range(options):
            total += chances[CLEAR, index] + chances[HARD, index]
        for index in range(size):
            beliefs.hard[first + index] = chances[HARD, index] / total
            beliefs.probability[first + index] = (chances[0, index] + chances[1, index]) / total
    return np.exp((steps[:, 0] / (steps[:, 1] + 1e-9)).clip(-1, 1))  # Fisher's scoring


@kernel
def without_each(answers: Answers, beliefs: Beliefs, chosen: Ints, model: Model) -> Ints:
    """For each answer, the slot of its item's label had it not been given; -1 if none is left."""
    instead = np.full(len(answers.label), -1, np.int32)
    factors, (believed, support) = np.empty((2, MOST_CANDIDATES + 1)), np.zeros((2, answers.labels))
    vote, pad = model.vote, Pad(believed, factors, np.zeros((0, 2)))
    for item in range(len(answers.known)):
        count = answers.start[item + 1] - answers.start[item]
        if count < 2:
            continue
        slots = range(np.int64(beliefs.start[item]), np.int64(beliefs.start[item + 1]))
        _hold(beliefs, item, believed, True)
        silent = _count_votes(answers, item, vote, support, 1.0)
        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            _explain(worker, given, slots, beliefs, True, model, pad)
            say, best = vote.say[worker], -1.0
            for index, slot in enumerate(slots):
                label, hard = beliefs.label[slot], beliefs.hard[slot]
                chance = (beliefs.probability[slot] - hard) / factors[CLEAR, index]
                chance += hard / factors[HARD, index]
                rest = support[label] - say * (label == given)
                lift = _backing(vote, label, rest, silent - (1 - say), count - 1)
                chance *= math.exp(lift - _backing(vote, label, support[label], silent, count))
                chance *= 1 + CLOSE * (slot == chosen[item])
                if chance > best:
                    best, instead[answer] = chance, slot
        _count_votes(answers, item, vote, support, 0.0)
        _hold(beliefs, item, believed, False)
    return instead


@inlined_kernel
def _explain(
    worker: int, given: int, slots: range, beliefs: Beliefs, counted: bool, model: Model, pad: Pad
) -> None:
    """Fill `pad.factors` with how much likelier an answer is than its author's habit makes it."""
    crowd, labels, pulls = model.crowd, model.labels, model.labels.pulls
    right = crowd.records[worker, RIGHT] - pad.believed[given] + crowd.weight * crowd.mean
    overall = right / (crowd.records[worker, ANSWERS] - counted + crowd.weight)
    per_answer, own = 1 / (labels.habit_totals[worker] - 1), labels.column[given]

    for index, slot in enumerate(slots):
        label = beliefs.label[np.uint64(slot)]
        column, hit = labels.column[label], np.float64(label == given)
        belief, hard = pad.believed[label], np.float64(beliefs.hard[np.uint64(slot)]) * counted
        seen = labels.cells[worker, column, CLEAR, ANSWERS] - (belief - hard)
        right = labels.cells[worker, column, CLEAR, RIGHT] - (belief - hard) * hit
        seen_hard = labels.cells[worker, column, HARD, ANSWERS] - hard
        right_hard = labels.cells[worker, column, HARD, RIGHT] - hard * hit

        accuracy, gain = _shrunk(seen + seen_hard, right + right_hard, overall, pulls[0], hit)
        luck = (labels.habits[worker, column] - hit) * labels.within[label] * per_answer
        on_clear, clear_gain, on_hard, hard_gain = accuracy, 0.0, accuracy, 0.0
        if labels.has_kinds:
            # A skill of s, from 0 at luck to 1, is 1 - (1 - s)² when clear and s² when hard.
            gap = max(accuracy - luck, 0.0) * (1 - accuracy) / (1 - luck)
            on_clear, clear_gain = _shrunk(seen, right, accuracy + gap, pulls[1], hit)
            on_hard, hard_gain = _shrunk(seen_hard, right_hard, accuracy - gap, pulls[1], hit)
        if len(pad.steps):
            pad.steps[0, 0] += belief * gain
            pad.steps[0, 1] += belief * gain**2
            pad.steps[1, 0] += (belief - hard) * clear_gain + hard * hard_gain
            pad.steps[1, 1] += (belief - hard) * clear_gain**2 + hard * hard_gain**2

        scale = 1 / (hit + luck - 1)  # hit is 1 or 0, and arithmetic is quicker than a branch
        if len(labels.mixups):
            scale *= labels.mixups[column, own]
        pad.factors[CLEAR, index] = (hit + on_clear - 1) * scale
        pad.factors[HARD, index] = (hit + on_hard - 1) * scale
    other = (1 - overall) * (1 + 1 / (len(pad.believed) - 1))
    pad.factors[CLEAR, len(slots)] = pad.factors[HARD, len(slots)] = other

    herd = crowd.herd[worker]
    if herd != 1:  # about the herd-th root, at a fraction of its cost
        for index in range(len(slots) + 1):
            for kind in range(2):
                more, less = pad.factors[kind, index] + 1, pad.factors[kind, index] - 1
                pad.factors[kind, index] = (herd * more + less) / (herd * more - less)


@inlined_kernel
def _shrunk(
    seen: float, right: float, usual: float, pull: float, hit: float
) -> tuple[float, float]:
    """An accuracy drawn towards `usual`, and the slope of an answer's log-chance in log(`pull`)."""
    per_seen = 1 / (seen + pull)
    accuracy = min(max((right + pull * usual) * per_seen, 1e-9), 1 - 1e-9)
    return accuracy, pull * per_seen * (usual - accuracy) / (accuracy + hit - 1)


@inlined_kernel
def _hold(beliefs: Beliefs, item: int, believed: Floats, held: bool) -> None:
    """Spread the item's beliefs over a table of all labels, or clear them from it."""
    for slot in range(beliefs.start[item], beliefs.start[item + 1]):
        believed[beliefs.label[slot]] = beliefs.probability[slot] * held


@inlined_kernel
def _count_votes(
    answers: Answers, item: int, vote: VotePrior, support: Floats, keep: float
) -> float:
    """Add the item's votes to `support`, or clear it. Returns the votes cast as usual."""
    silent = 0.0
    for answer in range(answers.start[item], answers.start[item + 1]):
        say, given = vote.say[answers.worker[answer]], answers.label[answer]
        support[given], silent = (support[given] + say) * keep, silent + 1 - say
    return silent


@inlined_kernel
def _backing(vote: VotePrior, label: int, support: float, silent: float, count: int) -> float:
    return vote.weight * ((support + silent * vote.usual[label]) / count - vote.par[label])


@kernel
def _carry(chances: Floats, logs: Floats, options: int) -> None:
    for kind in range(2):
        for index in range(options):
            logs[kind, index] += math.log(chances[kind, index])
            chances[kind, index] = 1.0

"""Bayes' rule for an item's label, under the model of `fitting`.

Each answer is first taken out of what is known of its author, so none vouches for itself.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, inlined_kernel, kernel
from crowdabm.rules.fusion.dawid_skene.answers import CLOSE, MOST_SLOTS, UNKNOWN, Answers, Beliefs
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, RIGHT, Standing

CLEAR, HARD = range(2)
"""The kinds of item."""
LONGEST_PRODUCT = 16
"""So many chances can be multiplied without underflow."""
PULL_SAMPLE = 20_000
"""`pulls` are learnt from about so many answers."""
YES, NO = np.True_, np.False_
"""A kernel would be compiled again for a plain `True`."""

Item = tuple[np.int64, np.int64, np.bool_, np.bool_]
"""Its first slot, its slots, whether it is in the model, and whether `pulls` learn from it."""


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

    def marks(self, field: int) -> Floats:
        """(workers, columns): the `ANSWERS` or those `RIGHT`, on both kinds."""
        return self.cells[:, :, CLEAR, field] + self.cells[:, :, HARD, field]

    def accuracy(self, overall: Floats) -> Floats:
        """(workers, columns): on each true label, drawn towards each worker's `overall` one."""
        accuracy = np.empty(self.habits.shape)
        _by_label(self.cells, overall, self.pulls[0], accuracy)
        return accuracy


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
    support: Floats
    """By label: its votes."""
    factors: Floats
    """By kind and candidate: what an answer says. After the candidates comes any other label."""
    chances: Floats
    """Their product so far. A long one is carried on in `logs`."""
    logs: Floats
    steps: Floats
    """For each of `pulls`, the log-chance's slope and curvature."""

    @classmethod
    def blank(cls, labels: int) -> Pad:
        return cls._make(map(np.zeros, [labels, labels, *[(2, MOST_SLOTS + 1)] * 3, (2, 2)]))


def judge(answers: Answers, beliefs: Beliefs, counted: Bools, model: Model) -> Floats:
    """Update `beliefs`, by which the `counted` items are in the model.

    Returns the factors by which `pulls` should change, by Fisher's scoring.
    """
    pad = Pad.blank(answers.labels)
    _judge(answers, beliefs, counted, model, model.labels.prior.sum(axis=0), pad)
    return np.exp([min(max(slope / (bend + 1e-9), -1), 1) for slope, bend in pad.steps.tolist()])


def without_each(answers: Answers, beliefs: Beliefs, chosen: Ints, model: Model) -> Ints:
    """For each answer, the slot of its item's label had it not been given; -1 if none is left."""
    instead = np.full(len(answers.label), -1, np.int32)
    _without_each(answers, beliefs, chosen, model, Pad.blank(answers.labels), instead)
    return instead


@kernel
def _by_label(cells: Floats, overall: Floats, pull: float, accuracy: Floats) -> None:
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            seen = cells[row, column, CLEAR, ANSWERS] + cells[row, column, HARD, ANSWERS]
            right = cells[row, column, CLEAR, RIGHT] + cells[row, column, HARD, RIGHT]
            accuracy[row, column] = (right + pull * overall[row]) / (seen + pull)


@kernel
def _judge(
    answers: Answers, beliefs: Beliefs, counted: Bools, model: Model, kinds: Floats, pad: Pad
) -> None:
    prior, vote, chances, logs = model.labels.prior, model.vote, pad.chances, pad.logs
    stride = len(answers.label) // PULL_SAMPLE + 1
    for item in range(len(answers.known)):
        first = np.int64(beliefs.start[item])
        size = np.int64(beliefs.start[item + 1]) - first
        count = np.int64(answers.start[item + 1]) - answers.start[item]
        if not count:
            continue
        # The labels that are not listed are one more option.
        options = int(size + (size < answers.labels and answers.known[item] == UNKNOWN))
        for kind in range(2):
            unlisted = kinds[kind]
            for index in range(size):
                chances[kind, index] = prior[beliefs.label[first + index], kind]
                unlisted, logs[kind, index] = unlisted - chances[kind, index], 0.0
            chances[kind, size], logs[kind, size] = max(unlisted, 1e-12), 0.0

        is_counted, is_lesson = counted[item], np.bool_(item % stride == 0)
        silent = _spread(answers, beliefs, item, is_counted, vote, pad)
        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            _explain(worker, given, (first, size, is_counted, is_lesson), beliefs, model, pad)
            for index in range(options):
                chances[CLEAR, index] *= pad.factors[CLEAR, index]
                chances[HARD, index] *= pad.factors[HARD, index]
            done = answer + 1 - answers.start[item]
            if done % LONGEST_PRODUCT == 0 or done == count > LONGEST_PRODUCT:
                _carry(chances, logs, options, done == count)

        total = 0.0
        for index in range(options):
            if vote.weight and index < size:
                label = beliefs.label[first + index]
                lift = math.exp(_backing(vote, label, pad.support[label], silent, count))
                chances[CLEAR, index] *= lift
                chances[HARD, index] *= lift
            total += chances[CLEAR, index] + chances[HARD, index]
        for index in range(size):
            beliefs.hard[first + index] = chances[HARD, index] / total
            beliefs.probability[first + index] = (chances[0, index] + chances[1, index]) / total
            pad.believed[beliefs.label[first + index]] = 0.0


@kernel
def _without_each(
    answers: Answers, beliefs: Beliefs, chosen: Ints, model: Model, pad: Pad, instead: Ints
) -> None:
    vote = model.vote
    for item in range(len(answers.known)):
        first = np.int64(beliefs.start[item])
        size = np.int64(beliefs.start[item + 1]) - first
        count = np.int64(answers.start[item + 1]) - answers.start[item]
        if count < 2:
            continue
        silent = _spread(answers, beliefs, item, YES, vote, pad)
        for answer in range(answers.start[item], answers.start[item + 1]):
            worker, given = answers.worker[answer], answers.label[answer]
            _explain(worker, given, (first, size, YES, NO), beliefs, model, pad)
            say, best = vote.say[worker], -1.0
            for index in range(size):
                slot = first + index
                label, hard = beliefs.label[slot], beliefs.hard[slot]
                chance = (beliefs.probability[slot] - hard) / pad.factors[CLEAR, index]
                chance += hard / pad.factors[HARD, index]
                support = pad.support[label]
                rest = support - say * (label == given), silent - (1 - say), count - 1
                lift = _backing(vote, label, *rest) - _backing(vote, label, support, silent, count)
                chance *= math.exp(lift) * (1 + CLOSE * (slot == chosen[item]))
                if chance > best:
                    best, instead[answer] = chance, slot
        for index in range(size):
            pad.believed[beliefs.label[first + index]] = 0.0


@inlined_kernel
def _explain(worker: int, given: int, item: Item, beliefs: Beliefs, model: Model, pad: Pad) -> None:
    """Fill `pad.factors` with how much likelier an answer is than its author's habit makes it."""
    first, size, counted, is_lesson = item
    crowd, labels, pulls = model.crowd, model.labels, model.labels.pulls
    right = crowd.records[worker, RIGHT] - pad.believed[given] + crowd.weight * crowd.mean
    overall = right / (crowd.records[worker, ANSWERS] - counted + crowd.weight)
    per_answer, own = 1 / (labels.habit_totals[worker] - 1), labels.column[given]

    for index in range(size):
        slot = np.uint64(first + index)
        label = beliefs.label[slot]
        column, hit = labels.column[label], np.float64(label == given)
        belief, hard = pad.believed[label], np.float64(beliefs.hard[slot]) * counted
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
        if is_lesson:
            pad.steps[0, 0] += belief * gain
            pad.steps[0, 1] += belief * gain * gain
            pad.steps[1, 0] += (belief - hard) * clear_gain + hard * hard_gain
            pad.steps[1, 1] += (belief - hard) * clear_gain**2 + hard * hard_gain**2

        scale = 1 / (hit + luck - 1)  # hit is 1 or 0, and arithmetic is quicker than a branch
        if len(labels.mixups):
            scale *= labels.mixups[column, own]
        pad.factors[CLEAR, index] = (hit + on_clear - 1) * scale
        pad.factors[HARD, index] = (hit + on_hard - 1) * scale
    other = (1 - overall) * (1 + 1 / (len(pad.believed) - 1))
    pad.factors[CLEAR, size] = pad.factors[HARD, size] = other

    herd = crowd.herd[worker]
    if herd != 1:  # about the herd-th root, at a fraction of its cost
        for index in range(size + 1):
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
def _spread(
    answers: Answers, beliefs: Beliefs, item: int, counted: np.bool_, vote: VotePrior, pad: Pad
) -> float:
    """Enter the candidates' beliefs and votes in the pad. Returns the votes cast as usual."""
    for slot in range(beliefs.start[item], beliefs.start[item + 1]):
        pad.believed[beliefs.label[slot]] = beliefs.probability[slot] * counted
        pad.support[beliefs.label[slot]] = 0.0
    silent = 0.0
    if vote.weight:
        for answer in range(answers.start[item], answers.start[item + 1]):
            say = vote.say[answers.worker[answer]]
            pad.support[answers.label[answer]] += say
            silent += 1 - say
    return silent


@inlined_kernel
def _backing(vote: VotePrior, label: int, support: float, silent: float, count: int) -> float:
    return vote.weight * ((support + silent * vote.usual[label]) / count - vote.par[label])


@inlined_kernel
def _carry(chances: Floats, logs: Floats, options: int, is_last: bool) -> None:
    """Move the chances into the logarithms. At the last they come back, with the highest at 1."""
    highest = -1e300
    for kind in range(2):
        for index in range(options):
            logs[kind, index] += math.log(chances[kind, index])
            highest = max(highest, logs[kind, index])
    for kind in range(2):
        for index in range(options):
            chances[kind, index] = math.exp(logs[kind, index] - highest) if is_last else 1.0

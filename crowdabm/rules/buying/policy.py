"""What to buy next, and from whom. Plain arrays, so that markets and real logs share it."""

import math

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, Values, jitable, loop

STRAGGLERS = 0.015
"""A wave is filled up to this share of the sheets so far, which spares many waves."""
GROWTH = 12
"""And a task gets at least one more for every so many that it has."""
OPTIMISM = 1.0
"""A worker is ranked as if its accuracy were higher by this many standard errors."""
EXPLORING = 0.03
"""The share of the work that goes evenly to all, so that nobody is written off for good."""
PROOF = 2.0
"""The standard errors by which a proven worker beats chance."""


@jitable
def is_sure(confidence: Values, goal: float) -> Bools:
    """Whether each task's chance of being in the right class is high enough to stop."""
    return confidence >= goal


def urgency(confidence: Floats, answers: Ints) -> Floats:
    """Higher for a task that deserves another answer more. Doubt that many have left will stay."""
    return (1 - confidence) / np.sqrt(np.maximum(answers, 0.25))


def gain(confidence: Floats, answers: Ints, accuracy: float, options: Ints) -> Floats:
    """How much one more answer adds to the chance of a right label: it must be able to turn it.

    A task that many answers have left in doubt is hard, and there a skill of s is worth s².
    """
    skill = np.maximum(accuracy * options - 1, 0) / (options - 1)
    skill **= 2 - 1 / np.maximum(answers, 1)
    wrong = (1 - skill) / options
    rivals = np.clip(1 / confidence - 1, 1, options - 1)  # each at most as likely as the leader
    return np.maximum((1 - confidence) * (skill + wrong) - rivals * confidence * wrong, 0)


def sheets_needed(confidence: Floats, bought: Ints, goal: float, step: float) -> Ints:
    """For each task, the fewest that would make it sure, if each added `step` to its log-odds.

    Buying those at once wastes next to nothing against buying them one by one.
    """
    _fill_order(needed := np.zeros(len(bought), np.int64), confidence, bought, goal, step)
    return needed


@loop
def _fill_order(needed: Ints, confidence: Floats, bought: Ints, goal: float, step: float) -> None:
    total = unsure = 0
    for task in range(len(bought)):
        total, unsure = total + bought[task], unsure + (not is_sure(confidence[task], goal))
    fill = int(STRAGGLERS * total) // max(unsure, 1)
    for task in range(len(bought)):
        if not is_sure(confidence[task], goal):
            chance, so_far = max(confidence[task], 1e-9), int(bought[task])
            gap = math.log(goal * (1 - chance) / ((1 - goal) * chance))
            needed[task] = max(math.ceil(gap / step), min(fill, so_far // 2), so_far // GROWTH, 1)


def open_questions(doubt: Floats, goal: float) -> Bools:
    """(questions, tasks): those with over their share of the doubt allowed, or else the worst."""
    return doubt >= np.minimum((1 - goal) / len(doubt), doubt.max(axis=0))


def merit(accuracy: Floats, evidence: Values, chance: Values, answering: Values = 1.0) -> Floats:
    """What a question put to each worker may be hoped to tell.

    `evidence` is the answers behind `accuracy`, a prior's included, so the little known get tried.
    """
    hope = accuracy + OPTIMISM * np.sqrt(accuracy * (1 - accuracy) / (evidence + 1))
    return answering * np.maximum(hope - chance, 0) ** 2


def work_shares(merit: Floats, load: float) -> Floats:
    """Each worker's share of the work: `load` times an even one, from the best down. Ties share."""
    _, rank, alike = np.unique(-merit, return_inverse=True, return_counts=True)
    places = len(merit) * (1 - EXPLORING) / (load - EXPLORING)
    filled = np.clip((places - (alike.cumsum() - alike)) / alike, 0, 1)
    return (EXPLORING + (load - EXPLORING) * filled[rank]) / len(merit)


def is_proven(right: Floats, answers: Floats, chance: float) -> Bools:
    """Whether a record is better than guessing would leave it."""
    return right - chance * answers > PROOF * np.sqrt(answers * chance * (1 - chance))

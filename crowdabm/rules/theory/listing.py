"""A vote's chance from lists of its likely totals, met in the middle."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, gammaln, xlogy

from crowdabm.rules.arrays import Floats, Ints, Values, kernel
from crowdabm.rules.theory.vote import ROUNDING, Chance, Vote

SAME_TOTAL = 2**12
"""Whole-number totals are scaled to 2^60. Those this close differ only by the weights' rounding."""
RESOLUTION = 16 * SAME_TOTAL / 2**60
"""Times the number of voters, this is the least size that is clear of that rounding."""


class _Half(NamedTuple):
    """Totals and their chances after 0, 1, 2... honest answers, sorted, and laid end to end."""

    totals: Ints
    chances: Floats
    starts: Ints
    masses: Floats
    """By the number of answers: the sum of the chances, and its `_log_terms`."""
    terms: Floats
    share: float
    """The chance that a worker answers with a size of this half."""


def meet(vote: Vote, slight: float, work: float) -> Chance:
    """Pair the halves' totals, leaving out those of `slight` chance. What is left out is the error.

    Given how many workers answer in each half, the two totals are independent.
    """
    units = np.rint(vote.sizes * (2**60 // vote.voters)).astype(np.int64)
    answers = vote.honest * (vote.right + vote.wrong)
    answers[vote.guess] += vote.guessers
    breadth = np.cumsum(np.log1p(10 * answers**0.3))  # roughly, the log of the number of totals
    middle = int(np.abs(breadth - breadth[-1] / 2).argmin()) + 1
    halves = []
    for members in (range(middle), range(middle, len(units))):
        if (half := _list_totals(vote, units, members, slight, work)) is None:
            return 0.5, 1.0
        halves.append(half)
    one, other = sorted(halves, key=lambda half: len(half.totals))
    answering = np.arange(min(len(one.masses) + len(other.masses), vote.honest + 1))
    silent = _log_terms(max(1 - one.share - other.share, 0.0), vote.honest - answering)
    won, tied, counted = _pair(one, other, silent + gammaln(vote.honest + 1), slight, work)
    if not counted:
        return 0.5, 1.0
    doubtful = min(tied, answers[vote.sizes < RESOLUTION * vote.voters].sum())
    return (won + tied / 2) / counted, float(abs(1 - counted) + doubtful + ROUNDING)


def _list_totals(
    vote: Vote, units: Ints, members: range, slight: float, work: float
) -> _Half | None:
    moves = np.concatenate([units[members], -units[members]])
    odds = np.concatenate([vote.right[members], vote.wrong[members]])
    share = min(float(odds.sum()), 1.0)
    expected = vote.honest * share
    if expected**1.5 > work / 100:
        return None
    # The list for k answers is needed with the chance of k answers or more.
    needed = bdtrc(np.arange(vote.most_answers(share)), vote.honest, share)
    needed = needed[needed > slight]

    guessers = vote.guessers if vote.guess in members else 0
    heads = np.arange(guessers + 1)
    ways = gammaln(guessers + 1) + _log_terms(0.5, heads) + _log_terms(0.5, guessers - heads)
    totals, chances = (2 * heads - guessers) * units[vote.guess], np.exp(ways)
    first = totals[chances > slight], chances[chances > slight]
    lists = _add_answers(first, moves, odds / (share or 1), slight / needed, expected, work)
    terms = _log_terms(share, np.arange(len(needed) + 1))
    return _Half(*lists, terms, share) if len(lists[0]) else None


def _log_terms(share: float, counts: Ints) -> Floats:
    """log(share^k / k!), a multinomial's factor."""
    return xlogy(counts, share) - gammaln(counts + 1)


@kernel
def _add_answers(
    first: Values, moves: Ints, odds: Floats, slight: Floats, expected: float, work: float
) -> tuple[Ints, Floats, Ints, Floats]:
    """A `_Half`'s first fields, with no totals once it is plain that `work` is too little."""
    lists, starts, masses = [first], np.zeros(len(slight) + 2, np.int64), np.zeros(len(slight) + 1)
    size = len(first[0])
    for count in range(len(slight)):
        totals, chances = lists[count]
        cost = len(totals) * (8 + len(moves)) * len(moves) / 2
        if cost * max(1, expected - count) > work:
            return totals[:0], chances, starts, masses
        lists.append(_add_answer(totals, chances, moves, odds, slight[count]))
        work, size = work - cost, size + len(lists[-1][0])
    all_totals, all_chances, place = np.empty(size, np.int64), np.empty(size), 0
    for count, (totals, chances) in enumerate(lists):
        for index in range(len(totals)):
            all_totals[place], all_chances[place], place = totals[index], chances[index], place + 1
            masses[count] += chances[index]
        starts[count + 1] = place
    return all_totals, all_chances, starts, masses


@kernel
def _add_answer(
    totals: Ints, chances: Floats, moves: Ints, odds: Floats, slight: float
) -> tuple[Ints, Floats]:
    """Merge one shifted copy of the sorted totals for each move."""
    merged, mass = np.empty(len(totals) * len(moves), np.int64), np.empty(len(totals) * len(moves))
    heads, count = np.zeros(len(moves), np.int64), 0
    while True:
        lowest = 2**62
        for move in range(len(moves)):
            if heads[move] < len(totals):
                lowest = min(lowest, totals[heads[move]] + moves[move])
        if lowest == 2**62:
            return merged[:count].copy(), mass[:count].copy()
        chance, likeliest = 0.0, -1.0
        for move in range(len(moves)):
            head = heads[move]
            if head < len(totals) and totals[head] + moves[move] <= lowest + SAME_TOTAL:
                part = chances[head] * odds[move]
                chance += part
                heads[move] += 1
                if part > likeliest:  # or rounding would creep downwards, answer by answer
                    merged[count], likeliest = totals[head] + moves[move], part
        mass[count] = chance
        count += chance > slight


@kernel
def _pair(one: _Half, other: _Half, silent: Floats, slight: float, work: float) -> Values:
    """The chances of a win, of a tie, and of all the cases that were counted.

    `silent` has the rest of the multinomial, by the number who answer in either half.
    """
    won = tied = counted = 0.0
    for first in range(len(one.terms)):
        for second in range(min(len(other.terms), len(silent) - first)):
            split = math.exp(one.terms[first] + other.terms[second] + silent[first + second])
            if (work := work - 5) < 0:
                return 0.0, 0.0, 0.0
            if split < 1000 * slight:
                continue
            bottom, over = other.starts[second], other.starts[second + 1]
            work -= one.starts[first + 1] - one.starts[first] + over - bottom
            beat = 0.0  # the chance of the other totals from `over` on, which make a win
            for index in range(one.starts[first], one.starts[first + 1]):
                total, chance = one.totals[index], split * one.chances[index]
                while over > bottom and total + other.totals[over - 1] > SAME_TOTAL:
                    over -= 1
                    beat += other.chances[over]
                level = over
                while level > bottom and total + other.totals[level - 1] >= -SAME_TOTAL:
                    level -= 1
                    tied += chance * other.chances[level]
                won += chance * beat
            counted += split * one.masses[first] * other.masses[second]
    return won, tied, counted

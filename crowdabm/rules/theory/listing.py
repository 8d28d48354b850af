"""A vote's chance from lists of its likely totals, met in the middle."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, gammaln

from crowdabm.rules.arrays import Floats, Ints, kernel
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
    halves.sort(key=lambda half: len(half.totals))
    won, tied, counted = _pair(*halves[0], *halves[1], vote.honest, slight, work)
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
    ways = gammaln(guessers + 1) - gammaln(heads + 1) - gammaln(guessers - heads + 1)
    chances = np.exp(ways - guessers * math.log(2))
    totals = (2 * heads - guessers) * units[vote.guess]
    start = totals[chances > slight], chances[chances > slight]
    lists = _add_answers(*start, moves, odds / (share or 1), slight / needed, expected, work)
    return _Half(*lists, share) if len(lists[0]) else None


@kernel
def _add_answers(
    totals: Ints,
    chances: Floats,
    moves: Ints,
    odds: Floats,
    slight: Floats,
    expected: float,
    work: float,
) -> tuple[Ints, Floats, Ints]:
    """A `_Half`'s arrays, with no totals once it is plain that `work` is too little."""
    lists, starts = [(totals, chances)], np.zeros(len(slight) + 2, np.int64)
    starts[1] = len(totals)
    for count in range(len(slight)):
        cost = len(totals) * (8 + len(moves)) * len(moves) / 2
        if cost * max(1, expected - count) > work:
            return totals[:0], chances, starts
        work -= cost
        totals, chances = _add_answer(totals, chances, moves, odds, slight[count])
        lists.append((totals, chances))
        starts[count + 2] = starts[count + 1] + len(totals)
    all_totals, all_chances = np.empty(starts[-1], np.int64), np.empty(starts[-1])
    for count, (totals, chances) in enumerate(lists):
        for index in range(len(totals)):
            place = starts[count] + index
            all_totals[place], all_chances[place] = totals[index], chances[index]
    return all_totals, all_chances, starts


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
def _pair(
    totals: Ints,
    chances: Floats,
    starts: Ints,
    share: float,
    other_totals: Ints,
    other_chances: Floats,
    other_starts: Ints,
    other_share: float,
    honest: int,
    slight: float,
    work: float,
) -> tuple[float, float, float]:
    """The chances of a win, of a tie, and of all the cases that were counted."""
    firsts, seconds = (
        _log_terms(share, 0, len(starts)),
        _log_terms(other_share, 0, len(other_starts)),
    )
    fewest = max(0, honest - len(starts) - len(other_starts))
    silent = _log_terms(max(1 - share - other_share, 0.0), fewest, honest + 1)
    silent += math.lgamma(honest + 1)
    masses = [
        other_chances[other_starts[k] : other_starts[k + 1]].sum()
        for k in range(len(other_starts) - 1)
    ]
    won = tied = counted = 0.0
    for first in range(len(starts) - 1):
        for second in range(min(len(other_starts) - 1, honest - first + 1)):
            split = math.exp(
                firsts[first] + seconds[second] + silent[honest - first - second - fewest]
            )
            if (work := work - 5) < 0:
                return 0.0, 0.0, 0.0
            if split < 1000 * slight:
                continue
            bottom, top = other_starts[second], other_starts[second + 1]
            work -= starts[first + 1] - starts[first] + top - bottom
            over = top  # the other totals from here on make a win with this one
            beat = mass = 0.0
            for index in range(starts[first], starts[first + 1]):
                while over > bottom and totals[index] + other_totals[over - 1] > SAME_TOTAL:
                    over -= 1
                    beat += other_chances[over]
                level = over
                while level > bottom and totals[index] + other_totals[level - 1] >= -SAME_TOTAL:
                    level -= 1
                    tied += split * chances[index] * other_chances[level]
                won += split * chances[index] * beat
                mass += chances[index]
            counted += split * mass * masses[second]
    return won, tied, counted


@kernel
def _log_terms(share: float, start: int, stop: int) -> Floats:
    """log(share^k / k!), a multinomial's factor, for a range of k."""
    terms = np.zeros(stop - start)
    for count in range(max(start, 1), stop):
        terms[count - start] = count * np.log(share) - math.lgamma(count + 1)
    return terms

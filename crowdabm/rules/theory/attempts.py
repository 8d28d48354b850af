"""The chance that a weighted vote comes out right, a tie counting as half, with an error bound.

Two methods share the work. Where a vote has few likely totals, ties matter, and `meet` lists the
totals of each half of the weights. Where it has many, ties are rare, and `invert` reads the
answer off the characteristic function.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from crowdabm.rules.arrays import Floats
from crowdabm.rules.theory.listing import RESOLUTION, meet
from crowdabm.rules.theory.series import invert
from crowdabm.rules.theory.vote import NEGLIGIBLE, ROUNDING, Chance, Vote


def attempts(vote: Vote) -> Iterator[Chance]:
    """Ever costlier answers. Take the first whose bound is good enough."""
    if np.array_equal(vote.right, vote.wrong):
        yield 0.5, 0.0
    if _guessers_only_break_ties(vote):  # with a coin flip, which is what a tie is anyway
        left_out = vote.honest * float(vote.right[-1] + vote.wrong[-1])
        rest = Vote(vote.honest, vote.sizes[:-1], vote.right[:-1], vote.wrong[:-1], 0, 0)
        yield from ((chance, error + left_out) for chance, error in attempts(rest))
        return
    sizes, step = _simplified(vote.sizes, vote.voters)
    vote = vote._replace(sizes=sizes)
    least, most = _range(vote)
    if least > 0 or most < 0:
        yield float(least > 0), ROUNDING
    reach = 1.01 * max(most, -least, 1.0)
    for work, slight in [(3e6, 1e-15), (3e7, 1e-12), (3e8, 1e-11), (1.5e9, 1e-9)]:
        if step and (points := math.ceil(reach / step)) < work * vote.honest / 1e4:
            # Every total falls on a zero of the error, so the series is exact.
            chance, error = invert(vote, points * step, points, work / 50)
            if error < 1:
                yield chance, ROUNDING
        yield meet(vote, slight, work)
        points = int(work / 3e2 * reach / max(vote.moments()[1], 1e-3 * reach))
        yield invert(vote, reach, points, min(work / 5, 3e7))
        yield invert(vote, reach, 100 * points, work / 50)


def _guessers_only_break_ties(vote: Vote) -> bool:
    """As under eq. 8 when a full sheet is almost never an honest one."""
    return bool(
        0 < vote.guess == len(vote.sizes) - 1
        and vote.honest * (vote.right[-1] + vote.wrong[-1]) < 1e-8
        and math.sqrt(vote.guessers) * vote.sizes[-1] < 1e-7 * vote.sizes[-2]
    )


def _simplified(sizes: Floats, voters: int) -> tuple[Floats, float]:
    """Sizes that decide every vote alike, and the step of which all are multiples, or else 0.

    Sizes too small to outweigh one step of the larger ones only break their ties, which they do
    just as well when scaled up to the brink of that. Where the larger ones have no step, they
    are scaled up just clear of rounding.
    """
    sizes, steps = sizes.copy(), 1
    for index in range(1, len(sizes)):
        brink = 1 / steps / (voters + 1) if steps else 2 * RESOLUTION * voters
        if sizes[index] < brink and (steps or sizes[index - 1] > 1e4 * voters * brink):
            sizes[index:] = sizes[index:] / sizes[index] * brink
        if steps:
            in_steps = float(sizes[index]) * steps
            ratio = Fraction(in_steps).limit_denominator(max(10**4, voters + 1))
            fits = abs(ratio - in_steps) <= 4e-15 * in_steps and steps < 1e12
            steps = steps * ratio.denominator if fits else 0
    return sizes, 1 / steps if steps else 0.0


def _range(vote: Vote) -> list[float]:
    """The total lies within it, but for a negligible chance (Chernoff's bound)."""
    slopes = np.outer([-1, 1], 2.0 ** np.arange(-14, 9, 0.5))
    tilts = slopes[..., None] * vote.sizes
    growth = np.expm1(tilts) @ vote.right + np.expm1(-tilts) @ vote.wrong
    logs = vote.honest * np.log1p(growth.clip(min=1e-9 - 1))
    logs += vote.guessers * np.log(np.cosh(tilts[..., vote.guess]))
    return (((logs - math.log(NEGLIGIBLE)) / slopes[1]).min(axis=1) * [-1, 1]).tolist()

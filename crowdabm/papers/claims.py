"""Claims, and the tests that turn measurements into verdicts.

A measurement's last axis holds independent batches; a formula's has length 1. Runs under one seed
share their luck, so the difference of two measurements is judged batch by batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdabm.results.intervals import half_width
from crowdabm.rules.arrays import Floats, Values

ERRORS = 3.5
"""Standard errors that settle a question. A claim covers many points, so 2 would often mislead."""
CLEARED = 2.5
"""Those by which every point must keep within a tolerance. All must, so luck cannot help much."""
SLIGHT = 0.01
"""A simulated point that goes against a claim by less is a tie. No sample could rule that out."""


class Finding(NamedTuple):
    measured: str
    holds: bool | None
    """None where the sample is too small to tell."""


@dataclass
class Claim:
    statement: str
    findings: Mapping[str, Finding]
    """By the setting in which it was put to the test."""
    cause: str = ""
    """Why it does not hold everywhere."""
    correction: str = ""
    """What is so instead."""

    @property
    def verdict(self) -> str:
        """Firm only if no outcome of the undecided settings could change it."""
        outcomes = {finding.holds for finding in self.findings.values()}
        if {True, False} <= outcomes:
            return "holds in part"
        return word(None if None in outcomes else True in outcomes)


def word(holds: bool | None) -> str:
    return {True: "holds", False: "fails", None: "undecided"}[holds]


def fact(measured: str, holds: Values) -> Finding:
    """Of something that was computed, not sampled."""
    return Finding(measured, bool(holds))


def positive(differences: Floats, name: str = "lead") -> Finding:
    """Holds where the points are above 0 on the whole, and none is more than slightly below."""
    points = differences.reshape(-1, differences.shape[-1])
    (mean, error), (whole, doubt) = _settled(points), _settled(points.mean(axis=0))
    room = mean + SLIGHT * (points.shape[1] > 1) + 1e-9
    measured = f"{name} {estimate(points.mean(axis=0), '+.4f')}"
    if len(points) > 1:
        measured += f" on average, and at the least {estimate(points[mean.argmin()], '+.4f')}"
    return _judged(
        measured,
        holds=whole > ERRORS * doubt and (room > CLEARED * error).all(),
        fails=whole < -ERRORS * doubt or (room < -ERRORS * error).any(),
    )


def rising(curves: Floats) -> Finding:
    """Of curves shaped (..., points, batches)."""
    return positive(np.diff(curves, axis=-2), "step")


def falling(curves: Floats) -> Finding:
    return positive(-np.diff(curves, axis=-2), "drop")


def both(first: Finding, second: Finding) -> Finding:
    measured, outcomes = f"{first.measured}; {second.measured}", (first.holds, second.holds)
    return _judged(measured, all(outcomes), False in outcomes)


def overtaken(lead: Floats) -> Finding:
    """Holds where a lead at the first point turns into more than a slight deficit later."""
    mean, error = _settled(lead[1:] + SLIGHT * (lead.shape[-1] > 1))
    measured = f"lowest later {estimate(lead[1 + mean.argmin()], '+.4f')}"
    later = _judged(measured, (mean < -ERRORS * error).any(), (mean > CLEARED * error).all())
    return both(positive(lead[0], "lead at first"), later)


def near(values: Floats, target: Values, slack: float) -> Finding:
    """Holds where every point is clearly within `slack` of the target."""
    gaps = np.atleast_2d(values - target)
    mean, error = _settled(gaps)
    room, worst = slack - np.abs(mean), estimate(gaps[np.abs(mean).argmax()], "+.4f")
    measured = estimate(values) if len(gaps) == 1 else f"largest gap {worst}"
    holds, fails = (room > CLEARED * error).all(), (room < -ERRORS * error).any()
    return _judged(f"{measured} (allowed: ±{slack:g})", holds, fails)


def estimate(batches: Floats, form: str = ".4f") -> str:
    """A mean, with the half-width of its 95% interval unless it is exact."""
    mean = format(round(batches.mean(), 4) + 0.0, form)  # never -0.0000
    if batches.size == 1 or not np.ptp(batches):
        return mean
    return f"{mean} ± {half_width(batches.std(ddof=1), batches.size):.4f}"


def _judged(measured: str, holds: Values, fails: Values) -> Finding:
    """The two are clear signs of opposite truths, so a larger sample cannot swap them."""
    return Finding(measured, False if fails else True if holds else None)


def _settled(values: Floats) -> tuple[Floats, Floats]:
    """Each point's mean, and its standard error."""
    count = values.shape[-1]
    error = values.std(axis=-1, ddof=min(1, count - 1)) / np.sqrt(count)
    return values.mean(axis=-1), error + 1e-12

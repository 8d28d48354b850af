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


class Finding(NamedTuple):
    measured: str
    holds: bool | None
    """None where the sample is too small to tell."""


@dataclass
class Claim:
    statement: str
    findings: Mapping[str, Finding]
    """By the setting in which it was put to the test."""

    @property
    def verdict(self) -> str:
        outcomes = {finding.holds for finding in self.findings.values()}
        if {True, False} <= outcomes:
            return "holds in part"
        if None in outcomes and False not in outcomes:
            return word(None)
        return word(True in outcomes)


def word(holds: bool | None) -> str:
    return {True: "holds", False: "fails", None: "undecided"}[holds]


def fact(measured: str, holds: Values) -> Finding:
    """Of something that was computed, not sampled."""
    return Finding(measured, bool(holds))


def positive(differences: Floats, name: str = "lead") -> Finding:
    """Holds where some point is clearly above 0, and none clearly below."""
    mean, margin = _settled(differences)
    above, below = int((mean > margin).sum()), int((mean < -margin).sum())
    if mean.size == 1:
        measured = f"{name} {estimate(differences, '+.4f')}"
    else:
        measured = (
            f"{name} {mean.min():+.3f} to {mean.max():+.3f}: above 0 at {above} of {mean.size} "
            f"points, below at {below}"
        )
    return Finding(measured, False if below else True if above else None)


def rising(curves: Floats) -> Finding:
    """Of curves shaped (..., points, batches)."""
    return positive(np.diff(curves, axis=-2), "step")


def falling(curves: Floats) -> Finding:
    return positive(-np.diff(curves, axis=-2), "drop")


def both(first: Finding, second: Finding) -> Finding:
    outcomes = {first.holds, second.holds}
    holds = False if False in outcomes else None if None in outcomes else True
    return Finding(f"{first.measured}; {second.measured}", holds)


def overtaken(lead: Floats) -> Finding:
    """Holds where a lead at the first point turns into a deficit at some later one."""
    lowest = lead[1 + lead[1:].mean(axis=-1).argmin()]
    later = Finding(f"lowest later {estimate(lowest, '+.4f')}", positive(-lowest).holds)
    return both(positive(lead[0], "lead at first"), later)


def near(values: Floats, target: Values, slack: float) -> Finding:
    """Holds where every point is clearly within `slack` of the target."""
    gaps, margin = _settled(values - target)
    worst = np.abs(gaps).argmax()
    if gaps.size == 1:
        measured = estimate(values)
    else:
        measured = (
            f"largest gap {estimate((values - target).reshape(gaps.size, -1)[worst], '+.4f')}"
        )
    within, beyond = np.abs(gaps) + margin <= slack, np.abs(gaps) - margin > slack
    holds = False if beyond.any() else True if within.all() else None
    return Finding(f"{measured} (allowed: ±{slack:g})", holds)


def estimate(batches: Floats, form: str = ".4f") -> str:
    """A mean, with the half-width of its 95% interval unless it is exact."""
    if batches.size == 1 or not np.ptp(batches):
        mean = batches.mean()
        return format(mean, "+.0e" if 1e-12 < abs(mean) < 5e-5 else form)
    return f"{batches.mean():{form}} ± {half_width(batches.std(ddof=1), batches.size):.4f}"


def _settled(values: Floats) -> tuple[Floats, Floats]:
    """Each point's mean, and how far chance could have moved it."""
    count = values.shape[-1]
    error = values.std(axis=-1, ddof=min(1, count - 1)) / np.sqrt(count)
    return values.mean(axis=-1).ravel(), ERRORS * error.ravel() + 1e-12

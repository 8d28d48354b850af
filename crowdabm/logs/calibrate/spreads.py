"""Smooth distributions on a grid, and how to fit them to noisy evidence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from crowdabm.rules.arrays import Floats, Values


class Spread(NamedTuple):
    """A distribution on a few values."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, counts: Floats) -> Spread:
        counts = counts + 1e-12
        return cls(values, counts / counts.sum())

    @property
    def mean(self) -> float:
        return float(self.values @ self.weights)

    @property
    def sd(self) -> float:
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.weights))

    def listed(self, length: int) -> list[float]:
        """The mean of each of `length` equally likely slices, which keeps the overall mean."""
        order = np.argsort(self.values)
        mass, total = (
            np.append(0, x[order].cumsum()) for x in (self.weights, self.weights * self.values)
        )
        means = np.diff(np.interp(np.linspace(0, 1, length + 1), mass, total)) * length
        return abs(means).round(3).tolist()


class Prior:
    """Weights whose logarithms are `usual` + `basis` @ z, where z is standard normal."""

    def __init__(self, usual: Floats, basis: Floats) -> None:
        self.usual, self.basis = usual, basis
        self.z = np.zeros(basis.shape[1])

    @classmethod
    def smooth(cls, usual: Values, place: Values, spike: int | None = None) -> Prior:
        """A Gaussian process over places from 0 to 1. The weight at `spike` may stand apart."""
        variance, shapes = np.linalg.eigh(np.exp(-0.5 * ((place - place[:, None]) / REACH) ** 2))
        basis = (SWAY * shapes * np.sqrt(variance.clip(0)))[:, variance > 1e-3]
        if spike is not None:
            basis = np.column_stack([basis, SWAY * np.eye(len(place))[spike]])
        return cls(usual, basis)

    @property
    def weights(self) -> Floats:
        logs = self.usual + self.basis @ self.z
        weights = np.exp((logs - logs.max()).clip(-200))
        return weights / weights.sum()


REACH = 0.12
"""How far along the grid a bump in a distribution extends."""
SWAY = 3.0
"""How far the evidence is expected to move the logarithm of a weight."""

Explanation = tuple[float, Sequence[Floats]]
"""A log-likelihood, and for each prior the expected number of cases at each of its values."""


def improve(priors: Sequence[Prior], explain: Callable[[], Explanation], steps: int = 30) -> None:
    """Move the priors towards their most probable shapes, given what they have to explain."""
    cuts = np.cumsum([len(prior.z) for prior in priors])[:-1]

    def adopt(z: Floats) -> None:
        for prior, part in zip(priors, np.split(z.copy(), cuts), strict=True):
            prior.z = part

    def cost(z: Floats) -> tuple[float, Floats]:
        adopt(z)
        log_likelihood, counts = explain()
        pulls = [
            (count - count.sum() * prior.weights) @ prior.basis
            for prior, count in zip(priors, counts, strict=True)
        ]
        return float(z @ z / 2 - log_likelihood), z - np.concatenate(pulls)

    start = np.concatenate([prior.z for prior in priors])
    adopt(minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x)

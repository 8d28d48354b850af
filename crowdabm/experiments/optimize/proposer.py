"""Which designs to try next: Optuna's TPE explores, and a fitted surface follows the limits."""

import math
import warnings
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from crowdabm.experiments.factors import Factor, Range
from crowdabm.rules.arrays import Floats, Ints

STEPS = 1000
"""A range is searched in this many steps."""
RANDOM_TRIALS = 24
SMOOTHING = 0.002

Point = tuple[int, ...]
"""The place of each factor's level."""


class Space:
    """Every factor as a list of levels, which are in order where they are numbers."""

    def __init__(self, factors: dict[str, Factor]) -> None:
        self.levels = {key: _levels(factor) for key, factor in factors.items()}
        self.sizes = np.array([len(levels) for levels in self.levels.values()])
        self.ordered = np.array([_are_numbers(levels) for levels in self.levels.values()])
        self._coordinates = [_coordinates(levels) for levels in self.levels.values()]

    @property
    def is_fine(self) -> bool:
        """Whether some factor can be set finely enough to sit right on a limit."""
        return bool((self.sizes[self.ordered] > 30).any())

    @property
    def size(self) -> int:
        return math.prod(self.sizes.tolist())

    def changes(self, point: Point) -> dict[str, Any]:
        return {k: levels[n] for (k, levels), n in zip(self.levels.items(), point, strict=True)}

    def embed(self, points: Ints) -> Floats:
        return np.hstack([axis[n] for axis, n in zip(self._coordinates, points.T, strict=True)])

    def anywhere(self, rng: np.random.Generator, count: int) -> Ints:
        return rng.integers(self.sizes, size=(count, len(self.sizes)))

    def around(self, centres: Ints, rng: np.random.Generator, count: int) -> Ints:
        """Near and far neighbours, each with about half of its factors moved."""
        start = centres[rng.integers(len(centres), size=count)]
        reach = np.maximum(self.sizes * 10 ** rng.uniform(-2.2, -0.5, (count, 1)), 1)
        stepped = np.rint(start + reach * rng.normal(size=start.shape)).clip(0, self.sizes - 1)
        moved = np.where(self.ordered, stepped, self.anywhere(rng, count))
        return np.where(rng.random(start.shape) < 0.6, moved, start).astype(int)


class Proposer:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._rng = space, np.random.default_rng(seed)
        self._distributions: dict[str, Any] = {
            key: IntDistribution(0, len(levels) - 1)
            if _are_numbers(levels)
            else CategoricalDistribution(range(len(levels)))
            for key, levels in space.levels.items()
        }
        with _quiet():
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS, multivariate=True, seed=seed % 2**32
            )
            self._study = optuna.create_study(sampler=sampler)
        self._open: list[tuple[Point, Any]] = []

    def ask(self, tried: Container[Point]) -> Point | None:
        """The optimiser's next point or, if that is no news, an untried one close to it."""
        with _quiet():
            trial = self._study.ask(self._distributions)
        point = tuple(trial.params[key] for key in self._distributions)
        self._open.append((point, trial))
        if point not in tried:
            return point
        near = self._space.around(np.array([point]), self._rng, 20)
        others = np.vstack([near, self._space.anywhere(self._rng, 500)])
        return self._first_new(others, tried)

    def predict(
        self,
        points: Ints,
        figures: Floats,
        runs: Ints,
        loss: Callable[[Floats], Floats],
        tried: Container[Point],
        spacing: float,
    ) -> Point | None:
        """The untried point that a smooth surface through the figures gives the least loss."""
        known = self._space.embed(points)
        varies = np.ptp(known, axis=0) > 0
        if len(points) < varies.sum() + 3 or not varies.any():
            return None
        try:
            surface = RBFInterpolator(known[:, varies], figures, None, SMOOTHING / runs, "cubic")
        except np.linalg.LinAlgError:  # too few points of some level
            return None
        best = points[np.argsort(loss(figures), kind="stable")[:20]]
        taken = KDTree(self._space.embed(np.array([*points, *(p for p, _ in self._open)])))
        for _ in range(3):
            near = self._space.around(best, self._rng, 400)
            ranked = np.unique(
                np.vstack([best, near, self._space.anywhere(self._rng, 100)]), axis=0
            )
            places = self._space.embed(ranked)
            is_crowded = taken.query(places)[0] < spacing
            losses = loss(surface(places[:, varies])) + 1000 * is_crowded
            ranked = ranked[np.argsort(losses, kind="stable")]
            best = ranked[:10]
        return self._first_new(ranked, tried)

    def tell(self, judge: Callable[[Point], tuple[float, float]]) -> None:
        """Give each new point's objective, and by how much it breaks the limits."""
        with _quiet():
            for point, trial in self._open:
                objective, shortfall = judge(point)
                trial.set_constraint("shortfall", shortfall)
                self._study.tell(trial, objective)
        self._open = []

    def _first_new(self, candidates: Ints, tried: Container[Point]) -> Point | None:
        point = next((p for p in map(tuple, candidates.tolist()) if p not in tried), None)
        if point is not None:  # so that the optimiser learns from it too
            with _quiet():
                self._study.enqueue_trial(dict(zip(self._distributions, point, strict=True)))
                self._open.append((point, self._study.ask(self._distributions)))
        return point


def _levels(factor: Factor) -> list[Any]:
    if isinstance(factor, Range):
        spaced = np.geomspace if _is_wide(factor.low, factor.high) else np.linspace
        steps = spaced(factor.low, factor.high, STEPS + 1)
        if factor.whole:
            return np.unique(np.rint(steps).astype(int)).tolist()
        digits = 3 + max(0, math.floor(math.log10(abs(steps).max() / (factor.high - factor.low))))
        rounded = {float(f"{step:.{digits}g}") for step in steps}
        return sorted({*(r for r in rounded if factor.low < r < factor.high), *factor[:2]})
    return sorted(set(factor)) if _are_numbers(factor) else factor


def _coordinates(levels: list[Any]) -> Floats:
    """A row per level: its place from 0 to 1 if a number, or else which of the words it is."""
    if not _are_numbers(levels) or len(levels) == 1:
        return np.eye(len(levels))[:, 1:] / 2
    values = np.log(levels) if _is_wide(levels[0], levels[-1]) else np.array(levels, float)
    return ((values - values[0]) / np.ptp(values))[:, None]


def _are_numbers(levels: list[Any]) -> bool:
    return all(isinstance(level, Real) and not isinstance(level, bool) for level in levels)


def _is_wide(low: float, high: float) -> bool:
    return 0 < 3 * low <= high


@contextmanager
def _quiet() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            yield
    finally:
        optuna.logging.set_verbosity(level)

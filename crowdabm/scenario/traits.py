"""A trait: a setting that may differ from worker to worker."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.rules.settings import Setting
from crowdabm.scenario.distributions import Distribution, Drawn, parse_distribution, realise

remembered = lru_cache(maxsize=256)


class Trait(Setting):
    """Declare as a class attribute: `margin = Trait(0.1, low=0, high=0.5)`.

    A scenario can then set it: for a worker kind to a number or a distribution, and for a plugin
    to a number. In a `@batched` method it is an array.
    """

    def parse(self, written: Any) -> Drawn:
        if isinstance(written, Mapping):
            if all(type(value) in (str, float) for value in written.values()):
                return self._parse_saved(*written.items())
            written = parse_distribution(written)
        if isinstance(written, Distribution) and not self.whole:
            return self._confine(written)
        if isinstance(written, str | Real | Distribution):
            return super().parse(written)
        listed = isinstance(written, list | tuple | np.ndarray) and len(written)
        if listed and all(isinstance(v, Real) and not isinstance(v, bool) for v in written):
            return tuple(map(float, self.check(written)))
        raise InputError(
            f"should be a number, a list of numbers or a distribution, not {written!r:.60}"
        )

    @remembered
    def _parse_saved(self, *pairs: tuple[str, Any]) -> Drawn:
        """Every copy of a scenario brings the same distributions again."""
        return self.parse(parse_distribution(dict(pairs)))

    def _confine(self, distribution: Distribution) -> Distribution:
        """Truncate to the trait's range a tail that strays past it; refuse any more than that."""
        start, median, end = distribution.quantile(np.array([0.0, 0.5, 1.0]))
        self.check([median])
        limits = {}
        for side, strays in {"low": start < self.low, "high": end > self.high}.items():
            if strays and getattr(distribution, side) is not None:
                self.check(getattr(distribution, side))
            elif strays:
                limits[side] = getattr(self, side)
        return parse_distribution(distribution.model_dump() | limits) if limits else distribution


class TaskTrait(Trait):
    """One whose range depends on how many options a question has. `span` gives it."""

    def __init__(
        self, default: Any, doc: str, span: Callable[[int], tuple[float, float]], **limits: Any
    ) -> None:
        self._span = span
        super().__init__(default, doc, **limits)

    @remembered
    def among(self, options: int) -> TaskTrait:
        """The trait, with its range for so many options."""
        narrowed = copy(self)
        narrowed.low, narrowed.high = self._span(options)
        return narrowed

    @remembered
    def check_among(self, options: int, setting: Drawn) -> None:
        is_drawn = isinstance(setting, Distribution)
        self.among(options).check(realise(setting, np.array([0.0, 1.0])) if is_drawn else setting)

    def _confine(self, distribution: Distribution) -> Distribution:
        """A tail with no `low` is cut where it would be for a yes/no question."""
        start, median = distribution.quantile(np.array([0.0, 0.5]))
        if distribution.low is None and start < (low := self._span(2)[0]) <= median:
            distribution = parse_distribution(distribution.model_dump() | {"low": low})
        return super()._confine(distribution)

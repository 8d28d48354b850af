"""A trait: one number that each worker of a kind has, declared once for schema and agent."""

import math
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np

from crowdabm.errors import InputError, nearest
from crowdabm.rules.arrays import Values
from crowdabm.scenario.distributions import Distribution, Setting, parse_distribution


class Trait:
    """Declare as a class attribute of a worker kind: `margin = Trait(0.1, low=0, high=0.5)`.

    A scenario can then set it to a number or a distribution. On an agent it reads and writes the
    agent's row of a column; in a `@batched` method it is an array.
    """

    def __init__(
        self,
        default: Any,
        doc: str = "",
        *,
        low: float = -math.inf,
        high: float = math.inf,
        positive: bool = False,
        advanced: bool = False,
    ) -> None:
        self.advanced = advanced
        """Left out of the starting file."""
        self.doc, self.high, self.positive = doc, high, positive
        self.low = 0.0 if positive else low
        self.default = self.parse(default)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, worker: Any, owner: type | None = None) -> Values:
        if worker is None:
            return self
        values = worker._crowd.columns[self.name][worker._row]
        return values if worker._lent is None else worker._lent.setdefault(self.name, values)

    def __set__(self, worker: Any, value: Values) -> None:
        worker._crowd.write(self.name, worker._row, self.accept(value))
        if worker._lent:
            worker._lent.pop(self.name, None)

    def with_default(self, default: Any) -> Self:
        trait = copy(self)
        trait.default = self.parse(default)
        return trait

    def accept(self, value: Values) -> Values:
        """`check`, with the trait's name in the error."""
        try:
            return self.check(value)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    @property
    def range(self) -> str:
        """The allowed values, in words."""
        limits = []
        if self.low > -math.inf:
            limits.append(f"{'above' if self.positive else 'at least'} {self.low:g}")
        if self.high < math.inf:
            limits.append(f"at most {self.high:g}")
        return " and ".join(limits) or "any finite number"

    def check(self, value: Values) -> Values:
        """The value or values, if they are in range."""
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "iuf":
            raise InputError(f"should be a number, not {value!r:.60}")
        above = numbers > self.low if self.positive else numbers >= self.low
        allowed = above & (numbers <= self.high) & np.isfinite(numbers)
        if not allowed.all():
            raise InputError(f"should be {self.range}, not {numbers[~allowed].flat[0]:g}")
        return value

    def parse(self, setting: Any) -> Setting:
        """Validate what a scenario says of this trait."""
        if isinstance(setting, Mapping):
            setting = parse_distribution(setting)
        if isinstance(setting, Distribution):
            return self._confine(setting)
        if isinstance(setting, str):
            with suppress(ValueError):  # a number in quotes, which every other key accepts too
                setting = float(setting)
        if isinstance(setting, Real):
            return float(self.check(setting))
        listed = isinstance(setting, list | tuple | np.ndarray) and len(setting)
        if listed and all(isinstance(v, Real) and not isinstance(v, bool) for v in setting):
            return tuple(map(float, self.check(setting)))
        raise InputError(
            f"should be a number, a list of numbers or a distribution, not {setting!r:.60}"
        )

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


class Choice(Trait):
    """A trait that is one of a few words, the first being the default."""

    def __init__(self, *words: str, doc: str = "") -> None:
        self.words = words
        super().__init__(words[0], doc)

    @property
    def range(self) -> str:
        return " or ".join(f'"{word}"' for word in self.words)

    def check(self, value: Values) -> Values:
        word = str(value).strip().lower()
        if word not in self.words:
            raise InputError(f"cannot be {value!r:.60}; {nearest(word, self.words)}")
        return word

    def parse(self, setting: Any) -> Setting:
        return self.check(setting)

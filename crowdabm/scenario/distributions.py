"""The distributions that a trait can be drawn from."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, model_validator
from scipy import special

from crowdabm.errors import InputError, nearest
from crowdabm.rules.arrays import Floats, Values
from crowdabm.scenario.table import Table, fold_keys


class Distribution(Table):
    """A family's `cdf` and its inverse, truncated to [low, high]."""

    dist: str
    low: float | None = None
    high: float | None = None

    def cdf(self, x: float) -> float:
        raise NotImplementedError

    def inverse_cdf(self, probability: Values) -> Values:
        raise NotImplementedError

    @property
    def constant(self) -> float | None:
        """Its one value, where it has no spread."""
        return None

    def quantile(self, probability: Floats) -> Floats:
        """Turn draws from U(0, 1) into draws from this distribution."""
        if self.constant is not None:
            return np.full_like(probability, self.constant)
        start, end = self._kept()
        return np.clip(self.inverse_cdf(start + probability * (end - start)), self.low, self.high)

    @cached_property
    def expectation(self) -> float:
        points = 2**14
        return float(self.quantile((np.arange(points) + 0.5) / points).mean())

    def _kept(self) -> tuple[float, float]:
        if (value := self.constant) is not None:
            low, high = (value if end is None else end for end in (self.low, self.high))
            return 0.0, float(low <= value <= high)
        start = 0.0 if self.low is None else self.cdf(self.low)
        return start, 1.0 if self.high is None else self.cdf(self.high)

    @model_validator(mode="after")
    def _keeps_some_mass(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g})")
        start, end = self._kept()
        if end - start < 1e-9:
            raise ValueError("low and high leave next to nothing of the distribution")
        return self


class Uniform(Distribution):
    dist: Literal["uniform"] = "uniform"
    low: float
    high: float

    def _kept(self) -> tuple[float, float]:
        return 0.0, 1.0

    def inverse_cdf(self, probability: Values) -> Values:
        return self.low + probability * (self.high - self.low)


class Normal(Distribution):
    dist: Literal["normal"] = "normal"
    mean: float
    sd: NonNegativeFloat

    @property
    def constant(self) -> float | None:
        return None if self.sd else self.mean

    def cdf(self, x: float) -> float:
        return special.ndtr((x - self.mean) / self.sd)

    def inverse_cdf(self, probability: Values) -> Values:
        return self.mean + self.sd * special.ndtri(probability)


class Lognormal(Distribution):
    dist: Literal["lognormal"] = "lognormal"
    median: PositiveFloat
    sigma: NonNegativeFloat

    @property
    def constant(self) -> float | None:
        return None if self.sigma else self.median

    def cdf(self, x: float) -> float:
        return special.ndtr(math.log(x / self.median) / self.sigma) if x > 0 else 0.0

    def inverse_cdf(self, probability: Values) -> Values:
        return self.median * np.exp((self.sigma * special.ndtri(probability)).clip(-600, 600))


class Beta(Distribution):
    dist: Literal["beta"] = "beta"
    a: PositiveFloat
    b: PositiveFloat

    def cdf(self, x: float) -> float:
        return special.betainc(self.a, self.b, min(max(x, 0.0), 1.0))

    def inverse_cdf(self, probability: Values) -> Values:
        return special.betaincinv(self.a, self.b, probability)


FAMILIES: dict[str, type[Distribution]] = {
    "uniform": Uniform,
    "normal": Normal,
    "lognormal": Lognormal,
    "beta": Beta,
}

Drawn = int | float | str | tuple[float, ...] | Distribution
"""What a scenario says of a trait: one value, a list of observed values, or a distribution."""


def parse_distribution(table: Mapping[str, Any]) -> Distribution:
    family = str(fold_keys(table).get("dist", "")).strip().lower()
    if family not in FAMILIES:
        raise InputError(f"dist: unknown distribution {family!r}; {nearest(family, FAMILIES)}")
    return FAMILIES[family].from_dict(table)


def as_written(setting: Drawn) -> Any:
    """A setting as a file holds it, a distribution's limits last."""
    if not isinstance(setting, Distribution):
        return setting
    keys = sorted(type(setting).model_fields, key=lambda key: key in ("low", "high"))
    return {key: value for key in keys if (value := getattr(setting, key)) is not None}


def realise(setting: Values, uniform: Floats) -> Values:
    """The values that draws from U(0, 1) pick."""
    if isinstance(setting, Distribution):
        return setting.quantile(uniform)
    if isinstance(setting, tuple):
        return np.sort(setting)[(uniform * len(setting)).astype(np.intp)]
    return setting


def expectation(setting: Values) -> float:
    return setting.expectation if isinstance(setting, Distribution) else float(np.mean(setting))

"""Values that a class declares once, for the scenario's schema and for its own instances."""

import math
from contextlib import suppress
from copy import copy
from inspect import getattr_static
from numbers import Real
from typing import Any, Self

import numpy as np

from crowdabm.errors import InputError, nearest
from crowdabm.rules.arrays import Values, per_class


class Declared:
    """A class attribute whose value each instance looks up with its `_read`."""

    name: str
    default: Any

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: Any, owner: type | None = None) -> Values:
        return self if holder is None else holder._read(self.name)

    def with_default(self, default: Any) -> Self:
        changed = copy(self)
        changed.default = self.parse(default)
        return changed

    def parse(self, written: Any) -> Any:
        """Validate a default, or what a scenario says."""
        return written

    def check(self, value: Values) -> Values:
        """The value or values, if they may be assigned."""
        return value

    def accept(self, value: Values) -> Values:
        """`check`, with the name in the error."""
        try:
            return self.check(value)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


class Setting(Declared):
    """A number within a range. `advanced` leaves it out of the starting file."""

    def __init__(
        self,
        default: Any,
        doc: str = "",
        *,
        low: float = -math.inf,
        high: float = math.inf,
        positive: bool = False,
        whole: bool = False,
        advanced: bool = False,
    ) -> None:
        self.doc, self.whole, self.advanced = doc, whole, advanced
        self.low, self.high, self.positive = 0.0 if positive else low, high, positive
        self.default = self.parse(default)

    @property
    def range(self) -> str:
        """The allowed values, in words."""
        limits = ["whole"] * self.whole
        if self.low > -math.inf:
            limits.append(f"{'above' if self.positive else 'at least'} {self.low:g}")
        if self.high < math.inf:
            limits.append(f"at most {self.high:g}")
        return " and ".join(limits) or "any finite number"

    def check(self, value: Values) -> Values:
        if isinstance(value, float) and self.low < value < self.high and not self.whole:
            return value
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "iuf":
            raise InputError(f"should be a number, not {value!r:.60}")
        above = numbers > self.low if self.positive else numbers >= self.low
        allowed = above & (numbers <= self.high) & np.isfinite(numbers)
        if self.whole:
            allowed &= numbers == numbers.round()
        if not allowed.all():
            raise InputError(f"should be {self.range}, not {numbers[~allowed].flat[0]:g}")
        return value

    def parse(self, written: Any) -> Any:
        if isinstance(written, str):
            with suppress(ValueError):  # a number in quotes, which every other key accepts too
                written = float(written)
        if not isinstance(written, Real):
            raise InputError(f"should be a number, not {written!r:.60}")
        return (int if self.whole else float)(self.check(written))


class Choice(Setting):
    """One of a few words, the first being the default."""

    def __init__(self, *words: str, doc: str = "") -> None:
        self.words = words
        super().__init__(words[0], doc)

    @property
    def range(self) -> str:
        return " or ".join(f'"{word}"' for word in self.words)

    def check(self, value: Values) -> Values:
        if isinstance(value, np.ndarray):
            return np.vectorize(self.check, [object])(value)
        spellings = {word.lower(): word for word in self.words}
        if (word := str(value).strip().lower()) not in spellings:
            raise InputError(f"cannot be {value!r:.60}; {nearest(word, self.words)}")
        return spellings[word]

    def parse(self, written: Any) -> Any:
        return self.check(written)


class Declaring:
    """A class with `Declared` attributes. In a subclass, `beta = 3.0` changes a default."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, inherited in _declarations(cls).items():
            if (value := getattr_static(cls, name)) is not inherited:
                if hasattr(value, "__get__"):
                    raise InputError(f"{cls.__name__}.{name} is a trait or state; give it a value")
                setattr(cls, name, inherited.with_default(value))


def _declarations(cls: type) -> dict[str, Declared]:
    members = (pair for base in reversed(cls.__mro__) for pair in vars(base).items())
    return {name: member for name, member in members if isinstance(member, Declared)}


declared = per_class(_declarations)


@per_class
def settings_of(cls: type) -> dict[str, Setting]:
    """What a scenario may set of a worker kind or a plugin, the advanced ones last."""
    settings = {name: one for name, one in declared(cls).items() if isinstance(one, Setting)}
    return dict(sorted(settings.items(), key=lambda named: named[1].advanced))

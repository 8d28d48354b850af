"""An object whose declared attributes are a row of the crowd's columns, or many rows at once."""

from collections.abc import Callable, Container
from typing import Any, ClassVar

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.engine import guards
from crowdabm.rules.arrays import Values
from crowdabm.rules.settings import Declared, Declaring, Setting
from crowdabm.scenario.traits import TaskTrait

FIXED_THRESHOLD = Setting(0.5, low=0, high=1)
FIXED_THRESHOLD.name = "threshold"


def batched[Method: Callable[..., Any]](method: Method) -> Method:
    """Mark an override as safe for arrays, so that it is called once per block of workers."""
    method.batched = method  # type: ignore[attr-defined]  # a wrapper's copy points elsewhere
    return method


class State(Declared):
    """A number that each worker keeps, or an array of the given shape, from its `start`.

    Like a trait it lives in a column, so `@batched` methods can read it, and `step` assign it.
    """

    def __init__(self, start: Values = 0.0, *, shape: tuple[int, ...] = ()) -> None:
        self.shape = shape
        self.default = self.parse(start)

    def parse(self, written: Any) -> Any:
        try:
            return np.broadcast_to(np.asarray(written).astype(float, casting="safe"), self.shape)
        except TypeError, ValueError:
            raise InputError(f"a State of shape {self.shape} cannot start at {written!r}") from None


class Planned:
    """A column that follows from a worker's traits and the offer."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, holder: Any, owner: type | None = None) -> Values:
        if holder is None:
            return self
        holder._crowd.plans.settle(holder._row)
        return holder._read(self.name)


class AtEachJob:
    """A state that a worker keeps apart for each job. It starts at 0."""

    def __init__(self, name: str, shape: tuple[int, ...] = ()) -> None:
        self._column = name, shape

    def __get__(self, holder: Any, owner: type | None = None) -> Values:
        return self if holder is None else holder._job.column(*self._column)[holder._row]

    def __set__(self, holder: Any, values: Values) -> None:
        holder._job.column(*self._column)[holder._row] = values


class Row(Declaring):
    """With one row it is a worker. With an array of rows it stands in for all of them."""

    kind: ClassVar[str | None] = None
    honest: ClassVar[bool] = True
    _crowd: Any
    _row: Any
    _place: Any = None
    """On a stand-in whose rows are consecutive: the same as a slice, which copies nothing."""
    _lent: dict[str, Any] | None = None
    """On a stand-in that is watched: what each array was when it was handed out."""
    _may_write = True
    _plain: Container[str] = ()
    """On an agent: the attributes that have been admitted for its class."""

    @property
    def _job(self) -> Any:
        """A worker's latest. A stand-in is of the one whose turn it is."""
        crowd, row = self._crowd, self._row
        return crowd.jobs[crowd.columns["at job"][row]] if type(row) is int else crowd.job

    def _read(self, name: str) -> Values:
        crowd = self._crowd
        value = crowd.columns[name][self._place or self._row]
        if crowd.at_work is self:  # later reads find it without a call, until `Crowd.recall`
            self.__dict__[name] = value
            crowd.lent.append(name)
        elif self._lent is not None:
            value = guards.lend(self, name, value)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        """Every assignment takes effect or raises."""
        if name in self._plain:
            self.__dict__[name] = value
        elif isinstance(member := getattr(type(self), name, None), Declared):
            if isinstance(member, TaskTrait) and hasattr(self, "_crowd"):
                member = member.among(self._job.offer.task.options)
            self._write(name, member.accept(value))
        elif name == "threshold" and isinstance(member, Planned):
            self._write(name, FIXED_THRESHOLD.accept(value), "fixed threshold")
        else:
            if hasattr(self, "_crowd"):
                guards.admit(self, name)
            object.__setattr__(self, name, value)

    def _write(self, name: str, value: Values, column: str | None = None) -> None:
        if self._lent is not None:
            guards.take_back(self, name)
        elif not hasattr(self, "_crowd"):
            raise InputError(f"{name}: call super().__init__(model) before setting it")
        self._crowd.write(column or name, self._row, value)

"""The workers' table, and who in it is still in the market."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.engine.outcomes import ACCOUNTS
from crowdabm.rules.arrays import INDEX, Ints
from crowdabm.scenario.groups import MAX_WORKERS, Group

_COLUMNS: dict[str, Any] = {
    "worker": int,
    "group": INDEX,
    "class": INDEX,
    "key": np.uint64,
    "group key": np.uint64,
    "present": bool,  # in the market, working or not
    "allowed": bool,  # present, and not set inactive by hand
    "active": bool,
    "at job": np.uint16,  # the number of its latest
    "honest": bool,
    "threshold": float,
    "effort": float,
    **dict.fromkeys(ACCOUNTS, float),
}
STANDINGS = ("banned", "proven", "turned_away")
"""With the requester."""
RESERVED = {*_COLUMNS, *Group.model_fields, "round", "banned", "ploy"}
"""The market's own columns and keys, which no trait or state may share a name with."""


class Roster(NamedTuple):
    """The active workers, by group, so that their order does not depend on their classes."""

    rows: Ints
    lanes: list[tuple[Any, Ints]]
    """The same rows in stretches of one class."""
    group_sizes: list[int]
    is_unbroken: bool
    """Whether the rows are 0, 1, 2 and so on."""


class Columns:
    """One row for every worker who was ever in the market. A round reads only those still in it."""

    def __init__(self, groups: dict[str, Group]) -> None:
        self.groups = groups
        self.classes: list[Any] = []
        self.columns: dict[str, Any] = {name: np.empty(0, sort) for name, sort in _COLUMNS.items()}
        self._rows = 0
        self._present: Ints = np.empty(0, np.intp)
        self._listed, self._is_listed = 0, True
        self._roster: Roster | None = None

    def __len__(self) -> int:
        return self._rows

    def column(self, name: str, shape: tuple[int, ...] = (), dtype: type = float) -> Any:
        """A column with room to spare, made on first use. It is 0 for a newcomer."""
        if name not in self.columns:
            self.columns[name] = np.zeros((len(self.columns["key"]), *shape), dtype)
        column = self.columns[name]
        if column.shape[1:] != shape or column.dtype != dtype:
            raise InputError(f"two kinds use the name {name!r} for different things; rename one")
        return column

    @property
    def present(self) -> Ints:
        """The rows of those who are in the market, in order."""
        if not self._is_listed:
            rows = np.concatenate([self._present, np.arange(self._listed, self._rows)])
            self._present, self._listed = rows[self.columns["present"][rows]], self._rows
            self._is_listed = True
        return self._present

    @property
    def roster(self) -> Roster:
        """It is the same object until the active workers change."""
        if self._roster is None:
            columns = self.columns
            rows = self.present[columns["active"][self.present]]
            groups = columns["group"][rows]
            order = (groups * len(self.classes) + columns["class"][rows]).argsort(kind="stable")
            self._roster = self._roster_of(rows[order].astype(INDEX))
        return self._roster

    def _roster_of(self, rows: Ints) -> Roster:
        classes, groups = self.columns["class"].take(rows), self.columns["group"].take(rows)
        lanes = np.split(rows, np.flatnonzero(classes[1:] != classes[:-1]) + 1)
        return Roster(
            rows,
            [(self.classes[self.columns["class"][lane[0]]], lane) for lane in lanes if len(lane)],
            np.bincount(groups, minlength=len(self.groups)).tolist(),
            bool(len(rows) and rows[-1] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()),
        )

    def by_class(self, rows: Ints) -> Iterator[tuple[Any, Ints]]:
        classes = self.columns["class"][rows]
        for number, cls in enumerate(self.classes):
            if len(members := rows[classes == number]):
                yield cls, members

    def _make_room(self, rows: int, expected: int) -> None:
        if rows > 2 * MAX_WORKERS:
            raise InputError(f"the market has seen more than {2 * MAX_WORKERS:,} workers")
        if rows > (capacity := len(self.columns["key"])):
            size = max(rows, expected, 2 * capacity)
            for name, column in self.columns.items():
                self.columns[name] = np.zeros((size, *column.shape[1:]), column.dtype)
                self.columns[name][:capacity] = column

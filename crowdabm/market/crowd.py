"""The workers' shared table. An agent's attributes read and write its row."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.rules import draws
from crowdabm.rules.arrays import INDEX, Floats, Ints, Values
from crowdabm.scenario.groups import Group
from crowdabm.scenario.kinds import WORKER_KINDS, traits_of
from crowdabm.scenario.traits import Choice

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket
    from crowdabm.market.question import Question
    from crowdabm.market.workers import Worker

ACCOUNTS = ("sheets", "answers", "right_answers", "earnings")
"""Each worker's running totals."""


class Crowd:
    """One row for every worker who was ever in the market."""

    question: "Question"
    """What is being responded to, while workers respond."""

    def __init__(self, model: "CrowdMarket") -> None:
        self.model = model
        self.agents: list[Worker] = []
        self.groups = dict(model.settings.crowd)
        self.classes: list[type[Worker]] = []
        self.columns: dict[str, Any] = {
            "group": np.empty(0, INDEX),
            "class": np.empty(0, INDEX),
            "key": np.empty(0, np.uint64),
            "active": np.empty(0, bool),
            "honest": np.empty(0, bool),
            **{account: np.empty(0) for account in ACCOUNTS},
        }
        self._rows = 0  # ahead of the agents while a group is being created
        self._members = dict.fromkeys(self.groups, 0)
        self._roster: list[tuple[type[Worker], Ints]] | None = None
        self._thresholds = np.empty((1, 0))
        self._stale: set[int] | None = None  # rows whose thresholds are out of date; None is all

    def __len__(self) -> int:
        return len(self.agents)

    def __getitem__(self, column: str) -> Any:
        return self.columns[column][: len(self)]

    def recruit(self, group: str, count: int) -> None:
        """Add agents to a group, with traits drawn from its distributions."""
        cls: Any = WORKER_KINDS[self.groups[group].kind]
        self._reserve(cls, group, count)
        for _ in range(count):
            cls(self.model)

    def enrol(self, worker: "Worker", group: str | None) -> int:
        """Give a new agent its row."""
        if len(self) == self._rows:
            self._reserve(type(worker), self._group_for(type(worker), group), 1)
        self.agents.append(worker)
        self._roster = None
        return len(self) - 1

    def write(self, column: str, rows: Values, values: Values) -> None:
        """Change a column, and forget what was derived from it."""
        self.columns[column][rows] = values
        if column == "active":
            self._roster = None
        elif self._stale is not None and isinstance(rows, int):
            self._stale.add(rows)
        else:
            self.forget_thresholds()

    def forget_thresholds(self) -> None:
        self._stale = None

    @property
    def roster(self) -> list[tuple[type["Worker"], Ints]]:
        """The active workers' rows by class. It is the same object until they change."""
        if self._roster is None:
            self._roster = list(self.by_class(np.flatnonzero(self["active"]).astype(INDEX)))
        return self._roster

    @property
    def thresholds(self) -> Floats:
        """(options, rows): the confidence above which a worker takes each option."""
        if self._stale is None:
            stakes = self.model.requester.stakes
            self._thresholds = np.empty((len(stakes), len(self.columns["key"])))
            self._derive_thresholds(np.arange(self._rows))
        elif self._stale:
            self._derive_thresholds(np.fromiter(self._stale, int))
        return self._thresholds

    def by_class(self, rows: Ints) -> Iterator[tuple[type["Worker"], Ints]]:
        classes = self.columns["class"][rows]
        for number, cls in enumerate(self.classes):
            if len(members := rows[classes == number]):
                yield cls, members

    def stand_in(self, cls: type["Worker"], rows: Ints) -> "Worker":
        """An instance of `cls` that is many workers at once: its traits are arrays."""
        many = object.__new__(cls)
        many.model, many._crowd, many._row = self.model, self, rows
        return many

    def _derive_thresholds(self, rows: Ints) -> None:
        for cls, members in self.by_class(rows):
            many = self.stand_in(cls, members)
            self._thresholds[:, members] = many._weigh_options(self.model.requester.stakes)
        self._stale = set()

    def _group_for(self, cls: type["Worker"], name: str | None) -> str:
        """The named group, or else the first of the agent's kind. Either is made if need be."""
        kind = kind_of(cls)
        if name is None:
            name = next((n for n, group in self.groups.items() if group.kind == kind), kind)
        if name not in self.groups:
            self.groups[name], self._members[name] = Group(kind=kind, count=0), 0
        return name

    def _reserve(self, cls: type["Worker"], group: str, count: int) -> None:
        """Fill the next rows. A worker's draws depend only on its group's name and place in it."""
        rows = slice(self._rows, self._rows + count)
        self._rows += count
        self._make_room()
        if cls not in self.classes:
            self.classes.append(cls)
        keys = draws.series(
            draws.key(self.model.run_seed, "group", group), self._members[group], count
        )
        self._members[group] += count
        columns = self.columns
        columns["key"][rows], columns["active"][rows] = keys, True
        columns["group"][rows] = list(self.groups).index(group)
        columns["class"][rows], columns["honest"][rows] = self.classes.index(cls), cls.honest
        for name, trait in traits_of(cls).items():
            if name not in columns:
                columns[name] = np.zeros(
                    len(columns["key"]), object if isinstance(trait, Choice) else float
                )
            columns[name][rows] = cls._draw_trait(name, self.groups[group], keys)
        if self._stale is not None:
            self._stale.update(range(rows.start, rows.stop))

    def _make_room(self) -> None:
        capacity = len(self.columns["key"])
        if self._rows > capacity:
            spare = max(self._rows, self.model.settings.population, 2 * capacity) - capacity
            for name, column in self.columns.items():
                self.columns[name] = np.concatenate([column, np.zeros(spare, column.dtype)])
            self.forget_thresholds()


def kind_of(cls: type["Worker"]) -> str:
    """The name of the class, or of its nearest ancestor that has one."""
    if cls.kind is None:
        raise InputError(f'{cls.__name__} needs a name: class {cls.__name__}(..., kind="...")')
    return cls.kind

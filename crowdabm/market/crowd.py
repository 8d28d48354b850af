"""The workers' shared table. An agent's attributes read and write its row."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.choices import FIXED, Choices
from crowdabm.rules import draws
from crowdabm.rules.arrays import INDEX, Floats, Ints, Values
from crowdabm.scenario.groups import MAX_WORKERS, Group
from crowdabm.scenario.kinds import WORKER_KINDS, traits_of
from crowdabm.scenario.traits import Choice

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket
    from crowdabm.market.question import Question
    from crowdabm.market.workers import Worker

ACCOUNTS = ("sheets", "answers", "right_answers", "earnings", "hours")
"""Each worker's running totals."""
RESERVED = {
    *FIXED,
    *ACCOUNTS,
    *Group.model_fields,
    *("worker", "group", "group_key", "key", "class", "honest", "present", "allowed", "active"),
    *("threshold", "effort", "expected_pay", "informed", "gold_record", "banned", "returned"),
}
"""The market's own columns and keys, which no trait or state may share a name with."""


class Crowd:
    """One row for every worker who was ever in the market."""

    question: "Question"
    """What is being responded to, while workers respond."""

    def __init__(self, model: "CrowdMarket") -> None:
        self.model = model
        self._agents: list[Any] = []
        self._awaited: int | None = None
        self._making_agents = False
        self.groups = dict(model.settings.crowd)
        self.classes: list[type[Worker]] = []
        self.columns: dict[str, Any] = {
            "worker": np.empty(0, int),
            "group": np.empty(0, INDEX),
            "class": np.empty(0, INDEX),
            "key": np.empty(0, np.uint64),
            "group_key": np.empty(0, np.uint64),
            "present": np.empty(0, bool),  # in `model.agents`, working or not
            "allowed": np.empty(0, bool),  # present, and not set inactive by hand
            "active": np.empty(0, bool),
            "honest": np.empty(0, bool),
            **{account: np.empty(0) for account in ACCOUNTS},
        }
        self.varied: set[str] = set()
        """Traits that are, or have been, other than 0 for anyone."""
        self.honest_skip_rate = 0.5
        """As of the last round in which honest workers took part."""
        self._rows = 0
        self._members = dict.fromkeys(self.groups, 0)
        self._roster: list[tuple[type[Worker], Ints]] | None = None
        self.choices = Choices(self)

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, column: str) -> Any:
        return self.columns[column][: len(self)]

    def recruit(self, group: str, count: int, cls: Any = None) -> None:
        """Add workers to a group, with traits drawn from its distributions."""
        if not count:
            return
        cls = cls or WORKER_KINDS[self.groups[group].kind]
        self._reserve(cls, group, count)
        if not cls.is_all_columns():
            self.make_agents()

    @property
    def agents(self) -> list["Worker"]:
        """The agent of each row."""
        self.make_agents()
        return self._agents

    @property
    def has_agents(self) -> bool:
        """Whether anyone has looked at an agent yet."""
        return bool(self._agents)

    def make_agents(self) -> None:
        """Give an agent to each row that has none yet."""
        if len(self._agents) < self._rows and not self._making_agents:
            first, self._making_agents = len(self._agents), True
            self._agents += [None] * (self._rows - first)
            try:
                for row, number in enumerate(self["class"][first:].tolist(), first):
                    self._awaited = row
                    self.classes[number](self.model)
            finally:
                self._making_agents, self._awaited = False, None

    def enrol(self, worker: "Worker", group: str | None) -> int:
        """Give a new agent the row that awaits it, or else a new one."""
        row, self._awaited = self._awaited, None
        if row is None:
            self.make_agents()
            self._reserve(type(worker), self._group_for(type(worker), group), 1)
            row = self._rows - 1
            self._agents.append(None)
        self._agents[row] = worker
        return row

    def write(self, column: str, rows: Values, values: Values) -> None:
        """Change a column, and forget what was derived from it."""
        self.columns[column][rows] = values
        if column == "active":
            self._roster = None
            return
        self.varied.add(column)
        self.choices.forget([rows] if isinstance(rows, int) else None)

    def state(self, name: str, shape: tuple[int, ...] = (), dtype: type = float) -> Any:
        """A column, made on first use. It is 0 for a newcomer."""
        if name not in self.columns:
            self.columns[name] = np.zeros((len(self.columns["key"]), *shape), dtype)
        column = self.columns[name]
        if column.shape[1:] != shape or column.dtype != dtype:
            raise InputError(f"two kinds use the name {name!r} for different things; rename one")
        return column

    def regroup(self, name: str, group: Group, keys: set[str]) -> None:
        """Take up these keys of a group's settings. Members keep their ranks in a trait."""
        self.groups[name] = group
        self._members.setdefault(name, 0)
        rows = np.flatnonzero(self["present"] & (self["group"] == list(self.groups).index(name)))
        traits = keys | {"skip", "accuracy"} if "redraw" in keys else keys
        for cls, members in self.by_class(rows):
            for trait in traits & group.traits.keys() & traits_of(cls).keys():
                values = cls._draw_trait(trait, group, self.columns["key"][members])
                self.write(trait, members, values)
        if "count" in keys:
            self.recruit(name, max(group.count - len(rows), 0))
            for row in rows[group.count :]:
                self.agents[row].remove()

    @property
    def roster(self) -> list[tuple[type["Worker"], Ints]]:
        """The active workers' rows by class. It is the same object until they change."""
        if self._roster is None:
            self._roster = list(self.by_class(np.flatnonzero(self["active"]).astype(INDEX)))
        return self._roster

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
        if rows.stop > 2 * MAX_WORKERS:
            raise InputError(f"the market has seen more than {2 * MAX_WORKERS:,} workers")
        self._rows, self._roster = self._rows + count, None
        self._make_room()
        if cls not in self.classes:
            self.classes.append(cls)
        group_key = draws.key(self.model.run_seed, "group", group)
        keys = draws.series(group_key, self._members[group], count)
        self._members[group] += count
        values = {
            "worker": self.model.take_ids(count) + np.arange(count),
            "group": list(self.groups).index(group),
            "class": self.classes.index(cls),
            "key": keys,
            "group_key": group_key,
            "present": True,
            "allowed": True,
            "active": True,
            "honest": cls.honest,
        }
        for name, trait in traits_of(cls).items():
            if getattr(cls, name) is not trait:
                raise InputError(f"{cls.__name__}.{name} is a trait; set it in the scenario")
            self.state(name, dtype=object if isinstance(trait, Choice) else float)
            drawn = cls._draw_trait(name, self.groups[group], keys)
            if not (isinstance(drawn, float) and drawn == 0):
                self.columns[name][rows] = drawn
                self.varied.add(name)
        for name, value in values.items():
            self.columns[name][rows] = value
        self.choices.forget(range(rows.start, rows.stop))

    def _make_room(self) -> None:
        capacity = len(self.columns["key"])
        if self._rows > capacity:
            spare = max(self._rows, self.model.settings.population, 2 * capacity) - capacity
            for name, column in self.columns.items():
                self.columns[name] = np.concatenate(
                    [column, np.zeros((spare, *column.shape[1:]), column.dtype)]
                )
            self.choices.forget()


class Gains:
    """What each worker's accounts have gained since the last look."""

    def __init__(self, crowd: Crowd, accounts: tuple[str, ...] = ACCOUNTS) -> None:
        self._crowd, self._accounts = crowd, accounts
        self._before = self._totals()

    def take(self) -> Floats:
        """(accounts, rows)."""
        before, self._before = self._before, self._totals()
        gained = self._before.copy()
        gained[:, : before.shape[1]] -= before
        return gained

    def _totals(self) -> Floats:
        return np.array([self._crowd[account] for account in self._accounts])


def kind_of(cls: type["Worker"]) -> str:
    """The name of the class, or of its nearest ancestor that has one."""
    if cls.kind is None:
        raise InputError(f'{cls.__name__} needs a name: class {cls.__name__}(..., kind="...")')
    return cls.kind

"""The workers as they join, change and leave. An agent's attributes read and write its row."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.engine.columns import Columns, Roster
from crowdabm.market.engine.job import Job
from crowdabm.market.engine.offer import Offer
from crowdabm.market.engine.outcomes import Outcomes
from crowdabm.market.engine.overrides import overrides_of
from crowdabm.market.engine.plans import Plans
from crowdabm.market.engine.row import State
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Values, read_only
from crowdabm.rules.settings import Choice, declared, settings_of
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.rivals import MAIN
from crowdabm.scenario.schema import Scenario


class Crowd(Columns):
    """`host` is what the agents are made with, and what numbers them."""

    def __init__(self, host: Any, settings: Scenario, seed: int) -> None:
        super().__init__(dict(settings.crowd))
        self.host, self.seed = host, seed
        self.jobs: list[Job] = []
        self.has_rivals = False
        self.job = Job(self, MAIN, settings)
        """The one whose turn it is."""
        self._rosters: tuple[Roster | None, list[Roster]] = None, []
        self.round = 0
        self.last_write = 0
        """The last round during or after which anyone joined, left or was changed."""
        self.edition = 0
        """Goes up whenever a column is written or plans are made."""
        self.varied: set[str] = set()
        """Columns that are, or have been, other than 0 for anyone."""
        self.personal: dict[type, set[str]] = defaultdict(set)
        """By class: the plain attributes that have been set on its agents."""
        self.blocks: dict[type, int] = defaultdict(int)
        """By class: how often a user's batched response has been called."""
        self.at_work: Any = None
        """The agent whose turn it is. It holds its own copies of the values named in `lent`."""
        self.lent: list[str] = []
        self.foreseen: Floats | None = None
        """For the block at work: the built-in `perceive`'s values, until a trait is written."""
        self.plans, self.outcomes = Plans(self), Outcomes(self)
        self.made: list[Any] = []
        """Agents by row, as far as they have been looked at. None is one who left before that."""
        self._awaited: int | None = None
        self._traits = {"fixed threshold"}
        self._members = dict.fromkeys(self.groups, 0)

    def __getitem__(self, column: str) -> Any:
        """A column, to read. `write` changes one."""
        self.plans.settle()
        return read_only(self.columns[column][: len(self)])

    @property
    def settings(self) -> Scenario:
        return self.job.settings

    @property
    def offer(self) -> Offer:
        return self.job.offer

    @property
    def rosters(self) -> list[Roster]:
        """The roster, split by job."""
        if self._rosters[0] is not self.roster or len(self._rosters[1]) < len(self.jobs):
            parts = [self._roster_of(rows) for _, rows in self.by_job(self.roster.rows)]
            self._rosters = self.roster, parts
        return self._rosters[1]

    def by_job(self, rows: Ints) -> Iterator[tuple[Job, Ints]]:
        parts = [rows]
        if self.has_rivals:
            at = self.columns["at job"].take(rows)
            ends = np.bincount(at, minlength=len(self.jobs)).cumsum()
            parts = np.split(rows.take(at.argsort(kind="stable")), ends[:-1])
        return zip(self.jobs, parts, strict=True)

    def move(self, rows: Ints, jobs: Values) -> None:
        """Put workers at the jobs with these numbers."""
        self.plans.follow(rows.compress(self.columns["at job"].take(rows) != jobs))
        self.columns["at job"][rows], self._roster = jobs, None

    def write(self, column: str, rows: Values, values: Values) -> None:
        """Change a column, and forget what was derived from it."""
        self.last_write, self.edition = self.round, self.edition + 1
        if column == "pace":
            self.outcomes.settle()
        elif column == "fixed threshold" and column not in self.varied:
            self.column(column)[:] = np.nan
        elif column == "active":
            self._roster = None
        self.columns[column][rows] = values
        self.varied.add(column)
        if column in self._traits:
            self.foreseen = None
        if column in self.plans.inputs:
            self.plans.forget(rows)
            self.recall()
        elif column in self.lent:
            self.at_work.__dict__[column] = self.columns[column][self.at_work._row]

    def call_up(self, agent: Any, question: object = None) -> None:
        """End the turn of the agent at work, and put a question before the next."""
        if self.at_work is not None:
            self.recall()
            del self.at_work.__dict__["question"]
        if agent is not None:
            agent.__dict__["question"] = question
        self.at_work = agent

    def recall(self) -> None:
        """Take back the copies that the agent at work holds."""
        while self.lent:
            self.at_work.__dict__.pop(self.lent.pop(), None)

    def luck(self, purpose: str, rows: Values) -> Floats:
        """This round's draw from U(0, 1) for each of these workers."""
        keys = np.ravel(self.columns["key"][rows])
        return draws.uniform(keys, draws.key(purpose, self.round), 1).reshape(np.shape(rows))[()]

    def stand_in(self, cls: Any, rows: Ints, **attributes: Any) -> Any:
        """An instance of `cls` that is many workers at once: its traits are arrays."""
        many = object.__new__(cls)
        vars(many).update(model=self.host, _crowd=self, _row=rows, **attributes)
        for name in self.personal[cls]:
            if hasattr(cls, name):  # some agents have their own value in place of the class's
                vars(many)[name] = self.gather(name, rows)
        return many

    def gather(self, name: str, rows: Ints) -> Any:
        """An attribute of these rows' agents as an array, with None where one lacks it."""
        agents, classes = self.agents, self.columns["class"]
        holders = (agents[row] or self.classes[classes[row]] for row in rows.ravel().tolist())
        values = [getattr(holder, name, None) for holder in holders]
        array = np.array(values) if all(map(np.isscalar, values)) else np.fromiter(values, object)
        return array.reshape(rows.shape)

    @property
    def agents(self) -> list[Any]:
        """`made`, for every row."""
        if len(self.made) < self._rows:
            self.make_agents()
        return self.made

    def make_agents(self) -> None:
        first = len(self.made)
        self.made += [None] * (self._rows - first)
        try:
            for row in range(first, len(self.made)):
                if self.columns["present"][row]:
                    self._awaited = row
                    self.classes[self.columns["class"][row]](self.host)
        finally:
            self._awaited = None

    def enrol(self, agent: Any, group: str | None) -> int:
        """Give a new agent the row that awaits it, or else a new one."""
        row, self._awaited = self._awaited, None
        if row is None:
            row = len(self.agents)
            self._reserve(type(agent), self._group_for(type(agent), group), 1)
            self.made.append(None)
        self.made[row] = agent
        return row

    def recruit(self, group: str, count: int, cls: Any = None) -> None:
        """Add workers to a group, with traits drawn from its distributions."""
        if count:
            cls = cls or WORKER_KINDS[self.groups[group].kind]
            self._reserve(cls, group, count)
            if overrides_of(cls).unmarked:
                self.make_agents()

    def dismiss(self, rows: Ints) -> None:
        """These workers leave for good. No agent is made only to be removed."""
        for row in rows[rows < len(self.made)].tolist():
            self.made[row].remove()
        if len(unmade := rows[rows >= len(self.made)]):
            self.strike(unmade)

    def strike(self, rows: Values) -> None:
        for column in ("present", "allowed", "active"):
            self.write(column, rows, False)
        self._is_listed = False

    def regroup(self, name: str, group: Group, keys: set[str]) -> None:
        """Take up these keys of a group's settings. Members keep their ranks in a trait."""
        self.groups[name], self._roster = group, None
        self._members.setdefault(name, 0)
        rows = self.present[self.columns["group"][self.present] == list(self.groups).index(name)]
        traits = keys | {"skip", "accuracy"} if "redraw" in keys else keys
        for cls, members in self.by_class(rows):
            for trait in traits & group.traits.keys() & settings_of(cls).keys():
                values = cls._draw_trait(trait, group, self.columns["key"][members])
                self.write(trait, members, values)
        if "count" in keys:
            self.recruit(name, max(group.count - len(rows), 0))
            self.dismiss(rows[group.count :])

    def _group_for(self, cls: Any, name: str | None) -> str:
        """The named group, or else the first of the agent's kind. Either is made if need be."""
        if (kind := cls.kind) is None:
            raise InputError(f'{cls.__name__} needs a name: class {cls.__name__}(..., kind="...")')
        if name is None:
            name = next((n for n, group in self.groups.items() if group.kind == kind), kind)
        if name not in self.groups:
            self.groups[name], self._members[name] = Group(kind=kind, count=0), 0
        return name

    def _reserve(self, cls: Any, group: str, count: int) -> None:
        """Fill the next rows. A worker's draws depend only on its group's name and place in it."""
        rows = slice(self._rows, self._rows + count)
        self._make_room(rows.stop, self.settings.population)
        self.recall()
        if cls not in self.classes:
            self.classes.append(cls)
            self._traits |= settings_of(cls).keys()
        group_key = draws.key(self.seed, "group", group)
        keys = draws.series(group_key, self._members[group], count)
        for name, member in declared(cls).items():
            if getattr(cls, name) is not member:
                raise InputError(f"{cls.__name__}.{name} is a trait; set it in the scenario")
            if isinstance(member, State):
                column, start = self.column(name, member.shape), member.default
            else:
                column = self.column(name, dtype=object if isinstance(member, Choice) else float)
                start = cls._draw_trait(name, self.groups[group], keys)
            if isinstance(start, str) or np.count_nonzero(start):
                column[rows] = start
                self.varied.add(name)
        values = {
            "worker": self.host.take_ids(count) + np.arange(count),
            "group": list(self.groups).index(group),
            "class": self.classes.index(cls),
            "key": keys,
            "group key": group_key,
            "honest": cls.honest,
            "present": True,
            "allowed": True,
            "active": True,
            "fixed threshold": np.nan,
        }
        for name in values.keys() & self.columns.keys():
            self.columns[name][rows] = values[name]
        self.last_write = self.round
        self._rows, self._roster, self._is_listed = rows.stop, None, False
        self._members[group] += count
        self.plans.forget(np.arange(rows.start, rows.stop))

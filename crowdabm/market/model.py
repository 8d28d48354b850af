"""The market."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market import housekeeping, metrics, records, responses, scoring
from crowdabm.market.crowd import Crowd
from crowdabm.market.hosting import Host
from crowdabm.market.loops.bans import Banning
from crowdabm.market.loops.base import Work
from crowdabm.market.loops.gold import GoldStock
from crowdabm.market.loops.labour import Arrivals, LabourSupply
from crowdabm.market.loops.tuning import Tuner
from crowdabm.market.requester import Requester
from crowdabm.market.tasks import Tasks
from crowdabm.results import files
from crowdabm.results.result import Result
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Marks
from crowdabm.rules.fusion.oracle import Oracle, log_odds_of
from crowdabm.rules.sheets import Sheets, as_votes
from crowdabm.scenario import paths
from crowdabm.scenario.schema import Scenario, checked

LOOPS = (GoldStock, Banning, Arrivals, LabourSupply, Tuner)
"""In the order in which they act."""


class CrowdMarket(Host):
    """A crowd and a requester. `rng`, a number or generator, replaces the scenario's seed."""

    sheets: Sheets
    """The latest round's sheets."""
    classes: Ints
    """The true classes of the latest round's tasks."""

    def __init__(self, scenario: Scenario | None = None, rng: Any = None) -> None:
        scenario = checked(scenario)
        self._initial_settings = self.settings = scenario
        """The scenario as it now stands. Mesa keeps the name `scenario` for itself."""
        self.run_seed = scenario.seed if rng is None else _checked_seed(rng)
        super().__init__(rng=self.run_seed)
        housekeeping.track(self, scenario)
        self.round = 0
        self.ending: str | None = None
        """Why the market stopped early, if it did."""
        self.figures: dict[str, float] = {}
        """The latest round's row of the log."""
        self.datacollector = metrics.RoundCollector()
        self.changes = {int(round): c for round, c in (scenario.schedule or {}).items()}
        """By round: what is scheduled, and what `change` has done."""
        self._schedule = dict(self.changes)
        self.crowd = Crowd(self)
        self._history = records.History(self.crowd) if scenario.history else None
        self.requester = Requester(self)
        for name, group in scenario.crowd.items():
            self.crowd.recruit(name, group.count)
        self.loops: dict[str, Any] = {}
        self._switch_loops()

    def step(self) -> None:
        """One round."""
        if not self._open_round():
            return
        tasks = self.requester.post()
        marks = self._respond(tasks)
        pay = self.requester.pay(self.sheets)
        books = self._keep_books(tasks, marks, pay)
        self.requester.estimate(self.sheets)
        labels = self.requester.fuse(self.sheets, tasks)
        self.figures = metrics.measure(self, books, labels)
        self._learn(Work(tasks.keys, self.sheets, pay, books))
        self._collect()

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change dotted keys from the next round on. The result's scenario has it as scheduled."""
        self.adopt(changes := paths.storable(changes))
        due = self._schedule.get(self.round + 1, {})
        done = self.changes.get(self.round + 1, {})
        self.changes[self.round + 1] = done | changes | due

    def adopt(self, changes: Mapping[str, Any]) -> None:
        """Make a change that the scenario already accounts for."""
        as_declared = {  # a part that comes back on has the scenario's own table
            key: getattr(self._initial_settings, key.lower(), None) or True
            for key, value in changes.items()
            if value is True and not getattr(self.settings, key.lower(), True)
        }
        before, self.settings = self.settings, self.settings.amend({**changes, **as_declared})
        self.requester.follow_settings()
        self.crowd.choices.forget()
        named = [paths.split({"crowd": dict(self.settings.crowd)}, path) for path in changes]
        for name, group in self.settings.crowd.items():
            old = dict(before.crowd.get(name, ()))
            keys = {key for key, value in group if old.get(key) != value}
            keys |= {p[2].lower() for p in named if p[:2] == ["crowd", name] and len(p) > 2}
            if keys:
                self.crowd.regroup(name, group, keys)
        self._switch_loops()

    def result(self) -> Result:
        """The tables, as of the latest round."""
        settings = self._initial_settings.to_dict() | {"seed": self.run_seed}
        schedule = {str(round): self.changes[round] for round in sorted(self.changes)}
        workers = records.workers_table(self.crowd)
        return Result(
            settings=settings | ({"schedule": schedule} if schedule else {}),
            rounds=self.datacollector.table(),
            workers=workers,
            history=self._history and self._history.table(workers),
            provenance=files.provenance() | ({"ending": self.ending} if self.ending else {}),
        )

    def _open_round(self) -> bool:
        """Whether there is work. If not, the market idles while that may change, or else ends."""
        if changes := self._schedule.pop(self.round + 1, None):
            self.adopt(changes)
        if not self.crowd.roster:
            obstacle = "The market is empty: no workers are left."
            may_pass = any(loop.may_bring_workers for loop in self.loops.values())
        elif not self.requester.affordable:
            obstacle, may_pass = "The budget is spent: it cannot cover one more task.", False
        else:
            obstacle, may_pass = None, True
        if not (may_pass or any(round <= self.settings.rounds for round in self._schedule)):
            self.running, self.ending = False, obstacle
            return False
        self.round, self.ending = self.round + 1, None
        if obstacle:
            self.figures = metrics.measure_idle(self)
            self._learn(None)
            self._collect()
        return not obstacle

    def _respond(self, tasks: Tasks) -> Marks:
        task, assignment = self.settings.task, tasks.assignment
        marks = responses.collect(self.crowd, tasks, task.confidence_levels)
        self.classes = draws.integers(tasks.keys, draws.key("truth"), task.classes)
        self.sheets = Sheets(
            votes=as_votes(marks[: task.questions], self.classes, assignment.task),
            gold=marks[task.questions :],
            task=assignment.task,
            worker=assignment.worker,
            tasks=len(tasks),
            levels=task.confidence_levels,
        )
        return marks

    def _keep_books(self, tasks: Tasks, marks: Marks, pay: Floats) -> scoring.Books:
        """Credit the workers, and show the truth to the study-only rules."""
        shown = self.requester.study_only
        wanted = any(isinstance(rule, Oracle) for rule in shown)
        accuracy = responses.expected_accuracy(self.crowd) if wanted else np.empty(0)
        books = scoring.credit(self.crowd, tasks, marks, pay)
        for rule in shown:
            rule.truth = log_odds_of(accuracy) if isinstance(rule, Oracle) else books.truth
        if books.honest.sheets:
            self.crowd.honest_skip_rate = books.truth.skip_rate
        return books

    def _learn(self, work: Work | None) -> None:
        responses.let_learn(self.crowd)
        for loop in self.loops.values():
            self.figures |= loop.advance(work)

    def _collect(self) -> None:
        self.datacollector.collect(self)
        if self._history:
            self._history.record(self.round)
        self.running = self.round < self.settings.rounds

    def _switch_loops(self) -> None:
        on = [loop for loop in LOOPS if getattr(self.settings, loop.table)]
        running, self.loops = dict(self.loops), {}
        for loop in on:
            self.loops[loop.table] = running.pop(loop.table, None) or loop(self)
        for stopped in running.values():
            stopped.stop()


def _checked_seed(seed: object) -> int:
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**63))
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"seed: should be a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)

"""The market."""

from numbers import Integral

import mesa
import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.market import files, records, responses, scoring
from crowdabm.market.crowd import Crowd
from crowdabm.market.metrics import RoundCollector, measure
from crowdabm.market.requester import Requester
from crowdabm.market.result import Result
from crowdabm.market.tasks import Tasks
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, Marks
from crowdabm.rules.sheets import Sheets
from crowdabm.rules.study import Oracle, Truth
from crowdabm.scenario.schema import Scenario


class CrowdMarket(mesa.Model):
    """A crowd and a requester. `rng` replaces the scenario's seed."""

    sheets: Sheets
    """The latest round's sheets."""
    classes: Ints
    """The true classes of the latest round's tasks."""

    def __init__(self, scenario: Scenario | None = None, rng: int | None = None) -> None:
        scenario = Scenario() if scenario is None else scenario
        if not isinstance(scenario, Scenario):
            raise InputError("expected a Scenario: use Scenario.load or Scenario.from_dict")
        self.settings = scenario
        """The scenario. Mesa keeps the name `scenario` for itself."""
        self.run_seed = scenario.seed if rng is None else _checked_seed(rng)
        super().__init__(rng=self.run_seed)
        self.round = 0
        self.ending: str | None = None
        """Why the market stopped early, if it did."""
        self.figures: dict[str, float] = {}
        """The latest round's row of the log."""
        self.datacollector = RoundCollector()
        self._registered = 0
        self.crowd = Crowd(self)
        self._history = records.History(self.crowd) if scenario.history else None
        self.requester = Requester(self)
        for name, group in self.settings.crowd.items():
            self.crowd.recruit(name, group.count)

    def step(self) -> None:
        """One round."""
        if not self.crowd.roster:
            self.running, self.ending = False, "No workers are left."
            return
        self.round += 1
        tasks = self.requester.post()
        marks = self._respond(tasks)
        pay = self.requester.pay(self.sheets)
        books = self._keep_books(tasks, marks, pay)
        self.requester.estimate(self.sheets)
        labels = self.requester.fuse(self.sheets, tasks)
        responses.let_learn(self.crowd)
        self._collect(books, labels)

    def result(self) -> Result:
        """The tables, as of the latest round."""
        logged = self.datacollector.model_vars or {"round": np.empty(0, int)}
        workers = records.workers_table(self.crowd)
        return Result(
            settings=self.settings.to_dict() | {"seed": self.run_seed},
            rounds=pd.DataFrame(logged),
            workers=workers,
            history=self._history and self._history.table(workers),
            provenance=files.provenance() | ({"ending": self.ending} if self.ending else {}),
        )

    def register_agent(self, agent: mesa.Agent) -> None:
        """Number the agents here: Mesa 3.3's counter would keep this model alive for ever."""
        super().register_agent(agent)
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        agent.unique_id = self._registered
        self._registered += 1

    def _respond(self, tasks: Tasks) -> Marks:
        task, assignment = self.settings.task, tasks.assignment
        levels, questions = task.confidence_levels, task.questions
        marks = responses.collect(self.crowd, tasks, levels, self.requester.payment.by_level)
        self.classes = draws.integers(tasks.keys, draws.key("truth"), task.classes)
        votes = scoring.as_votes(marks[:questions], self.classes, assignment.task, assignment.span)
        gold = marks[questions:]
        self.sheets = Sheets(votes, gold, assignment.task, assignment.worker, len(tasks), levels)
        return marks

    def _keep_books(self, tasks: Tasks, marks: Marks, pay: Floats) -> scoring.Books:
        """Credit the workers, and show the truth to the study-only rules."""
        shown = self.requester.study_only
        wanted = any(isinstance(rule, Oracle) for rule in shown)
        accuracy = responses.expected_accuracy(self.crowd) if wanted else np.empty(0)
        books = scoring.credit(self.crowd, tasks.assignment, marks, pay)
        for rule in shown:
            rule.truth = Truth(books.true_figures(len(tasks), tasks.length), accuracy)
        return books

    def _collect(self, books: scoring.Books, labels: dict[str, Ints]) -> None:
        self.figures = measure(self, books, labels)
        self.datacollector.collect(self)
        if self._history:
            self._history.record(self.round)
        self.running = self.round < self.settings.rounds


def _checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"seed: should be a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)

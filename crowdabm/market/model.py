"""The market."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from types import MappingProxyType
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market import figures, housekeeping
from crowdabm.market.collector import RivalLog
from crowdabm.market.engine import books, responses
from crowdabm.market.engine.books import Books
from crowdabm.market.engine.job import Job
from crowdabm.market.engine.overrides import is_built_in, overrides_of
from crowdabm.market.engine.secrets import secrets_of
from crowdabm.market.engine.stockpile import Stockpile
from crowdabm.market.engine.tasks import Work
from crowdabm.market.host import Host
from crowdabm.market.keys import guarding_keys, refusal
from crowdabm.market.labour.supply import LabourSupply, arrive
from crowdabm.market.requester.agent import Requester
from crowdabm.market.schedule import Schedule
from crowdabm.market.scorecard import Scorecard
from crowdabm.market.worker_tables import History, workers_table
from crowdabm.results import files
from crowdabm.results.result import Result
from crowdabm.results.steadiness import is_steady
from crowdabm.rules.arrays import Ints
from crowdabm.rules.sheets import Sheets
from crowdabm.scenario import paths
from crowdabm.scenario.schema import Scenario, checked


@dataclass
class Turn:
    """What the market knows of one requester's latest round, which is more than it does itself."""

    requester: Requester
    stockpile: Stockpile
    scorecard: Scorecard = field(default_factory=Scorecard)
    figures: dict[str, float] = field(default_factory=dict)
    books: Books | None = None
    """Until the round is over. None if it was idle."""
    work: Work | None = None


@guarding_keys
class CrowdMarket(Host):
    """A crowd, a requester and any rivals.

    The seed is `rng`, a number or a generator; or else the one that the scenario was given; or
    else a fresh one. `run_seed` and the result hold it.
    """

    def __init__(self, scenario: Scenario | None = None, rng: Any = None) -> None:
        scenario = checked(scenario)
        is_drawn = rng is None and "seed" not in scenario.model_fields_set
        seed = (
            secrets.randbits(48)
            if is_drawn
            else _checked_seed(scenario.seed if rng is None else rng)
        )
        super().__init__(scenario, seed, is_drawn)
        housekeeping.track(self, scenario)
        self.ending: str | None = None
        """Why the market stopped early, if it did."""
        self.figures: dict[str, float] = {}
        """The latest round's row of the log."""
        self._schedule = Schedule(scenario)
        self._history = History(self.crowd) if scenario.history else None
        self._in_round = False
        self._main = Turn(Requester(self), Stockpile(self._crowd))
        self._turns = [self._main]
        self._rivals: dict[str, Turn] = {}
        """All who were ever in the market."""
        self._rival_log, self._declared = RivalLog(), scenario
        self._labour: LabourSupply | None = None
        for name, group in scenario.crowd.items():
            self.crowd.recruit(name, group.count)
        self._seat_rivals(scenario.of_rivals(), {})
        self._follow_labour(scenario)

    def step(self) -> None:
        """One round: post, choose a job, `_play` each requester's part, learn and collect."""
        if not self._open_round():
            return
        for turn in self._turns:
            turn.requester.announce()
        if self._labour:
            self._labour.choose_jobs()
        for turn in self._turns:
            with turn.requester.job:
                self._measure(turn, self._play(turn) if turn.requester.take_on() else None)
        self._learn()
        self._collect()

    def _play(self, turn: Turn) -> dict[str, float]:
        """One requester's part, with the workers who chose it. Returns its figures."""
        requester, crowd, sheets = turn.requester, self._crowd, None
        turn.work = work = Work(requester.post())
        for oracle in requester.judges.oracles:
            oracle.truth = secrets_of(crowd, work.tasks.subject)
        while wave := requester.buy(sheets):
            sheets = work.add(wave, *turn.stockpile.collect(work.tasks, wave))
        pay = requester.pay(work.close())
        turn.books = kept = books.credit(crowd, work, pay)
        for estimator in requester.judges.knowing:
            estimator.truth = kept.truth
        labels = requester.fuse(work.sheets)
        found = turn.scorecard.score(labels, work.tasks)
        found |= figures.of_work(crowd.settings, requester, kept)
        if requester.waves:
            found |= figures.of_buying(crowd, requester.waves, work, labels)
        return found

    @property
    def settings(self) -> Scenario:
        """The scenario as it now stands. Mesa keeps the name `scenario` for itself."""
        job = self._crowd.jobs[0]
        settings, terms = job.settings, job.offer.payment.terms
        return settings.model_copy(update={"payment": terms}) if settings.tuning else settings

    @settings.setter
    def settings(self, _: Scenario) -> None:
        raise refusal(self, "settings")

    @property
    def requester(self) -> Requester:
        """Before the first round, one of your own subclass may take its place."""
        return self._main.requester

    @requester.setter
    def requester(self, requester: Requester) -> None:
        if self.round or not isinstance(requester, Requester) or requester.model is not self:
            raise InputError("requester: takes a Requester of this model, before the first round")
        if requester.job is not self.requester.job:
            raise InputError("requester: a rival cannot take the main requester's place")
        if requester is not self.requester:
            self.requester.remove()
        self._main.requester = requester

    @property
    def requesters(self) -> Mapping[str, Requester]:
        """By name: "main", and the rivals that are now in the market."""
        return MappingProxyType({turn.requester.job.name: turn.requester for turn in self._turns})

    @property
    def sheets(self) -> Sheets:
        """Those of the latest round that had work."""
        return self._latest_work().sheets

    @property
    def classes(self) -> Ints:
        """The true classes of that round's tasks."""
        return self._latest_work().tasks.classes

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change dotted keys from the next round on. The result's scenario has it as scheduled."""
        changes = paths.storable(changes)
        settings = self._schedule.applied(changes, self.settings)
        self._schedule.add(self.round + 1, changes, is_done=not self._in_round)
        if not self._in_round:
            self._adopt(settings, changes)

    def result(self) -> Result:
        """The tables, as of the latest finished round."""
        rounds, provenance = self.round_log.table(), dict(files.provenance())
        workers = workers_table(self.crowd, int(rounds["round"].to_numpy().max(initial=0)))
        settings = self._schedule.replay(self.run_seed, self.round, self.requester.search_lengths)
        if self.ending:
            provenance["ending"] = self.ending
        if is_steady(settings) and self._is_altered():
            provenance["altered"] = True
        history = self._history and self._history.table(workers)
        classes, rivals = self._main.scorecard.table(), self._rival_log.table()
        return Result(settings, rounds, workers, history, provenance, None, classes, rivals)

    def _is_altered(self) -> bool:
        """Whether rounds may differ in a way that the scenario does not show."""
        is_own = not all(is_built_in(type(part)) for part in (self, *self._others))
        is_overridden = any(any(overrides_of(cls)) for cls in self.crowd.classes)
        return bool(is_own or is_overridden or self.crowd.last_write)

    def _open_round(self) -> bool:
        """Whether there is one. The market idles while work may still come, or else ends."""
        crowd, self._in_round = self._crowd, False
        if changes := self._schedule.take(crowd.round + 1):
            self._adopt(self._schedule.applied(changes, self.settings), changes)
        if not ((has_workers := crowd.roster.lanes) or self._may_refill()):
            self.ending = "The market is empty: no workers are left."
        elif has_workers and not any(turn.requester.affordable for turn in self._turns):
            self.ending = "The budget is spent: it cannot cover one more task."
        else:
            self.ending = None
        if self.ending and not self._schedule.has_more:
            self.running = False
            return False
        crowd.round += 1
        self.running, self.ending, self._in_round = True, None, True
        return True

    def _may_refill(self) -> bool:
        may_return = any(turn.requester.expects_comebacks for turn in self._turns)
        may_hear = self._labour and self._labour.may_bring_workers
        return bool(self._has_arrivals or may_return or may_hear)

    def _adopt(self, settings: Scenario, changes: Mapping[str, Any]) -> None:
        crowd, before, declared = self._crowd, self._crowd.settings, self._declared
        # Rivals take after the main requester as it was written, not as it has tuned itself.
        if declared.payment == self.settings.payment:
            self._declared = settings
        elif any(path.strip().lower().startswith("payment") for path in changes):
            self._declared = self._schedule.applied(changes, declared)
        else:
            self._declared = settings.model_copy(update={"payment": declared.payment})
        crowd.plans.forget()
        self.requester.follow(settings)
        self._seat_rivals(self._declared.of_rivals(), declared.of_rivals())
        named = [paths.split({"crowd": dict(settings.crowd)}, path) for path in changes]
        for name, group in settings.crowd.items():
            old = dict(before.crowd.get(name, ()))
            keys = {key for key, value in group if old.get(key) != value}
            keys |= {p[2].lower() for p in named if p[:2] == ["crowd", name] and len(p) > 2}
            if keys:
                crowd.regroup(name, group, keys)
        self._follow_labour(settings)

    def _seat_rivals(self, now: dict[str, Scenario], before: dict[str, Scenario]) -> None:
        """One that is switched off keeps its records, in case it comes back."""
        for name, turn in self._rivals.items():
            turn.requester.job.is_hiring = name in now
        for name, settings in sorted(now.items()):
            if name not in self._rivals:
                rival = Requester(self, Job(self._crowd, name, settings))
                self._rivals[name] = Turn(rival, Stockpile(self._crowd))
                continue
            requester = self._rivals[name].requester
            was = before.get(name)
            if settings.tuning and was and was.tuning and was.payment == settings.payment:
                settings = settings.model_copy(update={"payment": requester.payment.terms})
            requester.follow(settings)
        self._turns = [self._main, *(self._rivals[name] for name in sorted(now))]

    def _follow_labour(self, settings: Scenario) -> None:
        self._has_arrivals = bool(settings.arrivals)
        if settings.labour:
            self._labour = self._labour or LabourSupply(self._crowd)
            self._labour.follow(settings.labour)
        elif self._labour:
            self._labour.stop()
            self._labour = None

    def _measure(self, turn: Turn, of_work: Mapping[str, float] | None) -> None:
        if of_work is None:
            self._crowd.outcomes.enter(None)
        moving = figures.of_moving_parts(
            self._crowd, bool(self._schedule.changes), self._has_arrivals
        )
        turn.figures = {"round": self.round, **(of_work or figures.IDLE), **moving}
        self.figures = self._main.figures

    def _learn(self) -> None:
        crowd, turns, labour = self._crowd, self._turns, self._labour
        for turn in turns:
            with turn.requester.job:
                responses.let_learn(crowd)
        self._step_others()
        for turn in turns:
            turn.figures |= turn.requester.review(turn.books and turn.books.sheets)
        if self._has_arrivals:
            self.figures |= arrive(crowd)
        if labour:
            for turn in turns:
                turn.figures |= labour.learn(turn.requester.job, turn.books) if turn.books else {}
            labour.come_and_go()
        for turn in turns:
            turn.figures |= turn.requester.tune(turn.books and turn.books.sheets)
            if turn.requester.backlog:
                turn.figures |= turn.requester.bid(turn.figures["delay"])
            if turn.books and turn.work:
                turn.requester.show_peers(turn.work)
            turn.books = None

    def _collect(self) -> None:
        self.round_log.record(self)
        self._main.scorecard.close_round()
        for turn in self._turns[1:]:
            self._rival_log.record(turn.requester.job.name, turn.figures)
        if self._history:
            self._history.record()
        self._in_round = False
        if self.round >= self._crowd.settings.rounds:
            self.running = False

    def _latest_work(self) -> Work:
        if not ((work := self._main.work) and work.is_in):
            raise InputError("no sheets are in yet: call `model.step()` first")
        return work


def _checked_seed(seed: object) -> int:
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**63))
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"seed: should be a whole number from 0 to 2^63 - 1, not {seed!r}")
    return int(seed)

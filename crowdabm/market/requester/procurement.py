"""One round's buying: the tasks that can be begun, and who is given each wave of sheets."""

import math
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.engine.assignment import Assigner, Assignment
from crowdabm.market.engine.job import Job
from crowdabm.market.engine.timesheet import Timesheet
from crowdabm.market.requester.judges import Judges
from crowdabm.market.requester.qualification import Qualification
from crowdabm.market.requester.waves import Waves
from crowdabm.rules import draws, rationing
from crowdabm.rules.arrays import Floats, Ints, Keys, read_only
from crowdabm.rules.buying.buyer import Buyer, Purchase, Standard
from crowdabm.rules.sheets import Sheets


class Procurement:
    def __init__(self, job: Job, judges: Judges) -> None:
        self._job, self._judges = job, judges
        self._buyer: Any = None
        self._assigner: Any = None
        self._timesheet: Timesheet | None = None
        self.waves: Waves | None = None
        self.test: Qualification | None = None

    def follow(self, buyer: type[Buyer]) -> None:
        job, buying = self._job, self._job.settings.buying
        self._buyer = buyer.make(job.settings.requester.plugin_settings, kept=self._buyer)
        self.test = Qualification(job, buying) if buying and buying.test else None
        self.waves = (self.waves or Waves(job, self._judges)) if buying else None
        if self.waves and buying:
            self.waves.follow(buying)

    def plan(self, most: int, hours: float | None) -> None:
        """Find the `most` sheets for a task, and the `capacity` for tasks, among those who came."""
        roster = self._job.roster
        if not self._assigner or self._assigner.roster is not roster or self._timesheet:
            self._assigner = Assigner(roster)
        self.most, self.capacity, self._timesheet = most, math.inf, None
        if not hours:
            return
        self._timesheet = Timesheet(self._job, hours)
        if self.test:
            self.test.set_time_aside(self._timesheet)
        room = self._timesheet.room
        self.most = min(most, int(np.count_nonzero(room)))
        self._each: Any = self._job.settings.task.workers or self.most
        if self.waves:
            self._each = min(self.waves.allowance, self.most)
            room = room.clip(max=np.sort(room)[-self.most])  # a hard task needs so many to the end
        self.capacity = rationing.capacity(room, self._each)

    def open(self, keys: Keys) -> None:
        """For the tasks that were posted."""
        self._keys, self._wave = keys, 0
        self._bought: Ints | None = None
        self._in: list[Sheets] = []
        """The round's waves, while it is being bought. A test comes before wave 0."""
        if self.waves:
            self.waves.open(keys, self._assigner, self.most, self.capacity / len(keys))
        elif self._timesheet:
            luck = self._job.crowd.luck("dealing", self._job.roster.rows)
            self._assigner.ration(keys, self._each, self._timesheet.room, luck)

    def next_wave(self, latest: Sheets | None) -> Assignment | None:
        waves, time, keys = self.waves, self._timesheet, self._keys
        if not waves and type(self._buyer) is Standard:
            return self._assigner.to_first(keys, self.most) if latest is None else None
        if latest:
            self._take(latest)
        elif self.test and (test := self.test.hand_out(self._assigner, len(keys), time)):
            return test
        if not (most := self.most):
            self._in = []
            return None
        start = np.zeros(len(keys), int) if self._bought is None else self._bought
        needed = read_only(waves.needed(start)) if waves else most
        purchase = Purchase(self._wave, read_only(start), most, needed, self._in, self._confidence)
        more, self._wave = self._buyer.buy(purchase), self._wave + 1
        if not (waves or latest) and type(more) is int and more >= most:
            self.most = 0
            return self._assigner.to_first(keys, most)
        order = more if more is needed else _checked_order(self._buyer, more, purchase)
        self._bought = end = np.minimum(start + order, most)
        if not (end > start).any():
            wave = None
        elif waves:
            wave = waves.deal(start, end, time.room if time else None)
        else:
            wave = self._assigner.to_next(keys, start, end)
        self._in = self._in if wave else []
        return wave

    def _take(self, sheets: Sheets) -> None:
        self._in = [*self._in, sheets]
        if self.waves and self._wave:
            self.waves.take(self._in)
            if self._timesheet:
                self._timesheet.spend(sheets.worker, 1.0 if sheets.sizes is None else sheets.sizes)
        elif self.waves and self.test:
            self.waves.admit(self.test.mark(sheets))
            self.most = self.waves.most

    def _confidence(self, purchase: Purchase) -> Floats:
        if self.waves:
            return self.waves.confidence.copy()
        assert purchase.sheets
        rule, ties = self._judges.in_use, self._keys + draws.key("ties")
        return rule.poll(purchase.sheets, self._judges.belief, ties).confidence(rule.log_odds)


def _checked_order(buyer: Buyer, more: Any, purchase: Purchase) -> Ints:
    order, name = np.asarray(0 if more is None else more), type(buyer).__name__
    is_whole = order.dtype.kind in "biuf" and bool(
        np.all((order >= 0) & (order == np.floor(order)))
    )
    if not is_whole or order.shape not in ((), purchase.bought.shape):
        raise InputError(f"{name}.buy must return a whole number of sheets, or one for each task")
    if not (purchase.wave or order.any()):
        raise InputError(f"{name}.buy bought no sheet in the round's first wave")
    return np.minimum(order, purchase.most).astype(int)

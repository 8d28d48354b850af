"""The test that admits newcomers: sheets of gold alone, bought and paid for like any other."""

from dataclasses import replace

import numpy as np

from crowdabm.market.engine.assignment import Assigner, Assignment
from crowdabm.market.engine.job import Job
from crowdabm.market.engine.timesheet import Timesheet
from crowdabm.rules.arrays import Bools, Ints
from crowdabm.rules.sheets import Sheets
from crowdabm.scenario import limits
from crowdabm.scenario.optional_tables import Buying


class Qualification:
    def __init__(self, job: Job, terms: Buying) -> None:
        self._job, self._pass_mark = job, terms.pass_mark
        self._sheets_each = -(-terms.test // job.settings.task.gold)

    @property
    def size(self) -> float:
        """This round's tests, in whole sheets."""
        return len(self._untested) * self._size_each

    def set_time_aside(self, timesheet: Timesheet) -> None:
        timesheet.spend(self._job.roster.rows[self._untested], self._size_each)

    def hand_out(self, assigner: Assigner, tasks: int, time: Timesheet | None) -> Assignment | None:
        """A test takes its gold from as many of the round's tasks."""
        untested, each = self._untested, min(self._sheets_each, tasks)
        if time:
            untested = untested[time.left[untested] >= 0]
        if not len(untested):
            return None
        limits.check("buying.test", "sheets in a round", len(untested) * each)
        places = untested.repeat(each)
        wave = assigner.to_these(places, np.arange(len(places)) % tasks)
        task = self._job.offer.task
        is_gold = np.arange(task.length) >= task.questions
        return replace(wave, asked=is_gold[:, None].repeat(len(places), axis=1))

    def mark(self, sheets: Sheets) -> Bools:
        """For each of the roster, whether it is admitted. One who answers nothing is not."""
        job, (rows, author) = self._job, np.unique(sheets.worker, return_inverse=True)
        right, answers = (
            np.bincount(author, x.sum(0)) for x in (sheets.gold > 0, sheets.gold != 0)
        )
        job.column("is tested", dtype=bool)[rows] = True
        failed = job.column("turned_away", dtype=bool)
        failed[rows] = right < self._pass_mark * answers.clip(min=1) - 1e-9
        return ~failed[job.roster.rows]

    def turn_away(self) -> dict[str, float]:
        rows, failed = self._job.crowd.present, self._job.column("turned_away", dtype=bool)
        self._job.shut_out(rows[failed[rows]])
        return {"turned_away": int(np.count_nonzero(failed))}

    @property
    def _size_each(self) -> float:
        task = self._job.settings.task
        return self._sheets_each * task.gold / task.length

    @property
    def _untested(self) -> Ints:
        """By place in the roster."""
        return np.flatnonzero(~self._job.column("is tested", dtype=bool)[self._job.roster.rows])

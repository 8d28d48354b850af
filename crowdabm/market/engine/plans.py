"""What workers settle on before a round, given their traits and their job's offer."""

from typing import Any

import numpy as np

from crowdabm.rules.arrays import Ints, Values

CHUNK = 2**15
"""Workers who plan at once, which bounds the memory."""
_ALSO_PLANNED = "effort", "ploy", "honest", "is constant"


def threshold_column(option: int) -> str:
    """The confidence above which a worker takes this option, from 1."""
    return "threshold" if option == 1 else f"threshold {option}"


class Plans:
    """Thresholds and effort, made again for the rows whose inputs have changed.

    Among rivals, each job keeps the plans that were made for it, for when a worker comes back.
    """

    def __init__(self, crowd: Any) -> None:
        self._crowd = crowd
        self._stale: set[int] | None = None  # None is everyone
        self._moved: list[Ints] = []
        self.inputs = {"fixed threshold"}
        """The columns that planning has been seen to read."""

    def forget(self, rows: Values = None) -> None:
        """One row, an array of them, or all. Many are quicker to redo than to list."""
        if rows is None or (type(rows) is not int and np.size(rows) > CHUNK):
            self._stale = None
        elif self._stale is not None:
            self._stale.update([rows] if type(rows) is int else np.ravel(rows).tolist())

    def follow(self, rows: Ints) -> None:
        """These are now at another job."""
        self._moved.append(rows)

    def forget_at(self, job: Any) -> None:
        """Its offer has changed."""
        crowd = self._crowd
        if crowd.has_rivals:
            job.column("has plan", dtype=bool)[crowd.present] = False
            self.follow(crowd.present[crowd.columns["at job"][crowd.present] == job.number])
        else:
            self.forget()

    def settle(self, asker: Any = None) -> None:
        """For those in the market, and for the row that asks even if it has left."""
        if self._stale is None:
            self.make(self._crowd.present)
            self._stale = set()
        elif self._stale:
            self.make(np.fromiter(self._stale, int))
            self._stale = set()
        if self._moved:
            self._take_up_kept_plans()
        if type(asker) is int and not self._crowd.columns["present"][asker]:
            self.make(np.array([asker]))

    def make(self, rows: Ints) -> None:
        self._crowd.outcomes.settle()  # while the efforts are still those of the round
        for job, members in self._crowd.by_job(rows):
            if self._crowd.has_rivals:
                job.column("has plan", dtype=bool)[rows] = False
            with job:
                self._make_at(job, members)

    def _take_up_kept_plans(self) -> None:
        crowd, rows, self._moved = self._crowd, np.concatenate(self._moved), []
        crowd.outcomes.settle()
        for job, members in crowd.by_job(rows):
            has_plan = job.column("has plan", dtype=bool).take(members)
            known = members.compress(has_plan)
            for column, kept in self._kept_at(job):
                column[known] = kept.take(known)
            with job:
                self._make_at(job, members.compress(~has_plan))

    def _kept_at(self, job: Any) -> list[tuple[Any, Any]]:
        """Each column that planning writes, with the job's copy."""
        options = map(threshold_column, range(1, job.offer.payment.options + 1))
        names = (name for name in (*options, *_ALSO_PLANNED) if name in self._crowd.columns)
        columns = ((name, self._crowd.columns[name]) for name in names)
        return [(own, job.column(f"kept {name}", dtype=own.dtype)) for name, own in columns]

    def _make_at(self, job: Any, rows: Ints) -> None:
        crowd = self._crowd
        crowd.edition += 1
        for cls, members in crowd.by_class(rows):
            for start in range(0, len(members), CHUNK):
                chunk = members[start : start + CHUNK]
                many = crowd.stand_in(cls, chunk, _lent={})
                thresholds = many._weigh_options()
                if "fixed threshold" in crowd.varied:
                    fixed = crowd.columns["fixed threshold"][chunk]
                    first = np.where(np.isnan(fixed), thresholds[0], fixed)
                    thresholds = np.vstack([first, np.maximum(thresholds[1:], first)])
                thresholds, crowd.columns["effort"][chunk] = many._choose_effort(thresholds)
                for option, values in enumerate(thresholds, 1):
                    crowd.column(threshold_column(option))[chunk] = values
                self.inputs.update(many._lent)
        if crowd.has_rivals:
            job.column("has plan", dtype=bool)[rows] = True
            for column, kept in self._kept_at(job):
                kept[rows] = column.take(rows)

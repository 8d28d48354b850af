"""What each worker did and earned: in all, and in the latest round."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, Marks, Values, summing_loop


class Outcome(NamedTuple):
    """One round's part of a worker's totals. Answers include gold."""

    sheets: Values
    answers: Values
    right_answers: Values
    earnings: Values
    hours: Values


class Totals(NamedTuple):
    """A round's sums over some of its sheets."""

    sheets: float
    answers: float
    right_answers: float
    pay: float
    hours: float
    blank: float
    full: float
    wholes: float
    """The sheets, where a short one counts in part."""


ACCOUNTS = Outcome._fields
_NOBODY = np.empty(0, np.intp)


class Entries(NamedTuple):
    """A round's sheets at one job, in runs of `span` by one worker."""

    marks: Marks
    pay: Floats
    worker: Ints | None
    """None where sheet 0 is by row 0, sheet 1 by row 1 and so on, which takes no looking up."""
    span: int
    sizes: Floats | None
    usual_hours: float

    @property
    def rows(self) -> Ints:
        """Those who handed in a sheet, in order."""
        if self.worker is None:
            return np.arange(len(self.pay))
        rows = np.sort(self.worker[:: self.span])
        return rows[np.append(True, rows[1:] != rows[:-1])].astype(np.intp)

    def add_to(self, accounts: Sequence[Floats], crowd: Any) -> Floats:
        """Returns rows of `Totals`: the spammers', the honest workers', and each group's."""
        columns, sums = crowd.columns, np.zeros((2 + len(crowd.groups), len(Totals._fields)))
        workers = columns["pace"], columns["effort"], columns["group"], columns["honest"]
        arguments: Any = sums, *accounts, *workers, np.zeros((2, len(self.pay)), np.uint8), *self
        _add(*arguments)
        return sums


class Outcomes:
    """Summed by worker only when asked for, at a cost that follows the sheets."""

    def __init__(self, crowd: Any) -> None:
        self._crowd = crowd
        self.round = 0
        self._entries: dict[Any, Entries] = {}
        self._rows: dict[Any, Ints] = {}
        """By job, as are the entries."""

    def enter(self, entries: Entries | None) -> None:
        """For the job whose turn it is. None is a round without work."""
        if self.round != self._crowd.round:
            for rows in self._rows.values():
                for account in self._accounts:
                    account[rows] = 0.0
            self._entries, self._rows, self.round = {}, {}, self._crowd.round
        if entries:
            self._entries[self._crowd.job] = entries

    def settle(self) -> None:
        while self._entries:
            job, entries = self._entries.popitem()
            entries.add_to(self._accounts, self._crowd)
            self._rows[job] = entries.rows

    @property
    def rows(self) -> Ints:
        """Those who handed in a sheet, in order."""
        self.settle()
        return np.sort(np.concatenate([_NOBODY, *self._rows.values()]), kind="stable")

    def rows_at(self, job: Any) -> Ints:
        self.settle()
        return self._rows.get(job, _NOBODY)

    def of(self, rows: Values) -> Outcome:
        self.settle()
        return Outcome._make(account.take(rows) for account in self._accounts)

    @property
    def _accounts(self) -> list[Floats]:
        return [self._crowd.column(f"last {name}") for name in ACCOUNTS]


@summing_loop
def _add(
    sums: Floats,
    sheets: Floats,
    answers: Floats,
    right_answers: Floats,
    earnings: Floats,
    hours: Floats,
    pace: Floats,
    effort: Floats,
    group: Ints,
    honest: Bools,
    counts: Ints,
    marks: Marks,
    pay: Floats,
    worker: Ints | None,
    span: int,
    sizes: Floats | None,
    usual_hours: float,
) -> None:
    """Stretch by stretch of workers of one group and honesty, and within that, run by run."""
    for question in range(len(marks)):  # each sheet's answers, and its right ones
        for sheet in range(len(pay)):
            counts[0, sheet] += np.uint8(marks[question, sheet] != 0)
            counts[1, sheet] += np.uint8(marks[question, sheet] > 0)

    end, step, count = np.uint64(0), np.uint64(1 if worker is None else span), np.uint64(len(pay))
    while end < count:
        first, lead, time = end, end if worker is None else worker[end], 0.0
        own_group, is_honest = group[lead], honest[lead]
        while end < count:
            row = end if worker is None else worker[end]
            if group[row] != own_group or honest[row] != is_honest:
                break
            end += step

        stop = first
        while stop < end:
            start, stop, row = stop, stop + step, stop if worker is None else worker[stop]
            if worker is not None:
                while stop < end and worker[stop] == row:
                    stop += step
            given, right, earned = counts[0, start], counts[1, start], pay[start]
            wholes = float(np.int64(stop - start)) if sizes is None else sizes[start]
            for sheet in range(start + np.uint64(1), stop):
                given, right = given + counts[0, sheet], right + counts[1, sheet]
                earned += pay[sheet]
                if sizes is not None:
                    wholes += sizes[sheet]
            taken = wholes * (pace[row] * effort[row] * usual_hours)
            sheets[row] += np.int64(stop - start)
            answers[row] += np.int64(given)
            right_answers[row] += np.int64(right)
            earnings[row] += earned
            hours[row] += taken
            time += taken

        all_given = all_right = blank = full = 0
        earned = wholes = 0.0
        for sheet in range(first, end):
            size = 1.0 if sizes is None else sizes[sheet]
            all_given, all_right = all_given + counts[0, sheet], all_right + counts[1, sheet]
            blank += counts[0, sheet] == 0
            full += counts[0, sheet] == np.uint8(len(marks) * size + 0.5)
            earned, wholes = earned + pay[sheet], wholes + size
        found = (
            float(end - first),
            float(all_given),
            float(all_right),
            earned,
            time,
            float(blank),
            float(full),
            wholes,
        )
        for field in range(8):
            sums[np.uint8(is_honest), field] += found[field]
            sums[2 + own_group, field] += found[field]

"""Who is given a sheet for which task."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from crowdabm.market.engine.columns import Roster
from crowdabm.rules import draws, rationing
from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, Keys
from crowdabm.rules.sheets import in_groups, look_up

SHORTEST_RUN = 24
"""NumPy broadcasts a trait along fewer tasks than this more slowly than it can be repeated."""


@dataclass(eq=False, slots=True)
class Assignment:
    """Sheets in runs of `span`: one worker on consecutive tasks. They follow the roster's order."""

    worker: Ints
    task: Ints
    span: int
    lanes: list[tuple[Any, int]]
    """The class of each of the roster's lanes, with its number of runs."""
    asked: Bools | None = None
    """(questions + gold, sheets), where sheets may be short."""
    everyone: Roster | None = None
    """Set where each of these has each task."""

    @classmethod
    def to_everyone(cls, roster: Roster, tasks: int) -> Self:
        span = tasks if tasks >= SHORTEST_RUN else 1
        lanes = [(kind, len(lane) * tasks // span) for kind, lane in roster.lanes]
        task = np.arange(tasks, dtype=INDEX)[None].repeat(len(roster.rows), axis=0).ravel()
        return cls(roster.rows.repeat(tasks), task, span, lanes, everyone=roster)


class Assigner:
    """Hands out sheets to one roster. Each task has its own queue of all the workers."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self._places = np.arange(len(roster.rows), dtype=INDEX)
        self._to_everyone: dict[int, Assignment] = {}
        self._rationed: Ints | None = None

    def ration(self, keys: Keys, workers: int, room: Ints, luck: Floats) -> None:
        """Where time may run out, make queues of `workers` that keep to each one's `room`."""
        if room.min() < len(keys):
            key = keys[0] ^ draws.key("assignment")
            self._rationed = rationing.queues(room, luck, len(keys), workers, key)

    def to_first(self, keys: Keys, workers: int) -> Assignment:
        """Each task goes to the first `workers` of its queue."""
        rows, tasks = self.roster.rows, len(keys)
        if workers < len(rows):
            places = self._queues(keys, slice(None), workers).ravel()
            return self.to_these(places, np.arange(tasks * workers, dtype=INDEX) // workers)
        if tasks not in self._to_everyone:
            self._to_everyone = {tasks: Assignment.to_everyone(self.roster, tasks)}
        return self._to_everyone[tasks]

    def to_next(self, keys: Keys, start: Ints, end: Ints) -> Assignment:
        """Each task goes to the workers from `start` up to `end` of its queue."""
        tasks = np.flatnonzero(end > start)
        slots = np.arange(end[tasks].max())
        wanted = (slots >= start[tasks, None]) & (slots < end[tasks, None])
        places = self._queues(keys, tasks, len(slots))[wanted]
        return self.to_these(places, tasks.repeat((end - start)[tasks]))

    def _queues(self, keys: Keys, tasks: Ints | slice, length: int) -> Ints:
        if self._rationed is not None:
            return self._rationed[tasks, :length]
        return draws.samples(keys[tasks], draws.key("assignment"), self._places, length)

    def to_these(self, places: Ints, tasks: Ints) -> Assignment:
        """By place in the roster, in whose order a large pool's columns are read in one pass."""
        rows, places = self.roster.rows, places.astype(INDEX, copy=False)
        ends = list(accumulate(len(lane) for _, lane in self.roster.lanes))
        if len(rows) < 8 * len(places):  # counting is quicker, until the pool dwarfs the sheets
            start, order = in_groups(places, len(rows))
            places, tasks = look_up(places, order), look_up(tasks, order)
            ends = start[ends].tolist()
        else:
            sheets = np.sort(places.astype(np.int64) << 32 | tasks)
            places, tasks = (sheets >> 32).astype(INDEX), sheets.astype(INDEX)
            ends = places.searchsorted(np.array(ends, INDEX)).tolist()
        sizes = (end - start for start, end in pairwise([0, *ends]))
        lanes = [(cls, size) for (cls, _), size in zip(self.roster.lanes, sizes, strict=True)]
        return Assignment(look_up(rows, places), tasks.astype(INDEX, copy=False), 1, lanes)

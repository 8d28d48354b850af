"""Responses to rounds that are yet to come.

A block of responses has a fixed cost, which is most of a small round's. But draws depend only on
the worker and the task, so while nothing changes, one block can serve many rounds.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from crowdabm.market.engine import responses
from crowdabm.market.engine.assignment import Assignment
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.overrides import is_built_in, overrides_of
from crowdabm.market.engine.tasks import Tasks
from crowdabm.results.steadiness import MOVING_PARTS
from crowdabm.rules.arrays import Ints, Marks

MOST, GROWTH = 2**20, 4
"""Responses in stock, and how much further each stock reaches than the last that was used up.

A market with no moving parts starts with the most, until its first change.
"""


class Stockpile:
    """One job's. It gives what `responses.collect` would."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd = crowd
        self._basis: Any = None
        self._stock: list[tuple[Marks, Ints | None]] = []
        self._rounds = self._next_task = 0

    def collect(self, tasks: Tasks, assignment: Assignment) -> tuple[Marks, Ints | None]:
        crowd, roster = self._crowd, assignment.everyone
        most = MOST // (len(assignment.task) * tasks.length)
        if not roster or most < 2 * GROWTH or "leaked" in tasks.features:
            return responses.collect(crowd, tasks, assignment)
        crowd.plans.settle()
        basis = assignment, crowd.edition, [overrides_of(cls) for cls, _ in roster.lanes]
        if basis != self._basis or tasks.first != self._next_task:
            is_calm = not (self._basis or any(getattr(crowd.settings, x) for x in MOVING_PARTS))
            self._basis, self._stock, self._rounds = basis, [], most if is_calm else 0
        self._next_task = tasks.first + tasks.count
        if self._stock:
            return self._stock.pop()
        if not (self._rounds and all(_is_foreseeable(cls) for cls, _ in roster.lanes)):
            self._rounds = 1
            return responses.collect(crowd, tasks, assignment)
        left = crowd.settings.rounds - crowd.round + 1
        self._rounds = rounds = min(self._rounds * GROWTH, most, left if left > 0 else most)
        many = replace(tasks, count=tasks.count * rounds)
        marks, labels = responses.collect(crowd, many, Assignment.to_everyone(roster, many.count))

        def by_round(whole: Any) -> Any:
            parts = whole.reshape(tasks.length, -1, rounds, tasks.count).transpose(2, 0, 1, 3)
            return np.ascontiguousarray(parts).reshape(rounds, tasks.length, -1)

        named = [None] * rounds if labels is None else by_round(labels)
        self._stock = [*zip(by_round(marks), named, strict=True)][::-1]
        return self._stock.pop()


def _is_foreseeable(cls: Any) -> bool:
    return is_built_in(cls) and not (cls._adapts or any(overrides_of(cls)))

"""Decides where runs are made: in this process, until a pool would pay for its start."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from threading import Event

import numpy as np
from loky import cpu_count

from crowdabm.errors import InputError
from crowdabm.experiments.designs import Cell
from crowdabm.experiments.execution import batches, pools, usercode
from crowdabm.experiments.execution.dispatch import Dispatch
from crowdabm.rules.arrays import Ints

POOL_SECONDS = 2.0
"""Less work than this is over here before a pool would have paid for its start."""


class Workforce:
    """`pool` is one that the user brought. `close` ends whichever is in use."""

    def __init__(self, jobs: int | None, pool: pools.Pool | None, stop: Event) -> None:
        self._jobs, self._pool, self._stop = jobs, pool, stop
        self._seconds_here, self._runs_here = 0.0, 0

    def perform(
        self, runs: Ints, cells: dict[int, Cell], blank: batches.Batch, code: usercode.Named
    ) -> Iterator[batches.Finished | None]:
        """`blank` is a batch with no runs. None is yielded while a pool is waited for."""

        def batch(runs: list[batches.Run]) -> batches.Batch:
            changes = {number: cells[number].changes for number, _ in runs}
            scales = {number: cells[number].scale for number in changes}
            filled = blank._replace(changes=changes, scales=scales, runs=runs)
            return filled._replace(code=code.packed, model=None) if self._pool else filled

        dispatch, jobs = Dispatch(runs, batch, self._stop), self._jobs or cpu_count()
        may_start, isolate = jobs > 1 and not self._pool, self._jobs and not code.is_built_in
        is_long = _guess(runs, cells) > POOL_SECONDS or self._seconds_here > 2 * POOL_SECONDS
        if may_start and (isolate or (is_long and len(runs) > 1)):
            self._start(jobs, code)
        for outcome in () if self._pool else dispatch.here():
            yield outcome
            self._seconds_here += outcome.seconds
            self._runs_here += len(outcome.runs)
            pace = outcome.seconds / max(len(outcome.runs), 1)
            is_warm = self._runs_here > 1 or outcome.seconds > POOL_SECONDS  # past loading kernels
            if may_start and is_warm and len(dispatch) > 1 and pace * len(dispatch) > POOL_SECONDS:
                may_start = False
                if self._start(jobs, code):
                    break
        if self._pool and code.packed:
            yield from dispatch.on(self._pool)

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _start(self, jobs: int, code: usercode.Named) -> bool:
        """Code that cannot travel stays here, unless jobs were asked for."""
        with nullcontext() if self._jobs else suppress(InputError):
            self._pool = pools.LocalPool(jobs) if code.packed else None
        return bool(self._pool)


def _guess(runs: Ints, cells: dict[int, Cell]) -> float:
    """Seconds that the runs take at least."""
    numbers, counts = np.unique(runs[:, 0], return_counts=True)
    each = [cells[n].rounds * (5e-5 + 2e-9 * cells[n].responses) for n in numbers]
    return counts @ np.array(each)

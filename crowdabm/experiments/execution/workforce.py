"""Decides where runs are made: in this process, until a pool would pay for its start."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from multiprocessing import current_process
from statistics import fmean
from threading import Event

from loky import cpu_count

from crowdabm.errors import InputError
from crowdabm.experiments.designs import Cell
from crowdabm.experiments.execution import batches, pools, usercode
from crowdabm.experiments.execution.dispatch import Dispatch
from crowdabm.rules.arrays import Ints

POOL_SECONDS, FORK_SECONDS = 2.0, 0.3
"""Less work than this is over here before a pool, or a forked one, has paid for its start."""
FORK_RESPONSES = 500_000
"""In larger rounds NumPy may use every core, which only a new process can be told not to do."""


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
            filled = blank._replace(runs=runs, cells={number: cells[number] for number, _ in runs})
            return filled._replace(code=code.packed, model=None) if self._pool else filled

        dispatch = Dispatch(runs, batch, self._stop)
        if not self._pool:
            yield from self._begin_here(dispatch, [cells[n] for n in set(runs[:, 0])], code)
        if self._pool and code.packed:
            yield from dispatch.on(self._pool)

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _begin_here(
        self, dispatch: Dispatch, cells: list[Cell], code: usercode.Named
    ) -> Iterator[batches.Finished]:
        """Ends with the runs, or once a pool is started. A fork gets the kernels loaded here."""
        jobs = 1 if current_process().daemon else self._jobs or cpu_count()
        is_small = all(cell.responses <= FORK_RESPONSES for cell in cells)
        # A user's code may hold connections, or libraries, that do not survive a fork.
        may_fork = jobs > 1 and code.is_built_in and is_small and pools.ForkedPool.is_safe()
        worth = FORK_SECONDS if may_fork else POOL_SECONDS
        seconds_each = fmean(cell.rounds * (5e-5 + 2e-9 * cell.responses) for cell in cells)
        ahead = max(seconds_each * (1 if may_fork else len(dispatch)), self._seconds_here / 2)
        isolate = self._jobs and not code.is_built_in
        while dispatch and not self._stop.is_set():
            if jobs > 1 and (isolate or (ahead > worth and len(dispatch) > 1)):
                # Code that cannot travel stays here, unless jobs were asked for.
                with nullcontext() if self._jobs else suppress(InputError):
                    self._pool = pools.local(jobs, may_fork) if code.packed else None
                    return
                jobs = 1
            yield (outcome := dispatch.here())
            self._seconds_here += outcome.seconds
            self._runs_here += len(outcome.runs)
            if self._runs_here > 1 or outcome.seconds > POOL_SECONDS:  # past loading the kernels
                ahead = outcome.seconds / max(len(outcome.runs), 1) * len(dispatch)

"""Hands runs out in batches, here or to a pool, and outlives the workers that die."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Event

from crowdabm.experiments.execution import batches
from crowdabm.experiments.execution.batches import Batch, Finished, Run
from crowdabm.experiments.execution.pools import Pool
from crowdabm.rules.arrays import Ints

BATCH_SECONDS = 0.3
HOPELESS = 20
"""A pool that has lost this many batches and finished none is given up."""


class Dispatch:
    """The runs that remain."""

    def __init__(self, runs: Ints, make_batch: Callable[[list[Run]], Batch], stop: Event) -> None:
        self._fresh, self._make_batch, self._stop = runs, make_batch, stop
        self._returned: deque[Run] = deque()
        self._suspects: deque[Run] = deque()  # lost once, so each gets a batch of its own
        self._under_way: dict[Future[Finished], tuple[Batch, bool]] = {}
        self._size = 1
        self._finished = self._lost = 0

    def __len__(self) -> int:
        return len(self._fresh) + len(self._returned) + len(self._suspects)

    def here(self) -> Finished:
        """One batch, in this process."""
        batch = self._take(self._size)
        return self._settle(batch, batches.perform(batch, self._stop.is_set))

    def on(self, pool: Pool) -> Iterator[Finished | None]:
        """Yields None while it waits. If the pool breaks, the rest are recorded as not run."""
        try:
            while (self or self._under_way) and not self._stop.is_set():
                done = wait(self._under_way, 0.1, FIRST_COMPLETED).done
                outcomes = [self._collect(future) for future in done]
                trouble = self._fill(pool)
                yield from outcomes or [None]
                if trouble:
                    yield from self._give_up(trouble)
                    return
                if self and not self._under_way:  # a cluster that has no workers just now
                    self._stop.wait(0.1)
        finally:
            for future in self._under_way:
                future.cancel()

    def _fill(self, pool: Pool) -> str | None:
        """Keep the pool busy, or say why that cannot be done."""
        if self._lost >= HOPELESS and not self._finished:
            return f"the workers lost {self._lost} batches and finished none"
        batch = None
        try:
            while len(self._under_way) < (room := pool.room()) and self:
                if is_last_try := not (len(self._fresh) or self._returned):
                    batch = self._make_batch([self._suspects.popleft()])
                else:
                    batch = self._take(max(1, min(self._size, len(self) // room)))
                self._under_way[pool.submit(batches.perform, batch)] = batch, is_last_try
        except Exception as error:  # each kind of executor breaks in its own way
            self._returned += batch.runs if batch else []
            return _first_line(error)
        return None

    def _collect(self, future: Future[Finished]) -> Finished | None:
        batch, was_last_try = self._under_way.pop(future)
        error = "cancelled" if future.cancelled() else future.exception()
        if error is None:
            return self._settle(batch, future.result())
        self._lost += 1
        if was_last_try and not self._stop.is_set():
            return batches.failed(batch, f"its worker was lost twice: {_first_line(error)}")
        self._suspects += batch.runs
        return None

    def _give_up(self, reason: str) -> Iterator[Finished]:
        for batch, _ in self._under_way.values():
            self._returned += batch.runs
        self._returned += self._suspects
        self._suspects.clear()
        while self:
            yield batches.failed(self._take(10_000), f"not run: {reason}")

    def _take(self, size: int) -> Batch:
        if self._returned:
            runs = [self._returned.popleft() for _ in range(min(size, len(self._returned)))]
        else:
            runs = [(cell, replicate) for cell, replicate in self._fresh[:size].tolist()]
            self._fresh = self._fresh[size:]
        return self._make_batch(runs)

    def _settle(self, batch: Batch, outcome: Finished) -> Finished:
        """Take back the runs that were not reached, and size the next batch by this one."""
        made = len(outcome.runs)
        self._returned += batch.runs[made:]
        self._finished += 1
        fitting = int(BATCH_SECONDS * made / max(outcome.seconds, 1e-4))
        self._size = max(1, min(fitting, 4 * self._size))
        return outcome


def _first_line(error: object) -> str:
    text = str(error).strip().partition("\n")[0].partition(". ")[0]
    return text or type(error).__name__

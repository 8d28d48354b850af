"""Where batches run: local processes, a user's executor or a Dask cluster."""

import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe, get_context, resource_tracker
from pathlib import Path
from typing import Any

from loky import ProcessPoolExecutor
lazy from distributed import Client

from crowdabm.errors import InputError

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


class Pool:
    """Any executor. It stays its owner's, so it is neither restarted nor shut down."""

    def __init__(self, executor: Executor, jobs: int | None) -> None:
        self._executor = executor
        self._jobs = jobs or getattr(executor, "_max_workers", 64)

    def room(self) -> int:
        """How many batches to keep under way. Raises `BrokenExecutor` if none can finish."""
        return 2 * self._jobs

    def submit(self, function: Callable[..., Any], argument: Any) -> Future[Any]:
        return self._executor.submit(function, argument)

    def close(self) -> None:
        pass


class LocalPool(Pool):
    """One executor for each process, so that a death costs only that process's batch."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._latest: dict[Any, Future[Any]] = {}
        self._lifeline = Pipe(duplex=False)

    def room(self) -> int:
        return self._jobs

    def submit(self, function: Callable[..., Any], argument: Any) -> Future[Any]:
        for process in [process for process, work in self._latest.items() if work.done()]:
            with suppress(BrokenExecutor):
                self._latest[process] = process.submit(function, argument)
                return self._latest[process]
            del self._latest[process]
            process.shutdown(kill_workers=True)
        lifeline = [self._lifeline[0]]
        process = ProcessPoolExecutor(1, initializer=_serve, initargs=lifeline, env=_ONE_THREAD)
        with _starting_deaf():
            self._latest[process] = process.submit(function, argument)
        return self._latest[process]

    def close(self) -> None:
        for process in self._latest:
            process.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


class ForkedPool(LocalPool):
    """Copies of this process, which need import nothing. If one dies, new processes take over."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._copies = ProcessPoolExecutor(
            jobs, context=get_context("fork"), initializer=_serve, initargs=self._lifeline
        )
        self._is_whole = True

    @staticmethod
    def is_safe() -> bool:
        """A copy would wait for ever on a lock of another thread, or on GNU OpenMP's threads.

        Mesa's `batch_run` leaves tqdm's thread behind, whose only lock no run takes.
        """
        idle = sum(type(thread).__module__ == "tqdm._monitor" for thread in threading.enumerate())
        is_alone = sys.platform == "linux" and len(sys._current_frames()) == 1 + idle
        maps = Path("/proc/self/maps")
        return is_alone and maps.exists() and b"libgomp" not in maps.read_bytes()

    def room(self) -> int:
        return self._jobs * (2 if self._is_whole else 1)

    def submit(self, function: Callable[..., Any], argument: Any) -> Future[Any]:
        # Python warns of the thread of Arrow's allocator, which is made to survive a fork.
        with warnings.catch_warnings(), suppress(BrokenExecutor):
            warnings.filterwarnings("ignore", "This process .* is multi-threaded")
            return self._copies.submit(function, argument)
        self._is_whole = False
        return super().submit(function, argument)

    def close(self) -> None:
        self._copies.shutdown(kill_workers=True)
        super().close()


class Cluster(Pool):
    """A Dask scheduler, whose workers may come and go."""

    def __init__(self, address: str, wait: float) -> None:
        try:
            self._client = Client(address, set_as_default=False, timeout=min(max(wait, 1), 10))
        except ImportError:
            raise InputError(
                "a scheduler needs Dask: in the clone, pip install '.[cluster]'"
            ) from None
        except (OSError, ValueError) as error:
            raise InputError(f"scheduler: cannot reach {address} ({error})") from None
        self._executor = self._client.get_executor(pure=False)
        self._wait = wait
        self._jobs, self._asked, self._seen = 0, -1.0, time.monotonic()

    def room(self) -> int:
        if (now := time.monotonic()) > self._asked + 1:
            if self._client.status != "running":
                raise BrokenExecutor("the scheduler has gone")
            self._jobs, self._asked = sum(self._client.nthreads().values()), now
            if self._jobs:
                self._seen = now
            elif now > self._seen + self._wait:
                raise BrokenExecutor(f"the scheduler had no workers for {self._wait:g} s")
        return 2 * self._jobs

    def close(self) -> None:
        self._client.close()


def local(jobs: int, may_fork: bool) -> Pool:
    return ForkedPool(jobs) if may_fork and ForkedPool.is_safe() else LocalPool(jobs)


def spread(function: Callable[[Any], Any], arguments: list[Any], jobs: int) -> Iterator[Any]:
    """The outcomes of crowdabm's own `function` as they come, from so many local processes."""
    if jobs == 1:
        yield from map(function, arguments)
        return
    waiting = arguments[::-1]
    under_way: set[Future[Any]] = set()
    with closing(local(jobs, may_fork=True)) as pool:
        while waiting or under_way:
            while waiting and len(under_way) < pool.room():
                under_way.add(pool.submit(function, waiting.pop()))
            done, under_way = wait(under_way, return_when=FIRST_COMPLETED)
            try:
                yield from (future.result() for future in done)
            except BrokenExecutor:
                raise OSError("a worker process died, perhaps for want of memory") from None


@contextmanager
def _starting_deaf() -> Iterator[None]:
    """A process started here inherits a block on Ctrl-C, which spares its start a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # whose own start would lift the block
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _serve(lifeline: Any, parents_end: Any = None) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it: its end of the pipe closes with it."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    if parents_end:
        parents_end.close()
    gc.freeze()  # or collections would walk all that is imported, and copy a fork's shared pages
    for number in signal.valid_signals() - {signal.SIGINT}:
        if callable(signal.getsignal(number)):  # a fork has the parent's handlers
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

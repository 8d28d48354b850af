"""Slow work, kept off the page's own thread so that the page can always take input."""

import sys
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from inspect import CO_GENERATOR
from threading import Lock
from types import FrameType
from typing import Any, TypeVar

Made = TypeVar("Made")
Progress = Callable[[float], object]
"""Is told the share that is done. It raises `Stopped` once the job is no longer wanted."""

KEPT = 24
"""How many results and drawn reports are remembered, for every tab and over a reload."""
STOPS_IN = ("crowdabm.logs.", "crowdabm.experiments.")

_threads = ThreadPoolExecutor()
_jobs: dict[Hashable, "Job"] = {}
_finding = Lock()


class Stopped(BaseException):
    """Not an `Exception`, which a sweep would record as a failed run."""


class Job:
    def __init__(self, work: Callable[[Progress], Any]) -> None:
        self.share, self.is_wanted = 0.0, True
        self.outcome = _threads.submit(work, self._progress)

    @property
    def has_result(self) -> bool:
        return self.outcome.done() and self.outcome.exception() is None

    def _progress(self, share: float) -> None:
        if not self.is_wanted:
            raise Stopped
        self.share = share


def started(key: Hashable, work: Callable[[Progress], Any]) -> Job:
    """The job of this key. One that failed or was stopped is started again."""
    with _finding:
        job = _jobs.pop(key, None)
        if not job or (job.outcome.done() and not job.has_result):
            job = Job(work)
        _jobs[key], job.is_wanted = job, True
        for old in list(_jobs)[:-KEPT]:
            del _jobs[old]
        return job


def stoppable(work: Callable[[], Made]) -> Callable[[Progress], Made]:
    """For work that reports no progress: it stops as it next calls a function in `STOPS_IN`."""

    def traced(progress: Progress) -> Made:
        def on_call(frame: FrameType, *_: object) -> None:
            is_ours = frame.f_globals.get("__name__", "").startswith(STOPS_IN)
            if is_ours and not frame.f_code.co_flags & CO_GENERATOR:  # which may only be closing
                progress(0)

        sys.settrace(on_call)
        try:
            return work()
        finally:
            sys.settrace(None)

    return traced

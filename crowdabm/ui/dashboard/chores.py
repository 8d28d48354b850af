"""Slow work, kept off the page's own thread so that the page can always take input."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any

Progress = Callable[[float], object]
"""Is told the share that is done. It raises `Stopped` once the chore is no longer wanted."""

KEPT = 24
"""How many results and drawn reports are remembered, for every tab and over a reload."""

_threads = ThreadPoolExecutor()
_chores: dict[Hashable, Chore] = {}
_finding = Lock()


class Stopped(BaseException):
    """Not an `Exception`, which a sweep would record as a failed run."""


class Chore:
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


def started(key: Hashable, work: Callable[[Progress], Any]) -> Chore:
    """The chore of this key. One that failed or was stopped is started again."""
    with _finding:
        chore = _chores.pop(key, None)
        if not chore or (chore.outcome.done() and not chore.has_result):
            chore = Chore(work)
        _chores[key], chore.is_wanted = chore, True
        for old in list(_chores)[:-KEPT]:
            del _chores[old]
        return chore

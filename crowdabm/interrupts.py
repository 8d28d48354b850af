"""Ctrl-C, SIGTERM and a closed terminal, turned into a stop at a clean point."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

received: list[int] = []
"""The signals that have come."""
_request: threading.Event | None = None


def _raise(number: int, _: object = None) -> None:
    received.append(number)
    raise KeyboardInterrupt


@contextmanager
def _handled(handler: Callable[..., None]) -> Iterator[None]:
    """A signal that is ignored, or that the program handles itself, is left alone."""
    usual = {number: signal.getsignal(number) for number in SIGNALS}
    ours = (signal.SIG_DFL, signal.default_int_handler, _raise)
    usual = {number: before for number, before in usual.items() if before in ours}
    for number in usual:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number, before in usual.items():
            signal.signal(number, before)


@contextmanager
def raising() -> Iterator[None]:
    """Each signal raises `KeyboardInterrupt`, so that what is half written is cleared away."""
    received.clear()
    with _handled(_raise):
        yield


@contextmanager
def deferred() -> Iterator[threading.Event]:
    """The first signal only sets the event, which nested blocks share. A second one raises."""
    global _request
    if threading.current_thread() is not threading.main_thread():
        yield threading.Event()
    elif _request is not None:
        yield _request
    else:
        request = _request = threading.Event()

        def note(number: int, _: object) -> None:
            if request.is_set():
                _raise(number)
            received.append(number)
            request.set()

        try:
            with _handled(note):
                yield request
        finally:
            _request = None

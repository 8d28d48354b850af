"""Run a scenario to its end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdabm.market.model import CrowdMarket
from crowdabm.results.result import Result
from crowdabm.scenario.schema import Scenario


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds the finished rounds."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {len(result.rounds):,} rounds, which are in this error's `result`")
        self.result = result


def run(
    scenario: Scenario | None = None,
    seed: int | None = None,
    on_round: Callable[[CrowdMarket], object] | None = None,
) -> Result:
    """Run the scenario, or the default market, calling `on_round` after each round."""
    model = CrowdMarket(scenario, rng=seed)
    with deferred_interrupt() as interrupted:
        while model.running and not interrupted.is_set():
            model.step()
            if on_round and not model.ending:
                on_round(model)
    if interrupted.is_set():
        if model.running:
            model.ending = "Interrupted."
        raise Interrupted(model.result())
    return model.result()


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into an event, so that work stops at a clean point. A second raises."""
    pressed = threading.Event()
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if is_ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)

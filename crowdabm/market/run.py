"""Run a scenario to its end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdabm.errors import InputError
from crowdabm.market.model import CrowdMarket
from crowdabm.results.result import Result
from crowdabm.scenario.schema import Scenario, checked


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds the finished rounds."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {len(result.rounds):,} rounds, which are in this error's `result`")
        self.result = result


def run(
    scenario: Scenario | None = None,
    seed: int | None = None,
    on_round: Callable[[CrowdMarket], object] | None = None,
    *,
    model: type[CrowdMarket] = CrowdMarket,
) -> Result:
    """Run the scenario, or the default market, calling `on_round` after each round.

    `model` may be a subclass of your own.
    """
    scenario = checked(scenario)
    market = checked_model(model)(scenario, rng=scenario.seed if seed is None else seed)
    with deferred_interrupt() as interrupted:
        while market.running and not interrupted.is_set():
            market.step()
            if on_round and not market.ending:
                on_round(market)
    if interrupted.is_set():
        if market.running:
            market.ending = "Interrupted."
        raise Interrupted(market.result())
    return market.result()


def checked_model(model: object) -> type[CrowdMarket]:
    if not (isinstance(model, type) and issubclass(model, CrowdMarket)):
        raise InputError(f"model: should be a subclass of CrowdMarket, not {model!r:.60}")
    return model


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

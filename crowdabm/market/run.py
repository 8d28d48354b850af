"""Run a scenario to its end, on its own crowd and on fresh ones."""

from collections.abc import Callable
from numbers import Integral
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from crowdabm import interrupts
from crowdabm.errors import InputError
from crowdabm.market import replicates as fresh
from crowdabm.market.model import CrowdMarket
from crowdabm.results.intervals import over_crowds
from crowdabm.results.result import Result
from crowdabm.scenario.schema import Scenario, checked


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run. `result` holds the finished rounds."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"after {len(result.rounds):,} rounds, which are in this error's `result`")
        self.result = result


def run(
    scenario: Scenario | None = None,
    seed: int | None = None,
    on_round: Callable[[CrowdMarket], object] | None = None,
    *,
    replicates: int = 1,
    model: type[CrowdMarket] = CrowdMarket,
    on_progress: Callable[[int, int], object] | None = None,
) -> Result:
    """Run the scenario, or the default market, calling `on_round` after each round.

    With `replicates` of 2 or more, that many fresh crowds are run too, for the result's
    `population`; `on_progress` is called with the rounds done and planned over all of them.
    `model` may be a subclass of your own. Whatever stops the run has the finished rounds in its
    `result`.
    """
    scenario, others = checked(scenario), 0 if checked_replicates(replicates) == 1 else replicates
    market = checked_model(model)(scenario, rng=scenario.seed if seed is None else seed)
    crowds: list[dict[str, Any]] = []

    def play(market: CrowdMarket, stop: Event, before: int, on_round: Any = None) -> bool:
        while market.running and not stop.is_set():
            market.step()
            if on_round and not market.ending:
                on_round(market)
            if on_progress:
                on_progress(before * scenario.rounds + market.round, (1 + others) * scenario.rounds)
        return not market.running

    with interrupts.deferred() as stop:
        result = None
        try:
            if not play(market, stop, 0, on_round):
                market.ending = "Interrupted."
            result, first_seed = market.result(), market.run_seed
            for number in range(0 if stop.is_set() else others):
                market = model(scenario, rng=fresh.seed_of(first_seed, number))
                if not play(market, stop, 1 + number):
                    break
                crowds.append(
                    fresh.means(market.round_log.model_vars) | {"rounds run": market.round}
                )
        except BaseException as error:
            if result is None:
                market.ending = f"{type(error).__name__} in round {market.round:,}."
                result = market.result()
            vars(error)["result"] = _with_population(result, crowds)
            if isinstance(error, Exception) and not isinstance(error, InputError):
                error.add_note(f"In round {market.round:,} under seed {market.run_seed}.")
            raise
        _with_population(result, crowds)
    if stop.is_set():
        raise Interrupted(result)
    return result


def checked_model(model: object) -> type[CrowdMarket]:
    if not (isinstance(model, type) and issubclass(model, CrowdMarket)):
        raise InputError(f"model: should be a subclass of CrowdMarket, not {model!r:.60}")
    return model


def checked_replicates(replicates: Any) -> int:
    if not (isinstance(replicates, Integral) and 1 <= int(replicates) <= fresh.MOST):
        raise InputError(f"replicates: should be from 1 to {fresh.MOST:,}, not {replicates!r:.60}")
    return int(replicates)


def _with_population(result: Result, crowds: list[dict[str, Any]]) -> Result:
    if len(crowds) > 1 and "pc" in (runs := pd.DataFrame(crowds)):
        rounds = runs.pop("rounds run")
        table = over_crowds(runs, np.zeros(len(runs), int), runs["tasks"] * rounds)
        columns = {"mean": "mean", "low": "low", "high": "high", "runs": "crowds"}
        result.population = table.set_index("metric")[list(columns)].rename(columns=columns)
        result.provenance["replicates"] = len(crowds)
        if short := int((rounds < result.settings["rounds"]).sum()):
            result.provenance["replicates_cut_short"] = short
    return result

"""The papers' settings as scenarios, and measurements of the ordinary market."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.model import CrowdMarket
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats
from crowdabm.scenario.schema import Scenario

BATCHES = 40
MAX_EFFORT = 100
DECODERS = ("bit", "class")

SKIPPING = {"m = 0.5": (0.2, 0.8), "m = 0.6": (0.4, 0.8)}
"""Section VI-B draws skip rates from U(0.2, 0.8) and says that their mean is 0.6. We run both."""

Settings = dict[str, Any]
Prepare = Callable[[CrowdMarket], None] | None
Measured = dict[str, Floats]
"""Batch means of each column of the market's log."""


def uniform(low: float, high: float) -> Settings:
    return {"dist": "uniform", "low": low, "high": high}


def abstract_crowd(
    workers: int, skip: tuple[float, float], accuracy: float, skippers: int = 0, guessers: int = 0
) -> Settings:
    """The papers' crowd: every question has its own skip rate, and accuracy from U(2μ - 1, 1)."""
    honest = {
        "kind": "statistical",
        "count": workers - skippers - guessers,
        "skip": uniform(*skip),
        "accuracy": uniform(2 * accuracy - 1, 1),
        "redraw": "question",
    }
    return {
        "honest": honest,
        "skippers": {"kind": "spammer", "count": skippers, "strategy": "skip"},
        "guessers": {"kind": "spammer", "count": guessers, "strategy": "guess"},
    }


def market(
    crowd: Settings, rules: Iterable[str], task: Settings | None = None, **requester: str
) -> Settings:
    """N = 3, G = 3 and T = 0.6, with the true parameters known unless an estimator is named."""
    fusion, *compare = rules
    return {
        "task": {"classes": 8, "gold": 3} | (task or {}),
        "payment": {"rule": "multiplicative", "threshold": 0.6},
        "crowd": crowd,
        "requester": {"fusion": fusion, "compare": compare, "estimator": "known"} | requester,
    }


def stacked(points: Iterable[Mapping[str, Floats]]) -> Measured:
    """Measurements along a curve, each column shaped (points, batches)."""
    rows = list(points)
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}


@dataclass(frozen=True)
class Simulator:
    """Runs every market under one seed, with `effort` times the tasks that an exhibit asks for."""

    seed: int = 1
    effort: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.effort <= MAX_EFFORT:
            raise InputError(f"effort must be above 0 and at most {MAX_EFFORT}, not {self.effort}")
        Scenario.from_dict({"seed": self.seed})

    def apart(self, *names: str | int) -> Simulator:
        """One with luck of its own, for runs that are pooled instead of compared."""
        return Simulator(int(draws.key(self.seed, *names)) // 2, self.effort)

    def tasks(self, asked: int) -> int:
        return BATCHES * max(1, round(asked * self.effort / BATCHES))

    def log(self, settings: Settings, tasks: int, prepare: Prepare = None) -> Measured:
        """Each round's figures, shaped (batches, rounds).

        The paper estimator is given rounds of one task, as in the papers. Otherwise the size of
        a round does not matter, and large ones are quicker.
        """
        per_batch = self.tasks(tasks) // BATCHES
        alone = settings["requester"]["estimator"] == "paper"
        rounds = per_batch if alone else -(-per_batch // 10_000)
        task = settings["task"] | {"per_round": per_batch // rounds}
        sized = {"seed": self.seed, "rounds": BATCHES * rounds, "task": task}
        model = CrowdMarket(Scenario.from_dict(settings | sized))
        if prepare:
            prepare(model)
        model.run_model()
        logged = model.datacollector.model_vars
        return {name: np.reshape(column, (BATCHES, -1)) for name, column in logged.items()}

    def measure(self, settings: Settings, tasks: int, prepare: Prepare = None) -> Measured:
        logged = self.log(settings, tasks, prepare)
        return {name: column.mean(axis=1) for name, column in logged.items()}

"""The log of the rounds, and users' own metrics in it."""

import math
from array import array
from collections.abc import Callable
from typing import Any

import mesa
import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.results.result import COUNTS
from crowdabm.scenario.schema import METRICS


def metric[Metric: Callable[[Any], float | None]](function: Metric) -> Metric:
    """Let a scenario's `metrics` name this function of the model, to log it in every round."""
    name = function.__name__.lower()
    if name in (*COUNTS, "seed") or name.startswith(
        ("pc_", "pay_", "answered_", "active_", "wage_")
    ):
        raise InputError(f"metric {name}: built-in columns are named like that; pick another name")
    METRICS.add(name, function)
    return function


class RoundCollector(mesa.DataCollector):
    """Has a column for every figure of `model.figures`, missing before it first appears.

    A seed that the model drew gets a column too, so that a row of `batch_run` can be repeated.
    """

    def __init__(self, metrics: tuple[str, ...], shows_seed: bool) -> None:
        super().__init__()
        self._metrics, self._shows_seed = metrics, shows_seed
        self._figures: dict[str, list[float]] = {}

    def record(self, model: Any) -> None:
        figures = model.figures
        for name in self._metrics:
            if name in figures:
                raise InputError(f"metrics: {name!r} is the name of a built-in column")
            figures[name] = _number(name, METRICS[name](model))
        if not self._figures:
            own = {"round": "round"} | ({"seed": "run_seed"} if self._shows_seed else {})
            self.model_reporters |= own
            self.model_vars |= {name: [] for name in own}
        if not figures.keys() <= self.model_vars.keys():
            for name in (name for name in figures if name not in self.model_vars):
                before = [math.nan] * len(self.model_vars["round"])
                self._figures[name] = self.model_vars[name] = before
        super().collect(model)
        for name, column in self._figures.items():
            column.append(figures.get(name, math.nan))

    def collect(self, model: Any) -> None:
        """Every round is in the log already, so a call out of habit adds no second row."""

    def table(self) -> pd.DataFrame:
        """The log, with the same column types as it has when read back from a file."""
        columns: dict[str, Any] = dict(self.model_vars or {"round": np.empty(0, int), "cost": []})
        columns.pop("seed", None)
        for name in columns.keys() & {*self._figures, "round", "cost"}:
            columns[name] = np.array(columns[name], None if name in COUNTS else float)
        return pd.DataFrame(columns, copy=False)


class RivalLog:
    """The rivals' figures, with a row for each in each round."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._columns: dict[str, array[float]] = {}

    def record(self, name: str, figures: dict[str, float]) -> None:
        for figure in (figure for figure in figures if figure not in self._columns):
            self._columns[figure] = array("d", [math.nan]) * len(self._names)
        for figure, column in self._columns.items():
            column.append(figures.get(figure, math.nan))
        self._names.append(name)

    def table(self) -> pd.DataFrame | None:
        if not self._names:
            return None
        table = pd.DataFrame({name: np.array(column) for name, column in self._columns.items()})
        table.insert(1, "requester", self._names)
        return table.astype(dict.fromkeys(table.columns.intersection(COUNTS), int))


def _number(name: str, value: Any) -> float:
    try:
        return math.nan if value is None or value is pd.NA else float(value)
    except TypeError, ValueError:
        raise InputError(
            f"metric {name}: should give a number or None, not {value!r:.60}"
        ) from None

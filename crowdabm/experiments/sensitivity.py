"""Sobol indices: how much of a metric's variance each factor accounts for."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
lazy from SALib.analyze.sobol import analyze
lazy from SALib.sample.sobol import sample

from crowdabm.errors import InputError
from crowdabm.experiments import factors as factor
from crowdabm.experiments.execution.runner import Runner, check_size, save_tables
from crowdabm.experiments.sweep import warn_of_failures
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.display import Displayed
from crowdabm.rules.arrays import Ints
from crowdabm.scenario.schema import Scenario
from crowdabm.scenario.table import Table

CHANCE = "(chance)"
"""The seed, as one more factor: the crowd that is drawn, and its luck."""


class _SobolPlan(Table):
    samples: int = Field(ge=8)
    replicates: int = Field(ge=1)
    metric: str


@dataclass(eq=False, repr=False)
class Sensitivity(Displayed):
    factors: dict[str, factor.Factor]
    metric: str
    values: pd.DataFrame
    """Every metric at each of Saltelli's points, in SALib's order."""
    sweep: Sweep

    @property
    def indices(self) -> pd.DataFrame:
        """`first` (a factor alone) and `total` (with its interactions), with 95% intervals."""
        return self.indices_of(self.metric)

    def indices_of(self, metric: str) -> pd.DataFrame:
        """The indices of any other metric, or an error that says why it has none."""
        if obstacle := self.obstacle(metric):
            raise InputError(obstacle)
        return self._table(metric)

    def _table(self, metric: str) -> pd.DataFrame:
        """With every figure missing where there is an obstacle."""
        found = dict.fromkeys(["S1", "S1_conf", "ST", "ST_conf"], np.nan)
        if not self.obstacle(metric):
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                _, indices = _salib(self.factors)
                found = indices(self.values[metric].to_numpy(), num_resamples=200, seed=1)
        table: dict[str, Any] = {}
        for name, key in {"first": "S1", "total": "ST"}.items():
            index, reach = found[key], found[f"{key}_conf"]
            table |= {name: index, f"{name}_low": index - reach, f"{name}_high": index + reach}
        return pd.DataFrame(table, pd.Index([*self.factors, CHANCE], name="factor"))

    def obstacle(self, metric: str) -> str | None:
        """Why a metric has no indices, if it has none."""
        values = self.values[self.sweep.check_metrics([metric])[0]]
        if unknown := np.count_nonzero(~np.isfinite(values)):
            return f"{metric} is unknown at {unknown:,} of {len(values):,} points: no indices."
        if np.ptp(values) <= 1e-12 * values.abs().max():
            return f"{metric} is {values.iloc[0]:g} at every point, so nothing accounts for it."
        return None

    @property
    def notes(self) -> list[str]:
        return [*self.sweep.notes, *filter(None, [self.obstacle(self.metric)])]

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"Sobol indices of {self.metric} from {len(self.sweep.runs):,} runs"
        return heading, self._table(self.metric).reset_index()


def sensitivity(
    scenario: Scenario | None,
    factors: Mapping[str, Any],
    samples: int = 256,
    *,
    metric: str = "pc",
    replicates: int = 1,
    **running: Any,
) -> Sensitivity:
    """Vary each dotted key evenly over its (low, high) tuple, or over its list of levels.

    It takes `samples` × (factors + 3) points, each the mean of `replicates` runs. `samples` is a
    power of two. The other arguments are as in `sweep`.
    """
    plan = _SobolPlan.from_dict({"samples": samples, "replicates": replicates, "metric": metric})
    parsed = factor.parse(factors or {}, pairs_are_ranges=True)
    points = _check(parsed, plan)
    question = {
        "the purpose": "sensitivity",
        "the ranges": {key: factor.describe(values) for key, values in parsed.items()},
        "replicates": plan.replicates,
    }
    with Runner(scenario, list(parsed), question, **running) as runner:
        sampler, _ = _salib(parsed)
        shares = sampler(plan.samples, seed=runner.scenario.seed)
        rows = (
            {key: factor.pick(parsed[key], share) for key, share in zip(parsed, point, strict=True)}
            for point in shares[:, :-1]  # the last is chance
        )
        cells = runner.enrol(map(runner.cell, rows))
        first = _luck(plan.samples, len(parsed)) * plan.replicates
        seeds = first[:, None] + np.arange(plan.replicates)
        runs = np.column_stack([cells.repeat(plan.replicates), seeds.ravel()])
        runner.measure(runs[:8], [metric])  # a misspelt metric is found early
        figures = runner.measure(runs)
        study = runner.result()
        if metric not in study.metrics:
            raise InputError(f"no run logged {metric}. {' '.join(study.notes)}")
        values = figures[study.metrics].to_numpy().reshape(points, plan.replicates, -1).mean(axis=1)
        result = Sensitivity(parsed, metric, pd.DataFrame(values, columns=study.metrics), study)
        if study.folder:
            every = {name: result._table(name) for name in study.metrics}
            save_tables(study.folder, indices=pd.concat(every, names=["metric"]).reset_index())
    warn_of_failures(study)
    return result


def _check(parsed: dict[str, factor.Factor], plan: _SobolPlan) -> int:
    """The number of points."""
    if not parsed:
        raise InputError("name a key to vary, with a range such as payment.threshold=0.2:0.8")
    for key, values in parsed.items():
        if len(values) < 2:
            raise InputError(f"{key}: needs a range, or at least two levels")
    if plan.samples.bit_count() != 1:
        above = 1 << plan.samples.bit_length()
        raise InputError(f"samples: should be a power of two, such as {above // 2} or {above}")
    if (points := plan.samples * (len(parsed) + 3)) > factor.MAX_CELLS:
        raise InputError(f"samples: makes {points:,} points; the limit is {factor.MAX_CELLS:,}")
    check_size(points * plan.replicates)
    return points


def _luck(samples: int, factors: int) -> Ints:
    """A sample is A, then A with each factor in turn from B, then B. Chance is the last factor."""
    from_b = np.arange(factors + 3) > factors
    return (2 * np.arange(samples)[:, None] + from_b).ravel()


def _salib(parsed: dict[str, factor.Factor]) -> tuple[Any, ...]:
    """Its sampler and its analysis, for these factors and chance."""
    try:
        both = sample, analyze
    except ImportError:
        raise InputError("this needs SALib: in the clone, pip install '.[sensitivity]'") from None
    names = [*parsed, CHANCE]
    problem = {"num_vars": len(names), "names": names, "bounds": [[0, 1]] * len(names)}
    return tuple(partial(each, problem, calc_second_order=False) for each in both)

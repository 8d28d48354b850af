"""Run a scenario over a design, with replicates."""

import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from crowdabm.experiments import designs, statistics
from crowdabm.experiments.execution.runner import (
    MAX_RUNS,
    DefaultFolder,
    Runner,
    Running,
    check_size,
    replicated,
)
from crowdabm.experiments.hold import Hold
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.market.model import CrowdMarket
from crowdabm.results import intervals
from crowdabm.rules.arrays import Floats, Ints
from crowdabm.scenario import paths
from crowdabm.scenario.schema import Scenario, checked
from crowdabm.scenario.table import Table

FEWEST_TO_STOP_ON = 5
"""With fewer replicates, a spread that is small by luck would too often end a cell early."""


class FailedRuns(UserWarning):
    """Some runs raised. The result's `failures` lists them."""


class _SweepPlan(Table):
    replicates: int = Field(ge=1, le=MAX_RUNS)
    points: int | None = Field(ge=1)
    sampler: Literal["lhs", "sobol"]
    half_width: float | None = Field(gt=0)
    metric: str
    max_replicates: int = Field(ge=2, le=MAX_RUNS)


def sweep(
    scenario: Scenario | None = None,
    factors: designs.Design | None = None,
    replicates: int = 10,
    *,
    points: int | None = None,
    sampler: str = "lhs",
    half_width: float | None = None,
    metric: str = "pc",
    baseline: Mapping[str, Any] | None = None,
    max_replicates: int = 1000,
    hold: Mapping[str, float] | None = None,
    model: type[CrowdMarket] = CrowdMarket,
    warmup: int = 0,
    keep_rounds: bool = False,
    keep_workers: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    wait: float = 60,
    out: str | Path | DefaultFolder | None = None,
    overwrite: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
) -> Sweep:
    """Run every cell of a design `replicates` times. Replicate r has one seed in all cells.

    `factors` maps dotted keys to lists of levels, which are crossed. Or it is a table with a row
    per cell: a DataFrame, a list of dictionaries or a CSV file. With `points`, (low, high) tuples
    are sampled by `sampler`, "lhs" or "sobol".

    With `half_width`, a cell gets more replicates, up to `max_replicates`, until the interval of
    `metric`, or of its difference from `baseline`, reaches no further than that from its centre.

    `hold`, as in `{"honest_wage": 3}`, scales pay in each cell to bring that figure to the value.
    `model` may be a subclass of your own, which is called as `model(scenario, rng=seed)`.
    A run's figures are means over its rounds after the first `warmup`; `keep_rounds` and
    `keep_workers` keep those tables too, and the scenario's `history` keeps that and the workers.
    Runs are made by `jobs` local processes (default: one per core), by an `executor`,
    or by the Dask `scheduler` at that address, which may be without workers for `wait` seconds.
    They are saved in the folder `out`, and those already there are reused, unless `overwrite`.
    `on_progress` is called with the numbers of runs done and wanted.
    """
    arguments = locals()
    plan = _SweepPlan.from_dict({name: arguments[name] for name in _SweepPlan.model_fields})
    running = {name: arguments[name] for name in Running.model_fields}
    held = None if hold is None else Hold.of(hold)
    keys, rows, notes = designs.expand(factors, plan.points, plan.sampler, checked(scenario).seed)
    with Runner(scenario, keys, {}, held or (), **running) as runner:
        cells = list({cell.id: cell for cell in map(runner.cell, rows)}.values())
        check_size(len(cells) * plan.replicates)
        partner = None
        if baseline is not None:
            levels = designs.levels_table(keys, [cell.levels for cell in cells])
            partner = statistics.partners(levels, baseline)
        numbers = runner.enrol(cells)
        if baseline:
            runner.ledger.manifest["shown"] = {"baseline": paths.storable(baseline)}
        remarks = [
            f"The designs' column {name!r} names no key, so it is left out." for name in notes
        ]
        remarks += held.apply(runner, numbers) if held else []
        if plan.half_width is None:
            runner.run(replicated(numbers, plan.replicates))
        elif short := _run_to_precision(runner, numbers, plan, partner):
            remarks.append(
                f"{short:,} of {len(cells):,} cells did not reach a half-width of "
                f"{plan.half_width:g} in {plan.metric}; max_replicates is {plan.max_replicates:,}."
            )
        study = runner.result(remarks=remarks)
    return warn_of_failures(study)


def warn_of_failures(study: Sweep) -> Sweep:
    if len(study.failures):
        warnings.warn(study.notes[0], FailedRuns, stacklevel=3)
    return study


def _run_to_precision(runner: Runner, cells: Ints, plan: _SweepPlan, partner: Ints | None) -> int:
    """Returns how many cells fall short. Each stage follows from the last, so a resume agrees."""
    assert plan.half_width
    runner.measure(replicated(cells, 1), [plan.metric])  # a misspelt metric is found early
    first = max(plan.replicates, min(FEWEST_TO_STOP_ON, plan.max_replicates))
    counts = np.full(len(cells), first)
    while True:
        figures = runner.measure(replicated(cells, counts), [plan.metric])
        figures["scored"] = statistics.tasks_scored(figures, runner.warmup)
        excess = (_half_widths(figures, cells, plan.metric, partner) / plan.half_width) ** 2
        wanted = np.minimum(np.ceil(counts * np.clip(1.1 * excess, 1, 4)), plan.max_replicates)
        wanted = np.maximum(np.where(excess > 1, wanted, 0), counts).astype(int)
        if partner is not None:
            np.maximum.at(wanted, partner[partner >= 0], wanted[partner >= 0])
        if (wanted == counts).all():
            return int(np.count_nonzero(~(excess <= 1)))
        counts = wanted


def _half_widths(figures: pd.DataFrame, cells: Ints, metric: str, partner: Ints | None) -> Floats:
    """0 for a baseline, and NaN where the metric is unknown."""
    cell = pd.Index(cells).get_indexer(figures["cell"])
    if partner is None:
        table = intervals.means(figures[[metric]], cell, figures["scored"])
    else:
        replicate = figures["replicate"].to_numpy()
        table = statistics.differences(figures[[metric]], cell, replicate, partner)
    widths = np.zeros(len(cells))
    widths[table["cell"]] = (table["high"] - table["low"]) / 2
    return widths

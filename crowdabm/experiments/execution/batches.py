"""The work that one process does: a batch of runs, returned as tables."""

import math
import time
import traceback
from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import crowdabm
from crowdabm.errors import InputError
from crowdabm.experiments.execution import usercode
from crowdabm.market.model import CrowdMarket
from crowdabm.results.intervals import is_pc
from crowdabm.rules import draws
from crowdabm.scenario.schema import Scenario

RUN_COLUMNS = {
    "cell": pa.int64(),
    "replicate": pa.int64(),
    "seed": pa.int64(),
    "rounds_run": pa.int64(),
    "rounds_idle": pa.int64(),
    "ending": pa.string(),
    "error": pa.string(),
}
"""The columns of a run that are not metrics."""

LONGEST_SECONDS = 2.0
"""A batch that takes longer hands back what it has."""

Run = tuple[int, int]
"""A cell's number, and a replicate."""


def seed_of(scenario_seed: int, replicate: int) -> int:
    """At most 15 digits, which a spreadsheet keeps."""
    return (int(draws.key(scenario_seed, "replicates")) >> 16) + replicate


def product() -> str:
    return f"{crowdabm.__version__} ({usercode.product_digest()})"


class Batch(NamedTuple):
    scenario: Scenario
    changes: dict[int, dict[str, Any]]
    """By cell."""
    runs: list[Run]
    warmup: int
    keep_rounds: bool
    code: bytes
    product: str
    model: Any
    """The model's class, unless it travels in `code`."""


class Finished(NamedTuple):
    """Of the first `len(runs)` runs of a batch."""

    runs: pa.Table
    rounds: pa.Table | None = None
    seconds: float = 0.0


def perform(batch: Batch, stopped: Callable[[], bool] = bool) -> Finished:
    if batch.product != product():
        return failed(batch, f"the worker has crowdabm {product()}, not {batch.product}")
    model_class = usercode.install(batch.code) or batch.model
    start, rows, rounds = time.perf_counter(), [], []
    scenarios: dict[int, Scenario] = {}
    for cell, replicate in batch.runs:
        row = _heading(batch, cell, replicate)
        try:
            if cell not in scenarios:
                scenarios[cell] = batch.scenario.replace(batch.changes[cell])
            model = model_class(scenarios[cell], rng=row["seed"])
            while model.running and not stopped():
                model.step()
            if model.running:
                break
            logged = model.log.model_vars
            row |= _means(logged, batch.warmup) | {"rounds_run": model.round}
            row |= {"rounds_idle": _idle_rounds(model, batch.warmup), "ending": model.ending}
            if batch.keep_rounds and model.round:
                rounds.append(_rounds_table(logged, cell, replicate))
        except (Exception, SystemExit) as error:
            row["error"] = _explain(error)
        rows.append(row)
        if time.perf_counter() - start > LONGEST_SECONDS:
            break
    return Finished(runs_table(rows), join(rounds) if rounds else None, time.perf_counter() - start)


def failed(batch: Batch, reason: str) -> Finished:
    return Finished(runs_table([_heading(batch, *run) | {"error": reason} for run in batch.runs]))


def runs_table(rows: list[dict[str, Any]]) -> pa.Table:
    """A metric is null in a run that does not log it, and NaN where it is logged but unknown."""
    metrics = {name: pa.float64() for row in rows for name in row if name not in RUN_COLUMNS}
    return pa.Table.from_pylist(rows, pa.schema(RUN_COLUMNS | metrics))


def join(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def _heading(batch: Batch, cell: int, replicate: int) -> dict[str, Any]:
    return {"cell": cell, "replicate": replicate, "seed": seed_of(batch.scenario.seed, replicate)}


def _means(logged: dict[str, list[float]], warmup: int) -> dict[str, Any]:
    """Each metric's mean over the rounds after the warm-up in which it is known."""
    if taken := logged.keys() & RUN_COLUMNS.keys():
        raise InputError(f"metrics: {min(taken)!r} is the name of a sweep's own column")
    means = {}
    for name, values in logged.items():
        weights = logged["tasks"][warmup:] if is_pc(name) else repeat(1)
        known = [pair for pair in zip(values[warmup:], weights, strict=False) if pair[0] == pair[0]]
        total = sum(weight for _, weight in known)
        means[name] = sum(value * weight for value, weight in known) / total if known else math.nan
    means.pop("round", None)
    return means


def _idle_rounds(model: CrowdMarket, warmup: int) -> int:
    """Those after the warm-up without workers, whether the market waited for some or ended."""
    tasks = model.log.model_vars.get("tasks", [])
    unrun = 0 if model.crowd.roster.lanes else model.settings.rounds - len(tasks)
    return [*tasks, *[0] * unrun][warmup:].count(0)


def _rounds_table(logged: dict[str, list[float]], cell: int, replicate: int) -> pa.Table:
    rounds = len(logged["round"])
    heading = {"cell": np.full(rounds, cell), "replicate": np.full(rounds, replicate)}
    return pa.table(heading | {name: np.array(values) for name, values in logged.items()})


def _explain(error: BaseException) -> str:
    """One line, with the place that raised."""
    message = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{message} (in {place.name}, line {place.lineno})".encode(errors="replace").decode()

"""The work that one process does: a batch of runs, returned as tables."""

import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import crowdabm
from crowdabm.errors import InputError
from crowdabm.experiments.designs import Cell
from crowdabm.experiments.execution import usercode
from crowdabm.market.model import CrowdMarket
from crowdabm.market.replicates import means, seed_of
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

KEPT = {"rounds": ["round"], "workers": ["worker"], "history": ["round", "worker"]}
"""The tables of a run that an experiment can keep, and what tells their rows apart."""

LONGEST_SECONDS = 2.0
"""A batch that takes longer hands back what it has."""

Run = tuple[int, int]
"""A cell's number, and a replicate."""


def product() -> str:
    return f"{crowdabm.__version__} ({usercode.product_digest()})"


class Batch(NamedTuple):
    scenario: Scenario
    warmup: int
    keep: tuple[str, ...]
    """Which of `KEPT` to hand back."""
    product: str
    model: Any
    """The model's class, unless it travels in `code`."""
    code: bytes = b""
    runs: Sequence[Run] = ()
    cells: Mapping[int, Cell] = {}


class Finished(NamedTuple):
    """Of the first `len(runs)` runs of a batch."""

    runs: pa.Table
    kept: dict[str, pa.Table]
    seconds: float = 0.0


def perform(batch: Batch, stopped: Callable[[], bool] = bool) -> Finished:
    if batch.product != product():
        return failed(batch, f"the worker has crowdabm {product()}, not {batch.product}")
    model_class = usercode.install(batch.code) or batch.model
    start, rows, kept = time.perf_counter(), [], defaultdict(list)
    scenario_of = cache(lambda cell: batch.cells[cell].applied_to(batch.scenario))
    for cell, replicate in batch.runs:
        row = _heading(batch, cell, replicate)
        try:
            model = model_class(scenario_of(cell), rng=row["seed"])
            while model.running and not stopped():
                model.step()
            if model.running:
                break
            row |= _figures(model, batch.warmup, row.keys() | RUN_COLUMNS.keys())
            for name, table in _kept_tables(model, batch.keep):
                for place, column in enumerate(["cell", "replicate"]):
                    table = table.add_column(place, column, [np.full(len(table), row[column])])
                kept[name].append(table)
            del model  # now, so that a quick collection of young objects frees it
        except (Exception, SystemExit) as error:
            row["error"] = _explain(error)
        rows.append(row)
        if time.perf_counter() - start > LONGEST_SECONDS:
            break
    tables = {name: join(parts) for name, parts in kept.items()}
    return Finished(runs_table(rows), tables, time.perf_counter() - start)


def failed(batch: Batch, reason: str) -> Finished:
    rows = [_heading(batch, *run) | {"error": reason} for run in batch.runs]
    return Finished(runs_table(rows), {})


def runs_table(rows: list[dict[str, Any]]) -> pa.Table:
    """A metric is null in a run that does not log it, and NaN where it is logged but unknown."""
    metrics = {name: pa.float64() for row in rows for name in row if name not in RUN_COLUMNS}
    return pa.Table.from_pylist(rows, pa.schema(RUN_COLUMNS | metrics))


def join(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def _heading(batch: Batch, cell: int, replicate: int) -> dict[str, Any]:
    row = {"cell": cell, "replicate": replicate, "seed": seed_of(batch.scenario.seed, replicate)}
    return row | ({"scale": scale} if (scale := batch.cells[cell].scale) else {})


def _figures(model: CrowdMarket, warmup: int, reserved: set[str]) -> dict[str, Any]:
    """A round without workers is idle, whether the market waited for some or had ended."""
    logged = model.round_log.model_vars
    if taken := logged.keys() & reserved:
        raise InputError(f"metrics: {min(taken)!r} is the name of a sweep's own column")
    tasks = logged.get("tasks", [])
    unrun = 0 if model.crowd.roster.lanes else model.settings.rounds - len(tasks)
    idle = [*tasks, *[0] * unrun][warmup:].count(0)
    course = {"rounds_run": model.round, "rounds_idle": idle, "ending": model.ending}
    return means(logged, warmup) | course


def _kept_tables(model: CrowdMarket, keep: tuple[str, ...]) -> Iterator[tuple[str, pa.Table]]:
    if "rounds" in keep and model.round:
        logged = model.round_log.model_vars
        yield "rounds", pa.table({name: np.array(values) for name, values in logged.items()})
    if "workers" in keep or model.settings.history:
        result = model.result()
        for name, table in {"workers": result.workers, "history": result.history}.items():
            if table is not None:
                yield name, pa.table({c: pa.array(table[c], from_pandas=True) for c in table})


def _explain(error: BaseException) -> str:
    """One line, with the place that raised."""
    message = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{message} (in {place.name}, line {place.lineno})".encode(errors="replace").decode()

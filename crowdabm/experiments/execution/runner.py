"""Makes whichever runs an experiment asks for, once each. Sweeps and searches stand on it."""

from collections.abc import Container, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field

from crowdabm import interrupts
from crowdabm.errors import InputError, nearest
from crowdabm.experiments import caveats, designs
from crowdabm.experiments.designs import Cell
from crowdabm.experiments.execution import batches, pools, store, usercode
from crowdabm.experiments.execution.ledger import Ledger
from crowdabm.experiments.execution.workforce import Workforce
from crowdabm.experiments.sweep_result import Sweep, SweepInterrupted
from crowdabm.market.model import CrowdMarket
from crowdabm.market.replicates import seed_of
from crowdabm.market.run import checked_model
from crowdabm.results import files
from crowdabm.rules.arrays import Ints
from crowdabm.scenario.schema import Scenario, checked
from crowdabm.scenario.table import Table

MAX_RUNS = 10_000_000
KEPT_SCENARIOS = 10_000


class DefaultFolder(NamedTuple):
    """outputs/<stem>-<the experiment's digest>, so that the same command finds it again."""

    stem: str


class Running(Table):
    """The arguments that every experiment takes. `sweep` describes them."""

    model: Any = CrowdMarket
    warmup: int = Field(0, ge=0)
    keep_rounds: bool = False
    keep_workers: bool = False
    jobs: int | None = Field(None, ge=1, le=4096)
    executor: Any = None
    scheduler: str | None = None
    wait: float = Field(60, ge=0)
    out: Any = None
    overwrite: bool = False
    on_progress: Any = None


class Runner:
    """Use it in a `with` block: `enrol` cells, `run` them, then take the `result`.

    `question` holds whatever else must agree for two experiments to share a folder.
    """

    ledger: Ledger
    _code: usercode.Named

    def __init__(
        self,
        scenario: Scenario | None,
        keys: list[str],
        question: dict[str, Any],
        hold: Iterable[Any] = (),
        **running: Any,
    ) -> None:
        self.scenario, self.keys, self._question = checked(scenario), keys, question
        self._options = options = Running.from_dict(running)
        if options.executor is not None and not isinstance(options.executor, Executor):
            raise InputError("executor: should be a concurrent.futures.Executor")
        if options.executor is not None and options.scheduler:
            raise InputError("give an executor or a scheduler, not both")
        self.warmup, self._model = options.warmup, checked_model(options.model)
        self._hold = list(hold) or None
        self._keep: tuple[str, ...] = ("rounds",) * options.keep_rounds
        self._keep += (
            ("workers", "history") if self.scenario.history else ("workers",) * options.keep_workers
        )
        self.cells: dict[int, Cell] = {}
        self._validated = count()
        self._names: frozenset[str] = frozenset()
        self._asked: list[Ints] = [np.empty((0, 2), int)]
        self.made = 0
        """Runs made, as opposed to found in the folder."""

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stop = self._stack.enter_context(interrupts.deferred())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def cell(self, changes: designs.Changes) -> Cell:
        """Validate one cell."""
        if self._stop.is_set() and not self.cells:
            raise KeyboardInterrupt
        keep = next(self._validated) < KEPT_SCENARIOS
        cell = designs.make_cell(self.scenario, self.keys, changes, keep)
        if self.warmup >= cell.rounds:
            raise InputError(f"warmup: {self.warmup} leaves none of {cell.rounds} rounds")
        return cell

    def enrol(self, cells: Iterable[Cell]) -> Ints:
        """The cells' numbers. Equal scenarios get the same one."""
        cells, is_first = list(cells), not self.cells
        names = self._names.union(*{cell.names for cell in cells})
        checked_before = {} if is_first else self._code.digests
        if is_first or names != self._names:
            self._names, self._code = names, usercode.Named(names, self._model)
        if is_first:
            self._open()
        if reason := self._changed_code(self.ledger.manifest, skip=checked_before):
            raise _foreign(self.ledger.folder, reason)
        numbers = [self.ledger.enrol(cell, self.keys) for cell in cells]
        for number, cell in zip(numbers, cells, strict=True):
            self.cells[number] = cell._replace(
                scale=self.ledger.manifest["cells"][number].get("scale")
            )
        return np.array(numbers)

    @property
    def is_built_in(self) -> bool:
        """Whether the enrolled cells run none of a user's code."""
        return self._code.is_built_in

    def set_scale(self, number: int, scale: float, error: float) -> None:
        self.cells[number] = self.cells[number]._replace(scale=scale)
        self.ledger.manifest["cells"][number] |= {"scale": scale, "scale_error": error}

    def try_out(self, cells: list[Cell], counts: Ints, first: int) -> pd.DataFrame:
        """A row for each of so many runs of each cell, from that replicate. None is recorded."""
        runs, parts = replicated(np.arange(len(cells)), counts) + np.array([0, first]), []
        for outcome in filter(None, self._outcomes(runs, dict(enumerate(cells)), ())):
            parts.append(outcome.runs)
            if self._options.on_progress:
                self._options.on_progress(sum(map(len, parts)), len(runs))
        self._check_stop()
        return batches.join(parts).to_pandas().sort_values(["cell", "replicate"])

    def run(self, runs: Ints) -> None:
        """Make those of the (cell, replicate) rows that are not on record."""
        self._asked.append(runs)
        missing = self.ledger.missing(runs, self._keep)
        done, report = len(runs) - len(missing), self._options.on_progress
        if not len(missing):
            self._check_stop()
            return
        try:
            self.ledger.save_manifest(finished=False)
            for outcome in self._outcomes(missing, self.cells, self._keep):
                self.ledger.add(outcome)
                if outcome:
                    done, self.made = done + len(outcome.runs), self.made + len(outcome.runs)
                if outcome and report:
                    report(done, len(runs))
            self.ledger.save()
        except BaseException as error:
            with suppress(OSError):
                self.ledger.save()
            if isinstance(error, OSError) and self.ledger.folder:
                cause = f"{self.ledger.folder}: {error.strerror or error}"
                raise OSError(f"{cause}; the same sweep resumes from its saved runs") from None
            raise
        self._check_stop()

    def measure(self, runs: Ints, metrics: Iterable[str] = ()) -> pd.DataFrame:
        """Run them and give a row for each, with its `cell`. The metrics must be among them."""
        self.run(runs)
        figures = self.ledger.figures(runs)
        for metric in metrics:
            if metric not in figures and figures["rounds_run"].gt(0).any():
                known = [name for name in figures if name not in batches.RUN_COLUMNS]
                raise InputError(f"metric: no run logs {metric!r}; {nearest(metric, known)}")
            figures[metric] = figures.get(metric, np.nan)
        return figures

    def result(self, finished: bool = True, remarks: Iterable[str] = ()) -> Sweep:
        """All that was asked for. The folder's CSV files are brought up to date."""
        place = np.zeros(max(self.cells) + 1, int)
        place[list(self.cells)] = np.arange(len(self.cells))
        asked = np.concatenate(self._asked)
        asked = asked[np.unique(place[asked[:, 0]] << 32 | asked[:, 1], return_index=True)[1]]
        for name, digest in usercode.Named(self._names, self._model).digests.items():
            accepted = self.ledger.manifest["code"][name]  # runs may have filled a log or a cache
            accepted[1:] = [] if digest == accepted[0] else [digest]
        study = Sweep.of(self.ledger, asked, self.keys)
        is_about_money = bool(self._hold) or "target" in self._question
        found = caveats.every(self.scenario, list(self.cells.values()), study, is_about_money)
        study.finished, study.remarks = finished, [*remarks, *found]
        is_whole = finished and study.failures.empty
        overwriting = self.ledger.manifest.get("overwriting", False) and not is_whole
        self.ledger.save_manifest(finished=finished, remarks=study.remarks, overwriting=overwriting)
        study.reused = len(study.runs) - self.made
        if self.ledger.folder:
            study.others = len(self.ledger.made()) - len(study.runs)
            whole = study.with_others()
            summary = {} if self._question else {"summary": whole.summary}
            save_tables(self.ledger.folder, runs=whole.runs, **summary)
        return study

    def _outcomes(
        self, runs: Ints, cells: dict[int, Cell], keep: tuple[str, ...]
    ) -> Iterator[batches.Finished | None]:
        blank = batches.Batch(self.scenario, self.warmup, keep, batches.product(), self._model)
        return self._workforce.perform(runs, cells, blank, self._code)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise SweepInterrupted(self.result(finished=False))

    def _open(self) -> None:
        options, out = self._options, self._options.out
        manifest = {
            "provenance": files.provenance() | {"source": usercode.product_digest()},
            "scenario": self.scenario.to_dict(),
            "factors": self.keys,
            "warmup": self.warmup,
            "question": self._question,
            "hold": self._hold,
            "overwriting": options.overwrite,
            "seeds": f"{seed_of(self.scenario.seed, 0)} + replicate",
            "code": {},
            "finished": False,
            "cells": [],
        }
        pool = options.executor and pools.Pool(options.executor, options.jobs)
        if options.scheduler:
            pool = pools.Cluster(options.scheduler, options.wait)
        self._workforce = Workforce(options.jobs, pool, self._stop)
        self._stack.callback(self._workforce.close)
        if isinstance(out, DefaultFolder):
            own = [digest for digest in self._code.digests.values() if digest != usercode.BUILT_IN]
            out = f"outputs/{out.stem}-{designs.digest([store.identity(manifest), own])[:8]}"
        folder = None if out is None else Path(out)
        stored = folder and self._stack.enter_context(store.claim(folder, options.overwrite))
        reason = stored and (store.difference(stored, manifest) or self._changed_code(stored))
        resumes = stored and stored.get("overwriting") and not reason  # it has overwritten already
        if folder and options.overwrite and not resumes:
            store.clear(folder)
            stored = None
        elif reason:
            raise _foreign(folder, reason)
        self.ledger = Ledger(stored or manifest, folder)

    def _changed_code(self, manifest: store.Manifest, skip: Container[str] = ()) -> str | None:
        for name, digest in self._code.digests.items():
            if digest not in manifest["code"].setdefault(name, [digest]) and name not in skip:
                return f"the {name}, or a value it uses, has changed"
        return None


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"replicates: makes {runs:,} runs; the limit is {MAX_RUNS:,}")


def replicated(cells: Ints, counts: Ints | int) -> Ints:
    """(cell, replicate) rows for each cell's first `counts` replicates."""
    counts = np.broadcast_to(counts, cells.shape)
    check_size(total := int(counts.sum()))
    starts = np.repeat(counts.cumsum() - counts, counts)
    return np.column_stack([cells.repeat(counts), np.arange(total) - starts])


def save_tables(folder: Path, **tables: pd.DataFrame) -> None:
    with files.staged(folder, f"{next(iter(tables))}.csv") as scratch:
        for name, table in tables.items():
            files.write_csv(table, scratch / f"{name}.csv")


def _foreign(folder: Path | None, reason: str) -> InputError:
    advice = "choose another folder (to overwrite deletes its runs)"
    return InputError(f"{folder} holds a different experiment: {reason}; {advice}")

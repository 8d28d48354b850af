"""The record of an experiment's cells and runs, in memory and, if it has one, in its folder."""

import time
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowdabm.experiments import designs
from crowdabm.experiments.execution import store
from crowdabm.experiments.execution.batches import KEPT, RUN_COLUMNS, Finished, join, runs_table
from crowdabm.results.intervals import is_pc
from crowdabm.rules.arrays import Ints

SAVE_SECONDS = 1.0
_REPLICATES = 2**32


class Ledger:
    def __init__(self, manifest: store.Manifest, folder: Path | None) -> None:
        self.manifest, self.folder = manifest, folder
        self._runs = [runs_table([]), *(store.Parts(folder / "runs").read() if folder else ())]
        self._kept: dict[str, list[pa.Table]] = {name: [] for name in KEPT}
        self._unsaved: list[Finished] = []
        self._saved_at = 0.0
        self._numbers = {cell["id"]: number for number, cell in enumerate(manifest["cells"])}

    def enrol(self, cell: designs.Cell, keys: list[str]) -> int:
        """A cell's number, which it keeps for good."""
        if cell.id not in self._numbers:
            self._numbers[cell.id] = len(self._numbers)
            levels = dict(zip(map(str.lower, keys), cell.levels, strict=True))
            in_order = [levels[key.lower()] for key in self.manifest["factors"]]
            self.manifest["cells"].append({"id": cell.id, "levels": in_order})
        return self._numbers[cell.id]

    def missing(self, runs: Ints, keep: Iterable[str]) -> Ints:
        """Those of the (cell, replicate) rows that have not succeeded, replicate by replicate."""
        done = np.concatenate(
            [_keys(part)[np.asarray(part["error"].is_null())] for part in self._runs]
        )
        for name in keep:
            kept = [np.unique(_keys(part)) for part in self._read(name, ["cell", "replicate"])]
            done = np.intersect1d(done, np.concatenate([done[:0], *kept]))
        left = np.column_stack(np.divmod(np.setdiff1d(_pack(*runs.T), done), _REPLICATES))
        return left[np.argsort(left[:, 1], kind="stable")]

    def add(self, outcome: Finished | None) -> None:
        """Take an outcome in, and save what has waited long enough."""
        if outcome:
            self._unsaved.append(outcome)
        if time.monotonic() > self._saved_at + SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Runs go first: one whose other tables are then lost is made again."""
        outcomes, self._unsaved = self._unsaved, []
        if not outcomes:
            return
        self._runs.append(join([outcome.runs for outcome in outcomes]))
        if self.folder:
            store.Parts(self.folder / "runs").append(self._runs[-1])
        for name in KEPT:
            parts = [outcome.kept[name] for outcome in outcomes if name in outcome.kept]
            if parts and self.folder:
                store.Parts(self.folder / name).append(join(parts))
            elif parts:
                self._kept[name].append(join(parts))
        if len(self._runs[-2]) < 1000:
            self._runs[-2:] = [join(self._runs[-2:])]
        pa.default_memory_pool().release_unused()
        self._saved_at = time.monotonic()

    def save_manifest(self, **changes: Any) -> None:
        self.manifest |= changes
        if self.folder:
            store.write_manifest(self.folder, self.manifest)

    def made(self) -> Ints:
        """Every (cell, replicate) on record, in order."""
        keys = np.unique(np.concatenate([_keys(part) for part in self._runs]))
        return np.column_stack(np.divmod(keys, _REPLICATES))

    def figures(self, runs: Ints) -> pd.DataFrame:
        """The latest row for each of these runs, in their order. One never made is left out."""
        table = pa.concat_tables(self._runs, promote_options="permissive")
        keys = _keys(table)
        latest = np.flatnonzero(~pd.Index(keys).duplicated(keep="last"))
        found = pd.Index(keys[latest]).get_indexer(_pack(*runs.T))
        rows = latest[found[found >= 0]]
        columns = {name: table[name] for name in table.column_names if name not in RUN_COLUMNS}
        logged = (n for n, column in columns.items() if np.asarray(column.is_valid())[rows].any())
        own = list(RUN_COLUMNS)
        names = [*own[:3], *_in_order(logged), *own[3:]]
        return pd.DataFrame({n: table[n].take(rows).to_pandas() for n in names}, copy=False)

    def kept(self, runs: Ints, keys: list[str], name: str) -> pd.DataFrame | None:
        """A kept table of these runs, in their order. Of a run made twice, one copy."""
        if not (parts := self._read(name)):
            return None
        table = join(parts)
        place = pd.Index(_pack(*runs.T)).get_indexer(_keys(table))
        order = pd.DataFrame({"run": place, **{key: table[key].to_numpy() for key in KEPT[name]}})
        order = order[place >= 0].drop_duplicates()
        table = table.take(order.sort_values(list(order)).index.to_numpy())
        heading = ["cell", "replicate", *KEPT[name]]
        rest = [
            c for c in table.column_names if c not in heading and table[c].null_count < len(table)
        ]
        table = table.select([*heading, *(_in_order(rest) if name == "rounds" else rest)])
        return self.labelled(table.to_pandas(), keys)

    def without_runs(self) -> Ledger:
        """A copy that is light to keep, for reading the kept tables later."""
        light = copy(self)
        light._runs = []
        return light

    def labelled(self, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """The table with its cells' levels in place of their numbers."""
        codes, numbers = pd.factorize(table.pop("cell"))
        table = table.rename(columns={key: f"{key}_mean" for key in keys})  # `effort` is both
        stored = [key.lower() for key in self.manifest["factors"]]
        places = [stored.index(key.lower()) for key in keys]
        levels = [[self.manifest["cells"][n]["levels"][p] for p in places] for n in numbers]
        for place, (key, column) in enumerate(designs.levels_table(keys, levels).items()):
            table.insert(place, key, column.array.take(codes))
        return table

    def _read(self, name: str, columns: list[str] | None = None) -> list[pa.Table]:
        return store.Parts(self.folder / name).read(columns) if self.folder else self._kept[name]


def _pack(cell: Ints, replicate: Ints) -> Ints:
    return cell.astype(np.int64) * _REPLICATES + replicate


def _keys(table: pa.Table) -> Ints:
    return _pack(table["cell"].to_numpy(), table["replicate"].to_numpy())


def _in_order(metrics: Iterable[str]) -> list[str]:
    """An order that does not depend on which run finished first."""
    return sorted(metrics, key=lambda name: (not is_pc(name), name != "cost", name))

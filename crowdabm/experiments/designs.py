"""Designs: from a grid, a table or sampled points to validated cells."""

import csv
import json
import math
import pickle
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy from scipy.stats import qmc

from crowdabm.errors import InputError
from crowdabm.experiments import caveats, factors
from crowdabm.experiments.factors import MAX_CELLS, Range
from crowdabm.results import files
from crowdabm.rules.registry import Registry
from crowdabm.rules.settings import settings_of
from crowdabm.scenario import paths, toml
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.schema import PLUGIN_TABLES, Scenario
from crowdabm.scenario.table import as_list

Changes = dict[str, Any]
type Design = Mapping[str, Any] | Iterable[Mapping[str, Any]] | pd.DataFrame | str | Path


class Cell(NamedTuple):
    """One valid scenario of an experiment, kept small since there may be many."""

    id: str
    """The same for equal scenarios, however they were spelt."""
    changes: Changes
    levels: list[Any]
    """Each factor's value, as the results show it."""
    names: frozenset[str]
    """The kinds, rules and metrics that it names."""
    rounds: int
    responses: int
    """In a round."""
    idle: frozenset[tuple[str, str]]
    """The factors that move nothing in it, or only money, with why."""
    scale: float | None = None
    """What its pay is multiplied by, where that is held."""
    pickled: bytes = b""
    """Its scenario, which spares validating it again. Only an experiment's first cells keep it."""

    def applied_to(self, scenario: Scenario) -> Scenario:
        own = pickle.loads(self.pickled) if self.pickled else scenario.replace(self.changes)
        return own.scaled(self.scale) if self.scale else own


def expand(
    design: Design | None, points: int | None, sampler: str, seed: int
) -> tuple[list[str], Iterable[Changes], list[str]]:
    """The factors' keys, each cell's changes to the scenario, and a table's columns of notes."""
    if design is None or isinstance(design, Mapping):
        parsed = factors.parse(design or {}, pairs_are_ranges=points is not None)
        return list(parsed), _crossed(parsed, points, sampler, seed), []
    if points is not None:
        raise InputError("points: samples ranges, and a table of designs has none")
    rows = _table_rows(design)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    factors.check_keys(keys)
    notes = list(filter(_is_note, keys))
    rows = [{key: value for key, value in row.items() if key not in notes} for row in rows]
    return [key for key in keys if key not in notes], rows, notes


def _is_note(column: str) -> bool:
    """Whether a column is too unlike any key to be a slip for one."""
    kinds = (name for kind in WORKER_KINDS.values() for name in settings_of(kind))
    leaves = (path.rpartition(".")[2] for path, _ in Scenario.walk())
    known = {*Scenario.model_fields, *Group.model_fields, *leaves, *kinds}
    words = re.findall("[a-z]+", column.lower())
    is_like = any(get_close_matches(word, known, 1, 0.8) for word in (column.lower(), *words[:1]))
    return "." not in column and not is_like


def make_cell(scenario: Scenario, keys: list[str], changes: Changes, keep: bool) -> Cell:
    try:
        changed = scenario.replace(changes)
    except InputError as error:
        raise InputError(f"{error} (in the cell {name_cell(changes)})") from None
    settings, task = changed.to_dict(), changed.task
    return Cell(
        id=digest(settings),
        changes=changes,
        levels=[
            _level(paths.get(settings, paths.split(settings, key)), changes.get(key))
            for key in keys
        ],
        names=_shared(_names(settings)),
        rounds=changed.rounds,
        responses=changed.sheets(changed.population) * task.length,
        idle=_shared(frozenset(caveats.idle_factors(settings, keys))),
        pickled=pickle.dumps(changed) if keep else b"",
    )


def name_cell(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value!r:.60}" for key, value in changes.items())


def digest(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()


def levels_table(keys: list[str], levels: list[list[Any]]) -> pd.DataFrame:
    """A row per cell. A factor with levels of more than one type is shown as text."""
    columns = {}
    for number, key in enumerate(keys):
        column = [row[number] for row in levels]
        is_mixed = len(set(map(type, column))) > 1
        columns[key] = list(map(factors.as_text, column)) if is_mixed else column
    return pd.DataFrame(columns, index=range(len(levels)))


def _crossed(
    parsed: dict[str, factors.Factor], points: int | None, sampler: str, seed: int
) -> Iterator[Changes]:
    """The ranges' sampled points, crossed with every combination of the listed levels."""
    ranges = {key: factor for key, factor in parsed.items() if isinstance(factor, Range)}
    grid = {key: factor for key, factor in parsed.items() if key not in ranges}
    if ranges and points is None:
        raise InputError(f"{next(iter(ranges))}: a range needs a step (LOW:HIGH:STEP), or points")
    if points is not None and not ranges:
        raise InputError("points: needs a range to sample, such as LOW:HIGH or (low, high)")
    if (size := (points or 1) * math.prod(map(len, grid.values()))) > MAX_CELLS:
        raise InputError(f"the design has {size:,} cells; the limit is {MAX_CELLS:,}")
    shares = _unit_points(sampler, len(ranges), points, seed) if points else [()]
    for point, levels in product(shares, product(*grid.values())):
        sampled = map(factors.pick, ranges.values(), point, strict=True)
        values = dict(zip([*ranges, *grid], [*sampled, *levels], strict=True))
        yield {key: values[key] for key in parsed}


def _unit_points(sampler: str, dimensions: int, points: int, seed: int) -> Any:
    engine = {"lhs": qmc.LatinHypercube, "sobol": qmc.Sobol}[sampler]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")
        return engine(dimensions, rng=seed).random(points)


def _table_rows(table: Any) -> list[Changes]:
    """An empty entry leaves its key as the scenario has it."""
    if isinstance(table, str | Path):
        table = _read_rows(Path(table))
    elif isinstance(table, pd.DataFrame):
        factors.check_keys(map(str, table.columns))
        table = table.to_dict("records")
    rows = list(table) if isinstance(table, Iterable) else []
    if not 0 < len(rows) <= MAX_CELLS or not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"designs: should be 1 to {MAX_CELLS:,} rows of dotted keys and values")
    return [
        {
            key: paths.plain(value)
            for key, value in factors.flatten(row)
            if pd.isna(value) is not True
        }
        for row in rows
    ]


def _read_rows(path: Path) -> list[Changes]:
    """A CSV file. Its header is the first line that starts with one of a scenario's keys."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None
    for start, line in enumerate(lines):
        separator = max(",;\t|", key=line.count)
        keys = [key.strip() for key in next(csv.reader([line], delimiter=separator))]
        if any(key.partition(".")[0].lower() in Scenario.model_fields for key in keys):
            factors.check_keys(filter(None, keys))
            table = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
            rows = [
                _read_row(f"{path}, line {number}", keys, entries, separator)
                for number, entries in enumerate(table, start + 2)
            ]
            return list(filter(None, rows))
    raise InputError(f"{path}: no header of dotted keys, such as payment.threshold")


def _read_row(place: str, keys: list[str], entries: list[str], separator: str) -> Changes:
    row = {}
    for key, entry in zip([*keys, *[""] * len(entries)], map(str.strip, entries), strict=False):
        if entry and not key:
            raise InputError(f"{place}: {entry!r:.60} is in a column that has no key above it")
        if entry:
            row[key] = toml.parse_value(files.unescape(entry))
        if entry.count(",") == 1 and separator == ";":  # such files have decimal commas
            with suppress(ValueError):
                row[key] = float(entry.replace(",", "."))
    return row


def _level(resolved: Any, given: Any) -> Any:
    if isinstance(resolved, dict | list | None):
        return factors.as_text(resolved if given is None else given)
    return resolved


def _names(settings: dict[str, Any]) -> frozenset[str]:
    """A plugin counts too where it is out of use, if the scenario has one of its settings."""
    words = set(_words(settings))
    tables = [*(settings[name] for name in PLUGIN_TABLES), *settings.get("schedule", {}).values()]
    keys = {key.rpartition(".")[2].lower() for table in tables for key in table}
    return frozenset(
        name
        for registry in Registry.every.values()
        for name, entry in registry.items()
        if name in words
        or (hasattr(entry, "registry") and not keys.isdisjoint(map(str.lower, settings_of(entry))))
    )


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value.strip().lower(), *as_list(value.lower()))  # a schedule's are as typed
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            if not isinstance(inner, int | float):
                yield from _words(inner)


_shared = cache(lambda names: names)
"""One copy of each set of names, however many cells have it."""

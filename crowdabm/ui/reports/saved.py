"""Any folder or file that a command wrote, opened as its own report."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from crowdabm.errors import InputError
from crowdabm.experiments.designs import name_cell
from crowdabm.experiments.execution import store
from crowdabm.experiments.optimize.optimum import Optimum
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import files
from crowdabm.results.display import count
from crowdabm.results.result import Result
from crowdabm.scenario import paths, toml
from crowdabm.scenario.schema import Scenario
from crowdabm.ui import digest
from crowdabm.ui.page import Page, Section, step
from crowdabm.ui.reports import optimum, run, sweep
from crowdabm.ui.reports.fusion import SURE

REPORT, ROWS = "report.html", 100
TITLES = {
    "designs.csv": "The designs that a search tried",
    "indices.csv": "A sensitivity analysis",
    "labels.csv": "Labels fused from a log",
    "batch.csv": "The tasks to buy next",
}
"""By its main table: a result that may have no report."""
Loader = Callable[[], Scenario] | None


@dataclass
class Saved:
    page: Page | str
    """Or, where the folder holds too little to make it again, the saved report's HTML."""
    scenario: Scenario | None
    """The one to go on with: a search's winner, a fitted market, the one that a sweep changes."""
    files: list[Path]
    fault: str = ""
    """Why a scenario that is there cannot be used, as when its plugin is not loaded."""


def open_saved(path: str | Path) -> Saved:
    """Open a result's folder or its report, a scenario file, or a table such as fused labels."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name in (REPORT, store.MANIFEST):
        path = path.parent
    if path.is_dir():
        kept = (file for file in path.iterdir() if file.suffix in (".csv", ".toml", ".html"))
        (page, load), found = _folder(path), sorted(filter(Path.is_file, kept))
    elif path.suffix.lower() == ".csv":
        return Saved(_tables(path), None, _with_workers(path))
    else:
        return Saved(_market(path, scenario := Scenario.load(path)), scenario, [path])
    try:
        return Saved(page, load() if load else None, found)
    except InputError as error:
        return Saved(page, None, found, str(error))


def _folder(folder: Path) -> tuple[Page | str, Loader]:
    report = (folder / REPORT).read_text("utf-8", "replace") if (folder / REPORT).exists() else None
    if (folder / store.MANIFEST).exists():
        return _experiment(folder, report)
    if (folder / "rounds.csv").exists():
        result = Result.load(folder)
        return run.page(result, folder), lambda: result.scenario
    load = _loader(market := folder / "scenario.toml")
    if page := report or (load and _market(market, load())) or _main_table(folder):
        return page, load
    raise InputError(f"{folder}: holds no result or scenario of crowdabm")


def _experiment(folder: Path, report: str | None) -> tuple[Page | str, Loader]:
    manifest, study = store.read_manifest(folder), Sweep.load(folder)
    purpose, shown = manifest["question"].get("the purpose"), manifest.get("shown")
    load: Loader = partial(Scenario.from_dict, study.settings)
    if purpose == "optimize":
        with suppress(InputError):  # unfinished, or saved before a folder kept the outcome
            return optimum.page(Optimum.load(folder)), _loader(folder / "best.toml")
    if purpose:
        page = report or _main_table(folder) or sweep.page(study)
        return page, _loader(folder / "best.toml") if purpose == "optimize" else load
    if report and not shown:  # only the report knows its baseline
        return report, load
    return sweep.page(study, **shown or {}), load


def _loader(file: Path) -> Loader:
    return partial(Scenario.load, file) if file.exists() else None


def _main_table(folder: Path) -> Page | None:
    beside = (file.with_stem(file.stem[:-8]) for file in sorted(folder.glob("?*-workers.csv")))
    found = filter(Path.exists, [*(folder / name for name in TITLES), *beside])
    return next(map(_tables, found), None)


def _with_workers(table: Path) -> list[Path]:
    return list(filter(Path.exists, [table, table.with_stem(f"{table.stem}-workers")]))


def _tables(path: Path) -> Page:
    tables = {file.name: _as_text(file) for file in _with_workers(path)}
    finding = [f"{name} has {count(len(table), 'row')}." for name, table in tables.items()]
    sections = [
        Section(
            name + f", the first {ROWS} rows" * (len(table) > ROWS), table=table[:ROWS].map(_shown)
        )
        for name, table in tables.items()
    ]
    finding[:0] = _on_labels(*tables.values())
    next_step, best = None, path.with_name("best.toml")
    if path.name == "designs.csv" and best.exists():
        winner = toml.read(best)
        keys = store.read_manifest(path.parent)["factors"]
        levels = {key: paths.get(winner, paths.split(winner, key)) for key in keys}
        finding.insert(0, f"The search's winner is {name_cell(levels)}.")
        next_step = step("Run the winner.", "run", best)
    return Page(TITLES.get(path.name, path.name), finding, next_step, sections)


def _on_labels(tasks: pd.DataFrame, workers: pd.DataFrame | None = None) -> Iterator[str]:
    if {"label", "probability"} <= {*tasks}:
        unsure = (pd.to_numeric(tasks["probability"], errors="coerce") < SURE).sum()
        yield f"Of {count(len(tasks), 'fused label')}, {unsure:,} are under {SURE:.0%} sure."
    if workers is not None and "drop" in workers:
        dropped = (workers["drop"].str.lower() == "true").sum()
        yield f"Of {count(len(workers), 'worker')}, {dropped:,} should be dropped."


def _as_text(file: Path) -> pd.DataFrame:
    """So that ids keep their spelling."""
    try:
        return pd.read_csv(file, dtype=str, keep_default_na=False).fillna("")
    except ValueError as error:
        raise InputError(f"{file}: not a table that crowdabm saved ({error!s:.100})") from None


def _shown(cell: str) -> str:
    is_long = re.fullmatch(r"-?\d+\.\d{7,}(e-\d+)?", cell)
    return f"{float(cell):.4g}" if is_long else files.unescape(cell)


def _market(file: Path, scenario: Scenario) -> Page:
    finding = [f"This scenario has {digest.market(scenario.to_dict())}."]
    code = Section("The scenario, with every default", code=scenario.to_toml())
    return Page(file.name, finding, step("Run it.", "run", file), [code])

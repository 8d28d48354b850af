"""Any folder or file that a command wrote, opened as its own report."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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


@dataclass
class Saved:
    page: Page | str
    """Or, where the folder holds too little to make it again, the saved report's HTML."""
    scenario: Scenario | None = None
    """The one to go on with: a search's winner, a fitted market, the one that a sweep changes."""
    fault: str = ""
    """Why a scenario that is there cannot be used, as when its plugin is not loaded."""
    files: Sequence[Path] = ()
    study: Sweep | None = None
    """A plain sweep, whose page can be made again about other figures."""
    baseline: sweep.Baseline = None


def open_saved(path: str | Path) -> Saved:
    """Open a result's folder or its report, a scenario file, or a table such as fused labels."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.name in (REPORT, store.MANIFEST):
        path = path.parent
    if path.is_dir():
        kept = (file for file in path.iterdir() if file.suffix in (".csv", ".toml", ".html"))
        return replace(_folder(path), files=sorted(filter(Path.is_file, kept)))
    if path.suffix.lower() == ".csv":
        return Saved(_tables(path), files=_with_workers(path))
    return Saved(_market(path, scenario := Scenario.load(path)), scenario, files=[path])


def _folder(folder: Path) -> Saved:
    report = (folder / REPORT).read_text("utf-8", "replace") if (folder / REPORT).exists() else None
    if (folder / store.MANIFEST).exists():
        return _experiment(folder, report)
    if (folder / "rounds.csv").exists():
        result = Result.load(folder)
        return _with(run.page(result, folder), lambda: result.scenario)
    if (market := folder / "scenario.toml").exists():
        load = partial(Scenario.load, market)
        return _with(report or _market(market, load()), load)
    if page := report or _main_table(folder):
        return Saved(page)
    raise InputError(f"{folder}: holds no result or scenario of crowdabm")


def _experiment(folder: Path, report: str | None) -> Saved:
    manifest, study = store.read_manifest(folder), Sweep.load(folder)
    purpose = manifest["question"].get("the purpose")
    start = partial(Scenario.from_dict, study.settings)
    if not purpose:
        shown = manifest.get("shown") or {}  # without it, only the report knows its baseline
        page = report if report and not shown else sweep.page(study, **shown)
        return replace(_with(page, start), study=study, baseline=shown.get("baseline"))
    page = report or _main_table(folder) or sweep.page(study)
    if purpose != "optimize":
        return _with(page, start)
    with suppress(InputError):  # unfinished, or saved before a folder kept the outcome
        page = optimum.page(Optimum.load(folder))
    best = folder / "best.toml"
    return _with(page, partial(Scenario.load, best)) if best.exists() else Saved(page)


def _with(page: Page | str, scenario: Callable[[], Scenario]) -> Saved:
    try:
        return Saved(page, scenario())
    except InputError as error:
        return Saved(page, fault=str(error))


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

"""A sweep as people read it: tables of text for the terminal, and its page."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.display import count
from crowdabm.results.intervals import is_pc
from crowdabm.scenario import toml
from crowdabm.ui.digest import interval
from crowdabm.ui.page import Page, Plot, Section
from crowdabm.ui.plots import sweep as sweep_plots
from crowdabm.ui.plots.sweep import level_text, short_names

PAGE_ROWS = 300
PLOTTED_FACTORS = 6
COMPANIONS = {"cost": "cost_per_task", "honest_wage": "spammer_wage"}

Baseline = Mapping[str, Any] | None


def usual_metrics(study: Sweep, first: str = "pc") -> list[str]:
    """Hourly pay is among them, since most factors move it unasked."""
    cost = "cost_per_task" if "cost_per_task" in study.metrics else "cost"
    rest = (name for name in (cost, "honest_wage", "scale") if name in study.metrics)
    return list(dict.fromkeys([first, *rest]))


def with_companions(study: Sweep, metrics: Sequence[str]) -> list[str]:
    """Cost per task goes with cost, and the spammers' hourly pay with the honest workers'."""
    pairs = ((name, COMPANIONS.get(name, name)) for name in metrics)
    known = {
        name
        for name in COMPANIONS.values()
        if name in study.runs and study.runs[name].notna().any()
    }
    return list(dict.fromkeys(n for pair in pairs for n in pair if n == pair[0] or n in known))


def tables(
    study: Sweep, metrics: Sequence[str], baseline: Baseline, most: int
) -> dict[str, pd.DataFrame]:
    """The means and the paired differences by title, each cut to `most` rows."""
    if not study.metrics:
        return {}
    cells = study.cells
    if not study.factors:
        summary = study.summarise(*metrics, *study.metrics)
        columns = {"metric": summary["metric"], "mean": _intervals(summary, "mean")}
        return {f"Means of {count(len(study.runs), 'run')} [95% interval]": pd.DataFrame(columns)}
    cut = f"; the first {most} of {len(cells):,} cells" if len(cells) > most else ""
    found = {f"Means [95% interval]{cut}": _wide(study, study.summarise(*metrics), "mean", most)}
    if len(cells) > 1 and (baseline or sweep_plots.is_grid(study) or len(cells) <= 12):
        levels = baseline or {key: cells[key][0] for key in cells}
        named = ", ".join(f"{key} = {level_text(level)}" for key, level in levels.items())
        gaps = _wide(study, study.compare(baseline, *_measured(metrics)), "difference", most)
        found[f"Paired differences from {named}{cut}"] = gaps
    return found


def write_sweep_report(
    study: Sweep,
    path: str | Path,
    metrics: Sequence[str] | None = None,
    baseline: Baseline = None,
    overwrite: bool = False,
) -> Path:
    """Write the plots, means and paired differences as one HTML file that needs nothing else."""
    return page(study, metrics, baseline).write(path, overwrite)


def page(study: Sweep, metrics: Sequence[str] | None = None, baseline: Baseline = None) -> Page:
    metrics = with_companions(study, usual_metrics(study) if metrics is None else metrics)
    warmup = f", after a warm-up of {count(study.warmup, 'round')}" if study.warmup else ""
    lead = (
        f"{count(len(study.runs), 'run')} in {count(len(study.cells), 'cell')}. A run's figure is "
        f"its mean per round{warmup}. Intervals are 95%, over runs. Cells share their seeds, so "
        "judge a gap by its paired difference, not by whether two intervals overlap."
    )
    sections = [Section("Worth knowing", study.notes)] if study.notes else []
    if study.metrics and (plots := _plots(study, metrics, baseline)):
        sections.append(Section("What happened", plots=plots))
    found = tables(study, metrics, baseline, PAGE_ROWS)
    sections += [Section(title, table=table) for title, table in found.items()]
    return Page("A sweep", [lead], None, sections + closing_sections(study))


def closing_sections(study: Sweep) -> list[Section]:
    """The failed runs, if any, and the scenario."""
    code = toml.dumps(study.settings | {"provenance": study.provenance})
    failed = [Section("Failed runs", table=study.failures[:PAGE_ROWS])] * bool(len(study.failures))
    return [*failed, Section("The scenario that the factors change", code=code)]


def _measured(metrics: Sequence[str]) -> Sequence[str]:
    return [metric for metric in metrics if metric != "scale"] or metrics


def _plots(study: Sweep, metrics: Sequence[str], baseline: Baseline) -> list[Plot]:
    varied = sweep_plots.by_prominence(study)[:PLOTTED_FACTORS]
    plots: list[Plot] = []
    for metric in _measured(metrics) if varied else ():
        is_simple = len(varied) <= 2 and sweep_plots.is_grid(study)
        plots += [partial(sweep_plots.lines, study, metric, x) for x in varied[: is_simple or None]]
        if len(varied) > 1:
            plots.append(partial(sweep_plots.heat_map, study, metric, None, None))
        if baseline:
            plots.append(partial(sweep_plots.differences, study, metric, baseline, None))
    rules = [name for name in study.metrics if name.startswith("pc_")][: sweep_plots.LINES]
    if len(varied) == 1 and len(rules) > 1 and varied != ["requester.fusion"]:
        plots.append(partial(sweep_plots.lines, study, rules, None))
    return plots


def _wide(study: Sweep, table: pd.DataFrame, centre: str, most: int) -> pd.DataFrame:
    """A row per cell, and a column per metric."""
    metrics = table["metric"].nunique()
    table = table[: most * metrics]
    runs = table["runs"].to_numpy().reshape(-1, metrics or 1).max(axis=1)
    wide = table[study.factors][:: metrics or 1].assign(runs=runs).map(level_text)
    wide = wide.rename(columns=short_names(study.factors))
    for metric, rows in table.groupby("metric", sort=False):
        wide.insert(wide.shape[1], metric, _intervals(rows, centre), allow_duplicates=True)
    return wide


def _intervals(table: pd.DataFrame, centre: str) -> list[str]:
    rows = table[["metric", centre, "low", "high"]].itertuples(index=False)
    return [
        interval(mean, low, high, 4 if is_pc(metric) else None) for metric, mean, low, high in rows
    ]

"""Sobol indices as a table, a plot and a page."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from crowdabm.experiments.factors import describe
from crowdabm.experiments.sensitivity import CHANCE, Sensitivity
from crowdabm.ui.digest import interval
from crowdabm.ui.page import Page, Section
from crowdabm.ui.plots.search import KINDS, indices
from crowdabm.ui.reports.sweep import closing_sections


def table(result: Sensitivity, metric: str) -> pd.DataFrame:
    found = result.indices_of(metric).sort_values("total", ascending=False)
    ranges = {key: describe(values) for key, values in result.factors.items()} | {CHANCE: "seeds"}
    columns = {"factor": list(found.index), "over": [ranges[key] for key in found.index]}
    for kind, label in KINDS.items():
        rows = found[[kind, f"{kind}_low", f"{kind}_high"]].to_numpy()
        columns[label] = [interval(mean, low, high, 2) for mean, low, high in rows]
    return pd.DataFrame(columns)


def notes(result: Sensitivity, metrics: Sequence[str]) -> list[str]:
    return [*result.sweep.notes, *filter(None, map(result.obstacle, metrics))]


def write_sensitivity_report(
    result: Sensitivity, path: str | Path, metrics: Sequence[str] = (), overwrite: bool = False
) -> Path:
    return page(result, metrics).write(path, overwrite)


def page(result: Sensitivity, metrics: Sequence[str] = ()) -> Page:
    metrics = metrics or [result.metric]
    lead = (
        f"Sobol indices from {len(result.sweep.runs):,} runs, with 95% bootstrap intervals. "
        "A factor's share alone is the variance that knowing it would remove; with interactions, "
        "the variance that would be left if all else were known. Chance is the seed: the crowd "
        "that is drawn, and its luck."
    )
    sections = [Section("Worth knowing", found)] if (found := notes(result, metrics)) else []
    sections += [
        Section(metric, table=table(result, metric), plots=[partial(indices, result, metric)])
        for metric in metrics
        if not result.obstacle(metric)
    ]
    sections += closing_sections(result.sweep)
    return Page("Sensitivity", [lead], None, sections)

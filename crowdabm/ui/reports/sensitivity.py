"""Sobol indices as a finding, a table and a page."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from crowdabm.experiments.factors import Range, describe, pick
from crowdabm.experiments.sensitivity import CHANCE, Sensitivity
from crowdabm.results.display import figure, spoken
from crowdabm.scenario import toml
from crowdabm.ui import digest
from crowdabm.ui.glossary import capital, name, subject
from crowdabm.ui.page import Page, Section, Step
from crowdabm.ui.plots.sensitivity import KINDS, indices, shares
from crowdabm.ui.reports.next_step import Plugins, on_scenario
from crowdabm.ui.reports.sweep import closing_sections, terms_of

START, HEADER = "start.toml", "# The scenario that the sensitivity analysis varied.\n"
SLIGHT = 0.02
TERMS = {
    "variation": "The variance of a figure over all the runs, shared out by Sobol's indices.",
    "alone": "The share of the variation that would go if this setting were known.",
    "with interactions": "The share that would be left if all else were known. These shares "
    "overlap, so they may add up to over 100%.",
    "chance": "Which crowd is drawn, and its luck.",
}


def page(result: Sensitivity, metrics: Sequence[str] = (), plugins: Plugins = None) -> Page:
    """The finding is about the first metric."""
    metrics, study = metrics or [result.metric], result.sweep

    def sections() -> Iterator[Section]:
        for metric in (metric for metric in metrics if not result.obstacle(metric)):
            plot = partial(indices, result, metric)
            yield Section(heading(metric), table=table(result, metric), plots=[plot])
        yield from closing_sections(study)

    finding = [
        f"This analysis varies {digest.listed(list(result.factors), 8)} at once, over "
        f"{len(study.runs):,} runs. It starts from a market of {digest.market(study.settings)}."
    ]
    obstacle = result.obstacle(metrics[0])
    finding += [obstacle] if obstacle else _outcome(result, metrics[0])
    next_step = None if obstacle else _next_step(result, metrics[0], plugins)
    notes = [*study.notes, *filter(None, map(result.obstacle, metrics[1:]))]
    terms = TERMS | terms_of(result.factors)
    return Page(f"What moves {name(metrics[0])}", finding, next_step, sections, notes, terms)


def heading(metric: str) -> str:
    return f"Shares of the variation in {name(metric)} [95% interval]"


def table(result: Sensitivity, metric: str) -> pd.DataFrame:
    found = shares(result, metric)
    ranges = {key: describe(values) for key, values in result.factors.items()} | {CHANCE: "seeds"}
    columns = {"setting": list(found.index), "over": [ranges[key] for key in found.index]}
    for kind, label in KINDS.items():
        rows = found[[kind, f"{kind}_low", f"{kind}_high"]].to_numpy()
        columns[label] = [figure("pc", *row) for row in rows]
    return pd.DataFrame(columns)


def keep(result: Sensitivity) -> None:
    """Save the scenario for the next step, unless a file of the user's own has its name."""
    file = Path(result.sweep.folder or "", START)
    if not file.exists() or file.read_bytes().startswith(HEADER.strip().encode()):
        file.write_text(HEADER + toml.dumps(result.sweep.settings), encoding="utf-8")


def _outcome(result: Sensitivity, metric: str) -> list[str]:
    found, values = shares(result, metric), result.values[metric]
    settings = found.drop(CHANCE)
    first, luck = settings.iloc[0], figure("pc", found["total"][CHANCE])
    share = spoken("pc", *first[["total", "total_low", "total_high"]])
    ends = (figure(metric, end) for end in (values.min(), values.max()))
    said = f"{capital(subject(metric))} ranges from {' to '.join(ends)}. "
    if _is_all_chance(found):
        return [f"{said}That is chance: no setting accounts for {SLIGHT:.0%} of the variation."]
    said += (
        f"Of the settings, {first.name} moves it most: with interactions, it accounts for {share} "
        f"of the variation. Chance accounts for {luck}."
    )
    rest, more = settings[1:], []
    if close := list(rest.index[rest["total_high"] > first["total_low"]]):
        more.append(
            f"More --samples are needed to be sure of its lead over {digest.listed(close)}."
        )
    elif len(rest) and rest["total_high"].iloc[0] >= SLIGHT:
        more.append(
            f"Clearly behind comes {rest.index[0]}, at {figure('pc', rest['total'].iloc[0])}."
        )
    if idle := list(rest.index[rest["total_high"] < SLIGHT]):
        more.append(
            f"Under {SLIGHT:.0%} comes from {'each of ' * (len(idle) > 1)}{digest.listed(idle)}."
        )
    return [said, *filter(None, [" ".join(more)])]


def _is_all_chance(found: pd.DataFrame) -> bool:
    return bool(found["total_high"].drop(CHANCE).max() < SLIGHT)


def _next_step(result: Sensitivity, metric: str, plugins: Plugins) -> Step:
    found, file = shares(result, metric), Path(result.sweep.folder or "", START)
    if _is_all_chance(found):
        advice = "See the market's figures, and what else to vary.", "run"
        return on_scenario(advice, file, result.sweep.settings, plugins)
    key = found.drop(CHANCE).index[0]
    levels = result.factors[key]
    if isinstance(levels, Range):
        levels = list(dict.fromkeys(pick(levels, share) for share in np.linspace(0, 1 - 1e-12, 5)))
        levels = [float(f"{level:.6g}") if isinstance(level, float) else level for level in levels]
    varied = f"{key}={toml.format_value(levels)[1:-1].replace(', ', ',')}"
    sweep = f"See which way {key} moves it.", "sweep", "--vary", varied, "--metric", metric
    return on_scenario(sweep, file, result.sweep.settings, plugins)

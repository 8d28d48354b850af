"""A sweep's best cell, those tied with it, and its finding in words."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.experiments.statistics import tasks_scored
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import intervals, notes
from crowdabm.results.display import count
from crowdabm.results.metrics import term
from crowdabm.scenario.schema import Scenario
from crowdabm.ui import digest
from crowdabm.ui.glossary import capital, figure, money, name, spoken
from crowdabm.ui.plots.sweep import level_text, short_names

PRICES = ["cost_per_task", "honest_wage"]
NAMED = 6
"""A finding names no more of the tied cells."""


def standings(study: Sweep, metric: str = "pc") -> pd.DataFrame:
    """A row per cell: its levels, `runs`, `mean`, `low`, `high`, `standing` and `PRICES`.

    The standing is "best", "tied" (paired runs cannot tell it from the best), "behind", or empty
    for a metric that has no better direction. `gap`, `gap_low` and `gap_high` are from the best.
    A cell with `trouble`, such as a spent budget, is "left out", unless all have some.
    """
    runs, table = study.runs, study.summarise(metric).drop(columns="metric")
    cell = runs.groupby(study.factors or runs.index * 0, sort=False, dropna=False).ngroup()
    figures = runs.reindex(columns=[*PRICES, "skip_rate", "spammer_spending", "tasks_planned"])
    if "cost_per_task" not in runs and "tasks" in runs:  # 0.1.0 did not log it
        figures["cost_per_task"] = runs["cost"] / runs["tasks"]
    done = tasks_scored(runs, study.warmup).fillna(0).where(runs["error"].isna())
    means = figures.assign(done=done).groupby(cell).mean()
    endings = runs["ending"].astype(object).groupby(cell).first().fillna("")
    means["budget"] = _levels(study, "requester.budget", study.settings["requester"].get("budget"))
    planned = means["tasks_planned"].fillna(_planned(study, means["done"], endings))
    troubles = map(notes.trouble, means.to_dict("records"), means["done"], planned, endings)
    table = table.assign(**means[PRICES], trouble=list(troubles), standing="")

    is_ranked = table["mean"].notna()
    if (is_sound := is_ranked & (table["trouble"] == "")).any():
        table.loc[table["trouble"] != "", "standing"], is_ranked = "left out", is_sound
    if not (is_ranked.any() and (better := term(metric).better)):
        return table
    best = (better * table[is_ranked].sort_values("cost_per_task", kind="stable")["mean"]).idxmax()
    leader = runs[metric][cell == best].set_axis(runs["replicate"][cell == best])
    gaps = (runs[metric] - runs["replicate"].map(leader)).groupby(cell)
    found = gaps.agg(["mean", "sem", "std", "count"])
    reach = intervals.half_width(found["std"], found["count"])
    is_tied = intervals.not_beaten(found[is_ranked])
    table.loc[is_ranked, "standing"] = np.where(is_tied, "tied", "behind")
    table.loc[best, "standing"] = "best"
    gap = found["mean"]
    return table.assign(gap=gap, gap_low=gap - reach, gap_high=gap + reach)


def _levels(study: Sweep, key: str, usual: float | None) -> pd.Series:
    """A key's number in each cell; missing where it is off, or the cells are whole scenarios."""
    cells = study.cells.rename(columns=str.lower)
    is_known = _has_keys(study) and key.partition(".")[0] not in cells
    levels = pd.Series(cells.get(key, usual if is_known else None), cells.index)
    return pd.to_numeric(levels, errors="coerce").astype(float)


def _planned(study: Sweep, done: pd.Series, endings: pd.Series) -> pd.Series:
    """Tasks by cell. Where the plan is unknown, one that ended early is set against the fullest."""
    own = study.settings
    sizes = (
        _levels(study, "rounds", own["rounds"]),
        _levels(study, "task.per_round", own["task"]["per_round"]),
    )

    @cache
    def tasks(rounds: float, per_round: float) -> float:
        changed = own | {"rounds": int(rounds), "task": {"per_round": int(per_round)}}
        return notes.planned_tasks(changed, study.warmup)

    if sizes[0].add(sizes[1]).isna().any() or any("schedule" in key for key in study.factors):
        return done.mask(endings != "", done.max())
    return pd.Series(map(tasks, *sizes))


def _has_keys(study: Sweep) -> bool:
    return all(key.lower().split(".")[0] in Scenario.model_fields for key in study.factors)


def cell_name(study: Sweep, row: Mapping[Any, Any], short: bool = False) -> str:
    if not _has_keys(study):
        return ", ".join(f"“{level_text(row[key])}”" for key in study.factors)
    names = short_names(study.factors) if short else {}
    return ", ".join(f"{names.get(k, k)} = {level_text(row[k]):.60}" for k in study.factors)


def finding(study: Sweep, table: pd.DataFrame, metric: str) -> list[str]:
    """From the metric's `standings`."""
    return [_design(study, table), *_troubles(study, table), *_outcome(study, table, metric)]


def _design(study: Sweep, table: pd.DataFrame) -> str:
    def span(levels: pd.Series) -> str:
        if levels.nunique() > 4 and levels.dtype.kind in "if":
            return f"{levels.min():.3g} to {levels.max():.3g}"
        return digest.listed([f"{level_text(level):.40}" for level in levels.unique()])

    fewest, most = (
        study.runs.groupby(study.factors or np.zeros(len(study.runs)), dropna=False)
        .size()
        .agg(["min", "max"])
    )
    crowds = f"{fewest:,} to " * bool(fewest < most) + count(most, "fresh crowd")
    crowds += f", after a warm-up of {count(study.warmup, 'round')}" * bool(study.warmup)
    if not _has_keys(study):
        return f"This compares {span(table[study.factors[0]])}, each on {crowds}."
    varied = digest.listed([f"{key} ({span(table[key])})" for key in study.factors], 6)
    if len(table) == 1:
        return f"This sweep runs {varied or 'one market'} on {crowds}. {_market(study)}"
    return f"This sweep varies {varied}: {len(table):,} cells, each on {crowds}. {_market(study)}"


def _market(study: Sweep) -> str:
    return f"It starts from a market of {digest.market(study.settings)}."


def _troubles(study: Sweep, table: pd.DataFrame) -> Iterator[str]:
    if failed := len(study.failures):
        yield f"{failed:,} of {count(len(study.runs), 'run')} failed."
    troubled = table[table["trouble"] != ""]
    if troubled.empty:
        return
    kinds = troubled["trouble"].str.replace(r"[\d,]+", "", regex=True)
    said = []
    for _, alike in list(troubled.groupby(kinds, sort=False))[:3]:
        first = alike.iloc[0]
        where = f"with {cell_name(study, first)}, " * bool(study.factors)
        more = f" (and likewise in {count(len(alike) - 1, 'more cell')})" * (len(alike) > 1)
        said.append(capital(f"{where}{first['trouble']}{more}."))
    if (table["standing"] == "left out").any():
        those = "That cell is" if len(troubled) == 1 else "Those cells are"
        yield f"{' '.join(said)} {those} not ranked, since Pc and cost mislead there."
    else:
        yield f"{' '.join(said)} Read the figures in that light."


def _outcome(study: Sweep, table: pd.DataFrame, metric: str) -> Iterator[str]:
    subject = "The share of tasks put in the right class (Pc)"
    subject = subject if metric == "pc" else capital(name(metric))
    ranked = table[table["mean"].notna() & (table["standing"] != "left out")]
    ranked = ranked.sort_values(
        ["mean", "cost_per_task"], ascending=[term(metric).better < 0, True]
    )
    if ranked.empty:
        yield f"No run has a figure for {name(metric)}."
        return
    first, last = ranked.iloc[0], ranked.iloc[-1]
    value = spoken(metric, *first[["mean", "low", "high"]]) + _price(first, metric)
    if len(ranked) == 1:
        where = (
            f"With {cell_name(study, first)}, {subject[0].lower()}"
            if len(table) > 1
            else subject[0]
        )
        yield f"{where}{subject[1:]} is {value}."
    elif np.isclose(first["mean"], last["mean"], rtol=1e-9, atol=0):
        yield f"{subject} is {spoken(metric, *first[['mean', 'low', 'high']])} in every cell."
        if first["cost_per_task"] < last["cost_per_task"]:
            yield f"The cheapest is {cell_name(study, first)}{_price(first, metric)}."
    elif not (better := term(metric).better):
        ends = (
            f"{spoken(metric, *row[['mean', 'low', 'high']])} with {cell_name(study, row)}"
            for row in (last, first)
        )
        yield f"{subject} ranges from {', to '.join(ends)}."
    else:
        top, bottom = ("highest", "lowest")[::better]
        worst = f" The {bottom} is {figure(metric, last['mean'])}." * (len(ranked) > 2)
        if pd.notna(wage := first["honest_wage"]):
            value += f", where honest workers earn {money(wage)} an hour"
        yield f"{subject} is {top} with {cell_name(study, first)}: {value}.{worst}"
        yield " ".join(_rivals(study, ranked, metric))


def _rivals(study: Sweep, ranked: pd.DataFrame, metric: str) -> Iterator[str]:
    tied, second = ranked[ranked["standing"] == "tied"], ranked.iloc[1]
    if ranked["gap_low"][1:].isna().all():
        yield "With one run a cell, that lead may be luck: --replicates 10 would tell."
        return
    luck = f", allowing for the luck of being the best of {len(ranked):,}" * (len(ranked) > 2)
    if tied.empty:
        whom = "Next comes" if len(ranked) > 2 else "The other is"
        yield f"Its lead is more than chance{luck}."
        yield f"{whom} {cell_name(study, second)}{_behind(second, metric)}."
    elif len(tied) == 1:
        yield f"These runs cannot tell it from one other cell{luck}."
        yield f"Tied with it is {cell_name(study, tied.iloc[0])}{_behind(tied.iloc[0], metric)}."
    else:
        names = [cell_name(study, row, short=True) for _, row in tied[:NAMED].iterrows()]
        names += [f"{len(tied) - NAMED:,} more"] * (len(tied) > NAMED)
        yield f"These runs cannot tell it from {len(tied):,} other cells{luck}."
        yield f"Tied with it are {digest.listed(names, NAMED + 1, '; ')}."
        cheapest = tied.sort_values("cost_per_task", kind="stable").iloc[0]
        if cheapest["cost_per_task"] < ranked["cost_per_task"].iloc[0]:
            yield f"The cheapest is {cell_name(study, cheapest)}{_behind(cheapest, metric)}."
        else:
            yield "None of them costs less."


def _behind(row: pd.Series, metric: str) -> str:
    gap = spoken(metric, row["gap"], row["gap_low"], row["gap_high"], gap=True)
    return f", which differs by {gap}{_price(row, metric)}"


def _price(row: pd.Series, metric: str) -> str:
    is_known = metric != "cost_per_task" and pd.notna(row["cost_per_task"])
    return f", at {money(row['cost_per_task'])} a task" if is_known else ""

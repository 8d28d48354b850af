"""A sweep's standings, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.experiments.standings import has_keys
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.display import count, figure, money, spoken
from crowdabm.results.metrics import term
from crowdabm.ui import digest, glossary
from crowdabm.ui.glossary import capital, name
from crowdabm.ui.plots.sweep import level_text, short_names

NAMED = 6
"""A finding names no more of the tied cells."""


def cell_name(study: Sweep, row: Mapping[Any, Any], short: bool = False) -> str:
    if not has_keys(study):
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

    most = study.runs["replicate"].nunique()
    crowds = "up to " * (len(study.runs) < most * len(table)) + count(most, "fresh crowd")
    crowds += f", after a warm-up of {count(study.warmup, 'round')}" * bool(study.warmup)
    if not has_keys(study):
        return f"This compares {span(table[study.factors[0]])}, each on {crowds}."
    varied = digest.listed([f"{key} ({span(table[key])})" for key in study.factors], 6)
    what = f"varies {varied}: {len(table):,} cells, each"
    what = what if len(table) > 1 else f"runs {varied or 'one market'}"
    market = digest.market(study.settings)
    return f"This sweep {what} on {crowds}. It starts from a market of {market}."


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
    subject = capital(glossary.subject(metric))
    ranked = table[table["mean"].notna() & (table["standing"] != "left out")]
    ranked = ranked.sort_values(
        ["mean", "cost_per_task"], ascending=[term(metric).better < 0, True]
    )
    if ranked.empty:
        yield f"No run has a figure for {name(metric)}."
        return
    first, last = ranked.iloc[0], ranked.iloc[-1]
    among = " of the ranked cells" * (len(ranked) < len(table))

    def value(row: pd.Series) -> str:
        return spoken(metric, row["mean"], row["low"], row["high"])

    if len(ranked) == 1:
        where = f" with {cell_name(study, first)}" * (len(table) > 1)
        yield f"{subject}{where} is {value(first)}{_price(first, metric)}."
    elif np.isclose(first["mean"], last["mean"], rtol=1e-9, atol=0):
        yield f"{subject} is {value(first)} in {f'each{among}' if among else 'every cell'}."
        if ranked["cost_per_task"].round(9).nunique() > 1:
            cheapest = ranked.sort_values("cost_per_task").iloc[0]
            yield f"The cheapest is {cell_name(study, cheapest)}{_price(cheapest, metric)}."
    elif not (better := term(metric).better):
        ends = (f"{value(row)} with {cell_name(study, row)}" for row in (last, first))
        yield f"{subject}{among} ranges from {', to '.join(ends)}."
    else:
        top, bottom = ("highest", "lowest")[::better]
        said = f"{subject} is {top} with {cell_name(study, first)}: {value(first)}"
        wage = f", where honest workers earn {money(first['honest_wage'])} an hour"
        worst = f" The {bottom}{among} is {figure(metric, last['mean'])}." * (len(ranked) > 2)
        yield f"{said}{_price(first, metric)}{wage * pd.notna(first['honest_wage'])}.{worst}"
        yield " ".join(_rivals(study, ranked, metric))


def _rivals(study: Sweep, ranked: pd.DataFrame, metric: str) -> Iterator[str]:
    tied, second = ranked[ranked["standing"] == "tied"], ranked.iloc[1]
    if ranked["gap_low"][1:].isna().all():
        yield "With one run a cell, any difference may be luck: --replicates 10 would tell."
        return
    luck = f", allowing for the luck of being the best of {len(ranked):,}" * (len(ranked) > 2)
    if tied.empty:
        yield f"Its lead is more than chance{luck}."
        yield f"Next comes {cell_name(study, second)}{_behind(second, metric)}."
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
    """Cost and Pc, but for the one that the sentence is about."""
    both = {"cost_per_task": "{} a task", "pc": "a Pc of {}"}
    known = (column for column in both if column != metric and pd.notna(row[column]))
    said = " and ".join(both[column].format(figure(column, row[column])) for column in known)
    return said and f", at {said}"

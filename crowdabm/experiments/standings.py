"""A sweep's best cell, and those tied with it."""

from functools import cache

import numpy as np
import pandas as pd

from crowdabm.experiments.statistics import tasks_scored
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import intervals, notes
from crowdabm.results.metrics import term
from crowdabm.scenario.schema import Scenario

BESIDE = ["pc", "cost_per_task", "honest_wage"]


def standings(study: Sweep, metric: str = "pc") -> pd.DataFrame:
    """A row per cell: its levels, `runs`, `mean`, `low`, `high`, `standing`, Pc, cost and pay.

    The standing is "best", "tied" (paired runs cannot tell it from the best), "behind", or empty
    for a metric that has no better direction. `gap`, `gap_low` and `gap_high` are from the best.
    A cell with `trouble`, such as a spent budget, is "left out", unless all have some.
    """
    runs, table = study.runs, study.summarise(metric).drop(columns="metric")
    cell = runs.groupby(study.factors or runs.index * 0, sort=False, dropna=False).ngroup()
    figures = runs.reindex(columns=[*BESIDE, "skip_rate", "spammer_spending", "tasks_planned"])
    if "cost_per_task" not in runs and "tasks" in runs:  # 0.1.0 did not log it
        figures["cost_per_task"] = runs["cost"] / runs["tasks"]
    done = tasks_scored(runs, study.warmup).fillna(0).where(runs["error"].isna())
    means = figures.assign(done=done).groupby(cell).mean()
    endings = runs["ending"].astype(object).groupby(cell).first().fillna("")
    means["budget"] = _levels(study, "requester.budget", study.settings["requester"].get("budget"))
    planned = means["tasks_planned"].fillna(_planned(study, means["done"], endings))
    troubles = map(
        notes.trouble, means.to_dict("records"), means["done"], planned, endings, strict=True
    )
    table = table.assign(**means[BESIDE], trouble=list(troubles), standing="")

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
    is_known = has_keys(study) and key.partition(".")[0] not in cells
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
    return pd.Series(map(tasks, *sizes, strict=True))


def has_keys(study: Sweep) -> bool:
    """False where the cells are whole scenarios, as in the dashboard's comparison."""
    return all(key.lower().split(".")[0] in Scenario.model_fields for key in study.factors)

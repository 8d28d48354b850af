"""Means over a run's rounds or over runs, with 95% intervals."""

from collections.abc import Container

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from crowdabm.results.metrics import Term, term
from crowdabm.rules.arrays import Ints, Values

PER_TASK = (
    *("cost_per_task", "sheets_per_task", "questions_per_task"),
    *("sure", "sure_right", "wait", "delay"),
)


def half_width(deviation: Values, count: Values) -> Values:
    """Of Student's 95% interval for the mean of `count` independent values; NaN below two."""
    count = np.where(count > 1, count, np.nan)
    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(count)


def wilson(share: Values, trials: Values) -> tuple[Values, Values]:
    """Wilson's 95% interval for a proportion."""
    prior = ndtri(0.975) ** 2 / trials
    centre, reach = share + prior / 2, np.sqrt(prior * (share * (1 - share) + prior / 4))
    return (centre - reach) / (1 + prior), (centre + reach) / (1 + prior)


def is_pc(column: str) -> bool:
    return column == "pc" or column.startswith("pc_")


def is_per_task(column: str) -> bool:
    """Such a column is averaged over tasks, since a budget can make the last rounds small."""
    return is_pc(column) or column in PER_TASK


def over_rounds(rounds: pd.DataFrame, steady: Container[str]) -> pd.DataFrame:
    """`mean` of each column over the rounds in which it is known, with `low` and `high` if steady.

    Only where rounds are independent and alike can one run say how its mean would vary.
    A Pc's interval is Wilson's, or with enough rounds to judge by, Student's where that is wider.
    """
    figures = rounds.drop(columns="round").select_dtypes(["number", "bool"]).astype(float)
    per_task, pc = list(filter(is_per_task, figures)), list(filter(is_pc, figures))
    weights = figures.notna().astype(float)
    if per_task:
        weights[per_task] = weights[per_task].mul(figures["tasks"], axis=0)
    mean = (figures * weights).sum() / weights.sum()
    reach = half_width(figures.std(), figures.count())
    low, high = mean - reach, mean + reach
    floor, ceiling = wilson(mean[pc], weights.sum()[pc])
    if len(figures) < 20:
        low[pc], high[pc] = floor, ceiling
    low[pc], high[pc] = np.fmin(low[pc], floor), np.fmax(high[pc], ceiling)
    is_shown = figures.columns.isin([name for name in figures if name in steady])
    is_shown &= ~_mostly_alike(figures, np.zeros(len(figures))).any() | figures.columns.isin(pc)
    bounds = {"low": low.where(is_shown), "high": high.where(is_shown)}
    table = pd.DataFrame({"mean": mean, **bounds}).rename_axis("metric").reset_index()
    return _possible(table).set_index("metric")


def over_runs(figures: pd.DataFrame, cell: Ints, name: str = "mean") -> pd.DataFrame:
    """A row per cell and metric: `runs`, their mean under `name`, `low` and `high`."""
    groups = figures.groupby(cell)
    count, mean = groups.count(), groups.mean().to_numpy(float).ravel()
    runs = count.to_numpy(int).ravel()
    reach = half_width(groups.std().to_numpy(float).ravel(), runs)
    heading = {
        "cell": count.index.repeat(figures.shape[1]),
        "metric": pd.array(list(figures) * len(count), dtype=str),
    }
    return pd.DataFrame(
        heading | {"runs": runs, name: mean, "low": mean - reach, "high": mean + reach}
    )


def means(figures: pd.DataFrame, cell: Ints, tasks: pd.Series) -> pd.DataFrame:
    """`over_runs`, where a Pc that all of a cell's runs share is bounded by its tasks."""
    table = over_runs(figures, cell)
    is_share = table["metric"].map(is_pc).astype(bool) & table["mean"].between(0, 1)
    alike = is_share & table["low"].eq(table["high"])
    trials = tasks.groupby(cell).sum()[table["cell"][alike]].to_numpy()
    table.loc[alike, "low"], table.loc[alike, "high"] = wilson(table["mean"][alike], trials)
    return _possible(table)


def shown_means(figures: pd.DataFrame, cell: Ints, tasks: pd.Series) -> pd.DataFrame:
    """`means`, without the intervals that would not hold."""
    table = means(figures, cell, tasks)
    is_rare = _mostly_alike(figures, cell).to_numpy(bool).ravel() & ~table["metric"].map(
        is_pc
    ).to_numpy(bool)
    table.loc[is_rare, ["low", "high"]] = np.nan
    return table


def over_crowds(figures: pd.DataFrame, cell: Ints, tasks: pd.Series) -> pd.DataFrame:
    """`shown_means`, reaching further on the side of a skewed figure's tail (Willink 2005).

    No share varies more than one that is 0 or 1 in each run, so none is taken past that interval.
    """
    table = shown_means(figures, cell, tasks)
    skew = np.nan_to_num(figures.groupby(cell).skew().to_numpy(float).ravel())
    tilt = (np.abs(skew) / (6 * np.sqrt(table["runs"].clip(lower=1)))).clip(lower=1e-6)
    quantile = stdtrit(table["runs"].clip(lower=2) - 1, 0.975)
    stretch = (1 - np.cbrt(1 - 6 * tilt * (quantile + tilt))) / (2 * tilt * quantile)
    mean = table["mean"]
    share = mean.where(table["metric"].map(lambda name: term(name).unit == "share")).clip(0, 1)
    floor, ceiling = wilson(share, table["runs"])
    for side, has_tail, end in ("low", skew < 0, floor), ("high", skew > 0, ceiling):
        reach = table[side] - mean
        most = ((end - mean) / reach).fillna(np.inf)
        table[side] = mean + reach * stretch.clip(upper=most).where(has_tail, 1.0).clip(lower=1.0)
    return _possible(table)


def _possible(table: pd.DataFrame) -> pd.DataFrame:
    """No built-in figure's interval reaches below 0, and no share's above 1."""
    terms = {name: term(name) for name in table["metric"].unique()}
    is_share = table["metric"].isin([name for name, t in terms.items() if t.unit == "share"])
    is_ours = table["metric"].isin([name for name, t in terms.items() if t != Term(name)])
    table.loc[is_ours & (table["mean"] >= 0) & (table["low"] < 0), "low"] = 0.0
    table.loc[is_share & (table["mean"] <= 1) & (table["high"] > 1), "high"] = 1.0
    return table


def not_beaten(gaps: pd.DataFrame) -> pd.Series:
    """Which cells may be the true best, from the `mean`, `sem` and `count` of their paired gaps.

    The leader is whichever of the k cells luck favoured, so the true best faces k - 1 tests.
    Bonferroni's bound keeps it in at least 97.5% of the time; for two cells, that is whether the
    gap's 95% interval holds 0.
    """
    quantile = stdtrit(gaps["count"] - 1, 1 - 0.025 / max(len(gaps) - 1, 1))
    return ~(gaps["mean"].abs() > quantile * gaps["sem"] + 1e-12)


def _mostly_alike(figures: pd.DataFrame, cell: Values) -> pd.DataFrame:
    """By cell: whether most values but not all are one, as with a rare event. Student's fails."""
    groups = figures.groupby(cell)
    usual, count = (figures == groups.transform("median")).groupby(cell).sum(), groups.count()
    return (usual > 0.75 * count) & (usual < count)

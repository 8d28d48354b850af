"""Means over a run's rounds, with 95% intervals."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from crowdabm.rules.arrays import Values

BATCHES = 20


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
    """Such a column is averaged over tasks, since a budget can make the last rounds small."""
    return column == "pc" or column.startswith("pc_")


def summarise(rounds: pd.DataFrame) -> pd.DataFrame:
    """`mean`, `low` and `high` for each column, over the rounds in which it is known.

    Consecutive rounds are pooled into batches, since learning and turnover make neighbours alike.
    A Pc's interval is never narrower than its number of tasks allows.
    """
    figures = rounds.drop(columns="round").select_dtypes(["number", "bool"]).astype(float)
    pc = [name for name in figures if is_pc(name)]
    weights = figures.notna().astype(float)
    if pc:
        weights[pc] = weights[pc].mul(figures["tasks"], axis=0)
    batch = np.arange(len(figures)) * BATCHES // max(len(figures), 1)
    sums, sizes = (figures * weights).groupby(batch).sum(), weights.groupby(batch).sum()
    mean, count = sums.sum() / sizes.sum(), (sizes > 0).sum()
    variance = ((sums - sizes * mean) ** 2).sum() / (count - 1) / (sizes.sum() / count) ** 2
    reach = half_width(np.sqrt(variance), count)
    low, high = mean - reach, mean + reach
    low = low.mask((figures.min() >= 0) & (low < 0), 0.0)
    high = high.mask((figures.max() <= 1) & (high > 1), 1.0)
    floor, ceiling = wilson(mean[pc], sizes.sum()[pc])
    low[pc], high[pc] = np.fmin(low[pc], floor).clip(0, 1), np.fmax(high[pc], ceiling).clip(0, 1)
    return pd.DataFrame({"mean": mean, "low": low, "high": high}).rename_axis("metric")

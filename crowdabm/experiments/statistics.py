"""Paired differences over runs, with Student's 95% intervals."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.experiments import factors
from crowdabm.results import intervals
from crowdabm.rules.arrays import Ints
from crowdabm.scenario import paths


def tasks_scored(runs: pd.DataFrame, warmup: int) -> pd.Series:
    return runs.get("tasks", np.nan) * (runs["rounds_run"] - warmup)


def differences(figures: pd.DataFrame, cell: Ints, replicate: Ints, partner: Ints) -> pd.DataFrame:
    """Each cell minus its partner, over the replicates that both have."""
    runs = pd.MultiIndex.from_arrays([cell, replicate])
    other = runs.get_indexer(pd.MultiIndex.from_arrays([partner[cell], replicate]))
    gaps = figures.reset_index(drop=True)
    gaps = gaps - gaps.reindex(other).to_numpy()
    is_compared = (partner[cell] != cell) & (partner[cell] >= 0)
    return intervals.over_runs(gaps[is_compared], cell[is_compared], "difference")


def partners(cells: pd.DataFrame, baseline: Mapping[str, Any] | None) -> Ints:
    """Each cell's baseline cell, or -1 where it has none."""
    if not baseline:
        return np.zeros(len(cells), int)
    if not isinstance(baseline, Mapping):
        raise InputError(f"baseline: should map factors to levels, not be {baseline!r:.60}")
    spellings = {key.lower(): key for key in cells}
    is_baseline = np.ones(len(cells), bool)
    for key, level in factors.flatten(baseline):
        if key.lower() not in spellings:
            hint = nearest(key, cells) if spellings else "this sweep has no others"
            raise InputError(f"baseline: {key!r} is not a factor; {hint}")
        is_baseline &= _has_level(cells[spellings.pop(key.lower())], paths.plain(level))
    if not (chosen := np.flatnonzero(is_baseline)).size:
        raise InputError("baseline: no cell has all of these levels")
    if len(chosen) == 1 or not spellings:
        return np.full(len(cells), chosen[0])
    stratum = cells.groupby(list(spellings.values()), dropna=False).ngroup().to_numpy()
    partner = np.full(len(cells), -1)
    partner[stratum[chosen]] = chosen
    return partner[stratum]


def _has_level(column: pd.Series, level: Any) -> Any:
    if isinstance(level, Real) and pd.api.types.is_numeric_dtype(column):
        found = np.isclose(column.astype(float), float(level), rtol=1e-12, atol=0)
    else:
        spellings = [level, float(level)] if type(level) is int else [level]
        texts = [factors.as_text(spelling).lower() for spelling in spellings]
        found = column.astype(str).str.lower().isin(texts).to_numpy()
    if not found.any():
        levels = ", ".join(map(str, column.unique()[:12]))
        raise InputError(f"baseline: {column.name} is never {level!r:.60}; its levels are {levels}")
    return found

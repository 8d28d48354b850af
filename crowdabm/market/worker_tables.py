"""The tables about workers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.market.engine.columns import STANDINGS
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.outcomes import ACCOUNTS
from crowdabm.market.engine.overrides import overrides_of
from crowdabm.market.engine.row import State
from crowdabm.market.workers import ProspectWorker, Worker
from crowdabm.rules.arrays import Ints
from crowdabm.rules.settings import declared, settings_of
from crowdabm.scenario import limits

WIDEST_STATE = 100
"""A state of more numbers than this stays out of the tables."""


def workers_table(crowd: Crowd, finished: int) -> pd.DataFrame:
    """A row for everyone who was ever in the market, with totals up to the round `finished`."""
    everyone = slice(len(crowd))
    crowd.plans.make(np.flatnonzero(~crowd["present"]))
    table: dict[str, Any] = {
        "worker": crowd["worker"].copy(),
        "group": pd.Series(list(crowd.groups)).array.take(crowd["group"]),
        "kind": pd.Series([cls.kind for cls in crowd.classes]).array.take(crowd["class"]),
        "honest": crowd["honest"].copy(),
        "active": crowd["active"].copy(),
    }
    if crowd.has_rivals:
        table["works_for"] = _names_of_jobs(crowd, crowd["at job"]).where(table["active"])
    for trait in dict.fromkeys(name for cls in crowd.classes for name in settings_of(cls)):
        table[trait] = crowd[trait].copy()
        table[trait][~_has(crowd, trait, everyone)] = np.nan
    chooses = np.array([issubclass(cls, ProspectWorker) for cls in crowd.classes])[crowd["class"]]
    table["threshold"] = np.where(chooses, crowd["threshold"], np.nan)
    for number, cls in enumerate(crowd.classes):
        if cls.threshold is not Worker.threshold:  # a user's own
            rows = np.flatnonzero(crowd["class"] == number)
            with suppress(InputError):  # it may need a question at hand
                table["threshold"][rows] = (
                    crowd.gather("threshold", rows)
                    if "threshold" in overrides_of(cls).unmarked
                    else crowd.stand_in(cls, rows).threshold
                )
    if crowd.settings.effort:
        table["effort"] = crowd["effort"].copy()
    if "ploy" in crowd.columns:
        table["shirking"] = crowd["ploy"] != 0
    table |= {name: crowd[name].copy() for name in STANDINGS if name in crowd.columns}
    totals = {account: crowd[account].copy() for account in ACCOUNTS}
    if crowd.outcomes.round > finished:
        for account, unfinished in crowd.outcomes.of(crowd.outcomes.rows)._asdict().items():
            totals[account][crowd.outcomes.rows] -= unfinished
    table |= _counted(totals)
    return pd.DataFrame(table | _states(crowd, everyone), copy=False)


class History:
    """What each worker did and earned in each round in which they handed in a sheet."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd, self._size = crowd, 0
        self._rounds = [dict.fromkeys(["round", "row", *ACCOUNTS], np.empty(0))]

    def record(self) -> None:
        crowd, rows = self._crowd, self._crowd.outcomes.rows
        self._size += len(rows)
        # With room to spare, as the run was only expected to fit.
        limits.check("history", "rows of history", self._size // 2)
        heading = {"round": np.full(len(rows), crowd.round), "row": rows}
        if crowd.has_rivals:
            heading["works_for"] = crowd.columns["at job"][rows]
        self._rounds.append(heading | crowd.outcomes.of(rows)._asdict() | _states(crowd, rows))

    def table(self, workers: pd.DataFrame) -> pd.DataFrame:
        columns = {
            name: np.concatenate([part.get(name, part["row"] * np.nan) for part in self._rounds])
            for name in self._rounds[-1]
        }
        rows = columns.pop("row").astype(int)
        table = workers[["worker", "group"]].take(rows).reset_index(drop=True)
        table.insert(0, "round", columns.pop("round").astype(int))
        if (jobs := columns.pop("works_for", None)) is not None:
            table["works_for"] = _names_of_jobs(self._crowd, np.nan_to_num(jobs).astype(int))
        return table.assign(**_counted(columns))


def _names_of_jobs(crowd: Crowd, numbers: Ints) -> pd.Series:
    return pd.Series(pd.Series([job.name for job in crowd.jobs]).array.take(numbers))


def _has(crowd: Crowd, name: str, rows: Ints | slice) -> Any:
    return np.array([name in declared(cls) for cls in crowd.classes])[crowd.columns["class"][rows]]


def _states(crowd: Crowd, rows: Ints | slice) -> dict[str, Any]:
    """Users' states but the private ones, with a column for each number of an array."""
    states, columns = (pair for cls in crowd.classes for pair in declared(cls).items()), {}
    for name, state in dict(states).items():
        is_shown = isinstance(state, State) and name[0] != "_" and name not in ACCOUNTS
        if is_shown and state.default.size <= WIDEST_STATE:
            values, has_it = crowd.columns[name][rows], _has(crowd, name, rows)
            for index in np.ndindex(state.default.shape):
                label = "_".join([name, *map(str, index)])
                columns[label] = np.where(has_it, values[:, *index], np.nan)
    return columns


def _counted(columns: dict[str, Any]) -> dict[str, Any]:
    return {
        name: sums.astype(int) if name in ACCOUNTS[:3] else sums for name, sums in columns.items()
    }

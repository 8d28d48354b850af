"""The tables about workers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.market.crowd import ACCOUNTS, Crowd, Gains, kind_of
from crowdabm.market.workers import ProspectWorker, Worker
from crowdabm.scenario.kinds import traits_of


def workers_table(crowd: Crowd) -> pd.DataFrame:
    """A row for everyone who was ever in the market. A trait that a kind lacks is missing."""
    table: dict[str, Any] = {
        "worker": crowd["worker"].copy(),
        "group": pd.Series(list(crowd.groups)).array.take(crowd["group"]),
        "kind": pd.Series([kind_of(cls) for cls in crowd.classes]).array.take(crowd["class"]),
        "honest": crowd["honest"].copy(),
        "active": crowd["active"].copy(),
    }
    for trait in dict.fromkeys(name for cls in crowd.classes for name in traits_of(cls)):
        has_it = np.array([trait in traits_of(cls) for cls in crowd.classes])[crowd["class"]]
        table[trait] = pd.Series(crowd[trait]).where(has_it).infer_objects()
    chooses = np.array([issubclass(cls, ProspectWorker) for cls in crowd.classes])[crowd["class"]]
    table["threshold"] = np.where(chooses, crowd.choices.thresholds[0, : len(crowd)], np.nan)
    for number, cls in enumerate(crowd.classes):
        if cls.threshold is not Worker.threshold:  # a user's own
            rows = np.flatnonzero(crowd["class"] == number)
            with suppress(AttributeError):  # it may need a question at hand
                table["threshold"][rows] = [crowd.agents[row].threshold for row in rows]
    if crowd.model.settings.effort:
        table["effort"] = crowd["effort"].copy()
    if "banned" in crowd.columns:
        table["banned"] = crowd["banned"] > 0
    table |= _counted({account: crowd[account].copy() for account in ACCOUNTS})
    return pd.DataFrame(table, copy=False)


class History:
    """What each worker did and earned in each round in which they handed in a sheet."""

    def __init__(self, crowd: Crowd) -> None:
        self._gains = Gains(crowd)
        self._rounds = [np.zeros((2 + len(ACCOUNTS), 0))]

    def record(self, round: int) -> None:
        gained = self._gains.take()
        rows = np.flatnonzero(gained[0])
        self._rounds.append(np.vstack([np.full(len(rows), round), rows, gained[:, rows]]))

    def table(self, workers: pd.DataFrame) -> pd.DataFrame:
        round, rows, *accounts = np.hstack(self._rounds)
        table = workers[["worker", "group"]].take(rows.astype(int)).reset_index(drop=True)
        table.insert(0, "round", round.astype(int))
        return table.assign(**_counted(dict(zip(ACCOUNTS, accounts, strict=True))))


def _counted(accounts: dict[str, Any]) -> dict[str, Any]:
    return {
        name: sums if name in ("earnings", "hours") else sums.astype(int)
        for name, sums in accounts.items()
    }

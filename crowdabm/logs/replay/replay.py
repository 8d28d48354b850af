"""What each way of buying would have cost and got."""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.logs import verdicts
from crowdabm.logs.buying import LOAD, check_batch
from crowdabm.logs.fuse import read_aloud, scored_truth
from crowdabm.logs.inference import Inference
from crowdabm.logs.log import Log, Source
from crowdabm.logs.replay.policies import MOST, Policy, fixed, ours, skill_weighted, until, vote_gap
from crowdabm.logs.replay.shelf import Shelf
from crowdabm.rules.arrays import Floats

ORDERS, WORK = 20, 1_000_000
"""Unless told, a log is played in so many orders, or in fewer so that they hold `WORK` answers."""
MOST_ANSWERS = 2_000_000
STEP = 0.05
"""The curves are given at multiples of this many answers a task."""
GROUPS = 40
"""The scored tasks are dealt into so many, whose differences show what luck can do."""
OURS, UNROUTED = "next", "next, from anyone"
BY_MAJORITY, BY_REPUTATION = "fixed, majority", "fixed, reputation"


class Replay:
    """`curves` has each policy's accuracy by answers a task, as a mean over the orders."""

    def __init__(
        self,
        log: Log,
        truth: "Source | None" = None,
        orders: int | None = None,
        load: float = LOAD,
        seed: int = 0,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        check_batch(None, load)
        for name, value, least in (("orders", orders, 1), ("seed", seed, 0)):
            if value is not None and not (isinstance(value, Integral) and value >= least):
                raise InputError(f"{name} = {value!r}: expected a whole number, {least} or more")
        if len(log.item) > MOST_ANSWERS:
            raise InputError(
                f"a replay takes up to {MOST_ANSWERS:,} answers; give it some of the tasks"
            )
        if np.bincount(log.item).max() < 2:
            raise InputError("no task has a second answer, so there is nothing to choose in buying")
        self.log, self.load = log, load
        self.scored, self._truth = scored_truth(log, truth)
        self.orders = orders or int(np.clip(WORK // len(log.item), 2, ORDERS))
        policies = ({OURS: ours(load)} if load > 1 else {}) | {
            UNROUTED: ours(1),
            "skill-weighted": until(skill_weighted, np.r_[-np.inf, np.arange(1, 6, 0.5), 6:30:2]),
            "vote gap": until(vote_gap, np.arange(1.0, 2 * MOST)),
            BY_REPUTATION: fixed(lambda seen: Inference(seen).verdicts),
            BY_MAJORITY: fixed(verdicts.by_majority),
        }
        self._plays: dict[str, list[Floats]] = {name: [] for name in policies}
        for order in range(self.orders):
            for name, policy in policies.items():
                self._plays[name].append(self._play(policy, np.random.default_rng([seed, order])))
            progress(order + 1, self.orders)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """`policy`, `answers`, `accuracy`, and its standard `error` over the orders."""
        parts = []
        for name in self._plays:
            answers, right = self._curve(name)
            each = pd.DataFrame(right.sum(axis=1) / len(self.scored))
            columns = {"answers": answers, "accuracy": each.mean(), "error": each.sem()}
            parts.append(pd.DataFrame({"policy": name} | columns))
        return pd.concat(parts, ignore_index=True)

    @property
    def goals(self) -> pd.DataFrame:
        """The `answers` and `accuracy` of nine answers a task, or of all that a task has."""
        ends = self.curves.groupby("policy").last()
        return ends.loc[[BY_MAJORITY, BY_REPUTATION], ["answers", "accuracy"]]

    @property
    def needed(self) -> pd.DataFrame:
        """By policy: the answers a task that first match each goal. NaN if none do."""
        curves = self.curves
        first = {
            rule: curves[curves["accuracy"] >= goal - 1e-12].groupby("policy")["answers"].min()
            for rule, goal in zip(("majority", "reputation"), self.goals["accuracy"], strict=True)
        }
        return pd.DataFrame(first).reindex(list(self._plays)).rename_axis("policy")

    def interval(self, policy: str) -> tuple[float, float]:
        """At 95%, the answers a task that would match the majority on other tasks like these."""
        (answers, right), (_, goal) = self._curve(policy), self._curve(BY_MAJORITY)
        gaps = pd.DataFrame(right.mean(axis=0) - goal.mean(axis=0)[:, -1:])
        mean, reach = gaps.mean() + 1e-9, 2 * gaps.sem().fillna(np.inf)
        least, most = (answers[mean + side * reach >= 0].min(initial=np.inf) for side in (1, -1))
        return float(least), float(most)

    def _curve(self, policy: str) -> tuple[Floats, Floats]:
        """Answers a task, up to `MOST`; and (orders, groups, those): the labels that are right."""
        plays = self._plays[policy]
        first, last = (min(np.mean([play[0, end] for play in plays]), MOST) for end in (0, -1))
        answers = np.r_[first, np.arange(np.ceil(first / STEP + 0.01) * STEP, last, STEP), last]
        right = [[np.interp(answers, cost, group) for group in groups] for cost, *groups in plays]
        return answers, np.array(right)

    def _play(self, policy: Policy, rng: np.random.Generator) -> Floats:
        """(answers a task and then each group's right labels, stops)"""
        shelf, stops = Shelf(self.log, rng), []
        group = pd.factorize(self.log.items.task[self.scored])[0] % GROUPS
        for label in policy(shelf):
            stops.append((shelf.cost, *np.bincount(group, label[self.scored] == self._truth)))
            if shelf.cost >= MOST:
                break
        return np.array(stops).T


def replay(
    answers: Source,
    truth: "Source | None" = None,
    gold: "Source | None" = None,
    *,
    orders: int | None = None,
    load: float = LOAD,
    seed: int = 0,
    **options: Any,
) -> Replay:
    """What each way of buying would have cost and got on a finished log."""
    return Replay(read_aloud(answers, gold, options), truth, orders, load, seed)

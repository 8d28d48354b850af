"""What each way of buying would have cost and got."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.logs import verdicts
from crowdabm.logs.buying import LOAD, check_batch, check_whole
from crowdabm.logs.fuse import read_aloud, scored_truth
from crowdabm.logs.inference import Inference
from crowdabm.logs.log import Log, Source
from crowdabm.logs.replay.policies import MOST, Policy, fixed, ours, skill_weighted, until, vote_gap
from crowdabm.logs.replay.shelf import Shelf
from crowdabm.rules.arrays import Floats, Ints

ORDERS, WORK = 20, 1_000_000
"""Unless told, a log is played in so many orders, or in fewer so that they hold `WORK` answers."""
MOST_ANSWERS = 2_000_000
STEP = 0.05
"""The curves are given at multiples of this many answers a task."""
GROUPS = 40
"""The scored tasks are dealt into so many, whose differences show what luck can do."""
OURS, UNROUTED = "next", "next, from anyone"
BY_MAJORITY, BY_REPUTATION = "fixed, majority", "fixed, reputation"
Mapper = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""Such as a process pool's `map`. The outcomes may come in any order."""


def policies(load: float) -> dict[str, Policy]:
    return ({OURS: ours(load)} if load > 1 else {}) | {
        UNROUTED: ours(1),
        "skill-weighted": until(skill_weighted, np.r_[-np.inf, np.arange(1, 6, 0.5), 6:30:2]),
        "vote gap": until(vote_gap, np.arange(1.0, 2 * MOST)),
        BY_REPUTATION: fixed(lambda seen: Inference(seen).verdicts),
        BY_MAJORITY: fixed(verdicts.by_majority),
    }


class Replay:
    """`curves` has each policy's accuracy by answers a task, as a mean over the orders."""

    def __init__(
        self,
        log: Log,
        truth: Source | None = None,
        orders: int | None = None,
        load: float = LOAD,
        seed: int = 0,
        progress: Callable[[int, int], None] = lambda done, total: None,
        mapper: Mapper = map,
    ) -> None:
        check_batch(None, load)
        check_whole("seed", seed, least=0)
        if orders is not None:
            check_whole("orders", orders)
        if len(log.item) > MOST_ANSWERS:
            raise InputError(
                f"a replay takes up to {MOST_ANSWERS:,} answers; give it some of the tasks"
            )
        if np.bincount(log.item).max() < 2:
            raise InputError("no task has a second answer, so there is nothing to choose in buying")
        self.log, self.load = log, load
        self.scored, true_label = scored_truth(log, truth)
        self.orders = orders or int(np.clip(WORK // len(log.item), 2, ORDERS))
        names = list(policies(load))
        turns = list(product(range(self.orders), names))
        play = partial(_play, log, self.scored, true_label, load, seed)
        played = {}
        for turn, stops in mapper(play, turns):
            played[turn] = stops
            progress(len(played), len(turns))
        self._plays = {name: [played[n, name] for n in range(self.orders)] for name in names}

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


def _play(
    log: Log, scored: Ints, true_label: Ints, load: float, seed: int, turn: tuple[int, str]
) -> tuple[tuple[int, str], Floats]:
    """An order and a policy; and (answers a task and then each group's right labels, stops)."""
    order, name = turn
    shelf, stops = Shelf(log, np.random.default_rng([seed, order])), []
    group = pd.factorize(log.items.task[scored])[0] % GROUPS
    for label in policies(load)[name](shelf):
        stops.append((shelf.cost, *np.bincount(group, label[scored] == true_label)))
        if shelf.cost >= MOST:
            break
    return turn, np.array(stops).T


def replay(
    answers: Source,
    truth: Source | None = None,
    gold: Source | None = None,
    *,
    orders: int | None = None,
    load: float = LOAD,
    seed: int = 0,
    mapper: Mapper = map,
    **options: Any,
) -> Replay:
    """What each way of buying would have cost and got on a finished log."""
    return Replay(read_aloud(answers, gold, options), truth, orders, load, seed, mapper=mapper)

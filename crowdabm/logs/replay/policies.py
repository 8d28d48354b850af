"""The ways of buying that a replay compares."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import logit

from crowdabm.logs import verdicts
from crowdabm.logs.buying import NextBatch
from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.replay.shelf import Shelf
from crowdabm.rules.arrays import Floats, Ints, kernel

MOST = 9
"""The policies are measured against this many answers a task, and stop at as many on average."""
Policy = Callable[[Shelf], Iterator[Ints]]
"""Buys from the shelf, and yields its labels at each point where it might stop."""


def ours(load: float) -> Policy:
    """The batches of `next`, one after another."""

    def play(shelf: Shelf) -> Iterator[Ints]:
        shelf.buy(np.ones(shelf.tasks, bool))
        while True:
            batch = NextBatch(shelf.seen(), load=load)
            yield batch.inference.verdicts.label
            wanted = batch.ranking[shelf.in_stock[batch.ranking]]
            tasks = np.zeros(shelf.tasks, bool)
            tasks[wanted[: batch.count]] = True
            if not shelf.buy(tasks, batch.merit if load > 1 else None, load):
                return

    return play


def fixed(label: Callable[[Log], verdicts.Verdicts]) -> Policy:
    def play(shelf: Shelf) -> Iterator[Ints]:
        for _ in range(MOST):
            shelf.buy(np.ones(shelf.tasks, bool))
            yield label(shelf.seen()).label

    return play


def until(score: Callable[[Log], tuple[Ints, Floats]], goals: Floats) -> Policy:
    """Buy for every task with a question that scores below the goal; then raise the goal."""

    def play(shelf: Shelf) -> Iterator[Ints]:
        shelf.buy(np.ones(shelf.tasks, bool))
        label, scores = score(shelf.seen())
        for goal in goals:
            while shelf.cost < 2 * MOST and shelf.buy(
                np.bincount(shelf.log.items.task, scores < goal) > 0
            ):
                label, scores = score(shelf.seen())
            yield label

    return play


def vote_gap(log: Log) -> tuple[Ints, Floats]:
    """The majority, and its lead in votes."""
    _, lead, _ = _count(log, np.ones(len(log.workers)))
    return verdicts.by_majority(log).label, lead


def skill_weighted(log: Log) -> tuple[Ints, Floats]:
    """As in Toloka's dynamic overlap: a skill for each worker, and the log-odds that they give.

    A skill is the share of answers that match gold, or else the majority of three or more.
    """
    voted, is_answer = verdicts.by_majority(log).label, log.label != BLANK
    is_settled = (np.bincount(log.item, is_answer, len(voted)) > 2) | (log.gold != BLANK)
    marked = is_answer & is_settled.take(log.item)
    seen, right = log.by_worker(marked), log.by_worker(marked & (log.label == voted.take(log.item)))
    usual = (right.sum() + 3) / (seen.sum() + 4)
    skill = logit((right + 4 * usual) / (seen + 4)) + np.log(log.options - 1)
    label, lead, odds = _count(log, skill)
    return np.where(lead > 0, label, voted), odds


def _count(log: Log, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """By item: the label with the most weight, its lead over the next, and its log-odds."""
    votes = log.votes(weights)
    return _leads(votes.indptr, votes.indices, votes.data, log.options)


@kernel
def _leads(start: Ints, label: Ints, support: Floats, options: int) -> tuple[Ints, Floats, Floats]:
    items = len(start) - 1
    best, lead, odds = np.full(items, BLANK), np.zeros(items), np.full(items, -np.log(options - 1))
    for item in range(items):
        first, last = start[item], start[item + 1]
        if first == last:
            continue
        top = first + support[first:last].argmax()
        second = -np.inf if last - first > 1 else 0.0
        rest = (options - (last - first)) * np.exp(-support[top])  # the labels that nobody gave
        for other in range(first, last):
            if other != top:
                second = max(second, support[other])
                rest += np.exp(support[other] - support[top])
        best[item], lead[item] = label[top], support[top] - second
        odds[item] = -np.log(rest + 1e-300)
    return best, lead, odds

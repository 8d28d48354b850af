"""The ways of buying that a replay compares."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import logit

from crowdabm.logs import verdicts
from crowdabm.logs.buying import NextBatch
from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK
from crowdabm.logs.replay.shelf import Shelf
from crowdabm.rules.arrays import Floats, Ints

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
    voted, options = verdicts.by_majority(log).label, max(len(log.labels), 2)
    is_answer = log.label != BLANK
    counts = is_answer & (
        (np.bincount(log.item, is_answer)[log.item] > 2) | (log.gold[log.item] != BLANK)
    )
    matches = counts & (log.label == voted[log.item])
    usual = (matches.sum() + 3) / (counts.sum() + 4)
    right, seen = (np.bincount(log.worker, x, len(log.workers)) for x in (matches, counts))
    label, lead, odds = _count(log, logit((right + 4 * usual) / (seen + 4)) + np.log(options - 1))
    return np.where(lead > 0, label, voted), odds


def _count(log: Log, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """By item: the label with the most weight, its lead over the next, and its log-odds."""
    votes = log.votes(weights).tocoo()
    support, (item, label), (items, options) = votes.data, votes.coords, votes.shape
    order = np.argsort(support, kind="stable")
    best, most, second = np.full(items, BLANK), np.zeros(items), np.zeros(items)
    best[item[order]], most[item[order]] = label[order], support[order]  # the last write stands
    others = order[label[order] != best[item[order]]]
    second[item[others]] = support[others]
    rest = np.bincount(item[others], np.exp(support[others] - most[item[others]]), items)
    rest = rest + (options - np.bincount(item, minlength=items).clip(min=1)) * np.exp(-most)
    return best, most - second, -np.log(rest + 1e-300)

"""A log's answers as the rules take them, and the labels that are chosen from their beliefs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crowdabm.logs.log import Log
from crowdabm.logs.names import BLANK, renumber
from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, Keys, kernel
from crowdabm.rules.draws import below, mix
from crowdabm.rules.fusion.dawid_skene.answers import (
    CLOSE,
    UNKNOWN,
    Answers,
    Beliefs,
    favourite,
    shortlist,
)
from crowdabm.rules.fusion.poll import vote_share


class Verdicts(NamedTuple):
    """For each item: its label or `BLANK`, the chance that it is right, and whether it was tied."""

    label: Ints
    probability: Floats
    tie: Bools

    @classmethod
    def from_gold(cls, log: Log) -> Verdicts:
        known = log.gold != BLANK
        return cls(log.gold.copy(), np.where(known, 1.0, np.nan), np.zeros(len(known), bool))

    def enter(self, items: Ints, label: Ints, probability: Floats, tie: Bools) -> None:
        self.label[items], self.probability[items], self.tie[items] = label, probability, tie


def tie_keys(log: Log, items: Ints) -> Keys:
    """A hash of each item's ids, the same in every run and on every machine."""
    ids = log.items.tasks.keys.take(log.items.task[items])
    if log.items.questions is not None:
        ids = ids + "\n" + log.items.questions.keys.take(log.items.question[items])
    return pd.util.hash_array(ids.to_numpy(object), categorize=False)


def by_majority(log: Log) -> Verdicts:
    verdicts = Verdicts.from_gold(log)
    for part in parts(log):
        answers = part.answers
        beliefs = shortlist(answers, np.zeros(answers.labels))
        slot, tie = choose(log, part, beliefs)
        voters = np.diff(answers.start)
        votes = (beliefs.probability[slot] * voters).round()
        part.enter(verdicts, beliefs.label[slot], vote_share(votes, voters, answers.labels), tie)
    return verdicts


def overruled(log: Log, label: Ints) -> Bools:
    """By item: whether another label had more votes than this one, which is not gold."""
    own = np.bincount(log.item[log.label == label[log.item]], minlength=len(label))
    return (log.votes().max(axis=1).toarray().ravel() > own) & (log.gold == BLANK)


class Part(NamedTuple):
    """Some of a log's answers, and the log's numbers for their items, workers and labels."""

    answers: Answers
    items: Ints
    workers: Ints
    labels: Ints

    def enter(self, verdicts: Verdicts, label: Ints, probability: Floats, tie: Bools) -> None:
        """Gold keeps its own verdict."""
        real = self.answers.known == UNKNOWN
        verdicts.enter(self.items[real], self.labels[label[real]], probability[real], tie[real])


def parts(log: Log) -> Iterator[Part]:
    """Questions that have no label in common, such as age and colour, are fused apart."""
    answered = np.flatnonzero(log.label != BLANK)
    if not len(answered):
        return
    families = [answered]
    if log.items.questions is not None:
        label, size = log.label[answered], len(log.labels) + len(log.items.questions)
        question = len(log.labels) + log.items.question[log.item[answered]]
        links = coo_array((np.ones(len(label), bool), (label, question)), (size, size))
        family = connected_components(links, directed=False)[1][label]
        order = np.argsort(family, kind="stable")
        families = np.split(answered[order], np.flatnonzero(np.diff(family[order])) + 1)
    for rows in families:
        yield _part(log, rows)


def _part(log: Log, rows: Ints) -> Part:
    item = log.item.take(rows)
    start = np.flatnonzero(np.diff(item, prepend=BLANK, append=BLANK))
    items = item.take(start[:-1])
    worker, workers = renumber(log.worker.take(rows), len(log.workers))
    label, labels = renumber(np.append(log.label.take(rows), log.gold[items]), len(log.labels))
    given, known = label[: len(rows)].view(INDEX), label[len(rows) :]
    sizes = len(workers), max(len(labels), 2)
    answers = Answers(start.astype(INDEX), worker.view(INDEX), given, known, *sizes)
    return Part(answers, items, workers, labels)


def choose(log: Log, part: Part, beliefs: Beliefs) -> tuple[Ints, Bools]:
    """The slot of each item's likeliest label, and whether a hash had to pick it."""
    keys = np.zeros(len(part.items), np.uint64)
    if len(part.labels) == 1:
        return beliefs.start[:-1].astype(np.int64), keys > 0
    slot, tie = _likeliest(beliefs, keys)
    if tie.any():
        keys[tie] = tie_keys(log, part.items[tie])
        slot, tie = _likeliest(beliefs, keys)
    return slot, tie


@kernel
def _likeliest(beliefs: Beliefs, keys: Keys) -> tuple[Ints, Bools]:
    """The slot of each item's likeliest label, drawn by its key where there is a tie."""
    chosen, tie = np.empty(len(keys), np.int64), np.empty(len(keys), np.bool_)
    for item in range(len(keys)):
        best, rivals = favourite(beliefs, item)
        tie[item], passed_over = rivals > 1, below(mix(keys[item]), rivals)
        for slot in range(beliefs.start[item], beliefs.start[item + 1]):
            if beliefs.probability[slot] >= beliefs.probability[best] * (1 - CLOSE):
                if passed_over == 0:
                    chosen[item] = slot
                passed_over -= 1
    return chosen, tie

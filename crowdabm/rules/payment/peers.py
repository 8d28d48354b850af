"""Pay without gold: each answer is scored against that of a random peer on the same question."""

import math
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Bools, Floats, Ints, Keys, Values, loop, read_only
from crowdabm.rules.decoding import support_for, tally
from crowdabm.rules.draws import STRIDE, mix
from crowdabm.rules.payment.rule import PaymentRule
from crowdabm.rules.sheets import Sheets

MOST_OPTIONS = 1024
MEMORY = 100
"""Frequencies fade by a factor of e over this many tasks, which steadies small rounds."""


class PeerRule(PaymentRule):
    """Subclass with `name="..."` and write `score`. Workers respond to how their peers play.

    A sheet's share is its mean score, mapped so that the round's lowest possible score is 0 and its
    highest 1. A skip, or an answer with no peer, scores what an even guess does on average.
    """

    _counts: Any = 0.0

    def score(self, agrees: Bools, frequency: Floats) -> Floats:
        """Given whether the peer gave the same label, and that label's share of the answers."""
        raise InputError(f"{type(self).__name__} needs `score`")

    def shares(self, frequency: Values) -> tuple[Floats, Floats]:
        """From (questions, options): the share by whether the peer agrees; and that of a skip."""
        frequency = np.array([frequency, frequency], float)
        agrees = np.zeros(frequency.shape, bool)
        agrees[1] = True
        scores = np.asarray(self.score(agrees, frequency), float)
        if scores.shape != agrees.shape or not np.isfinite(scores).all():
            raise InputError(f"{type(self).__name__}.score must give each answer a finite number")
        shares = scores - scores.min()
        shares /= shares.max() or 1.0
        guessed = shares[0] + frequency[0] * (shares[1] - shares[0])
        return shares, guessed.sum(axis=1) / guessed.shape[1]

    def pay(self, sheets: Sheets) -> Floats:
        bars, counts = _agreement(sheets)
        counts *= sheets.tasks / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        if np.shape(self._counts) != counts.shape:
            self._counts = np.full(counts.shape, 2 / sheets.options)
        self._counts = np.maximum(self._counts * math.exp(-sheets.tasks / MEMORY) + counts, 1e-9)
        shares, if_skipped = self.shares(self._counts / self._counts.sum(axis=1, keepdims=True))
        table = np.concatenate([*shares, if_skipped[:, None].repeat(sheets.options, 1)], 1)
        share, words = np.zeros(len(sheets)), np.empty(len(sheets), np.uint64)
        labels = sheets.votes if sheets.options == 2 else sheets.labels
        given = sheets.votes, labels, sheets.task, sheets.worker, sheets.luck
        _score(given, bars, table, words, share)
        share = np.minimum(share / sheets.questions, 1.0)
        if sheets.asked is not None:  # what was left out has scored as a skip
            asked = sheets.asked[: sheets.questions]
            share = (len(asked) * share - if_skipped @ ~asked) / asked.sum(axis=0).clip(min=1)
            share = share.clip(0, 1)
        return self.money(share)

    def _is_scored(self, sheets: Sheets) -> Values:
        return sheets.lengths.take(sheets.pattern) > len(sheets.gold) * sheets.has_gold


class Agreement(PeerRule, name="agreement"):
    """1 if the peer gave the same label (von Ahn and Dabbish 2004)."""

    def score(self, agrees: Bools, frequency: Floats) -> Floats:
        return agrees.astype(float)


class PeerTruth(PeerRule, name="peer_truth"):
    """Agreement over the label's frequency (Radanovic, Faltings and Jurca 2016).

    No label counts as rarer than a tenth of an even share, or it would take up the whole range.
    """

    def score(self, agrees: Bools, frequency: Floats) -> Floats:
        return agrees / frequency.clip(0.1 / frequency.shape[-1])


class Correlated(PeerRule, name="correlated"):
    """Agreement, less the chance of it with an answer to another task (Dasgupta and Ghosh 2013)."""

    def score(self, agrees: Bools, frequency: Floats) -> Floats:
        return agrees - frequency


def _agreement(sheets: Sheets) -> tuple[Ints, Floats]:
    """The bars of `_score`, and how often each question got each label."""
    ones, places = np.ones(len(sheets)), (sheets.task, sheets.tasks)
    if sheets.options == 2:
        lead = tally(sheets.votes, ones, *places).T[:, None]
        voters: Values = tally(read_only(abs(sheets.votes)), ones, *places).T[:, None]
        alike = np.concatenate([voters - lead, voters + lead], axis=1) / 2
        counts = alike.sum(axis=2)
    else:
        (labels,) = sheets.labels
        alike, _ = support_for(labels, ones, *sheets.by_task, sheets.options)
        voters = np.bincount(sheets.task, labels >= 0).take(sheets.task)
        counts = np.bincount(labels + 1, ones, sheets.options + 1)[None, 1:].astype(float)
    bars = np.where(voters > 1, np.rint(2**16 * (alike - 1) / np.maximum(voters - 1, 1)), -1)
    return bars.reshape(sheets.questions, -1).astype(np.int32, order="C"), counts


@loop
def _score(sheets: Values, bars: Ints, table: Floats, words: Keys, total: Floats) -> None:
    """A bar is the chance in 65,536 that a peer agrees, or -1 where there is none.

    Bars go by label and task, or with more than two options by sheet. `table` has each question's
    shares by label: if the peer differs, if it agrees, and for a skip.
    """
    votes, labels, task, worker, luck = sheets
    options, tasks = table.shape[1] // 3, bars.shape[1] // 2
    for question in range(len(votes)):
        shift = np.uint64(16 * (question % 4))
        if not shift:  # one hash serves four questions
            key = luck + np.uint64(question) * STRIDE
            for sheet in range(len(task)):
                place = np.uint64(task[sheet]) << np.uint64(32) | np.uint64(worker[sheet])
                words[sheet] = mix(key + place)
        for sheet in range(len(task)):
            label = np.uint32(min(max(labels[question, sheet], 0), options - 1))
            bar = bars[question, np.uint64(task[sheet] + tasks * label if options == 2 else sheet)]
            agrees = np.int32(np.uint16(words[sheet] >> shift)) < bar
            outcome = max(np.int64(agrees), 2 * ((votes[question, sheet] == 0) | (bar < 0)))
            total[sheet] += table[question, np.uint32(outcome * options + label)]

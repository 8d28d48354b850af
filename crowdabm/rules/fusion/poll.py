"""A round's weighted answers, and what they say of each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from crowdabm.rules import decoding
from crowdabm.rules.arrays import Floats, Ints, Keys, Values, loop
from crowdabm.rules.codebook import Codebook, bits
from crowdabm.rules.sheets import Sheets

CELLS = 2**16
"""Scores that are in memory at once."""


class Hint(NamedTuple):
    """With more than two options, an answer speaks for or against those that it did not give."""

    table: Floats
    """(rows, classes): log-likelihoods."""
    row: Ints
    """By sheet."""
    scale: Floats
    """By sheet."""


@dataclass(slots=True)
class Poll:
    sheets: Sheets
    ballots: Values
    """Votes, or with more than two options, labels."""
    weights: Floats
    """One per sheet, or one per answer."""
    hints: Sequence[Hint] = ()
    prior: Floats | None = None
    """The logarithms of the classes' shares, unless they are taken to be even."""
    _lean: Floats | None = None

    @property
    def codebook(self) -> Codebook:
        return self.sheets.codebook or bits(2**self.sheets.questions)

    @property
    def lean(self) -> Floats:
        """(tasks, questions): the weight for yes, less that for no."""
        if self._lean is None:
            sheets = self.sheets
            self._lean = decoding.tally(self.ballots, self.weights, sheets.task, sheets.tasks)
        return self._lean

    def decide(self, decode: str, ties: Keys) -> Ints:
        """Each task's class."""
        sheets, book = self.sheets, self.codebook
        if book.options == 2 and decode == "class" and (book.questions > 1 or self.prior is None):
            return decoding.by_class(self.ballots, self.weights, sheets.task, book, ties)
        if self.prior is None and book.is_bits:
            return decoding.by_bit(self.lean, book.classes, ties)
        if self.prior is None and book.options > 2 and not self.hints:
            answers = self.ballots[0], self.weights.ravel(), *sheets.by_task
            return decoding.plurality(*answers, book.options, ties)
        return np.concatenate(
            [decoding.highest_in_rows(self.scores(part), ties[part]) for part in self._parts()]
        )

    def likelihoods(self, tasks: slice) -> Floats:
        """(tasks, classes): with log-odds for weights, the answers' log-chance, less a constant."""
        if self.sheets.options == 2:
            return self.lean[tasks] @ (self.codebook.words.T - 0.5)
        (start, order), labels = self.sheets.by_task, self.ballots[0]
        start = start[tasks.start : tasks.stop + 1]
        scores = np.zeros((len(start) - 1, self.sheets.options))
        _add_weights(scores, start, order, labels, self.weights.ravel())
        for hint in self.hints:
            _add_hint(scores, start, order, labels, hint)
        return scores

    def scores(self, tasks: slice) -> Floats:
        return self.likelihoods(tasks) + (0.0 if self.prior is None else self.prior)

    def chance_of_yes(self, are_log_odds: bool) -> Floats:
        """(tasks, questions), each question alone. Other weights give a share of the vote."""
        if are_log_odds:
            return expit(self.lean.clip(-30, 30))
        places: Any = self.sheets.task, self.sheets.tasks
        voters = decoding.tally(abs(self.ballots), np.ones(len(self.sheets)), *places)
        weight = decoding.tally(abs(self.ballots), abs(self.weights), *places)
        margin = np.divide(self.lean, weight, out=np.zeros_like(weight), where=weight > 0)
        return vote_share(voters * (1 + margin) / 2, voters, 2)

    def confidence(self, are_log_odds: bool) -> Floats:
        """Each task's chance of being in its likeliest class."""
        book = self.codebook
        if book.options > 2 and not are_log_odds:
            return self._leading_share()
        if book.is_bits and book.classes.bit_count() == 1 and self.prior is None:
            yes = self.chance_of_yes(are_log_odds)
            return np.maximum(yes, 1 - yes).prod(axis=1)
        poll = self if are_log_odds else replace(self, _lean=logit(self.chance_of_yes(False)))
        return np.concatenate([softmax(poll.scores(part), 1).max(1) for part in self._parts()])

    def _leading_share(self) -> Floats:
        sheets, weights = self.sheets, self.weights.ravel() * (self.ballots[0] >= 0)
        own, _ = decoding.support_for(self.ballots[0], weights, *sheets.by_task, sheets.options)
        most = np.zeros(sheets.tasks)
        np.maximum.at(most, sheets.task, own)
        voters, weight = (
            np.bincount(sheets.task, x, sheets.tasks) for x in (self.ballots[0] >= 0, abs(weights))
        )
        share = np.divide(most, weight, out=np.zeros_like(most), where=weight > 0)
        return vote_share(voters * np.maximum(share, 1 / sheets.options), voters, sheets.options)

    def _parts(self) -> Iterator[slice]:
        step = max(CELLS // self.codebook.classes, 1)
        return (slice(start, start + step) for start in range(0, self.sheets.tasks, step))


def vote_share(votes: Values, voters: Values, labels: int) -> Floats:
    """The share of the vote, with one more vote spread over all the labels."""
    return (votes + 1 / max(labels, 2)) / (voters + 1)


@loop
def _add_weights(scores: Floats, start: Ints, order: Ints, labels: Ints, weights: Floats) -> None:
    for task in range(len(scores)):
        for place in range(start[task], start[task + 1]):
            sheet = order[np.uint64(place)]
            label = labels[sheet]
            scores[task, np.uint32(max(label, 0))] += weights[sheet] * (label >= 0)


@loop
def _add_hint(scores: Floats, start: Ints, order: Ints, labels: Ints, hint: Hint) -> None:
    table, rows, scales = hint
    for task in range(len(scores)):
        for place in range(start[task], start[task + 1]):
            sheet = order[np.uint64(place)]
            if labels[sheet] >= 0:
                row, scale = np.uint32(rows[sheet]), scales[sheet]
                for option in range(scores.shape[1]):
                    scores[task, option] += scale * table[row, option]

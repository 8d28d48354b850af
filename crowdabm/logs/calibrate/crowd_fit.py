"""A fitted crowd, and the answers that it gives."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowdabm.logs.calibrate.spreads import Spread
from crowdabm.rules.arrays import Floats, Ints, Values

KINDS = ("honest", "guessers", "mimics", "skippers")


class Leaning(NamedTuple):
    """The honest workers who lean this much."""

    lean: float
    share: float
    accuracy: Spread
    """On the easiest questions, when they do not lean."""
    favourites: Floats
    """Each label's share."""


@dataclass(frozen=True)
class CrowdFit:
    """Workers count by their share of the responses, since a market gives them equal shares."""

    shares: Floats
    """Of each of the `KINDS`."""
    honest: tuple[Leaning, ...]
    skip: Spread
    difficulty: Spread | None
    """None where no question has the two answers that it takes to tell."""
    gold_difficulty: Spread | None
    priors: Floats
    confusion: Floats | None
    """(true, given): the shares of the wrong answers, unless they are even."""

    @property
    def options(self) -> int:
        return len(self.priors)

    @property
    def questions(self) -> Spread:
        """The difficulty that the market is given."""
        return self.difficulty or Spread(np.zeros(1), np.ones(1))

    @property
    def answering(self) -> Floats:
        """The share of all responses that are answers from each kind."""
        return self.shares * [1 - self.skip.mean, 1, 1 - self.skip.mean, 0]

    @property
    def trying(self) -> float:
        """The share of the answers that are honest workers'."""
        return self.answering[0] / self.answering.sum()

    @property
    def accuracy(self) -> Spread:
        """Of all honest workers, as in `Leaning`."""
        parts = [(each.accuracy.values, each.share * each.accuracy.weights) for each in self.honest]
        return Spread.of(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def leaning(self) -> Floats:
        """By label: the share of honest answers that are given for its being the favourite."""
        clarity = abs(1 - self.questions.values) @ self.questions.weights
        unsure = [1 - clarity * self._skill(g).clip(0) @ g.accuracy.weights for g in self.honest]
        return np.array(unsure) @ [g.share * g.lean * g.favourites for g in self.honest]

    @property
    def records(self) -> Spread:
        """The long-run share right of an answer's author, over all questions. Spammers are last."""
        difficulty, weights = self.questions
        values = [self._right(each, difficulty) @ weights for each in self.honest]
        shares = np.append(self.trying * self.accuracy.weights, 1 - self.trying)
        return Spread.of(np.concatenate([*values, [1 / self.options]]), shares)

    def share_right(self, difficulty: Floats) -> Floats:
        """Of the answers to such questions."""
        parts = [g.share * g.accuracy.weights @ self._right(g, difficulty) for g in self.honest]
        honest = np.sum(parts, axis=0)
        return self.trying * honest + (1 - self.trying) / self.options

    def label_chances(self, truth: int, decoy: int, difficulty: Floats) -> Floats:
        """(difficulties, labels): the chance that a response is each label."""
        guess = self.mistakes(truth) * (1 - 1 / self.options)
        guess[truth] = 1 / self.options
        pointed = np.arange(self.options) == np.where(difficulty > 1, decoy, truth)[:, None]
        clarity, honest = abs(1 - difficulty)[:, None], 0.0
        for each in self.honest:
            skill, weights = self._skill(each), each.accuracy.weights
            knowing, erring = (clarity * (x @ weights) for x in (skill.clip(0), skill.clip(max=0)))
            honest += each.share * _mixed(
                each.lean, knowing, erring, pointed, guess, each.favourites
            )
        return (self.answering[0] * honest + self.answering[1:].sum() / self.options).clip(0)

    def mistakes(self, truth: int) -> Floats:
        if self.confusion is not None:
            return self.confusion[truth].copy()
        return (np.arange(self.options) != truth) / (self.options - 1)

    def with_accuracy(self, change: Values) -> CrowdFit:
        """`change` maps an array of accuracies to new ones."""
        honest = []
        for each in self.honest:
            values, weights = each.accuracy
            honest.append(each._replace(accuracy=Spread(change(values).clip(0, 1), weights)))
        return replace(self, honest=tuple(honest))

    def _skill(self, group: Leaning) -> Floats:
        """The chance of knowing the easiest questions, or below 0 for one worse than a guess."""
        return (group.accuracy.values * self.options - 1) / (self.options - 1)

    def _right(self, group: Leaning, difficulty: Floats) -> Floats:
        """(accuracies, difficulties)."""
        skill = np.outer(self._skill(group), abs(1 - difficulty))
        chances = difficulty <= 1, 1 / self.options, group.favourites @ self.priors
        return _mixed(group.lean, skill.clip(0), skill.clip(max=0), *chances)


def _mixed(
    lean: float, knowing: Floats, erring: Floats, pointed: Values, guess: Values, liked: Values
) -> Values:
    """A label's chance, given the parts of skill × clarity that lie above and below 0."""
    unknowing = (1 - knowing) * guess + erring * (pointed - guess)
    return knowing * pointed + (1 - lean) * unknowing + lean * (1 - knowing) * liked


def confusion_of(mistakes: Values) -> Floats:
    """Counts of wrong answers as shares, with one more in each row spread over the labels."""
    rows = (mistakes + 1 / (len(mistakes) - 1)) * (1 - np.eye(len(mistakes)))
    return rows / rows.sum(axis=1, keepdims=True)


def quantiles(shares: Floats, places: Floats) -> Ints:
    """The outcomes at these places, from 0 to 1, along the shares."""
    return (shares.cumsum() / shares.sum()).searchsorted(places).clip(max=len(shares) - 1)

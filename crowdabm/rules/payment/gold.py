"""The built-in rules that pay on gold."""

from functools import cached_property

import numpy as np

from crowdabm.rules.arrays import Floats, Marks, loop
from crowdabm.rules.payment.rule import PaymentRule
from crowdabm.rules.settings import Setting


class Multiplicative(PaymentRule, name="multiplicative"):
    """Shah and Zhou's double-or-nothing rule (eq. 3): one wrong answer forfeits the bonus."""

    stakes = PaymentRule.stakes  # the other gold scales gain and loss alike

    @cached_property
    def scores(self) -> Floats:
        """What each gold question contributes, indexed by its mark."""
        return np.array([self.terms.threshold, 1.0, 0.0])

    def share(self, gold: Marks) -> Floats:
        _fold(products := np.empty(gold.shape[1]), self.scores, gold, True)
        return products

    def expected_share(self, chances: Floats) -> Floats:
        return (self.scores @ chances) ** self.gold


class Confidence(Multiplicative, name="confidence"):
    """Shah and Zhou's rule for confidence levels: a bolder level wins more, and loses more."""

    by_level = True

    @cached_property
    def scores(self) -> Floats:
        moves, ties = self.terms.level_thresholds(self.options)
        top = self.options
        a = np.ones(2 * top + 1)
        a[top], a[-top] = 1 / ties[-1], 0.0
        for level in range(top - 1, 0, -1):
            move, tie = moves[level], ties[level - 1]
            bolder = move * a[level + 1] + (1 - move) * a[-level - 1]
            a[level] = ((1 - tie) * bolder - (1 - move)) / (move - tie)
            a[-level] = (1 - tie * a[level]) / (1 - tie)
        return (a / a[top]).clip(0, 1)


class Additive(PaymentRule, name="additive"):
    """The mean over gold of 1 if right, T if skipped and 0 if wrong."""

    stakes = PaymentRule.stakes

    @cached_property
    def scores(self) -> Floats:
        return np.array([self.terms.threshold, 1.0, 0.0])

    def share(self, gold: Marks) -> Floats:
        if not self.gold:  # nothing to hold against the sheet, as in an empty product
            return np.ones(gold.shape[1])
        _fold(sums := np.empty(gold.shape[1]), self.scores, gold, False)
        return sums / self.gold

    def expected_share(self, chances: Floats) -> Floats:
        return self.scores @ chances if self.gold else np.ones(chances.shape[1])


class PerCorrect(Additive, name="per_correct"):
    """The share of gold answered right. A skip earns no more than a mistake."""

    @cached_property
    def scores(self) -> Floats:
        return np.array([0.0, 1.0, 0.0])


class Rejection(PaymentRule, name="rejection"):
    """What platforms do: full pay for a sheet that passes its gold, and otherwise the least."""

    pass_mark = Setting(0.6, "The share of the gold that must be answered right", low=0, high=1)

    def share(self, gold: Marks) -> Floats:
        return 1.0 * ((gold > 0).sum(axis=0) >= self.pass_mark * len(gold) - 1e-9)


class Flat(PaymentRule, name="flat"):
    """The same for every sheet."""

    stakes = PaymentRule.stakes

    def share(self, gold: Marks) -> Floats:
        return np.full(gold.shape[1], self.terms.flat_share)

    def expected_share(self, chances: Floats) -> Floats:
        return np.full(chances.shape[1], self.terms.flat_share)

    @property
    def most(self) -> float:
        return self.money(self.terms.flat_share)


@loop
def _fold(folded: Floats, scores: Floats, gold: Marks, multiply: bool) -> None:
    """Each sheet's product, or sum, of scores."""
    for sheet in range(len(folded)):
        folded[sheet] = multiply
    for question in range(len(gold)):
        for sheet in range(len(folded)):
            score = scores[gold[question, sheet]]
            folded[sheet] = folded[sheet] * score if multiply else folded[sheet] + score

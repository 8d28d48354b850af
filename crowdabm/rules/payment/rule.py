"""Payment rules: what a sheet earns from its gold, and so what is at stake in each answer."""

from itertools import combinations_with_replacement
from math import comb
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats, Marks, Values, all_within
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

PAYMENT_RULES: Registry[type["PaymentRule"]] = Registry("payment rule")


class PaymentRule(Plugin):
    """Subclass with `name="..."` and write `share`. Workers derive their stakes from it."""

    registry = PAYMENT_RULES
    by_level: ClassVar[bool] = False
    """Whether pay depends on confidence levels, which then are the workers' options."""

    def __init__(self, terms: Any, gold: int, levels: int = 1) -> None:
        self.terms = terms
        """The scenario's [payment] table."""
        self.gold = gold
        self.options = levels if self.by_level else 1

    def share(self, gold: Marks) -> Floats:
        """The share of `max - min` that each sheet earns, whatever the order of its gold.

        `gold` is (gold, sheets): +option if right, -option if wrong, 0 for a skip.
        """
        raise InputError(f"{type(self).__name__} needs `share`, or else both `pay` and `stakes`")

    def stakes(self) -> Floats:
        """(gain, loss) per option, against a skip, on a sheet whose other gold is right."""
        if not self.gold:
            return np.zeros((self.options, 2))
        top = self.options
        gold = np.full((self.gold, 2 * top + 1), top, np.int8)
        gold[0] = np.arange(-top, top + 1)
        share = self._checked_share(gold)
        if np.abs(share - self._checked_share(gold[::-1].copy())).max() > 1e-9:
            raise InputError(f"{type(self).__name__}.share may not depend on the gold's order")
        gain, loss = share[top + 1 :] - share[top], share[top] - share[top - 1 :: -1]
        return np.column_stack([gain, loss]).clip(min=0)

    def expected_share(self, chances: Floats) -> Floats:
        """The mean share when each gold question has these chances, as a worker plans on.

        `chances` is (outcomes, workers), indexed like a mark: skip, right by option, and from the
        end, wrong by option.
        """
        marks = [*range(self.options + 1), *range(-self.options, 0)]
        if comb(self.gold + len(marks) - 1, self.gold) > 50_000:
            name = type(self).__name__
            raise InputError(f"effort with this much gold needs {name} to define expected_share")
        gold = np.array([*combinations_with_replacement(marks, self.gold)], np.int8)
        counts = np.array([(gold == mark).sum(axis=1) for mark in marks])
        log_ways = gammaln(self.gold + 1) - gammaln(counts + 1).sum(axis=0)
        return np.exp(np.log(chances.T + 1e-300) @ counts + log_ways) @ self.share(gold.T)

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns. A rule that looks beyond a sheet's gold overrides this."""
        if self.by_level:
            return self.money(self._checked_share(sheets.gold))
        examples = np.sign(sheets.gold.take(sheets.patterns.example, axis=1))
        return sheets.spread(self.money(self._checked_share(examples)))

    def checked_pay(self, sheets: Sheets) -> Floats:
        """`pay`, which must keep to the terms, or a budget would not hold."""
        pay, name = np.asarray(self.pay(sheets), np.float64), type(self).__name__
        if pay.shape != sheets.task.shape:
            raise InputError(f"{name}.pay must return one amount per sheet, not {pay.shape}")
        least, most = self.terms.min, min(self.most, self.terms.max)
        if not all_within(pay, least * (1 - 1e-13), most * (1 + 1e-13)):
            raise InputError(
                f"{name}.pay gave {pay.min():g} to {pay.max():g} a sheet, but payment.min and "
                f"payment.max allow it only {least:g} to {most:g}"
            )
        return pay

    def money(self, share: Values) -> Values:
        return self.terms.min + (self.terms.max - self.terms.min) * share

    @property
    def most(self) -> float:
        """The most that a sheet can earn, which a budget must have in hand for it."""
        return self.terms.max

    def _checked_share(self, gold: Marks) -> Floats:
        share = np.asarray(self.share(gold), np.float64)
        if share.shape != gold.shape[1:] or not all_within(share, 0.0, 1.0):
            raise InputError(f"{type(self).__name__}.share must give each sheet a share in [0, 1]")
        return share

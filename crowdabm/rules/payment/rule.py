"""Payment rules: what a sheet earns from its gold, and so what is at stake in each answer."""

from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln

from crowdabm.errors import InputError
from crowdabm.rules.arrays import Floats, Ints, Marks, Values, all_within
from crowdabm.rules.plugin import Plugin
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

PAYMENT_RULES: Registry[type[PaymentRule]] = Registry("payment rule")
MOST_WAYS = 200_000


def stakes_in(outlook: Floats) -> Floats:
    """(options, 2, ...): gains and losses against a skip, from shares indexed like a mark."""
    top = len(outlook) // 2
    gains, losses = outlook[1 : top + 1] - outlook[0], outlook[0] - outlook[:top:-1]
    return np.stack([gains, losses], axis=1).clip(min=0)


class PaymentRule(Plugin):
    """Subclass with `name="..."` and write `share`. Workers find their best response to it."""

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
        raise InputError(
            f"{type(self).__name__} needs `share`, or else both `pay` and `stakes`; "
            "to pay for agreement, subclass PeerRule"
        )

    def stakes(self) -> Floats:
        """(gain, loss) per option, against a skip, on a sheet whose other gold is right.

        Workers go by this only where a rule `defines` it, which says that the rest of the sheet
        makes no difference to it. Otherwise they work out their own.
        """
        if not self.gold:
            return np.zeros((self.options, 2))
        top = self.options
        gold = np.full((self.gold, 2 * top + 1), top, np.int8)
        gold[0] = np.r_[0 : top + 1, -top:0]
        share = self.checked_share(gold)
        if np.abs(share - self.checked_share(gold[::-1].copy())).max() > 1e-9:
            raise InputError(f"{type(self).__name__}.share may not depend on the gold's order")
        return stakes_in(share)

    def expected_share(self, chances: Floats) -> Floats:
        """The mean share when each question has these chances.

        `chances` is (outcomes, workers), indexed like a mark: skip, right by option, and from the
        end, wrong by option.
        """
        return (
            (chances * self.outlook(chances)).sum(axis=0)
            if self.gold
            else self._without_gold(chances)
        )

    def outlook(self, chances: Floats) -> Floats:
        """(outcomes, workers): the mean share when one gold question has each outcome."""
        counts, shares = self.other_gold
        log_ways = gammaln(self.gold) - gammaln(counts + 1).sum(axis=0)
        step, logs = max(2**22 // len(log_ways), 1), np.log(chances.T + 1e-300)
        parts = np.split(logs, range(step, len(logs), step))
        return np.vstack([np.exp(part @ counts + log_ways) @ shares.T for part in parts]).T

    @cached_property
    def other_gold(self) -> tuple[Ints, Floats]:
        """Every way for all the gold but one to turn out, by how many have each outcome.

        Also the sheet's share, by the outcome of that one. Both are (outcomes, ways).
        """
        marks = np.r_[0 : self.options + 1, -self.options : 0].astype(np.int8)
        if comb(self.gold + len(marks) - 2, self.gold - 1) > MOST_WAYS:
            raise InputError(
                f"{type(self).__name__} has over {MOST_WAYS:,} ways for a sheet's gold to turn "
                "out; use less gold or fewer levels, or define `stakes` and `expected_share`"
            )
        others = np.array([*combinations_with_replacement(marks, self.gold - 1)], np.int8).T
        sheets = (np.vstack([np.full((1, others.shape[1]), mark), others]) for mark in marks)
        counts = np.array([(others == mark).sum(axis=0) for mark in marks])
        return counts, np.array([self.checked_share(gold) for gold in sheets])

    @classmethod
    def defines(cls, method: str) -> bool:
        """Whether it has its own formula for this. A built-in one lapses with a new `share`."""
        classes = cls.__mro__
        own, share = (next(c for c in classes if name in vars(c)) for name in (method, "share"))
        is_users = not own.__module__.startswith("crowdabm.")
        return is_users or (own is not PaymentRule and issubclass(own, share))

    def _without_gold(self, chances: Floats) -> Floats:
        return self.checked_share(np.zeros((0, 1), np.int8)).repeat(chances.shape[1])

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns. A rule that looks beyond a sheet's gold overrides this."""
        if self.by_level:
            return self.money(self.checked_share(sheets.gold))
        examples = sheets.gold.take(sheets.patterns.example, axis=1)
        examples = np.sign(examples) if sheets.levels > 1 else examples
        return sheets.spread(self.money(self.checked_share(examples)))

    def checked_pay(self, sheets: Sheets) -> Floats:
        """`pay`, which must keep to the terms for a budget to hold. A short sheet gets its part."""
        pay, name = np.asarray(self.pay(sheets), np.float64), type(self).__name__
        if pay.shape != sheets.task.shape:
            raise InputError(f"{name}.pay must return one amount per sheet, not {pay.shape}")
        least, most = self.terms.min, min(self.most, self.terms.max)
        if not all_within(pay, least * (1 - 1e-13), most * (1 + 1e-13)):
            raise InputError(
                f"{name}.pay gave {pay.min():g} to {pay.max():g} a sheet, but payment.min and "
                f"payment.max allow it only {least:g} to {most:g}"
            )
        if sheets.sizes is None:
            return pay
        return np.where(self._is_scored(sheets), pay, most) * sheets.sizes

    def _is_scored(self, sheets: Sheets) -> Values:
        """Which short sheets have what the rule pays on. The others earn the most."""
        return sheets.has_gold if self.gold else True

    def money(self, share: Values) -> Values:
        return self.terms.min + (self.terms.max - self.terms.min) * share

    @property
    def most(self) -> float:
        """The most that a sheet can earn, which a budget must have in hand for it."""
        return self.terms.max

    def checked_share(self, gold: Marks) -> Floats:
        share = np.asarray(self.share(gold), np.float64)
        if share.shape != gold.shape[1:] or not all_within(share, 0.0, 1.0):
            raise InputError(f"{type(self).__name__}.share must give each sheet a share in [0, 1]")
        return share

"""Payment rules: what a sheet earns from its gold, and so what is at stake in each answer."""

from typing import Any, ClassVar

import numpy as np

from crowdabm.rules.arrays import Floats, Marks
from crowdabm.rules.registry import Registry
from crowdabm.rules.sheets import Sheets

PAYMENT_RULES: Registry[type["PaymentRule"]] = Registry("payment rule")


class PaymentRule:
    """Subclass with `name="..."` and write `share`. Workers derive their stakes from it."""

    by_level: ClassVar[bool] = False
    """Whether pay depends on confidence levels, which then are the workers' options."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        PAYMENT_RULES.add(name, cls)

    def __init__(self, terms: Any, gold: int, levels: int = 1) -> None:
        self.terms = terms
        """The scenario's [payment] table."""
        self.gold = gold
        self.options = levels if self.by_level else 1

    def share(self, gold: Marks) -> Floats:
        """The share of `max - min` that each sheet earns, whatever the order of its gold.

        `gold` is (gold, sheets): +option if right, -option if wrong, 0 for a skip.
        """
        raise NotImplementedError

    def stakes(self) -> Floats:
        """(gain, loss) per option, against a skip, on a sheet whose other gold is right."""
        if not self.gold:
            return np.zeros((self.options, 2))
        top = self.options
        gold = np.full((self.gold, 2 * top + 1), top, np.int8)
        gold[0] = np.arange(-top, top + 1)
        share = self.share(gold)
        gain, loss = share[top + 1 :] - share[top], share[top] - share[top - 1 :: -1]
        return np.column_stack([gain, loss]).clip(min=0)

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns."""
        if self.by_level:
            return self._money(sheets.gold)
        examples = sheets.gold.take(sheets.patterns.example, axis=1)
        return sheets.spread(self._money(np.sign(examples)))

    def _money(self, gold: Marks) -> Floats:
        return self.terms.min + (self.terms.max - self.terms.min) * self.share(gold)


class Multiplicative(PaymentRule, name="multiplicative"):
    """Shah and Zhou's double-or-nothing rule (eq. 3): one wrong answer forfeits the bonus."""

    def share(self, gold: Marks) -> Floats:
        skip_right_wrong = np.array([self.terms.threshold, 1.0, 0.0])
        return skip_right_wrong.take(gold).prod(axis=0)

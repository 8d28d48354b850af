"""Can these terms be gamed? What each strategy pays, and what would make honest work pay best."""

from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import ClassVar

import pandas as pd

from crowdabm.experiments.earnings import TRIAL, Remedy, earnings, golds_to_try, remedies
from crowdabm.results.display import money
from crowdabm.rules.payment import PAYMENT_RULES, PeerRule
from crowdabm.scenario.schema import Scenario, checked

WAYS = {
    "honest": "honest work",
    "rational": "honest work with a rational worker's cut-off",
    "guess": "guessing",
    "constant": "giving one answer to everything",
    "skip": "skipping everything",
    "mixed": "guessing at some questions and skipping the rest",
}


class Audit(pd.DataFrame):
    """A row for each strategy, with its `pay` a sheet and `wage` an hour; and what follows."""

    _metadata: ClassVar[list[str]] = ["scenario", "best", "cheat", "gain", "thresholds"]
    scenario: Scenario
    best: str
    """The best-paid strategy, in words."""
    cheat: tuple[str, float]
    """The best way of not looking, in words, and its hourly pay."""
    gain: float
    """What not looking earns an hour beyond honest work, counting bans. Above 0, it pays."""
    thresholds: pd.DataFrame
    """Percentiles of t*: as it is `meant`, for rational workers, and as it is `felt`."""

    @property
    def can_be_gamed(self) -> bool:
        return self.gain > 0

    @property
    def verdict(self) -> str:
        honest, way, wage = money(self["wage"]["honest"]), self.cheat[0], money(self.cheat[1])
        bans = ", counting bans" * bool(self.scenario.bans)
        if not self.can_be_gamed:
            return f"Honest work pays best{bans}: {honest} an hour, and {way} {wage}."
        return (
            f"These terms can be gamed: {way} pays {wage} an hour, and honest work "
            f"{honest}. A cheat gains {money(self.gain)} an hour{bans}."
        )

    @cached_property
    def remedies(self) -> list[Remedy]:
        """The least changes that make honest work pay best, each with its hourly pay then.

        They are of one key each, or if none is enough, of several together.
        """
        return list(remedies(self.scenario)) if self.can_be_gamed else []

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        scenario, thresholds = self.scenario, self.thresholds
        if self.best not in (self.cheat[0], "honest work"):
            yield f"The best strategy is {self.best}."
        if thresholds.any(axis=None):
            (low, felt, high), meant = thresholds["felt"], thresholds["meant"][0.5]
            yield (
                f"A rational worker answers when over {meant:.0%} sure. These workers wait for "
                f"{felt:.0%} at the median, and eight in ten for {low:.0%} to {high:.0%}."
            )
        elif len(thresholds):
            yield "A wrong answer costs nothing, so nobody skips."
        for changes, wage in self.remedies:
            keys = " and ".join(f"{key} = {value:g}" for key, value in changes.items())
            yield f"With {keys}, honest work would pay best, at {money(wage)} an hour."
        if self.remedies:
            yield "Raising payment.min and payment.max in proportion keeps that order."
        elif self.can_be_gamed:
            gold = "".join(f"gold up to {most}, " for most in golds_to_try(scenario)[-1:])
            yield f"No {gold}T or payment.min makes honest work pay best."
        if scenario.schedule or scenario.tuning:
            yield "These are the terms that the run starts with; it changes them on the way."
        if scenario.buying and scenario.buying.spot_checks < 1:
            yield "These are a proven worker's terms, until its record shows that it has stopped."
        if scenario.gold_pool:
            yield "Gold is taken to be secret. Once it leaks, cheats earn more."
        if issubclass(PAYMENT_RULES[scenario.payment.rule], PeerRule):
            yield "This holds while honest peers work. If enough give one answer, that pays best."

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def __repr__(self) -> str:
        return "\n".join([self.verdict, self.to_string(float_format="{:.4f}".format), *self.notes])


def audit(scenario: Scenario | None = None) -> Audit:
    """What honest work, and each way of not looking, pays under the scenario's terms.

    Honest work is that of a large crowd drawn from the scenario's honest groups. One who does not
    look takes a quarter of the usual time.
    """
    scenario = checked(scenario)
    found, rational = earnings(scenario), earnings(scenario, TRIAL, rational=True)
    if rational.worth["honest"] > 0.75 * found.worth.max():  # or its figures are never shown
        rational = earnings(scenario, rational=True)
    rows = pd.concat([found.table, rational.table.loc[["honest"]].rename({"honest": "rational"})])
    best = (rows["wage"] * rows["kept"]).round(9).idxmax()
    cheat = found.worth.drop("honest").round(9).idxmax()
    named = ["honest", "skip", "guess", "constant"]
    shown = rows.loc[[*named, best]].set_axis([*named, "best"]).rename_axis("strategy")
    result = Audit(shown if scenario.bans else shown.drop(columns="kept"))
    result.scenario, result.gain = scenario, float(-found.lead)
    result.best, result.cheat = WAYS[best], (WAYS[cheat], found.table["wage"][cheat])
    thresholds = pd.DataFrame(
        {"meant": pd.Series(rational.thresholds), "felt": pd.Series(found.thresholds)}
    )
    result.thresholds = thresholds.quantile([0.1, 0.5, 0.9]).dropna()
    return result

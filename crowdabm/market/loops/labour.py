"""Labour supply: who comes, who stays, and what it earns them."""

from typing import TYPE_CHECKING

import numpy as np

from crowdabm.market.crowd import Gains
from crowdabm.market.loops.base import Loop, Work
from crowdabm.market.scoring import ratio
from crowdabm.rules import draws
from crowdabm.rules.arrays import Bools, Floats, Values

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket


class Arrivals(Loop):
    table = "arrivals"

    @property
    def may_bring_workers(self) -> bool:
        return True

    def advance(self, work: Work | None) -> dict[str, float]:
        before = len(self.crowd)
        for name, group in self.model.settings.crowd.items():
            if group.arrivals:
                stream = draws.key(self.model.run_seed, "arrivals", name, self.model.round)
                self.crowd.recruit(name, np.random.default_rng(stream).poisson(group.arrivals))
        return {"arrivals": len(self.crowd) - before}


class LabourSupply(Loop):
    """A worker expects a pay per sheet, and works while it covers the time that a sheet takes."""

    table = "labour"

    def __init__(self, model: "CrowdMarket") -> None:
        super().__init__(model)
        self._gains = Gains(self.crowd, ("sheets", "earnings"))
        self._founders = len(self.crowd)
        self._going_share = 1.0
        """The last round's mean pay per sheet, as a share of max - min."""

    @property
    def may_bring_workers(self) -> bool:
        would_come = self.crowd["allowed"] & self._worth_it(self._going_pay)
        return self.settings.hearsay > 0 and bool(would_come.any())

    @property
    def _going_pay(self) -> float:
        return self.model.requester.payment.money(self._going_share)

    def advance(self, work: Work | None) -> dict[str, float]:
        sheets, earnings = self._gains.take()
        figures = self._measure(work, earnings[sheets > 0]) if work else {}
        terms = self.model.settings.payment
        if work and terms.max > terms.min:
            self._going_share = (work.pay.mean() - terms.min) / (terms.max - terms.min)
        self._learn(sheets, earnings)
        self._come_and_go()
        return figures

    def stop(self) -> None:
        self.crowd.write("active", slice(len(self.crowd)), self.crowd["allowed"])

    def _learn(self, sheets: Floats, earnings: Floats) -> None:
        """From one's own pay while working; from hearsay when absent or newly arrived."""
        crowd, settings = self.crowd, self.settings
        crowd.state("expected_pay"), crowd.state("informed")
        expected, informed = crowd["expected_pay"], crowd["informed"]
        worked = sheets > 0
        rate = np.where(informed[worked], settings.learning, 1.0)
        expected[worked] += rate * (earnings[worked] / sheets[worked] - expected[worked])
        hears = ~crowd["active"] & (self.luck(crowd["key"], "hearsay") < settings.hearsay)
        hears[self._founders :] |= ~worked[self._founders :] & (informed[self._founders :] == 0)
        expected[hears] = self._going_pay
        informed[worked | hears] = 1

    def _come_and_go(self) -> None:
        crowd = self.crowd
        if turnover := self.settings.turnover:
            leaves = crowd["present"] & (self.luck(crowd["key"], "turnover") < turnover)
            for row in np.flatnonzero(leaves):
                crowd.agents[row].remove()
        worth_it = self._worth_it(crowd["expected_pay"])
        active = crowd["allowed"] & np.where(crowd["informed"], worth_it, crowd["active"])
        if (active != crowd["active"]).any():
            crowd.write("active", slice(len(crowd)), active)

    def _worth_it(self, pay: Values) -> Bools:
        """Whether this pay per sheet meets each worker's reservation wage."""
        crowd = self.crowd
        crowd.choices.make()
        hours = self.model.settings.task.hours * crowd["pace"] * crowd["effort"]
        return pay >= crowd["reservation_wage"] * hours * (1 - 1e-12)

    def _measure(self, work: Work, earnings: Floats) -> dict[str, float]:
        return {
            **{
                f"wage_{name}": ratio(sums.pay, sums.hours)
                for name, sums in work.books.groups.items()
            },
            "gini": gini(earnings),
            "no_bonus": np.count_nonzero(work.pay <= self.model.settings.payment.min)
            / len(work.pay),
        }


def gini(amounts: Floats) -> float:
    """Half the mean absolute difference between two amounts, over their mean."""
    count = len(amounts)
    ranks = np.arange(1 - count, count, 2)
    return ratio(float((ranks * np.sort(amounts)).sum()), float(count * amounts.sum()))

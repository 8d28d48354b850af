"""Labour supply: who comes, who stays, and what it earns them."""

import numpy as np

from crowdabm.market.engine.books import Books, ratio
from crowdabm.market.engine.crowd import Crowd
from crowdabm.rules import draws
from crowdabm.rules.arrays import Bools, Floats, Ints, Values
from crowdabm.scenario.optional_tables import Labour


def arrive(crowd: Crowd) -> dict[str, float]:
    before = len(crowd)
    for name, group in crowd.settings.crowd.items():
        if group.arrivals:
            stream = draws.key(crowd.seed, "arrivals", name, crowd.round)
            crowd.recruit(name, np.random.default_rng(stream).poisson(group.arrivals))
    return {"arrivals": len(crowd) - before}


class LabourSupply:
    """A worker expects a pay per sheet, and works while it covers the time that a sheet takes."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd, self._founders = crowd, len(crowd)
        self._going_share = 1.0
        """The last round's mean pay per sheet, as a share of max - min."""

    def may_bring_workers(self, labour: Labour) -> bool:
        rows = self._crowd.present
        would_come = self._crowd.columns["allowed"][rows] & self._worth_it(rows, self._going_pay)
        return labour.hearsay > 0 and bool(would_come.any())

    def advance(self, labour: Labour, books: Books | None) -> dict[str, float]:
        """Act on a round, which has no books if it was idle. Returns figures to log."""
        terms = self._crowd.offer.payment.terms
        if books and terms.max > terms.min:
            self._going_share = (books.pay.mean() - terms.min) / (terms.max - terms.min)
        self._learn(labour)
        self._come_and_go(labour)
        return self._measure(books, terms.min) if books else {}

    def stop(self) -> None:
        rows = self._crowd.present
        self._crowd.write("active", rows, self._crowd.columns["allowed"][rows])

    @property
    def _going_pay(self) -> float:
        return self._crowd.offer.payment.money(self._going_share)

    def _learn(self, labour: Labour) -> None:
        """From one's own pay while working; from hearsay when absent or newly arrived."""
        crowd, rows, worked = self._crowd, self._crowd.present, self._crowd.outcomes.rows
        expected, informed = crowd.column("expected pay"), crowd.column("is informed", dtype=bool)
        outcome, rate = crowd.outcomes.of(worked), np.where(informed[worked], labour.learning, 1.0)
        expected[worked] += rate * (outcome.earnings / outcome.sheets - expected[worked])
        informed[worked] = True
        absent, new = (
            rows[~crowd.columns["active"][rows]],
            rows[rows.searchsorted(self._founders) :],
        )
        hears = np.append(
            absent[crowd.luck("hearsay", absent) < labour.hearsay], new[~informed[new]]
        )
        expected[hears], informed[hears] = self._going_pay, True

    def _come_and_go(self, labour: Labour) -> None:
        crowd, columns = self._crowd, self._crowd.columns
        if labour.turnover:
            crowd.dismiss(crowd.present[crowd.luck("turnover", crowd.present) < labour.turnover])
        rows = crowd.present
        was_active, worth_it = (
            columns["active"][rows],
            self._worth_it(rows, columns["expected pay"][rows]),
        )
        active = columns["allowed"][rows] & np.where(
            columns["is informed"][rows], worth_it, was_active
        )
        if (active != was_active).any():
            crowd.write("active", rows, active)

    def _worth_it(self, rows: Ints, pay: Values) -> Bools:
        """Whether this pay per sheet meets each worker's reservation wage."""
        self._crowd.plans.settle()
        columns = self._crowd.columns
        hours = self._crowd.offer.task.hours * columns["pace"][rows] * columns["effort"][rows]
        return pay >= columns["reservation_wage"][rows] * hours * (1 - 1e-12)

    def _measure(self, books: Books, least: float) -> dict[str, float]:
        outcomes = self._crowd.outcomes
        return {
            **{f"wage_{name}": ratio(sums.pay, sums.hours) for name, sums in books.groups.items()},
            "gini": gini(outcomes.of(outcomes.rows).earnings),
            "no_bonus": np.count_nonzero(books.pay <= least) / len(books.pay),
        }


def gini(amounts: Floats) -> float:
    """Half the mean absolute difference between two amounts, over their mean."""
    count = len(amounts)
    ranks = np.arange(1 - count, count, 2)
    return ratio(float((ranks * np.sort(amounts)).sum()), float(count * amounts.sum()))

"""Who comes and who stays."""

import numpy as np

from crowdabm.market.engine.books import Books, gini, ratio
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.job import Job
from crowdabm.market.labour.choice import JobChoice
from crowdabm.market.labour.going_pay import GoingPay
from crowdabm.rules import draws
from crowdabm.rules.arrays import Bools, Ints, Values
from crowdabm.scenario.optional_tables import Labour


def arrive(crowd: Crowd) -> dict[str, float]:
    before = len(crowd)
    for name, group in crowd.settings.crowd.items():
        if group.arrivals:
            stream = draws.key(crowd.seed, "arrivals", name, crowd.round)
            crowd.recruit(name, np.random.default_rng(stream).poisson(group.arrivals))
    return {"arrivals": len(crowd) - before}


class LabourSupply:
    """A worker stays while the pay covers its time or, with `labour.choice`, picks a job anew."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd, self._founders = crowd, len(crowd)
        self._going: dict[Job, GoingPay] = {}
        self._choice: JobChoice | None = None

    def follow(self, labour: Labour) -> None:
        crowd = self._crowd
        self._labour = labour
        self._going = {job: self._going.get(job) or GoingPay(job) for job in crowd.jobs}
        self._expected = self._going[crowd.job].expected
        if not labour.choice:
            self._stop_choosing()
        elif not self._choice or self._choice.basis != (labour.choice, labour.weigh_risk):
            self._choice = JobChoice(crowd, labour)

    @property
    def may_bring_workers(self) -> bool:
        rows = self._crowd.present
        allowed = self._crowd.columns["allowed"][rows]
        if self._choice:
            return bool(allowed.any())
        would_come = allowed & self._worth_it(rows, self._expected(rows))
        return self._labour.hearsay > 0 and bool(would_come.any())

    def choose_jobs(self) -> None:
        if self._choice:
            self._choice.choose(self._labour, self._going)

    def learn(self, job: Job, books: Books) -> dict[str, float]:
        """From a job's round. Returns figures to log."""
        self._going[job].learn(self._labour, books)
        outcomes, least = self._crowd.outcomes, job.offer.payment.terms.min
        return {
            **{f"wage_{name}": ratio(sums.pay, sums.hours) for name, sums in books.groups.items()},
            "gini": gini(outcomes.of(outcomes.rows_at(job)).earnings),
            "no_bonus": np.mean(books.pay <= least * books.sizes),
        }

    def come_and_go(self) -> None:
        crowd, labour = self._crowd, self._labour
        if not self._choice:
            self._inform(labour)
        if labour.turnover:
            crowd.dismiss(crowd.present[crowd.luck("turnover", crowd.present) < labour.turnover])
        if not self._choice:
            self._stay_if_worth_it()

    def stop(self) -> None:
        self._stop_choosing()
        rows = self._crowd.present
        self._crowd.write("active", rows, self._crowd.columns["allowed"][rows])

    def _stop_choosing(self) -> None:
        """The main job is again the only one."""
        if self._choice:
            crowd, self._choice = self._crowd, None
            crowd.dismiss(crowd.present[crowd.job.column("shut out", dtype=bool)[crowd.present]])
            crowd.move(crowd.present, 0)

    def _inform(self, labour: Labour) -> None:
        """Those who work keep up with the pay. The absent hear of it by chance."""
        crowd, rows = self._crowd, self._crowd.present
        informed, active = crowd.column("is informed", dtype=bool), crowd.columns["active"][rows]
        knows = active & (informed[rows] | (rows >= self._founders))
        knows[~active] = crowd.luck("hearsay", rows[~active]) < labour.hearsay
        informed[rows[knows]] = informed[crowd.outcomes.rows] = True
        hears = rows[knows | (active & informed[rows])]
        crowd.column("expected pay")[hears] = self._expected(hears)

    def _stay_if_worth_it(self) -> None:
        crowd, columns, rows = self._crowd, self._crowd.columns, self._crowd.present
        was_active, is_informed = columns["active"][rows], columns["is informed"][rows]
        worth_it = self._worth_it(rows, columns["expected pay"][rows])
        active = columns["allowed"][rows] & np.where(is_informed, worth_it, was_active)
        if (active != was_active).any():
            crowd.write("active", rows, active)

    def _worth_it(self, rows: Ints, pay: Values) -> Bools:
        """Whether this pay per sheet meets each worker's reservation wage."""
        self._crowd.plans.settle()
        columns = self._crowd.columns
        hours = self._crowd.offer.task.hours * columns["pace"][rows] * columns["effort"][rows]
        return pay >= columns["reservation_wage"][rows] * hours * (1 - 1e-12)

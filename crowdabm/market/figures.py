"""The built-in figures of a round."""

import numpy as np

from crowdabm.market.engine.books import Books, gini, ratio
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.tasks import Work
from crowdabm.market.requester.agent import Requester
from crowdabm.market.requester.waves import Waves
from crowdabm.market.workers import StrategicWorker
from crowdabm.rules.arrays import Ints
from crowdabm.rules.buying.policy import is_sure
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.sheets import look_up
from crowdabm.scenario.schema import Scenario

CROWDS = [*Estimate._fields, *(f"{figure}_est" for figure in Estimate._fields)]
"""The crowd's figures, as they are and as they are estimated."""
IDLE = {"cost": 0.0, "tasks": 0, "sheets": 0}


def of_work(settings: Scenario, requester: Requester, books: Books) -> dict[str, float]:
    sheets, judges, cost = books.sheets, requester.judges, sum(requester.bill)
    figures = {"cost": cost, "cost_per_task": cost / sheets.tasks}
    for name, group in books.groups.items():
        figures["pay_" + name] = ratio(group.pay, group.sheets)
    for name, group in books.groups.items():
        figures["answered_" + name] = ratio(group.answers, group.wholes * sheets.length)
    figures.update(zip(CROWDS, (*books.truth, *map(float, judges.belief)), strict=True))
    if mixture := judges.second_opinion:
        figures["skippers_mixture"], figures["guessers_mixture"] = map(float, mixture[2:])
    figures["tasks"], figures["sheets"] = sheets.tasks, len(sheets.task)
    figures["honest_wage"] = ratio(books.honest.pay, books.honest.hours)
    figures["spammer_wage"] = ratio(books.spammers.pay, books.spammers.hours)
    figures["spammer_spending"] = ratio(books.spammers.pay, requester.bill.payouts)
    if settings.requester.fee or settings.gold_pool:
        figures |= requester.bill._asdict()
    if settings.labour and (settings.labour.hours or settings.labour.choice):
        figures["hours"] = books.honest.hours + books.spammers.hours
    return figures


def of_buying(crowd: Crowd, waves: Waves, work: Work, labels: dict[str, Ints]) -> dict[str, float]:
    """How it stopped, and how work and pay fell among all the job's workers."""
    sheets, outcome = work.sheets, crowd.outcomes.of(crowd.job.roster.rows)
    sure = is_sure(waves.confidence, waves.terms.confidence)
    right = next(iter(labels.values())) == work.tasks.classes
    asked = int(sheets.lengths @ sheets.patterns.sheets)
    return {
        "sheets_per_task": len(sheets) / sheets.tasks,
        "questions_per_task": asked / sheets.tasks,
        "gold_share": len(sheets.gold) * int(sheets.has_gold.sum()) / asked,
        "sure": sure.mean(),
        "sure_right": ratio(int(right[sure].sum()), int(sure.sum())),
        "busiest": outcome.sheets.max() / outcome.sheets.mean(),
        "work_gini": gini(outcome.sheets),
        "earnings_gini": gini(outcome.earnings),
    }


def of_moving_parts(crowd: Crowd, is_scheduled: bool, has_arrivals: bool) -> dict[str, float]:
    """The settings and head counts that a scenario has set in motion."""
    figures: dict[str, float] = {}
    settings, columns = crowd.settings, crowd.columns
    is_testing = settings.buying and settings.buying.test
    if settings.tuning or is_scheduled:
        figures["threshold"] = crowd.offer.payment.terms.threshold
    if settings.labour or settings.bans or is_scheduled or has_arrivals or is_testing:
        active = crowd.job.roster.group_sizes
        figures["participation"] = ratio(sum(active), len(crowd.present))
        figures.update(zip((f"active_{name}" for name in crowd.groups), active, strict=True))
    if "ploy" in columns:
        figures["shirking"] = _shirking(crowd)
    if settings.effort:
        crowd.plans.settle()
        rows = np.sort(crowd.job.roster.rows)
        efforts = columns["effort"][rows[columns["honest"][rows]]]
        figures["effort"] = ratio(float(efforts.sum()), len(efforts))
    return figures


def _shirking(crowd: Crowd) -> float:
    """Of the active strategic workers."""
    lanes = [rows for cls, rows in crowd.job.roster.lanes if issubclass(cls, StrategicWorker)]
    shirkers = sum(np.count_nonzero(look_up(crowd["ploy"], rows)) for rows in lanes)
    return ratio(float(shirkers), sum(map(len, lanes)))

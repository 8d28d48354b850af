"""The market's own books, which see the truth: classes, who is honest, and what was right."""

import math
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.outcomes import ACCOUNTS, Entries, Totals
from crowdabm.market.engine.tasks import Work
from crowdabm.rules.arrays import Floats, Values
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.sheets import Sheets


class Books(NamedTuple):
    sheets: Sheets
    pay: Floats
    honest: Totals
    spammers: Totals
    groups: dict[str, Totals]
    truth: Estimate
    """The figures that an estimator tries to find."""

    @property
    def sizes(self) -> Values:
        """Each sheet's share of a whole one."""
        return 1.0 if self.sheets.sizes is None else self.sheets.sizes


_accounts_in = itemgetter(*ACCOUNTS)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def gini(amounts: Floats) -> float:
    """Half the mean absolute difference between two amounts, over their mean."""
    count = len(amounts)
    ranks = np.arange(1 - count, count, 2)
    return ratio(float((ranks * np.sort(amounts)).sum()), float(count * amounts.sum()))


def credit(crowd: Crowd, work: Work, pay: Floats) -> Books:
    """Enter a round's work and pay in each worker's accounts, and sum them."""
    sheets = work.sheets
    entries = Entries(work.marks, pay, work.worker, work.span, sheets.sizes, crowd.offer.task.hours)
    crowd.plans.settle()
    crowd.outcomes.enter(entries)
    sums = entries.add_to(_accounts_in(crowd.columns), crowd)
    spammers, honest, *groups = map(Totals._make, sums.tolist())
    skip_rate = 1 - ratio(honest.answers, honest.wholes * sheets.length)
    accuracy = ratio(honest.right_answers, honest.answers)
    truth = Estimate(
        skip_rate, accuracy, spammers.blank / sheets.tasks, spammers.full / sheets.tasks
    )
    if honest.sheets:
        crowd.job.honest_skip_rate = skip_rate
    return Books(sheets, pay, honest, spammers, dict(zip(crowd.groups, groups, strict=True)), truth)

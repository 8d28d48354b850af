"""What a requester offers, as workers see it."""

from typing import NamedTuple

import numpy as np

from crowdabm.market.engine.subject import Subject
from crowdabm.rules.best_response import PeerView, Prospects
from crowdabm.rules.payment import PaymentRule
from crowdabm.rules.shirking import NO_BANS, BanRisk
from crowdabm.scenario.distributions import realise
from crowdabm.scenario.schema import Scenario
from crowdabm.scenario.task import Task

DIFFICULTIES = (np.arange(20) + 0.5) / 20
"""The quantiles of difficulty that workers plan on."""


class Offer(NamedTuple):
    task: Task
    payment: PaymentRule
    """Its `terms` are the [payment] table."""
    prospects: Prospects
    ban_risk: BanRisk
    number: int
    """Goes up whenever the terms of what a sheet can earn change."""

    @classmethod
    def of(
        cls,
        settings: Scenario,
        payment: PaymentRule,
        subject: Subject,
        peers: PeerView | None,
        number: int,
    ) -> Offer:
        task, questions = settings.task, settings.questions
        difficulty = questions.difficulty if questions else 0.0
        if questions and questions.gold_difficulty is not None and not peers:
            difficulty = questions.gold_difficulty
        hardness = np.atleast_1d(realise(difficulty, DIFFICULTIES))
        prospects = Prospects(payment, task.chance, hardness, subject.commonest_on_gold, peers)
        return cls(task, payment, prospects, ban_risk(settings), number)


def ban_risk(settings: Scenario) -> BanRisk:
    if not (bans := settings.bans):
        return NO_BANS
    task, crowd = settings.task, max(settings.population, 1)
    exposure = task.gold * settings.sheets(crowd) / crowd, settings.rounds
    return BanRisk(bans.below, bans.after, *exposure, bans.comeback, bans.honest_comeback)

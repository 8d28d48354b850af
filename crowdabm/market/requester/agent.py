"""The requester: posts tasks, buys sheets, pays for them and fuses their answers."""

import math
from functools import partial
from typing import Any, NamedTuple

import mesa
import numpy as np

from crowdabm.market.engine.assignment import Assignment
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.job import Job
from crowdabm.market.engine.offer import Offer
from crowdabm.market.engine.peer_play import PeerPlay
from crowdabm.market.engine.subject import subject_of
from crowdabm.market.engine.tasks import Tasks, Work, difficulty
from crowdabm.market.keys import guarding_keys
from crowdabm.market.requester.backlog import Backlog, Bidder
from crowdabm.market.requester.bans import BanList
from crowdabm.market.requester.gold import GoldStock
from crowdabm.market.requester.judges import Judges
from crowdabm.market.requester.procurement import Procurement
from crowdabm.market.requester.tuner import Tuner
from crowdabm.market.requester.waves import Waves
from crowdabm.rules import draws
from crowdabm.rules.arrays import Floats, Ints, total
from crowdabm.rules.buying import BUYERS
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.payment import PAYMENT_RULES, PaymentRule, PeerRule
from crowdabm.rules.sheets import Sheets
from crowdabm.scenario import limits
from crowdabm.scenario.payment import Payment
from crowdabm.scenario.schema import Scenario

NOTICED = 0.02
"""The change in what peers make a question worth, as a share, at which workers plan again."""
PATIENCE = 20
"""Until they have done so many sheets each, it takes a change that much larger."""
BURST = 10**7
"""Catching up on a backlog takes a round no further than so many sheets, which bounds memory."""


class Bill(NamedTuple):
    """What a round cost."""

    payouts: float = 0.0
    fees: float = 0.0
    gold_cost: float = 0.0


@guarding_keys
class Requester(mesa.Agent):
    """Sees sheets and gold, never who is a spammer or what a task's class is."""

    def __init__(self, model: Any, job: Job | None = None) -> None:
        super().__init__(model)
        self.job: Job = job or model.crowd.jobs[0]
        self.backlog: Backlog | None = None
        self.bill = Bill()
        self.spent = 0.0
        self.posted = 0
        self.judges = Judges()
        self.search_lengths: dict[int, int] = {}
        """Where the tuner went by the run's length: its tasks, by the rounds that were over."""
        self._crowd: Crowd = model.crowd
        self._task_stream = draws.key(self.job.seed, "tasks")
        self._offer: Any = None
        self._subject: Any = None
        self._peer_play: PeerPlay | None = None
        self._unplanned = 0.0
        self._buying = Procurement(self.job, self.judges)
        self._stock: GoldStock | None = None
        self._tuner: Tuner | None = None
        self._bidder: Bidder | None = None
        self._hands = 1
        """The workers who last came."""
        self._ban_list = BanList(self.job)
        self.follow(self.job.settings)

    @property
    def offer(self) -> Offer:
        return self._offer

    @property
    def payment(self) -> PaymentRule:
        return self._offer.payment

    @property
    def rules(self) -> dict[str, FusionRule]:
        return self.judges.rules

    @property
    def waves(self) -> Waves | None:
        return self._buying.waves

    @property
    def belief(self) -> Estimate:
        """The latest estimate of the crowd."""
        return self.judges.belief

    def follow(self, settings: Scenario) -> None:
        """Take up new settings. A part whose own settings stand keeps what it has learnt."""
        self._settings, policy = settings, settings.requester
        if not self._subject or self._subject.task != settings.task:
            self._subject, self._peer_play = subject_of(settings.task), None
        self.job.settings, hours = settings, settings.labour and settings.labour.hours
        self.backlog = (self.backlog or Backlog()) if hours else None
        self._bidder = (self._bidder or Bidder()) if settings.deadline else None
        self._make_offer(self._scaled_terms())
        self.judges.follow(policy)
        self._buying.follow(BUYERS[policy.buyer])
        self._stock = (self._stock or GoldStock(self.job.seed)) if settings.gold_pool else None
        if not (tuning := settings.tuning):
            self._tuner = None
        elif not self._tuner or self._tuner.tuning != tuning:
            to_come = (settings.rounds - self._crowd.round) * settings.task.per_round
            self._tuner = Tuner(tuning, tuning.tasks or max(math.ceil(to_come / 2), 1))
            if not tuning.tasks:
                self.search_lengths[self._crowd.round] = self._tuner.tasks_left

    @property
    def affordable(self) -> int:
        """Tasks that can be posted this round, even if every sheet earns the most."""
        policy, wanted = self._settings.requester, self._settings.task.per_round
        if self.backlog and self.backlog.size:
            wanted = min(self.backlog.size, max(wanted, BURST // self._sheets_each))
        if policy.budget is None:
            return wanted
        each = self._sheets_each * self.payment.most * (1 + policy.fee)
        in_hand = policy.budget * (1 - 1e-12) - self.spent - self._gold_cost  # less rounding error
        if test := self._buying.test:
            in_hand -= test.size * self.payment.most * (1 + policy.fee)
        if in_hand < each:
            return 0
        return int(min(wanted, in_hand / each)) if each else wanted

    @property
    def expects_comebacks(self) -> bool:
        return self._ban_list.may_return(self._settings.bans)

    def announce(self) -> None:
        """Before workers choose: the job is open while there is money, and new tasks wait."""
        self.job.is_hiring = self.affordable > 0
        if self.backlog and self.job.is_hiring:
            self.backlog.add(self._crowd.round, self._settings.task.per_round)

    def take_on(self) -> int:
        """The tasks for which there is money, and time among the workers who came."""
        hands, labour, buying = len(self.job.roster.rows), self._settings.labour, self._buying
        if not (hands and self.job.is_hiring):
            return 0
        self._hands = hands
        count, hours = self.affordable, labour.hours if labour else None
        buying.plan(self._settings.sheets_each(hands), hours if count else None)
        self._count = count = int(min(count, buying.capacity))
        if count and hours and self.backlog:
            first = min(self._settings.task.hours / hours, 1)
            self.backlog.finish(self._crowd.round, count, buying.capacity, first)
        return count

    def post(self) -> Tasks:
        settings, count, most = self._settings, self._count, self._buying.most
        features: dict[str, Any] = {}
        self.bill = Bill(0.0, 0.0, self._gold_cost)
        if settings.questions:
            hardness = partial(difficulty, settings.task, settings.questions)
            features |= {"clarity": hardness, "misleading": hardness}
        if self._stock and settings.gold_pool:
            features["leaked"] = self._stock.refresh(settings.gold_pool, settings.task)
        limits.check_round(count * most, settings.task.length)
        tasks = Tasks(self._task_stream, self.posted, count, self._subject, most, features)
        self._keys, self.posted = tasks.keys, self.posted + count
        self._buying.open(tasks.keys)
        return tasks

    def buy(self, latest: Sheets | None) -> Assignment | None:
        """The next wave, given the sheets of the last, or None when the buyer has enough."""
        return self._buying.next_wave(latest)

    def pay(self, sheets: Sheets) -> Floats:
        """What each sheet earns."""
        pay = self.payment.checked_pay(sheets)
        payouts = total(pay)
        self.bill = Bill(payouts, payouts * self._settings.requester.fee, self.bill.gold_cost)
        self.spent += sum(self.bill)
        return pay

    def fuse(self, sheets: Sheets) -> dict[str, Ints]:
        """Each task's class, by each rule."""
        self.judges.update(sheets)
        return self.judges.fuse(sheets, self._keys + draws.key("ties"))

    def review(self, sheets: Sheets | None) -> dict[str, float]:
        """After a round, which has no sheets if it was idle: gold leaks, and workers are banned."""
        figures, settings = {}, self._settings
        if self._stock and settings.gold_pool and sheets:
            figures["leaked"] = self._stock.leak(
                settings.gold_pool, self._keys, sheets, self._crowd.round
            )
        if self.waves and sheets:
            self.waves.learn(sheets)
        if test := self._buying.test:
            figures |= test.turn_away()
        if settings.bans:
            figures |= self._ban_list.advance(settings.bans, sheets)
        if self.backlog:
            figures |= self.backlog.close_round()
        return figures

    def tune(self, sheets: Sheets | None) -> dict[str, float]:
        """While the tuner searches, score this round's T and post the next."""
        if not (self._tuner and self._tuner.tasks_left > 0 and sheets):
            return {}
        terms = self.payment.terms
        score, choice = self._tuner.advance(terms.threshold, sheets, self._keys, self.judges)
        if choice != terms.threshold:
            self._make_offer(terms.model_copy(update={"threshold": choice}))
        return {"gold_fused_right": score}

    def bid(self, delay: float) -> dict[str, float]:
        """With a deadline, move the pay by how late the round's tasks were."""
        if not (self._bidder and (deadline := self._settings.deadline)):
            return {}
        figures = {"bid": self._bidder.scale}
        if self.job.is_hiring:
            self._bidder.advance(deadline, delay)
            self._make_offer(self._scaled_terms())
        return figures

    def show_peers(self, work: Work) -> None:
        """Under a peer rule, workers see how the round went, and plan again if it matters."""
        if self._peer_play and isinstance(rule := self.payment, PeerRule):
            self._peer_play.observe(work)
            now, before = np.array([self._peer_play.view(rule), self._offer.prospects.peers])
            self._unplanned += len(work.sheets) / max(len(self._crowd.present), 1)
            noticed = NOTICED * max(1, PATIENCE / self._unplanned)
            if np.ptp(now - before) > noticed * np.ptp(before) or abs(now - before)[0] > noticed:
                self._make_offer(rule.terms)

    def _scaled_terms(self) -> Payment:
        terms, scale = self._settings.payment, self._bidder.scale if self._bidder else 1.0
        scaled = {"min": terms.min * scale, "max": terms.max * scale}
        return terms if scale == 1 else terms.model_copy(update=scaled)

    def _make_offer(self, terms: Payment) -> None:
        task, old = self._settings.task, self._offer
        basis = terms, task.gold, task.confidence_levels
        if old and basis == (old.payment.terms, old.task.gold, old.task.confidence_levels):
            payment, number = old.payment, old.number
        else:
            payment = PAYMENT_RULES[terms.rule].make(terms.plugin_settings, *basis)
            number = old.number + 1 if old else 1
        peers = None
        if isinstance(payment, PeerRule):
            self._peer_play = self._peer_play or PeerPlay(self._subject)
            peers = self._peer_play.view(payment)
        self._offer = Offer.of(self._settings, payment, self._subject, peers, number)
        self.job.offer, self._unplanned = self._offer, 0.0
        self._crowd.plans.forget_at(self.job)

    @property
    def _sheets_each(self) -> int:
        """Where workers choose anew in each round, it goes by those who last came."""
        labour = self._settings.labour
        hands = self._hands if labour and labour.choice else len(self.job.roster.rows)
        return self._settings.sheets_each(hands or 1)

    @property
    def _gold_cost(self) -> float:
        pool = self._settings.gold_pool
        return pool.refresh * pool.price if pool and self._stock and self._stock.is_dealt else 0.0

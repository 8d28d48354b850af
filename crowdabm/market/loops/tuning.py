"""A requester that tunes T from what it can observe."""

from typing import TYPE_CHECKING

import numpy as np

from crowdabm.market.loops.base import Loop, Work
from crowdabm.rules import draws
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.fusion.oracle import Oracle
from crowdabm.rules.peak_search import PeakSearch
from crowdabm.rules.sheets import Sheets, as_votes

if TYPE_CHECKING:
    from crowdabm.market.model import CrowdMarket

CANDIDATES = 91
REHEARSALS = 3
"""The most gold questions that are fused in a round."""


class Tuner(Loop):
    """Scores each round's T by fusing gold as if it were a real question."""

    table = "tuning"

    def __init__(self, model: "CrowdMarket") -> None:
        super().__init__(model)
        self._restart()

    def advance(self, work: Work | None) -> dict[str, float]:
        if self.settings != self._searching_under:
            self._restart()
        if not work or self._tasks_left <= 0:
            return {}
        sheets, settings = work.sheets, self.model.settings
        rehearsals = min(len(sheets.gold), REHEARSALS)
        right = sum(self._rehearse(work, gold) for gold in range(rehearsals))
        trials = rehearsals * sheets.tasks
        self._search.observe(settings.payment.threshold, right, trials)
        self._tasks_left -= sheets.tasks
        choice = self._search.most_promising() if self._tasks_left > 0 else self._search.best()
        if choice != settings.payment.threshold:
            self.model.adopt({"payment.threshold": choice})
        return {"gold_fused_right": right / trials}

    def _restart(self) -> None:
        tuning, scenario = self.settings, self.model.settings
        self._searching_under = tuning
        self._search = PeakSearch(np.linspace(tuning.low, tuning.high, CANDIDATES).round(10))
        remaining = (scenario.rounds - self.model.round) * scenario.task.per_round
        self._tasks_left = tuning.tasks or remaining / 2
        self._understudies: dict[tuple[str, int], FusionRule] = {}

    def _rehearse(self, work: Work, gold: int) -> int:
        """Tasks that get one gold question right when it stands in for their first question.

        The rule is not told that this one is gold, or `bayes` would score on what it was shown.
        """
        sheets, requester, policy = work.sheets, self.model.requester, self.model.settings.requester
        answers = draws.integers(work.task_keys, draws.key("gold", gold), 2)
        votes = np.vstack(
            [as_votes(sheets.gold[gold, None], answers, sheets.task), sheets.votes[1:]]
        )
        others = np.delete(sheets.gold, gold, axis=0)
        rehearsal = Sheets(votes, others, sheets.task, sheets.worker, sheets.tasks, sheets.levels)
        rule = requester.rules[policy.fusion]
        if not isinstance(rule, Oracle):  # a rule that learns must not learn from this
            rule = self._understudies.setdefault((policy.fusion, gold), type(rule)())
        ties = work.task_keys + draws.key("rehearsal", gold)
        labels = rule.fuse(rehearsal, requester.belief, 2**sheets.questions, policy.decode, ties)
        return int(np.count_nonzero(labels % 2 == answers))

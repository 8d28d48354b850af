"""Tuning T from what a requester can observe."""

import numpy as np

from crowdabm.market.requester.judges import Judges
from crowdabm.rules import draws
from crowdabm.rules.arrays import Keys
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.fusion.oracle import Oracle
from crowdabm.rules.peak_search import PeakSearch
from crowdabm.rules.sheets import Sheets, as_votes
from crowdabm.scenario.optional_tables import Tuning

CANDIDATES = 91
REHEARSALS = 3
"""The most gold questions that are fused in a round."""


class Tuner:
    """Scores each round's T by fusing gold as if it were a real question."""

    def __init__(self, tuning: Tuning, tasks: int) -> None:
        self.tuning, self.tasks_left = tuning, tasks
        self._search = PeakSearch(np.linspace(tuning.low, tuning.high, CANDIDATES).round(10))
        self._understudies: dict[tuple[type, int], FusionRule] = {}

    def advance(
        self, threshold: float, sheets: Sheets, keys: Keys, judges: Judges
    ) -> tuple[float, float]:
        """The score of the T that these sheets were filled in under, and the T to post next."""
        rehearsals = min(len(sheets.gold), REHEARSALS)
        right = sum(self._rehearse(sheets, keys, judges, gold) for gold in range(rehearsals))
        trials = rehearsals * sheets.tasks
        self._search.observe(threshold, right, trials)
        self.tasks_left -= sheets.tasks
        choice = self._search.most_promising() if self.tasks_left > 0 else self._search.best()
        return right / trials, choice

    def _rehearse(self, sheets: Sheets, keys: Keys, judges: Judges, gold: int) -> int:
        """Tasks that get one gold question right when it stands in for their first question.

        The rule is not told that this one is gold, or `bayes` would score on what it was shown.
        """
        answers = draws.integers(keys, draws.key("gold", gold), 2)
        first = as_votes(sheets.gold[gold, None], answers, sheets.task)
        votes, others = np.vstack([first, sheets.votes[1:]]), np.delete(sheets.gold, gold, axis=0)
        rehearsal = Sheets(votes, others, sheets.task, sheets.worker, sheets.tasks, sheets.levels)
        rule, policy = judges.in_use, judges.policy
        if not isinstance(rule, Oracle):  # the rule in use must not learn from this
            kept = self._understudies.get(part := (type(rule), gold))
            rule = self._understudies[part] = rule.make(policy.plugin_settings, kept=kept)
            rule.update(rehearsal, judges.belief)
        ties = keys + draws.key("rehearsal", gold)
        labels = rule.fuse(rehearsal, judges.belief, 2**sheets.questions, policy.decode, ties)
        return int(np.count_nonzero(labels % 2 == answers))

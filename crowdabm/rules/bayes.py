"""The bayes rule: the best that can be done with one sheet's skips, gold and confidence."""

import numpy as np
from scipy.special import logit

from crowdabm.rules.arrays import Floats, Ints, Marks, kernel
from crowdabm.rules.decoding import tally
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion import FusionRule
from crowdabm.rules.population import Evidence, Population
from crowdabm.rules.sheets import Sheets


class Bayes(FusionRule, name="bayes"):
    """Weighs an answer by the log-odds that it is right. It never looks at identities."""

    _population: Population | None = None

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        if not self._population or self._population.layout != sheets.layout:
            self._population, self._worth = Population(sheets), _LevelWorth(sheets.levels)
        if len(sheets.gold):
            scored, evidence = sheets, Evidence.on_gold(sheets)
        else:
            scored = _scored_by_agreement(sheets)
            evidence = Evidence(*scored.patterns[:3], scored.patterns.sheets.astype(float))
        kept = self._population.observe(evidence)

        # A sheet's own agreement is no evidence for it: that would count the majority twice.
        answered, right, wrong, _ = evidence
        if scored is not sheets:
            right = wrong = np.zeros_like(answered)
        accuracy = self._population.accuracy(answered, right, wrong)
        if sheets.levels == 1:
            return scored.spread(logit(accuracy))
        self._worth.moments *= kept
        self._worth.learn(
            _count_levels(scored.gold, scored.pattern, len(answered), sheets.levels),
            if_right=self._population.accuracy(answered, (right - 1).clip(min=0), wrong),
            if_wrong=self._population.accuracy(answered, right, (wrong - 1).clip(min=0)),
        )
        return _by_level(logit(self._worth.adjust(accuracy)), scored.pattern, sheets.votes)


class _LevelWorth:
    """For each confidence level, a line from a sheet's accuracy to that of an answer at the level.

    It is fitted to scored answers, each predicted from the rest of its sheet. A ridge holds it
    to the identity, so a level is worth nothing until it has shown otherwise.
    """

    RIDGE = np.diag([30.0, 0.3])

    def __init__(self, levels: int) -> None:
        self.moments = np.zeros((levels, 2, 3))

    def learn(self, counts: Floats, if_right: Floats, if_wrong: Floats) -> None:
        for outcome, predicted in enumerate([if_wrong, if_right]):
            terms = np.column_stack([np.ones(len(predicted)), predicted - 0.7, outcome - predicted])
            self.moments += np.einsum("lp,pi,pj->lij", counts[outcome], terms[:, :2], terms)

    def adjust(self, accuracy: Floats) -> Floats:
        """(levels, patterns): the chance that an answer is right."""
        line = np.linalg.solve(self.moments[..., :2] + self.RIDGE, self.moments[..., 2:])
        return (accuracy + line[:, 0] + line[:, 1] * (accuracy - 0.7)).clip(0.01, 0.99)


def _scored_by_agreement(sheets: Sheets) -> Sheets:
    """With no gold, an answer counts as right where the other sheets' majority shares it."""
    sums = tally(sheets.votes, np.ones(len(sheets)), sheets.task, sheets.tasks)
    others = sums.T.take(sheets.task, axis=1) - np.sign(sheets.votes)
    scores = sheets.votes * np.sign(others).astype(np.int8)
    return Sheets(sheets.votes, scores, sheets.task, sheets.worker, sheets.tasks, sheets.levels)


@kernel
def _count_levels(scores: Marks, pattern: Ints, patterns: int, levels: int) -> Floats:
    """(wrong or right, levels, patterns): how many scored answers there were."""
    counts = np.zeros((2, levels + 1, patterns))
    for row in scores:
        for sheet, score in enumerate(row):
            counts[np.uint8(score > 0), np.uint8(abs(score)), pattern[sheet]] += 1
    return counts[:, 1:]


@kernel
def _by_level(table: Floats, pattern: Ints, votes: Marks) -> Floats:
    weights = np.empty(votes.shape)
    for question in range(len(votes)):
        for sheet in range(len(pattern)):
            level = max(abs(votes[question, sheet]), 1)
            weights[question, sheet] = table[np.uint8(level - 1), pattern[sheet]]
    return weights

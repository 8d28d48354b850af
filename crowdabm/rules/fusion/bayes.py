"""The bayes rule: the best that can be done with one sheet's skips, gold and confidence."""

import math

import numpy as np
from scipy.special import logit

from crowdabm.rules.arrays import Floats, Ints, Marks, kernel
from crowdabm.rules.decoding import leads, support_for, tally
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.estimation.population import Evidence, Population, after_gold
from crowdabm.rules.fusion.class_shares import MEMORY, LearningRule
from crowdabm.rules.fusion.confusion import MOST_OPTIONS, Confusion
from crowdabm.rules.fusion.poll import Poll
from crowdabm.rules.sheets import Sheets

DOUBT = 8.0
"""With no gold, every weight gains this much, over the root of the answers remembered."""


class Bayes(LearningRule, name="bayes"):
    """Weighs an answer by the log-odds that it is right. It never looks at identities."""

    _learnt: _Learnt | None = None
    _confusion: Confusion | None = None
    _pairs = np.zeros(2)
    """Without gold: the `_agreement` of pairs of answers, and their number."""

    def _learn(self, sheets: Sheets) -> None:
        population, worth, lone_gold = self._learnt_of(sheets)
        if len(sheets.gold):
            scored, evidence = sheets, Evidence.on_gold(sheets)
            population = after_gold(population, sheets)
        else:
            scored = _scored_by_agreement(sheets)
            answered = sheets.spread(Evidence.on_gold(sheets).answered)[scored.patterns.example]
            _, right, wrong, count, _ = scored.patterns
            evidence = Evidence(answered, right, wrong, count.astype(float))
            population = population.after(evidence)
        self._learnt, kept = (population, worth, lone_gold), population.kept

        # A sheet's own agreement is no evidence for it: that would count the majority twice.
        answered, right, wrong, _ = evidence
        if scored is not sheets:
            right = wrong = np.zeros_like(answered)
        if len(sheets.gold) == 1:
            lone_gold.learn(sheets, *_split(population, evidence), kept)
        if sheets.levels > 1:
            worth.moments *= kept
            worth.learn(
                _count_levels(scored.gold, scored.pattern, len(answered), sheets.levels),
                if_right=population.accuracy(answered, (right - 1).clip(min=0), wrong),
                if_wrong=population.accuracy(answered, right, (wrong - 1).clip(min=0)),
            )

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        population, worth, lone_gold = self._learnt_of(sheets)
        evidence = Evidence.on_gold(sheets)
        if len(sheets.gold) == 1:
            accuracy = lone_gold.temper(*_split(population, evidence))
        else:
            accuracy = population.accuracy(*evidence[:3])
        if sheets.levels > 1:
            accuracy = worth.adjust(accuracy)
        if sheets.levels > 1 or len(sheets.gold) == 1:
            accuracy = accuracy.clip(0.02 / sheets.options, 0.99)
        weights = logit(accuracy) + math.log(sheets.options - 1)
        if not len(sheets.gold):
            # Agreement cannot show which side is right, so no vote is reversed. Its faint
            # differences count only once they stand out from their sampling error.
            memory = population.memory
            doubt = DOUBT / math.sqrt(1 + memory.sheets @ (memory.right + memory.wrong))
            weights = weights.clip(min=0) + doubt
        if sheets.levels == 1:
            return sheets.spread(weights)
        return _by_level(weights, sheets.pattern, sheets.votes)

    def _refine(self, poll: Poll) -> None:
        sheets = poll.sheets
        if len(sheets.gold) and self._confusion:
            self._confusion.correct(poll)
        elif not len(sheets.gold) and self._pairs[1]:
            # Beside a prior the weights' size matters too, and two answers' agreement shows it.
            insight = math.sqrt(min(max(self._pairs[0] / self._pairs[1], 1e-4), 0.99))
            usual = math.log(1 + sheets.options * insight / (1 - insight))
            poll.weights = poll.weights * (usual / poll.weights.mean())

    def _learn_if_uneven(self, sheets: Sheets) -> bool:
        if not len(sheets.gold):
            ones, answers = np.ones(len(sheets.patterns.sheets)), np.count_nonzero(sheets.votes)
            voters = tally(abs(sheets.votes), np.ones(len(sheets)), sheets.task, sheets.tasks)
            pairs = np.array([_agreement(sheets, ones, ones), np.vdot(voters, voters)]) - answers
            self._pairs = self._pairs * math.exp(-sheets.tasks / MEMORY) + pairs + [0.25, 1]
            return True
        if sheets.options > MOST_OPTIONS:
            return False
        if not self._confusion or self._confusion.options != sheets.options:
            self._confusion = Confusion(sheets.options)
        return self._confusion.observe(sheets)

    def _learnt_of(self, sheets: Sheets) -> _Learnt:
        """What has been learnt holds only for sheets of the same layout."""
        if self._learnt and self._learnt[0].layout == sheets.layout:
            return self._learnt
        return Population(sheets), _LevelWorth(sheets.levels), _LoneGold()


def _split(population: Population, evidence: Evidence) -> tuple[Floats, Floats]:
    """Each pattern's accuracy by its skips alone, and what its gold adds to that."""
    answered, right, wrong, _ = evidence
    by_skips = population.accuracy(answered, 0 * right, 0 * wrong)
    return by_skips, population.accuracy(answered, right, wrong) - by_skips


class _LoneGold:
    """How far to trust a sheet's only gold result.

    One result per sheet gives the crowd's mean accuracy but not its spread: 60% right may be
    workers who are all alike, or experts among liars. The real questions tell them apart, by
    whether the sheets that passed agree more with the rest than those that failed.
    """

    USUAL_TRUST, USUAL_WEIGHT = 0.3, 6.0

    def __init__(self) -> None:
        self._score = self._information = 0.0

    def learn(self, sheets: Sheets, by_skips: Floats, by_gold: Floats, kept: float) -> None:
        rivals, answers = sheets.options - 1, sheets.patterns.answered * sheets.patterns.sheets
        scale = sheets.options / rivals / 2  # to where chance is ½
        edge, by_gold = (by_skips - 1 / sheets.options) * scale, by_gold * scale
        agreement = _agreement(sheets, edge, by_gold) - answers @ (edge * by_gold)  # less its own
        # How far the other sheets' tally leans to the truth, on average.
        others = 1 - sheets.tasks / max(len(sheets), sheets.tasks)
        lean = 2 * others * (answers @ edge**2) / (sheets.tasks * sheets.questions)
        unexplained = agreement - 2 * lean * (answers @ (edge * by_gold))
        precision = 4 * rivals / (1 + 2 * lean * rivals)
        self._score = float(kept * self._score + precision * unexplained)
        self._information *= kept
        self._information += float(precision * 2 * lean * (answers @ by_gold**2))

    def temper(self, by_skips: Floats, by_gold: Floats) -> Floats:
        """Each pattern's accuracy: `by_skips`, plus `by_gold` as agreement bears it out."""
        trust = (self._score + self.USUAL_WEIGHT * self.USUAL_TRUST) / (
            self._information + self.USUAL_WEIGHT
        )
        return by_skips + max(trust, 0.0) * by_gold


def _agreement(sheets: Sheets, one: Floats, other: Floats) -> float:
    """Σ one·other over the pairs of a question's answers: 1 if alike, and 0 on average by luck."""
    one, other, places = sheets.spread(one), sheets.spread(other), (sheets.task, sheets.tasks)
    every = np.vdot(*(tally(sheets.votes, each, *places) for each in (one, other)))
    if sheets.options == 2:
        return float(every)
    alike, _ = support_for(sheets.labels[0], one, *sheets.by_task, sheets.options)
    return float(sheets.options * alike @ other - every) / (sheets.options - 1)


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
        return accuracy + line[:, 0] + line[:, 1] * (accuracy - 0.7)


_Learnt = tuple[Population, _LevelWorth, _LoneGold]


def _scored_by_agreement(sheets: Sheets) -> Sheets:
    """With no gold, an answer counts as right where the other sheets' majority shares it."""
    scores = abs(sheets.votes) * np.sign(leads(sheets) - 1)
    places = sheets.task, sheets.worker, sheets.tasks
    return Sheets(sheets.votes, scores, *places, sheets.levels, asked=sheets.asked)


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

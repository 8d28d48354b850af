"""How common each class is, and the base of the rules that learn it."""

import math

import numpy as np

from crowdabm.rules.arrays import Floats, Keys, loop
from crowdabm.rules.codebook import Codebook
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.poll import Poll
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets

MOST_CLASSES = 1024
"""Past this many, classes are taken to be equally common."""
MEMORY = 20_000
"""Evidence fades by a factor of e over this many tasks."""
LESSON, FIRST_LESSONS = 2**13, 2**19
"""The scores that are studied in a round: usually, and until each class has had 30 tasks."""
_NO_TIES = np.empty(0, np.uint64)


def beyond_luck(chi_square: float, freedom: float) -> float:
    """The share of a departure that is real: 0 unless luck would hardly ever give it."""
    is_clear = chi_square > freedom + 5 * math.sqrt(2 * freedom) + 10
    return 1 - freedom / chi_square if is_clear else 0.0


class ClassShares:
    """Fitted by EM to the recent tasks' answers, and taken as even until they clearly are not."""

    def __init__(self, codebook: Codebook) -> None:
        self.codebook = codebook
        self.prior: Floats | None = None
        self._is_even = codebook.is_bits
        self._counts = np.zeros(codebook.classes)

    def still_even(self, poll: Poll) -> bool:
        """While bits spell every class equally often, there is nothing to fit."""
        if self._is_even:
            _count_spelt(poll.lean, self._counts)
            if _unevenness(self._counts):
                self._is_even, self._counts = False, 0 * self._counts
        return self._is_even

    def observe(self, poll: Poll) -> None:
        counts, tasks, held = self._counts, poll.sheets.tasks, self._counts.sum()
        cells = FIRST_LESSONS if held < 30 * len(counts) else max(LESSON, len(poll.sheets) // 8)
        tasks = min(tasks, cells // len(counts))
        # Early counts rest on early beliefs, so they fade fast at first.
        counts *= min(math.exp(-tasks / MEMORY), held / (held + 0.6 * tasks))
        scores = poll.likelihoods(slice(0, tasks))
        counts += _posteriors(counts, np.exp(scores - scores.max(axis=1, keepdims=True)))
        real = _unevenness(counts)
        shares = real * (counts + 0.5) / (counts + 0.5).sum() + (1 - real) / len(counts)
        self.prior = np.log(shares) if real else None


class LearningRule(FusionRule):
    """Weighs by log-odds, and adds the classes' shares as it learns them."""

    log_odds = True
    _shares: ClassShares | None = None
    _latest: Poll | None = None

    def update(self, sheets: Sheets, estimate: Estimate) -> None:
        self._latest, book = None, sheets.codebook
        self._learn(sheets)
        if not book or book.classes > MOST_CLASSES:
            return
        if not self._shares or self._shares.codebook is not book:
            self._shares = ClassShares(book)
        poll = self.poll(sheets, estimate, _NO_TIES)
        if not self._shares.still_even(poll):
            if self._learn_if_uneven(sheets):
                poll = self.poll(sheets, estimate, _NO_TIES)
            self._shares.observe(poll)
        poll.prior, self._latest = self._shares.prior, poll

    def poll(self, sheets: Sheets, estimate: Estimate, ties: Keys) -> Poll:
        if self._latest and self._latest.sheets is sheets:
            return self._latest
        self._refine(poll := super().poll(sheets, estimate, ties))
        if self._shares and self._shares.codebook is sheets.codebook:
            poll.prior = self._shares.prior
        return poll

    def _learn(self, sheets: Sheets) -> None:
        """What the weights rest on."""
        raise NotImplementedError

    def _learn_if_uneven(self, sheets: Sheets) -> bool:
        """What an even market need not pay for. Returns whether a poll would now differ."""
        return False

    def _refine(self, poll: Poll) -> None:
        """Add what the rule knows beyond its weights."""


@loop
def _count_spelt(lean: Floats, counts: Floats) -> None:
    """Count the classes that the signs of the tallies spell."""
    tasks = len(lean) if len(lean) < LESSON else LESSON
    for word in range(len(counts)):
        counts[word] *= math.exp(-tasks / MEMORY)
    for task in range(tasks):
        word, ties = 0, 0
        for bit in range(lean.shape[1]):
            word, ties = word | (lean[task, bit] > 0) << bit, ties + (lean[task, bit] == 0)
        if word < len(counts):
            counts[word] += not ties


def _unevenness(counts: Floats) -> float:
    total = sum(counts.tolist()) + 1e-9
    return beyond_luck(len(counts) * counts.dot(counts) / total - total, len(counts) - 1)


def _posteriors(counts: Floats, likelihoods: Floats) -> Floats:
    """Their sum over the tasks, under the shares that they and the counts make likeliest."""
    known = shares = counts + 1.0
    total = known.sum() + len(likelihoods)
    for _ in range(50):
        added = shares * (1 / likelihoods.dot(shares)).dot(likelihoods)
        before, shares = shares * (total / shares.sum()), known + added
        if (shares - before).dot(1 - before / shares) < 0.02 * len(counts):
            break
    return added

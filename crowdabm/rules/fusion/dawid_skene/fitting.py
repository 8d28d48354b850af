"""Fits the model, as rich as the answers can bear.

A worker's accuracy on a label is drawn towards its overall accuracy, and that towards the crowd's.
Where workers err together, each label has clear items and hard ones, and the accuracy on each kind
is drawn towards that on the label. The answers set the strength of each pull. Mistakes follow a
worker's own habits in choosing labels, and the crowd's in confusing them.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, kernel
from crowdabm.rules.fusion.dawid_skene import records
from crowdabm.rules.fusion.dawid_skene.answers import UNKNOWN, Answers, Beliefs, shortlist
from crowdabm.rules.fusion.dawid_skene.posterior import CLEAR, HARD, Labels, Model, judge
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, FIELDS, RIGHT, Standing
from crowdabm.rules.fusion.dawid_skene.vote_prior import WEANING, WEIGHT, NoVote, PlainVote

MOST_CELLS = 4_000_000
"""The limit on workers × labels. Past it, the rarest labels share one column."""
HABIT_WEIGHT, MOST_HABIT_WEIGHT = 5.0, 100.0
"""How many of a worker's answers the crowd's habits are worth: per label, and at most."""
USUAL_ITEMS = 10.0
"""The belief that labels and kinds are equally common is worth this many items."""
TOLERANCE, MOST_SWEEPS = 3e-4, 30
SHARED, TRIAL = 1.1, 5
"""The `typical_herd`, after so many sweeps, from which workers are taken to share errors."""
CAMPS = 0.05
"""Or the share of all answers that are only echoes of a herd."""
LIARS = 0.1
"""Kinds start from the vote, which is no guide if this share of the answers is wrong on purpose."""
SWALLOWED = 0.15
"""A hard kind can swallow a label that the crowd leans away from. Kinds are given up if they take
most of a label's items, and this share of all."""
MOMENTUM = 0.9
"""Skewed classes are learnt slowly, so each sweep looks ahead by this share of its step."""
MOST_MIXED = 256
"""The most columns for which the crowd's confusion is learnt."""
MIXUP_WEIGHT = 10.0
"""The belief that a mistake is no likelier than habit makes it is worth this many of each."""
FIRST_PULLS, LEAST_PULLS = np.array([[3.0, 100.0], [1.0, 10.0]])
NO_ONE_ELSE = np.zeros(4)
MADE, EXPECTED, TRUSTED = range(3)
"""Mistakes: those made, those that habit would make, and those made where the label is trusted."""


class Counts(NamedTuple):
    """What answers have shown. Counts add up, so earlier answers can be remembered by them."""

    records: Floats
    cells: Floats
    """(workers, columns, kinds, 2): answers and right answers, by true label."""
    habits: Floats
    """(workers, columns): how often each label is given."""
    items: Floats
    """(labels, kinds)."""
    mistakes: Floats
    """(`MADE` to `TRUSTED`, true column, given column), or empty."""

    @classmethod
    def none(cls, workers: int, labels: int, columns: int) -> Counts:
        mixed = columns * (2 < columns <= MOST_MIXED)
        by_worker = (workers, FIELDS), (workers, columns, 2, 2), (workers, columns)
        return cls._make(map(np.zeros, [*by_worker, (labels, 2), (3, mixed, mixed)]))

    @property
    def own(self) -> tuple[Floats, Floats, Floats]:
        """Those with a row for each worker."""
        return self[:3]

    def having(self, own: Iterable[Floats]) -> Counts:
        return Counts._make([*own, self.items, self.mistakes])


class Past(NamedTuple):
    """What a fit starts from."""

    counts: Counts
    column: Ints
    """Each label's column."""
    others: Floats = NO_ONE_ELSE
    """The `moments` of workers seen before."""
    pulls: Floats = FIRST_PULLS
    has_kinds: bool = False
    is_market: bool = False
    """A market's gold may be balanced, so it does not show how common the labels are. Its early
    beliefs are never revised, so only gold shows which label is taken for which. And its weights
    must be plain log-odds, which the vote's prior would inflate."""

    @classmethod
    def none(cls, answers: Answers) -> Past:
        room, shares = max(MOST_CELLS // answers.workers, 2), _given(answers)
        own = shares > (np.sort(shares)[-room - 1] if len(shares) > room else 0)
        column = np.where(own, own.cumsum() - 1, own.sum()).astype(INDEX)
        return cls(Counts.none(answers.workers, answers.labels, int(column.max()) + 1), column)


class Fit(NamedTuple):
    beliefs: Beliefs
    model: Model
    earned: Counts
    """What these answers add to the past."""


def infer(answers: Answers) -> Fit:
    """The fit that a log can bear: with kinds of item only if its workers share their errors."""
    past = Past.none(answers)
    plain, rich = (_sweeps(answers, past._replace(has_kinds=k), TOLERANCE) for k in (False, True))
    early = _after(plain, TRIAL)
    crowd = early.model.crowd
    is_shared = crowd.typical_herd >= SHARED
    lies = crowd.records[:, ANSWERS] @ (crowd.accuracy < 0.5 / answers.labels)
    # Camps hide from the plain fit, which follows one of them. They show as herds in the other.
    if lies < LIARS * len(answers.label) and (
        _after(rich, 3).model.crowd.herded >= CAMPS / 2 or is_shared
    ):
        fitted = _after(rich, WEANING)
        if (is_shared or fitted.model.crowd.herded >= CAMPS) and not _swallows(fitted, early):
            return fitted
    return _after(chain([early], plain), MOST_SWEEPS)


def _swallows(rich: Fit, plain: Fit) -> bool:
    before, after = plain.beliefs.likeliest(), rich.beliefs.likeliest()
    held, taken = np.bincount(before), np.bincount(before, before != after)
    return bool((taken > np.maximum(held / 2, SWALLOWED * len(before))).any())


def fit(answers: Answers, past: Past, tolerance: float) -> Fit:
    """Infer labels and workers from each other, starting from gold and the past."""
    return _after(_sweeps(answers, past, tolerance), MOST_SWEEPS)


def _after(sweeps: Iterator[Fit], most: int) -> Fit:
    return deque(islice(sweeps, most), maxlen=1)[0]


def _sweeps(answers: Answers, past: Past, tolerance: float) -> Iterator[Fit]:
    """Better and better fits, until the mean answer's accuracy moves by less than `tolerance`.

    They share their arrays, so only the latest is whole.
    """
    known, column, others = past[:3]
    earned = Counts._make(map(np.zeros_like, known))
    _count_habits(answers.worker, answers.label, column, earned.habits)
    labels, usual = _first_labels(answers, past, earned.habits + known.habits)
    beliefs, informs = shortlist(answers, usual), answers.informs()
    is_gold = answers.known != UNKNOWN
    vote = NoVote() if past.is_market else PlainVote(earned.habits.sum(axis=1), usual, len(informs))

    def marked(items: Bools, overall: Floats) -> Floats:
        return records.score(answers, beliefs, labels.accuracy(overall), column, items)

    on_gold = marked(is_gold, records.rated(known.records, others)[2]) if is_gold.any() else 0.0
    crowd = Standing.of(known.records + on_gold, others)
    if crowd.records.any():  # or else the shares of the vote are the best start
        judge(answers, beliefs, np.zeros_like(informs), vote.model(crowd, labels))

    shares = labels.prior
    for sweep in count(1):
        earned = earned._replace(records=marked(informs, crowd.accuracy))
        before, crowd = crowd, Standing.of(known.records + earned.records, others)
        earned.cells[:], earned.items[:], earned.mistakes[:] = 0.0, 0.0, 0.0
        _count(answers, beliefs, informs, past.is_market, column, earned)
        if earned.mistakes.size:
            earned.mistakes[EXPECTED] = _expected_mistakes(labels._replace(cells=earned.cells))
        earlier, shares = shares, _shares(known.items + earned.items)
        labels = labels._replace(
            prior=vote.beyond_lean(shares * (shares / earlier) ** (MOMENTUM * (sweep > 2))),
            cells=known.cells + earned.cells,
            mixups=_mixups(known.mistakes + earned.mistakes),
        )
        model, checked = vote.model(crowd, labels, sweep), earned.records[:, ANSWERS]
        yield Fit(beliefs, model, earned)
        moved = np.abs(crowd.accuracy - before.accuracy) @ checked
        if moved <= tolerance * checked.sum() and model.vote.weight <= WEIGHT:
            return
        pulls = labels.pulls * judge(answers, beliefs, informs, model)
        labels = labels._replace(pulls=np.minimum(np.maximum(pulls, LEAST_PULLS), 1000.0))


def _first_labels(answers: Answers, past: Past, habits: Floats) -> tuple[Labels, Floats]:
    """And each label's share of all the answers."""
    known, column = past[:2]
    given = _given(answers) if habits.shape[1] < answers.labels else np.ones(answers.labels)
    within = given / np.bincount(column, given)[column]
    usual = _shares((np.ones(len(habits)) @ habits)[column] * within)
    by_column = np.bincount(column, usual)
    habits += by_column * min(HABIT_WEIGHT * len(by_column), MOST_HABIT_WEIGHT)
    tables = habits, habits @ np.ones(len(by_column)), known.cells, _mixups(known.mistakes)
    return Labels(_shares(known.items), column, within, *tables, past.pulls, past.has_kinds), usual


def _given(answers: Answers) -> Floats:
    return _shares(np.bincount(answers.label, minlength=answers.labels))


def _shares(counts: Floats | Ints) -> Floats:
    smoothed = counts + max(USUAL_ITEMS / len(counts), 1.0)
    return smoothed / smoothed.sum()


def _mixups(mistakes: Floats) -> Floats:
    """Each pair's ratio is drawn towards that of its given label."""
    made, expected, trusted = mistakes
    if not made.size:
        return made

    def balanced(ratio: Floats) -> Floats:
        """So that it adds no mistakes on any true label."""
        return ratio * (by_true / (np.vecdot(expected, ratio) + 1e-9))[:, None]

    usual, by_true, by_given = np.ones(made.shape), expected.sum(axis=1) + 1e-9, made.sum(axis=0)
    for _ in range(4):
        lack = (by_given + MIXUP_WEIGHT) / ((expected * usual).sum(axis=0) + MIXUP_WEIGHT)
        usual = balanced(usual * lack)
    part = trusted.sum(axis=1, keepdims=True) / (made.sum(axis=1, keepdims=True) + 1e-9)
    ratio = balanced((trusted + MIXUP_WEIGHT) / (part * expected + MIXUP_WEIGHT / usual))
    np.fill_diagonal(ratio, 1.0)
    return ratio


@kernel
def _count_habits(worker: Ints, label: Ints, column: Ints, habits: Floats) -> None:
    for answer in range(len(label)):
        habits[worker[answer], column[label[answer]]] += 1


def _expected_mistakes(labels: Labels) -> Floats:
    """(true column, given column): had each worker's followed its habits."""
    wrong = labels.marks(ANSWERS) - labels.marks(RIGHT)
    wrong *= (wrong > 1e-6) / (labels.habit_totals[:, None] - labels.habits)
    return wrong.T @ labels.habits * (1 - np.eye(wrong.shape[1]))


@kernel
def _count(
    answers: Answers, beliefs: Beliefs, informs: Bools, is_market: bool, columns: Ints, into: Counts
) -> None:
    """Fill the counts that go by true label."""
    (_, cells, _, items, mistakes), has_mistakes = into, into.mistakes.shape[1] > 0
    for item in range(len(answers.known)):
        if not informs[item]:
            continue
        is_gold = answers.known[item] != UNKNOWN
        is_drawn, is_trusted = not (is_market and is_gold), is_gold or not is_market
        for slot in range(beliefs.start[item], beliefs.start[item + 1]):
            label, belief, hard = beliefs.label[slot], beliefs.probability[slot], beliefs.hard[slot]
            column, clear = columns[label], np.float64(belief) - hard
            items[label, CLEAR] += clear * is_drawn
            items[label, HARD] += hard * is_drawn
            for answer in range(answers.start[item], answers.start[item + 1]):
                worker, hit = answers.worker[answer], np.float64(answers.label[answer] == label)
                cells[worker, column, CLEAR, ANSWERS] += clear
                cells[worker, column, CLEAR, RIGHT] += clear * hit
                cells[worker, column, HARD, ANSWERS] += hard
                cells[worker, column, HARD, RIGHT] += hard * hit
                if has_mistakes:
                    given, mistake = columns[answers.label[answer]], belief * (1 - hit)
                    mistakes[MADE, column, given] += mistake
                    mistakes[TRUSTED, column, given] += mistake * is_trusted

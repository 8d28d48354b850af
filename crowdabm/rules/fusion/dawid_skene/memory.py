"""What a requester remembers of each worker, and the weights that follow from it."""

import math

import numpy as np
from scipy.special import logit, rel_entr

from crowdabm.rules.arrays import INDEX, Floats, Ints, Values, kernel, read_only
from crowdabm.rules.fusion.dawid_skene.answers import Answers
from crowdabm.rules.fusion.dawid_skene.fitting import MOST_CELLS, SHARED, Counts, Fit, Past, fit
from crowdabm.rules.fusion.dawid_skene.posterior import Labels
from crowdabm.rules.fusion.dawid_skene.records import ANSWERS, RIGHT, Standing, moments
from crowdabm.rules.fusion.poll import Hint
from crowdabm.rules.sheets import Sheets

MEMORY = 2000
"""A worker's record fades so as to hold at most this many answers."""
LESSON = 300
"""A round is studied for at least this many answers per worker, and until the records are full."""
RECENT = 40
"""The number of latest answers that are watched for a change of behaviour."""
SURPRISE = 6.0
"""The log-likelihood ratio of those answers at which the worker's record is thrown away."""
PRIOR_MEMORY = 1000
"""The prior for newcomers rests on about this many workers."""
CROWD_MEMORY = 50_000
"""What the whole crowd has shown of the labels fades by a factor of e over so many questions."""


class Memory:
    """Tables with a row for each worker. Where they would be too large, labels share a column."""

    def __init__(self, options: int) -> None:
        self.options = options
        columns = np.arange(options, dtype=INDEX)
        self._past = Past(Counts.none(0, options, options), columns, is_market=True)
        self._recent, self._place = np.zeros((0, 2)), np.zeros(0, INDEX)
        self._weights: Floats = np.zeros((0, options))
        """By the label given; NaN for a worker who has not been seen."""
        self._doubts: Floats = np.zeros((0, options))
        """By true label: the log-chance of a mistake, before its label is known."""
        self._voices: Floats = np.zeros(0)
        self._mixups: Floats = np.zeros((0, 0))
        self._newcomer = float(
            logit(Standing.of(self._past.counts.records, self._past.others).mean)
        )

    def weights(self, sheets: Sheets) -> Floats:
        given = sheets.votes if self.options == 2 else sheets.labels
        found = np.empty(given.shape)
        _look_up(self._weights, sheets.worker, given, self._newcomer, found)
        return found

    def hints(self, sheets: Sheets) -> list[Hint]:
        if self._doubts.shape[1] <= 2 or not len(self._doubts):
            return []
        is_known = sheets.worker < len(self._doubts)
        worker = sheets.worker * is_known
        hints = [Hint(self._doubts, worker, is_known.astype(float))]
        if self._mixups.any():
            hints.append(Hint(self._mixups, sheets.labels[0], self._voices[worker]))
        return hints

    def open(self, worker: Ints) -> tuple[Ints, Ints]:
        """The distinct workers, who now all have a row, and each one's place among them."""
        if (rows := int(worker.max()) + 1) > len(self._place):
            self._make_room(max(rows, len(self._place) * 3 // 2))
        present, author = np.empty(len(worker), INDEX), np.empty(len(worker), INDEX)
        present = present[: _renumber(read_only(worker), self._place, present, author)]
        self._place[present] = 0
        return present, author

    def appetite(self, present: Ints) -> float:
        """How many of these workers' answers are worth studying."""
        return np.maximum(MEMORY - self._past.counts.records[present, ANSWERS], LESSON).sum()

    def study(self, answers: Answers, present: Ints, tolerance: float) -> None:
        """`answers` number their workers by place in `present`."""
        counts = self._past.counts
        past = self._past._replace(counts=counts.having(t.take(present, 0) for t in counts.own))
        found = fit(answers, past, tolerance)
        recent = _extend(self._recent.take(present, axis=0), found.earned.records[:, :2], RECENT)
        changed = _surprise(recent, past.counts.records, found.model.crowd) > SURPRISE
        if changed.any():
            for table in past.counts.own:
                table[changed] = 0.0
            found = fit(answers, past, tolerance)
            recent[changed] = found.earned.records[changed, :2]
        self._recent[present] = recent
        self._remember(found, past, present)

    def _remember(self, found: Fit, past: Past, present: Ints) -> None:
        old, new, (crowd, labels, _) = past.counts, found.earned, found.model
        counts, kept = self._past.counts, _kept(old.records, new.records, MEMORY)
        for tables in zip(counts.own, old.own, new.own, strict=True):
            _store(present, kept, *(each.reshape(len(each), -1) for each in tables))
        fading = math.exp(-new.items.sum() / CROWD_MEMORY)
        items, mistakes = fading * old.items + new.items, fading * old.mistakes + new.mistakes
        (others,) = _extend(past.others[None], np.array([moments(crowd.records)]), PRIOR_MEMORY)
        counts, has_kinds = Counts(*counts.own, items, mistakes), crowd.typical_herd >= SHARED
        self._past = Past(counts, past.column, others, labels.pulls, has_kinds, is_market=True)
        self._rate(crowd, labels, present)

    def _rate(self, crowd: Standing, labels: Labels, present: Ints) -> None:
        right, voice = labels.accuracy(crowd.accuracy), 1 / crowd.herd[:, None]
        if self.options == 2:
            odds = right / (1 - right.take([1, 0], axis=1))
        elif right.shape[1] == 1:
            odds = (crowd.accuracy / (1 - crowd.accuracy) * (self.options - 1))[:, None]
        else:
            habit = labels.habits / labels.habit_totals[:, None]
            doubt = (1 - right) / (1 - habit)
            odds, self._doubts[present] = right / habit / doubt, voice * np.log(doubt)
        self._weights[present], self._voices[present] = voice * np.log(odds), voice[:, 0]
        self._mixups = np.log(labels.mixups.T, order="C")
        self._newcomer = float(logit(crowd.mean) + math.log(self.options - 1))

    def _make_room(self, rows: int) -> None:
        def longer(table: Values, fill: float = 0.0) -> Values:
            more = np.full((rows - len(table), *table.shape[1:]), fill, table.dtype)
            return np.concatenate([table, more])

        counts, column = self._past[:2]
        if self._weights.shape[1] > 2 and rows * self.options > MOST_CELLS:
            cells, habits = (each.sum(axis=1, keepdims=True) for each in counts.own[1:])
            counts = counts._replace(cells=cells, habits=habits, mistakes=np.zeros((3, 0, 0)))
            column = 0 * column
            self._weights, self._doubts = self._weights.mean(1, keepdims=True), np.zeros((0, 1))
        counts = counts.having(map(longer, counts.own))
        self._past = self._past._replace(counts=counts, column=column)
        self._recent, self._place = longer(self._recent), longer(self._place)
        self._weights, self._doubts = longer(self._weights, np.nan), longer(self._doubts)
        self._voices = longer(self._voices, 1.0)


@kernel
def _look_up(weights: Floats, worker: Ints, given: Values, otherwise: float, found: Floats) -> None:
    """`given` holds yes/no votes, or else labels."""
    last = weights.shape[1] - 1
    for sheet in range(len(worker)):
        row = worker[sheet]
        is_known = row < len(weights) and weights[row, 0] == weights[row, 0]
        for question in range(len(given)):
            column = INDEX(min(max(given[question, sheet], 0), last))
            found[question, sheet] = weights[row, column] if is_known else otherwise


@kernel
def _renumber(worker: Ints, place: Ints, present: Ints, author: Ints) -> int:
    """`place` is zeroed scratch space. Returns how many are present."""
    found = 0
    for sheet in range(len(worker)):
        if not place[worker[sheet]]:
            present[found], found = worker[sheet], found + 1
            place[worker[sheet]] = found
        author[sheet] = place[worker[sheet]] - 1
    return found


def _kept(old: Floats, new: Floats, limit: float) -> Floats:
    """By row: the share of the old that leaves the first column room for the new."""
    return np.minimum(np.maximum(limit - new[:, 0], 0.0) / np.maximum(old[:, 0], 1e-9), 1.0)


def _extend(old: Floats, new: Floats, limit: float) -> Floats:
    return _kept(old, new, limit)[:, None] * old + new


@kernel
def _store(rows: Ints, kept: Floats, table: Floats, old: Floats, new: Floats) -> None:
    for place in range(len(rows)):
        for field in range(table.shape[1]):
            table[rows[place], field] = kept[place] * old[place, field] + new[place, field]


def _surprise(recent: Floats, past: Floats, crowd: Standing) -> Floats:
    """How much likelier the recent answers are at their own accuracy than at the remembered one."""
    accuracy = (past[:, RIGHT] + crowd.weight * crowd.mean) / (past[:, ANSWERS] + crowd.weight)
    answers, right = recent[:, ANSWERS], recent[:, RIGHT]
    wrong = np.maximum(answers - right, 0.0)
    ratio = rel_entr(right, answers * accuracy) + rel_entr(wrong, answers * (1 - accuracy))
    return ratio * past[:, ANSWERS] / (past[:, ANSWERS] + answers + 1e-9)

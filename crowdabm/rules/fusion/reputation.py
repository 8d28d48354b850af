"""The requester who remembers each worker."""

import numpy as np
from scipy.special import logit, rel_entr

from crowdabm.rules.arrays import INDEX, Floats, Ints, Marks, kernel
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion import labelling
from crowdabm.rules.fusion.answers import UNKNOWN, Answers
from crowdabm.rules.fusion.labelling import Fit
from crowdabm.rules.fusion.records import ANSWERS, FIELDS, RIGHT, USUAL_ACCURACY, Standing, moments
from crowdabm.rules.fusion.rule import FusionRule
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


class Reputation(FusionRule, name="reputation"):
    """The log-odds of each worker's accuracy, learnt from gold and agreement over the rounds.

    Workers who are right and wrong together share one vote.
    """

    log_odds = True

    def __init__(self) -> None:
        self._records = np.zeros((0, FIELDS))
        self._recent = np.zeros((0, 2))
        self._place = np.zeros(0, INDEX)
        self._others = np.zeros(4)
        self._weights = np.zeros(0)
        """By worker; NaN for one who has not been seen."""
        self._newcomer = float(logit(USUAL_ACCURACY))

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return _known_or(self._weights, sheets.worker, self._newcomer)

    def update(self, sheets: Sheets, estimate: Estimate) -> None:
        if not len(sheets):
            return
        self._make_room(int(sheets.worker.max()) + 1)
        present, author = _renumber(sheets.worker, self._place)
        past, recent = self._records[present], self._recent[present]

        wanted = np.maximum(MEMORY - past[:, ANSWERS], LESSON).sum()
        patterns = sheets.patterns
        held = (patterns.answered + patterns.gold_right + patterns.gold_wrong) @ patterns.sheets
        tasks = min(sheets.tasks, int(sheets.tasks * wanted / max(held, 1)) + 1)
        answers = _as_answers(sheets, author, len(present), tasks)

        fit = self._fit(answers, past)
        recent = _extend(recent, fit.earned[:, :2], RECENT)
        changed = _surprise(recent, past, fit.crowd) > SURPRISE
        if changed.any():
            past[changed] = 0.0
            fit = self._fit(answers, past)
            recent[changed] = fit.earned[changed, :2]

        self._records[present], self._recent[present] = _extend(past, fit.earned, MEMORY), recent
        (self._others,) = _extend(
            self._others[None], moments(fit.crowd.records)[None], PRIOR_MEMORY
        )
        self._weights[present] = logit(fit.crowd.accuracy) / fit.crowd.herd
        self._newcomer = float(logit(fit.crowd.mean))

    def _fit(self, answers: Answers, past: Floats) -> Fit:
        return labelling.fit(
            answers, by_label=False, past=past, others=self._others, tolerance=0.01, sweeps=10
        )

    def _make_room(self, workers: int) -> None:
        if (missing := workers - len(self._place)) > 0:
            more = (0, max(missing, len(self._place) // 2))
            self._records = np.pad(self._records, (more, (0, 0)))
            self._recent = np.pad(self._recent, (more, (0, 0)))
            self._place = np.pad(self._place, more)
            self._weights = np.pad(self._weights, more, constant_values=np.nan)


@kernel
def _known_or(table: Floats, index: Ints, otherwise: float) -> Floats:
    values = np.empty(len(index))
    for place, row in enumerate(index):
        values[place] = table[row] if row < len(table) and table[row] == table[row] else otherwise
    return values


@kernel
def _renumber(worker: Ints, place: Ints) -> tuple[Ints, Ints]:
    """The distinct workers, and each sheet's place among them. `place` is zeroed scratch space."""
    present, author, found = np.empty(len(worker), INDEX), np.empty(len(worker), INDEX), 0
    for sheet in range(len(worker)):
        if not place[worker[sheet]]:
            present[found] = worker[sheet]
            found += 1
            place[worker[sheet]] = found
        author[sheet] = place[worker[sheet]] - 1
    for number in present[:found]:
        place[number] = 0
    return present[:found], author


def _as_answers(sheets: Sheets, author: Ints, workers: int, tasks: int) -> Answers:
    """The first `tasks` tasks, an item per question. Label 1 is yes, or on gold, right."""
    known = np.full((sheets.length, tasks), UNKNOWN, np.int32)
    known[sheets.questions :] = 1
    columns = _list_marks(sheets.votes, sheets.gold, sheets.task, author, tasks)
    return Answers.group(*columns, known.ravel(), workers, 2)


@kernel
def _list_marks(
    votes: Marks, gold: Marks, task: Ints, author: Ints, tasks: int
) -> tuple[Ints, Ints, Ints]:
    studied, length = np.flatnonzero(task < tasks), len(votes) + len(gold)
    columns, count = np.empty((3, length * len(studied) + 1), INDEX), 0
    for question in range(length):
        for sheet in studied:
            mark = (
                votes[question, sheet]
                if question < len(votes)
                else gold[question - len(votes), sheet]
            )
            columns[0, count] = question * tasks + task[sheet]
            columns[1, count], columns[2, count] = author[sheet], mark > 0
            count += mark != 0  # a skip is overwritten, which is quicker than a branch
    return columns[0, :count], columns[1, :count], columns[2, :count]


@kernel
def _extend(old: Floats, new: Floats, limit: float) -> Floats:
    """`old + new`, with each old row faded so that the first column stays within `limit`."""
    sums = new.copy()
    for row in range(len(old)):
        kept = min(max(limit - new[row, 0], 0.0) / max(old[row, 0], 1e-9), 1.0)
        for field in range(old.shape[1]):
            sums[row, field] += kept * old[row, field]
    return sums


def _surprise(recent: Floats, past: Floats, crowd: Standing) -> Floats:
    """How much likelier the recent answers are at their own accuracy than at the remembered one."""
    accuracy = (past[:, RIGHT] + crowd.weight * crowd.mean) / (past[:, ANSWERS] + crowd.weight)
    answers, right = recent[:, ANSWERS], recent[:, RIGHT]
    wrong = np.maximum(answers - right, 0.0)
    ratio = rel_entr(right, answers * accuracy) + rel_entr(wrong, answers * (1 - accuracy))
    return ratio * past[:, ANSWERS] / (past[:, ANSWERS] + answers + 1e-9)

"""How each worker has done lately, whichever rule fuses the answers."""

import math

import numpy as np

from crowdabm.rules.arrays import Bools, Floats, Ints, Marks, Values, jitable, kernel
from crowdabm.rules.buying import policy
from crowdabm.rules.sheets import Sheets

ASKED, ANSWERS, RIGHT, LUCK = range(4)
"""`LUCK` is how many of the same answers would be right on other tasks."""
MEMORY = np.array([600, 100])
"""The questions that a worker's record holds: of all, and of gold."""
AGEING = 400
"""Records also fade, by a factor of e while the mean worker does so many sheets."""
MOST_SHEETS = 100
"""Those of one worker that are looked at in a round."""
USUAL_WEIGHT = 8.0
"""How many of a worker's own answers the crowd's mean is worth."""
SHARES_MEMORY = 2000
"""How often each option is right is remembered over about this many tasks."""


class TrackRecords:
    """Accuracy is counted beyond luck, so that giving the commonest answer earns nothing."""

    def __init__(self, options: int) -> None:
        self._options, self._chance = options, 1 / options
        self._table = np.zeros((0, 2, 4))
        """By worker, for all questions and for gold: `ASKED` to `LUCK`."""
        self._counts = np.zeros((0, options))
        """By question, and then for gold: how often each option has been right."""

    def enter(self, sheets: Sheets, chances: Floats, workers: int) -> None:
        """An answer is as right as `Tally.chances` say, and counts as far as they are sure."""
        self._make_room(int(sheets.worker.max()))
        self._table *= math.exp(-len(sheets) / workers / AGEING)
        right = chances.sum(axis=1)
        real = np.column_stack([sheets.tasks - right, right]) if self._options == 2 else right
        counts = np.vstack([real, np.bincount(sheets.gold_truth.ravel(), minlength=self._options)])
        if counts.shape == self._counts.shape:
            counts += self._counts * math.exp(-sheets.tasks / SHARES_MEMORY)
        self._counts, shares = counts, (counts + 5) / (counts + 5).sum(axis=1, keepdims=True)
        answers = sheets.votes, sheets.gold, sheets.chosen, sheets.asked, sheets.task, sheets.worker
        top = np.maximum(chances, 1 - chances) if self._options == 2 else chances.max(axis=0)[None]
        certainty = ((top - self._chance) / (1 - self._chance)) ** 2
        _enter(self._table, *answers, chances, certainty, sheets.gold_truth, shares)

    def merit(self, workers: Ints) -> Floats:
        (asked, _), (answers, gold), (right, gold_right) = self._of(workers)
        usual = _shrunk(right, answers, (1 + self._chance) / 2).mean()
        # A ring agrees with itself, so nobody is rated far above its gold.
        on_gold = _shrunk(gold_right, gold, usual) + 1 / np.sqrt(gold + 1)
        accuracy = np.minimum(_shrunk(right, answers, usual), on_gold)
        answering = (answers + 2) / (asked + 3)
        return policy.merit(accuracy, answers + USUAL_WEIGHT, self._chance, answering)

    def are_proven(self, workers: Ints) -> Bools:
        """Both on gold, and on all questions."""
        _, answers, right = self._of(workers)
        overall, on_gold = policy.is_proven(right, answers, self._chance)
        return overall & on_gold

    def _of(self, workers: Ints) -> tuple[Floats, Floats, Floats]:
        """Each (all or gold, workers): asked, answers, and those right had luck been even."""
        self._make_room(int(workers.max()))
        asked, answers, right, luck = self._table.take(workers, axis=0).T
        insight = (right - luck) / (answers - luck + 1e-9)
        return asked, answers, answers * (self._chance + (1 - self._chance) * insight).clip(0, 1)

    def _make_room(self, row: int) -> None:
        if row >= len(self._table):
            self._table = np.vstack([self._table, np.zeros((row + 1, 2, 4))])


def _shrunk(right: Floats, answers: Floats, usual: float) -> Floats:
    return (right + USUAL_WEIGHT * usual) / (answers + USUAL_WEIGHT)


@kernel
def _enter(
    table: Floats,
    votes: Marks,
    gold: Marks,
    chosen: Ints | None,
    asked: Bools | None,
    task: Ints,
    worker: Ints,
    chances: Floats,
    certainty: Floats,
    truth: Ints,
    shares: Floats,
) -> None:
    """A worker's sheets come in runs. Each run is summed, and the past fades to make it room."""
    real: Values = (0.0, 0.0, 0.0, 0.0)
    known: Values = real
    entered = np.zeros(len(table), np.uint16)
    for sheet, row in enumerate(worker):
        if entered[row] == MOST_SHEETS:
            continue
        index, entered[row] = task[sheet], entered[row] + 1
        for question in range(len(votes)):
            answer = np.float64(votes[question, sheet] != 0)
            if chosen is None:
                label = np.uint32(votes[question, sheet] > 0)
                right = abs(1.0 - label - chances[question, index])
            else:
                label = np.uint32(max(chosen[0, sheet], 0))
                right = chances[label, index]
            shown = 1.0 if asked is None else np.float64(asked[question, sheet])
            part = certainty[question, index]
            real = _added(real, part * shown, part * answer, right, shares[question, label])
        for question in range(len(gold)):
            mark = gold[question, sheet]
            if chosen is None:
                label = np.uint32((mark > 0) == (truth[question, index] > 0))
            else:
                label = np.uint32(max(chosen[1 + question, sheet], 0))
            shown = 1.0 if asked is None else np.float64(asked[-1, sheet])
            known = _added(known, shown, 1.0 * (mark != 0), 1.0 * (mark > 0), shares[-1, label])
        if sheet + 1 == len(worker) or worker[sheet + 1] != row or entered[row] == MOST_SHEETS:
            for kind in range(2):
                room = max(MEMORY[kind] - known[ASKED] - (1 - kind) * real[ASKED], 0.0)
                kept = room / max(table[row, kind, ASKED], room, 1e-9)
                for field in range(4):
                    table[row, kind, field] *= kept
                    table[row, kind, field] += known[field] + (1 - kind) * real[field]
            real = known = (0.0, 0.0, 0.0, 0.0)


@jitable
def _added(sums: Values, asked: float, answer: float, right: float, luck: float) -> Values:
    return sums[0] + asked, sums[1] + answer, sums[2] + answer * right, sums[3] + answer * luck

"""What the waves so far say of each task. A wave costs only its own sheets."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from crowdabm.rules.arrays import Bools, Floats, Ints, Marks, Values, loop, read_only
from crowdabm.rules.buying.caution import Ballots, Caution, odds_factor, trapped
from crowdabm.rules.codebook import Codebook
from crowdabm.rules.fusion.class_shares import MOST_CLASSES
from crowdabm.rules.fusion.counts import CountRule
from crowdabm.rules.fusion.poll import Poll
from crowdabm.rules.fusion.rule import FusionRule
from crowdabm.rules.sheets import Sheets


class Tally:
    def __init__(self, tasks: int, book: Codebook, rule: FusionRule, caution: Caution) -> None:
        self.book, self._rule, self.caution = book, rule, caution
        self.confidence = np.full(tasks, 1 / book.classes)
        """Each task's chance of being in the class that the rule would now pick."""
        width = book.questions if book.options == 2 else book.options
        self.chances = np.full((width, tasks), 1 / book.options)
        """That each question's answer is yes; or with more than two options, each of them."""
        self._scores, self._squares = np.zeros((width, tasks)), np.zeros((book.questions, tasks))
        self._by_the_rest = np.full((book.questions, tasks), 0.5)
        """The chance of yes by the prior and the task's other questions alone."""
        self._ballots: list[Values] = []
        self._weights: list[Floats] = []
        self._prior: Floats | None = None
        self._weight = self._asked = 0.0

    @property
    def usual_weight(self) -> float:
        """The mean for a question that was asked, where a skip has none."""
        return self._weight / max(self._asked, 1)

    def doubt(self) -> Floats:
        """(questions, tasks), of yes/no questions."""
        return np.minimum(self.chances, 1 - self.chances)

    def add(self, poll: Poll) -> Ints:
        """Count a wave. Returns its tasks, whose `confidence` is stale until they are judged."""
        sheets, options, weights = poll.sheets, self.book.options, poll.weights
        weights = weights.reshape(-1, len(sheets))
        if not self._rule.log_odds:  # their unit means nothing, and may change with the wave
            usual = abs(weights).sum() / weights.size or 1
            weights = weights * ((1 + math.log(options - 1)) / usual)
        votes, lean, counted = poll.ballots, self._scores, weights
        if options > 2:
            votes, lean = read_only((poll.ballots >= 0).view(np.int8)), np.empty_like(self._squares)
            for table, row, scale in poll.hints:  # what they add for the label given is weight too
                lead = table[row, poll.ballots[0]] - table.mean(axis=1)[row]
                counted = counted + scale * lead * (options / (options - 1))
        self._ballots.append(poll.ballots)
        self._weights.append(counted)
        self._prior, is_met = poll.prior, np.zeros(sheets.tasks, bool)
        self._weight += _count(votes, counted, sheets.task, lean, self._squares, is_met)
        asked = sheets.asked
        self._asked += votes.size if asked is None else np.count_nonzero(asked[: len(votes)])
        (tasks,) = is_met.nonzero()
        if options > 2:
            own = replace(sheets, task=tasks.searchsorted(sheets.task), tasks=len(tasks))
            poll = replace(poll, sheets=own, weights=weights)
            self._scores[:, tasks] += poll.likelihoods(slice(0, len(tasks))).T
        return tasks

    def judge(self, tasks: Ints) -> None:
        book, caution, prior = self.book, self.caution, self._prior
        if book.options > 2:
            scores = self._scores.take(tasks, axis=1)
            logs = scores * odds_factor(self._squares.take(tasks, axis=1), *caution.worth)
        else:
            known = self._scores, self._squares, caution.worth, caution.traps
            _judge_alone(tasks, known, self.chances, self.confidence)
            is_whole = book.classes.bit_count() == 1 or book.classes > MOST_CLASSES
            if book.is_bits and is_whole and prior is None:  # no question says anything of another
                return
            yes = np.minimum(self.chances.take(tasks, axis=1), 1 - 1e-13)
            scores = book.words @ self._scores.take(tasks, axis=1)
            logs = book.words @ np.log(yes / (1 - yes))
        if prior is not None:
            scores, logs = scores + prior[:, None], logs + prior[:, None]
        chances = np.exp(logs - logs.max(axis=0))
        chances /= chances.sum(axis=0)
        if book.options > 2:
            chances = trapped(chances, caution.traps, book.options)
        self.confidence[tasks] = chances[scores.argmax(axis=0), np.arange(len(tasks))]
        if book.options == 2:
            chances = (book.words.T @ chances).clip(1e-15, 1 - 1e-15)
            for_yes, for_no = chances * (1 - yes), (1 - chances) * yes
            self._by_the_rest[:, tasks] = for_yes / (for_yes + for_no)
        self.chances[:, tasks] = chances

    def teach(self, sheets: Sheets, checked: Bools, keep: bool) -> None:
        """Let the caution study the first tasks, and the gold of the first that are `checked`.

        `sheets` are all that have been added, after any that have only gold.
        """
        book, wanted, weights = self.book, self.caution.appetite, np.concatenate(self._weights, 1)
        first = len(sheets) - weights.shape[1]
        task, worker = sheets.task[first:], sheets.worker[first:]

        tasks = min(sheets.tasks, -(-wanted // book.questions))
        some = np.flatnonzero(task < tasks)
        given = np.concatenate(self._ballots, 1).take(some, axis=1)
        labels = given if book.options > 2 else (given > 0).view(np.int8) - (given == 0)
        real = self._summed(task[some], labels, weights.take(some, axis=1), tasks)

        golden = np.flatnonzero(checked)[: -(-wanted // max(len(sheets.gold), 1))]
        some = np.flatnonzero(checked[task] & (task <= golden.max(initial=0)))
        labels = sheets.labels_of(some + first)[book.questions :]
        weights = weights.take(some, axis=1)
        if not isinstance(self._rule, CountRule):  # a sheet's own may have come from its gold
            weights = _by_other_sheets(weights, sheets.votes.take(some + first, 1), worker[some])
        gold = self._summed(golden.searchsorted(task[some]), labels, weights, len(golden))
        truth = sheets.gold_truth[:, golden].ravel()
        self.caution.study(real, self._otherwise(tasks), gold, truth, keep)

    def _summed(self, task: Ints, labels: Ints, weights: Floats, tasks: int) -> Ballots:
        item = np.arange(len(labels))[:, None] * tasks + task
        return Ballots.of(item, labels, weights, len(labels) * tasks, self.book.options)

    def _otherwise(self, tasks: int) -> Floats:
        """(questions × first tasks, options): their chances, but for the question's own answers."""
        prior = self._prior
        if self.book.options == 2:
            yes = self._by_the_rest[:, :tasks].ravel()
            return np.column_stack([1 - yes, yes])
        return np.tile(softmax(np.zeros(self.book.options) if prior is None else prior), (tasks, 1))


@loop
def _count(
    votes: Marks, weights: Floats, task: Ints, lean: Floats, squares: Floats, is_met: Bools
) -> float:
    """Add to each question's `lean` and `squares`. Returns the weight that was cast."""
    total = 0.0
    for question in range(len(votes)):
        row = question % len(weights)
        for sheet in range(len(task)):
            mark, index = votes[question, sheet], task[sheet]
            vote = weights[row, sheet] * ((mark > 0) - (mark < 0))
            lean[question, index] += vote
            squares[question, index] += vote * vote
            total, is_met[index] = total + abs(vote), True
    return total


@loop
def _judge_alone(tasks: Ints, known: Values, chances: Floats, confidence: Floats) -> None:
    """Each yes/no question by its own answers."""
    lean, squares, worth, traps = known
    for task in tasks:
        confidence[task] = 1.0
        for question in range(len(lean)):
            logs = lean[question, task] * odds_factor(squares[question, task], *worth)
            yes = chances[question, task] = trapped(1 / (1 + math.exp(min(-logs, 30.0))), traps, 2)
            confidence[task] *= max(yes, 1 - yes)


def _by_other_sheets(weights: Floats, votes: Marks, worker: Ints) -> Floats:
    """The mean weight of each sheet's author on the others."""
    own = (weights * (votes != 0)).sum(axis=0), (votes != 0).sum(axis=0)
    sums, answers = (np.bincount(worker, each)[worker] - each for each in own)
    return (sums + own[0].sum() / max(own[1].sum(), 1)) / (answers + 1)

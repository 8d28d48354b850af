"""The requester who remembers each worker."""

import numpy as np

from crowdabm.rules.arrays import INDEX, Floats, Ints, kernel
from crowdabm.rules.estimation import Estimate
from crowdabm.rules.fusion.class_shares import LearningRule
from crowdabm.rules.fusion.dawid_skene.answers import UNKNOWN, Answers
from crowdabm.rules.fusion.dawid_skene.memory import Memory
from crowdabm.rules.fusion.poll import Poll
from crowdabm.rules.sheets import Sheets, look_up

YOUTH = 500_000
"""Without gold, first impressions would stick. So this many of the first answers are kept, and
each time that they have doubled, all is learnt from them afresh."""


class Reputation(LearningRule, name="reputation"):
    """Each worker's accuracy on each label, learnt from gold and agreement over the rounds.

    Workers who are right and wrong together share one vote.
    """

    def __init__(self) -> None:
        self._start_afresh(2)

    def _start_afresh(self, options: int) -> None:
        self._memory = Memory(options)
        self._early: list[Answers] = []
        self._seen = self._studied = 0

    def weigh(self, sheets: Sheets, estimate: Estimate) -> Floats:
        return self._memory_for(sheets).weights(sheets)

    def _refine(self, poll: Poll) -> None:
        poll.hints = self._memory_for(poll.sheets).hints(poll.sheets)

    def _learn(self, sheets: Sheets) -> None:
        if not len(sheets):
            return
        if sheets.options != self._memory.options:
            self._start_afresh(sheets.options)
        present, author = self._memory.open(sheets.worker)
        candidates = np.clip(len(sheets) / sheets.tasks, 4, max(sheets.options, 4))
        wanted = self._memory.appetite(present) * 4 / candidates  # which each add to the cost
        patterns = sheets.patterns
        held = (patterns.answered + patterns.gold_right + patterns.gold_wrong) @ patterns.sheets
        tasks = min(sheets.tasks, int(sheets.tasks * wanted / max(held, 1)) + 1)
        answers = _as_answers(sheets, author, len(present), tasks)
        if not len(sheets.gold) and (every := self._to_study_again(answers, present)):
            self._memory = Memory(sheets.options)
            present, author = self._memory.open(every.worker)
            answers = every._replace(worker=author, workers=len(present))
        self._memory.study(answers, present, tolerance=0.01 if len(sheets.gold) else 0.001)

    def _memory_for(self, sheets: Sheets) -> Memory:
        is_known = sheets.options == self._memory.options
        return self._memory if is_known else Memory(sheets.options)

    def _to_study_again(self, answers: Answers, present: Ints) -> Answers | None:
        """All the answers so far, if it is time."""
        self._seen += len(answers.label)
        if self._seen > YOUTH:
            self._early.clear()
        elif len(answers.label):
            self._early.append(answers._replace(worker=present.take(answers.worker)))
        if not self._early or self._seen <= 2 * self._studied:
            return None
        self._studied = self._seen
        return Answers.joined(self._early) if len(self._early) > 1 else None


def _as_answers(sheets: Sheets, author: Ints, workers: int, tasks: int) -> Answers:
    """The first `tasks` tasks, an item per question."""
    known = np.full((sheets.length, tasks), UNKNOWN, np.int32)
    known[sheets.questions :] = sheets.gold_truth[:, :tasks]
    start, order = sheets.by_task
    studied = order[: start[tasks]]
    labels, starts = sheets.labels_of(studied), np.zeros(known.size + 1, INDEX)
    worker, label = np.empty(labels.size + 1, INDEX), np.empty(labels.size + 1, INDEX)
    author = look_up(author, studied)
    count = _list_answers(labels, start[: tasks + 1], author, starts, worker, label)
    return Answers(starts, worker[:count], label[:count], known.ravel(), workers, sheets.options)


@kernel
def _list_answers(
    labels: Ints, start: Ints, author: Ints, starts: Ints, worker: Ints, label: Ints
) -> int:
    tasks, count = len(start) - 1, 0
    for question in range(len(labels)):
        for task in range(tasks):
            for sheet in range(start[task], start[task + 1]):
                worker[count], label[count] = author[sheet], labels[question, sheet]
                count += labels[question, sheet] >= 0  # overwriting a skip beats a branch
            starts[question * tasks + task + 1] = count
    return count

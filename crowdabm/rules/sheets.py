"""All that a requester sees of a round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, Marks, Values, loop, read_only
from crowdabm.rules.codebook import Codebook, label_type
from crowdabm.rules.draws import STRIDE


class Patterns(NamedTuple):
    """The distinct ways in which a round's sheets were filled in, order and level aside.

    There are few, so what is computed per pattern costs the same for a crowd of any size.
    """

    answered: Ints
    """n: answers to the real questions."""
    gold_right: Ints
    gold_wrong: Ints
    sheets: Ints
    """How many sheets have the pattern."""
    example: Ints
    """One sheet that has it."""


@dataclass
class Sheets:
    """One round's sheets, one per column. Tasks may have different numbers of them."""

    votes: Marks
    """(questions, sheets): +level for yes, -level for no, 0 for a skip.

    With more than two options, any answer is +level, and `labels` says which it is.
    """
    gold: Marks
    """(gold, sheets): +level if right, -level if wrong, 0 for a skip."""
    task: Ints
    """Each sheet's task, from 0 to `tasks` - 1."""
    worker: Ints
    """Each sheet's author: a small number that stays the same from round to round."""
    tasks: int
    levels: int = 1
    codebook: Codebook | None = None
    """How the answers spell a class. None where each question stands alone."""
    chosen: Ints | None = None
    """(questions + gold, sheets): the options given, where there are more than two."""
    _deal_gold: Callable[[], Ints] | None = None
    """Gives `gold_truth`, which few rules need."""
    luck: np.uint64 = STRIDE
    """A random key for the round."""
    asked: Bools | None = None
    """(questions + gold, sheets), where sheets may be short. What is left out is 0, like a skip."""

    def __post_init__(self) -> None:
        self.options = self.codebook.options if self.codebook else 2
        # No rule can then change what the next one sees.
        self.votes, self.gold = read_only(self.votes), read_only(self.gold)
        self.task, self.worker = read_only(self.task), read_only(self.worker)
        self.questions = len(self.votes)
        """N, the number of real questions."""
        self.length = self.questions + len(self.gold)
        """N + G."""
        self.pattern, table = _find_patterns(self.votes, self.gold, self.asked)
        self.patterns = Patterns(table[0], table[1], table[2], table[3], table[4])
        self.lengths: Ints = table[5]
        """For each pattern: the questions that were asked, gold included."""
        self.fits: dict[object, Values] = {}
        """Kept for `population.after_gold`."""
        self.sizes: Floats | None = None
        """Each sheet's share of a whole one, where sheets may be short."""
        if self.asked is not None:
            self.asked, self.sizes = read_only(self.asked), self.spread(self.lengths / self.length)

    @classmethod
    def joined(cls, waves: Sequence[Self]) -> Self:
        """Those of a round's waves, as one."""
        if len(waves) == 1:
            return waves[0]
        names = "votes", "gold", "task", "worker", "chosen", "asked"
        parts = {name: [getattr(wave, name) for wave in waves] for name in names}
        whole: Values = {name: np.hstack(p) for name, p in parts.items() if p[0] is not None}
        return replace(waves[0], **whole)

    def __len__(self) -> int:
        return len(self.task)

    @property
    def layout(self) -> tuple[int, ...]:
        """What a rule has learnt holds only while this stays the same."""
        return len(self.votes), len(self.gold), self.levels, self.options, self.asked is None

    @cached_property
    def labels(self) -> Ints:
        """(questions, sheets): the option given, from 0, and -1 for a skip. Of two, 1 is yes."""
        given = _as_labels(self.votes) if self.chosen is None else self.chosen[: self.questions]
        return read_only(given)

    @cached_property
    def gold_truth(self) -> Ints:
        """(gold, tasks): the right options. Sheets that were given none take them to alternate."""
        if self._deal_gold:
            return read_only(self._deal_gold())
        places = np.arange(len(self.gold))[:, None] + np.arange(self.tasks)
        return read_only((places % 2).astype(label_type(2)))

    def labels_of(self, sheets: Ints, with_gold: bool = True) -> Ints:
        """(questions + gold, these sheets): as `labels`, with the gold's below."""
        if self.chosen is not None:
            return self.chosen[: None if with_gold else self.questions].take(sheets, axis=1)
        if not with_gold:
            return _as_labels(self.votes.take(sheets, axis=1))
        gold = as_votes(self.gold.take(sheets, axis=1), self.gold_truth, self.task.take(sheets))
        return _as_labels(np.vstack([self.votes.take(sheets, axis=1), gold]))

    @cached_property
    def by_task(self) -> tuple[Ints, Ints]:
        """`start` and `order`: task t has the sheets `order[start[t]:start[t + 1]]`."""
        return in_groups(self.task, self.tasks)

    @property
    def is_full(self) -> Bools:
        """For each pattern: whether it skips nothing, gold included."""
        answered, right, wrong, *_ = self.patterns
        return answered + right + wrong == self.lengths

    @property
    def has_gold(self) -> Bools:
        """For each sheet. One has all of its task's gold, or none."""
        if self.asked is None or not len(self.gold):
            return np.full(len(self), bool(len(self.gold)))
        return self.asked[-1]

    @property
    def per_task(self) -> Ints:
        """How many sheets each task has."""
        if run_length(self.task, self.tasks) == self.tasks:
            return np.full(self.tasks, len(self) // self.tasks)
        return np.bincount(self.task, minlength=self.tasks)

    def spread(self, per_pattern: Values) -> Values:
        """Give each sheet the value of its pattern."""
        return look_up(per_pattern, self.pattern)


def look_up(table: Values, index: Ints) -> Values:
    """`table[index]`, without NumPy's widening and checking of the index."""
    _look_up(values := np.empty(len(index), table.dtype), table, index)
    return values


@loop
def _look_up(values: Values, table: Values, index: Ints) -> None:
    for position in range(len(index)):
        values[position] = table[index[position]]


@loop
def run_length(task: Ints, tasks: int) -> int:
    """`tasks` where the sheets go through all tasks in order, again and again; otherwise 1.

    A loop over such a run needs no index, so it is compiled to vector instructions.
    """
    if tasks < 2 or len(task) % tasks or not len(task):
        return 1
    for run in range(len(task) // tasks):
        strays = INDEX(0)
        for step in range(tasks):
            strays = INDEX(strays | (task[np.uint64(run * tasks + step)] ^ step))
        if strays:
            return 1
    return tasks


def in_groups(group: Ints, groups: int) -> tuple[Ints, Ints]:
    """Where each group starts, and the members in order of group."""
    if run_length(group := read_only(group), groups) > 1:
        order = np.arange(len(group), dtype=INDEX).reshape(-1, groups).T.ravel()
        return np.arange(0, len(group) + 1, len(group) // groups, dtype=INDEX), order
    start, order = np.zeros(groups + 2, INDEX), np.empty(len(group), INDEX)
    _sort_by_counting(start, order, group)
    return start[:-1], order


@loop
def _sort_by_counting(start: Ints, order: Ints, group: Ints) -> None:
    for member in range(len(group)):
        start[group[member] + 2] += 1
    for index in range(2, len(start)):
        start[index] += start[index - 1]
    for member in range(len(group)):
        order[start[group[member] + 1]] = member
        start[group[member] + 1] += 1


def as_votes(marks: Marks, truth: Ints, task: Ints, span: int = 1) -> Marks:
    """Right and wrong answers as yes and no, given the truth by question and task.

    Knowing the `run_length` makes it quicker.
    """
    _turn_where_no(votes := np.empty(marks.shape, np.int8), marks, truth, task, span)
    return votes


@loop
def _turn_where_no(votes: Marks, marks: Marks, truth: Ints, task: Ints, span: int) -> None:
    for question in range(len(marks)):
        if truth.shape[1] == 1:
            sign = np.int8(2 * truth[question, 0] - 1)
            for sheet in range(len(task)):
                votes[question, sheet] = marks[question, sheet] * sign
        elif span == 1:
            for sheet in range(len(task)):
                votes[question, sheet] = marks[question, sheet] * (
                    2 * truth[question, task[sheet]] - 1
                )
        else:
            for run in range(len(task) // span):
                for index in range(span):
                    at = np.uint64(run * span + index)
                    mark = marks[question, at]
                    votes[question, at] = mark if truth[question, index] else -mark


def _as_labels(votes: Marks) -> Ints:
    return (votes > 0).astype(label_type(2)) - (votes == 0)


def _find_patterns(votes: Marks, gold: Marks, asked: Bools | None) -> tuple[Ints, Ints]:
    """Each sheet's pattern number, and a table whose rows are `Patterns` and their lengths."""
    count, codes = votes.shape[1], (len(votes) + 1) * (len(gold) + 1) ** 2
    digits = np.zeros((4, count), np.uint8)
    if asked is not None:
        digits[3] = len(asked) - asked.view(np.uint8).sum(axis=0, dtype=np.uint8)
        codes *= len(asked) + 1
    pattern, most = np.empty(count, INDEX), min(count, codes)
    table, number_of = np.zeros((6, most), np.int64), np.zeros(codes, INDEX)
    found = _number(pattern, table, number_of, np.zeros(4 * most, INDEX), digits, votes, gold)
    return pattern, table[:, :found]


@loop
def _number(
    pattern: Ints,
    table: Ints,
    number_of: Ints,
    counts: Ints,
    digits: Ints,
    votes: Marks,
    gold: Marks,
) -> int:
    """A sheet's code has the `digits` answered, right, wrong and left out. Returns how many differ.

    A pattern has four `counts`, which sheets take in turn, so that none waits for the one before.
    """
    for question in range(len(votes)):
        for sheet in range(len(pattern)):
            digits[0, sheet] += np.uint8(votes[question, sheet] != 0)
    for question in range(len(gold)):
        for sheet in range(len(pattern)):
            digits[1, sheet] += np.uint8(gold[question, sheet] > 0)
            digits[2, sheet] += np.uint8(gold[question, sheet] < 0)
    base, real_base, found = INDEX(len(gold) + 1), INDEX(len(votes) + 1), 0
    for sheet in range(len(pattern)):
        real = INDEX(digits[3, sheet] * real_base + digits[0, sheet])
        pattern[sheet] = INDEX(real * base + digits[1, sheet]) * base + digits[2, sheet]
    for sheet in range(len(pattern)):
        code = pattern[sheet]
        if not number_of[code]:  # which counts from 1
            for digit in range(3):
                table[digit, found] = digits[digit, sheet]
            table[4, found], table[5, found] = sheet, len(votes) + len(gold) - digits[3, sheet]
            found += 1
            number_of[code] = found
        number = pattern[sheet] = INDEX(number_of[code] - 1)
        counts[INDEX(4 * number + (sheet & 3))] += 1
    for place in range(4 * found):
        table[3, place >> 2] += counts[place]
    return found

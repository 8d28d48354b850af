"""All that a requester sees of a round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdabm.rules.arrays import INDEX, Floats, Ints, Marks, Values, kernel, read_only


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
    """(questions, sheets): +level for yes, -level for no, 0 for a skip. Row i is bit i."""
    gold: Marks
    """(gold, sheets): +level if right, -level if wrong, 0 for a skip."""
    task: Ints
    """Each sheet's task, from 0 to `tasks` - 1."""
    worker: Ints
    """Each sheet's author: a small number that stays the same from round to round."""
    tasks: int
    levels: int = 1

    def __post_init__(self) -> None:
        self.pattern, table = _find_patterns(self.votes, self.gold)
        # No rule can then change what the next one sees.
        self.votes, self.gold = read_only(self.votes), read_only(self.gold)
        self.task, self.worker = read_only(self.task), read_only(self.worker)
        self.patterns = Patterns(table[0], table[1], table[2], table[3], table[4])

    def __len__(self) -> int:
        return len(self.task)

    @property
    def questions(self) -> int:
        """N, the number of real questions."""
        return len(self.votes)

    @property
    def length(self) -> int:
        """N + G."""
        return len(self.votes) + len(self.gold)

    @property
    def layout(self) -> tuple[int, int, int]:
        """N, G and L. What a rule has learnt holds only while they stay the same."""
        return len(self.votes), len(self.gold), self.levels

    @property
    def per_task(self) -> Ints:
        """How many sheets each task has."""
        if run_length(self.task, self.tasks) == self.tasks:
            return np.full(self.tasks, len(self) // self.tasks)
        return np.bincount(self.task, minlength=self.tasks)

    def spread(self, per_pattern: Floats) -> Floats:
        """Give each sheet the value of its pattern."""
        return look_up(per_pattern, self.pattern)


@kernel
def look_up(table: Values, index: Ints) -> Values:
    """`table[index]`, without NumPy's widening and checking of the index."""
    values = np.empty(len(index), table.dtype)
    for position in range(len(index)):
        values[position] = table[index[position]]
    return values


@kernel
def run_length(task: Ints, tasks: int) -> int:
    """`tasks` where the sheets go through all tasks in order, again and again; otherwise 1.

    A loop over such a run needs no index, so it is compiled to vector instructions.
    """
    if tasks < 2 or len(task) % tasks:
        return 1
    for start in range(0, len(task), tasks):
        strays = INDEX(0)
        for step in range(tasks):
            strays = INDEX(strays | (task[np.uint64(start + step)] ^ step))
        if strays:
            return 1
    return tasks


@kernel
def as_votes(marks: Marks, classes: Ints, task: Ints) -> Marks:
    """Right and wrong answers as yes and no, where question i asks for bit i of a task's class."""
    truth, span = np.empty(len(task), np.uint16), run_length(task, len(classes))
    if span == 1:
        for sheet in range(len(task)):
            truth[sheet] = classes[task[sheet]]
    else:
        for start in range(0, len(task), span):
            for index in range(span):
                truth[np.uint64(start + index)] = classes[index]
    votes = np.empty(marks.shape, np.int8)
    for bit in range(len(marks)):
        mask = np.uint16(1 << bit)
        for sheet in range(len(task)):
            votes[bit, sheet] = marks[bit, sheet] if truth[sheet] & mask else -marks[bit, sheet]
    return votes


@kernel
def _find_patterns(votes: Marks, gold: Marks) -> tuple[Ints, Ints]:
    """Each sheet's pattern number, and the fields of `Patterns` as the rows of a table."""
    count, base = votes.shape[1], len(gold) + 1
    pattern = np.zeros(count, INDEX)
    for question in range(len(votes)):
        for sheet in range(count):
            pattern[sheet] += INDEX(base * base if votes[question, sheet] else 0)
    for question in range(len(gold)):
        for sheet in range(count):
            mark = gold[question, sheet]
            pattern[sheet] += INDEX(base if mark > 0 else 1 if mark < 0 else 0)

    number_of = np.zeros((len(votes) + 1) * base * base, INDEX)  # from 1; 0 is unseen
    table = np.zeros((5, min(count, len(number_of))), np.int64)
    found = 0
    for sheet in range(count):
        code = pattern[sheet]
        if not number_of[code]:
            table[0, found], table[1, found] = code // base // base, code // base % base
            table[2, found], table[4, found] = code % base, sheet
            found += 1
            number_of[code] = found
        number = pattern[sheet] = INDEX(number_of[code] - 1)
        table[3, number] += 1
    return pattern, table[:, :found].copy()

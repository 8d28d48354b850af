"""Runs the workers' behaviour: on blocks where it is batched, otherwise agent by agent."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market import overrides
from crowdabm.market.crowd import Crowd
from crowdabm.market.question import Question
from crowdabm.market.tasks import Tasks
from crowdabm.market.workers import Worker
from crowdabm.rules.arrays import Floats, Ints, Marks, Values

BLOCK = 48_000
"""Responses per block: its arrays fit in the second-level cache."""


def collect(crowd: Crowd, tasks: Tasks, levels: int) -> Marks:
    """(questions, sheets): +level for a right answer, -level for a wrong one, 0 for a skip."""
    assignment = tasks.assignment
    task = assignment.task.reshape(-1, assignment.span)
    worker = assignment.worker.reshape(task.shape)
    marks = np.empty((tasks.length, *task.shape), np.int8)
    with np.errstate():  # which restores the buffer size
        np.setbufsize(1024)  # NumPy then broadcasts a trait along a long run without copying it
        for cls, block in _blocks(tasks):
            authors = worker[block]
            crowd.question = Question(tasks, crowd.columns, authors, task[block])
            rows = authors[:, :1].astype(np.intp)
            option, right = _respond_in_block(crowd, cls, rows, levels)
            option, sign = np.asarray(option), np.asarray(right, bool).view(np.int8)
            option = option.view(np.int8) if option.dtype == bool else option
            np.multiply(option, sign + sign - 1, out=marks[:, *block], casting="unsafe")
    del crowd.question
    return marks.reshape(tasks.length, -1)


def let_learn(crowd: Crowd) -> None:
    """Call `step` on the active workers whose class has one of its own."""
    for cls, rows in crowd.roster:
        if "step" in overrides.unbatched(cls):
            agents = crowd.agents
            for row in rows.tolist():
                agents[row].step()
        elif cls.step is not Worker.step:
            many = _stand_in(crowd, cls, rows)
            many._lent = {}
            many.step()
            for name, values in list(many._lent.items()):  # as changed by `self.x[some] = 0`
                if not np.array_equal(values, crowd.columns[name][rows]):
                    setattr(many, name, values)


def expected_accuracy(crowd: Crowd) -> Floats:
    """Each worker's accuracy among answered questions, for the oracle.

    A kind's formula does not cover hard questions, miscalibration, or a subclass that responds
    in its own way. There the worker's true record so far outweighs it as it grows.
    """
    accuracy = np.full(len(crowd), 0.5)
    for cls, rows in crowd.roster:
        if {"expected_accuracy", "threshold"} & overrides.unbatched(cls):
            accuracy[rows] = [crowd.agents[row].expected_accuracy for row in rows]
            continue
        many = _stand_in(crowd, cls, rows)
        accuracy[rows] = many.expected_accuracy
        if many._off_formula or overrides.own_steps(cls):
            accuracy[rows] = (many.right_answers + 20 * accuracy[rows]) / (many.answers + 20)
    return accuracy


def _blocks(tasks: Tasks) -> Iterator[tuple[type[Worker], tuple[slice, slice]]]:
    """Rectangles of (runs, steps along a run) that each hold one class of worker."""
    span, sheets = tasks.assignment.span, max(1, BLOCK // tasks.length)
    height, end = max(1, sheets // span), 0
    for cls, runs in tasks.assignment.classes:
        start, end = end, end + runs
        for top in range(start, end, height):
            for left in range(0, span, sheets):
                yield cls, (slice(top, min(top + height, end)), slice(left, left + sheets))


def _stand_in(crowd: Crowd, cls: type[Worker], rows: Ints) -> Worker:
    """Where agents have their own values for a class attribute, it holds an array of them."""
    many = crowd.stand_in(cls, rows)
    for name, usual in overrides.plain_attributes(cls).items() if crowd.has_agents else ():
        agents = crowd.agents
        values = [getattr(agents[row], name) for row in rows.ravel().tolist()]
        if any(value is not usual for value in values):
            setattr(many, name, np.reshape(values, rows.shape))
    return many


def _respond(worker: Worker, levels: int, own: set[str]) -> tuple[Values, Values]:
    """`own` names the steps that are a user's, and so need watching."""
    confidence = worker.perceive()
    if "perceive" in own and not np.all(abs(confidence - 0.5) <= 1.5):
        raise InputError(f"{type(worker).__name__}.perceive must give a chance, from 0 to 1")
    # The copy keeps a user's `confidence += x` from reaching the later steps.
    option = worker.decide(+confidence if "decide" in own else confidence)
    if levels > 1 and np.asarray(option).dtype == bool:
        option = option * worker.report(confidence, levels)
    return option, worker.answer(confidence)


def _respond_in_block(crowd: Crowd, cls: type[Worker], rows: Ints, levels: int) -> Any:
    own, lone = overrides.own_steps(cls), overrides.lone_steps(cls)
    if lone is None or (levels > 1 and "decide" in lone):  # an array would make True level 1
        responses = _one_by_one(crowd, rows, partial(_respond, levels=levels, own=own))
        option, right = responses[..., 0], responses[..., 1]
    else:
        many = _stand_in(crowd, cls, rows)
        for step in lone:
            setattr(many, step, partial(_one_by_one, crowd, rows, getattr(cls, step)))
        option, right = _respond(many, levels, own)
    if own and not _is_whole_up_to(levels, option):
        raise InputError(f"{cls.__name__} must choose True, False or an option from 0 to {levels}")
    if own and not _is_whole_up_to(1, right):
        raise InputError(f"{cls.__name__}.answer must say whether it is right: True or False")
    return option, right


def _one_by_one(crowd: Crowd, rows: Ints, step: Callable[..., Any], *inputs: Values) -> Values:
    """Call a step on each real agent, for each of its questions in turn."""
    question = crowd.question
    length, runs, span = question.shape
    columns = (np.broadcast_to(x, question.shape).transpose(1, 2, 0).ravel() for x in inputs)
    arguments = zip(*(column.tolist() for column in columns), strict=True)
    outputs = []
    for run, row in enumerate(rows.ravel().tolist()):
        agent = crowd.agents[row]
        for task in range(span):
            for number in range(length):
                question.at = number, run, task
                outputs.append(step(agent, *next(arguments, ())))
    question.at = ...
    array = np.array(outputs)
    if array.dtype.kind not in "biuf":
        raise InputError(f"each step of {type(agent).__name__} must return a number or a bool")
    return np.moveaxis(array.reshape(runs, span, length, *array.shape[1:]), 2, 0)


def _is_whole_up_to(most: int, values: Values) -> bool:
    values = np.asarray(values)
    if values.dtype.kind not in "iuf":
        return values.dtype == bool
    return values.min() >= 0 and values.max() <= most and not (values % 1).any()

"""Runs the workers' behaviour: on blocks where it is batched, otherwise agent by agent."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.crowd import Crowd
from crowdabm.market.question import Question
from crowdabm.market.tasks import Tasks
from crowdabm.market.workers import Worker
from crowdabm.rules.arrays import Floats, Ints, Marks, Values
from crowdabm.scenario.kinds import per_class

BLOCK = 48_000
"""Responses per block: its arrays fit in the second-level cache."""

STEPS = {"perceive", "decide", "answer", "report"}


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
            option, sign = _checked(option, levels, cls), np.asarray(right, bool).view(np.int8)
            np.multiply(option, sign + sign - 1, out=marks[:, *block], casting="unsafe")
    del crowd.question
    return marks.reshape(tasks.length, -1)


def let_learn(crowd: Crowd) -> None:
    """Call `step` on the active workers whose class has one of its own."""
    for cls, rows in crowd.roster:
        if "step" in overrides(cls):
            agents = crowd.agents
            for row in rows.tolist():
                agents[row].step()
        elif cls.step is not Worker.step:
            crowd.stand_in(cls, rows).step()


def expected_accuracy(crowd: Crowd) -> Floats:
    """Each worker's accuracy among answered questions, for the oracle.

    A kind's formula does not cover hard questions, miscalibration, or a subclass that responds
    in its own way. There the worker's true record so far outweighs it as it grows.
    """
    accuracy = np.full(len(crowd), 0.5)
    for cls, rows in crowd.roster:
        if "expected_accuracy" in overrides(cls):
            accuracy[rows] = [crowd.agents[row].expected_accuracy for row in rows]
            continue
        many = crowd.stand_in(cls, rows)
        accuracy[rows] = many.expected_accuracy
        if many._off_formula or not all(_is_built_in(getattr(cls, step)) for step in STEPS):
            accuracy[rows] = (many.right_answers + 20 * accuracy[rows]) / (many.answers + 20)
    return accuracy


@per_class
def overrides(cls: type[Worker]) -> set[str]:
    """The methods and properties that a user's class replaces with code not marked as batched."""
    built_in = next(base for base in cls.__mro__ if _is_built_in(base))
    replaced = set()
    for name in dir(built_in):
        own = getattr(cls, name, None)
        code = own.fget if isinstance(own, property) else own
        if name.startswith("_") or not callable(code):
            continue
        if (
            not _is_built_in(code)
            and not hasattr(code, "batched")
            and own != getattr(built_in, name)
        ):
            replaced.add(name)
    return replaced - {"remove", "advance", "create_agents", "from_dataframe"}


def _is_built_in(code: object) -> bool:
    return getattr(code, "__module__", "").startswith("crowdabm.")


def _blocks(tasks: Tasks) -> Iterator[tuple[type[Worker], tuple[slice, slice]]]:
    """Rectangles of (runs, steps along a run) that each hold one class of worker."""
    span, sheets = tasks.assignment.span, max(1, BLOCK // tasks.length)
    height, end = max(1, sheets // span), 0
    for cls, runs in tasks.assignment.classes:
        start, end = end, end + runs
        for top in range(start, end, height):
            for left in range(0, span, sheets):
                yield cls, (slice(top, min(top + height, end)), slice(left, left + sheets))


def _respond(worker: Worker, levels: int) -> tuple[Values, Values]:
    confidence = worker.perceive()
    ours = _is_built_in(type(worker))  # a user's `confidence += x` must not reach the later steps
    option = worker.decide(confidence if ours else +confidence)
    if levels > 1 and np.asarray(option).dtype == bool:
        option = option * worker.report(confidence, levels)
    return option, worker.answer(confidence)


def _respond_in_block(crowd: Crowd, cls: type[Worker], rows: Ints, levels: int) -> Any:
    """One overridden step is looped alone. More may share state, so then all steps are."""
    many = crowd.stand_in(cls, rows)
    own = overrides(cls) - {"step", "expected_accuracy"}
    if len(own) > 1 or own - STEPS:
        responses = _one_by_one(crowd, rows, partial(_respond, levels=levels))
        return responses[..., 0], responses[..., 1]
    for step in own:
        setattr(many, step, partial(_one_by_one, crowd, rows, getattr(cls, step)))
    return _respond(many, levels)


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


def _checked(option: Values, levels: int, cls: type[Worker]) -> Values:
    option = np.asarray(option)
    if option.dtype == bool:
        return option.view(np.int8)
    whole = option.dtype.kind in "iu" or (option.dtype.kind == "f" and not (option % 1).any())
    if not whole or option.min() < 0 or option.max() > levels:
        raise InputError(f"{cls.__name__} must choose True, False or an option from 0 to {levels}")
    return option

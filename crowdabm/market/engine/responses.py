"""Runs the workers' behaviour: on blocks where it is batched, otherwise agent by agent."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdabm.errors import InputError
from crowdabm.market.engine import guards
from crowdabm.market.engine.assignment import Assignment
from crowdabm.market.engine.crowd import Crowd
from crowdabm.market.engine.overrides import overrides_of
from crowdabm.market.engine.question import Question, by_sheet
from crowdabm.market.engine.tasks import Tasks
from crowdabm.rules.arrays import Bools, Ints, Marks, Values, loop
from crowdabm.rules.codebook import SKIPPED, label_type

BLOCK = 144_000
"""Responses per block: its arrays stay in the cache, and its fixed cost is small."""
PROBES = 8
"""Responses of a user's batched block that are worked out again, each alone."""


class Response(NamedTuple):
    option: Values
    """False or 0 for a skip, and otherwise True or the level."""
    right: Values
    label: Values = None
    """None where it follows from `right`."""


def collect(crowd: Crowd, tasks: Tasks, assignment: Assignment) -> tuple[Marks, Ints | None]:
    """(questions, sheets): +level for a right answer, -level for a wrong one, 0 for a skip.

    With more than two options, also the one that was given, or -1 for a skip.
    """
    shape, asked = (tasks.length, len(assignment.task)), assignment.asked
    levels = tasks.form.confidence_levels
    marks: Marks = np.empty(shape, np.int8)
    labels = np.empty(shape, tasks.subject.label_type) if tasks.subject.options > 2 else None
    crowd.plans.settle()
    with _small_buffers() if assignment.span > 1 else nullcontext():
        for cls, own, sheets, rows, place in _blocks(assignment, tasks):
            task = assignment.task[sheets].reshape(len(rows), -1)
            ask = partial(Question, tasks, crowd.columns, place or rows, task)
            if own.per_agent:
                shown = None if asked is None else asked[:, sheets].ravel()
                response = _one_by_one(crowd, cls, rows, ask, levels, shown)
            elif own.batched:
                response = _watched(crowd, cls, rows, ask, levels)
            else:
                response = _respond(crowd.stand_in(cls, rows, question=ask(), _place=place), levels)
            _mark(marks, sheets.start, response, block := (tasks.length, *task.shape))
            if labels is not None:
                labels[:, sheets] = by_sheet(response.label, block, labels.dtype.type)
    if asked is not None:
        marks *= asked.view(np.int8)
    if labels is not None:
        _blank_skips(labels.reshape(-1), marks.reshape(-1))
    return marks, labels


def let_learn(crowd: Crowd) -> None:
    """Call `step` on the job's workers whose class has one."""
    for cls, rows in crowd.job.roster.lanes:
        if "step" in (own := overrides_of(cls)).unmarked:
            agents = crowd.agents
            for row in rows.tolist():
                agents[row].step()
        elif "step" in own.batched:
            with guards.watched(many := crowd.stand_in(cls, rows), may_write=True):
                guards.without_global_draws(many.step)
        elif cls._adapts:
            crowd.stand_in(cls, rows).step()


@contextmanager
def _small_buffers() -> Iterator[None]:
    """NumPy then broadcasts a trait along a long run without copying it."""
    with np.errstate():  # which restores the size
        np.setbufsize(1024)
        yield


def _blocks(assignment: Assignment, tasks: Tasks) -> Iterator[tuple[Any, ...]]:
    """Boxes of (questions, runs, steps along a run) that each hold one class of worker.

    Each is its class, the overrides, its sheets, the runs' rows, and those as a slice if they are.
    """
    span, sheets = assignment.span, max(1, BLOCK // tasks.length)
    height, end, workers = max(1, sheets // span), 0, assignment.worker[::span, None]
    in_turn = assignment.everyone and span == tasks.count and assignment.everyone.is_unbroken
    for cls, runs in assignment.lanes:
        start, end, own = end, end + runs, overrides_of(cls)
        for top in range(start, end, height):
            these = slice(top, bottom := min(top + height, end))
            rows, place = workers[these].astype(np.intp), (these, None) if in_turn else None
            for first in range(top * span, bottom * span, sheets):
                yield cls, own, slice(first, min(first + sheets, bottom * span)), rows, place


@loop
def _blank_skips(labels: Ints, marks: Marks) -> None:
    for index in range(len(labels)):
        labels[index] |= SKIPPED * (marks[index] == 0)  # all bits set


def _mark(marks: Marks, first: int, response: Response, block: tuple[int, ...]) -> None:
    """Enter a block's responses, from that sheet on."""
    option = np.asarray(response.option)
    option = option.view(np.int8) if option.dtype == bool else option  # which spares a cast
    _sign(marks, first, by_sheet(option, block, np.int8), by_sheet(response.right, block, bool))


@loop
def _sign(marks: Marks, first: int, options: Marks, rights: Bools) -> None:
    for question in range(len(marks)):
        option, right = options[question % len(options)], rights[question % len(rights)]
        for index in range(len(option)):
            level = option[index]
            marks[question, np.uint64(first + index)] = level if right[index] else -level


def _respond(many: Any, levels: int, own: frozenset[str] = frozenset()) -> Response:
    """`own` names the steps that are a user's, and so need checking."""
    confidence = many.perceive()
    if "perceive" in own:
        _check_confidence(type(many), confidence)
    # The copy keeps a user's `confidence += x` from reaching the later steps.
    option = many.decide(+confidence if "decide" in own else confidence)
    if levels > 1 and np.asarray(option).dtype == bool:
        option = option * many.report(+confidence if "report" in own else confidence, levels)
    right = many.answer(confidence)
    if own:
        _check(type(many), levels, option, right)
    return _labelled(many, option, right, own)


def _labelled(many: Any, option: Values, right: Values, own: frozenset[str]) -> Response:
    """Between yes and no, `choose_label` has work only if it may overrule `answer`."""
    question, is_own = many.question, "choose_label" in own
    may_overrule = is_own or not many._crowd.varied.isdisjoint(("lean", "is constant"))
    if question.options == 2 and not may_overrule:
        return Response(option, right)
    label = many.choose_label(np.asarray(right, bool))
    if is_own:
        label = _checked_label(type(many), question.options, label)
    return Response(option, label == question.truth if may_overrule else right, label)


def _watched(
    crowd: Crowd, cls: Any, rows: Ints, ask: Callable[[], Question], levels: int
) -> Response:
    """A user's batched response. Ever more rarely, some of it is checked against lone calls."""

    def respond(rows: Ints, question: Question) -> Response:
        with guards.watched(many := crowd.stand_in(cls, rows, question=question)):
            return _respond(many, levels, overrides_of(cls).steps)

    def in_full(response: Response, shape: tuple[int, ...]) -> Values:
        _mark((marks := np.empty(shape, np.int8)).reshape(shape[0], -1), 0, response, shape)
        return marks if response.label is None else marks + 256.0 * response.label * (marks != 0)

    response = respond(rows, question := ask())
    crowd.blocks[cls] += 1
    if crowd.blocks[cls].bit_count() == 1 == crowd.blocks[cls].bit_length() % 2:  # 1, 4, 16, ...
        marks = in_full(response, question.shape)
        for place in np.random.default_rng(crowd.blocks[cls]).integers(
            marks.shape, size=(PROBES, 3)
        ):
            question.at = tuple(slice(index, index + 1) for index in place)
            alone = in_full(respond(rows[question.at[1]], question), (1, 1, 1))
            if alone != marks[question.at]:
                raise InputError(
                    f"{cls.__name__} has a @batched response that changes with the size of the "
                    "block: it takes a mean or the like, counts its calls, or uses a generator in "
                    "place of `self.question.draw(name)`. Without @batched it runs as written."
                )
    return response


def _one_by_one(
    crowd: Crowd,
    cls: Any,
    rows: Ints,
    ask: Callable[..., Question],
    levels: int,
    asked: Bools | None,
) -> Response:
    """Take each real agent through the questions that it is asked, in turn."""
    agents, question, own = crowd.agents, ask(flat=True), overrides_of(cls)
    order, checks = question.in_order(), "perceive" in own.steps
    if not any(name[0] == "_" for name in own.unmarked - {"__init__"}):
        foreseen = crowd.stand_in(cls, rows, question=ask())._foresee()
        if foreseen is not None:
            crowd.foreseen = np.broadcast_to(foreseen, question.shape).ravel()
    runs, order = order.tolist(), order.ravel()
    if asked is not None:
        runs, order = [[at for at in run if asked[at]] for run in runs], order[asked[order]]
    names_each = "choose_label" in own.steps or "lean" in crowd.varied
    options: list[Any] = []
    rights: list[Any] = []
    labels: list[Any] = []
    try:
        for row, places in zip(rows.ravel().tolist(), runs, strict=True):
            if (agent := agents[row]) is not crowd.at_work:
                crowd.call_up(agent, question)
                perceive, decide, answer = agent.perceive, agent.decide, agent.answer
            for question.at in places:
                confidence = perceive()
                if checks and not (isinstance(confidence, float) and -1.0 <= confidence <= 2.0):
                    _check_confidence(cls, confidence)
                option = decide(confidence)
                if levels > 1 and (option is np.True_ or option is True):
                    option = agent.report(confidence, levels)
                options.append(option)
                rights.append(right := answer(confidence))
                if names_each:
                    labels.append(agent.choose_label(np.bool_(right)))
    finally:
        crowd.call_up(None)
        crowd.foreseen = None
    back = np.zeros(math.prod(question.shape), np.intp)
    back[order] = np.arange(len(options))
    option, right = np.array(options), np.array(rights)
    _check(cls, levels, option, right)
    option, right = (each[back].reshape(question.shape) for each in (option, right))
    if not names_each:
        return _labelled(crowd.stand_in(cls, rows, question=ask()), option, right, own.steps)
    label = _checked_label(cls, question.options, labels)[back].reshape(question.shape)
    return Response(option, label == ask().truth, label)


def _check_confidence(cls: Any, confidence: Values) -> None:
    if np.asarray(confidence).dtype.kind not in "biuf" or not np.all(abs(confidence - 0.5) <= 1.5):
        raise InputError(f"{cls.__name__}.perceive must give a chance, from 0 to 1")


def _check(cls: Any, levels: int, option: Values, right: Values) -> None:
    if not _is_whole_up_to(levels, option):
        raise InputError(f"{cls.__name__} must choose True, False or an option from 0 to {levels}")
    if not _is_whole_up_to(1, right):
        raise InputError(f"{cls.__name__}.answer must say whether it is right: True or False")


def _checked_label(cls: Any, options: int, label: Values) -> Ints:
    if not _is_whole_up_to(options - 1, label):
        raise InputError(f"{cls.__name__}.choose_label must give an option from 0 to {options - 1}")
    return np.asarray(label, label_type(options))


def _is_whole_up_to(most: int, values: Values) -> bool:
    values = np.asarray(values)
    if values.dtype.kind not in "iuf":
        return values.dtype == bool
    return values.min() >= 0 and values.max() <= most and not (values % 1).any()

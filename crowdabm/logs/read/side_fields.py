"""Telling a form's questions from its remarks, timers, ids and questions about the worker."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdabm.rules.arrays import Ints

REMARKS = re.compile(
    r"comments?|remarks?|feedback|notes?|explanation|explain|reason(s|ing)?|justification|"
    r"rationale|suggestions?|other|why|time|timer|timestamp|elapsed|duration|spent|taken|ms|"
    r"sec(ond)?s?|browser|agent|ip"
)
IDS = re.compile(r"u?u?ids?|no|index|idx|url|key|code|token|file(name)?")


class Pairs(NamedTuple):
    """The pairs of answers within groups, and the share of them that agree."""

    total: int
    agreeing: float

    @classmethod
    def within(cls, group: Ints, value: Ints) -> Pairs:
        sizes = np.bincount(group)
        alike = np.unique(group.astype(np.int64) << 32 | value, return_counts=True)[1]
        total = int(sizes @ (sizes - 1))
        return cls(total // 2, int(alike @ (alike - 1)) / max(total, 1))


def free_text(item: Ints, value: Ints, fewest_pairs: int = 4) -> str | None:
    """How it shows that these answers are free text or measurements, if they are."""
    distinct, pairs = len(pd.unique(value)), Pairs.within(item, value)
    if distinct < max(8, len(value) / 2) or pairs.total < fewest_pairs or pairs.agreeing > 0.05:
        return None
    if pairs.agreeing and item.min() == item.max():  # one task's many guesses may have a mode
        return None
    return f"{'almost ' * bool(pairs.agreeing)}no two answers to a task agree"


def sounds_like_remark(name: str) -> bool:
    return bool(REMARKS.fullmatch(_last_word(name)))


def _last_word(name: str) -> str:
    return ["", *re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())][-1]


def objection(
    name: str, text: pd.Series, item: Ints, worker: Ints, asked: int, echoes: Callable[[], bool]
) -> str | None:
    """Why a field that stands among others is no question, if it is none.

    A name alone never decides: a `reason` that workers choose alike is a question.
    """
    if (word := _last_word(name)) in ("confidence", "certainty"):
        return "a confidence"
    if not len(text):
        return "empty" if sounds_like_remark(name) else None
    value, distinct = pd.factorize(text)
    kinds, items = len(distinct), len(pd.unique(item))
    by_item, by_worker = Pairs.within(item, value), Pairs.within(worker, value)
    chance = Pairs.within(np.zeros_like(item), value).agreeing
    beyond_chance = (by_item.agreeing - chance) / max(1 - chance, 1e-9)
    varied, sparse = kinds > len(value) / 2, len(value) < asked / 2

    is_choice = beyond_chance > 0.25 if by_item.total else not varied and not sparse
    is_choice |= set(distinct) <= {"yes", "no", "true", "false"} and not sparse
    if sounds_like_remark(name) and not is_choice:
        return "a remark or a timer"
    is_prose, well_seen = distinct.str.contains(" ").mean() > 0.5, by_item.total >= 20
    if by_item.agreeing < 0.15:
        is_text = (sparse and is_prose and kinds > 1) or kinds >= (6 if by_item.total >= 3 else 20)
        is_noise = kinds > 11 and well_seen and beyond_chance < 0.05
        are_numbers = distinct.str.fullmatch(r"[-\d.,:]+").all()
        if (varied and is_text) or (is_noise and (are_numbers or sparse)):
            return "workers do not agree on it"
    unusual = value != np.bincount(value).argmax()  # as where most workers type "none"
    if is_prose and well_seen and free_text(item[unusual], value[unusual], 0):
        return "workers do not agree on it"
    if by_item.agreeing == 1 and kinds > 1:
        one_each = kinds == items and (kinds >= 8 or IDS.fullmatch(word))
        if one_each or word in ("height", "width") or (well_seen and echoes()):
            return "it only repeats the task"
    if kinds == 1 and len(value) == asked >= 10 and distinct[0] not in ("yes", "no", "false", "0"):
        return "it never varies"
    returning = (np.bincount(worker) > 1).sum()
    if kinds > 1 and by_worker.agreeing == 1 and by_worker.total >= 10 and returning > 2:
        return "it depends on the worker alone" if beyond_chance < 0.25 else None
    return None

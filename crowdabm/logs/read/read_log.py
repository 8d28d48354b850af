"""Reading an answer log."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Chosen, Items, Log, Reading, Source
from crowdabm.logs.names import BLANK, number
from crowdabm.logs.read import cells, shapes, side_fields
from crowdabm.logs.read.cells import Column
from crowdabm.logs.read.frames import ROLES, Frame, listed
from crowdabm.logs.read.truth import known_labels, read_truth
from crowdabm.rules.arrays import Ints

SAMPLE = 200_000
"""The answers that are looked at to tell free text from labels."""


@contextmanager
def _no_collections() -> Iterator[None]:
    """JSON makes millions of objects and no cycles. Looking for some would take half the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collections()
def read_log(
    answers: Source,
    gold: Source | None = None,
    *,
    columns: Chosen | None = None,
    fields: str | Sequence[str] | None = None,
    header: str | Sequence[str] | None = None,
    wide: str | None = None,
    boxes: bool = True,
    skip: Any = (),
    match_case: bool | None = None,
) -> Log:
    """Read a `task, worker, label` table, a wide table, or a platform's export.

    `columns` maps roles to the table's own names, and `fields` names the questions of a form.
    `header` names the columns of a file that has no header. `wide` says that there is a column for
    each of the "workers" or "tasks". With `boxes=False`, several ticks make one label.
    `skip` lists the labels that mean a skip. `match_case` says whether labels that differ only in
    case differ; it is asked for if needed.
    """
    chosen = {_role(role): str(n) if n is not None else n for role, n in (columns or {}).items()}
    fields, skip = [str(name) for name in _several(fields)], _several(skip)
    header = header.split(",") if isinstance(header, str) else header
    header = [str(name).strip() for name in header or ()]
    reading = Reading(answers, gold, chosen, fields, header, wide, boxes, skip, match_case)
    forms = shapes.forms_of(reading)
    table, questions = shapes.unfold(forms, reading)
    kind, has_inputs = forms.kind, bool(forms.inputs)
    del forms  # which holds the text of every column
    coded = cells.encode(table, reading.skip, fold_case=match_case is False)
    if not len(table.rows):
        raise table.error("there are no answers")
    if chosen and not (header or questions):
        cells.check_header(table, coded)
    if match_case is None:
        cells.check_case(table, coded)
    for word in _likely_skips(coded["label"].names.keys):
        table.note(f"{word!r} counts as a label; --skip {word} makes it a skip")

    item, items = _number_items(table, coded)
    (worker, workers), (label, labels) = coded["worker"], coded["label"]
    confidence = cells.confidences(table, coded["confidence"]) if "confidence" in coded else None
    rows, label = _one_vote_each(table, item * np.int64(len(workers)) + worker, label, confidence)
    confidence = None if confidence is None else confidence[rows]
    no_gold = np.full(len(items.task), BLANK, np.int32)
    log = Log(item[rows], worker[rows], label, confidence, items, workers, labels, no_gold, reading)
    log.header, log.fields, log.notes = table.header, questions, table.notes
    log.inputs = partial(pd.DataFrame, index=items.tasks.typed.rename("task"))
    if has_inputs:
        log.inputs = partial(shapes.inputs, reading, items.tasks)
    if not (questions or fields):
        _check_labels(log, table)
    _enter_known(log, table, item, coded)
    log.origin = _origin(log, table.name, kind)
    return log


def _enter_known(log: Log, table: Frame, item: Ints, coded: dict[str, Column]) -> None:
    """The gold and truth in the log's own rows, and the gold that is given apart."""
    gold, truth, names, unknown = coded.get("gold"), coded.get("truth"), log.header, log.gold
    if gold and not truth and (gold.numbers != BLANK).all():
        if "gold" in names and "gold" not in log.reading.columns:
            raise table.error(
                "the gold column is filled in every row; leave it blank where the label is not "
                f"known, score on it with --column truth={names['gold']}, or ignore it with "
                "--column gold="
            )
        table.note("every row has a known label, so they are truth to score on, and not gold")
        gold, truth = None, gold
        if "gold" in names:
            names["truth"] = names.pop("gold")
    if gold:
        log.gold, log.labels = known_labels(log, table, item, gold, unknown)
    if log.reading.gold is not None:
        log.gold, log.labels = read_truth(log.reading.gold, log, "gold", log.gold)
    if truth:
        true, spelt = known_labels(log, table, item, truth, unknown)
        known = true != BLANK
        log.truth = pd.Series(spelt.spell(true[known]), log.items.index_as_typed()[known])


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _origin(log: Log, name: str, kind: str) -> str:
    taken = {f"{role}s": log.header[role] for role in ROLES[:4] if role in log.header}
    if log.fields:
        taken["questions"] = listed(log.fields)
    taken |= {role: log.header[role] for role in ROLES[4:] if role in log.header}
    return f"Read {name} as {kind}: " + "; ".join(f"{k} from {v}" for k, v in taken.items()) + "."


def _check_labels(log: Log, table: Frame) -> None:
    given = np.flatnonzero(log.label[:SAMPLE] != BLANK)
    if sign := side_fields.free_text(log.item[given], log.label[given]):
        raise table.error(
            f"{sign}, so they look like free text or measurements and not labels; "
            "name the labels with --column label=NAME, or fuse these anyway with --field '*'"
        )


def _likely_skips(labels: pd.Index) -> list[str]:
    """The label "skip", or the one word among numbers, as R writes NA."""
    words = [label for label in labels.tolist() if not re.fullmatch(r"-?[\d.]+", label)]
    is_gap = len(words) == 1 < len(labels) - 1 and words[0].lower() in ("na", "n/a", "nan", "null")
    return [word for word in words if is_gap or word.lower() == "skip"]


def _role(word: str) -> str:
    if (role := str(word).strip().lower()) not in ROLES:
        raise InputError(f"no column plays the role {word!r}; {nearest(role, ROLES)}")
    return role


def _number_items(table: Frame, coded: dict[str, Column]) -> tuple[Ints, Items]:
    """Each row's item. A task with no row is listed with every question."""
    task, tasks = coded["task"]
    if table.tasks is not None:
        every = pd.concat([pd.Series(tasks.typed), table.tasks.rename("task")]).rename("task")
        numbers, tasks = number(every, bool(table.separator))
        task = numbers[task]
    if "question" not in coded:
        return task, Items(np.arange(len(tasks)), np.zeros(len(tasks), np.int8), tasks, None)
    question, questions = coded["question"]
    width = len(questions)
    unanswered = np.flatnonzero(np.bincount(task, minlength=len(tasks)) == 0)
    general = np.flatnonzero(~questions.keys.str.contains(r"\w\[.+\]"))  # not about a region
    asked = general if len(general) else np.arange(1)
    pairs = task.astype(np.int64) * width + question, unanswered[:, None] * width + asked
    item, pair = pd.factorize(np.append(*pairs), sort=True)
    return item[: len(task)].astype(np.int32), Items(pair // width, pair % width, tasks, questions)


def _one_vote_each(table: Frame, ballot: Ints, label: Ints, confidence: Any) -> tuple[Ints, Ints]:
    """One row per ballot, in order, and its label.

    A worker who answers an item again votes for the label that it gave most, or skips if it gave
    several equally often. The order of the rows plays no part.
    """
    rows = np.argsort(ballot)
    again = np.diff(ballot[rows], prepend=-1) == 0
    if not again.any():
        return rows, label[rows]

    repeated = again | np.append(again[1:], False)
    at = np.sort(rows[repeated])
    sent = pd.DataFrame({"ballot": ballot[at], "label": label[at]}, index=at)
    sent["sure"] = 0.0 if confidence is None else confidence[at]
    times = sent.groupby(["ballot", "label"])["sure"].transform("size")
    sent["times"] = times.where(sent["label"] != BLANK, 0)
    best = sent[sent["times"] == sent.groupby("ballot")["times"].transform("max")]
    best = best.sort_values(["ballot", "sure"], ascending=[True, False])
    split = (best.groupby("ballot")["label"].nunique() > 1).to_numpy()

    table.note(
        f"{again.sum():,} rows repeat a worker's answer to a task, the first at "
        f"{table.where(sent.index[sent.duplicated('ballot')][0])}; each worker has one vote, "
        "for the label that it gave most"
    )
    winners = best.drop_duplicates("ballot").index.to_numpy()
    if split.any():
        table.note(
            f"{split.sum():,} votes are split evenly between labels and count as "
            f"skips, the first at {table.where(winners[split].min())}"
        )
    rows, merged = rows[~again], np.flatnonzero(repeated[~again])
    rows[merged] = winners
    label = label[rows]
    label[merged[split]] = BLANK
    return rows, label

"""Reading an answer log, its gold and its truth."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Items, Log
from crowdabm.logs.names import BLANK, Names, number
from crowdabm.logs.read import cells, frames, platforms
from crowdabm.logs.read.cells import Column
from crowdabm.logs.read.frames import Chosen, Frame, Layout, Source
from crowdabm.rules.arrays import Ints

TRUTH_NAMES = ("truth", "true label", "gold", "gold label", "ground truth")
BOOLEANS = {"1": "true", "0": "false", "true": "1", "false": "0"}


def read_log(
    answers: Source,
    gold: "Source | None" = None,
    *,
    columns: Chosen | None = None,
    skip: Any = (),
    match_case: bool | None = None,
) -> Log:
    """Read a `task, worker, label` table, or an export of Mechanical Turk or Label Studio.

    `columns` maps roles to the table's own names, and `skip` lists the labels that mean a skip.
    `match_case` says whether labels that differ only in case differ; it is asked for if needed.
    """
    chosen = {_role(role): name for role, name in (columns or {}).items()}
    table = _load(answers, chosen)
    skip = skip if isinstance(skip, Iterable) and not isinstance(skip, str) else [skip]
    coded = cells.encode(table, skip, fold_case=match_case is False)
    if not len(table.rows):
        raise InputError(f"{table.name}: there are no answers")
    if match_case is None:
        cells.check_case(table, coded)
    for word in _likely_skips(coded["label"].names.keys):
        table.notes.append(
            f"{table.name}: {word!r} counts as a label; --skip {word} makes it a skip"
        )

    item, items = _number_items(table, coded)
    (worker, workers), (label, labels) = coded["worker"], coded["label"]
    confidence = cells.confidences(table, coded["confidence"]) if "confidence" in coded else None
    rows, label = _one_vote_each(
        table, item.astype(np.int64) * len(workers) + worker, label, confidence
    )
    confidence = None if confidence is None else confidence[rows]
    no_gold = np.full(len(items.task), BLANK, np.int32)
    log = Log(item[rows], worker[rows], label, confidence, items, workers, labels, no_gold)
    log.columns, log.match_case, log.notes = chosen, match_case, table.notes

    if "gold" in coded:
        if (coded["gold"].numbers != BLANK).all():
            raise InputError(
                f"{table.name}: the gold column is filled in every row; leave it blank where the "
                "label is not known, or ignore it with --column gold="
            )
        log.gold, log.labels = _known_labels(log, table, item, coded["gold"], log.gold)
    if gold is not None:
        log.gold, log.labels = read_truth(gold, log, "gold", log.gold)
    return log


def read_truth(
    source: Source, log: Log, name: str = "truth", earlier: Ints | None = None
) -> tuple[Ints, Names]:
    """Each item's true label or `BLANK`, and the log's labels followed by any new ones."""
    roles = ("task", "label") if log.items.questions is None else ("task", "question", "label")
    usual = {"task": ["HITId"], "label": TRUTH_NAMES}
    synonyms = {role: [log.columns.get(role) or role, *usual.get(role, ())] for role in roles}
    layout = Layout(roles, (), {}, synonyms, advice="call that column {role}")
    table = frames.select(frames.load(source, name, layout.find), layout)
    table.notes = log.notes
    coded = cells.encode(table, fold_case=log.match_case is False)
    if not len(coded["label"].names):
        log.notes.append(f"{table.name}: there are no labels")

    task = question = log.items.tasks.find(coded["task"].names)[coded["task"].numbers]
    if log.items.questions is not None:
        question = log.items.questions.find(coded["question"].names)[coded["question"].numbers]
    item = log.items.find(task, question)
    if (lost := item == BLANK).any():
        first = int(lost.argmax())
        example = coded["task"].names.keys[coded["task"].numbers[first]]
        log.notes.append(
            f"{table.name}: {lost.sum():,} of {len(lost):,} rows match no task in the log, "
            f"the first being {example!r} at {table.where(first)}"
        )
    known = np.full(len(log.gold), BLANK, np.int32) if earlier is None else earlier
    return _known_labels(log, table, item, coded["label"], known)


def _likely_skips(labels: pd.Index) -> list[str]:
    """The label "skip", or the one word among numbers, as R writes NA."""
    words = labels[~labels.str.fullmatch(r"-?[\d.]+")]
    is_gap = len(words) == 1 < len(labels) - 1 and words[0].lower() in ("na", "n/a", "nan", "null")
    return list(words if is_gap else words[words.str.lower() == "skip"])


def _role(word: str) -> str:
    if (role := str(word).strip().lower()) not in frames.ROLES:
        raise InputError(f"no column plays the role {word!r}; {nearest(role, frames.ROLES)}")
    return role


def _load(source: Source, chosen: Chosen) -> Frame:
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".json":
        return platforms.label_studio(Path(source), chosen)
    layout = Layout(frames.ROLES[:3], frames.ROLES[3:], chosen)
    table = frames.load(
        source,
        "answers",
        lambda header: platforms.is_mechanical_turk(header) or layout.find(header),
    )
    if platforms.is_mechanical_turk(table.rows.columns):
        return platforms.mechanical_turk(table, chosen)
    return frames.select(table, layout)


def _number_items(table: Frame, coded: dict[str, Column]) -> tuple[Ints, Items]:
    """Each row's item. A task with no row is listed with every question."""
    task, tasks = coded["task"]
    if table.tasks is not None:
        listed = pd.concat([pd.Series(tasks.typed), table.tasks.rename("task")]).rename("task")
        numbers, tasks = number(listed, bool(table.separator))
        task = numbers[task]
    if "question" not in coded:
        return task, Items(np.arange(len(tasks)), np.zeros(len(tasks), np.int8), tasks, None)
    question, questions = coded["question"]
    width = len(questions)
    unanswered = np.flatnonzero(np.bincount(task, minlength=len(tasks)) == 0)
    pairs = task.astype(np.int64) * width + question, unanswered[:, None] * width + np.arange(width)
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
    sent["times"] = sent.groupby(["ballot", "label"])["sure"].transform("size") * (
        sent["label"] != BLANK
    )
    best = sent[sent["times"] == sent.groupby("ballot")["times"].transform("max")]
    best = best.sort_values(["ballot", "sure"], ascending=[True, False])
    split = (best.groupby("ballot")["label"].nunique() > 1).to_numpy()

    table.notes.append(
        f"{table.name}: {again.sum():,} rows repeat a worker's answer to a task, the first at "
        f"{table.where(sent.index[sent.duplicated('ballot')][0])}; each worker has one vote, "
        "for the label that it gave most"
    )
    winners = best.drop_duplicates("ballot").index.to_numpy()
    if split.any():
        table.notes.append(
            f"{table.name}: {split.sum():,} votes are split evenly between labels and count as "
            f"skips, the first at {table.where(winners[split].min())}"
        )
    rows, merged = rows[~again], np.flatnonzero(repeated[~again])
    rows[merged] = winners
    label = label[rows]
    label[merged[split]] = BLANK
    return rows, label


def _known_labels(
    log: Log, table: Frame, item: Ints, given: Column, earlier: Ints
) -> tuple[Ints, Names]:
    """`earlier` with these rows' labels entered, and the names of all the labels."""
    rows = np.flatnonzero((item != BLANK) & (given.numbers != BLANK))
    numbers, names = given.keep(rows)
    if log.match_case is None:  # the log has one spelling of each label, so follow it
        spelling = dict(zip(log.labels.keys.str.lower(), log.labels.keys, strict=True))
        if spelling.keys() <= BOOLEANS.keys():
            spelling = {BOOLEANS[key]: typed for key, typed in spelling.items()} | spelling
        respelt = names.keys.map(lambda key: spelling.get(key.lower(), key))
        names = Names(respelt.astype(names.keys.dtype), names.typed)
    labels = log.labels.extended(names)
    label = labels.find(names)[numbers]

    if (unseen := label >= len(log.labels)).any():
        row, example = int(rows[unseen.argmax()]), labels.keys[label[unseen.argmax()]]
        cause = f"no worker gave the label {example!r}"
        if unseen.all() and 1 < len(log.labels) <= max(len(rows), 2):
            known = ", ".join(log.labels.keys[:8])
            raise table.error(row, f"{cause}, or any other here; the log has {known}")
        log.notes.append(f"{table.name}, {table.where(row)}: {cause}")

    known_labels = earlier.copy()
    fresh = (earlier[item[rows]] == BLANK).nonzero()[0][::-1]  # so that the first row stands
    known_labels[item[rows[fresh]]] = label[fresh]
    if (clash := known_labels[item[rows]] != label).any():
        row, other = int(rows[clash.argmax()]), label[clash.argmax()]
        task = log.items.tasks.keys[log.items.task[item[row]]]
        both = f"{labels.keys[known_labels[item[row]]]!r} and {labels.keys[other]!r}"
        raise table.error(row, f"task {task!r} has two true labels, {both}")
    return known_labels, labels

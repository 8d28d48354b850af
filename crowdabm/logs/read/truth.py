"""Gold and truth, matched to the items of a log."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdabm.logs.log import Log, Source
from crowdabm.logs.names import BLANK, Names, texts
from crowdabm.logs.read import boxes, cells, files, platforms
from crowdabm.logs.read.cells import Column
from crowdabm.logs.read.frames import SYNONYMS, TRUTH_NAMES, Frame, Layout, MissingColumn, listed
from crowdabm.rules.arrays import Ints

YES, NO = ("1", "true", "yes"), ("0", "false", "no")


def truth_for(log: Log, truth: Source | None) -> Source | None:
    """The truth that was given, or else the log's own column."""
    if truth is not None and log.truth is not None:
        log.notes.append("the log's truth column is not used, since other truth is given")
    return log.truth if truth is None else truth


def read_truth(
    source: Source, log: Log, name: str = "truth", earlier: Ints | None = None
) -> tuple[Ints, Names]:
    """Each item's true label or `BLANK`, and the log's labels followed by any new ones."""
    table = _with_boxes(_load(source, log, name), log)
    if log.items.questions is None and "question" in table.rows:  # the log has one of them
        asked = texts(table.rows.pop("question")).isin(log.fields)
        table.rows = table.rows[asked] if asked.any() else table.rows
    coded = cells.encode(table, fold_case=log.reading.match_case is False)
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
    return known_labels(log, table, item, coded["label"], known)


def _load(source: Source, log: Log, name: str) -> Frame:
    """Task, label, and question if the log has several. Columns may be named as in the log."""
    own = {role: [column] for role, column in log.header.items()}
    alone = [spelt for each in log.fields for spelt in _spellings(each) if len(log.fields) == 1]
    synonyms = {
        "task": [*own.get("task", ()), *SYNONYMS["task"]],
        "question": own.get("question", []),
        "label": [*TRUTH_NAMES, *own.get("truth", ()), *own.get("label", ()), *alone, "answer"],
    }
    several = log.items.questions is not None
    whole = len(log.fields) == 1 and any(log.fields.values())  # one cell may hold all its ticks
    required = ["task", *["question"] * (several and not whole), "label"]
    optional = ["question"] * (whole or bool(alone and not several))
    layout = Layout(required, optional, {}, synonyms, "call that column {role}")

    table = files.load(source, name, layout.find)
    log.notes += table.notes
    table.notes = log.notes
    parts = [table.column(part) for part in log.header.get("task", "").split(" | ")]
    if len(parts) > 1 and all(parts) and not table.column("task"):
        table.rows = table.rows.assign(task=platforms.joined(table.rows[parts]))
    try:
        return layout.select(table)[0]
    except MissingColumn:
        if by_field := _by_field(table, log, replace(layout, required=["task"], optional=[])):
            return by_field
        first = table.rows.columns[0]
        if table.rows.shape[1] != len(required) or first not in log.items.tasks.keys:
            raise
    table = files.load(source, name, layout.find, required)
    table.notes = log.notes
    table.note(f"it has no header, and is read as {', '.join(required)}")
    return table


def _spellings(field: str) -> list[str]:
    return [f"GOLDEN:{field}", f"{field}_gold", field, f"Answer.{field}"]


def _by_field(table: Frame, log: Log, layout: Layout) -> Frame | None:
    """A table with a column for each question."""
    if log.items.questions is None:
        return None
    questions = [*log.fields, *log.items.questions.keys[: 10 * table.rows.shape[1]]]
    if not (columns := {q: name for q in questions if (name := table.column(*_spellings(q)))}):
        return None
    tasks = layout.select(table)[0].rows
    parts = [tasks.assign(question=q, label=texts(table.rows[at])) for q, at in columns.items()]
    rows = pd.concat(parts)
    return replace(table, rows=rows[rows["label"] != ""])


def _with_boxes(table: Frame, log: Log) -> Frame:
    """A cell that lists a field's ticks becomes a yes or a no for each of its boxes."""
    if not (ticked := {name: options for name, options in log.fields.items() if options}):
        return table
    rows = table.rows if "question" in table.rows else table.rows.assign(question=min(ticked))
    question = texts(rows["question"])
    parts = [rows[~question.isin(ticked)]]
    for name, options in ticked.items():
        lists = rows[question == name]
        ticks = [boxes.true_ticks(cell, options) for cell in texts(lists["label"])]
        named = {tick for cell in ticks for tick in cell or ()}
        if strays := named.difference(options):
            if strays == named:
                raise table.error(f"{name} has no tick-box {min(strays)!r}")
            table.note(f"no worker ticked {min(strays)!r}, so it is not a question")
        for option, labels in zip(options, boxes.spread(ticks, options).T, strict=True):
            parts.append(lists.assign(question=f"{name}.{option}", label=labels))
    return replace(table, rows=pd.concat([part.astype(object) for part in parts]))


def known_labels(
    log: Log, table: Frame, item: Ints, given: Column, earlier: Ints
) -> tuple[Ints, Names]:
    """`earlier` with these rows' labels entered, and the names of all the labels."""
    rows = np.flatnonzero((item != BLANK) & (given.numbers != BLANK))
    numbers, names = given.keep(rows)
    if log.reading.match_case is None:  # the log has one spelling of each label, so follow it
        spelling = dict(zip(log.labels.keys.str.lower(), log.labels.keys, strict=True))
        for alike in YES, NO:
            words = alike[: 3 if log.fields else 2]  # the yes and no of a tick-box are ours
            words = words if spelling.keys() <= {*YES, *NO} else words[1:]
            if given_as := [spelling[word] for word in words if word in spelling]:
                spelling = dict.fromkeys(words, given_as[0]) | spelling
        respelt = names.keys.map(lambda key: spelling.get(key.lower(), key))
        names = Names(respelt.astype(names.keys.dtype), names.typed)
    labels = log.labels.extended(names)
    label = labels.find(names)[numbers]

    if (unseen := label >= len(log.labels)).any():
        row, example = int(rows[unseen.argmax()]), labels.keys[label[unseen.argmax()]]
        cause = f"no worker gave the label {example!r}"
        if unseen.all() and 1 < len(log.labels) <= max(len(rows), 2):
            given_labels = listed(log.labels.keys, 8)
            raise table.error(f"{cause}, or any other here; the log has {given_labels}", row)
        log.notes.append(f"{table.name}, {table.where(row)}: {cause}")

    known = earlier.copy()
    fresh = (earlier[item[rows]] == BLANK).nonzero()[0][::-1]  # so that the first row stands
    known[item[rows[fresh]]] = label[fresh]
    if (clash := known[item[rows]] != label).any():
        row, other = int(rows[clash.argmax()]), label[clash.argmax()]
        task = log.items.tasks.keys[log.items.task[item[row]]]
        both = f"{labels.keys[known[item[row]]]!r} and {labels.keys[other]!r}"
        raise table.error(f"task {task!r} has two true labels, {both}", row)
    return known, labels

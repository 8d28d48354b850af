"""Telling what shape a log has, and bringing it to one row per answer."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Reading
from crowdabm.logs.names import BLANK, Names, number, texts
from crowdabm.logs.read import boxes, files, platforms, wide
from crowdabm.logs.read.forms import NOT_ACCEPTED, Forms, Opening, accepted
from crowdabm.logs.read.frames import SYNONYMS, Frame, Layout, MissingColumn, squeeze, steady
from crowdabm.logs.read.structured import Path, parse

ACROSS = ("workers", "tasks")
STATUSES = {*NOT_ACCEPTED, "approved", "accepted", "submitted", "pending", "nan", "none", ""}
OTHER_SHAPES = (
    "; if the file has no header, give --header with a name for each column in order, such as "
    "task,worker,label; for a column per worker or per task, give --wide workers or --wide tasks"
)


def forms_of(reading: Reading) -> Forms:
    if reading.wide not in (None, *ACROSS):
        raise InputError(f"--wide {reading.wide}: {nearest(str(reading.wide), ACROSS)}")
    if reading.fields not in ([], ["*"]) and reading.columns.get("label"):
        raise InputError("give --field or --column label=NAME, but not both")

    def check(header: list[str]) -> None:
        if reading.wide or not platforms.recognise(header):
            _layout(reading, header).find(header)

    table = files.load(reading.answers, "answers", check, reading.header)
    if reading.wide:
        return wide.read(table, reading)
    if platform := platforms.recognise(table.rows.columns):
        return platform(table, reading)
    try:
        return _long(table, reading)
    except MissingColumn as missing:
        with suppress(wide.Unclear):
            return wide.read(table, reading)
        raise missing from None


def unfold(forms: Forms, reading: Reading) -> tuple[Frame, dict[str, list[str]]]:
    """A row per answer; and any fields that are questions, each with its tick-boxes."""
    table, wanted = forms.table, reading.wanted
    if forms.cells is None:
        wanted = reading.fields * (forms.kind != wide.KIND)
        forms.cells = _label_fields(table, wanted not in ([], ["*"]), reading.boxes)
    if forms.cells is not None:
        return Opening(forms, wanted, reading).answers()
    if "status" in table.rows:
        kept = accepted(table, texts(table.rows.pop("status")).str.lower())
        table.tasks = table.rows["task"][~kept] if table.tasks is None else table.tasks
        table.rows = table.rows[kept]
    return table, {}


def inputs(reading: Reading, tasks: Names) -> pd.DataFrame:
    """Each task's inputs, from the first row that has the task."""
    forms = forms_of(reading)
    numbers, names = number(forms.table.posted.rename("task"), bool(forms.table.separator))
    task, first = np.unique(tasks.find(names)[numbers], return_index=True)
    if len(first := first[task != BLANK]) < len(tasks) or not forms.inputs:
        raise forms.table.error("it has changed since it was read")
    shown, asked = forms.inputs(), set(map(squeeze, reading.wanted))
    shown = shown[[name for name in shown if squeeze(str(name)) not in asked]]
    return shown.iloc[first].set_axis(tasks.typed.rename("task"))


def _layout(reading: Reading, header: Sequence[Any]) -> Layout:
    """Where the fields are named, there need be no label column."""
    chosen, synonyms = dict(reading.columns), {**SYNONYMS, "status": ["AssignmentStatus"]}
    if sum(bool(str(name).strip()) for name in header) == 3:  # then a question is a whole task
        synonyms["task"] = [*synonyms["task"], "question", "question id"]
        chosen = {"question": None} | chosen
    required = ["task", "worker", *["label"] * (not reading.fields)]
    optional = ["question", "confidence", "gold", "status", *["label"] * bool(reading.fields)]
    optional += ["truth"] * ("truth" in chosen)
    return Layout(required, optional, chosen, synonyms, Layout.advice + OTHER_SHAPES)


def _long(whole: Frame, reading: Reading) -> Forms:
    table, others = _layout(reading, whole.rows.columns).select(whole)
    if "status" in table.rows and "status" not in reading.columns and not _is_review(table):
        others = others.assign(**{table.header.pop("status"): table.rows.pop("status")})
    forms = Forms("a table", table, None)
    if others.shape[1]:
        others = others.loc[:, ~others.columns.duplicated()]
        forms.inputs = lambda: others[steady(others, table.posted)]
    labelled = "label" in table.rows
    if reading.fields and not (labelled and (reading.fields == ["*"] or "question" in table.rows)):
        columns = dict(others.items())
        if labelled:
            columns[table.header.pop("label")] = table.rows.pop("label")
        elif "question" in table.rows:
            raise table.error("with a question column, name the label column")
        forms.cells = {(name,): each.reset_index(drop=True) for name, each in columns.items()}
    return forms


def _label_fields(table: Frame, picked: bool, as_boxes: bool) -> dict[Path, pd.Series] | None:
    """The label column as fields, if some are picked or its cells hold JSON or several ticks."""
    column = table.rows["label"]
    with suppress(TypeError, NotImplementedError):  # lists have no hash
        words = [str(word).strip() for word in column.unique().tolist()]
        words *= bool(re.search(r"[|\n;,\[{<]", "".join(words)))
        is_plain = all(parse(word) == word for word in words)
        if is_plain and not picked and not (as_boxes and boxes.find_joiner(words)):
            return None
    column = column.reset_index(drop=True)
    if "question" not in table.rows:
        return {("label",): column}
    return {(name,): cells for name, cells in column.groupby(texts(table.rows["question"]).array)}


def _is_review(table: Frame) -> bool:
    """Whether a column called status judges the worker's work, and is not a fact about the task."""
    if squeeze(table.header["status"]) != "status":
        return squeeze(table.header["status"]) == "assignmentstatus"
    words = set(texts(table.rows["status"]).str.lower().unique())
    return words <= STATUSES and not steady(table.rows[["status"]], table.rows["task"])

"""Telling what shape a log has, and bringing it to one row per answer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Reading
from crowdabm.logs.names import BLANK, Names, number
from crowdabm.logs.read import boxes, files, platforms, wide
from crowdabm.logs.read.forms import NOT_ACCEPTED, Forms, Opening, accepted
from crowdabm.logs.read.frames import (
    SYNONYMS,
    Frame,
    Layout,
    MissingColumn,
    select,
    squeeze,
    steady,
    texts,
)
from crowdabm.logs.read.structured import Path, parse

TABLE = "a table"
ACROSS = ("workers", "tasks")
STATUSES = {*NOT_ACCEPTED, "approved", "accepted", "submitted", "pending", "status", ""}
OTHER_SHAPES = (
    "; if the file has no header, give --header with a name for each column in order, such as "
    "task,worker,label; for a column per worker or per task, give --wide workers or --wide tasks"
)


class Unfolded(NamedTuple):
    table: Frame
    fields: dict[str, list[str]]
    kind: str
    header: dict[str, str]
    has_inputs: bool


class Reader(Reading):
    def unfold(self) -> Unfolded:
        forms = self._forms()
        table, header = forms.table, dict(forms.table.header)
        wanted = self._wanted if forms.cells or forms.kind == TABLE else []
        if forms.cells is None:
            wanted = wanted if self.fields else []
            forms.cells = _label_fields(table, wanted not in ([], ["*"]), self.boxes)
        if forms.cells is None:
            if "status" in table.rows:
                kept, rows = accepted(table), table.rows.drop(columns="status")
                table.tasks = rows["task"][~kept] if table.tasks is None else table.tasks
                table.rows = rows[kept]
            return Unfolded(table, {}, forms.kind, header, forms.has_inputs)
        if "gold" in self.columns:
            forms.gold = {}
        opening = Opening(forms, wanted, self.boxes, self._respell)
        return Unfolded(*opening.answers(), forms.kind, header, forms.has_inputs)

    def inputs(self, tasks: Names) -> pd.DataFrame:
        """Each task's inputs, from the first row that has the task."""
        forms = self._forms()
        table = forms.table
        if forms.posted is None or table.tasks is None:
            ids, shown = table.rows["task"], forms.inputs()
        else:
            ids, shown = table.tasks, forms.posted
        numbers, names = number(ids.rename("task"), bool(table.separator))
        task, first = np.unique(tasks.find(names)[numbers], return_index=True)
        if len(first := first[task != BLANK]) < len(tasks):
            raise InputError(f"{table.name}: it has changed since it was read")
        asked = {squeeze(name) for name in self._wanted}
        shown = shown[[name for name in shown if squeeze(str(name)) not in asked]]
        return shown.iloc[first].set_axis(tasks.typed.rename("task"))

    @property
    def _wanted(self) -> list[str]:
        return self.fields or [name for name in [self.columns.get("label")] if name]

    def _respell(self, option: str) -> str:
        if option.lower() in (str(word).strip().lower() for word in self.skip):
            return ""
        return option.lower() if self.match_case is False else option

    def _forms(self) -> Forms:
        if self.wide not in (None, *ACROSS):
            raise InputError(f"--wide {self.wide}: {nearest(str(self.wide), ACROSS)}")
        if self.fields not in ([], ["*"]) and self.columns.get("label"):
            raise InputError("give --field or --column label=NAME, but not both")
        table = files.load(self.answers, "answers", self._check, self.header)
        if not self.wide:
            if reader := platforms.recognise(table.rows.columns):
                return reader(table, self.columns, bool(self._wanted))
            try:
                return self._long(table)
            except MissingColumn as missing:
                complaint = missing
        index = self.answers.index if isinstance(self.answers, pd.DataFrame) else None
        fields = [] if self.fields == ["*"] and not self.wide else self.fields
        if forms := wide.read(table, self.columns, self.wide, fields, index):
            return forms
        raise complaint

    def _check(self, header: list[str]) -> None:
        if self.wide or not platforms.recognise(header):
            self._layout(header).find(header)

    def _layout(self, header: Sequence[Any]) -> Layout:
        """Where the fields are named, there need be no label column."""
        chosen, synonyms = dict(self.columns), {**SYNONYMS, "status": ["AssignmentStatus"]}
        names = [name for name in header if str(name).strip()]
        if len(names) == 3:  # then a question is a whole task
            synonyms["task"] = [*synonyms["task"], "question", "question id"]
            chosen = {"question": None} | chosen
        required = ["task", "worker", *["label"] * (not self.fields)]
        optional = ["question", "confidence", "gold", "status", *["label"] * bool(self.fields)]
        optional += ["truth"] * ("truth" in chosen)
        return Layout(required, optional, chosen, synonyms, Layout.advice + OTHER_SHAPES)

    def _long(self, whole: Frame) -> Forms:
        table, others = select(whole, self._layout(whole.rows.columns))
        task = table.rows["task"]
        if "status" in table.rows and "status" not in self.columns and not _is_review(table):
            others = others.assign(**{table.header.pop("status"): table.rows.pop("status")})
        if not others.columns.is_unique:
            others = others.loc[:, ~others.columns.duplicated()]
        forms = Forms(
            TABLE, table, lambda: others[steady(others, task)], has_inputs=others.shape[1] > 0
        )
        labelled = "label" in table.rows
        if self.fields and not (labelled and (self.fields == ["*"] or "question" in table.rows)):
            columns = dict(others.items())
            if labelled:
                columns[table.header.pop("label")] = table.rows.pop("label")
            elif "question" in table.rows:
                raise InputError(f"{table.name}: with a question column, name the label column")
            forms.cells = {(str(n),): each.reset_index(drop=True) for n, each in columns.items()}
        return forms


def _label_fields(table: Frame, picked: bool, as_boxes: bool) -> dict[Path, pd.Series] | None:
    """The label column as fields, if some are picked or its cells hold JSON or several ticks."""
    column = table.rows["label"]
    with suppress(TypeError, NotImplementedError):  # lists have no hash
        words = texts(pd.Series(column.unique()))
        words = words if words.str.contains(r"[|\n;,\[{<]").any() else words[:0]
        is_plain = all(parse(word) == word for word in words)
        if is_plain and not picked and not (as_boxes and boxes.find_joiner(words)):
            return None
    column = column.reset_index(drop=True)
    if "question" not in table.rows:
        return {("label",): column}
    return {(name,): cells for name, cells in column.groupby(texts(table.rows["question"]).array)}


def _is_review(table: Frame) -> bool:
    """Whether a column called status judges the worker's work, and is not a fact about the task."""
    status = table.rows[["status"]]
    if squeeze(table.header["status"]) != "status":
        return squeeze(table.header["status"]) == "assignmentstatus"
    words = set(texts(pd.Series(status["status"].astype(str).unique())).dropna().str.lower())
    return words <= {*STATUSES, "nan", "none"} and not steady(status, table.rows["task"])

"""The exports of Mechanical Turk and Label Studio, as one row per answer."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.names import as_text
from crowdabm.logs.read.frames import Chosen, Frame, Layout, select, squeeze

JOINER = "|"
"""Several ticked boxes make one label, joined as Mechanical Turk joins them."""


def is_mechanical_turk(header: Iterable[Any]) -> bool:
    names = [str(name).strip().casefold() for name in header]
    has_answers = any(name.startswith("answer.") for name in names)
    return has_answers and {"hitid", "workerid"} <= set(map(squeeze, names))


def mechanical_turk(table: Frame, chosen: Chosen) -> Frame:
    """Each `Answer.*` column, or group of true/false columns, is a question."""
    batch = table.rows
    answers = _questions(batch)
    if wanted := chosen.get("label"):
        names = {squeeze(f"{prefix}{name}"): name for name in answers for prefix in ("", "answer")}
        if squeeze(wanted) not in names:
            raise InputError(f"{table.name}: no question {wanted!r}; {nearest(wanted, answers)}")
        answers = {wanted: answers[names[squeeze(wanted)]]}

    own = {role: name for role, name in chosen.items() if role not in ("label", "question")}
    synonyms = {"task": ["HITId"], "status": ["AssignmentStatus"]}
    shared = select(
        table, Layout(("task", "worker"), ("confidence", "gold", "status"), own, synonyms)
    )
    rows = shared.rows
    if (
        "status" in rows
        and (rejected := _cells(rows.pop("status")).str.lower() == "rejected").any()
    ):
        table.notes.append(
            f"{table.name}: rejected assignments are left out: {rejected.sum():,}, "
            f"the first at {table.where(rejected.argmax())}"
        )
        table.tasks, rows = rows["task"][rejected], rows[~rejected]
    filled = _cells(rows["task"]) + _cells(rows["worker"]) != ""
    table.rows = pd.concat(
        rows.assign(label=labels[rows.index], question=name)[filled | (labels[rows.index] != "")]
        for name, labels in answers.items()
    )
    if len(answers) == 1:
        del table.rows["question"]
    return table


def _questions(batch: pd.DataFrame) -> dict[str, pd.Series]:
    answers, boxes = {}, defaultdict(list)
    for header, column in batch.items():
        prefix, _, name = str(header).strip().partition(".")
        if prefix.casefold() == "answer" and name:
            if name in answers:
                raise InputError(f"2 columns are named {header!r}")
            answers[name] = cells = _cells(column).replace("{}", "")  # an unanswered field
            if "." in name and cells.str.lower().isin(["true", "false", ""]).all():
                boxes[name.partition(".")[0]].append(name)
    for question, names in boxes.items():
        if len(names) > 1:
            ticked = pd.Series("", batch.index)
            for name in sorted(names):
                option = name.partition(".")[2] + JOINER
                ticked = ticked.mask(answers.pop(name).str.lower() == "true", ticked + option)
            answers[question] = ticked.str.removesuffix(JOINER)
    return answers


def _cells(column: pd.Series) -> pd.Series:
    return as_text(pd.Index(column.astype(object).where(column.notna(), ""))).set_axis(column.index)


def label_studio(path: Path, chosen: Chosen) -> Frame:
    """Each control with choices or a rating is a question. A cancelled annotation skips them."""
    try:
        tasks = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if not isinstance(tasks, list):
        raise InputError(f"{path}: expected a Label Studio export, which is a list of tasks")

    sheets, unread = [], []
    for entry, task in enumerate(tasks, 1):
        try:
            task_id = task["id"]
            for worker, labels, is_gold, others in _annotations(task):
                sheets.append((entry, task_id, worker, labels, is_gold))
                unread += [entry] * others
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else "an unexpected shape"
            raise InputError(
                f"{path}, entry {entry}: {cause}; export from Label Studio as JSON, not JSON-MIN"
            ) from None

    questions = sorted({question for *_, labels, _ in sheets for question in labels})
    if unread and not questions:
        raise InputError(f"{path}: no annotation has choices or a rating")
    if wanted := chosen.get("label"):
        if wanted not in questions:
            raise InputError(f"{path}: no question {wanted!r}; {nearest(wanted, questions)}")
        questions = [wanted]
    rows = [
        (entry, task_id, worker, name, labels.get(name), labels.get(name) if is_gold else None)
        for entry, task_id, worker, labels, is_gold in sheets
        for name in questions or [""]
    ]
    columns = ["entry", "task", "worker", "question", "label", "gold"]
    frame = pd.DataFrame(rows, columns=columns, dtype=object).set_index("entry")
    unwanted = ["question"] * (len(questions) < 2) + ["gold"] * ("gold" in chosen)
    table = Frame(frame.drop(columns=unwanted), str(path), "entry")
    table.tasks = pd.Series([task["id"] for task in tasks], dtype=object)
    if unread:
        table.notes.append(
            f"{path}: {len(unread):,} results that are neither choices nor ratings are left out, "
            f"the first at entry {unread[0]}"
        )
    return table


def _annotations(task: Any) -> Iterator[tuple[Any, dict[str, Any], bool, int]]:
    """Each annotation's author, labels by control, gold flag, and count of other results."""
    for annotation in task["annotations"]:
        author = annotation["completed_by"]
        if isinstance(author, dict):
            author = author["id"] if "id" in author else author["email"]
        picked: dict[str, list[Any]] = defaultdict(list)
        others = 0
        for result in () if annotation.get("was_cancelled") else annotation["result"]:
            value = result.get("value", {})
            if "choices" in value or "rating" in value:
                choices = value["choices"] if "choices" in value else [value["rating"]]
                picked[str(result.get("from_name", "choice"))] += (
                    [choices] if isinstance(choices, str) else choices
                )
            else:
                others += 1
        labels = {
            name: choices[0] if len(choices) == 1 else JOINER.join(sorted(map(str, choices)))
            for name, choices in picked.items()
        }
        yield author, labels, bool(annotation.get("ground_truth")), others

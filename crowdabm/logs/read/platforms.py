"""Which columns of each platform's export are the task, the worker and the form's fields."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError
from crowdabm.logs.log import Reading
from crowdabm.logs.names import texts
from crowdabm.logs.read.forms import Forms
from crowdabm.logs.read.frames import PICK, Frame, Layout, listed, lowered, squeeze, steady
from crowdabm.logs.read.structured import NO_LABEL, Path, parse
from crowdabm.rules.arrays import Bools

Reader = Callable[[Frame, Reading], Forms]
LABEL_STUDIO_OWN = (
    "id annotator annotationid createdat updatedat leadtime agreement history wascancelled"
)
PRODIGY_OWN = ("answer", "accept", "flagged", "config", "user_input")


def recognise(header: Iterable[Any]) -> Reader | None:
    names = [str(name).strip().casefold() for name in header]
    plain = set(map(squeeze, names))
    is_batch = "workerid" in plain and any(name.startswith("answer.") for name in names)
    if {"task", "worker", "label"} <= plain and not (is_batch and "hitid" in plain):
        return None
    signs: dict[Reader, bool] = {
        mechanical_turk: is_batch,
        toloka: all(any(n.startswith(start) for n in names) for start in ("input:", "output:")),
        zooniverse: {"classificationid", "annotations", "subjectids"} <= plain,
        label_studio: "id" in plain and not plain.isdisjoint(["annotations", "completions"]),
        label_studio_table: {"id", "annotator", "annotationid"} <= plain,
        prodigy: "answer" in plain and not plain.isdisjoint(["inputhash", "taskhash"]),
        appen: {"unitid", "workerid"} <= plain and ("_unit_id" in names or "tainted" in plain),
    }
    return next((reader for reader, shown in signs.items() if shown), None)


def _roles(table: Frame, reading: Reading, **usual: str | None) -> tuple[Frame, pd.DataFrame]:
    """The user's columns outrank the platform's. The others are indexed by position."""
    if (chosen := reading.columns).get("question"):
        raise table.error("an export's questions are its fields; use --field NAME")
    names = {role: name for role, name in {**usual, **chosen}.items() if role != "label"}
    names = {role: name for role, name in names.items() if name or role in chosen}
    optional = [role for role in names if role not in ("task", "worker")]
    table, others = Layout(("task", "worker"), optional, names).select(table)
    if twice := [name for name, count in Counter(others.columns).items() if count > 1]:
        raise table.error(f"2 columns are named {twice[0]!r}")
    return table, others.reset_index(drop=True)


def _prefixed(rows: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    return {name[len(prefix) :]: rows[name] for name in rows if name.casefold().startswith(prefix)}


def _by_path(columns: Mapping[str, pd.Series] | pd.DataFrame) -> dict[Path, pd.Series]:
    return {(name,): column for name, column in columns.items()}


def _among(cells: dict[Path, pd.Series], rows: Bools) -> dict[Path, pd.Series]:
    return {path: column[rows[column.index]] for path, column in cells.items() if rows.any()}


def _is_true(rows: pd.DataFrame, name: str | None) -> Bools:
    return lowered(rows, name).isin(["true", "1"]).to_numpy(bool)


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mechanical_turk(table: Frame, reading: Reading) -> Forms:
    usual = {role: table.column(role) for role in ("confidence", "gold")}
    status = table.column("AssignmentStatus")
    roles, others = _roles(table, reading, task="HITId", worker="WorkerId", status=status, **usual)
    marked = ~lowered(table.rows, table.column("Reject")).isin(["", "false", "na", "nan"])
    if "status" not in reading.columns:  # work may be marked, but not yet sent
        roles.rows = roles.rows.assign(status=lowered(table.rows, status).mask(marked, "rejected"))
    cells = {
        () if squeeze(name) == "taskanswers" else tuple(name.split(".", 1)): column
        for name, column in _prefixed(others, "answer.").items()
    }
    shown = partial(pd.DataFrame, _prefixed(table.rows, "input."), table.rows.index)
    return Forms("a Mechanical Turk batch", roles, shown, cells, joiner="|", sends_unticked=False)


def toloka(table: Frame, reading: Reading) -> Forms:
    """Without task ids, a task is known by its inputs."""
    shown = table.rows[[n for n in table.rows if n.upper().startswith("INPUT:")]]
    if not (task := table.column("ASSIGNMENT:task_id")):
        task = " | ".join(shown.columns)
        if shown.shape[1] > 1:
            table = replace(table, rows=table.rows.assign(**{task: joined(shown)}))
    worker = table.column("ASSIGNMENT:worker_id", "ASSIGNMENT:user_id") or "ASSIGNMENT:worker_id"
    status = table.column("ASSIGNMENT:status")
    roles, others = _roles(table, reading, task=task, worker=worker, status=status)
    cells, gold = (_by_path(_prefixed(others, prefix)) for prefix in ("output:", "golden:"))
    return Forms("Toloka results", roles, lambda: shown, cells, gold, sends_unticked=False)


def joined(columns: pd.DataFrame) -> pd.Series:
    """One id from several columns."""
    first, *rest = (texts(column) for _, column in columns.items())
    ids = first.str.cat(rest, " | ")
    return ids.mask(ids == " | " * len(rest), "")


def _unmarked(
    kind: str, table: Frame, rest: pd.DataFrame, posted: pd.DataFrame, reading: Reading, sure: Any
) -> Forms:
    """An export whose columns do not say which are inputs. Those are the same for every worker."""
    same = [name for name in steady(rest, table.rows["task"]) if name not in sure]
    fields = [name for name in rest if reading.wanted or name not in same]
    if not fields and len(rest):
        raise table.error(
            "no column differs between the workers of a task, so answers cannot be "
            f"told from inputs; name each question with --field, from: {listed(same)}"
        )
    if same and not reading.wanted:
        table.note(
            f"taken for the task's inputs, since all its workers have the same: {listed(same, 30)}"
            f"; {PICK}"
        )
    return Forms(kind, table, lambda: posted[same], _by_path(rest[fields]), sends_unticked=False)


def label_studio_table(table: Frame, reading: Reading) -> Forms:
    """CSV, TSV and JSON-MIN. A task that nobody has done has a row with no annotation."""
    done = lowered(table.rows, table.column("annotation_id")) != ""
    done |= lowered(table.rows, table.column("annotator")) != ""
    roles, others = _roles(table, reading, task="id", worker="annotator")
    others = others[[name for name in others if squeeze(name) not in LABEL_STUDIO_OWN.split()]]
    answered = others[done.to_numpy(bool)].reset_index(drop=True)
    roles.tasks, roles.rows = roles.rows["task"], roles.rows[done]
    result = r'\[?\{.*"(?:choices|rating|taxonomy)":'
    sure = [name for name, cells in answered.items() if texts(cells).str.match(result).any()]
    forms = _unmarked("a Label Studio table", roles, answered, others, reading, sure)
    assert forms.cells is not None
    for path, column in forms.cells.items():
        if texts(column).str.startswith('["').any():
            table.note(f"{path[0]} has several answers but not their regions; export as JSON")
            forms.cells[path] = texts(column).where(texts(column) == "", NO_LABEL).astype(object)
    return forms


def appen(table: Frame, reading: Reading) -> Forms:
    """The full report, also of CrowdFlower and Figure Eight. A tainted judgment is rejected."""
    roles, others = _roles(table, reading, task="_unit_id", worker="_worker_id")
    if "status" not in reading.columns:
        is_tainted = _is_true(table.rows, table.column("_tainted"))
        roles.rows = roles.rows.assign(status=np.where(is_tainted, "rejected", ""))
    golden = table.column("_golden")
    is_test = _is_true(others, golden) if golden in others else slice(None)
    golds = {name: table.column(f"{name}_gold") for name in others}
    known = {name: others[gold][is_test] for name, gold in golds.items() if gold in others}
    own = r"(?i)^_|^(golden|tainted|trust)$|[_ ]gold(_reason)?$"
    rest = [name for name in others if not re.search(own, name)]
    sure = [name for name, gold in known.items() if (texts(gold) != "").any()]
    forms = _unmarked("an Appen report", roles, others[rest], others, reading, sure)
    forms.joiner = "\n"
    for name, gold in known.items():
        if not texts(others[name]).str.contains("\n").any():
            gold = gold[~texts(gold).str.contains("\n")]  # it accepts several answers
        forms.gold[name,] = gold
    return forms


def label_studio(table: Frame, reading: Reading) -> Forms:
    """The full JSON. A cancelled annotation is a skip, and one marked as ground truth is gold."""
    sheets, results, shown, with_text = [], [], [], bool(reading.wanted)
    for entry, task in zip(table.rows.index, table.rows.to_dict("records"), strict=True):
        try:
            shown.append(data := _as_dict(task.get("data")))
            for annotation in _listed(task.get("annotations", task.get("completions"))):
                author = annotation["completed_by"]
                if isinstance(author, dict):
                    author = author["id"] if "id" in author else author["email"]
                own = {"id": task["id"], "completed_by": author, "status": _status(annotation)}
                sheets.append((entry, data | own, bool(annotation.get("ground_truth"))))
                results.append(_controls(annotation, with_text))
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else "an unexpected shape"
            raise InputError(f"{table.name}, {table.unit} {entry}: {cause}") from None
    if not sheets:
        raise table.error("there are no answers")

    entries, records, is_gold = map(list, zip(*sheets, strict=True))
    flat = replace(table, rows=pd.DataFrame(records, entries, dtype=object))
    roles, others = _roles(flat, reading, task="id", worker="completed_by", status="status")
    if not reading.columns.get("status"):
        roles.header.pop("status", None)
    cells = _by_path(pd.DataFrame(results, dtype=object))
    cells = cells or {("choice",): pd.Series(None, others.index, object)}
    gold = _among(cells, np.array(is_gold))
    posted = pd.DataFrame(shown, dtype=object)
    roles.tasks = table.rows["id"] if roles.header["task"] == "id" else posted[roles.header["task"]]
    return Forms("a Label Studio export", roles, lambda: posted, cells, gold, sends_unticked=False)


def _listed(cell: Any) -> Sequence[Any]:
    cell = parse(cell) if isinstance(cell, str) else cell
    if isinstance(cell, list | np.ndarray):
        return list(cell)
    return [] if pd.isna(cell) is True or cell == "" else [cell]


def _status(annotation: dict[str, Any]) -> str:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "skipped"
    reviews, action = annotation.get("reviews"), annotation.get("last_action")
    last = max(reviews[::-1], key=lambda each: each.get("id", 0)) if reviews else {}
    refused = action == "rejected" if action else last.get("accepted") is False
    return "rejected" if refused else ""


def _controls(annotation: dict[str, Any], with_text: bool) -> dict[str, Any]:
    """A span is known by its ends. Any other region is known by its id, as it may be moved."""
    controls = defaultdict(list)
    for result in annotation["result"] or ():
        value = result.get("value") or NO_LABEL  # a relation has none
        if isinstance(value, dict):
            if "id" in result and ("x" in value or "points" in value):
                value = value | {"region": result["id"]}
            elif "item_index" in result and "start" not in value:
                value = value | {"region": result["item_index"]}
            elif list(value) == ["text"]:
                value = " ".join(value["text"]) if with_text else NO_LABEL
        name = result.get("from_name") or result.get("type") or "choice"
        controls[unicodedata.normalize("NFC", name).strip()].append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in controls.items()}


def prodigy(table: Frame, reading: Reading) -> Forms:
    """The label is the choice if there were options, or else accept or reject."""
    rows = table.rows.reset_index(drop=True)

    def text(name: str) -> pd.Series:
        return texts(rows.get(table.column(name), pd.Series("", rows.index)))

    verdict = text("answer").str.lower()
    chose = rows.filter(["accept", "options"]).notna().any(axis=1)
    drew = text("_view_id").str.contains("manual|relations|text_input|blocks")
    drew |= (text("_view_id") == "") & (text("tokens") != "")
    binary = ~chose & ~drew
    cells: dict[Path, pd.Series] = {}
    if chose.any() and "accept" in rows:
        cells["accept",] = rows["accept"][chose]
    if binary.any():
        cells["answer",] = verdict[binary]
    cells |= {(name,): rows[name][~binary] for name in ("spans", "user_input") if name in rows}

    task = table.column("_input_hash", "_task_hash")
    options = pd.Series([str(sorted(map(str, _listed(each)))) for each in rows.get("options", ())])
    asked = pd.DataFrame({"a": text("label") + text("spans").where(binary, ""), "b": options})
    if len(steady(asked, rows[task])) < 2:  # one input, several questions
        task = "_task_hash"
    worker = table.column("_annotator_id", "_session_id") or "_annotator_id"
    if (gaps := text(worker) == "").any() and table.column("_session_id"):
        table = replace(table, rows=table.rows.copy())
        table.rows[worker] = text(worker).mask(gaps, text("_session_id")).to_numpy()
    roles, others = _roles(table, reading, task=task, worker=worker)
    if (refused := (chose & (verdict == "reject")).to_numpy(bool)).any():
        table.note(f"choices sent with reject count as skips: {table.tally(refused)}")
    if "status" not in roles.rows:
        skipped = (verdict == "ignore") | refused
        roles.rows = roles.rows.assign(status=np.where(skipped, "skipped", ""))
    own = (*PRODIGY_OWN, *["spans"] * (not binary.all()))
    shown = [name for name in rows if not str(name).startswith("_") and name not in own]
    if reading.wanted:
        cells = {(name,): others[name] for name in shown if name in others} | cells
    return Forms("a Prodigy export", roles, lambda: rows[shown], cells)


def zooniverse(table: Frame, reading: Reading) -> Forms:
    """The export of classifications. The same step of two workflows is two questions."""
    roles, others = _roles(table, reading, task="subject_ids", worker="user_name")
    flows = lowered(others, table.column("workflow_id"))
    sent = texts(others[table.column("annotations")])
    several = flows[flows.str.isdigit()].nunique() > 1
    steps: dict[Path, dict[int, Any]] = defaultdict(dict)
    for row, (flow, cell) in enumerate(zip(flows, sent, strict=True)):
        try:
            for step, value in _steps(parse(cell)):
                steps[(f"{flow}." * several + step,)][row] = value
        except KeyError, TypeError, AttributeError:
            raise table.error("the annotations are not a list of steps", row) from None
    cells = {path: pd.Series(values, dtype=object) for path, values in steps.items()}
    gold = _among(cells, _is_true(others, table.column("gold_standard")))

    def subjects() -> pd.DataFrame:
        data = map(parse, texts(others.get(table.column("subject_data"), flows.str[:0])))
        inner = [_as_dict(next(iter(_as_dict(each).values()), None)) for each in data]
        return pd.DataFrame(inner, dtype=object).drop(columns="retired", errors="ignore")

    return Forms("a Zooniverse export", roles, subjects, cells, gold)


def _steps(annotations: Any) -> Iterator[tuple[str, Any]]:
    for step in annotations:
        value = step.get("value")
        first = _as_dict(value[0]) if isinstance(value, list) and value else {}
        if "task" in first:  # several steps on one page
            yield from _steps(value)
        elif key := next((key for key in ("choice", "label") if key in first), None):
            yield step["task"], list(dict.fromkeys(part.get(key) for part in value))
        else:
            yield step["task"], value

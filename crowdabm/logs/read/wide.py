"""Tables with a column per worker, or a column per task."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Reading
from crowdabm.logs.names import texts
from crowdabm.logs.read.forms import Forms
from crowdabm.logs.read.frames import (
    NO_HEADER,
    PICK,
    SYNONYMS,
    TRUTH_NAMES,
    Frame,
    Layout,
    fits,
    listed,
    squeeze,
)

KIND = "a wide table"
TASK = re.compile(r"(task|item|question|hit|unit|image|text|doc|document|sentence|case)(id|no)?")
WORKER = re.compile(r"(worker|annotator|rater|coder|judge|reader|labell?er|reviewer).+")
SUMMARIES = {*map(squeeze, TRUTH_NAMES), "label", "majority", "majorityvote", "consensus", "final"}
SLOT = re.compile(r"(label|answer|response)\d+|.+\d(label|answer|response)")
TOTALS = r"(?i)(grand )?totals?:?|sum|mean|average"
SAMPLE = 2000
"""The cells of a column that are looked at to tell what it is."""


class Unclear(InputError):
    """The table is not plainly wide. Unless the user said that it is, it is not taken so."""


def read(table: Frame, reading: Reading) -> Forms:
    """A blank is a task that the worker was not given."""
    chosen, told = reading.columns, reading.wide
    if twice := list(table.rows.columns[table.rows.columns.duplicated()]):
        raise Unclear(f"{table.name}: 2 columns are named {twice[0]!r}")
    text = {name: texts(cells).array for name, cells in table.rows.items()}
    filled = {name: (cells != "").to_numpy(bool) for name, cells in text.items()}
    sample = {
        n: [cell.lower() for cell in text[n][at][:SAMPLE].tolist()] for n, at in filled.items()
    }
    used = np.any(list(filled.values()), axis=0)
    table = replace(table, rows=table.rows[used] if filled else table.rows)
    tasks = [name for name in sample if TASK.fullmatch(squeeze(name))]
    ids = {
        "task": chosen.get("task") or table.column("task", "task id", *tasks),
        "worker": chosen.get("worker") or table.column("worker", "worker id", *SYNONYMS["worker"]),
    }
    by_worker = told == "tasks" or (not told and ids["worker"])
    down, along = ("worker", "task") if by_worker else ("task", "worker")
    if unused := [role for role in (along, "label", "confidence") if chosen.get(role)]:
        raise Unclear(f"{table.name}: a wide table has no {unused[0]} column")

    optional = [role for role in ("question", "gold", "status", "truth") if role in chosen]
    optional += ["gold"] * (down == "task" and "gold" not in chosen)
    layout = Layout([down] * bool(ids[down]), optional, {**chosen, down: ids[down]})
    roles, rest = layout.select(table)
    families = _families({name: sample[name] for name in rest}, bool(ids[down]))
    wanted = reading.fields * bool(told or reading.fields != ["*"])
    columns = _named(rest, wanted, table) or [n for n in rest if any(n in f for f in families)]
    called = [name for name in columns if WORKER.fullmatch(squeeze(name))]
    if along == "worker" and not wanted:
        is_slots = called and any(SLOT.fullmatch(squeeze(name)) for name in rest)
        if (is_slots or len(families) > 1) and (told or ids[down] or called):
            raise table.error(
                f"the columns {listed(columns, 6)} do not all answer one question; "
                "name those of one with --field, or bring the table to a row per answer"
            )
        if len(numbered := [name for name in called if name[-1].isdigit()]) > 1 and not told:
            columns = numbered
    if not ids[down] and rest.shape[1]:
        if (first := rest.columns[0]) not in columns and _is_unique(sample[first]):
            roles.header[down], own = first, rest.pop(first)
        elif isinstance(reading.answers, pd.DataFrame):
            roles.header[down], own = "the index", reading.answers.index[rest.index - 1]
        else:
            roles.header[down], own = "the row's number", rest.index
        roles.rows = roles.rows.assign(**{down: own})

    if not told:
        clear = not (by_worker and ids["task"]) if ids[down] else len(called) > 1
        keys = roles.rows.filter([down, "question"])
        if not clear or len(columns) < 2 or keys.apply(texts).duplicated().mean() > 0.1:
            raise Unclear
        if not called and _are_counts(rest[columns]):
            raise Unclear
        table.note(f"each column is taken for a {along}, and each row for a {down}")
    if not columns:
        raise table.error(f"no columns share labels; name each {along} with --field")
    if 2 * sum(n.lower() in sample[n] for n in columns if not n.isdigit()) > len(columns):
        raise table.error(NO_HEADER)
    if others := [name for name in rest if name not in columns and sample[name]]:
        table.note(f"not taken for {along}s: {listed(others, 30)}; {PICK}")
    if texts(roles.rows[down].tail(1)).str.fullmatch(TOTALS).any():
        raise roles.error(f"this looks like a summary and not a {down}; remove it", -1)

    labels = pd.concat([rest[name][filled[name][used]] for name in columns])
    who = pd.Index(columns).repeat([filled[name].sum() for name in columns])
    rows = roles.rows.loc[labels.index].assign(**{along: who, "label": labels.array})
    header = {down: roles.header[down], along: f"the columns {listed(columns, 4)}"}
    posted = pd.Series(columns) if by_worker else roles.rows["task"]
    long = replace(roles, rows=rows, header=header | {"label": "the cells"}, tasks=posted)
    return Forms(KIND, long, None if by_worker or not others else lambda: rest[others])


def _named(rest: pd.DataFrame, wanted: list[str], table: Frame) -> list[str]:
    for pattern in wanted:
        if not any(fits(name, pattern) for name in rest):
            raise table.error(f"no column {pattern!r}; {nearest(pattern, rest)}")
    return list(dict.fromkeys(name for pattern in wanted for name in rest if fits(name, pattern)))


def _families(sample: dict[str, list[str]], has_ids: bool) -> list[set[str]]:
    """The columns whose cells are often in other columns too, grouped by the values they share."""
    first = next(iter(sample), "")
    if sample and not has_ids and len(sample[first]) > 2 and _is_unique(sample[first]):
        del sample[first]  # tasks 1, 2, 3 are no worker, whatever the labels
    counts = {
        name: Counter(cell.removesuffix(".0") for cell in cells)
        for name, cells in sample.items()
        if squeeze(name) not in SUMMARIES
    }
    uses = Counter(word for words in counts.values() for word in words)
    families: list[tuple[set[str], set[str]]] = []
    for name, own in counts.items():
        words = {word for word in own if uses[word] > 1}
        if sum(own[word] for word in words) > 0.3 * own.total():
            kin = [family for family in families if not words.isdisjoint(family[1])]
            names, words = {name}.union(*(k[0] for k in kin)), words.union(*(k[1] for k in kin))
            families = [*(family for family in families if family not in kin), (names, words)]
    return [names for names, _ in families if len(names) > 1]


def _is_unique(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def _are_counts(columns: pd.DataFrame) -> bool:
    """Whether each row adds up to the same number, as votes by label do."""
    numbers = columns.head(200).astype(object).apply(pd.to_numeric, errors="coerce")
    sums = numbers.sum(axis=1, min_count=1)
    return len(sums) > 2 and sums.notna().all() and sums.nunique() == 1

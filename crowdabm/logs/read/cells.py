"""A table's cells as numbers, with every row checked."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdabm.errors import InputError
from crowdabm.logs.names import BLANK, Names, Text, as_text, number, renumber
from crowdabm.logs.read.frames import NO_HEADER, Frame
from crowdabm.rules.arrays import Bools, Floats, Ints

IDS = ("task", "worker", "question")
LARGE = 500_000


class Column(NamedTuple):
    numbers: Ints
    names: Names

    def keep(self, rows: Bools | Ints) -> Column:
        """These rows, and only the names that they use."""
        numbers, used = renumber(self.numbers[rows], len(self.names))
        return Column(numbers, Names(self.names.keys[used], self.names.typed[used]))


def _spelling(words: Text, decimal_comma: bool = False) -> Text:
    """One for what is surely one label: TRUE and true, 1.0 and 1."""
    if decimal_comma:
        words = pc.replace_substring_regex(words, r"^(-?\d+),(\d+)$", r"\1.\2")
    words = pc.replace_substring_regex(words, r"^(-?\d+)\.0+$", r"\1")
    is_caseless = pc.match_substring_regex(words, "^(yes|no|true|false)$", ignore_case=True)
    return pc.if_else(is_caseless, pc.utf8_lower(words), words)


def encode(table: Frame, skip: Sequence[Any] = (), fold_case: bool = False) -> dict[str, Column]:
    """Number every column, and empty the table but for its row numbers.

    Empty rows go. Labels named in `skip` become blank.
    """

    def respell(text: Text) -> Text:
        lower = pc.utf8_lower(text := _spelling(text, table.separator not in (None, ",")))
        text = lower if fold_case else text
        if not skip:
            return text
        skipped = pc.utf8_lower(_spelling(as_text(pd.Index(skip, dtype=object))))
        return pc.if_else(pc.is_in(lower, skipped), pa.scalar("", text.type), text)

    columns = {}
    for role in list(table.rows.columns):
        spelling = respell if role in ("label", "gold", "truth") else None
        try:
            columns[role] = Column(*number(table.rows.pop(role), bool(table.separator), spelling))
        except InputError as error:
            raise table.error(str(error)) from None
        if len(table.rows) > LARGE:  # or Arrow keeps the text's room from NumPy
            pa.default_memory_pool().release_unused()

    kept = np.logical_or.reduce([column.numbers != BLANK for column in columns.values()])
    if not kept.all():
        table.rows = table.rows[kept]
        columns = {role: column.keep(kept) for role, column in columns.items()}
    for role in IDS:
        if role in columns and (blank := columns[role].numbers == BLANK).any():
            raise table.error(f"the {role} is blank", int(blank.argmax()))
    if table.separator:
        _check_quotes(table, table.separator, columns)
    return columns


def _check_quotes(table: Frame, separator: str, columns: dict[str, Column]) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    whole_row = rf"\n(?:[^\n]*{re.escape(separator)}){{{1 + ('worker' in columns)}}}"
    for numbers, names in columns.values():
        if (swallowed := np.flatnonzero(names.keys.str.contains(whole_row))).size:
            row = int(np.isin(numbers, swallowed).argmax())
            raise table.error("a stray quote has run the next rows into one cell", row)


def check_header(table: Frame, columns: dict[str, Column]) -> None:
    """Naming columns by the cells of the first row would lose that row."""
    roles = [role for role in ("task", "worker", "label") if role in table.header]
    if sum(table.header[role] in columns[role].names.keys for role in roles) > 1:
        raise table.error(f"{NO_HEADER}, such as task,worker,label")


def confidences(table: Frame, column: Column) -> Floats:
    """Numbers on any scale, NaN where blank. 0,8 and 80% are both 0.8."""
    text = pd.Series(column.names.keys).str.replace(",", ".")
    percent = text.str.endswith("%").to_numpy(bool)
    parsed = pd.to_numeric(text.str.rstrip("% \N{NO-BREAK SPACE}").astype(object), errors="coerce")
    values = parsed.to_numpy(float, na_value=np.nan) / np.where(percent, 100, 1)
    missing = text.str.lower().isin(["na", "n/a", "nan", "null", "none"]).to_numpy(bool)
    if (bad := np.append(~np.isfinite(values) & ~missing, False)[column.numbers]).any():
        row = int(bad.argmax())
        cause = f"confidence {column.names.keys[column.numbers[row]]!r} is not a number"
        raise table.error(f"{cause}; to ignore the column, give --column confidence=", row)
    return np.append(values, np.nan)[column.numbers]


def check_case(table: Frame, columns: dict[str, Column]) -> None:
    """Names that differ in case alone may be slips of typing, or letters to be told apart.

    Ids are often random letters, so they are only pointed out.
    """
    for role in [role for role in ("label", *IDS) if role in columns]:
        numbers, names = columns[role]
        lower = pc.utf8_lower(keys := pa.array(names.keys.array))
        if lower.equals(keys) or len(lower.unique()) == len(keys):
            continue
        lower = names.keys.str.lower()
        pair = np.flatnonzero(lower == lower[lower.duplicated()][0])[:2]
        row = max(int((numbers == twin).argmax()) for twin in pair)
        cause = "the {}s {!r} and {!r} differ only in case".format(role, *names.keys[pair])
        if role == "label":
            advice = "give --match-case or --ignore-case (match_case= in Python)"
            raise table.error(f"{cause}; {advice}", row)
        table.notes.append(f"{table.name}, {table.where(row)}: {cause}, and count as two")

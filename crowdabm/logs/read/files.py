"""From a file or a DataFrame to a table with all its columns."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from python_calamine import CalamineError

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Source
from crowdabm.logs.names import TEXT, texts
from crowdabm.logs.read.frames import Frame, MissingColumn, listed
from crowdabm.results.files import unescape
from crowdabm.rules.arrays import Bools

SEPARATORS = ",;\t|"
WORKBOOK = re.compile(r"(.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?:#(.+))?", re.IGNORECASE)
BLOCK_CELLS = 1_000_000
"""A file is read in blocks, so that few cells are ever Python objects."""
HEADER_WITHIN = 50
"""The header may stand below a title, within this many lines."""

Check = Callable[[list[str]], object]
"""Raises `MissingColumn` at a line that is not the header."""


def load(source: Source, name: str, check: Check, header: Sequence[str] = ()) -> Frame:
    """Every column of a table. `header` names the columns of one that has no header."""
    if isinstance(source, Mapping):
        source = pd.Series(dict(source), dtype=object)
    if isinstance(source, pd.Series):
        index = ["task", "question"][: source.index.nlevels]
        source = source.rename("label").rename_axis(index).to_frame()
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise InputError(f"{name}: expected a path or a DataFrame, not {type(source).__name__}")
    try:
        if isinstance(source, pd.DataFrame):
            table = Frame(_flatten(source), name)
        else:
            table = _read(Path(name := str(source)), check, bool(header))
        if header:
            table.rows = _named(table.rows, header)
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as CSV UTF-8 or Parquet") from None
    except (OSError, InputError, pa.ArrowException, csv.Error, pd.errors.ParserError) as error:
        cause = str(getattr(error, "strerror", None) or error)
        raise InputError(f"{name}: {' '.join(cause.split())}") from None
    if (again := _is_header(table.rows)).any():
        table.note(f"the header stands again at {table.where(int(again.argmax()))}")
        table.rows = table.rows[~again]
    is_used = [str(n).strip() != "" or _is_filled(cells) for n, cells in table.rows.items()]
    table.rows.columns = [str(n).strip() or f"column {at}" for at, n in enumerate(table.rows, 1)]
    table.rows = table.rows.loc[:, is_used]  # a separator at either end of a line makes no column
    return table


def _is_filled(cells: pd.Series) -> bool:
    return bool((texts(cells) != "").any())


def _is_header(rows: pd.DataFrame) -> Bools:
    """Files that were joined end to end repeat their header, and its byte-order mark."""
    again = np.full(len(rows), rows.shape[1] > 1)
    for name, cells in rows.items():
        if name != "Unnamed: 0":
            again &= cells.isin([str(name), f"\ufeff{name}", f'\ufeff"{name}"']).to_numpy(bool)
        if not again.any():
            break
    return again


def _read(path: Path, check: Check, headless: bool) -> Frame:
    suffix = path.suffix.lower()
    if book := WORKBOOK.fullmatch(str(path)):
        return _read_workbook(Path(book[1]), book[2], check, headless)
    if suffix in (".parquet", ".pq"):
        with path.open("rb") as file:
            return Frame(_flatten(pd.read_parquet(file)), str(path))
    with path.open(encoding="utf-8-sig") as text:
        if suffix == ".json":
            if not isinstance(entries := _parse(text.read()), list):
                raise InputError("expected a list of tasks or of answers")
            return Frame(_records(enumerate(entries, 1), "entry"), str(path), "entry")
        if suffix in (".jsonl", ".ndjson"):
            lines = ((at, _parse(line, at)) for at, line in enumerate(text, 1) if line.strip())
            return Frame(_records(lines, "line"), str(path), "line")
        return _read_text(text, str(path), check, headless)


def _named(rows: pd.DataFrame, header: Sequence[str]) -> pd.DataFrame:
    spare = rows.iloc[:, len(header) :]
    if len(header) > rows.shape[1] or any(_is_filled(cells) for _, cells in spare.items()):
        raise InputError(f"--header names {len(header)} columns, and there are {rows.shape[1]}")
    return rows.iloc[:, : len(header)].set_axis(header, axis=1)


def _flatten(frame: pd.DataFrame) -> pd.DataFrame:
    """Named index levels become columns, and rows are counted from 1."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _parse(text: str, line: int = 1) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        hint = "; if it has a record a line, name it .jsonl" * (error.msg == "Extra data")
        raise InputError(f"line {line + error.lineno - 1} is not JSON: {error.msg}{hint}") from None
    except RecursionError, ValueError:
        raise InputError(f"line {line} holds a value too deep or too long to read") from None


def _records(records: Iterator[tuple[int, Any]], unit: str) -> pd.DataFrame:
    """Built from objects, since pandas' own reader rounds long ids in a column with gaps."""
    blocks = []
    while block := dict(islice(records, BLOCK_CELLS // 10)):
        if odd := [at for at, record in block.items() if not isinstance(record, dict)]:
            raise InputError(f"{unit} {odd[0]} is not an object with named fields")
        rows = pd.DataFrame(list(block.values()), list(block), dtype=object)
        for name, cells in rows.items():
            if pd.api.types.infer_dtype(cells) == "string":
                rows[name] = cells.astype(TEXT)
            elif not cells.hasnans:
                rows[name] = cells.infer_objects()
        blocks.append(rows)
    if not blocks:
        raise InputError("there are no answers")
    return pd.concat(blocks)


class Start(NamedTuple):
    """Where a table begins."""

    above: int
    cells: list[str]
    is_known: bool
    """Whether the line passed the check, and is not just the first that is no title."""


def _find_start(
    grids: Mapping[str, list[list[str]]], check: Check, headless: bool
) -> dict[str, Start]:
    """The header in each grid that has one; or else in each, the first line that is no title."""
    known: dict[str, Start] = {}
    guessed: dict[str, Start] = {}
    for key, lines in grids.items():
        widths = [sum(bool(cell.strip()) for cell in cells) for cells in lines]
        for above, cells in enumerate(lines):
            filled = widths[above] and widths[above] + (not cells[0].strip())
            if filled and (filled >= min(max(widths), 2 if headless else max(3, max(widths) / 2))):
                guessed.setdefault(key, Start(above, cells, False))
            try:
                check(cells)
            except MissingColumn:
                continue
            known[key] = Start(above, cells, True)
            break
    if not (known or guessed):
        raise InputError("the file is empty")
    return known or guessed


def _below(rows: pd.DataFrame, start: Start, headless: bool) -> pd.DataFrame:
    """The rows from the start on, less their header, numbered as a spreadsheet shows them."""
    if headless and start.is_known:
        raise InputError(f"row {start.above + 1} is a header, so --header is not needed")
    rows = rows.set_axis([unescape(name) for name in start.cells], axis=1)
    rows = rows.set_axis(pd.RangeIndex(start.above + 1, start.above + 1 + len(rows)))
    return rows.iloc[int(not headless) :]


def _read_workbook(path: Path, sheet: str | None, check: Check, headless: bool) -> Frame:
    try:
        with path.open("rb") as file:
            book = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    except CalamineError as error:
        raise InputError(f"not a workbook that can be read: {error}") from None
    if sheet and sheet not in book:
        raise InputError(f"no sheet {sheet!r}; {nearest(sheet, book)}")
    book = {n: rows.apply(texts) for n, rows in book.items() if rows.size and sheet in (None, n)}
    tops = {name: rows.head(HEADER_WITHIN).to_numpy().tolist() for name, rows in book.items()}
    starts = _find_start(tops, check, headless)
    starts = {name: start for name, start in starts.items() if len(start.cells) > 2} or starts
    (name, start), *rivals = starts.items()
    if rivals:
        raise InputError(f"it has the sheets {listed(starts)}; choose one, as in '{path}#{name}'")
    table = Frame(_below(book.pop(name).iloc[start.above :], start, headless), str(path))
    if book:
        table.note(f"the sheet {name!r} is read, and not {listed(book)}")
    return table


def _read_text(file: TextIO, name: str, check: Check, headless: bool) -> Frame:
    lines = list(islice(file, HEADER_WITHIN))
    grids = {separator: [_split(line, separator) for line in lines] for separator in SEPARATORS}
    starts = _find_start(grids, check, headless)

    def fit(separator: str) -> tuple[int, int]:
        """The earliest header; or else the separator that cuts the most lines alike."""
        start, widths = starts[separator], Counter(map(len, grids[separator]))
        alike = widths[len(start.cells)] * (len(start.cells) > 1)
        return -start.above if start.is_known else alike, len(start.cells)

    start = starts[separator := max(starts, key=fit)]
    file.seek(0)
    for _ in range(start.above):
        file.readline()
    rows = pd.concat(_read_blocks(file, separator, len(start.cells), start.above))
    return Frame(_below(rows, start, headless), name, separator=separator)


def _split(line: str, separator: str) -> list[str]:
    """A line's cells. One may be longer than `csv` takes, and then the line is no header."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _read_blocks(file: TextIO, separator: str, width: int, above: int) -> Iterator[pd.DataFrame]:
    """A spare column takes a trailing separator, so that only a real surplus is an error."""
    surplus = f"has more cells than the header; quote any text that holds {separator!r}"
    try:
        for block in pd.read_csv(
            file,
            sep=separator,
            names=range(width + 1),
            dtype=pd.ArrowDtype(pa.large_string()),  # pandas fills this type the fastest
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=BLOCK_CELLS // width + 1,
        ):
            if (filled := block.pop(width) != "").any():
                raise InputError(f"row {filled.idxmax() + above + 1} {surplus}")
            yield block.astype(TEXT)
    except pd.errors.ParserError as error:  # its rows are counted from the header
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"row {int(line[1]) + above} {surplus}") from None
        if line := re.search(r"string starting at row (\d+)", str(error)):
            row = int(line[1]) + above + 1
            raise InputError(f"row {row} opens a quote that never ends") from None
        raise

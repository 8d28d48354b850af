"""From a file or a DataFrame to a table whose columns have our names."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import pandas as pd
import pyarrow as pa

from crowdabm.errors import InputError, nearest
from crowdabm.logs.names import TEXT
from crowdabm.results.files import unescape

Source: TypeAlias = "str | PathLike[str] | pd.DataFrame | pd.Series | Mapping[Any, Any]"
Chosen = Mapping[str, str | None]
"""The user's own column for each role. None or "" says that no column plays it."""

ROLES = ("task", "worker", "label", "question", "confidence", "gold")
SEPARATORS = ",;\t|"
BLOCK_CELLS = 1_000_000
"""A file is read in blocks, so that few cells are ever Python objects."""
HEADER_WITHIN = 50
"""The header may stand below a title, within this many lines."""


@dataclass
class Frame:
    rows: pd.DataFrame
    """The index holds the numbers that messages give to the rows."""
    name: str
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    tasks: pd.Series | None = None
    """Tasks to list even if they have no row."""
    separator: str | None = None
    """Set if the cells are the text of a delimited file."""
    header: dict[str, str] = field(default_factory=dict)
    """The name that each role's column had."""

    def where(self, position: int) -> str:
        return f"{self.unit} {self.rows.index[position]}"

    def error(self, position: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.where(position)}: {cause}")


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of table must and may have."""

    required: Sequence[str]
    optional: Sequence[str]
    chosen: Chosen
    synonyms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    advice: str = "name it with --column {role}=NAME, or columns= in Python"

    def find(self, header: Iterable[Any]) -> dict[str, int]:
        """The position of each role's column. Case, spaces and punctuation do not matter."""
        names = [str(name).strip() for name in header]
        plain = [squeeze(name) for name in names]
        taken = {squeeze(name) for name in self.chosen.values() if name}
        positions: dict[str, int] = {}
        for role in (*self.required, *self.optional):
            usual = [role, f"{role}id", *self.synonyms.get(role, ())]
            wanted = [name for name in usual if squeeze(name) not in taken]
            if role in self.chosen:
                wanted = [name] if (name := self.chosen[role]) else []
            if found := next(filter(None, (_places(name, names, plain) for name in wanted)), None):
                if len(found) > 1:
                    raise InputError(f"{len(found)} columns are named {names[found[0]]!r}")
                if twin := [other for other, at in positions.items() if at == found[0]]:
                    raise InputError(f"{names[found[0]]!r} cannot be both {twin[0]} and {role}")
                positions[role] = found[0]
            elif role in self.required or self.chosen.get(role):
                raise MissingColumn(self._complaint(role, names))
        return positions

    def _complaint(self, role: str, header: Sequence[str]) -> str:
        if name := self.chosen.get(role):
            return f"no column {name!r} for {role}; {nearest(name, header)}"
        listed = ", ".join(name[:30] for name in header[:12]) + ", ..." * (len(header) > 12)
        return f"no {role} column among: {listed}; {self.advice.format(role=role)}"


class MissingColumn(InputError):
    """In a text file, the line may be a title and not the header."""


def squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _places(wanted: str, names: list[str], plain: list[str]) -> list[int]:
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(plain) if name == squeeze(wanted)]


def load(source: Source, name: str, check_header: Callable[[list[str]], object]) -> Frame:
    """Every column of a table. In a text file, the header is the first line to pass the check."""
    if isinstance(source, Mapping):
        source = pd.Series(dict(source), dtype=object)
    if isinstance(source, pd.Series):
        index = ["task", "question"][: source.index.nlevels]
        source = source.rename("label").rename_axis(index).to_frame()
    if isinstance(source, pd.DataFrame):
        return Frame(_flatten(source), name)
    if not isinstance(source, str | PathLike):
        raise InputError(f"{name}: expected a path or a DataFrame, not {type(source).__name__}")
    path = Path(source)
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            with path.open("rb") as file:
                return Frame(_flatten(pd.read_parquet(file)), str(path))
        return _read_text(path, check_header)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8 or Parquet") from None
    except (OSError, InputError, pa.ArrowException, csv.Error, pd.errors.ParserError) as error:
        cause = str(getattr(error, "strerror", None) or error)
        raise InputError(f"{path}: {' '.join(cause.split())}") from None


def _flatten(frame: pd.DataFrame) -> pd.DataFrame:
    """Named index levels become columns, and rows are counted from 1."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_text(path: Path, check_header: Callable[[list[str]], object]) -> Frame:
    with path.open(encoding="utf-8-sig") as file:
        above, separator, header = _find_header(list(islice(file, HEADER_WITHIN)), check_header)
        file.seek(0)
        for _ in range(above):
            file.readline()
        rows = pd.concat(_read_blocks(file, separator, len(header), above), ignore_index=True)
    rows = rows.set_axis(header, axis=1).set_axis(rows.index + above + 1)
    return Frame(rows.iloc[1:], str(path), separator=separator)


def _read_blocks(file: TextIO, separator: str, width: int, above: int) -> Iterator[pd.DataFrame]:
    """A spare column takes a trailing separator, so that only a real surplus is an error."""
    surplus = f"has more cells than the header; quote any text that holds {separator!r}"
    try:
        for block in pd.read_csv(
            file,
            sep=separator,
            names=range(width + 1),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=BLOCK_CELLS // width + 1,
        ):
            if (filled := block.pop(width) != "").any():
                raise InputError(f"row {filled.idxmax() + above + 1} {surplus}")
            yield block
    except pd.errors.ParserError as error:  # its rows are counted from the header
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"row {int(line[1]) + above} {surplus}") from None
        if line := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(
                f"row {int(line[1]) + above + 1} opens a quote that never ends"
            ) from None
        raise


def _find_header(
    lines: list[str], check_header: Callable[[list[str]], object]
) -> tuple[int, str, list[str]]:
    """The number of lines above the header, its separator, and its names."""
    widest, complaint = 0, InputError("the file is empty")
    for above, line in enumerate(lines):
        for separator in SEPARATORS:
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            try:
                check_header(header)
                return above, separator, [unescape(name) for name in header]
            except MissingColumn as missing:
                if (width := sum(bool(name.strip()) for name in header)) > widest:
                    widest, complaint = width, missing
    raise complaint


def select(table: Frame, layout: Layout) -> Frame:
    """Keep the columns that have a role, under the role's name."""
    try:
        positions = layout.find(table.rows.columns)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    table.header = {role: str(table.rows.columns[at]).strip() for role, at in positions.items()}
    table.rows = table.rows.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)
    return table

"""Result files: never overwritten unasked, never half written, and safe in a spreadsheet."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from itertools import count
from pathlib import Path
from platform import python_version
from tempfile import TemporaryFile
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

import crowdabm
from crowdabm import interrupts
from crowdabm.errors import InputError
from crowdabm.scenario.schema import FORMAT

_FORMULA = re.compile(r"(?![+-][\d.]+$)'*[=+\-@\t\r]")
"""Text that a spreadsheet would run, or such text behind apostrophes. Plain numbers are safe."""


@cache
def provenance() -> dict[str, Any]:
    """The format of the stored files, and the versions that made them."""
    libraries = {name: version(name) for name in ("mesa", "numba", "numpy", "scipy")}
    product = crowdabm.__version__
    return {"format": FORMAT, "crowdabm": product, "python": python_version(), **libraries}


def new_folder(stem: str) -> Path:
    """Claim the first free folder of the form outputs/<stem>-<number>."""
    folders = (Path("outputs", f"{stem}-{number}") for number in count(1))
    Path("outputs").mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            (folder := next(folders)).mkdir()
            return folder


def check_free(folder: Path, names: Iterable[str], overwrite: bool = False) -> None:
    """Make sure, before the work starts, that these files can be written in the folder."""
    taken = [name for name in names if (folder / name).exists()]
    if taken and not overwrite:
        raise InputError(
            f"{folder / taken[0]} already exists; choose another place (to overwrite deletes it)"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write a folder here ({error.strerror})") from None


@contextmanager
def staged(folder: Path, last: str) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written.

    The file `last` moves last, and names the scratch folder, so that the same write clears away
    what a killed one left.
    """
    scratch = folder / f".writing-{last}"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir()
        yield scratch
        with interrupts.deferred():
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == last):
                file.replace(folder / file.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns. Text that a spreadsheet would run gets a leading apostrophe."""
    columns = {
        escape(str(name)): column if pd.api.types.is_numeric_dtype(column) else _map(column, escape)
        for name, column in table.items()
    }
    arrays = {name: pa.array(column, from_pandas=True) for name, column in columns.items()}
    with path.open("wb") as file:
        pyarrow.csv.write_csv(pa.table(arrays), file)


def read_csv(
    path: Path, text: Iterable[str] = (), whole: Sequence[str] = (), needed: Sequence[str] = ()
) -> pd.DataFrame:
    """Undo `write_csv`. Numbers are floats unless named in `whole`; `needed` ones must be there."""
    types = dict.fromkeys(needed, pa.float64()) | dict.fromkeys(whole, pa.int64())
    options = pyarrow.csv.ConvertOptions(
        column_types=types | dict.fromkeys(text, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        with path.open("rb") as file:
            stored = pyarrow.csv.read_csv(file, convert_options=options)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: not as it was saved ({error!s:.100})") from None
    for name in needed:
        if name not in stored.column_names:
            raise InputError(
                f"{path}: not as it was saved; its comma-separated header lacks {name!r}"
            )
    table = stored.to_pandas()
    for field in stored.schema:
        if field.type == pa.string():
            table[field.name] = _map(table[field.name], unescape)
        elif field.type != pa.bool_():
            table[field.name] = table[field.name].astype(float)
    table = table.dropna(how="all", ignore_index=True)
    counts = [name for name in whole if name in table and table[name].notna().all()]
    return table.astype(dict.fromkeys(counts, int)).rename(columns=unescape)


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def _map(column: pd.Series, change: Any) -> pd.Series:
    """Change each distinct text once."""
    codes, texts = pd.factorize(column)
    changed = pd.Series([*(change(str(text)) for text in texts), None])
    return changed.take(codes).set_axis(column.index)

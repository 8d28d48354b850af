"""A sweep's folder: a manifest, and tables that grow by whole Parquet files."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from crowdabm.errors import InputError
from crowdabm.experiments.execution.batches import KEPT, join
from crowdabm.results import files
from crowdabm.scenario import paths
from crowdabm.scenario.schema import check_format

MANIFEST = "manifest.json"
FILES = (
    *(MANIFEST, "runs", *KEPT, "runs.csv", "summary.csv", "compare.csv", "indices.csv"),
    *("designs.csv", "best.toml", "safe.toml", "closest.toml", "report.html"),
)
FULL_BYTES = 32_000_000
"""A part of this size is not merged again."""

Manifest = dict[str, Any]


class Parts:
    """One table as files named for the writes that they hold, such as 000001-000016.parquet.

    A write takes in the newest files that are no larger than itself, which keeps them few.
    If a crash leaves those behind, their names show that they are copies.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, columns: list[str] | None = None) -> list[pa.Table]:
        tables = []
        for file in self._files():
            with _opened(file) as part:
                tables.append(part.read(columns, use_threads=False))
        return tables

    def append(self, table: pa.Table) -> None:
        self._folder.mkdir(exist_ok=True)
        older = self._files()
        taken: list[Path] = []
        first = last = _span(older[-1])[1] + 1 if older else 1
        while older and older[-1].stat().st_size < FULL_BYTES:
            start, end = _span(older[-1])
            if end - start > last - first:
                break
            taken.insert(0, older.pop())
            first = start
        target = self._folder / f"{first:06}-{last:06}.parquet"
        _write_whole(target, lambda file: _merge(taken, table, file))
        for copy in set(self._folder.glob("*-*.parquet")) - {*older, target}:
            if _span(copy)[0]:
                copy.unlink()

    def _files(self) -> list[Path]:
        kept, covered = [], 0
        found = self._folder.glob("*-*.parquet")
        for file in sorted(found, key=lambda file: (_span(file)[0], -_span(file)[1])):
            if _span(file)[1] > covered:
                kept.append(file)
                covered = _span(file)[1]
        return kept


@contextmanager
def claim(folder: Path, overwrite: bool) -> Iterator[Manifest | None]:
    """Hold the folder against other sweeps, and give its manifest if it has one."""
    files.check_free(folder, () if (folder / MANIFEST).exists() else FILES, overwrite)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another sweep is writing here") from None
    except (OSError, NotImplementedError) as error:
        cause = getattr(error, "strerror", None) or "it has no locks"
        raise InputError(
            f"{folder}: cannot be locked against other sweeps ({cause}); "
            "choose a folder on another file system"
        ) from None
    try:
        for name in (".", "runs", *KEPT):
            for scratch in (folder / name).glob(".writing-*"):
                shutil.rmtree(scratch, ignore_errors=True)
        manifest = None
        with suppress(InputError) if overwrite else nullcontext():
            manifest = read_manifest(folder) if (folder / MANIFEST).exists() else None
        yield manifest
    finally:
        lock.release()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest["provenance"])
        for key in ("scenario", "factors", "warmup", "question", "code", "cells", "finished"):
            manifest[key]
    except OSError as error:
        raise InputError(f"{folder}: not a saved sweep ({MANIFEST}: {error.strerror})") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path}: damaged, or not a sweep's manifest") from None
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """A line for each key."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(part)}" for key, part in manifest.items())
    _write_whole(folder / MANIFEST, lambda file: file.write(f"{{\n{lines}\n}}\n".encode()))


def identity(manifest: Manifest) -> dict[str, Any]:
    """What two sweeps must agree on to share a folder. Levels and replicates may differ."""
    varied = sorted(key.lower() for key in manifest["factors"])
    within = tuple(f"{key}." for key in varied)
    return {
        "the crowdabm version": manifest["provenance"].get("crowdabm"),
        "the digest of crowdabm's source": manifest["provenance"].get("source"),
        "the list of factors": varied,
        "warmup": manifest["warmup"],
        "hold": manifest.get("hold"),
        **manifest["question"],
        **{
            key: value
            for key, value in paths.flatten(manifest["scenario"]).items()
            if not f"{key.lower()}.".startswith(within)
        },
    }


def difference(stored: Manifest, asked: Manifest) -> str | None:
    theirs, ours = identity(stored), identity(asked)
    for key in theirs | ours:
        if theirs.get(key) != ours.get(key):
            return f"{key} is {theirs.get(key)!r:.80} there and {ours.get(key)!r:.80} here"
    return None


def clear(folder: Path) -> None:
    """The manifest goes last, so that no run outlives the record of what made it."""
    for name in reversed(FILES):
        if (folder / name).is_dir():
            for file in (folder / name).glob("*-*.parquet"):
                file.unlink()
            with suppress(OSError):
                (folder / name).rmdir()
        else:
            (folder / name).unlink(missing_ok=True)


def _span(file: Path) -> tuple[int, int]:
    """(0, 0) for a file that is not ours."""
    first, _, last = file.stem.partition("-")
    return (int(first), int(last)) if first.isdecimal() and last.isdecimal() else (0, 0)


def _merge(older: list[Path], table: pa.Table, target: BinaryIO) -> None:
    """A little at a time, so that memory does not grow with the files."""
    blank = join([*(pq.read_schema(file).empty_table() for file in older), table[:0]])
    with pq.ParquetWriter(target, blank.schema) as writer:
        for file in older:
            with _opened(file) as part:
                for rows in part.iter_batches(8192, use_threads=False):
                    writer.write_table(join([blank, pa.table(rows)]))
        writer.write_table(join([blank, table]))


@contextmanager
def _opened(file: Path) -> Iterator[pq.ParquetFile]:
    try:
        with file.open("rb") as source:
            yield pq.ParquetFile(source)
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{file}: damaged; move it away, and the sweep remakes its runs") from None


def _write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    with files.staged(path.parent, path.name) as scratch, (scratch / path.name).open("wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())

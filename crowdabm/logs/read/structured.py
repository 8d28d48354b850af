"""Cells that hold JSON, opened into the fields inside them."""

import ast
import json
import warnings
from typing import Any

import pandas as pd

from crowdabm.logs.names import NESTED

type Path = tuple[str, ...]
"""A field's name, after those of the fields that hold it."""
Found = list[tuple[Path, str, Any]]
"""Fields, the region of the task that each is about or "", and their values.

A value is a label, a tuple of ticked options, or `NO_LABEL`.
"""

NO_LABEL = "\x1a"
"""Stands for a drawing, a span, a sequence, or a cell that is damaged."""
SCALARS = (str, int)
CHOICES = ("choices", "taxonomy", "rating", "number")
"""The keys under which Label Studio keeps an answer."""
PLACES = ("start", "end", "startOffset", "endOffset", "x", "y", "width", "height", "points")
SHAPES = {*PLACES, "left", "top", "vertices", "rle", "pngImageData"}


def open_cell(path: Path, cell: Any) -> Found:
    cell = parse(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(cell, SCALARS):
        return [(path, "", cell)] if cell != "" else []
    if isinstance(cell, dict):
        return _open_object(path, cell)
    if not isinstance(cell, NESTED):
        return [] if pd.isna(cell) else [(path, "", cell)]
    if not any(isinstance(item, NESTED) for item in cell):
        return [(path, "", tuple(item for item in cell if item not in (None, "")))]
    if all(isinstance(item, dict | str) for item in cell):
        return [found for item in cell for found in open_cell(path, item)]
    return [(path, "", NO_LABEL)]


def _open_object(path: Path, cell: dict[str, Any]) -> Found:
    for key in CHOICES:
        if key in cell and _is_result(cell, key):
            value = cell[key]
            if key == "taxonomy":
                value = [" > ".join(map(str, at)) if isinstance(at, NESTED) else at for at in value]
            places = (str(cell[place]).removesuffix(".0") for place in PLACES if place in cell)
            region = str(cell["region"]) if "region" in cell else ":".join(places)
            return [(field, region, found) for field, _, found in open_cell(path, value)]
    for key in SHAPES.intersection(cell):
        if not isinstance(cell[key], bool | str | dict):
            return [(path, "", NO_LABEL)]
    return [found for key, value in cell.items() for found in open_cell((*path, str(key)), value)]


def _is_result(cell: dict[str, Any], key: str) -> bool:
    """Whether this is a result of Label Studio, and not a form with a field of that name."""
    if key in ("choices", "taxonomy"):
        return isinstance(cell[key], list)
    return len(cell) == 1 or "region" in cell or not SHAPES.isdisjoint(cell)


def parse(text: str) -> Any:
    """JSON, or a list or dict as Python prints it. Other text, such as [unclear], stays text."""
    if not text.startswith(("[", "{")):
        return NO_LABEL if text.startswith(("<?xml", "<QuestionFormAnswers")) else text
    for read in json.loads, _as_toloka_writes, _literal:
        try:
            return read(text)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
    return NO_LABEL if text.startswith(("[{", '{"', "{'", '["', "['", "[[")) else text


def _as_toloka_writes(objects: str) -> Any:
    return json.loads("[" + objects.replace("\\,", ",") + "]")


def _literal(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)

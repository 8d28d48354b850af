"""Ids and labels as numbers, whatever their type and whatever the order of the rows."""

import json
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdabm.errors import InputError
from crowdabm.results.files import unescape
from crowdabm.rules.arrays import Ints

BLANK = -1
TEXT = pd.StringDtype("pyarrow")
NESTED = (list, dict, tuple, set, np.ndarray)
Text = Any
"""An Arrow array of strings, which is far quicker to call than a Series."""


@dataclass(frozen=True)
class Names:
    """The distinct values of a column, in a fixed order."""

    keys: pd.Index
    """As text, by which values are told apart: 7 and "7" are one, "007" is another."""
    typed: pd.Index
    """As the user gave them."""

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, other: Names) -> Ints:
        """Our number for each of the other names, or `BLANK`. One more `BLANK` stands last."""
        return np.append(self.keys.get_indexer(other.keys), BLANK)

    def extended(self, other: Names) -> Names:
        if not (new := self.find(other)[:-1] == BLANK).any():
            return self
        return Names(self.keys.append(other.keys[new]), self.typed.append(other.typed[new]))

    def spell(self, numbers: Ints) -> Any:
        """The values as typed, missing where the number is `BLANK`."""
        if (numbers == BLANK).any():
            return pd.array(self.typed.to_numpy()).take(numbers, allow_fill=True)
        return self.typed.take(numbers)


def number(
    column: pd.Series, from_file: bool, respell: Callable[[Text], Text] | None = None
) -> tuple[Ints, Names]:
    """A number per cell, `BLANK` for an empty one, and what the numbers stand for."""
    try:
        codes, typed = pd.factorize(column)
    except TypeError, NotImplementedError:
        raise InputError(f"the {column.name} column must hold single values, not lists") from None
    if isinstance(typed, pd.CategoricalIndex):
        typed = typed.astype(typed.categories.dtype)
    text = as_text(typed := typed.infer_objects())
    if from_file:
        text = _changed(text, pc.starts_with(text, "'"), unescape)
    if typed.inferred_type == "string":
        typed = pd.Index(text.to_pandas())
    order, keys = _in_order(respell(text) if respell else text, text)
    first = np.ones(len(keys), bool)
    first[1:] = pc.not_equal(keys[1:], keys[:-1])
    numbers = np.full(len(typed) + 1, BLANK, np.int32)
    numbers[order] = first.cumsum() - 1
    keys = pd.Index(pd.arrays.ArrowStringArray(keys.filter(pa.array(first))))
    return numbers[codes], Names(keys, typed.take(order[first]))


def _in_order(keys: Text, text: Text) -> tuple[Ints, Text]:
    """The places of the keys that are not blank, and those keys."""
    if pc.all(pc.match_substring_regex(keys, r"^(-?\d+\.0)?$")).as_py():  # saved as floats
        keys = pc.utf8_slice_codeunits(keys, 0, -2)
    filled = keys.filter(pc.not_equal(keys, ""))
    # Where the keys differ only in a number at their end, 2 comes before 10.
    is_numbered = pc.count_distinct(pc.utf8_rtrim(filled, string.digits)).as_py() == 1
    ranks = ({"digits": pc.utf8_length(keys)} if is_numbered else {}) | {"key": keys, "text": text}
    order = pc.sort_indices(pa.table(ranks), [(rank, "ascending") for rank in ranks])
    order = order[len(keys) - len(filled) :]
    return order.to_numpy().astype(np.int64), keys.take(order)


def renumber(numbers: Ints, size: int) -> tuple[Ints, Ints]:
    """Each one's place among the numbers below `size` that occur, and those. `BLANK` stays."""
    occurs = np.zeros(size + 1, bool)
    occurs[numbers] = True
    places = occurs.cumsum(dtype=np.int32) - 1
    places[BLANK] = BLANK
    return places.take(numbers), np.flatnonzero(occurs[:BLANK])


def texts(column: pd.Series) -> pd.Series:
    """Cells of any type as text. A gap is empty."""
    return pd.Series(pd.arrays.ArrowStringArray(as_text(column)), column.index, copy=False)


def as_text(values: pd.Index | pd.Series) -> Text:
    kind = pd.api.types.infer_dtype(values)
    if kind != "string" and (kind != "integer" or values.dtype == object):  # may pass 64 bits
        values = [_spelt(cell) for cell in values.to_numpy(object, na_value="")]
    text = pa.array(values, from_pandas=True).cast(pa.large_string()).fill_null("")
    text = pc.utf8_trim_whitespace(pa.table({"": text})[0].combine_chunks())
    is_accented = pc.invert(pc.string_is_ascii(text))  # é has two encodings
    return _changed(text, is_accented, lambda cell: unicodedata.normalize("NFC", cell))


def _spelt(cell: Any) -> str:
    """A whole number loses the ".0" that pandas adds to a column with gaps. A list is JSON."""
    if type(cell) in (str, int):
        return str(cell)
    if isinstance(cell, NESTED):
        return json.dumps(cell, ensure_ascii=False, default=_plain)
    return str(int(cell) if isinstance(cell, float | np.floating) and cell.is_integer() else cell)


def _plain(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def _changed(text: Text, chosen: Any, change: Callable[[str], str]) -> Text:
    if not chosen.true_count:
        return text
    cells = pa.array(map(change, text.filter(chosen).to_pylist()), text.type)
    return pc.replace_with_mask(text, chosen, cells)

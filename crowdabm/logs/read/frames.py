"""A table on its way to being a log, and how its columns get their roles."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.logs.log import Chosen
from crowdabm.logs.names import as_text, texts
from crowdabm.rules.arrays import Bools

ROLES = ("task", "worker", "label", "question", "confidence", "gold", "truth", "status")
SYNONYMS = {
    "task": ("HITId", "item", "item id"),
    "worker": ("annotator", "annotator id", "rater", "rater id", "coder", "performer"),
    "label": ("answer", "response", "rating"),
}
NO_HEADER = (
    "the header looks like a row of answers; if the file has no header, give --header with a name "
    "for each column in order"
)
PICK = "--field NAME, once for each, says which to take"
TRUTH_NAMES = ("truth", "true label", "gold", "gold label", "ground truth")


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

    @property
    def posted(self) -> pd.Series:
        return self.rows["task"] if self.tasks is None else self.tasks

    def tally(self, rows: Bools) -> str:
        return f"{rows.sum():,}, the first at {self.where(int(rows.argmax()))}"

    def where(self, position: int) -> str:
        return f"{self.unit} {self.rows.index[position]}"

    def error(self, cause: str, position: int | None = None) -> InputError:
        where = "" if position is None else f", {self.where(position)}"
        return InputError(f"{self.name}{where}: {cause}")

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")

    def column(self, *names: str) -> str | None:
        """The first of these that the table has, as the table spells it."""
        spelling = {squeeze(str(name)): name for name in self.rows.columns}
        found = (name if name in self.rows else spelling.get(squeeze(name)) for name in names)
        return next((name for name in found if name is not None), None)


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

    def select(self, table: Frame) -> tuple[Frame, pd.DataFrame]:
        """The columns that have a role, under the role's name; and the others."""
        try:
            positions = self.find(names := table.rows.columns.tolist())
        except InputError as error:
            raise type(error)(f"{table.name}: {error}") from None
        header = {role: names[at] for role, at in positions.items()}
        rows = table.rows.iloc[:, list(positions.values())].set_axis(list(header), axis=1)
        others = [at for at in range(len(names)) if at not in positions.values()]
        return replace(table, rows=rows, header=header), table.rows.iloc[:, others]

    def _complaint(self, role: str, header: Sequence[str]) -> str:
        if name := self.chosen.get(role):
            return f"no column {name!r} for {role}; {nearest(name, header)}"
        return f"no {role} column among: {listed(header)}; {self.advice.format(role=role)}"


class MissingColumn(InputError):
    """In a text file, the line may be a title and not the header."""


@lru_cache(4096)
def squeeze(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def fits(name: Any, pattern: str) -> bool:
    """Case and punctuation do not matter, and * in the pattern is any text."""
    if "*" in pattern:
        return fnmatchcase(str(name).lower(), pattern.lower())
    return str(name) == pattern or squeeze(str(name)) == squeeze(pattern) != ""


def listed(names: Iterable[Any], most: int = 12, longest: int = 40) -> str:
    shown = [str(name)[:longest] for name in names]
    return ", ".join(shown[:most]) + f" and {len(shown) - most:,} more" * (len(shown) > most)


def _places(wanted: str, names: list[str], plain: list[str]) -> list[int]:
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(plain) if name == squeeze(wanted)]


def lowered(rows: pd.DataFrame, name: str | None) -> pd.Series:
    """A column as text in lower case; all blank if there is none."""
    return texts(rows.get(name, pd.Series("", rows.index))).str.lower()


def steady(columns: pd.DataFrame, task: pd.Series) -> list[Any]:
    """The columns that are the same in all the rows of each task."""
    rows = np.flatnonzero((ids := texts(task)) != "")
    group = pd.factorize(ids)[0][rows]
    model = np.empty(len(ids), int)
    model[group] = rows  # any one row of each task
    spelt = ((name, as_text(cells)) for name, cells in columns.items())
    return [name for name, text in spelt if text.take(rows).equals(text.take(model[group]))]

"""One field of a form, from the cells that were sent to questions and labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from crowdabm.logs.read import boxes
from crowdabm.logs.read.structured import NO_LABEL, Path, open_cell
from crowdabm.rules.arrays import Ints, Values


@dataclass(frozen=True)
class Field:
    """Its cells are numbered by what they hold, so that each step works on few values."""

    name: str
    asked: Ints
    """The positions of the rows that had the field."""
    rows: Ints
    """That of each cell. A blank has none."""
    sent: Ints
    """Each cell's place in `values` and `regions`."""
    values: list[Any]
    regions: list[str]
    """The part of the task that each value is about, or ""."""
    options: list[str] = field(default_factory=list)
    """Its tick-boxes, if it has any. Then each value is a tuple of those that were ticked."""

    def each(self, figure: Callable[[Any], Any], dtype: type = object) -> Values:
        return np.fromiter(map(figure, self.values), dtype)[self.sent]

    def items(self, task: Ints) -> Ints:
        """A number for each cell's task and region, given each row's task."""
        region = pd.factorize(_objects(self.regions))[0][self.sent]
        return pd.factorize(task[self.rows] * len(self.regions) + region)[0]

    def changed(self, change: Callable[[Any], Any], options: Iterable[str] = ()) -> Field:
        """With each value changed. One that becomes None is a blank."""
        values = list(map(change, self.values))
        kept = np.array([value is not None for value in values], bool)
        cells = kept[self.sent]
        sent = (kept.cumsum() - 1)[self.sent[cells]]
        left = list(compress(values, kept)), list(compress(self.regions, kept))
        return Field(self.name, self.asked, self.rows[cells], sent, *left, sorted(options))

    def filled(self, rows: Ints, value: Any) -> Field:
        """With this value in those of the rows that are blank."""
        if any(self.regions) or not len(blank := rows[~np.isin(rows, self.rows)]):
            return self
        cells = np.append(self.rows, blank), np.append(self.sent, [len(self.values)] * len(blank))
        more = [*self.values, value], [*self.regions, ""]
        return Field(self.name, self.asked, *cells, *more, self.options)

    def questions(self) -> pd.DataFrame:
        """The `row`, `question` and `label` of each cell, or of each box of each cell."""
        names = _objects(f"{self.name}[{at}]" if at else self.name for at in self.regions)[:, None]
        labels = _objects(self.values)[:, None]
        if self.options:
            names = names + _objects(f".{option}" for option in self.options)
            labels = boxes.spread(self.values, self.options)
        columns = {"question": names[self.sent].ravel(), "label": labels[self.sent].ravel()}
        return pd.DataFrame(columns, dtype=object).assign(row=self.rows.repeat(names.shape[1]))

    def known(self, gold: Field) -> Field:
        """This field's known answers, in the form that its workers' answers took."""

        def reshape(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(str, value)) if self.options else boxes.one_label(value)
            if value == NO_LABEL:
                return None
            return boxes.true_ticks(str(value), self.options) if self.options else value

        return replace(gold, name=self.name).changed(reshape, self.options)


def open_column(path: Path, column: pd.Series, asked: Ints) -> Iterator[tuple[Path, Field]]:
    """The fields in a column that is indexed by position. Cells that are alike are opened once."""
    column = column[column.notna()]
    codes = pd.factorize(_objects(map(repr, column)) if column.dtype == object else column)[0]
    found: dict[Path, dict[tuple[int, str], Any]] = defaultdict(dict)
    for number, cell in enumerate(column.iloc[_firsts(codes)].tolist()):
        for inner, region, value in open_cell(path, cell):
            values, key = found[inner], (number, region)
            values[key] = NO_LABEL if key in values else value  # as in a list of objects
    if path in found and len(found) > 1:  # loose text among objects
        found[path] = dict.fromkeys(found[path], NO_LABEL)
    for inner, values in (found or {path: {}}).items():
        owners = np.array([number for number, _ in values], int)
        first, last = owners.searchsorted(codes), owners.searchsorted(codes, "right")
        rows = column.index.to_numpy().repeat(last - first)
        sent = np.arange(len(rows)) + (last - (last - first).cumsum()).repeat(last - first)
        # Cells that differ in one field are often alike in the others.
        place, kinds = pd.factorize(_objects((at, type(v), v) for (_, at), v in values.items()))
        distinct = [value for *_, value in kinds], [region for region, *_ in kinds]
        yield inner, Field(".".join(inner) or "answer", asked, rows, place[sent], *distinct)


def gather(found: Mapping[Path, Field]) -> Iterator[Field]:
    """The fields, with the true/false ones of each parent made one.

    Radio buttons may each have a name of their own. They are known by one being true in every row.
    """
    groups: dict[Path, dict[str, Field]] = defaultdict(dict)
    for path, each in found.items():
        are_flags = (str(value).lower() in ("true", "false") for value in each.values)
        if len(path) > 1 and each.values and all(are_flags):
            groups[path[:-1]][path[-1]] = each
        else:
            yield each
    lone = [each for group in groups.values() if len(group) == 1 for each in group.values()]
    if len(lone) > 1:
        radios = _one_field("choice", {each.name.removesuffix(".on"): each for each in lone})
        lone = [radios] if len(radios.rows) > 2 and set(map(len, radios.values)) == {1} else lone
    yield from lone
    yield from (_one_field(".".join(at), group) for at, group in groups.items() if len(group) > 1)


def _one_field(name: str, group: dict[str, Field]) -> Field:
    members = list(group.values())
    rows = np.unique(np.concatenate([each.rows for each in members]))
    ticked, sent = np.zeros((len(group), len(rows)), bool), np.zeros(len(rows), int)
    for box, each in zip(ticked, members, strict=True):
        box[rows.searchsorted(each.rows)] = each.each(lambda v: str(v).lower() == "true", bool)
        sent = pd.factorize(2 * sent + box)[0]
    values = [tuple(compress(group, ticks)) for ticks in ticked.T[_firsts(sent)]]
    options = list(group) * bool(ticked.sum() < sum(len(each.rows) for each in members))
    return Field(name, members[0].asked, rows, sent, values, [""] * len(values), options)


def _firsts(codes: Ints) -> Ints:
    """Where each number first stands, if they are in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _objects(values: Iterable[Any]) -> Values:
    return np.fromiter(values, object)

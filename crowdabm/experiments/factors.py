"""Factors: the dotted keys that an experiment varies, and the values that each may take."""

import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal, DecimalException
from numbers import Real
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from crowdabm.errors import InputError
from crowdabm.scenario import toml
from crowdabm.scenario.groups import Group
from crowdabm.scenario.paths import plain
from crowdabm.scenario.rivals import own_key
from crowdabm.scenario.schema import PLUGIN_TABLES, Scenario

MAX_CELLS = 500_000


class Range(NamedTuple):
    """Every number from `low` to `high`, or every whole number if the key takes no others."""

    low: float
    high: float
    whole: bool


Factor = Range | list[Any]


def parse(factors: Mapping[str, Any], pairs_are_ranges: bool) -> dict[str, Factor]:
    """Each key's levels or range, however they were written."""
    if not isinstance(factors, Mapping):
        raise InputError(f"factors: should map dotted keys to values, not be {factors!r:.60}")
    entries = list(flatten(factors))
    check_keys(key for key, _ in entries)
    return {key: _factor(key, values, pairs_are_ranges) for key, values in entries}


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as dotted keys. A distribution or a range is one value."""
    for key, value in table.items():
        path = prefix + str(key).strip()
        if isinstance(value, Mapping) and value and "dist" not in value and not _is_range(value):
            yield from flatten(value, f"{path}.")
        else:
            yield path, value


def check_keys(keys: Iterable[str]) -> None:
    seen = set()
    for key in keys:
        if key.lower() == "seed":
            raise InputError("seed: cannot be varied; ask for replicates, which each get their own")
        if key.lower() in seen:
            raise InputError(f"{key}: given twice")
        seen.add(key.lower())


def from_text(key: str, text: str) -> Any:
    """What follows KEY= on the command line: `a,b,c`, `low:high` or `low:high:step`."""
    if isinstance(levels := toml.parse_value(f"[{text}]"), list):
        return levels
    if text.count(":") in (1, 2):
        return text
    if set(text) & set("[]{}"):
        raise InputError(f"{key}: {text!r:.60} is not a list of TOML values; quote its words")
    return [toml.parse_value(word) for word in text.split(",") if word.strip()]


def pick(factor: Factor, share: float) -> Any:
    """The value that lies a `share` in [0, 1) of the way along."""
    if isinstance(factor, list):
        return factor[int(share * len(factor))]
    if factor.whole:
        return int(factor.low + share * (factor.high - factor.low + 1))
    return float(factor.low + share * (factor.high - factor.low))


def describe(factor: Factor) -> str:
    if isinstance(factor, Range):
        return f"{factor.low:g} to {factor.high:g}"
    return ", ".join(map(as_text, factor))


def as_text(value: Any) -> str:
    if value is None:
        return "unset"
    return value if isinstance(value, str) else toml.format_value(value)


def _factor(key: str, values: Any, pairs_are_ranges: bool) -> Factor:
    if isinstance(values, str) and ":" in values:
        return _range(key, *values.split(":", 2))
    if isinstance(values, Mapping) and _is_range(values):
        return _range(key, **values)
    is_pair = isinstance(values, tuple) and len(values) == 2
    if pairs_are_ranges and is_pair and all(isinstance(end, Real) for end in values):
        return _range(key, *values)
    if isinstance(values, str | Mapping | BaseModel) or not isinstance(values, Iterable):
        return [plain(values)]
    levels = sorted(values, key=str) if isinstance(values, set | frozenset) else values
    kept = [plain(level) for _, level in zip(range(MAX_CELLS + 1), levels, strict=False)]
    if not kept:
        raise InputError(f"{key}: has no values")
    return kept


def _is_range(table: Mapping[str, Any]) -> bool:
    has_ends = {"low", "high"} <= table.keys() <= {"low", "high", "step"}
    return has_ends and all(isinstance(value, Real) for value in table.values())


def _range(key: str, low: Any, high: Any, step: Any = None) -> Factor:
    """Decimal steps, so that 0.1:0.3:0.1 ends at 0.3 and not at 0.30000000000000004."""
    try:
        start, end, stride = (Decimal(str(x)) for x in (low, high, 1 if step is None else step))
        valid = all(map(math.isfinite, (start, end, stride))) and start < end and stride > 0
    except DecimalException, ValueError:
        valid = False
    if not valid:
        given = ":".join(str(x) for x in (low, high, step) if x is not None)
        raise InputError(f"{key}: {given!r:.60} is not a rising LOW:HIGH or LOW:HIGH:STEP")
    if step is None:
        if (whole := _is_whole(key)) and (float(start) % 1 or float(end) % 1):
            raise InputError(f"{key}: takes whole numbers, not {start} to {end}")
        return Range(float(start), float(end), whole)
    if end - start >= stride * MAX_CELLS:
        raise InputError(f"{key}: a step of {stride} makes over {MAX_CELLS:,} levels, the limit")
    return [float(start + n * stride) for n in range(int((end - start) // stride) + 1)]


def _is_whole(key: str) -> bool:
    key = own_key(key).lower()
    table, _, name = key.rpartition(".")
    field = (
        Group.model_fields.get(name) if key.startswith("crowd.") else dict(Scenario.walk()).get(key)
    )
    if field is None:
        return table in PLUGIN_TABLES and PLUGIN_TABLES[table].takes_whole_numbers(name)
    return int in (field.annotation, *get_args(field.annotation))

"""Dotted paths into nested tables."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from crowdabm.errors import InputError


def split(table: dict[str, Any], path: str) -> list[str]:
    """The keys along a dotted path. Those that exist may hold dots, or differ in case."""
    parts = path.strip().split(".")
    for length in range(len(parts), 0, -1):
        head, rest = ".".join(parts[:length]), ".".join(parts[length:])
        key = head if head in table else next((k for k in table if k.lower() == head.lower()), None)
        if key is not None:
            inner = table[key] if isinstance(table[key], dict) else {}
            return [key, *split(inner, rest)] if rest else [key]
    return parts


def get(table: dict[str, Any], keys: Iterable[str]) -> Any:
    """A nested key's value, or None where there is none."""
    value: Any = table
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def assign(table: dict[str, Any], keys: list[str], value: Any) -> None:
    """Set a nested key, making the tables on the way."""
    for depth, key in enumerate(keys[:-1], 1):
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise InputError(f"{'.'.join(keys)}: {'.'.join(keys[:depth])} is not a table")
    table[keys[-1]] = value


def flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys. A distribution, or an empty table, stays one value."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and value and "dist" not in map(str.lower, value):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def plain(value: Any) -> Any:
    """A copy with NumPy values, tuples and schema tables as the values of a TOML file."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def storable(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Changes as a file can hold them: under dotted keys, and with false for None."""
    return flatten(_none_as_false(changes))


def _none_as_false(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _none_as_false(inner) for key, inner in value.items()}
    return False if value is None else plain(value)

"""TOML in and out."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from crowdabm.errors import InputError

MAX_BYTES = 50_000_000


def read(path: str | Path) -> dict[str, Any]:
    file = Path(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file}: larger than the limit of {MAX_BYTES:,} bytes")
        if settings := tomllib.loads(file.read_text(encoding="utf-8-sig")):
            return settings
        raise InputError(f"{file}: is empty, or all comments; `crowdabm new` writes a file to edit")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: not UTF-8 text; save it with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file}: not valid TOML: {error}") from None


def parse_value(text: str) -> Any:
    """A value as typed on the command line: TOML, or else a bare word.

    No key takes a date or a time, so 10:50, which may be a range, stays text.
    """
    if text.strip().lower() in ("true", "false"):
        return text.strip().lower() == "true"
    try:
        value = tomllib.loads(f"value = {text}")["value"]
        json.dumps(value)  # which refuses those, at any depth
    except tomllib.TOMLDecodeError, TypeError:
        return text.strip()
    return value


def format_value(value: Any) -> str:
    """One value on one line."""
    if isinstance(value, Mapping):
        pairs = (f"{tomlkit.key(k).as_string()} = {format_value(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_value, value))}]"
    return tomlkit.item(value).as_string()


def dumps(table: Mapping[str, Any], header: str = "") -> str:
    """A document with a section per table. Distributions stay on one line."""
    lines, sections = [], []
    for name, value in table.items():
        key = tomlkit.key(name).as_string()
        if isinstance(value, Mapping) and "dist" not in value:
            sections.append(dumps(value, f"{header}.{key}" if header else key))
        else:
            lines.append(f"{key} = {format_value(value)}\n")
    if header and (lines or not sections):
        lines.insert(0, f"[{header}]\n")
    return "\n".join(filter(None, ["".join(lines), *sections]))

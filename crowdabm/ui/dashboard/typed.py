"""What a box holds. Text that is no number stays text, for the schema to refuse by its key."""

import re
from typing import Any

from crowdabm.errors import InputError
from crowdabm.scenario import toml

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_THOUSAND_OR_NOT = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3}|\.000)")
_PAIR_OR_NOT = re.compile(r"[+-]?\d+,\d+")


def one(text: str) -> Any:
    """A number, with a decimal point or comma; or a word; or None for a blank."""
    text = text.strip()
    if _THOUSAND_OR_NOT.fullmatch(text):
        return text
    plain = text.replace(",", "") if _GROUPED.fullmatch(text) else text
    if not _NUMBER.fullmatch(plain):
        return text or None
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain.replace(",", "."))


def several(text: str) -> Any:
    """A list, which needs no brackets. Where spaces or semicolons part it, a comma is decimal."""
    text = text.strip()
    if not text or _PAIR_OR_NOT.fullmatch(text):
        return text or None
    if re.match(r"""[\[{"']|true\b|false\b""", text):
        return toml.parse_value(text if text[0] == "[" else f"[{text}]")
    words = re.split(r",?\s+,?|;|,$" if re.search(r"[\s;]", text) else ",", text)
    return [one(word) for word in words if word]


def check(key: str, value: Any) -> None:
    """Refuse what `one` and `several` left as text because it reads in two ways."""
    for text in value if isinstance(value, list) else [value]:
        if not isinstance(text, str):
            continue
        if _THOUSAND_OR_NOT.fullmatch(text):
            readings = re.sub("[.,]", "", text), f"{float(text.replace(',', '.')):g}"
        elif _PAIR_OR_NOT.fullmatch(text):
            readings = text.replace(",", "."), text.replace(",", ", ")
        else:
            continue
        raise InputError(f"{key}: is {text} meant as {' or as '.join(readings)}? Type one of those")


def number(key: str, text: str, low: float, high: float, whole: bool = True) -> Any:
    """For a box that the schema does not check."""
    check(key, value := one(text))
    if not (isinstance(value, int | float) and low <= value <= high) or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{key}: should be {kind} from {low:,} to {high:,}, not {text!r:.60}")
    return int(value) if whole else value


def as_text(value: Any) -> str:
    """What a box shows for a value."""
    return "" if value is None else value if isinstance(value, str) else toml.format_value(value)

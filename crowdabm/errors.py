"""The one error that users are meant to read, and help in wording it."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the key, row or cause."""


def nearest(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A hint for a misspelt word: the closest known one, or else all of them."""
    spellings = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower(), spellings, n=1, cutoff=0.5):
        return f"did you mean {prefix + spellings[close[0]]!r}?"
    return f"choose from {', '.join(spellings.values())}"


def visible(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot drive a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)

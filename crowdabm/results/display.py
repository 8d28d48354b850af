"""How a result shows itself at a prompt and in a notebook."""

from html import escape
from typing import Any

import pandas as pd

_STYLE: dict[str, Any] = {"index": False, "float_format": "{:.5g}".format, "max_rows": 60}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Displayed:
    """A heading, a table and notes."""

    @property
    def notes(self) -> list[str]:
        raise NotImplementedError

    def _overview(self) -> tuple[str, pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        heading, table = self._overview()
        return "\n".join([heading, table.to_string(**_STYLE), *self.notes])

    def _repr_html_(self) -> str:
        heading, table = self._overview()
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<p>{escape(heading)}</p>{table.to_html(**_STYLE)}{notes}"

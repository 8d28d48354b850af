"""How figures are written, and how a result shows itself at a prompt and in a notebook."""

import math
import re
from html import escape
from typing import Any

import pandas as pd

from crowdabm.results.metrics import term

_STYLE: dict[str, Any] = {"index": False, "float_format": "{:.5g}".format, "max_rows": 60}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def figure(
    column: str, mean: float, low: float = math.nan, high: float = math.nan, gap: bool = False
) -> str:
    """A value in its unit, with any interval: "78.7% [78.4%, 79.1%]", "$0.250", "+1.2 points".

    A `gap` is a difference between two values. There are enough decimals to tell the ends apart.
    """
    if not math.isfinite(mean):
        return "missing" if math.isnan(mean) else str(mean)
    unit, values = term(column).unit, [float(mean), float(low), float(high)]
    if unit == "share":
        is_bounded = not gap and 0 <= mean <= 1
        values = [100 * (min(max(each, 0), 1) if is_bounded else each) for each in values]
    size = max(map(abs, values)) if gap else abs(values[0]) or abs(values[2])
    digits = 1 if unit == "share" else 2 if not 0 < size < 1 else min(2 - gap - _magnitude(size), 6)
    if unit != "share" and size >= 1000:
        digits = 0
    if 10.0 ** -(digits + 2) < (width := values[2] - values[1]) < math.inf:
        digits = max(digits, -_magnitude(width))
    before, after = "$" * (unit == "money"), "%" * (unit == "share" and not gap)

    def text(value: float) -> str:
        value = round(value, digits)
        sign = "-" if value < 0 else "+" * (gap and value > 0)
        return f"{sign}{before}{abs(value):,.{digits}f}{after}"

    centre, lowest, highest = map(text, values)
    centre += " points" * (unit == "share" and gap)
    return centre if math.isnan(low) or lowest == highest else f"{centre} [{lowest}, {highest}]"


def spoken(
    column: str, mean: float, low: float = math.nan, high: float = math.nan, gap: bool = False
) -> str:
    """`figure`, for a sentence: "78.7% (95% interval 78.4% to 79.1%)"."""
    return re.sub(
        r"\[(.+), (.+)]", r"(95% interval \1 to \2)", figure(column, mean, low, high, gap)
    )


def money(amount: float) -> str:
    return figure("cost", amount)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(value))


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

"""Tick-boxes: telling them from a single choice, and making each a yes/no question."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from crowdabm.logs.read.structured import parse
from crowdabm.rules.arrays import Bools, Ints, Values

JOINERS = "|\n;,"
TICKS = ("on", "checked", "true")


def split(text: str, joiner: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(joiner)))))


def as_ticks(value: Any, joiner: str | None) -> tuple[Any, ...]:
    if isinstance(value, tuple):
        return value
    return split(value, joiner) if joiner and isinstance(value, str) else (value,)


def one_label(ticks: tuple[Any, ...]) -> Any:
    return ticks[0] if len(ticks) == 1 else "|".join(sorted(map(str, ticks))) or None


def are_ordered(lists: list[tuple[Any, ...]], answers: int) -> bool:
    """Whether these distinct lists are points, ranges or rankings, and not ticks."""
    if len(set(map(len, lists))) != 1 or len(lists[0]) < 2:
        return False
    is_ranking = answers > 5 and len(set(map(frozenset, lists))) == 1 < len(lists)
    return is_ranking or all(isinstance(each, int | float) for cell in lists for each in cell)


def find_joiner(distinct: Iterable[Any], native: str | None = None) -> str | None:
    """What joins the ticks in these cells, if anything does.

    Only a platform's own joiner is trusted on sight. Any other must show options that recur: the
    same ones in another order, or each of them standing alone too.
    """
    cells = {cell for cell in distinct if isinstance(cell, str)}
    for joiner in filter("".join(cells).__contains__, JOINERS):
        joined = [split(cell, joiner) for cell in cells if joiner in cell]
        if not (joined := [ticks for ticks in joined if len(ticks) > 1]):
            continue
        if joiner == native and not any(" | " in cell for cell in cells):
            return joiner
        if joiner == "," and all(len(t) == 2 and "".join(t).lstrip("-").isdigit() for t in joined):
            continue  # decimal commas
        if len({frozenset(split(cell, joiner)) for cell in cells}) == 1:
            continue  # a ranking
        uses = Counter(tick for cell in cells for tick in split(cell, joiner))
        reordered = len(set(map(frozenset, joined))) < len(set(joined))
        apart = any(cells.issuperset(ticks) for ticks in joined)
        if (reordered or apart) and 2 * sum(count > 1 for count in uses.values()) >= len(uses):
            return joiner
    return None


def is_lone_box(name: str, distinct: set[Any], given: Bools, task: Ints) -> bool:
    """Whether a field holds one value or nothing, as a form sends a single box."""
    if len(distinct) != 1 or given.all():
        return False
    if str(*distinct).lower() in (*TICKS, name.lower()):
        return True
    return (
        int(given.sum()) > 1 and len(given) >= 10 and _agreed(given, task) and _agreed(~given, task)
    )


def _agreed(marked: Bools, task: Ints) -> bool:
    """Whether the marked responses are often their task's majority, as slips seldom are."""
    share = np.bincount(task, marked)[task] / np.bincount(task)[task]
    return bool((share[marked] > 0.5).mean() > 1 / 3)


def are_boxes(ticks: Iterable[tuple[Any, ...]], count: Ints, task: Ints) -> bool:
    """Whether several options may be ticked, or none, given the `count` of ticks in each cell.

    Where nobody ticks two, a response with no tick is a skip, unless workers agree on giving it.
    """
    if count.max(initial=0) != 1 or count.all():
        return bool(count.max(initial=0) > 1)
    options = {str(tick).lower() for cell in ticks for tick in cell}
    if options >= {"yes", "no"} or options >= {"true", "false"}:
        return False
    return _agreed(count == 0, task)


def spread(ticks: Sequence[tuple[str, ...] | None], options: Sequence[str]) -> Values:
    """(cells, options): yes or no. A gap stays a gap."""
    grid = [[None if c is None else "yes" if o in c else "no" for o in options] for c in ticks]
    return np.array(grid, object).reshape(len(ticks), len(options))


def true_ticks(text: str, options: Collection[str]) -> tuple[str, ...] | None:
    """The options in a cell of gold or truth, spelt as the log spells them. None if it is blank."""
    if not text:
        return None
    spelling = {option.lower(): option for option in options} | {o: o for o in options}
    if isinstance(cell := parse(text), dict):
        cell = [option for option, ticked in cell.items() if ticked]
    if not isinstance(cell, list):
        cuts = [(text,), *(split(text, joiner) for joiner in JOINERS)]
        cell = max(cuts, key=lambda cut: sum(tick.lower() in spelling for tick in cut))
    return tuple(spelling.get(tick) or spelling.get(tick.lower(), tick) for tick in map(str, cell))

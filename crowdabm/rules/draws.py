"""Random draws that are a pure function of what they are drawn for.

Every worker, task and stream has a 64-bit key, and a draw is the SplitMix64 hash of the keys
that it concerns. No draw depends on an earlier one, so two scenarios under one seed share their
luck whatever their workers decide, and the hashes of a block run in vector registers.
"""

from functools import lru_cache
from hashlib import blake2b

import numpy as np

from crowdabm.rules.arrays import INDEX, Bools, Floats, Ints, Keys, Values, jitable, kernel, loop

STRIDE = np.uint64(0x9E3779B97F4A7C15)


@lru_cache(maxsize=1024)
def key(*names: str | int) -> np.uint64:
    """The key of a named stream."""
    return np.uint64(int.from_bytes(blake2b(repr(names).encode(), digest_size=8).digest()))


@jitable
def mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@jitable
def below(word: np.uint64, bound: int) -> int:
    """A whole number in [0, bound) from a hashed word."""
    return int((word >> np.uint64(11)) * 2.0**-53 * bound)


def series(stream: np.uint64, start: int, count: int) -> Keys:
    """Keys for `count` members of a stream, numbered from `start`."""
    _fill_series(keys := np.empty(count, np.uint64), stream, start)
    return keys


@loop
def _fill_series(keys: Keys, stream: np.uint64, start: int) -> None:
    for member in range(len(keys)):
        keys[member] = mix(stream + np.uint64(start + member) * STRIDE)


def uniform(
    keys: Keys, stream: np.uint64, rows: int, low: float = 0.0, widths: Floats | None = None
) -> Floats:
    """(rows, keys): draws from U(0, 1), or from `low` to `widths` above. One row may serve all."""
    _fill_uniform(draws := np.empty((rows + rows % 2, len(keys))), keys, stream, low, widths)
    return draws[:rows]


def are_below(keys: Keys, stream: np.uint64, rows: int, chances: Floats) -> Bools:
    """`uniform(keys, stream, rows) < chances`, without storing the draws. One row may serve all."""
    _compare(events := np.empty((rows + rows % 2, len(keys)), bool), keys, stream, chances)
    return events[:rows]


# 32 bits go below the point of a float from 1 to 2, which is quicker than converting them.
_FRACTION, _ONE_AND_A_HALF = np.uint64(2**52 - 2**20), np.float64(1.5 + 2**-33).view(np.uint64)


@jitable
def _two_draws(key: np.uint64, stream: np.uint64, row: int) -> tuple[Values, Values]:
    """For an even row and the next, from one hash. Each has 32-bit resolution."""
    word = mix(key + (stream + np.uint64(row) * STRIDE))
    upper = np.uint64(word >> np.uint64(12) & _FRACTION ^ _ONE_AND_A_HALF)
    lower = np.uint64(word << np.uint64(20) & _FRACTION ^ _ONE_AND_A_HALF)
    return upper.view(np.float64) - 1.0, lower.view(np.float64) - 1.0


@loop
def _fill_uniform(
    draws: Floats, keys: Keys, stream: np.uint64, low: float, widths: Floats | None
) -> None:
    for row in range(0, len(draws), 2):
        upper, lower = draws[row], draws[row + 1]
        of_upper, of_lower = (
            (0, 0) if widths is None else (row % len(widths), (row + 1) % len(widths))
        )
        for column in range(len(keys)):
            first, second = _two_draws(keys[column], stream, row)
            if widths is not None:
                first = first * widths[of_upper, column] + low
                second = second * widths[of_lower, column] + low
            upper[column], lower[column] = first, second


@loop
def _compare(events: Bools, keys: Keys, stream: np.uint64, chances: Floats) -> None:
    for row in range(0, len(events), 2):
        upper, lower = events[row], events[row + 1]
        of_upper, of_lower = chances[row % len(chances)], chances[(row + 1) % len(chances)]
        for column in range(len(keys)):
            first, second = _two_draws(keys[column], stream, row)
            upper[column], lower[column] = first < of_upper[column], second < of_lower[column]


@kernel
def happens(keys: Keys, stream: np.uint64, chance: float) -> Bools:
    """For each key, True with this chance."""
    events, bound = np.empty(len(keys), np.bool_), np.uint64(chance * 2.0**53)
    for index in range(len(keys)):
        events[index] = mix(keys[index] + stream) >> np.uint64(11) < bound
    return events


@kernel
def picks(keys: Keys, stream: np.uint64, rows: int, bound: Values) -> Ints:
    """As `uniform`, but whole numbers in [0, bound), of the bound's type."""
    draws, scale = np.empty((rows + rows % 2, len(keys)), type(bound)), np.uint64(np.uint32(bound))
    for row in range(0, rows, 2):
        offset = stream + np.uint64(row) * STRIDE
        upper, lower = draws[row], draws[row + 1]
        for column in range(len(keys)):
            word = mix(keys[column] + offset)
            upper[column] = (word >> np.uint64(32)) * scale >> np.uint64(32)
            lower[column] = (word & np.uint64(2**32 - 1)) * scale >> np.uint64(32)
    return draws[:rows]


def integers(keys: Keys, stream: np.uint64, bound: int) -> Ints:
    """One whole number in [0, bound) per key."""
    _fill_integers(numbers := np.empty(len(keys), INDEX), keys, stream, bound)
    return numbers


@loop
def _fill_integers(numbers: Ints, keys: Keys, stream: np.uint64, bound: int) -> None:
    for index in range(len(keys)):
        numbers[index] = below(mix(keys[index] + stream), bound)


def samples(keys: Keys, stream: np.uint64, pool: Ints, size: int) -> Ints:
    """For each key, `size` distinct members of `pool`, at a cost that ignores the pool's size."""
    _shuffle(
        chosen := np.empty((len(keys), size), INDEX), np.empty(size, INDEX), keys, stream, pool
    )
    return chosen


@loop
def _shuffle(chosen: Ints, swaps: Ints, keys: Keys, stream: np.uint64, pool: Ints) -> None:
    """A partial Fisher-Yates shuffle, undone after each key."""
    for index in range(len(keys)):
        for slot in range(len(swaps)):
            word = mix(keys[index] + stream + np.uint64(slot) * STRIDE)
            other = swaps[slot] = INDEX(slot + below(word, len(pool) - slot))
            chosen[index, slot] = pool[other]
            pool[other] = pool[slot]
        for slot in range(len(swaps) - 1, -1, -1):
            pool[swaps[slot]] = chosen[index, slot]


class Lottery:
    """Rows of chances, in proportion. A draw costs the same for any number of outcomes."""

    def __init__(self, weights: Values) -> None:
        ends = np.atleast_2d(np.asarray(weights, float)).cumsum(axis=1)
        self._ends = ends / ends[:, -1:]
        marks = np.linspace(0, 1, 256 + 8 * ends.shape[1], endpoint=False)
        self._guide = np.array([row.searchsorted(marks, "right") for row in self._ends], np.int32)

    def draw(self, luck: Values, row: Values = 0) -> Values:
        """The outcome that each draw from U(0, 1) picks in its row."""
        rows = np.broadcast_to(np.asarray(row, np.int32), np.shape(luck)).flatten()
        return _pick(self._ends, self._guide, rows, np.ravel(luck)).reshape(np.shape(luck))[()]


@kernel
def _pick(ends: Floats, guide: Ints, rows: Ints, luck: Floats) -> Ints:
    picked = np.empty(len(luck), np.int32)
    for index in range(len(luck)):
        row = INDEX(rows[index])
        outcome = INDEX(guide[row, INDEX(luck[index] * guide.shape[1])])
        while luck[index] >= ends[row, outcome]:
            outcome = INDEX(outcome + 1)
        picked[index] = outcome
    return picked

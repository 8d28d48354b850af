"""The exact chance that the right label wins a vote."""

from collections.abc import Sequence

import numpy as np
from scipy.special import comb, factorial

from crowdabm.rules.arrays import Floats, Ints, Values, summing_kernel

RIVALS = 24
"""Wrong labels beyond the commonest so many are scattered: each is taken to be drawn only once."""


def wins(pools: Values, sizes: Sequence[int], options: int) -> Floats:
    """(sizes, pools), with ties broken at random.

    A pool's columns are right answers, skips, scattered wrong answers, and then each rival's.
    Whole numbers are responses, drawn without replacement; floats are chances.
    """
    is_counted, size = pools.dtype.kind == "i", np.array(sizes)
    nodes, weights = np.polynomial.legendre.leggauss(min(options // 2 + 1, 7))
    amounts = np.ascontiguousarray(pools, float)
    ways = _ways(amounts, float(is_counted), size, options, (nodes + 1) / 2, weights / 2)
    if is_counted:
        return ways / comb(pools.sum(axis=1), size[:, None]).clip(min=1)
    return ways * factorial(size)[:, None]


@summing_kernel
def _ways(
    pools: Floats, used_up: float, sizes: Ints, options: int, nodes: Floats, weights: Floats
) -> Floats:
    """By generating functions in the number drawn. A tie with r rivals is worth ∫ tʳ dt."""
    longest, ways = sizes.max() + 1, np.zeros((len(sizes), len(pools)))
    terms, product = np.ones((pools.shape[1], longest)), np.empty(longest)
    for case, pool in enumerate(pools):
        for column, amount in enumerate(pool):
            for drawn in range(1, longest):
                left = max(amount - used_up * (drawn - 1), 0.0)
                terms[column, drawn] = terms[column, drawn - 1] * left / drawn
        for place, size in enumerate(sizes):
            ways[place, case] = terms[1, size] / options
        for right in range(1, longest):
            for node in range(len(nodes) * (terms[0, right] > 0)):
                others = product[: longest - right]
                for drawn in range(len(others)):
                    others[drawn] = terms[1, drawn]
                for column in range(2, len(pool)):
                    if pool[column]:
                        _multiply(others, terms[column], right, nodes[node], column == 2)
                for place, size in enumerate(sizes):
                    if size >= right:
                        ways[place, case] += weights[node] * terms[0, right] * product[size - right]
    return ways


@summing_kernel
def _multiply(product: Floats, terms: Floats, right: int, tie: float, is_scattered: bool) -> None:
    """By a column's ways of not beating `right` votes."""
    for total in range(len(product) - 1, 0, -1):
        added = 0.0
        if is_scattered:
            for drawn in range(1, total + 1):
                added += product[total - drawn] * terms[drawn] * (tie**drawn if right == 1 else 1.0)
        else:
            for drawn in range(1, min(total + 1, right)):
                added += product[total - drawn] * terms[drawn]
            if total >= right:
                added += product[total - right] * terms[right] * tie
        product[total] += added

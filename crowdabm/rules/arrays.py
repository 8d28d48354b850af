"""Array types, and the decorators that compile a loop over arrays."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from crowdabm import sources

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Marks = NDArray[np.int8]
"""Responses: the sign is the answer, the size is its confidence level, and 0 is a skip."""
Values = Any
"""A number for one worker on one question, or an array for a block of them."""

INDEX = np.uint32
"""Task, worker and pattern numbers are unsigned, which spares kernels the negative-index check."""

type Function = Callable[..., Any]


def per_class[F: Function](function: F) -> F:
    """Remember the answer for each class."""
    return cast(F, cache(function))


def read_only(array: Values) -> Values:
    view = array.view()
    view.setflags(False)
    return view


def clip(values: Values, low: float, high: float) -> Values:
    """`np.clip`, without its cost on one number."""
    if isinstance(values, np.ndarray):
        return values.clip(low, high)
    return np.float64(low if values < low else high if values > high else values)


def either(condition: Values, if_so: Values, otherwise: Values) -> Values:
    """`np.where` for whole numbers, without the cost of a branch on random conditions."""
    step = if_so - otherwise
    return otherwise + step * condition.astype(step.dtype)


def kernel[F: Function](function: F, **options: Any) -> F:
    """Compile on first use, and keep the machine code for later processes."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, sources.kernel_folder()
    options |= {"cache": bool(config.CACHE_DIR), "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(**options)(function)
    finally:
        config.CACHE_DIR = usual


def loop[F: Function](function: F, **options: Any) -> F:
    """A kernel that makes no array, but is handed those of its results.

    It counts no references, and so is quicker to compile and to call. A plain round has no others.
    """
    return kernel(function, _nrt=False, **options)


def summing_kernel[F: Function](function: F) -> F:
    """A kernel that may add in any order, so that its sums run in vector registers."""
    return kernel(function, fastmath={"reassoc", "nsz"})


def summing_loop[F: Function](function: F) -> F:
    return loop(function, fastmath={"reassoc", "nsz"})


def inlined_kernel[F: Function](function: F) -> F:
    """A step of other kernels, written into them so that its arrays cost nothing to pass."""
    return kernel(function, forceinline=True, fastmath=True)


def jitable[F: Function](function: F) -> F:
    """A formula that kernels may call, and that stays plain Python for everyone else."""
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function)


@summing_loop
def total(values: Floats) -> float:
    """`sum`, without the cost of a call to NumPy's."""
    so_far = 0.0
    for index in range(len(values)):
        so_far += values[index]
    return so_far


@loop
def all_within(values: Floats, least: float, most: float) -> bool:
    """NaN is not."""
    within = 0
    for index in range(len(values)):
        within += (values[index] >= least) & (values[index] <= most)
    return within == len(values)


# Once it has freed one large block, glibc keeps smaller ones for reuse. Until then it hands each
# round's arrays back to the system, and faulting them in again slows the round by a third.
np.empty(31 * 2**20, np.uint8)

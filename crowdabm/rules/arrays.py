"""Array types, and the decorators that compile a loop over arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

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

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code for later processes."""
    return numba.njit(cache=True, error_model="numpy")(function)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, so that its sums run in vector registers."""
    return numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "nsz"})(function)


# Once it has freed one large block, glibc keeps smaller ones for reuse. Until then it hands each
# round's arrays back to the system, and faulting them in again slows the round by a third.
np.empty(31 * 2**20, np.uint8)

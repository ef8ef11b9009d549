"""The inner loops, as plain Python that Cython compiles in its pure-Python mode.

A kernel allocates nothing and checks nothing: its caller passes arrays of the right types and lengths, and the kernel
fills those that it is given for its results. Compiled, a kernel releases the interpreter lock, so threads can run it on
separate rows. Without a C compiler the same files run as they stand, slowly and with Python's bounds checks.

A graph is passed as the three arrays of a CSR matrix: the arcs of `node` are the places from `indptr[node]` up to
`indptr[node + 1]` in `indices`, which holds the neighbours, and in `weights`.
"""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any

import numpy as np


def kernel(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Hands an uncompiled loop its arrays as memoryviews, whose items are Python numbers and so round as C's do."""
    if not isinstance(loop, FunctionType):
        return loop

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        return loop(*(value.data if isinstance(value, np.ndarray) else value for value in arguments))

    return run

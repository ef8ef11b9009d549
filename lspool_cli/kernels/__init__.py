"""The inner loops, as plain Python that Cython compiles in its pure-Python mode.

A kernel allocates nothing and checks nothing: its caller passes arrays of the right types and lengths, and the kernel
fills those that it is given for its results. Compiled, a kernel releases the interpreter lock, so threads can run it on
separate rows. Without a C compiler the same files run as they stand, slowly and with Python's bounds checks.

A graph is passed as the three arrays of a CSR matrix: the arcs of `node` are the places from `indptr[node]` up to
`indptr[node + 1]` in `indices`, which holds the neighbours, and in `weights`.

A kernel with many arrays takes them in groups, which are named tuples. It first gives each array a typed local name,
because only then does Cython compile the loop over it.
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
        return loop(*map(_view_arrays, arguments))

    return run


def _view_arrays(value: Any) -> Any:
    if hasattr(value, "_make"):  # a group
        return value._make(map(_view_arrays, value))
    return value.data if isinstance(value, np.ndarray) else value

"""The sparse matrix type, and small ones of a fixed make.

SciPy takes a third of a small run to import, and loads a submodule only when it is first used. So the modules that
every run needs say `import scipy` and `scipy.sparse.NAME`, and a plain `pool` never loads it.
"""

from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from lspool_cli.core.arrays import Index, offsets_of

Csr: TypeAlias = Any  # a scipy.sparse.csr_array


def with_values(matrix: Csr, values: NDArray[Any]) -> Csr:
    """Returns a matrix with this one's pattern and the given entries."""
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def one_hot(group: Index, count: int, values: NDArray[Any] | None = None) -> Csr:
    """The entries × groups matrix with each entry's value, or 1, in its group's column."""
    values = np.ones(len(group), np.float32) if values is None else values
    rows = np.arange(len(group) + 1, dtype=np.int32)
    return scipy.sparse.csr_array((values, group.astype(np.int32, copy=False), rows), shape=(len(group), count))


def run_members(sizes: Index) -> Csr:
    """The groups × entries matrix of ones, for groups that are consecutive runs of these sizes."""
    offsets = offsets_of(sizes).astype(np.int32)
    entries = np.arange(offsets[-1], dtype=np.int32)
    return scipy.sparse.csr_array(
        (np.ones(len(entries), np.float32), entries, offsets), shape=(len(sizes), len(entries))
    )

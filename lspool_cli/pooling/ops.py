"""The primitives that the differentiable formulas are written in. `learning.ops` has the torch versions."""

from typing import Any, TypeAlias

import numpy as np

from lspool_cli.arrays import Csr, reduce_runs
from lspool_cli.pooling.adjacency import arcs_of
from lspool_cli.threads import in_parallel, row_blocks

Array: TypeAlias = Any  # a NumPy array or a torch tensor


class Ops:
    """The NumPy versions. `library` serves the functions that both libraries spell alike."""

    library: Any = np

    def constant(self, values: np.ndarray) -> Array:
        return values

    def numpy(self, values: Array) -> np.ndarray:
        return values

    def product(self, matrix: Csr, x: Array, symmetric: bool = False) -> Array:
        return matrix @ x

    def largest_gap(self, adjacency: Csr, x: Array) -> Array:
        """The maximum over j ∈ N(i) of |xⱼ − xᵢ|, feature by feature, and 0 for an isolated node."""

        def block(rows: slice) -> Array:
            arcs, offsets = arcs_of(adjacency, rows)
            gaps = x.take(adjacency.indices[arcs], axis=0) - np.repeat(x[rows], np.diff(offsets), axis=0)
            return reduce_runs(np.maximum, np.abs(gaps, out=gaps), offsets)

        return np.concatenate(in_parallel(block, row_blocks(adjacency.indptr, 1 + 200_000 // x.shape[1]))) if x.size else x

    def elu(self, x: Array) -> Array:
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))

    def log_softmax(self, x: Array) -> Array:
        x = x - x.max(axis=-1, keepdims=True)
        return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


NUMPY = Ops()

"""The primitives that the differentiable formulas are written in. `learning.ops` has the torch versions."""

from typing import Any

import numpy as np

from lspool_cli.core.arrays import Index
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.adjacency import neighbour_tables
from lspool_cli.local_sets.structure import HOST, Array, Matrix, Structure

TABLE_CELLS = 100_000  # fits the cache


class Ops:
    """The differentiable primitives in NumPy. `library` serves the functions that both libraries spell alike."""

    library: Any = np
    structure: Structure = HOST  # the primitives of the discrete rules

    def constant(self, values: Array) -> Array:
        """Converts an array of the structure, or of the host, into one that the formulas can use."""
        return values

    def detach(self, values: Array) -> Array:
        """Converts an array of the formulas into one of the structure, without its gradient."""
        return values

    def product(self, matrix: Matrix, x: Array, symmetric: bool = False) -> Array:
        return matrix @ x

    def largest_gap(self, adjacency: Matrix, x: Array) -> Array:
        """Returns the maximum over j ∈ N(i) of |xⱼ − xᵢ|, feature by feature, and 0 for an isolated node."""

        def block(table: tuple[Index, Index]) -> None:
            nodes, neighbours = table
            gaps = x.take(neighbours, axis=0) - x[nodes, None]
            result[nodes] = np.abs(gaps, out=gaps).max(axis=1)

        result = np.zeros_like(x)
        if x.size:
            in_parallel(block, list(neighbour_tables(adjacency, TABLE_CELLS // x.shape[1])), x.size > TABLE_CELLS)
        return result

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def elu(self, x: Array) -> Array:
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))

    def log_softmax(self, x: Array) -> Array:
        x = x - x.max(axis=-1, keepdims=True)
        return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


NUMPY = Ops()

"""The primitives on indices and sparse matrices that the discrete rules are written in.

These are the NumPy and SciPy versions. `learning.device` has those in torch, for structure that stays on a GPU. Its
matrices spell `data`, `indices`, `indptr`, `shape`, `nnz`, `+`, `@` and `[rows]` as SciPy's do. Counts with one entry
for each graph are NumPy arrays under both.
"""

from typing import Any, TypeAlias

import numpy as np
import scipy

from lspool_cli.core import arrays
from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.graph import adjacency as adjacencies

Array: TypeAlias = Any  # a NumPy array or a torch tensor
Matrix: TypeAlias = Any  # SciPy's CSR matrix, or its counterpart in torch

LAST = 2**31 - 1  # the least of no values


class Structure:
    library: Any = np  # for the functions that both libraries spell alike

    def put(self, values: np.ndarray) -> Array:
        """Moves a NumPy array to where the structure is kept."""
        return values

    def get(self, values: Array) -> np.ndarray:
        """Moves an array of the structure to the host, as a NumPy array."""
        return values

    def cast(self, values: Array, dtype: str) -> Array:
        """Converts the values. `dtype` is "index" for the library's own type of index, or a name that both know."""
        return values.astype("int32" if dtype == "index" else dtype, copy=False)

    def arange(self, count: int) -> Array:
        return np.arange(count, dtype=np.int32)

    def full(self, count: int, value: float, dtype: str) -> Array:
        return np.full(count, value, "int32" if dtype == "index" else dtype)

    def take(self, values: Array, places: Array) -> Array:
        return values.take(places, axis=0)

    def nonzero(self, mask: Array) -> Array:
        return np.flatnonzero(mask)

    def scan(self, values: Array) -> Array:
        """Returns the running total."""
        return np.cumsum(values, dtype=np.int32)

    def stable_order(self, keys: Array) -> Array:
        return arrays.stable_order(keys) if keys.dtype.kind in "iu" else np.argsort(keys, kind="stable")

    def inverse_of(self, order: Array) -> Array:
        return arrays.inverse_of(order)

    def place_in_group(self, group: Array) -> Array:
        return arrays.place_in_group(group)

    def count_by(self, group: Array, count: int) -> Array:
        return arrays.count_by(group, count)

    def sum_by(self, group: Array, values: Array, count: int) -> Array:
        return arrays.sum_by(group, values, count)

    def least_by(self, group: Array, values: Array, count: int) -> Array:
        """Returns each group's least value, or `LAST` for an empty group."""
        least = np.full(count, LAST, np.int32)
        np.minimum.at(least, group, values)
        return least

    def repeat(self, values: Array, counts: Array, total: int) -> Array:
        """Repeats each value by its count. `total` is the sum of the counts, which spares a wait for the GPU."""
        return np.repeat(values, counts)

    def matrix(self, data: Array, indices: Array, indptr: Array, columns: int) -> Matrix:
        return scipy.sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, columns))

    def rows_of(self, matrix: Matrix) -> Array:
        """Returns the row of each entry."""
        return arrays.owners_of(matrix.indptr)

    def row_sums(self, matrix: Matrix) -> Array:
        return adjacencies.degrees(matrix)

    def transpose(self, matrix: Matrix) -> Matrix:
        return matrix.T.tocsr()

    def sorted(self, matrix: Matrix) -> Matrix:
        """Returns the matrix with each row's columns in ascending order."""
        return matrix if matrix.has_sorted_indices else matrix.sorted_indices()

    def plus_identity(self, matrix: Matrix) -> Matrix:
        """Adds the identity to a matrix whose diagonal is empty."""
        return matrix + scipy.sparse.eye_array(matrix.shape[0], dtype=np.float32, format="csr")

    def off_diagonal(self, matrix: Matrix) -> Matrix:
        """Returns the matrix without its diagonal. It may overwrite `matrix`."""
        matrix.data[self.rows_of(matrix) == matrix.indices] = 0
        matrix.eliminate_zeros()
        return matrix

    def symmetric(self, source: Array, target: Array, strength: Array, count: int) -> Matrix:
        return adjacencies.symmetric(source, target, strength, count)

    def components(self, adjacency: Matrix) -> Array:
        return adjacencies.components(adjacency)

    def contract(self, adjacency: Matrix, cluster: Array, count: int) -> Matrix:
        return adjacencies.contract(adjacency, cluster, count)

    def strongest(self, adjacency: Matrix, strength: Array) -> Array:
        """Finds each node's neighbour of greatest strength: the last on a tie, and 0 for a node without neighbours."""
        return adjacencies.strongest(strength, adjacency.indices, adjacency.indptr)

    def nearest(self, adjacency: Matrix, origins: Array) -> Array:
        return adjacencies.nearest(adjacency, origins)

    # The rest follow from those above, for both libraries.

    def lengths(self, matrix: Matrix) -> Array:
        """Counts the entries in each row."""
        return matrix.indptr[1:] - matrix.indptr[:-1]

    def marks(self, chosen: Array, count: int) -> Array:
        mask = self.full(count, False, "bool")
        mask[chosen] = True
        return mask

    def owners(self, sizes: Index) -> Array:
        """Returns the run that each entry is in, for consecutive runs of these sizes."""
        return self.repeat(self.arange(len(sizes)), self.put(sizes), int(sizes.sum()))

    def ranges(self, starts: Index, sizes: Index) -> Array:
        """Returns the runs start, start + 1, … of each size, end to end."""
        offsets = offsets_of(sizes)
        total = int(offsets[-1])
        return self.arange(total) + self.repeat(self.put(starts - offsets[:-1]), self.put(sizes), total)

    def with_values(self, matrix: Matrix, values: Array) -> Matrix:
        return self.matrix(values, matrix.indices, matrix.indptr, matrix.shape[1])

    def one_hot(self, group: Array, count: int, values: Array | None = None) -> Matrix:
        """Builds the entries × groups matrix with each entry's value, or 1, in its group's column."""
        values = self.full(len(group), 1, "float32") if values is None else values
        return self.matrix(values, self.cast(group, "index"), self.arange(len(group) + 1), count)

    def run_members(self, sizes: Index) -> Matrix:
        """Builds the runs × entries matrix that has a 1 where a run holds an entry."""
        offsets, total = self.cast(self.put(offsets_of(sizes)), "index"), int(sizes.sum())
        return self.matrix(self.full(total, 1, "float32"), self.arange(total), offsets, total)


HOST = Structure()

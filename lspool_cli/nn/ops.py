"""The primitives that the formulas are written in, for NumPy and SciPy. `learning` has the versions in torch.

`IndexOps` serves the discrete rules, on indices and sparse matrices, and `Ops` the differentiable ones. A matrix that
stays on a GPU spells `data`, `indices`, `indptr`, `shape`, `nnz`, `+`, `@` and `[rows]` as SciPy's do. Counts with one
entry for each graph are NumPy arrays everywhere.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy

from lspool_cli.core import arrays
from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph import sparse

Array: TypeAlias = Any  # a NumPy array or a torch tensor
Matrix: TypeAlias = Any  # SciPy's CSR matrix, or its counterpart in torch

LAST = 2**31 - 1  # the least of no values

BLOCK_ROWS = 4096  # of 64 columns fit the cache
TABLE_CELLS = 100_000  # fits the cache


class IndexOps:
    library: Any = np  # for the functions that both libraries spell alike

    inverse_of: Any = staticmethod(arrays.inverse_of)
    place_in_group: Any = staticmethod(arrays.place_in_group)
    count_by: Any = staticmethod(arrays.count_by)
    sum_by: Any = staticmethod(arrays.sum_by)
    row_sums: Any = staticmethod(sparse.degrees)
    symmetric: Any = staticmethod(sparse.symmetric)
    components: Any = staticmethod(sparse.components)
    contract: Any = staticmethod(sparse.contract)
    nearest: Any = staticmethod(sparse.nearest)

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

    def strongest(self, adjacency: Matrix, strength: Array) -> Array:
        """Finds each node's neighbour of greatest strength: the last on a tie, and 0 for a node without neighbours."""
        return sparse.strongest(strength, adjacency.indices, adjacency.indptr)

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


HOST = IndexOps()


class Ops:
    """The differentiable primitives in NumPy. `library` serves the functions that both libraries spell alike."""

    library: Any = np
    structure: IndexOps = HOST  # the primitives of the discrete rules

    def constant(self, values: Array) -> Array:
        """Converts an array of the structure, or of the host, into one that the formulas can use."""
        return values

    def detach(self, values: Array) -> Array:
        """Converts an array of the formulas into one of the structure, without its gradient."""
        return values

    def product(self, matrix: Matrix, x: Array, symmetric: bool = False) -> Array:
        if matrix.shape[0] <= BLOCK_ROWS:
            return matrix @ x
        x = np.ascontiguousarray(x)  # or SciPy would copy it for each block
        return self.map_rows(lambda rows: matrix[rows] @ x, matrix.shape[0])

    def take(self, x: Array, rows: Index) -> Array:
        return x.take(rows, axis=0)

    def sum_by(self, x: Array, group: Index, count: int) -> Array:
        """Sums each group's rows."""
        return sparse.one_hot(group, count).T @ x

    def sum_at_ends(self, x: Array, e: Array, gate: Array, low: Index, high: Index) -> tuple[Array, Array]:
        """For each node: the sum of its pairs' rows of `e`, and that of its neighbours' rows of `x` times the gates.

        The pairs are in ascending order.
        """
        upward = HOST.matrix(gate, high, offsets_of(arrays.count_by(low, len(x)), np.int32), len(x))
        ways = [(low, upward), (high, upward.T)]
        lows, highs = in_parallel(lambda way: (self.sum_by(e, way[0], len(x)), way[1] @ x), ways, e.size > TABLE_CELLS)
        return lows[0] + highs[0], lows[1] + highs[1]

    def map_rows(self, work: Callable[[slice], Array], count: int) -> Array:
        """Returns `work` for all the rows. It runs on blocks that fit the cache, and on every core."""
        first = work(slice(0, BLOCK_ROWS))
        result = np.empty((count, first.shape[1]), first.dtype)
        result[:BLOCK_ROWS] = first

        def fill(start: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # each thread has its own; the caller checks the result
                result[start : start + BLOCK_ROWS] = work(slice(start, start + BLOCK_ROWS))

        in_parallel(fill, range(BLOCK_ROWS, count, BLOCK_ROWS))
        return result

    def largest_gap(self, adjacency: Matrix, x: Array) -> Array:
        """Returns the maximum over j ∈ N(i) of |xⱼ − xᵢ|, feature by feature, and 0 for an isolated node."""
        return sparse.find_farthest(adjacency, x)[0]

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def elu(self, x: Array) -> Array:
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))

    def log_softmax(self, x: Array) -> Array:
        x = x - x.max(axis=-1, keepdims=True)
        return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


class SingleOps(Ops):
    """For inputs and weights in single precision, which halves the time and the memory."""

    def constant(self, values: Array) -> Array:
        return values.astype(np.float32, copy=False)


NUMPY, SINGLE = Ops(), SingleOps()

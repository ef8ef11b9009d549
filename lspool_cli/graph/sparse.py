"""SciPy's sparse matrices: small ones of a fixed make, and a graph's symmetric, loop-free adjacency.

SciPy takes a third of a small run to import, and loads a submodule only when it is first used. So the modules that
every run needs say `import scipy` and `scipy.sparse.NAME`, and a plain `pool` never loads it.
"""

from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from lspool_cli.core.arrays import Floats, Index, owners_of, reduce_runs
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.graph.graph import Graph
from lspool_cli.kernels import gaps

Csr: TypeAlias = Any  # a scipy.sparse.csr_array
TINY = 1e-30  # stands for a weight of 0, which is still an edge


def with_values(matrix: Csr, values: NDArray[Any]) -> Csr:
    """Returns a matrix with this one's pattern and the given entries."""
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def one_hot(group: Index, count: int, values: NDArray[Any] | None = None) -> Csr:
    """The entries × groups matrix with each entry's value, or 1, in its group's column."""
    values = np.ones(len(group), np.float32) if values is None else values
    rows = np.arange(len(group) + 1, dtype=np.int32)
    return scipy.sparse.csr_array((values, group.astype(np.int32, copy=False), rows), shape=(len(group), count))


def link_nodes(graph: Graph) -> Csr:
    """The graph's adjacency, in which a weight counts by its absolute value."""
    return symmetric(graph.source, graph.target, np.maximum(np.abs(graph.weights), TINY), graph.node_count)


def symmetric(source: Index, target: Index, strength: Floats, count: int) -> Csr:
    """The sum of the edges' strengths, which must be positive, over both directions and without self-loops."""
    if (loop := source == target).any():
        source, target, strength = source[~loop], target[~loop], strength[~loop]
    half = scipy.sparse.csr_array((strength, (source, target)), (count, count))
    return half + half.T


def components(adjacency: Csr) -> Index:
    """Each node's strong component. Those of a symmetric matrix are numbered in the order of their first nodes."""
    # On a symmetric matrix the strong components are the components, and finding them needs no transpose.
    pattern = with_values(adjacency, np.broadcast_to(1.0, adjacency.nnz))  # SciPy would sort and copy another type
    return scipy.sparse.csgraph.connected_components(pattern, connection="strong")[1]


def degrees(adjacency: Csr) -> Floats:
    return reduce_runs(np.add, adjacency.data, adjacency.indptr)


class Places:
    """Finds where entries lie in a matrix's `data`."""

    def __init__(self, matrix: Csr) -> None:
        self.numbers = with_values(matrix, np.arange(1, matrix.nnz + 1)).sorted_indices()

    def of(self, rows: Index, columns: Index) -> Index:
        """−1 where there is no entry."""
        return self.numbers[rows, columns] - 1 if len(rows) else np.zeros(0, np.int64)


def find_farthest(adjacency: Csr, x: Floats) -> tuple[Floats, Index]:
    """For each node and feature: the greatest gap to a neighbour, and that neighbour, which is the last on a tie."""
    ordered, x = (
        adjacency if adjacency.has_sorted_indices else adjacency.sorted_indices(),
        np.require(x, None, ["C", "W"]),
    )
    graph = ordered.indptr.astype(np.int32, copy=False), ordered.indices.astype(np.int32, copy=False)
    found = np.empty_like(x), np.empty(x.shape, np.int32)
    in_parallel(lambda rows: gaps.find_farthest(*graph, x, rows.start, rows.stop, *found), row_blocks(ordered.indptr))
    return found


def restrict(adjacency: Csr, nodes: Index | slice) -> Csr:
    """The adjacency among `nodes`, in their order."""
    return adjacency[nodes][:, nodes]


def contract(adjacency: Csr, cluster: Index, count: int) -> Csr:
    """PᵀAP without its diagonal, for the partition P."""
    columns = cluster.take(adjacency.indices).astype(np.int32, copy=False)
    crossing = adjacency.data * (columns != cluster.take(owners_of(adjacency.indptr)))
    towards = scipy.sparse.csr_array((crossing, columns, adjacency.indptr), (len(cluster), count))
    return one_hot(cluster, count).T.tocsr() @ towards  # the product adds up parallel arcs, and drops zeros


def strongest(strength: Floats, neighbours: Index, offsets: Index) -> Index:
    """In each run, the neighbour of greatest strength, which is a non-negative float32 or int32."""
    packed = strength.view(np.int32).astype(np.int64)  # the bits of non-negative floats sort as integers
    packed <<= 32
    packed |= neighbours
    return reduce_runs(np.maximum, packed, offsets).astype(np.int32)


def nearest(adjacency: Csr, kept: Index) -> Index:
    """Each node's nearest in hops as a place in `kept`, the earliest on a tie, or −1 if its component has none."""
    count, hop = adjacency.shape[0], len(kept)
    # From an extra node, kept node r is 1 + r away and a hop costs k, so a distance's remainder names its origin.
    lengths = np.concatenate([np.full(adjacency.nnz, float(hop)), np.arange(1.0, hop + 1)])
    indices, indptr = np.append(adjacency.indices, kept), np.append(adjacency.indptr, [len(lengths)])
    extended = scipy.sparse.csr_array(
        (lengths, indices.astype(np.int32), indptr.astype(np.int32)), shape=(count + 1,) * 2
    )
    distance = scipy.sparse.csgraph.dijkstra(extended, indices=count, min_only=True)[:count]
    reached = np.isfinite(distance)
    return np.where(reached, (np.where(reached, distance, 1).astype(np.int64) - 1) % hop, -1)

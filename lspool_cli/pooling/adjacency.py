"""Operations on the symmetric, loop-free CSR adjacency that every method works from."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.arrays import Csr, Floats, Index, one_hot, reduce_runs, stable_order
from lspool_cli.threads import in_parallel, row_blocks


def symmetric(source: Index, target: Index, strength: Floats, count: int) -> Csr:
    """The sum of the edges' strengths, which must be positive, over both directions and without self-loops."""
    if (loop := source == target).any():
        source, target, strength = source[~loop], target[~loop], strength[~loop]
    half = sparse.csr_array((strength, (source, target)), shape=(count, count))
    return half + half.T


def components(adjacency: Csr) -> Index:
    """Each node's connected component, numbered in the order of their first nodes."""
    # On a symmetric matrix the strong components are the components, and finding them needs no transpose.
    return csgraph.connected_components(adjacency, connection="strong")[1]


def degrees(adjacency: Csr) -> Floats:
    return adjacency @ np.ones(adjacency.shape[1], adjacency.dtype)


def arcs_of(adjacency: Csr, rows: slice) -> tuple[slice, Index]:
    """Where a run of rows lies in `data` and `indices`, and each row's offset within that stretch."""
    offsets = adjacency.indptr[rows.start : rows.stop + 1]
    return slice(offsets[0], offsets[-1]), offsets - offsets[0]


def neighbour_tables(adjacency: Csr, entries: int) -> Iterator[tuple[Index, Index]]:
    """Nodes of like degree, with their neighbours as a table of about `entries` cells. Short rows repeat their last."""
    degree = np.diff(adjacency.indptr)
    order = stable_order(degree)
    ascending, start = degree[order], int((degree == 0).sum())
    while start < len(order):
        stop = min(
            np.searchsorted(ascending, ascending[start] * 3 // 2 + 1, "right"), start + 1 + entries // ascending[start]
        )
        nodes = order[start:stop]
        slots = np.minimum(np.arange(ascending[stop - 1]), ascending[start:stop, None] - 1)
        yield nodes, adjacency.indices[adjacency.indptr[nodes, None] + slots]
        start = stop


def restricted(adjacency: Csr, nodes: Index) -> Csr:
    """The adjacency among `nodes`, in their order. They must be whole components."""
    place = np.empty(adjacency.shape[0], np.int32)
    place[nodes] = np.arange(len(nodes), dtype=np.int32)
    rows = adjacency[nodes]
    return sparse.csr_array((rows.data, place.take(rows.indices), rows.indptr), shape=(len(nodes), len(nodes)))


def contracted(adjacency: Csr, cluster: Index, count: int) -> Csr:
    """PᵀAP without its diagonal, for the partition P."""
    members = one_hot(cluster, count).T.tocsr()
    inside = np.repeat(cluster, np.diff(adjacency.indptr))
    columns = cluster.take(adjacency.indices)
    values = adjacency.data * (inside != columns)  # the product leaves zeros out
    relabelled = sparse.csr_array((values, columns, adjacency.indptr), shape=(len(cluster), count))
    blocks = row_blocks(members.indptr)
    if len(blocks) == 1:
        return members @ relabelled
    return sparse.vstack(in_parallel(lambda rows: members[rows] @ relabelled, blocks), format="csr")


def strongest(strength: Floats, neighbours: Index, offsets: Index) -> Index:
    """In each run, the neighbour of greatest strength, which is a non-negative float32 or int32."""
    packed = strength.view(np.int32).astype(np.int64)  # the bits of non-negative floats sort as integers
    packed <<= 32
    packed |= neighbours
    return reduce_runs(np.maximum, packed, offsets).astype(np.int32)

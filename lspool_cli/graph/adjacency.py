"""Operations on the symmetric, loop-free CSR adjacency that every method works from."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Floats,
    Index,
    inverse_of,
    offsets_of,
    pair_keys,
    reduce_runs,
    run_starts,
    sort_in_place,
    stable_order,
)
from lspool_cli.core.threads import by_rows, in_parallel, in_turn, row_blocks, row_runs
from lspool_cli.graph.csr import Csr, one_hot, with_values

STACKED_ENTRIES = 250_000  # fit the cache
MOST_RUNS = 256  # each takes scratch space as wide as the matrix


def symmetric(source: Index, target: Index, strength: Floats, count: int) -> Csr:
    """The sum of the edges' strengths, which must be positive, over both directions and without self-loops."""
    if (loop := source == target).any():
        source, target, strength = source[~loop], target[~loop], strength[~loop]
    shape = (count, count)
    if len(source) < STACKED_ENTRIES:
        half = sparse.csr_array((strength, (source, target)), shape)
        return half + half.T
    if strength.min() == strength.max() == 1:
        return _counted(source, target, count, strength.dtype)
    out, back = in_parallel(
        lambda ends: sparse.csr_array((strength, ends), shape), [(source, target), (target, source)]
    )
    return _stacked(lambda rows: rows_of(out, rows) + rows_of(back, rows), count, out.nnz + back.nnz)


def _counted(source: Index, target: Index, count: int, dtype: np.dtype) -> Csr:
    """How many edges join each two nodes. With no values to carry along, sorting is twice as fast as SciPy."""
    keys = np.empty(2 * len(source), np.int64)
    forward, backward = np.split(keys, 2)

    def pack(edges: slice) -> None:
        forward[edges] = pair_keys(source[edges], target[edges], 1 << 32, True)
        backward[edges] = pair_keys(target[edges], source[edges], 1 << 32, True)

    def block(rows: slice) -> Csr:
        arcs = keys[slice(*keys.searchsorted([rows.start << 32, rows.stop << 32]))]
        repeats = np.ones(len(arcs), dtype)
        if not (is_new := run_starts(arcs)).all():
            arcs, repeats = arcs.compress(is_new), np.diff(np.flatnonzero(is_new), append=len(arcs)).astype(dtype)
        indptr = offsets_of(np.bincount((arcs >> 32) - rows.start, minlength=rows.stop - rows.start))
        return _part(repeats, arcs.astype(np.int32), indptr.astype(np.int32), count)

    in_parallel(pack, row_runs(len(source)))
    sort_in_place(keys)
    return _stacked(block, count, len(keys))


def components(adjacency: Csr) -> Index:
    """Each node's connected component, numbered in the order of their first nodes."""
    # On a symmetric matrix the strong components are the components, and finding them needs no transpose.
    return csgraph.connected_components(pattern(adjacency), connection="strong")[1]


def pattern(adjacency: Csr) -> Csr:
    """The matrix for SciPy's graph routines, which would sort and copy one of any other type."""
    return with_values(adjacency, np.broadcast_to(1.0, adjacency.nnz))


def degrees(adjacency: Csr) -> Floats:
    def block(rows: slice) -> Floats:
        arcs, offsets = arcs_of(adjacency, rows)
        return reduce_runs(np.add, adjacency.data[arcs], offsets)

    return by_rows(block, adjacency.shape[0], row_blocks(adjacency.indptr, STACKED_ENTRIES))


def arcs_of(adjacency: Csr, rows: slice) -> tuple[slice, Index]:
    """Where a run of rows lies in `data` and `indices`, and each row's offset within that stretch."""
    offsets = adjacency.indptr[rows.start : rows.stop + 1]
    return slice(offsets[0], offsets[-1]), offsets - offsets[0]


def rows_of(adjacency: Csr, rows: slice) -> Csr:
    """A run of rows that shares the matrix's memory."""
    if rows.stop - rows.start == adjacency.shape[0]:
        return adjacency
    arcs, offsets = arcs_of(adjacency, rows)
    return _part(adjacency.data[arcs], adjacency.indices[arcs], offsets, adjacency.shape[1])


def _part(data: Floats, indices: Index, indptr: Index, columns: int) -> Csr:
    """SciPy's constructor would check the arrays, and copy any that is a small part of another."""
    part = sparse.csr_array((len(indptr) - 1, columns), dtype=data.dtype)
    part.data, part.indices, part.indptr = data, indices, indptr
    return part


def arc_rows(offsets: Index) -> Index:
    """The row of each arc. Unlike `np.repeat`, this lets other threads run."""
    rows = np.bincount(offsets[1:-1], minlength=offsets[-1] + 1)[:-1]
    return np.cumsum(rows, out=rows)


class Places:
    """Finds where entries lie in a matrix's `data`."""

    def __init__(self, matrix: Csr) -> None:
        self.numbers = with_values(matrix, np.arange(1, matrix.nnz + 1)).sorted_indices()

    def of(self, rows: Index, columns: Index) -> Index:
        """−1 where there is no entry."""
        return self.numbers[rows, columns] - 1 if len(rows) else np.zeros(0, np.int64)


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


def restrict(adjacency: Csr, nodes: Index | slice) -> Csr:
    """The adjacency among `nodes`, in their order. They must be whole components. A leading run is not copied."""
    if isinstance(nodes, slice):
        arcs, offsets = arcs_of(adjacency, nodes)
        indices = adjacency.indices[arcs] - nodes.start if nodes.start else adjacency.indices[arcs]
        return _part(adjacency.data[arcs], indices, offsets, len(offsets) - 1)
    place = inverse_of(nodes, adjacency.shape[0])

    def block(rows: slice) -> Csr:
        part = adjacency[nodes[rows]]
        return sparse.csr_array((part.data, place.take(part.indices), part.indptr), shape=(part.shape[0], len(nodes)))

    return _stacked(block, len(nodes), adjacency.nnz)


def within(adjacency: Csr, group: Index) -> Csr:
    """Only the edges whose ends are in one group."""

    def block(rows: slice) -> Csr:
        arcs, offsets = arcs_of(adjacency, rows)
        inside = np.flatnonzero(np.repeat(group[rows], np.diff(offsets)) == group.take(adjacency.indices[arcs]))
        data, indices = adjacency.data[arcs].take(inside), adjacency.indices[arcs].take(inside)
        indptr = np.searchsorted(inside, offsets).astype(offsets.dtype)
        return sparse.csr_array((data, indices, indptr), shape=(len(offsets) - 1, adjacency.shape[1]))

    return _stacked(block, adjacency.shape[0], adjacency.nnz)


def contract(adjacency: Csr, cluster: Index, count: int) -> Csr:
    """PᵀAP without its diagonal, for the partition P."""
    listed = one_hot(cluster, count, np.ones(len(cluster), bool)).T.tocsr()  # each cluster's nodes
    order, offsets = listed.indices, listed.indptr

    def block(rows: slice) -> Csr:
        part = adjacency[order[offsets[rows.start] : offsets[rows.stop]]]
        indptr = part.indptr.take(offsets[rows.start : rows.stop + 1] - offsets[rows.start])
        columns = cluster.take(part.indices).astype(np.int32, copy=False)
        part.data *= columns != arc_rows(indptr) + rows.start
        first = columns.min(initial=count - 1)  # the product takes scratch space for every column
        columns -= first
        identity = sparse.eye_array(len(indptr) - 1, dtype=np.float32, format="csr")
        merged = identity @ _part(part.data, columns, indptr, columns.max(initial=0) + 1)  # sums repeats, drops zeros
        return _part(merged.data, merged.indices + first, merged.indptr, count)

    return _stacked(block, count, adjacency.nnz)


def _stacked(block: Callable[[slice], Csr], rows: int, entries: int) -> Csr:
    """A square matrix of at most this many entries, built a few runs of rows at a time."""
    runs = min(rows, entries // STACKED_ENTRIES, MOST_RUNS)
    if runs < 2:
        return block(slice(0, rows))
    cuts = np.linspace(0, rows, runs + 1).astype(int).tolist()
    spans, indptr, filled = list(map(slice, cuts, cuts[1:])), np.zeros(rows + 1, np.int32), 0
    for span, part in zip(spans, in_turn(block, spans), strict=True):
        if not span.start:
            data, indices = np.empty(entries, part.dtype), np.empty(entries, np.int32)
        data[filled : filled + part.nnz], indices[filled : filled + part.nnz] = part.data, part.indices
        indptr[span.start + 1 : span.stop + 1] = part.indptr[1:] + filled
        filled += part.nnz
    for array in (data, indices):
        array.resize(filled, refcheck=False)
    return sparse.csr_array((data, indices, indptr), shape=(rows, rows))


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
    indices, indptr = np.append(adjacency.indices, kept), np.append(adjacency.indptr, len(lengths))
    extended = sparse.csr_array((lengths, indices.astype(np.int32), indptr.astype(np.int32)), shape=(count + 1,) * 2)
    distance = csgraph.dijkstra(extended, indices=count, min_only=True)[:count]
    reached = np.isfinite(distance)
    return np.where(reached, (np.where(reached, distance, 1).astype(np.int64) - 1) % hop, -1)

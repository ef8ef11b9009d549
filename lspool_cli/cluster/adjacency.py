"""The engine's graph: a symmetric, loop-free CSR adjacency in single precision, in an order that suits the cache."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, offsets_of, reduce_runs
from lspool_cli.core.machine import core_count
from lspool_cli.core.threads import BLOCK_ENTRIES, MOST_THREADS, in_parallel, row_blocks
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.kernels import arcs

NO_INTS = np.zeros(0, np.int32)  # stands for an array that a kernel is not to use

LEAST_STRENGTH = 1e-9  # of a graph's heaviest edge; this keeps an edge of weight 0 an edge
SLOW_EDGES = 1000  # without compiled kernels, more take several seconds
UNCOMPILED = (
    "this run may be hundreds of times slower than it could be, because lspool was installed without a C compiler; "
    "install one and then lspool again, or install a wheel that make wheel has built"
)


class Adjacency(NamedTuple):
    indptr: Index
    indices: Index
    weights: Floats

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @property
    def arc_count(self) -> int:
        return len(self.indices)

    @property
    def all_rows(self) -> slice:
        return slice(0, self.size)

    def span(self, rows: slice) -> slice:
        """Where the arcs of these rows lie in `indices` and `weights`."""
        return slice(self.indptr[rows.start], self.indptr[rows.stop])

    def ends(self, values: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """From a value for each node, the values at the start and at the end of each arc of these rows."""
        lengths = np.diff(self.indptr[rows.start : rows.stop + 1])
        return np.repeat(values[rows], lengths), values.take(self.indices[self.span(rows)])

    def for_blocks(self, work: Callable[[slice], object], width: int = 8) -> None:
        """Calls `work` on every core, for runs of rows. It reads `width` numbers at each neighbour."""
        in_parallel(work, row_blocks(self.indptr, 8 * BLOCK_ENTRIES // width))

    def with_weights(self, weights: Floats) -> "Adjacency":
        return Adjacency(self.indptr, self.indices, weights.astype(np.float32, copy=False))

    def degrees(self) -> Floats:
        if self.arc_count and not self.weights.strides[0]:  # all weights are one number
            return np.multiply(np.diff(self.indptr), self.weights[0], dtype=np.float32)
        degree = np.empty(self.size, np.float32)
        arcs.sum_rows(self.indptr, self.weights, degree)
        return degree

    def take_rows(self, rows: slice) -> "Adjacency":
        """The arcs of a run of nodes. Its rows are numbered from 0, and its neighbours keep their numbers."""
        span, indptr = self.span(rows), self.indptr[rows.start : rows.stop + 1]
        return Adjacency(indptr - indptr[0], self.indices[span], self.weights[span])

    def cut_out(self, rows: slice) -> "Adjacency":
        """The adjacency among a run of nodes, which must be whole components."""
        if rows == self.all_rows:
            return self
        own = self.take_rows(rows)
        return own._replace(indices=own.indices - np.int32(rows.start))


class ArcList(NamedTuple):
    """Each edge as an arc from its source and an arc from its target. Parallel arcs stay apart."""

    indptr: Index
    indices: Index
    ids: Index  # edge e's forward arc has the id e, and its backward arc e + the number of edges

    def weighted(self, forward: Floats, backward: Floats) -> Adjacency:
        return Adjacency(self.indptr, self.indices, np.concatenate([forward, backward], dtype=np.float32)[self.ids])


def list_arcs(source: Index, target: Index, count: int, with_ids: bool = True) -> ArcList:
    """A node's forward arcs come first, and both kinds are in the order of the edges. Self-loops are left out."""
    ends = np.ascontiguousarray(source, np.int32), np.ascontiguousarray(target, np.int32)
    ways, is_large = (ends, ends[::-1]), len(source) > BLOCK_ENTRIES
    lengths = np.zeros((2, count), np.int32)
    in_parallel(lambda way: arcs.count_arcs(*ways[way], lengths[way]), (0, 1), is_large)
    indptr = offsets_of(lengths[0] + lengths[1], np.int32)
    cursors = indptr[:-1].copy(), indptr[:-1] + lengths[0]
    indices, ids = np.empty(indptr[-1], np.int32), np.empty(indptr[-1] * with_ids, np.int32)
    in_parallel(
        lambda way: arcs.place_arcs(*ways[way], cursors[way], indices, way * len(source), ids), (0, 1), is_large
    )
    return ArcList(indptr, indices, ids)


def ones(count: int) -> Floats:
    """Weights of 1 that take no memory."""
    return np.broadcast_to(np.float32(1), count)


def list_members(group: Index, count: int) -> tuple[Index, Index]:
    """The items in the order of their groups, and where each group starts."""
    offsets, members = offsets_of(count_by(group, count), np.int32), np.empty(len(group), np.int32)
    arcs.list_members(group, offsets[:-1].copy(), members)
    return members, offsets


def contract(adjacency: Adjacency, cluster: Index, count: int, takes_least: bool = False) -> Adjacency:
    """The adjacency between clusters, in which each weight is the sum of the arcs behind it, or else the least."""
    members, member_offsets = list_members(cluster, count)
    indices, weights = np.empty(adjacency.arc_count, np.int32), np.empty(adjacency.arc_count, np.float32)
    starts: Index = np.zeros(1, np.int32)
    lengths, blocks = np.empty(count, np.int32), [slice(0, count)]
    if adjacency.arc_count > BLOCK_ENTRIES:  # each core writes from where its rows would start if no arc vanished
        starts = offsets_of(np.diff(adjacency.indptr).take(members), np.int32).take(member_offsets)
        blocks = row_blocks(starts, -(-adjacency.arc_count // core_count()))

    def contract_block(rows: slice) -> int:
        outputs = np.full(count, -1, np.int32), lengths, indices[starts[rows.start] :], weights[starts[rows.start] :]
        groups = cluster, members, member_offsets
        return arcs.contract_rows(*adjacency, *groups, rows.start, rows.stop, takes_least, *outputs)

    total = 0
    for rows, written in zip(blocks, in_parallel(contract_block, blocks), strict=True):
        if (start := starts[rows.start]) != total:
            for array in indices, weights:
                array[total : total + written] = array[start : start + written]
        total += written
    indices.resize(total, refcheck=False)
    weights.resize(total, refcheck=False)
    return Adjacency(offsets_of(lengths, np.int32), indices, weights)


def merge_parallel_arcs(adjacency: Adjacency, takes_least: bool = False) -> Adjacency:
    return contract(adjacency, np.arange(adjacency.size, dtype=np.int32), adjacency.size, takes_least)


def link_pairs(source: Index, target: Index, weight: Floats, count: int) -> Adjacency:
    """The adjacency of these undirected edges."""
    return merge_parallel_arcs(list_arcs(source, target, count).weighted(weight, weight))


class Parts(NamedTuple):
    part: Index  # of each node; parts are numbered in the order of their first nodes
    total: int


def find_parts(adjacency: Adjacency | ArcList, group: Index | None = None) -> Parts:
    """The connected components, or the connected parts of each group. Each core then searches its own groups."""
    root = np.full(len(adjacency.indptr) - 1, -1, np.int32)
    tasks = min(core_count(), MOST_THREADS) if group is not None and len(adjacency.indices) > BLOCK_ENTRIES else 1
    graph = adjacency.indptr, adjacency.indices, NO_INTS if group is None else group
    in_parallel(
        lambda task: arcs.search_parts(*graph, task, tasks, np.empty(len(root) + 1, np.int32), root), range(tasks)
    )
    parts = Partition.of(root)
    return Parts(parts.cluster, len(parts.centres))


@dataclass(frozen=True)
class OrderedGraph:
    """Nodes are numbered component by component, each breadth first. The graphs of a dataset keep their stretches."""

    graph: Graph
    order: Index  # the graph's own number of each node
    place: Index  # the inverse of `order`
    component: Index
    unit: Floats  # each graph's greatest |weight|
    adjacency: Adjacency  # the sum of |weight| over both directions, as a multiple of the unit

    @property
    def size(self) -> int:
        return len(self.order)

    @cached_property
    def arcs(self) -> ArcList:
        return list_arcs(self.place.take(self.graph.source), self.place.take(self.graph.target), self.size)

    def adjacency_of(self, values: Floats) -> Adjacency:
        """Other values of the edges, which may be negative, in the pattern and units of `adjacency`."""
        return self.sum_pairs(scale_weights(values, self.unit, self.graph.edge_offsets))

    def sum_pairs(self, values: Floats) -> Adjacency:
        """The sum of these values over the edges between each two nodes, in the pattern of `adjacency`."""
        return merge_parallel_arcs(self.arcs.weighted(values, values))

    def list_graphs(self, marked: Mask | bool = True) -> dict[int, slice]:
        """The nodes of each marked graph that has any, by the graph's number."""
        offsets, numbers = self.graph.node_offsets.tolist(), np.flatnonzero(marked & (self.graph.sizes > 0)).tolist()
        return {number: slice(offsets[number], offsets[number + 1]) for number in numbers}


def are_compiled() -> bool:
    return not arcs.__file__.endswith(".py")


def warn_if_uncompiled(edges: int) -> None:
    if edges > SLOW_EDGES and not are_compiled():
        warnings.warn(UNCOMPILED, RuntimeWarning, stacklevel=1)  # Python shows it once


def order_graph(graph: Graph, weight: Floats | None) -> OrderedGraph:
    """`weight` is None if every edge counts 1."""
    warn_if_uncompiled(graph.edge_count)
    listed = list_arcs(graph.source, graph.target, graph.node_count, with_ids=weight is not None)
    if weight is None:
        unit: Floats = np.ones(graph.graph_count)
        unordered = Adjacency(listed.indptr, listed.indices, ones(0))
    else:
        unit = reduce_runs(np.maximum, np.abs(weight), graph.edge_offsets)
        strength = scale_weights(np.abs(weight), unit, graph.edge_offsets)
        unordered = listed.weighted(strength, strength)
    (place, slot), arc_count = (np.full(graph.node_count, -1, np.int32) for _ in range(2)), unordered.arc_count
    order, indptr = np.empty_like(place), np.empty_like(unordered.indptr)
    component = np.zeros(graph.node_count, np.int32)
    indices, weights = np.empty(arc_count, np.int32), np.zeros(arc_count, np.float32)
    arcs.renumber_breadth_first(*unordered, order, place, component, slot, indptr, indices, weights)
    for array in indices, weights:
        array.resize(indptr[-1], refcheck=False)
    if weight is None:
        weights = ones(arc_count) if len(indices) == arc_count else weights + 1
    return OrderedGraph(graph, order, place, component, unit, Adjacency(indptr, indices, weights))


def scale_weights(weight: Floats, unit: Floats, edge_offsets: Index) -> Floats:
    """The weights in single precision, as multiples of their graph's unit, and none of them 0."""
    scaled = divide(weight, unit if len(unit) == 1 else np.repeat(unit, np.diff(edge_offsets)), 1.0).astype(np.float32)
    scaled[np.abs(scaled) < LEAST_STRENGTH] = LEAST_STRENGTH
    return scaled

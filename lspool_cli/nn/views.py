"""What a network sees of a batch of graphs at one level.

Nodes are always the rows of one matrix. An input graph stays sparse, and no graph is padded to another's size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from lspool_cli.core.arrays import Index, offsets_of, pair_keys
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr, link_nodes
from lspool_cli.nn.ops import HOST, Array, IndexOps, Matrix, Ops


@dataclass(frozen=True)
class Topology:
    adjacency: Matrix  # symmetric and loop-free, with positive weights
    offsets: Index  # where each graph's nodes start
    structure: IndexOps = HOST  # whose matrix it is

    @classmethod
    def of(cls, graph: Graph) -> "Topology":
        return cls(link_nodes(graph), graph.node_offsets)

    @cached_property
    def graph(self) -> Array:
        return self.structure.owners(self.sizes)

    @property
    def sizes(self) -> Index:
        return np.diff(self.offsets)

    @cached_property
    def local_sets(self) -> Matrix:
        """The matrix whose row i marks node i and its neighbours."""
        ones = self.structure.full(self.adjacency.nnz, 1, "float32")
        return self.structure.plus_identity(self.structure.with_values(self.adjacency, ones))

    def mean_weight(self) -> Array:
        """Returns each node's mean edge weight as a column, which is a pooled graph's one edge feature."""
        neighbours = self.structure.cast(self.structure.lengths(self.adjacency), "float64")
        return (self.structure.row_sums(self.adjacency) / neighbours.clip(1))[:, None]


def edge_averager(source: Index, target: Index, count: int) -> tuple[Csr, Index]:
    """Returns the nodes × edges matrix that averages eᵢⱼ over j ∈ N(i), and how many edges join each edge's ends.

    Edges between the same two nodes, in either direction, are averaged first. Self-loops count for nothing.
    """
    _, pair, repeats = np.unique(pair_keys(source, target, count, False), return_inverse=True, return_counts=True)
    edges = np.tile(np.flatnonzero(source != target), 2)
    nodes = np.concatenate([source[source != target], target[source != target]])
    share = 1 / repeats[pair[edges]]
    share /= np.bincount(nodes, share)[nodes]
    return scipy.sparse.csr_array((share, (nodes, edges)), shape=(count, len(source))), repeats[pair]


class View:
    """Graphs whose nodes are consecutive rows."""

    def __init__(self, ops: Ops, sizes: Index) -> None:
        self.ops, self.sizes = ops, sizes

    @cached_property
    def graph(self) -> Array:
        return self.ops.structure.owners(self.sizes)

    @cached_property
    def size(self) -> Array:
        """Each graph's node count, or 1 if it has none, to divide by."""
        return self.ops.constant(np.maximum(self.sizes, 1.0))

    @cached_property
    def members(self) -> Matrix:
        return self.ops.structure.run_members(self.sizes)

    def totals(self, x: Array) -> Array:
        """Sums each graph's rows."""
        return self.ops.product(self.members, x)

    def spread(self, values: Array) -> Array:
        """Repeats each graph's row for each of its nodes."""
        return self.ops.product(self.ops.structure.one_hot(self.graph, len(self.sizes)), values)

    def convolve(self, x: Array) -> Array:
        """Propagates `x` along the edges, as a layer of the encoder does."""
        raise NotImplementedError

    def average(self, x: Array) -> Array:
        """Propagates `x` without letting it grow with the degree."""
        return self.convolve(x)


class SetView(View):
    """The graphs as a GIN sees them: it sums over each local set."""

    def __init__(self, ops: Ops, topology: Topology, edge_mean: Array | None) -> None:
        super().__init__(ops, topology.sizes)
        self.topology, self.edge_mean = topology, edge_mean

    def convolve(self, x: Array) -> Array:
        return self.ops.product(self.topology.local_sets, x, symmetric=True)

    def average(self, x: Array) -> Array:
        return self.convolve(x) / self.ops.constant(self.ops.structure.lengths(self.topology.local_sets))[:, None]


class Tiling(NamedTuple):
    cut: Matrix  # cuts each graph's rows into equal tiles, the last filled up with zeros
    gather: Matrix  # adds up each graph's tiles


class WeightedView(View):
    """The graphs as a GCN and soft clusters see them, with weighted edges."""

    degree: Array  # of each node
    square_norm: Array  # ‖A‖² of each graph
    unit: Array = 1  # a link loss compares SSᵀ with A / unit

    def propagate(self, x: Array) -> Array:
        """Returns AX, where A is the weighted adjacency."""
        raise NotImplementedError

    @cached_property
    def mass(self) -> Array:
        """The input nodes that each node stands for, as a column."""
        return self.ops.library.ones_like(self.degree)[:, None]

    def weighted_means(self, x: Array) -> Array:
        return self.totals(x * self.mass) / self.totals(self.mass).clip(1e-12)

    @cached_property
    def scale(self) -> Array:
        return (self.degree[:, None] + 1) ** -0.5

    def convolve(self, x: Array) -> Array:
        """Returns D^−½ (A + I) D^−½ X."""
        x = x * self.scale
        return (self.propagate(x) + x) * self.scale

    @cached_property
    def tiling(self) -> Tiling | None:
        """The cut of the graphs into equal tiles, or None if the graphs are of one size already."""
        if self.sizes.min() == self.sizes.max():
            return None
        structure, height = self.ops.structure, int(self.sizes.mean()) + 1
        tiles = -(-self.sizes // height)
        place = structure.ranges(offsets_of(tiles)[:-1] * height, self.sizes)
        cut = structure.transpose(structure.one_hot(place, int(tiles.sum()) * height))
        return Tiling(cut, structure.run_members(tiles))

    def tile(self, x: Array) -> Array:
        if self.tiling is None:
            return x.reshape(len(self.sizes), int(self.sizes[0]), x.shape[1])
        return self.ops.product(self.tiling.cut, x).reshape(self.tiling.gather.shape[1], -1, x.shape[1])

    def cross(self, s: Array, others: list[Array]) -> list[Array]:
        """Returns each graph's SᵀY, for each Y in `others`."""
        left = self.tile(s)
        products = [left.mT @ (left if y is s else self.tile(y)) for y in others]
        if self.tiling is None:
            return products
        gather = self.tiling.gather
        return [self.ops.product(gather, p.reshape(len(p), -1)).reshape(-1, *p.shape[1:]) for p in products]

    def lift(self, s: Array, coarse: Array) -> Array:
        """Returns SX′, which gives each node the mix of its own graph's `coarse` rows."""
        coarse, transposed = coarse.reshape(len(self.sizes), -1), self.ops.structure.transpose
        if self.tiling is None:
            return (self.tile(s) @ coarse.reshape(len(coarse), s.shape[1], -1)).reshape(len(s), -1)
        tiles = self.ops.product(transposed(self.tiling.gather), coarse)
        result = self.tile(s) @ tiles.reshape(len(tiles), s.shape[1], -1)
        return self.ops.product(transposed(self.tiling.cut), result.reshape(-1, result.shape[2]))


class SparseView(WeightedView):
    """The input graphs. Each graph's weights are scaled to a mean of 1, so that their unit does not matter."""

    def __init__(self, ops: Ops, topology: Topology) -> None:
        super().__init__(ops, topology.sizes)
        structure, weight, count = ops.structure, topology.adjacency.data, len(self.sizes)
        owner = self.graph[structure.rows_of(topology.adjacency)]
        weight = weight / (structure.sum_by(owner, weight, count) / structure.count_by(owner, count).clip(1))[owner]
        self.adjacency = structure.with_values(topology.adjacency, weight)
        self.degree = ops.constant(structure.row_sums(self.adjacency))
        self.square_norm = ops.constant(structure.sum_by(owner, weight**2, count))

    def propagate(self, x: Array) -> Array:
        return self.ops.product(self.adjacency, x, symmetric=True)


class DenseView(WeightedView):
    """The graphs that the shares `s` make of those `before`: `adjacency` is graphs × k × k."""

    def __init__(self, before: WeightedView, s: Array, adjacency: Array) -> None:
        super().__init__(before.ops, np.full(len(adjacency), adjacency.shape[1]))
        self.mass = before.totals(s * before.mass).reshape(-1, 1)
        self.adjacency, self.degree = adjacency, adjacency.sum(-1).reshape(-1)
        self.square_norm = (adjacency * adjacency).sum((1, 2))
        # SSᵀ is at most 1, so against summed weights the best fit would be one cluster for everything.
        self.unit = self.ops.library.amax(adjacency, (1, 2)).clip(1)

    def propagate(self, x: Array) -> Array:
        return (self.adjacency @ self.tile(x)).reshape(x.shape)

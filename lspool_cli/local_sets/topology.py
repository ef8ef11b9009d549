"""The structure of a batch of graphs, as the pooling layers see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from lspool_cli.core.arrays import Index, pair_keys
from lspool_cli.graph.adjacency import symmetric
from lspool_cli.graph.csr import Csr
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.structure import HOST, Array, Matrix, Structure

TINY = 1e-30  # stands for a weight of 0, which is still an edge


@dataclass(frozen=True)
class Topology:
    adjacency: Matrix  # symmetric and loop-free, with positive weights
    offsets: Index  # where each graph's nodes start
    structure: Structure = HOST  # whose matrix it is

    @classmethod
    def of(cls, graph: Graph) -> "Topology":
        strength = np.maximum(np.abs(graph.weights), TINY)
        return cls(symmetric(graph.source, graph.target, strength, graph.node_count), graph.node_offsets)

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

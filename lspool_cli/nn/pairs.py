"""What the network for groups sees of a graph: its nodes, and each two that are linked, with features for both."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lspool_cli.core.arrays import Floats, Index, count_by, pair_keys
from lspool_cli.core.threads import in_background
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr, symmetric
from lspool_cli.kernels import rings
from lspool_cli.nn.features import Schema
from lspool_cli.nn.ops import NUMPY, Array, Ops

RING_SIZES = (4, 5, 6, 7)  # each is a feature of a pair; triangles are counted instead, and longer rings look alike
RING_BUDGET = 64  # arcs that the search for rings reads at a node: enough for a molecule or a street map
NO_RING = 2**30
NODE_FACTS, PAIR_FACTS = 2, len(RING_SIZES) + 3  # the features that come from the links alone


@dataclass(frozen=True)
class Pairs:
    """The linked pairs of a batch of graphs, in ascending order. Edges between the same two nodes are one pair."""

    low: Index  # each pair's node with the lower number
    high: Index
    sizes: Index  # of the graphs, in nodes

    @classmethod
    def of(cls, source: Index, target: Index, sizes: Index) -> tuple["Pairs", Index]:
        """The pairs, and the pair of each edge. A self-loop gets a spare place after the last pair."""
        count, is_link = max(int(sizes.sum()), 1), source != target
        keys, found = np.unique(pair_keys(source[is_link], target[is_link], count, False), return_inverse=True)
        place = np.full(len(source), len(keys), np.int32)
        place[is_link] = found
        low, high = np.divmod(keys, count)
        return cls(low.astype(np.int32), high.astype(np.int32), sizes), place

    def __len__(self) -> int:
        return len(self.low)

    @property
    def node_count(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def degree(self) -> Index:
        return count_by(self.low, self.node_count) + count_by(self.high, self.node_count)

    @cached_property
    def adjacency(self) -> Csr:
        """Symmetric, with each pair's number from 1 as its entry."""
        return symmetric(self.low, self.high, np.arange(1, len(self) + 1, dtype=np.int32), self.node_count)


@dataclass(frozen=True)
class PairInputs:
    pairs: Pairs
    x: Array  # a row for each node
    e: Array  # a row for each pair


def describe_pairs(graph: Graph, schema: Schema) -> tuple[PairInputs, Index]:
    """The inputs in single precision, and the pair of each edge, as `Pairs.of` gives it."""
    pairs, place = Pairs.of(graph.source, graph.target, graph.sizes)
    adjacency = pairs.adjacency
    facts = in_background(lambda: _describe_links(pairs), len(pairs))
    x = [schema.encode_nodes(graph, adjacency), np.log1p(pairs.degree), 1 / (1 + pairs.degree)]
    e = average_by(NUMPY, schema.encode_edges(graph, count_by(place)[place]), place, len(pairs) + 1)[:-1]
    with np.errstate(over="ignore"):
        x32, e32 = (np.column_stack(parts).astype(np.float32) for parts in (x, [e, facts.result()]))
    return PairInputs(pairs, x32, e32), place


def _describe_links(pairs: Pairs) -> Floats:
    """For each pair: the size of its smallest ring, and its common neighbours as a count and as a share."""
    adjacency, count = pairs.adjacency, pairs.node_count
    arcs = [part.astype(np.int32, copy=False) for part in (adjacency.indptr, adjacency.indices, adjacency.data)]
    common, ring = np.zeros(len(pairs) + 1, np.int32), np.full(len(pairs) + 1, NO_RING, np.int32)
    rings.count_common_neighbours(*arcs, np.full(count, -1, np.int32), common)
    scratch = np.empty(RING_BUDGET + 1, np.int32), np.empty(count, np.int32), np.full(count, -1, np.int32)
    rings.measure_rings(*arcs, RING_BUDGET, *scratch, ring)
    common, ring = common[1:].astype(np.float32), ring[1:]
    size = np.where(ring < NO_RING, np.minimum(ring, RING_SIZES[-1]), 0)
    either = (pairs.degree.take(pairs.low) + pairs.degree.take(pairs.high)).astype(np.float32) - common - 2
    return np.column_stack([*(size == n for n in RING_SIZES), common > 0, np.log1p(common), common / either.clip(1)])


def average_by(ops: Ops, x: Array, group: Index, count: int) -> Array:
    """The mean of each group's rows, or 0 for a group without any."""
    return ops.sum_by(x, group, count) / ops.constant(count_by(group, count).clip(1)[:, None])

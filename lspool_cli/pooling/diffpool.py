"""DiffPool (Ying et al., 2018): S = softmax(logits), X′ = SᵀZ, A′ = SᵀAS, with link and entropy losses.

Nodes are always the rows of one matrix. The first level stays sparse, and no graph is padded to another's size.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lspool_cli.core import limits
from lspool_cli.core.arrays import (
    Csr,
    Index,
    divide,
    offsets_of,
    one_hot,
    owners_of,
    ranges,
    run_members,
    sum_by,
    with_values,
)
from lspool_cli.core.assignment import largest_in_rows
from lspool_cli.core.errors import LspoolError
from lspool_cli.pooling.adjacency import degrees
from lspool_cli.pooling.ops import Array, Ops
from lspool_cli.pooling.topology import Topology


class Batch:
    """Graphs whose nodes are consecutive rows."""

    degree: Array  # of each node
    square_norm: Array  # ‖A‖² of each graph
    unit: Array = 1  # the link loss compares SSᵀ with A / unit

    def __init__(self, ops: Ops, sizes: Index) -> None:
        self.ops, self.sizes = ops, sizes
        self.graph = owners_of(offsets_of(sizes))

    def linked(self, x: Array) -> Array:
        """AX."""
        raise NotImplementedError

    @cached_property
    def scale(self) -> Array:
        return (self.degree[:, None] + 1) ** -0.5

    def convolved(self, x: Array) -> Array:
        """GCN's propagation, D^−½ (A + I) D^−½ X."""
        x = x * self.scale
        return (self.linked(x) + x) * self.scale

    @cached_property
    def members(self) -> Csr:
        return run_members(self.sizes)

    @cached_property
    def tiling(self) -> tuple[Csr, Csr] | None:
        """Matrices that cut each graph's rows into equal tiles and add up each graph's tiles; None if sizes agree."""
        if self.sizes.min() == self.sizes.max():
            return None
        height = int(self.sizes.mean()) + 1
        tiles = -(-self.sizes // height)
        place = ranges(offsets_of(tiles)[:-1] * height, self.sizes)
        return one_hot(place, int(tiles.sum()) * height).T.tocsr(), run_members(tiles)

    def tiled(self, x: Array) -> Array:
        if self.tiling is None:
            return x.reshape(len(self.sizes), int(self.sizes[0]), x.shape[1])
        return self.ops.product(self.tiling[0], x).reshape(self.tiling[1].shape[1], -1, x.shape[1])

    def crossed(self, s: Array, others: list[Array]) -> list[Array]:
        """SᵀY of each graph, for each Y."""
        left = self.tiled(s)
        products = [left.mT @ (left if y is s else self.tiled(y)) for y in others]
        if self.tiling is None:
            return products
        return [self.ops.product(self.tiling[1], p.reshape(len(p), -1)).reshape(-1, *p.shape[1:]) for p in products]

    def lifted(self, s: Array, coarse: Array) -> Array:
        """SX′ of each graph."""
        coarse = coarse.reshape(len(self.sizes), -1)
        if self.tiling is None:
            return (self.tiled(s) @ coarse.reshape(len(coarse), s.shape[1], -1)).reshape(len(s), -1)
        tiles = self.ops.product(self.tiling[1].T.tocsr(), coarse)
        result = self.tiled(s) @ tiles.reshape(len(tiles), s.shape[1], -1)
        return self.ops.product(self.tiling[0].T.tocsr(), result.reshape(-1, result.shape[2]))


class SparseBatch(Batch):
    """Input graphs. Each one's weights are scaled to a mean of 1, so that their unit does not matter."""

    def __init__(self, ops: Ops, topology: Topology) -> None:
        super().__init__(ops, topology.sizes)
        weight, count = topology.adjacency.data, len(self.sizes)
        owner = np.repeat(self.graph, np.diff(topology.adjacency.indptr))
        weight = weight / divide(sum_by(owner, weight, count), sum_by(owner, None, count))[owner]
        self.adjacency = with_values(topology.adjacency, weight)
        self.degree = ops.constant(degrees(self.adjacency))
        self.square_norm = ops.constant(sum_by(owner, weight**2, count))

    def linked(self, x: Array) -> Array:
        return self.ops.product(self.adjacency, x, symmetric=True)


class DenseBatch(Batch):
    """Pooled graphs: `adjacency` is graphs × k × k."""

    def __init__(self, ops: Ops, adjacency: Array) -> None:
        super().__init__(ops, np.full(len(adjacency), adjacency.shape[1]))
        self.adjacency, self.degree = adjacency, adjacency.sum(-1).reshape(-1)
        self.square_norm = (adjacency * adjacency).sum((1, 2))
        # SSᵀ is at most 1, so against summed weights the best fit would be one cluster for everything.
        self.unit = ops.library.amax(adjacency, (1, 2)).clip(1)

    def linked(self, x: Array) -> Array:
        return (self.adjacency @ self.tiled(x)).reshape(x.shape)


class Diffused(NamedTuple):
    x: Array  # graphs · k rows
    batch: DenseBatch
    s: Array  # nodes × k
    row_entropy: Array
    link_loss: Array  # of each graph: ‖A − SSᵀ‖ / √(‖A‖² + n)
    entropy_loss: Array  # of each graph: the mean row entropy


def diffpool(batch: Batch, z: Array, logits: Array) -> Diffused:
    ops = batch.ops
    log_s = ops.log_softmax(logits)
    s = ops.library.exp(log_s)
    x, adjacency, gram = batch.crossed(s, [z, batch.linked(s), s])
    size = ops.constant(np.maximum(batch.sizes, 1.0))
    # ‖A − SSᵀ‖² = ‖A‖² − 2 tr(SᵀAS) + ‖SᵀS‖², which needs no n × n array.
    square_norm, trace = batch.square_norm / batch.unit**2, adjacency.diagonal(0, 1, 2).sum(-1) / batch.unit
    link = ((square_norm - 2 * trace + (gram * gram).sum((1, 2))) / (square_norm + size)).clip(1e-12) ** 0.5
    row_entropy = -(s * log_s).sum(-1)
    entropy = ops.product(batch.members, row_entropy[:, None])[:, 0] / size
    return Diffused(x.reshape(-1, x.shape[2]), DenseBatch(ops, adjacency), s, row_entropy, link, entropy)


def check_size(nodes: int, clusters: int) -> None:
    if max(nodes, clusters) * clusters > limits.DIFFPOOL_SHARES:
        raise LspoolError(
            f"DiffPool would hold {nodes:,} nodes × {clusters:,} clusters, past the limit of "
            f"{limits.DIFFPOOL_SHARES:,} shares; ask for fewer --nodes, or use --method lspool-cover"
        )


def block_shares(s: np.ndarray, graph: Index, graphs: int) -> Csr:
    """S as one sparse matrix, with k columns for each graph."""
    count, width = s.shape
    columns = graph[:, None].astype(np.int64) * width + np.arange(width)
    return sparse.csr_array((s.ravel(), columns.ravel(), np.arange(count + 1) * width), shape=(count, graphs * width))


def pruned(shares: Csr, min_share: float) -> tuple[Csr, Index]:
    """Drops clusters that are no node's first choice, and small shares. Also returns the clusters that remain."""
    keep, rows = np.ones(shares.nnz, bool), owners_of(shares.indptr)
    used = np.unique(shares.indices)
    if min_share > 0:
        first = largest_in_rows(shares)
        used = np.unique(first)
        keep = (shares.indices == first[rows]) | ((shares.data >= min_share) & np.isin(shares.indices, used))
    keep &= shares.data > 0
    rows, values = rows[keep], shares.data[keep].astype(np.float64)
    values /= np.bincount(rows, values)[rows]
    columns = np.searchsorted(used, shares.indices[keep])
    return sparse.csr_array((values, (rows, columns)), shape=(shares.shape[0], len(used))), used

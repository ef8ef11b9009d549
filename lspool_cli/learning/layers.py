"""The pooling layers. They hold the parameters; the formulas are in `pooling`.

`forward` speaks PyTorch Geometric. `step` is the same layer for lspool's own network, without the conversions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lspool_cli.core.arrays import Csr, Index, offsets_of, owners_of
from lspool_cli.learning.encoder import Encoder
from lspool_cli.learning.ops import TorchOps
from lspool_cli.learning.views import SetView, Step
from lspool_cli.options.kinds import exact_ratio
from lspool_cli.pooling.adjacency import symmetric
from lspool_cli.pooling.diffpool import Batch, check_size, diffpool
from lspool_cli.pooling.layer import Pooled, pool_layer
from lspool_cli.pooling.score import Vectors, lssmp
from lspool_cli.pooling.select import Keep
from lspool_cli.pooling.topology import Topology, edge_averager


@dataclass(frozen=True)
class PoolResult:
    """A pooled batch. Its edges run both ways, and `edge_attr` is their weight as one column."""

    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor
    batch: Tensor
    assignment: Tensor  # sparse, input nodes × pooled nodes
    score: Tensor | None = None  # LSPool: of every input node
    kept: Tensor | None = None  # LSPool: the input node behind each pooled node
    link_loss: Tensor | None = None  # DiffPool: the mean over the graphs
    entropy_loss: Tensor | None = None

    def unpool(self, x: Tensor) -> Tensor:
        """Rows for the pooled nodes as rows for the input nodes, mixed by share."""
        return torch.sparse.mm(self.assignment, x)


class LSPool(nn.Module):
    """Local Set Pooling, as published. Give a `ratio` or a count of `nodes`, and the width of any `edge_attr`."""

    cover = False

    def __init__(
        self, in_channels: int, ratio: float | None = None, edge_dim: int | None = None, nodes: int | None = None
    ) -> None:
        super().__init__()
        if nodes is not None and (ratio is not None or nodes < 1):
            raise ValueError("expected a ratio or a positive count of nodes, not both")
        self.keep = Keep(nodes=nodes) if nodes else Keep(exact_ratio(0.5 if ratio is None else ratio))
        self.w1, self.w2 = nn.Parameter(torch.empty(in_channels)), nn.Parameter(torch.empty(in_channels))
        self.w3 = nn.Parameter(torch.empty(edge_dim)) if edge_dim else None
        self.w = nn.Parameter(torch.empty(3 if edge_dim else 2))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Scores start positive and rise with a node's activity, so that what the network finds useful is kept."""
        for vector in (self.w1, self.w2):
            nn.init.uniform_(vector, 0, 2 / max(len(vector), 1))
        if self.w3 is not None:
            nn.init.uniform_(self.w3, -0.1, 0.1)
        nn.init.uniform_(self.w, 0.4, 0.6)

    def _pooled(self, x: Tensor, view: SetView) -> Pooled:
        scores = lssmp(view.ops, x, view.topology.adjacency, view.edge_mean, Vectors(self.w1, self.w2, self.w3, self.w))
        return pool_layer(view.ops, x, view.topology, scores, self.keep, self.cover)

    def step(self, _: Tensor, z: Tensor, view: Any) -> Step:
        pooled, ops = self._pooled(z, view), view.ops
        coarse = SetView(ops, pooled.topology, ops.constant(pooled.topology.mean_weight()))
        return Step(pooled.x, coarse, lambda x: ops.product(pooled.assignment().shares, x))

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> PoolResult:
        ops, sizes, (source, target) = TorchOps(x), _sizes(x, edge_index, batch), edge_index.cpu().numpy()
        width = 0 if edge_attr is None else 1 if edge_attr.dim() == 1 else edge_attr.shape[1]
        wanted = (len(self.w1), 0 if self.w3 is None else len(self.w3))
        if (x.shape[1], width) != wanted:
            raise ValueError(f"expected (in_channels, edge_dim) = {wanted}, got {(x.shape[1], width)}")
        adjacency = symmetric(source, target, np.ones(len(source)), len(x))
        adjacency.data[:] = 1
        edge_mean = None
        if edge_attr is not None:
            edge_mean = ops.product(edge_averager(source, target, len(x))[0], edge_attr.reshape(-1, width).to(x))
        pooled = self._pooled(x, SetView(ops, Topology(adjacency, offsets_of(sizes)), edge_mean))
        links, shares = pooled.topology.adjacency.sorted_indices(), pooled.assignment().shares
        return PoolResult(
            pooled.x,
            _pairs(links, x),
            ops.constant(links.data)[:, None],
            _longs(pooled.topology.graph, x),
            _sparse(_pairs(shares, x), ops.constant(shares.data), shares.shape),
            pooled.scores.score,
            _longs(pooled.selection.centres, x),
        )


class LSPoolCover(LSPool):
    """LSPool's score and collapse, with connected, disjoint clusters that hold every node."""

    cover = True


class DiffPool(nn.Module):
    """DiffPool into a fixed number of clusters. A GCN assigns the nodes, and `x` is pooled as it is given.

    `edge_attr`, if given, is the edges' weights. Add the result's two losses to your own.
    """

    def __init__(self, in_channels: int, clusters: int, hidden_channels: int = 64, layers: int = 2) -> None:
        super().__init__()
        self.clusters = clusters
        self.assign = Encoder(in_channels, hidden_channels, layers, gin=False, logits=clusters)

    def step(self, x: Tensor, z: Tensor, view: Any) -> Step:
        result = diffpool(view, z, self.assign(x, view.convolved))
        return Step(result.x, result.batch, lambda x: view.lifted(result.s, x), result.link_loss, result.entropy_loss)

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> PoolResult:
        if edge_attr is not None and edge_attr.numel() != edge_index.shape[1]:
            raise ValueError(f"expected one weight for each edge, got edge_attr of shape {tuple(edge_attr.shape)}")
        sizes, k = _sizes(x, edge_index, batch), self.clusters
        check_size(int(sizes.max()), k)
        view = _EdgeBatch(x, edge_index, x.new_ones(edge_index.shape[1]) if edge_attr is None else edge_attr, sizes)
        result = diffpool(view, x, self.assign(x, view.convolved))
        graph, row, column = result.batch.adjacency.nonzero(as_tuple=True)
        node, cluster = _longs(np.indices((len(x), k)).reshape(2, -1), x)
        places = torch.stack([node, _longs(view.graph, x)[node] * k + cluster])
        return PoolResult(
            result.x,
            torch.stack([graph * k + row, graph * k + column]),
            result.batch.adjacency[graph, row, column, None],
            _longs(result.batch.graph, x),
            _sparse(places, result.s.reshape(-1), (len(x), len(result.x))),
            link_loss=result.link_loss.mean(),
            entropy_loss=result.entropy_loss.mean(),
        )


class _EdgeBatch(Batch):
    """PyG's edges, whose weights may need gradients because an earlier DiffPool made them."""

    def __init__(self, x: Tensor, edge_index: Tensor, weight: Tensor, sizes: Index) -> None:
        from torch_geometric.utils import to_undirected

        super().__init__(TorchOps(x), sizes)
        self.ends, self.weight = to_undirected(edge_index, weight.reshape(-1, 1).to(x).abs(), len(x), reduce="mean")
        self.degree = self.linked(x.new_ones(len(x), 1))[:, 0]
        self.square_norm = x.new_zeros(len(sizes)).index_add(
            0, _longs(self.graph, x)[self.ends[0]], self.weight[:, 0] ** 2
        )

    def linked(self, x: Tensor) -> Tensor:
        return torch.zeros_like(x).index_add(0, self.ends[0], self.weight * x[self.ends[1]])


def _sizes(x: Tensor, edge_index: Tensor, batch: Tensor | None) -> Index:
    if x.dim() != 2 or edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(
            f"expected x as [nodes, features] and edge_index as [2, edges], got {x.shape} and {edge_index.shape}"
        )
    graph = np.zeros(len(x), np.int64) if batch is None else batch.cpu().numpy()
    if len(graph) != len(x) or (np.diff(graph) < 0).any():
        raise ValueError("expected batch to give each node's graph in ascending order, as PyG's loaders do")
    return np.bincount(graph, minlength=1)


def _longs(values: Index, like: Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=like.device)


def _pairs(matrix: Csr, like: Tensor) -> Tensor:
    return _longs(np.stack([owners_of(matrix.indptr), matrix.indices]), like)


def _sparse(places: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    return torch.sparse_coo_tensor(places, values, shape, check_invariants=False).coalesce()

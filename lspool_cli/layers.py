"""The pooling layers, for your own PyTorch Geometric models. Importing this module imports torch.

The layers hold parameters and speak PyG. Their formulas are those that `pool` and `train` run.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.graph.quotas import Keep
from lspool_cli.nn.architectures import DiffPooling, MinCutPooling, SoftArchitecture
from lspool_cli.nn.learning.device import ops_for
from lspool_cli.nn.learning.edges import Arcs, Pathways, find_crossings, find_meetings, to_indices
from lspool_cli.nn.learning.modules import Network, ScoreVectors, TorchKit
from lspool_cli.nn.lspool import Pooled, normalise_sums
from lspool_cli.nn.parts import LocalSetLayer, Softened, SoftShape
from lspool_cli.nn.soft import check_size
from lspool_cli.nn.views import DenseView, SetView, Topology, WeightedView
from lspool_cli.options.kinds import exact_ratio

__all__ = ["DiffPool", "LSPool", "LSPoolCover", "MinCutPool", "Network", "PoolResult"]


class PoolResult:
    """A pooled batch of graphs, whose edges run both ways."""

    x: Tensor
    edge_index: Tensor
    edge_weight: Tensor
    batch: Tensor
    score: Tensor | None = None  # LSPool: of every input node
    kept: Tensor | None = None  # LSPool: the input node behind each pooled node
    link_loss: Tensor | None = None  # DiffPool: the mean over the graphs
    entropy_loss: Tensor | None = None
    cut_loss: Tensor | None = None  # MinCutPool: likewise
    orthogonality_loss: Tensor | None = None

    @property
    def edge_attr(self) -> Tensor:
        """The pooled edges' weights, as one column."""
        return self.edge_weight[:, None]

    @cached_property
    def assignment(self) -> Tensor:
        """The sparse input nodes × pooled nodes matrix of shares, which is worked out on first use."""
        nodes, clusters, shares, count = self._shares()
        places, shape = torch.stack([nodes, clusters]), (count, len(self.x))
        return torch.sparse_coo_tensor(places, shares, shape, device=shares.device, check_invariants=False).coalesce()

    def _shares(self) -> tuple[Tensor, Tensor, Tensor, int]:
        """Returns the assignment's rows, columns and values, and the number of input nodes."""
        raise NotImplementedError

    @torch.compiler.disable
    def unpool(self, x: Tensor) -> Tensor:
        """Turns a row for each pooled node into a row for each input node, mixed by its shares."""
        with torch.autocast(x.device.type, enabled=False):
            return torch.sparse.mm(self.assignment, x.to(self.assignment.dtype))

    def __repr__(self) -> str:
        return f"PoolResult(x={list(self.x.shape)}, edge_index={list(self.edge_index.shape)})"


def count_graph_nodes(x: Tensor, edge_index: Tensor, batch: Tensor | None) -> Index:
    if x.dim() != 2 or edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(
            f"expected x as [nodes, features] and edge_index as [2, edges], got {x.shape} and {edge_index.shape}"
        )
    if batch is None:
        return np.array([len(x)])
    if len(batch) != len(x) or (batch.diff() < 0).any():
        raise ValueError("expected batch to give each node's graph in ascending order, as PyG's loaders do")
    return batch.bincount(minlength=1).cpu().numpy()


def check_weights(weights: Tensor, name: str, edge_index: Tensor) -> None:
    if weights.numel() != edge_index.shape[1]:
        raise ValueError(f"expected one weight for each edge, got {name} of shape {tuple(weights.shape)}")


class InputEdges:
    """The edges that a layer was called with. Their arcs and features are worked out on first use."""

    def __init__(
        self, topology: Topology, index: Tensor, attr: Tensor | None, weight: Tensor | None, x: Tensor
    ) -> None:
        self.topology, self.index, self.attr, self.weight, self.x = topology, index, attr, weight, x

    @cached_property
    def arcs(self) -> Arcs:
        return Arcs(self.topology, self.x)

    @cached_property
    def arc_features(self) -> Tensor:
        assert self.attr is not None
        return self.arcs.means(self.index, self.attr.unsqueeze(-1).flatten(1).to(self.x))


class LocalSetResult(PoolResult):
    """An LSPool result, which unpacks as TopKPooling's does: `x, edge_index, edge_attr, batch, perm, score`."""

    score: Tensor
    kept: Tensor

    def __init__(self, pooled: Pooled, edges: InputEdges) -> None:
        self._pooled, self._edges, self._arcs = pooled, edges, Arcs(pooled.topology, pooled.x)
        self.x, self.score = pooled.x, pooled.scores.score
        self.edge_index = torch.stack([self._arcs.source, self._arcs.target])
        self.batch, self.kept = to_indices(pooled.topology.graph, self.x), to_indices(pooled.selection.centres, self.x)
        if edges.weight is None:
            self.edge_weight = ops_for(self.x).constant(self._arcs.matrix.data)
        else:
            weight = edges.arcs.means(edges.index, edges.weight.reshape(-1, 1).to(self.x))
            self.edge_weight = self._routes.weights(weight[:, 0])

    @cached_property
    @torch.compiler.disable
    def edge_features(self) -> Tensor | None:
        """The mean `edge_attr` of the edges behind each pooled edge."""
        if self._edges.attr is None:
            return None
        return self._routes.features(self._edges.arc_features).reshape(len(self._arcs), *self._edges.attr.shape[1:])

    @cached_property
    def _routes(self) -> Pathways:
        pooled, structure = self._pooled, self._pooled.before.structure
        if pooled.cluster is not None:
            return find_crossings(self._edges.arcs, self._arcs, to_indices(pooled.cluster, self.x))
        held = structure.transpose(pooled.selection.sets)
        sets = to_indices(structure.rows_of(held), self.x), to_indices(held.indices, self.x)
        return find_meetings(self._edges.arcs, self._arcs, self.kept, sets)

    @torch.compiler.disable
    def _shares(self) -> tuple[Tensor, Tensor, Tensor, int]:
        shares, ops = self._pooled.shares(), ops_for(self.x)
        places = to_indices(ops.structure.rows_of(shares), self.x), to_indices(shares.indices, self.x)
        return *places, ops.constant(shares.data), shares.shape[0]

    @torch.compiler.disable
    def _as_tuple(self) -> tuple[Any, ...]:
        weight = None if self._edges.weight is None else self.edge_weight
        edge_attr = weight if self._edges.attr is None else self.edge_features
        return self.x, self.edge_index, edge_attr, self.batch, self.kept, self.score[self.kept]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._as_tuple())

    def __getitem__(self, place: int | slice) -> Any:
        return self._as_tuple()[place]

    def __len__(self) -> int:
        return 6


class LSPool(ScoreVectors):
    """Local Set Pooling. Give a `ratio` or a count of `nodes`.

    With `edge_dim`, the width of `edge_attr`, edge features enter the score. Without it they are only carried along.
    With `normalize`, a pooled row is the mean of scoreⱼ·xⱼ over its set, divided by √(1 + its degree in the pooled
    graph). `normalize=False` gives the published sum, which lspool's own models use.
    """

    cover = False

    def __init__(
        self,
        in_channels: int,
        ratio: float | None = None,
        edge_dim: int | None = None,
        nodes: int | None = None,
        normalize: bool = True,
    ) -> None:
        if nodes is not None and (ratio is not None or nodes < 1):
            raise ValueError("expected a ratio or a positive count of nodes, not both")
        if ratio is not None and not 0 < ratio <= 1:
            raise ValueError(f"expected a ratio above 0 and at most 1, got {ratio}; `nodes` takes a count")
        super().__init__(in_channels, edge_dim or 0)
        self.in_channels, self.edge_dim, self.normalize = in_channels, edge_dim, normalize
        self.keep = Keep(nodes=nodes) if nodes else Keep(exact_ratio(0.5 if ratio is None else ratio))

    @torch.compiler.disable  # the shapes follow from the values, so there is nothing to compile
    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> LocalSetResult:
        sizes = count_graph_nodes(x, edge_index, batch)
        self._check(x, edge_index, edge_attr, edge_weight)
        x = x.to(torch.promote_types(x.dtype, self.w.dtype))  # in half precision, many scores would tie
        edge_index = edge_index.long()
        ops = ops_for(x)
        structure, (source, target) = ops.structure, ops.detach(edge_index)
        links = structure.symmetric(source, target, structure.full(len(source), 1, "float32"), len(x))
        topology = Topology(
            structure.with_values(links, structure.full(links.nnz, 1, "float32")), offsets_of(sizes), structure
        )
        edges = InputEdges(topology, edge_index, edge_attr, edge_weight, x)
        with torch.autocast(x.device.type, enabled=False):
            view = SetView(ops, topology, edges.arcs.node_means(edges.arc_features) if self.edge_dim else None)
            pooled = LocalSetLayer(self.vectors, self.keep, self.cover).pool(x, view)
            if self.normalize:
                sets, coarse = pooled.selection.sets, pooled.topology.adjacency
                pooled = pooled._replace(x=normalise_sums(ops, pooled.x, sets, coarse))
            return LocalSetResult(pooled, edges)

    def _check(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None, edge_weight: Tensor | None) -> None:
        width = None if edge_attr is None or not self.edge_dim else edge_attr.shape[1:].numel()
        if (x.shape[1], width) != (wanted := (self.in_channels, self.edge_dim or None)):
            raise ValueError(f"expected (in_channels, edge_dim) = {wanted}, got {(x.shape[1], width)}")
        if edge_attr is not None and len(edge_attr) != edge_index.shape[1]:
            raise ValueError(f"expected a row for each edge, got edge_attr of shape {tuple(edge_attr.shape)}")
        if edge_weight is not None:
            check_weights(edge_weight, "edge_weight", edge_index)

    def extra_repr(self) -> str:
        size = f"ratio={float(self.keep.ratio):g}" if self.keep.ratio else f"nodes={self.keep.nodes}"
        edge_dim = f", edge_dim={self.edge_dim}" if self.edge_dim else ""
        return f"{self.in_channels}, {size}{edge_dim}" + ("" if self.normalize else ", normalize=False")


class LSPoolCover(LSPool):
    """LSPool's score and collapse, with connected, disjoint clusters that hold every node."""

    cover = True


class SoftResult(PoolResult):
    def __init__(self, softened: Softened, graph: Tensor) -> None:
        self._s, self._graph, step = softened.s, graph, softened.step
        assert isinstance(step.view, DenseView)
        owner, row, column = step.view.adjacency.nonzero(as_tuple=True)
        self.x, self.batch = step.x, to_indices(step.view.graph, step.x)
        self.edge_index = torch.stack([row, column]) + owner * self._s.shape[1]
        self.edge_weight = step.view.adjacency[owner, row, column]
        for name, loss in step.losses.items():
            setattr(self, f"{name}_loss", loss.mean())

    def _shares(self) -> tuple[Tensor, Tensor, Tensor, int]:
        (count, clusters), places = self._s.shape, torch.arange(self._s.numel(), device=self._s.device)
        node = places // clusters
        return node, self._graph[node] * clusters + places % clusters, self._s.reshape(-1), count


class SoftPool(nn.Module):
    """Pools `x` as it is given into a fixed number of clusters. Add the result's two losses to your own."""

    def __init__(self, method: SoftArchitecture, shape: SoftShape) -> None:
        super().__init__()
        self.shape, self.clusters, self.layer = shape, shape.clusters, method.soft_layer(TorchKit(self), shape)

    def reset_parameters(self) -> None:
        for part in self.modules():
            if part is not self and hasattr(part, "reset_parameters"):
                part.reset_parameters()  # type: ignore[operator]

    @torch.compiler.disable  # the shapes follow from the values, so there is nothing to compile
    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> SoftResult:
        """Pools a batch. The edges' weights are `edge_weight`, or else `edge_attr`."""
        sizes = count_graph_nodes(x, edge_index, batch)
        if x.shape[1] != self.shape.inputs:
            raise ValueError(f"expected in_channels = {self.shape.inputs}, got {x.shape[1]}")
        if edge_attr is not None and edge_weight is not None:
            raise ValueError("expected the weights as edge_weight or as edge_attr, not both")
        check_size(int(sizes.max()), self.clusters)
        x, weight = x.to(next(self.parameters()).dtype), edge_attr if edge_weight is None else edge_weight
        weight = x.new_ones(edge_index.shape[1]) if weight is None else weight
        check_weights(weight, "edge_attr" if edge_weight is None else "edge_weight", edge_index)
        with torch.autocast(x.device.type, enabled=False):  # the losses are differences of large sums
            view = _EdgeView(x, edge_index.long(), weight, sizes)
            return SoftResult(self.layer.soften(x, x, view), to_indices(view.graph, x))

    def __repr__(self) -> str:
        balance = ", balance=True" if self.shape.balance else ""
        return f"{type(self).__name__}({self.shape.inputs}, clusters={self.clusters}{balance})"


class DiffPool(SoftPool):
    """DiffPool (Ying et al., 2018). A GCN assigns the nodes."""

    def __init__(
        self, in_channels: int, clusters: int, hidden_channels: int = 64, layers: int = 2, balance: bool = False
    ) -> None:
        shape = SoftShape(in_channels, in_channels, clusters, hidden_channels, layers, balance)
        super().__init__(DiffPooling(), shape)


class MinCutPool(SoftPool):
    """MinCut pooling (Bianchi et al., 2020). An MLP assigns the nodes."""

    def __init__(self, in_channels: int, clusters: int, hidden_channels: int = 64, balance: bool = False) -> None:
        super().__init__(
            MinCutPooling(), SoftShape(in_channels, in_channels, clusters, hidden_channels, balance=balance)
        )


class _EdgeView(WeightedView):
    """PyG's edges, whose weights may need gradients because an earlier layer made them."""

    def __init__(self, x: Tensor, edge_index: Tensor, weight: Tensor, sizes: Index) -> None:
        from torch_geometric.utils import to_undirected

        super().__init__(ops_for(x), sizes)
        self.ends, self.weight = to_undirected(edge_index, weight.reshape(-1, 1).to(x).abs(), len(x), reduce="mean")
        self.degree = self.propagate(x.new_ones(len(x), 1))[:, 0]
        owner = to_indices(self.graph, x)[self.ends[0]]
        self.square_norm = x.new_zeros(len(sizes)).index_add(0, owner, self.weight[:, 0] ** 2)

    def propagate(self, x: Tensor) -> Tensor:
        return torch.zeros_like(x).index_add(0, self.ends[0], self.weight * x[self.ends[1]])

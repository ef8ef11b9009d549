"""LSPool and LSPoolCover."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lspool_cli.core.arrays import offsets_of
from lspool_cli.layers.calling import PoolResult, check_weights, count_graph_nodes, to_indices
from lspool_cli.layers.edges import Arcs, Routes, find_crossings, find_meetings
from lspool_cli.learning.device import ops_for
from lspool_cli.learning.parts import ScoreVectors
from lspool_cli.local_sets.collapse import normalise_sums
from lspool_cli.local_sets.layer import Pooled
from lspool_cli.local_sets.select import Keep
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SetView
from lspool_cli.models.layers import LocalSetLayer
from lspool_cli.options.kinds import exact_ratio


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
    def _routes(self) -> Routes:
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

"""DiffPool and MinCutPool."""

import torch
from torch import Tensor, nn

from lspool_cli.core.arrays import Index
from lspool_cli.layers.calling import PoolResult, check_weights, count_graph_nodes, to_indices
from lspool_cli.learning.device import ops_for
from lspool_cli.learning.parts import TorchKit
from lspool_cli.local_sets.soft import check_size
from lspool_cli.local_sets.views import DenseView, WeightedView
from lspool_cli.models.architectures import diffpool, mincut
from lspool_cli.models.architectures.soft import SoftArchitecture
from lspool_cli.models.layers import Softened, SoftShape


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
        super().__init__(diffpool.DiffPooling(), shape)


class MinCutPool(SoftPool):
    """MinCut pooling (Bianchi et al., 2020). An MLP assigns the nodes."""

    def __init__(self, in_channels: int, clusters: int, hidden_channels: int = 64, balance: bool = False) -> None:
        super().__init__(
            mincut.MinCutPooling(), SoftShape(in_channels, in_channels, clusters, hidden_channels, balance=balance)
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

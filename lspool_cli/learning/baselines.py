"""A pooling layer of PyTorch Geometric as a layer of lspool's network."""

import torch
from torch import Tensor, nn

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SetView
from lspool_cli.models.network import Step


class PygLayer(nn.Module):
    def __init__(self, name: str, width: int, size: float | int) -> None:
        import torch_geometric.nn

        super().__init__()
        self.layer = getattr(torch_geometric.nn, name)(width, ratio=size)

    def forward(self, _: Tensor, z: Tensor, view: SetView) -> Step:
        if not len(z):
            return Step(z, view, lambda x: x)
        ops, adjacency, structure = view.ops, view.topology.adjacency, view.ops.structure
        rows, columns, batch = (
            torch.as_tensor(part, dtype=torch.int64, device=z.device)
            for part in (structure.rows_of(adjacency), adjacency.indices, view.graph)
        )
        with NO_WARNINGS:  # torch calls its sparse tensors beta
            x, edge_index, _weight, batch, kept, *_rest = self.layer(z, torch.stack([rows, columns]), batch=batch)
        source, target = ops.detach(edge_index)
        offsets = offsets_of(structure.get(structure.count_by(ops.detach(batch), len(view.sizes))))
        links = structure.symmetric(source, target, structure.full(len(source), 1, "float32"), len(x))
        coarse = SetView(ops, Topology(links, offsets, structure), None)
        return Step(x, coarse, lambda x: x.new_zeros(len(z), x.shape[1]).index_copy(0, kept, x))

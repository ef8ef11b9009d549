"""No pooling, and PyTorch Geometric's TopK, SAG and ASAP, as steps of the same network."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lspool_cli.core.arrays import offsets_of, owners_of
from lspool_cli.learning.views import SetView, Step
from lspool_cli.pooling.adjacency import symmetric
from lspool_cli.pooling.topology import Topology

PYG_LAYERS = {"topk": "TopKPooling", "sag": "SAGPooling", "asap": "ASAPooling"}


class NoPool(nn.Module):
    def step(self, _: Tensor, z: Tensor, view: Any) -> Step:
        return Step(z, view, lambda x: x)


class PygPool(nn.Module):
    def __init__(self, method: str, width: int, size: float | int) -> None:
        """PyG takes a float below 1 as a ratio, and an integer as a count."""
        import torch_geometric.nn

        super().__init__()
        self.layer = getattr(torch_geometric.nn, PYG_LAYERS[method])(width, ratio=size)

    def step(self, _: Tensor, z: Tensor, view: Any) -> Step:
        if not len(z):
            return Step(z, view, lambda x: x)
        adjacency = view.topology.adjacency
        ends, batch = np.stack([owners_of(adjacency.indptr), adjacency.indices]), view.topology.graph
        edge_index, batch = (torch.as_tensor(part, dtype=torch.int64, device=z.device) for part in (ends, batch))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls its sparse tensors beta
            x, edge_index, _weight, batch, kept, *_rest = self.layer(z, edge_index, batch=batch)
        source, target = edge_index.cpu().numpy()
        offsets = offsets_of(np.bincount(batch.cpu().numpy(), minlength=len(view.sizes)))
        topology = Topology(symmetric(source, target, np.ones(len(source), np.float32), len(x)), offsets)
        return Step(
            x, SetView(view.ops, topology, None), lambda x: x.new_zeros(len(z), x.shape[1]).index_copy(0, kept, x)
        )

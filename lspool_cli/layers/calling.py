"""What every layer is given, and what it returns."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.arrays import Index
from lspool_cli.local_sets.structure import Array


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


def to_indices(values: Array, like: Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=like.device)

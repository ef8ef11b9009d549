"""A small GCN that is trained on one graph and tested on another, to show how much of a task a coarse graph keeps."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.learning.ops import isolate_torch, seed_torch

# The usual settings for the two-layer GCN of Kipf and Welling (2017), with a wider layer and fewer epochs.
HIDDEN, DROPOUT, EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 64, 0.5, 100, 0.01, 5e-4
CHECK_EVERY = 5  # epochs


class Gcn(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, HIDDEN), nn.Linear(HIDDEN, classes)

    def forward(self, matrix: Tensor, smoothed: Tensor) -> Tensor:
        return matrix @ self.second(functional.dropout(self.first(smoothed).relu(), DROPOUT, self.training))


def measure_accuracy(small: Any, whole: Any, seed: int) -> float:
    """Trains on the `small` Data. Returns the test accuracy on the `whole` one, at the epoch that validates best there.

    In both, `x` holds floats, and `y` holds the classes' numbers.
    """
    with isolate_torch(), NO_WARNINGS:  # torch calls its sparse tensors beta
        seed_torch(seed)
        spread, centre = torch.std_mean(whole.x, 0)
        is_flag = ((whole.x == 0) | (whole.x == 1)).all(0) | (spread == 0)
        spread, centre = spread.masked_fill(is_flag, 1), centre.masked_fill(is_flag, 0)
        given, tested = (_prepare_inputs(data, (data.x - centre) / spread) for data in (small, whole))
        network, best = Gcn(whole.x.shape[1], int(whole.y.max()) + 1), (-1.0, 0.0)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for epoch in range(1, EPOCHS + 1):
            optimiser.zero_grad()
            functional.cross_entropy(network.train()(*given)[small.train_mask], small.y[small.train_mask]).backward()
            optimiser.step()
            if epoch % CHECK_EVERY == 0:
                with torch.no_grad():
                    is_right = (network.eval()(*tested).argmax(1) == whole.y).double()
                if (validation := float(is_right[whole.val_mask].mean())) > best[0]:
                    best = validation, float(is_right[whole.test_mask].mean())
        return best[1]


def _prepare_inputs(data: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the matrix by which `GCNConv` propagates, and its product with the features."""
    weight = None if data.edge_weight is None else data.edge_weight.abs()
    index, weight = gcn_norm(data.edge_index, weight, len(x))
    matrix = torch.sparse_coo_tensor(index.flip(0), weight.float(), (len(x), len(x)), check_invariants=True).coalesce()
    return matrix, matrix @ x

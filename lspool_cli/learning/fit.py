"""DiffPool without weights: fitted to one graph on its link and entropy losses."""

import numpy as np
import torch

from lspool_cli.core.arrays import Floats, Progress, divide
from lspool_cli.learning.layers import DiffPool
from lspool_cli.learning.ops import TorchOps, reproducibly
from lspool_cli.pooling.diffpool import SparseBatch, diffpool
from lspool_cli.pooling.topology import Topology

STEPS = 60
LEARNING_RATE = 0.01
ENTROPY_WEIGHT = 1.6  # against the logarithm of the link loss, whose own size varies with nodes per cluster


def fitted_shares(x: Floats, topology: Topology, clusters: int, seed: int, progress: Progress) -> Floats:
    """The nodes × clusters shares. `x` must tell the nodes apart, as the built-in signals do."""
    if clusters <= 1 or clusters == len(x):
        return np.eye(len(x)) if clusters == len(x) else np.ones((len(x), 1))
    with reproducibly():
        torch.manual_seed(seed)
        return _fitted(x, topology, clusters, progress)


def _fitted(x: Floats, topology: Topology, clusters: int, progress: Progress) -> Floats:
    features = torch.tensor(divide(x, np.sqrt((x**2).sum(axis=1, keepdims=True))), dtype=torch.float32)
    features[~features.any(1)] = torch.randn(int((~features.any(1)).sum()), x.shape[1])  # isolated nodes
    batch, layer = SparseBatch(TorchOps(features), topology), DiffPool(x.shape[1], clusters)
    optimiser = torch.optim.Adam(layer.parameters(), LEARNING_RATE, fused=True)
    for step in range(STEPS):
        result = diffpool(batch, features[:, :1], layer.assign(features, batch.convolved))
        optimiser.zero_grad()
        (result.link_loss.log() + ENTROPY_WEIGHT * step / STEPS * result.entropy_loss).sum().backward()
        optimiser.step()
        progress(step / STEPS)
    return result.s.detach().double().numpy()

"""Soft clusters without weights: one layer, fitted to one graph on its own losses."""

import numpy as np
import torch

from lspool_cli.core.arrays import Floats, Progress, divide
from lspool_cli.nn.architectures import SoftArchitecture
from lspool_cli.nn.learning.modules import TorchKit
from lspool_cli.nn.learning.ops import TorchOps, isolate_torch, seed_torch
from lspool_cli.nn.parts import SoftShape
from lspool_cli.nn.views import SparseView, Topology

STEPS = 60
LEARNING_RATE = 0.01


def fit_shares(
    method: SoftArchitecture, x: Floats, topology: Topology, clusters: int, seed: int, progress: Progress
) -> Floats:
    """Returns the nodes × clusters shares. `x` must tell the nodes apart, as the built-in signals do."""
    if clusters <= 1 or clusters == len(x):
        return np.eye(len(x)) if clusters == len(x) else np.ones((len(x), 1))
    with isolate_torch():
        seed_torch(seed)
        return _fit_layer(method, x, topology, clusters, progress)


def _fit_layer(method: SoftArchitecture, x: Floats, topology: Topology, clusters: int, progress: Progress) -> Floats:
    features = torch.tensor(divide(x, np.sqrt((x**2).sum(axis=1, keepdims=True))), dtype=torch.float32)
    features[~features.any(1)] = torch.randn(int((~features.any(1)).sum()), x.shape[1])  # isolated nodes
    view, parts = SparseView(TorchOps(features), topology), torch.nn.Module()
    layer = method.soft_layer(TorchKit(parts), SoftShape(x.shape[1], x.shape[1], clusters))
    optimiser = torch.optim.Adam(parts.parameters(), LEARNING_RATE, fused=True)
    for number in range(STEPS):
        s, step = layer.soften(features, features, view)
        optimiser.zero_grad()
        method.fitting_loss(step.losses, number, STEPS).sum().backward()
        optimiser.step()
        progress(number / STEPS)
    return s.detach().double().numpy()

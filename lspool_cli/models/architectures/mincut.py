"""MinCut pooling (Bianchi et al., 2020): an MLP gives the logits, and its losses relax the normalised cut."""

from functools import partial
from typing import ClassVar

import numpy as np

from lspool_cli.local_sets.soft import Loss, Reduced
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.views import WeightedView
from lspool_cli.models.architectures.soft import SoftArchitecture
from lspool_cli.models.layers import SoftLayer, SoftShape
from lspool_cli.models.network import Encoder, Kit

MLP_LAYERS = 2  # one hidden layer, as in the paper
LEAST = 1e-12  # keeps quotients and roots, and their gradients, finite in a graph without edges


def cut_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns −tr(SᵀAS) / tr(SᵀDS)."""
    volume = view.totals((view.degree * (reduced.s * reduced.s).sum(-1))[:, None])[:, 0]
    return -reduced.adjacency.diagonal(0, 1, 2).sum(-1) / volume.clip(LEAST)


def orthogonality_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns ‖SᵀS / ‖SᵀS‖ − I / √k‖, whose square is 2 − 2 tr(SᵀS) / (√k ‖SᵀS‖)."""
    gram = reduced.gram
    norm = (gram.shape[1] * (gram * gram).sum((1, 2))).clip(LEAST) ** 0.5
    return (2 - 2 * gram.diagonal(0, 1, 2).sum(-1) / norm).clip(LEAST) ** 0.5


def _compute_logits(assign: Encoder, x: Array, z: Array, view: WeightedView) -> Array:
    return assign(z, lambda rows: rows)


def _connect(view: WeightedView, reduced: Reduced) -> Array:
    """Returns D^−½ Â D^−½, where Â is SᵀAS without its diagonal and D holds its degrees."""
    adjacency = reduced.adjacency * view.ops.constant(1 - np.eye(reduced.s.shape[1]))
    scale = adjacency.sum(-1).clip(LEAST) ** -0.5
    return adjacency * scale[:, :, None] * scale[:, None, :]


class MinCutPooling(SoftArchitecture):
    family = "mincut"
    losses: ClassVar[dict[str, Loss]] = {"cut": cut_loss, "orthogonality": orthogonality_loss}

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        assign = Encoder(kit.at("assign"), shape.embedded, shape.hidden, MLP_LAYERS, 1, shape.clusters)
        return SoftLayer(partial(_compute_logits, assign), _connect, self.losses, shape.balance)

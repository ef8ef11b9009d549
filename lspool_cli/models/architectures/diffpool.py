"""DiffPool (Ying et al., 2018): a second GNN gives the logits, and the pooled adjacency is SᵀAS as it stands."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from lspool_cli.local_sets.soft import Loss, Reduced
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.views import WeightedView
from lspool_cli.models.architectures.soft import SoftArchitecture
from lspool_cli.models.config import Config
from lspool_cli.models.layers import SoftLayer, SoftShape
from lspool_cli.models.network import Encoder, Kit

FITTING_ENTROPY = 1.6  # in the end, against the logarithm of the link loss, whose size varies with nodes per cluster


def link_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns ‖A − SSᵀ‖ / √(‖A‖² + n), from ‖A − SSᵀ‖² = ‖A‖² − 2 tr(SᵀAS) + ‖SᵀS‖², which needs no n × n array."""
    square_norm, trace = view.square_norm / view.unit**2, reduced.adjacency.diagonal(0, 1, 2).sum(-1) / view.unit
    square_error = square_norm - 2 * trace + (reduced.gram * reduced.gram).sum((1, 2))
    return (square_error / (square_norm + view.size)).clip(1e-12) ** 0.5


def entropy_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns the mean entropy of the rows of S."""
    return view.totals(-(reduced.s * reduced.log_s).sum(-1)[:, None])[:, 0] / view.size


def _compute_logits(assign: Encoder, x: Array, z: Array, view: WeightedView) -> Array:
    return assign(x, view.convolve)


def _connect(view: WeightedView, reduced: Reduced) -> Array:
    return reduced.adjacency


class DiffPooling(SoftArchitecture):
    family = "diffpool"
    losses: ClassVar[dict[str, Loss]] = {"link": link_loss, "entropy": entropy_loss}
    config_keys = SoftArchitecture.config_keys | {"link_weight", "entropy_weight"}

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        assign = Encoder(kit.at("assign"), shape.inputs, shape.hidden, shape.layers, 1, shape.clusters)
        return SoftLayer(partial(_compute_logits, assign), _connect, self.losses, shape.balance)

    def loss_weight(self, loss: str, config: Config) -> float:
        return config.link_weight if loss == "link" else config.entropy_weight

    def fitting_loss(self, losses: Mapping[str, Array], step: int, steps: int) -> Array:
        return losses["link"].log() + FITTING_ENTROPY * step / steps * losses["entropy"]

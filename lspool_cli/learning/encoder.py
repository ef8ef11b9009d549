"""The small GNNs around the pooling layers. `models.forward` runs the same parameters without torch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lspool_cli.models.forward import NORM_EPSILON, Function, encode

LOGIT_SPREAD = 4.0  # narrower logits give nearly even shares, from which a few clusters win every node


class Norm(nn.Module):
    """Batch norm that also takes a batch of one row, or none."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        learning = self.training and len(x) > 1
        return functional.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, learning, eps=NORM_EPSILON
        )


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, relu: bool = True) -> None:
        super().__init__()
        self.linear, self.norm, self.relu = nn.Linear(inputs, outputs, bias=False), Norm(outputs), relu
        if not relu:
            nn.init.constant_(self.norm.weight, LOGIT_SPREAD)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.linear(x))
        return x.relu_() if self.relu else x


class Encoder(nn.ModuleList):
    """GIN layers, each with two dense steps, or GCN layers with one. With `logits`, the last has that width."""

    def __init__(self, inputs: int, hidden: int, layers: int, gin: bool, logits: int | None = None) -> None:
        super().__init__()
        for layer in range(layers):
            is_logits = logits is not None and layer == layers - 1
            first = Dense(hidden if layer else inputs, logits if logits and is_logits else hidden, not is_logits)
            self.append(nn.Sequential(first, Dense(hidden, hidden)) if gin else nn.Sequential(first))

    def forward(self, x: Tensor, propagate: Function) -> Tensor:
        return encode(self, propagate, x)

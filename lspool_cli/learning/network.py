"""The network of `models.network` as a torch module."""

import torch
from torch import nn

from lspool_cli.core.errors import UsageError
from lspool_cli.learning.device import ops_for
from lspool_cli.learning.parts import TorchKit
from lspool_cli.models.config import Config
from lspool_cli.models.model import Model
from lspool_cli.models.network import Inputs, Output, Shape, Stack


class Network(nn.Module):
    def __init__(self, config: Config, shape: Shape) -> None:
        super().__init__()
        self.architecture = Stack(TorchKit(self), config, shape)

    @classmethod
    def of(cls, model: Model) -> "Network":
        """Loads a trained model into torch, ready for evaluation."""
        if not isinstance(model, Model):
            raise UsageError(f"expected a Model, as load_model gives, got {type(model).__name__}")
        network = cls(model.config, model.shape)
        network.load_state_dict({name: torch.tensor(values) for name, values in model.tensors.items()})
        return network.eval()

    def forward(self, inputs: Inputs) -> Output:
        return self.architecture(ops_for(inputs.x), inputs)

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

"""The network and its parts as torch modules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.errors import UsageError
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.nn.config import Config
from lspool_cli.nn.group_network import GroupNetwork, Judgement
from lspool_cli.nn.learning.device import ops_for
from lspool_cli.nn.lspool import Vectors
from lspool_cli.nn.model import Model
from lspool_cli.nn.network import Inputs, Output, Stack
from lspool_cli.nn.pairs import PairInputs
from lspool_cli.nn.parts import NORM_EPSILON, Dimensions, Step
from lspool_cli.nn.soft import LOGIT_SPREAD
from lspool_cli.nn.views import SetView, Topology

Module = TypeVar("Module", bound=nn.Module)


class Norm(nn.Module):
    """Batch norm that also takes a batch of one row, or none."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int, gain: float = 1.0, epsilon: float = NORM_EPSILON) -> None:
        super().__init__()
        self.gain, self.epsilon = gain, epsilon
        self.weight, self.bias = nn.Parameter(torch.empty(width)), nn.Parameter(torch.empty(width))
        self.register_buffer("running_mean", torch.empty(width))
        self.register_buffer("running_var", torch.empty(width))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for values, start in ((self.weight, self.gain), (self.bias, 0), (self.running_mean, 0), (self.running_var, 1)):
            nn.init.constant_(values, start)

    def forward(self, x: Tensor) -> Tensor:
        learning = self.training and len(x) > 1
        return functional.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, learning, eps=self.epsilon
        )


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, logits: bool) -> None:
        super().__init__()
        self.linear, self.logits = nn.Linear(inputs, outputs, bias=False), logits
        self.norm = Norm(outputs, LOGIT_SPREAD if logits else 1.0)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.linear(x))
        return x if self.logits else x.relu_()


class ScoreVectors(nn.Module):
    """The parameters of LSPool's score."""

    def __init__(self, width: int, edge_width: int) -> None:
        super().__init__()
        self.w1, self.w2 = nn.Parameter(torch.empty(width)), nn.Parameter(torch.empty(width))
        self.w3 = nn.Parameter(torch.empty(edge_width)) if edge_width else None
        self.w = nn.Parameter(torch.empty(3 if edge_width else 2))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Makes scores start positive and rise with a node's activity, so that the most active nodes are kept."""
        for vector in (self.w1, self.w2):
            nn.init.uniform_(vector, 0, 2 / max(len(vector), 1))
        if self.w3 is not None:
            nn.init.uniform_(self.w3, -0.1, 0.1)
        nn.init.uniform_(self.w, 0.4, 0.6)

    def vectors(self) -> Vectors:
        return Vectors(self.w1, self.w2, self.w3, self.w)


@dataclass(frozen=True)
class TorchKit:
    """Makes new parts, and mounts each at its place below `root`."""

    root: nn.Module
    place: tuple[str | int, ...] = ()

    def at(self, *place: str | int) -> Self:
        return replace(self, place=self.place + place)

    def block(self, widths: Sequence[int], logits: bool) -> nn.Module:
        return self._mount(nn.Sequential(*(Dense(*pair, logits) for pair in pairwise(widths))))

    def linear(self, inputs: int, outputs: int) -> nn.Module:
        return self._mount(nn.Linear(inputs, outputs))

    def norm(self, width: int, epsilon: float = NORM_EPSILON) -> nn.Module:
        return self._mount(Norm(width, epsilon=epsilon))

    def dropout(self, share: float) -> nn.Module:
        return self._mount(nn.Dropout(share))

    def vectors(self, width: int, edge_width: int) -> Callable[[], Vectors]:
        return self._mount(ScoreVectors(width, edge_width)).vectors

    def pyg_layer(self, name: str, width: int, size: float) -> Any:
        return self._mount(PygLayer(name, width, size))

    def _mount(self, part: Module) -> Module:
        holder = self.root
        *above, name = map(str, self.place)
        for step in above:
            if not hasattr(holder, step):
                holder.add_module(step, nn.Sequential())  # which can be indexed, and prints its members' names
            holder = holder.get_submodule(step)
        holder.add_module(name, part)
        return part


class PygLayer(nn.Module):
    """A pooling layer of PyTorch Geometric as a layer of lspool's network."""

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


class Network(nn.Module):
    def __init__(self, config: Config, shape: Dimensions) -> None:
        super().__init__()
        self.architecture: Any = (GroupNetwork if shape.head == "groups" else Stack)(TorchKit(self), config, shape)

    @classmethod
    def of(cls, model: Model) -> "Network":
        """Loads a trained model into torch, ready for evaluation."""
        if not isinstance(model, Model):
            raise UsageError(f"expected a Model, as load_model gives, got {type(model).__name__}")
        network = cls(model.config, model.shape)
        network.load_state_dict({name: torch.tensor(values) for name, values in model.tensors.items()})
        return network.eval()

    def forward(self, inputs: Inputs | PairInputs) -> Output | Judgement:
        return self.architecture(ops_for(inputs.x), inputs)

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

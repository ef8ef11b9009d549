"""A model in torch: a stack of levels, each an encoder and a pooling layer, and a head that only training uses."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lspool_cli.learning.baselines import NoPool, PygPool
from lspool_cli.learning.encoder import Encoder, Norm
from lspool_cli.learning.layers import DiffPool, LSPool, LSPoolCover
from lspool_cli.learning.ops import TorchOps
from lspool_cli.learning.views import SetView, Step, View
from lspool_cli.models.config import Config
from lspool_cli.models.model import Model
from lspool_cli.pooling.diffpool import SparseBatch
from lspool_cli.pooling.select import Keep
from lspool_cli.pooling.topology import Topology


class Output(NamedTuple):
    prediction: Tensor | None
    penalty: Tensor  # DiffPool's weighted losses, for each graph


class Level(nn.Module):
    def __init__(self, config: Config, number: int, inputs: int, edge_dim: int) -> None:
        super().__init__()
        method, layers = config.method, config.coarse_layers if number else config.layers
        self.encoder = Encoder(inputs, config.hidden, layers, gin=method != "diffpool")
        self.pool: Any
        if method == "diffpool":
            self.pool = DiffPool(inputs, config.clusters[number], config.hidden, layers)
        elif method in ("lspool", "lspool-cover"):
            self.pool = (LSPool if method == "lspool" else LSPoolCover)(
                config.hidden, config.ratio, edge_dim, config.nodes
            )
            self.pool.keep = Keep(self.pool.keep.ratio, config.nodes, config.levels - number)
        elif method == "none":
            self.pool = NoPool()
        else:
            self.pool = PygPool(method, config.hidden, config.nodes or min(float(config.ratio or 0.5), 1 - 1e-7))


class Network(nn.Module):
    """`head` is "graph" for a value per graph, "node" for one per node, "rebuild" for the features, or "none"."""

    def __init__(self, config: Config, widths: tuple[int, int], head: str, outputs: int) -> None:
        super().__init__()
        self.config, self.kind, hidden, gin = config, head, config.hidden, config.method != "diffpool"
        self.levels = nn.ModuleList(Level(config, n, *((hidden, 1) if n else widths)) for n in range(config.levels))
        if head == "none":
            return
        self.top = Encoder(hidden, hidden, config.coarse_layers, gin)
        if head == "graph":
            width = hidden if config.readout == "last" else 2 * (widths[0] + hidden * (config.levels + 1))
            first = [] if config.readout == "last" else [Norm(width)]
            last = [nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(config.dropout), nn.Linear(hidden, outputs)]
            self.head = nn.Sequential(*first, *last)
        else:  # a rebuild sees the pooled graph alone; a node's target may also use the level's own features
            width = hidden if head == "rebuild" else 2 * hidden
            self.decoders = nn.ModuleList(Encoder(width, hidden, 1, gin) for _ in self.levels)
            self.head = nn.Sequential(
                nn.Dropout(0 if head == "rebuild" else config.dropout), nn.Linear(hidden, outputs)
            )

    @classmethod
    def of(cls, model: Model) -> "Network":
        """A trained model in torch, ready for evaluation."""
        objective = model.card["objective"]
        network = cls(model.config, model.schema.widths, objective["head"], objective["outputs"])
        network.load_state_dict({name: torch.tensor(values) for name, values in model.tensors.items()})
        return network.eval()

    def forward(self, x: Tensor, topology: Topology, edge_mean: Tensor | None) -> Output:
        ops, config = TorchOps(x), self.config
        view: View = SparseBatch(ops, topology) if config.method == "diffpool" else SetView(ops, topology, edge_mean)
        seen: list[tuple[Tensor, View]] = [(x, view)]
        steps: list[Step] = []
        penalty = x.new_zeros(len(view.sizes))
        level: Any
        for level in self.levels:
            z = level.encoder(x, view.convolved)
            seen.append((z, view))
            steps.append(step := level.pool.step(x, z, view))
            x, view = step.x, step.view
            if step.link_loss is not None:
                penalty = penalty + config.link_weight * step.link_loss + config.entropy_weight * step.entropy_loss
        if self.kind == "none":
            return Output(None, penalty)

        x = self.top(x, view.convolved)
        if self.kind == "graph":
            if config.readout == "last":
                return Output(self.head(_readout(x, view)[1]), penalty)
            return Output(
                self.head(torch.cat([part for pair in [*seen, (x, view)] for part in _readout(*pair)], 1)), penalty
            )
        for decoder, step, (z, view) in reversed(list(zip(self.decoders, steps, seen[1:], strict=True))):
            x = decoder(step.unpool(x) if self.kind == "rebuild" else torch.cat([step.unpool(x), z], 1), view.convolved)
        return Output(self.head(x), penalty)


def _readout(x: Tensor, view: View) -> tuple[Tensor, Tensor]:
    """Each graph's sum and mean."""
    total = view.ops.product(view.members, x)
    return total, total / view.ops.constant(np.maximum(view.sizes, 1)[:, None])

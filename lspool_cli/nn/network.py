"""The network, described once: a stack of levels, each an encoder and a pooling layer, and a head.

A part's place in the description is the name of its tensors.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lspool_cli.nn.architectures import ARCHITECTURES, Architecture
from lspool_cli.nn.config import Config
from lspool_cli.nn.landmarks import LandmarkLayer
from lspool_cli.nn.lspool import Scores
from lspool_cli.nn.ops import Array, Ops
from lspool_cli.nn.parts import Dimensions, Encoder, Function, Kit, Layer, SageEncoder, Step
from lspool_cli.nn.tallies import count_tallies
from lspool_cli.nn.views import Topology, View


class Inputs(NamedTuple):
    x: Array
    topology: Topology
    edge_mean: Array | None
    tallies: Array | None = None  # of each graph or node, for the direct path


class Output(NamedTuple):
    prediction: Array | None
    embedding: Array | None  # what the head's last linear map is given
    penalty: Array | None  # the method's weighted losses, for each graph
    encoded: Array | None = None  # the nodes' features before the first pooling
    scores: Scores | None = None  # LSPool's, at that pooling


class LevelParts(NamedTuple):
    """The parts that make one level."""

    encoder: Encoder | SageEncoder
    pool: Layer


class Stack:
    def __init__(self, kit: Kit, config: Config, shape: Dimensions) -> None:
        self.config, self.shape, hidden = config, shape, config.hidden
        self.method: Architecture = ARCHITECTURES[config.method]
        self.tiers = []

        def make_encoder(place: Kit, inputs: int, layers: int) -> Encoder | SageEncoder:
            if shape.weighs_self:
                return SageEncoder(place, inputs, hidden, layers, config.dropout, sums=bool(config.landmarks))
            return Encoder(place, inputs, hidden, layers, self.method.dense_steps)

        for number in range(config.levels):
            inputs, edge_width = (hidden, 1) if number else (shape.features, shape.edge_features)
            encoder = make_encoder(kit.at("levels", number, "encoder"), inputs, config.depth(number))
            pool = self.method.layer(kit.at("levels", number, "pool"), config, number, inputs, edge_width)
            self.tiers.append(LevelParts(encoder, pool))
        if shape.head == "none":
            return
        self.top = make_encoder(kit.at("top"), hidden, config.coarse_layers)
        if shape.head == "graph":
            self._build_graph_head(kit)
        else:  # a rebuild sees the pooled graph alone; a node's target may also use the level's own features
            width = hidden if shape.head == "rebuild" else 2 * hidden
            needs_dropout = shape.head == "node" and not shape.weighs_self  # a SageEncoder has its own
            self.decoders = [make_encoder(kit.at("decoders", n), width, 1) for n in range(config.levels)]
            self.dropout = kit.at("head", 0).dropout(config.dropout if needs_dropout else 0.0)
            self.last = kit.at("head", 1).linear(hidden, shape.outputs)
        if config.landmarks:
            self.landmarks = LandmarkLayer(kit.at("landmarks"), shape.features, config.landmarks)
            self.far = kit.at("far", 0).linear(self.landmarks.width, hidden)
            self.far_last = kit.at("far", 1).linear(hidden + self.landmarks.width, shape.outputs)
        if shape.direct:
            width = count_tallies(shape)
            self.direct = (
                kit.at("direct", 0).norm(width, shape.tally_epsilon),
                kit.at("direct", 1).linear(width, shape.outputs),
            )

    def _build_graph_head(self, kit: Kit) -> None:
        config, shape = self.config, self.shape
        width = (
            config.hidden if config.readout == "last" else 2 * (shape.features + config.hidden * (config.levels + 1))
        )
        self.first = [] if config.readout == "last" else [kit.at("head", 0).norm(width, shape.tally_epsilon)]
        place = len(self.first)
        self.first.append(kit.at("head", place).linear(width, config.hidden))
        self.dropout = kit.at("head", place + 2).dropout(config.dropout)  # the ReLU before it has a place too
        self.last = kit.at("head", place + 3).linear(config.hidden, shape.outputs)

    def __call__(self, ops: Ops, inputs: Inputs) -> Output:
        x, view = inputs.x, self.method.view(ops, inputs.topology, inputs.edge_mean)
        seen, steps = [(x, view)], []
        for tier in self.tiers:
            seen.append((z := tier.encoder(x, view), view))
            steps.append(step := tier.pool(x, z, view))
            x, view = step.x, step.view
        terms = [self.method.loss_weight(name, self.config) * loss for s in steps for name, loss in s.losses.items()]
        penalty = sum(terms[1:], terms[0]) if terms else None
        if self.shape.head == "none":
            return Output(None, None, penalty)

        x = self.top(x, view)
        embedding = (
            self._embed_graphs([*seen, (x, view)]) if self.shape.head == "graph" else self._embed_nodes(x, steps, seen)
        )
        prediction = self.last(self.dropout(embedding))
        if self.config.landmarks:
            far = self.landmarks(ops, inputs.x, inputs.topology, [step.partition for step in steps])
            far = ops.library.concatenate([far, ops.relu(self.far(far))], 1)
            far = _read_out(far, seen[0][1])[1] if self.shape.head == "graph" else far
            prediction, embedding = prediction + self.far_last(far), ops.library.concatenate([embedding, far], 1)
        if share := self.shape.direct:
            prediction = (1 - share) * prediction + share * _apply_in_order(self.direct, inputs.tallies)
        return Output(prediction, embedding, penalty, seen[1][0], steps[0].scores)

    def _embed_graphs(self, seen: list[tuple[Array, View]]) -> Array:
        if self.config.readout == "last":
            summary = _read_out(*seen[-1])[1]
        else:
            summary = seen[0][1].ops.library.concatenate([part for pair in seen for part in _read_out(*pair)], 1)
        return seen[0][1].ops.relu(_apply_in_order(self.first, summary))

    def _embed_nodes(self, x: Array, steps: list[Step], seen: list[tuple[Array, View]]) -> Array:
        for decoder, step, (z, view) in reversed(list(zip(self.decoders, steps, seen[1:], strict=True))):
            x = step.unpool(x)
            x = decoder(x if self.shape.head == "rebuild" else view.ops.library.concatenate([x, z], 1), view)
        return x


def _apply_in_order(parts: Sequence[Function], x: Array) -> Array:
    for part in parts:
        x = part(x)
    return x


def _read_out(x: Array, view: View) -> tuple[Array, Array]:
    """Returns the sum and the mean of each graph's rows."""
    total = view.totals(x)
    return total, total / view.size[:, None]

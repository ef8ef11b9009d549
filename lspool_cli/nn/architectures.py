"""What the network of each method is made of: its pooling layer, its losses, and its depth.

Unless the settings give the depth and the landmarks, both follow how long the graphs are.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import ClassVar

import numpy as np
import scipy

from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import link_nodes
from lspool_cli.nn.config import Config
from lspool_cli.nn.ops import Array, Ops
from lspool_cli.nn.parts import Encoder, Kit, Layer, LocalSetLayer, SoftLayer, SoftShape, Step
from lspool_cli.nn.soft import Loss, Reduced, check_size
from lspool_cli.nn.views import SetView, SparseView, Topology, View, WeightedView
from lspool_cli.options.kinds import exact_ratio

TRAINING_RATIO = 0.25  # as in DiffPool's paper

FITTING_ENTROPY = 1.6  # in the end, against the logarithm of the link loss, whose size varies with nodes per cluster

MLP_LAYERS = 2  # one hidden layer, as in the paper
LEAST = 1e-12  # keeps quotients and roots, and their gradients, finite in a graph without edges

LEVELS, DEEPEST = 2, 16
LANDMARKS = 4
# In hops to the farthest node. Two levels see about 8 hops, and a graph's readout sees that far in both directions.
LONG = {"node": 12, "graph": 16}
SMALL_WORLD = 1.5  # times log₂ of the size: a graph that is no longer than this has a few long chains at most
TOP_NODES = 16  # the layers of the last level span a graph of this size
SAMPLES = 5


class Architecture:
    covers = False  # whether its layer selects by the cover, and so makes disjoint clusters
    dense_steps = 2  # after each propagation in its encoders: GIN takes two, and GCN one
    scores_nodes = False  # with LSPool's vectors, which take edge features and can be written by hand
    losses: ClassVar[dict[str, Loss]] = {}  # of its pooling layer; without labels they are the whole objective
    config_keys: frozenset[str] = frozenset()  # the training settings that it reads and other methods may not

    def settle_sizes(self, config: Config, graph: Graph) -> Config:
        """Returns the configuration with the size of each level settled, for training on this data."""
        return replace(config, clusters=(), ratio=None if config.nodes else config.ratio or 0.5)

    def view(self, ops: Ops, topology: Topology, edge_mean: Array | None) -> View:
        """Returns the input graphs as this method's network sees them."""
        return SetView(ops, topology, edge_mean)

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        """Makes the pooling layer of a level, counted from 0, whose nodes and edges come in with these widths."""
        raise NotImplementedError

    def loss_weight(self, loss: str, config: Config) -> float:
        return 1.0


class LocalSets(Architecture):
    scores_nodes = True

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> LocalSetLayer:
        return LocalSetLayer(kit.vectors(config.hidden, edge_width), config.keep(number), self.covers)


class LocalSetCover(LocalSets):
    covers = True
    config_keys = frozenset({"landmarks"})


class SoftArchitecture(Architecture):
    dense_steps = 1
    config_keys = frozenset({"clusters", "balance"})

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        raise NotImplementedError

    def fitting_loss(self, losses: Mapping[str, Array], step: int, steps: int) -> Array:
        """Returns the loss that a fit to one graph minimises."""
        return sum(losses.values())

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> SoftLayer:
        hidden, clusters = config.hidden, config.clusters[number]
        return self.soft_layer(kit, SoftShape(inputs, hidden, clusters, hidden, config.depth(number), config.balance))

    def settle_sizes(self, config: Config, graph: Graph) -> Config:
        """Derives the cluster counts from the mean graph size, unless they are given."""
        if not config.clusters:
            config = config if config.ratio or config.nodes else replace(config, ratio=TRAINING_RATIO)
            size, counts = Fraction(graph.node_count, graph.graph_count), []
            for level in range(config.levels):
                by_count = config.keep(level).counts(np.array([math.ceil(size)]))[0]
                counts.append(max(1, math.ceil(exact_ratio(config.ratio) * size) if config.ratio else int(by_count)))
                size = Fraction(counts[-1])
            config = replace(config, clusters=tuple(counts))
        check_size(int(graph.sizes.max()), config.clusters[0])
        return config

    def view(self, ops: Ops, topology: Topology, edge_mean: Array | None) -> SparseView:
        return SparseView(ops, topology)


def link_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns ‖A − SSᵀ‖ / √(‖A‖² + n), from ‖A − SSᵀ‖² = ‖A‖² − 2 tr(SᵀAS) + ‖SᵀS‖², which needs no n × n array."""
    square_norm, trace = view.square_norm / view.unit**2, reduced.adjacency.diagonal(0, 1, 2).sum(-1) / view.unit
    square_error = square_norm - 2 * trace + (reduced.gram * reduced.gram).sum((1, 2))
    return (square_error / (square_norm + view.size)).clip(1e-12) ** 0.5


def entropy_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns the mean entropy of the rows of S."""
    return view.totals(-(reduced.s * reduced.log_s).sum(-1)[:, None])[:, 0] / view.size


def _assign_by_gnn(assign: Encoder, x: Array, z: Array, view: WeightedView) -> Array:
    return assign(x, view)


def _keep_adjacency(view: WeightedView, reduced: Reduced) -> Array:
    return reduced.adjacency


class DiffPooling(SoftArchitecture):
    """Ying et al. (2018): a second GNN gives the logits, and the pooled adjacency is SᵀAS as it stands."""

    losses: ClassVar[dict[str, Loss]] = {"link": link_loss, "entropy": entropy_loss}
    config_keys = SoftArchitecture.config_keys | {"link_weight", "entropy_weight"}

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        assign = Encoder(kit.at("assign"), shape.inputs, shape.hidden, shape.layers, 1, shape.clusters)
        return SoftLayer(partial(_assign_by_gnn, assign), _keep_adjacency, self.losses, shape.balance)

    def loss_weight(self, loss: str, config: Config) -> float:
        return config.link_weight if loss == "link" else config.entropy_weight

    def fitting_loss(self, losses: Mapping[str, Array], step: int, steps: int) -> Array:
        return losses["link"].log() + FITTING_ENTROPY * step / steps * losses["entropy"]


def cut_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns −tr(SᵀAS) / tr(SᵀDS)."""
    volume = view.totals((view.degree * (reduced.s * reduced.s).sum(-1))[:, None])[:, 0]
    return -reduced.adjacency.diagonal(0, 1, 2).sum(-1) / volume.clip(LEAST)


def orthogonality_loss(view: WeightedView, reduced: Reduced) -> Array:
    """Returns ‖SᵀS / ‖SᵀS‖ − I / √k‖, whose square is 2 − 2 tr(SᵀS) / (√k ‖SᵀS‖)."""
    gram = reduced.gram
    norm = (gram.shape[1] * (gram * gram).sum((1, 2))).clip(LEAST) ** 0.5
    return (2 - 2 * gram.diagonal(0, 1, 2).sum(-1) / norm).clip(LEAST) ** 0.5


def _assign_by_mlp(assign: Encoder, x: Array, z: Array, view: WeightedView) -> Array:
    return assign(z, None)


def _normalise_adjacency(view: WeightedView, reduced: Reduced) -> Array:
    """Returns D^−½ Â D^−½, where Â is SᵀAS without its diagonal and D holds its degrees."""
    adjacency = reduced.adjacency * view.ops.constant(1 - np.eye(reduced.s.shape[1]))
    scale = adjacency.sum(-1).clip(LEAST) ** -0.5
    return adjacency * scale[:, :, None] * scale[:, None, :]


class MinCutPooling(SoftArchitecture):
    """Bianchi et al. (2020): an MLP gives the logits, and its losses relax the normalised cut."""

    losses: ClassVar[dict[str, Loss]] = {"cut": cut_loss, "orthogonality": orthogonality_loss}

    def soft_layer(self, kit: Kit, shape: SoftShape) -> SoftLayer:
        assign = Encoder(kit.at("assign"), shape.embedded, shape.hidden, MLP_LAYERS, 1, shape.clusters)
        return SoftLayer(partial(_assign_by_mlp, assign), _normalise_adjacency, self.losses, shape.balance)


def _skip_pooling(x: Array, z: Array, view: View) -> Step:
    return Step(z, view, lambda rows: rows)


class Unpooled(Architecture):
    """The same network without pooling, as a baseline that shows what pooling adds."""

    config_keys = frozenset({"landmarks"})

    def settle_sizes(self, config: Config, graph: Graph) -> Config:
        return replace(config, clusters=(), ratio=None, nodes=None)

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        return _skip_pooling


class PygPooling(Architecture):
    """A pooling layer of PyTorch Geometric, as a baseline in the same network."""

    def __init__(self, pyg_name: str) -> None:
        self.pyg_name = pyg_name

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> Layer:
        size = config.nodes or min(config.ratio or 1, 1 - 1e-7)  # PyG takes a float below 1 as a ratio
        return kit.pyg_layer(self.pyg_name, config.hidden, size)


ARCHITECTURES = {  # by the method's name in `options.choices`
    "lspool-cover": LocalSetCover(),
    "lspool": LocalSets(),
    "diffpool": DiffPooling(),
    "mincut": MinCutPooling(),
    "none": Unpooled(),
    "topk": PygPooling("TopKPooling"),
    "sag": PygPooling("SAGPooling"),
    "asap": PygPooling("ASAPooling"),
}


def settle_config(config: Config, graph: Graph, head: str) -> Config:
    """Returns the configuration with its levels, landmarks and sizes settled, for training this head on this data."""
    if head == "groups":
        return replace(config, levels=1, landmarks=0)
    method = ARCHITECTURES[config.method]
    is_open = "landmarks" in method.config_keys and (not config.levels or config.landmarks is None)
    is_long = is_open and head in LONG and _is_long(graph, LONG[head])
    levels = config.levels or (_count_levels(config, graph) if is_long and method.covers else LEVELS)
    landmarks = LANDMARKS * is_long if config.landmarks is None else config.landmarks
    has_landmarks = "landmarks" in method.config_keys and head in LONG
    return method.settle_sizes(replace(config, levels=levels, landmarks=landmarks if has_landmarks else 0), graph)


def _is_long(graph: Graph, least: int) -> bool:
    """Whether the farthest node is far from a typical node of a typical graph."""
    starts, sizes = graph.node_offsets[:-1][graph.sizes > 0], graph.sizes[graph.sizes > 0]
    if not len(sizes):
        return False
    adjacency, random, farthest = link_nodes(graph), np.random.default_rng(0), []
    for _ in range(SAMPLES):
        origins = starts + random.integers(sizes)
        hops = scipy.sparse.csgraph.dijkstra(adjacency, indices=origins, unweighted=True, min_only=True)
        farthest.append(np.maximum.reduceat(np.nan_to_num(hops, posinf=0), starts))
    return bool(np.median(farthest) >= max(least, SMALL_WORLD * math.log2(np.median(sizes))))


def _count_levels(config: Config, graph: Graph) -> int:
    """Counts the levels that bring nine graphs in ten down to `TOP_NODES`, or to the count that was asked for."""
    if config.ratio == 1:
        return LEVELS
    size = max(np.quantile(graph.sizes, 0.9), 1)
    levels = math.ceil(math.log((config.nodes or TOP_NODES) / size, config.ratio or 0.5))
    return min(max(levels, LEVELS), DEEPEST)

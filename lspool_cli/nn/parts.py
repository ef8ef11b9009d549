"""The parts that a network is made of: encoders and pooling layers, whose weights a `Kit` supplies.

`FrozenKit` reads the weights from a model's tensors and runs in NumPy; `learning.modules` makes torch modules.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from lspool_cli.core.arrays import Floats
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.quotas import Keep
from lspool_cli.nn.lspool import Pooled, Scores, Vectors, lssmp, pool_layer
from lspool_cli.nn.ops import NUMPY, Array
from lspool_cli.nn.soft import Loss, Reduced, balance_logits, reduce
from lspool_cli.nn.views import DenseView, SetView, View, WeightedView

NORM_EPSILON = 1e-5  # torch's default
Function = Callable[[Array], Array]


class Kit(Protocol):
    def at(self, *place: str | int) -> Self:
        """Returns the kit for the parts below this place."""

    def block(self, widths: Sequence[int], logits: bool) -> Function:
        """Makes a linear map and batch norm from each width to the next, with ReLU unless the result is logits."""

    def linear(self, inputs: int, outputs: int) -> Function: ...

    def norm(self, width: int, epsilon: float = NORM_EPSILON) -> Function: ...

    def dropout(self, share: float) -> Function: ...

    def vectors(self, width: int, edge_width: int) -> Callable[[], Vectors]:
        """Makes the vectors of LSPool's score."""

    def pyg_layer(self, name: str, width: int, size: float) -> Any:
        """Makes the pooling layer of PyTorch Geometric that has this name."""


class Encoder:
    """A GNN whose layers propagate, and then take `steps` dense steps. With `logits`, the last has that width."""

    def __init__(self, kit: Kit, inputs: int, hidden: int, layers: int, steps: int, logits: int | None = None) -> None:
        self.blocks = []
        for layer in range(layers):
            last = logits if layer == layers - 1 else None
            widths = [hidden if layer else inputs, *([last] if last else [hidden] * steps)]
            self.blocks.append(kit.at(layer).block(widths, logits=last is not None))

    def __call__(self, x: Array, view: View | None) -> Array:
        """Without a view, nothing propagates."""
        for block in self.blocks:
            x = block(view.convolve(x) if view else x)
        return x


class SageEncoder:
    """A GNN that weighs each node apart from the mean around it, as GraphSAGE does, for where neighbours differ.

    With `sums`, the sum takes the mean's place. Means are alike along an unmarked road, so its scores would all tie,
    and rounding would choose the clusters through which the search for landmarks runs.
    """

    def __init__(self, kit: Kit, inputs: int, hidden: int, layers: int, dropout: float, sums: bool) -> None:
        self.sums = sums
        self.blocks = [kit.at(n).block([2 * (hidden if n else inputs), hidden], logits=False) for n in range(layers)]
        self.dropout = kit.at("dropout").dropout(dropout)

    def __call__(self, x: Array, view: View) -> Array:
        propagate = view.convolve if self.sums else view.average
        for block in self.blocks:
            x = self.dropout(block(view.ops.library.concatenate([x, propagate(x)], 1)))
        return x


class Step(NamedTuple):
    """What a pooling layer hands to the next level."""

    x: Array
    view: View
    unpool: Function
    losses: Mapping[str, Array] = {}  # by name, with a value for each graph
    partition: Partition | None = None  # where the clusters are disjoint
    scores: Scores | None = None  # LSPool's, of the nodes that went in


class Layer(Protocol):
    def __call__(self, x: Array, z: Array, view: Any) -> Step:
        """Pools z, which the level's encoder made of x. The view is of the kind that the layer's method makes."""


class Dimensions(NamedTuple):
    """The network's widths and its kind of head, which follow from the data."""

    features: int
    edge_features: int
    head: str  # "graph" or "node" for a value for each, "groups", "rebuild" for the features, or "none"
    outputs: int
    direct: float = 0.0  # the direct path's share of the output
    neighbours: bool = False  # whether the tallies include the neighbours': for a graph's quantity, from format 3
    dampings: tuple[float, ...] = ()  # the powers of the size by which further copies of those sums are divided
    sees_whole_graph: bool = False  # whether a node sees its graph's mean: for groups with many example graphs
    weighs_self: bool = False  # whether a node is weighed apart from its neighbours: for node classes, from format 4

    @property
    def tally_epsilon(self) -> float:
        """What is added to the variance of a graph's sums before they are standardised.

        A quantity has no bounds, so a count that is nearly always 0 in training must not be magnified.
        """
        return 1.0 if self.neighbours else NORM_EPSILON


@dataclass(frozen=True)
class LocalSetLayer:
    vectors: Callable[[], Vectors]
    keep: Keep
    cover: bool

    def scores(self, z: Array, view: SetView) -> Scores:
        return lssmp(view.ops, z, view.topology.adjacency, view.edge_mean, self.vectors())

    def pool(self, z: Array, view: SetView) -> Pooled:
        return pool_layer(view.ops, z, view.topology, self.scores(z, view), self.keep, self.cover)

    def __call__(self, x: Array, z: Array, view: SetView) -> Step:
        pooled, ops = self.pool(z, view), view.ops
        coarse = SetView(ops, pooled.topology, ops.constant(pooled.topology.mean_weight()))
        partition = None if pooled.cluster is None else Partition(pooled.cluster, pooled.selection.centres)
        return Step(
            pooled.x, coarse, lambda x: ops.product(pooled.shares(), x), partition=partition, scores=pooled.scores
        )


class SoftShape(NamedTuple):
    inputs: int  # the width of x
    embedded: int  # the width of z
    clusters: int
    hidden: int = 64  # of the network that gives the logits
    layers: int = 2
    balance: bool = False


class Softened(NamedTuple):
    s: Array  # nodes × k
    step: Step


@dataclass(frozen=True)
class SoftLayer:
    """A method with soft clusters is its logits, its pooled adjacency and its losses."""

    logits: Callable[[Array, Array, WeightedView], Array]  # from x, z and the view
    connect: Callable[[WeightedView, Reduced], Array]  # the pooled adjacency
    losses: Mapping[str, Loss]
    balance: bool

    def soften(self, x: Array, z: Array, view: WeightedView) -> Softened:
        logits = self.logits(x, z, view)
        reduced = reduce(view, z, balance_logits(view, logits) if self.balance else logits)
        losses = {name: loss(view, reduced) for name, loss in self.losses.items()}
        coarse = DenseView(view, reduced.s, self.connect(view, reduced))
        return Softened(reduced.s, Step(reduced.x, coarse, partial(view.lift, reduced.s), losses))

    def __call__(self, x: Array, z: Array, view: WeightedView) -> Step:
        return self.soften(x, z, view).step


@dataclass(frozen=True)
class FrozenKit:
    """Makes the parts from a model's tensors. It raises KeyError or ValueError where they do not fit the network."""

    tensors: Mapping[str, np.ndarray]
    precision: type[np.floating] = np.float64
    place: tuple[str | int, ...] = ()

    def at(self, *place: str | int) -> Self:
        return replace(self, place=self.place + place)

    def block(self, widths: Sequence[int], logits: bool) -> Function:
        maps = []
        for step, (inputs, outputs) in enumerate(pairwise(widths)):
            gain, shift = self.at(step, "norm")._fold_norm(outputs)
            maps.append((self.at(step, "linear")._get_tensor("weight", outputs, inputs).T * gain, shift))
        return partial(_run_block, maps, logits)

    def linear(self, inputs: int, outputs: int) -> Function:
        weight, bias = self._get_tensor("weight", outputs, inputs), self._get_tensor("bias", outputs)
        return lambda x: x @ weight.T + bias

    def norm(self, width: int, epsilon: float = NORM_EPSILON) -> Function:
        gain, shift = self._fold_norm(width, epsilon)
        return lambda x: x * gain + shift

    def dropout(self, share: float) -> Function:
        return lambda x: x

    def vectors(self, width: int, edge_width: int) -> Callable[[], Vectors]:
        w3 = self._get_tensor("w3", edge_width) if edge_width else None
        w = self._get_tensor("w", 3 if edge_width else 2)
        return partial(Vectors, self._get_tensor("w1", width), self._get_tensor("w2", width), w3, w)

    def pyg_layer(self, name: str, width: int, size: float) -> Any:
        raise ValueError("this part runs in torch alone")

    def _fold_norm(self, width: int, epsilon: float = NORM_EPSILON) -> tuple[Floats, Floats]:
        gain, bias, mean, variance = (
            self._get_tensor(n, width) for n in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + epsilon)
        return gain, bias - mean * gain

    def _get_tensor(self, name: str, *shape: int) -> Floats:
        values = self.tensors[".".join(map(str, (*self.place, name)))]
        if values.shape != shape:
            raise ValueError(f"expected {name} of shape {shape}, got {values.shape}")
        return values.astype(self.precision)


def _run_block(maps: Sequence[tuple[Floats, Floats]], logits: bool, x: Floats) -> Floats:
    def run(rows: slice) -> Floats:
        part = x[rows]
        for matrix, shift in maps:
            part = part @ matrix + shift
            part = part if logits else np.maximum(part, 0, out=part)
        return round_to_trained_precision(part)

    return NUMPY.map_rows(run, len(x))


def round_to_trained_precision(x: Floats) -> Floats:
    """Rounds to single precision. That sheds the noise that BLAS adds by position, so that like nodes tie exactly."""
    with np.errstate(over="ignore"):
        return x.astype(np.float32, copy=False).astype(x.dtype, copy=False)

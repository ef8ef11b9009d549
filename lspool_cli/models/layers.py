"""The pooling layers of the network's description. The formulas are in `local_sets`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.layer import Pooled, pool_layer
from lspool_cli.local_sets.score import Scores, Vectors, lssmp
from lspool_cli.local_sets.select import Keep
from lspool_cli.local_sets.soft import Loss, Reduced, balance_logits, reduce
from lspool_cli.local_sets.structure import Array
from lspool_cli.local_sets.views import DenseView, SetView, WeightedView
from lspool_cli.models.network import Step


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
        return Step(pooled.x, coarse, lambda x: ops.product(pooled.shares(), x), partition=partition)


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

"""Runs a model one level at a time, in NumPy, for `pool`."""

from typing import cast

import numpy as np

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.layer import Pooled, pool_layer
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.score import Scores, lssmp
from lspool_cli.local_sets.select import Keep
from lspool_cli.local_sets.soft import check_size
from lspool_cli.local_sets.topology import Topology
from lspool_cli.local_sets.views import SetView, SparseView, WeightedView
from lspool_cli.models.frozen import round_to_trained_precision
from lspool_cli.models.layers import Softened, SoftLayer
from lspool_cli.models.model import Model
from lspool_cli.models.network import Step


def local_set_level(
    model: Model, level: int, before: Graph | Pooled, keep: Keep, cover: bool, piece: Index | None = None
) -> Pooled:
    """Runs one LSPool level, on the input graph or on the result of the level before."""
    return pool_layer(NUMPY, *local_set_scores(model, level, before), keep, cover, piece)


def local_set_scores(model: Model, level: int, before: Graph | Pooled) -> tuple[Floats, Topology, Scores]:
    """Returns what a level selects from: the encoded features, the topology and the scores."""
    if isinstance(before, Graph):
        topology = Topology.of(before)
        x, edge_mean = model.schema.matrices(before, topology)
    else:
        x, topology, edge_mean = before.x, before.topology, before.topology.mean_weight()
    if not model.is_bare:
        x = model.network().tiers[level].encoder(x, SetView(NUMPY, topology, edge_mean).convolve)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = lssmp(NUMPY, check_finite(x), topology.adjacency, edge_mean, model.vectors(level))
    check_finite(scores.raw)
    return x, topology, scores


def soft_level(model: Model, level: int, before: Graph | Step) -> tuple[Softened, Index]:
    """Runs one level of soft clusters, and also returns the graph of each row of its shares."""
    view: WeightedView
    if isinstance(before, Graph):
        check_size(int(before.sizes.max()), model.config.clusters[0])
        topology = Topology.of(before)
        x, view = model.schema.matrices(before, topology)[0], SparseView(NUMPY, topology)
    else:
        x, view = before.x, cast(WeightedView, before.view)
    encoder, layer = model.network().tiers[level]
    with np.errstate(over="ignore", invalid="ignore"):
        s, step = cast(SoftLayer, layer).soften(x, check_finite(encoder(x, view.convolve)), view)
    return Softened(check_finite(s), step._replace(x=round_to_trained_precision(step.x))), view.graph


def check_finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise LspoolError("the weights overflow on this graph's attributes; scale the attributes down")
    return values

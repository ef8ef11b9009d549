"""Local Set Pooling as published: the best-scoring nodes stay, and are linked where their local sets overlap."""

import numpy as np

from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.stage import Stage
from lspool_cli.local_sets.layer import Pooled, pool_layer
from lspool_cli.local_sets.ops import NUMPY
from lspool_cli.local_sets.topology import Topology
from lspool_cli.models.forward import local_set_level


class LocalSetPooling(Method):
    options = COMMON_OPTIONS | {"features", "seed"}
    squares = True

    def level(self, stage: Stage) -> Level:
        if stage.model:
            pooled = local_set_level(stage.model, stage.number, stage.carried or stage.graph, stage.keep, False)
            return _overlapping(stage, pooled).with_features(pooled.x, carried=pooled)
        scores, nothing = stage.scorer().scores(stage.likeness()), np.zeros((stage.graph.node_count, 0))
        return _overlapping(stage, pool_layer(NUMPY, nothing, Topology.of(stage.graph), scores, stage.keep, False))


def _overlapping(stage: Stage, pooled: Pooled) -> Level:
    return stage.centred(pooled.assignment(), carry.overlap_edges(pooled.topology.adjacency), pooled.scores)

"""Local Set Pooling as published: the best-scoring nodes stay, and are linked where their local sets overlap."""

import numpy as np

from lspool_cli.cluster.energy import measure_affinities
from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.scoring import score_affinities
from lspool_cli.coarsen.stage import Stage
from lspool_cli.nn.lspool import Pooled, pool_layer
from lspool_cli.nn.ops import NUMPY
from lspool_cli.nn.views import Topology


class LocalSetPooling(Method):
    options = COMMON_OPTIONS | {"features", "seed"}
    squares = True

    def level(self, stage: Stage) -> Level:
        if stage.model:
            from lspool_cli.nn.inference import local_set_level

            pooled = local_set_level(stage.model, stage.number, stage.carried or stage.graph, stage.keep, False)
            return _link_overlaps(stage, pooled).with_features(pooled.x, carried=pooled)
        affinity = measure_affinities(stage.spectrum.result(), stage.likeness)
        scores, nothing = (
            score_affinities(affinity.take(stage.ordered.place), stage.graph),
            np.zeros((stage.graph.node_count, 0)),
        )
        return _link_overlaps(stage, pool_layer(NUMPY, nothing, Topology.of(stage.graph), scores, stage.keep, False))


def _link_overlaps(stage: Stage, pooled: Pooled) -> Level:
    return stage.centre_level(pooled.assignment(), carry.overlap_edges(pooled.topology.adjacency), pooled.scores)

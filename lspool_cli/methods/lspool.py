"""Local Set Pooling as published: the best-scoring nodes stay, and are linked where their local sets overlap."""

import numpy as np

from lspool_cli.coarsening import carry
from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.stage import Stage
from lspool_cli.methods.base import COMMON_OPTIONS, Method
from lspool_cli.models.config import Config
from lspool_cli.models.forward import local_set_level
from lspool_cli.models.layers import LocalSetLayer
from lspool_cli.models.network import Kit
from lspool_cli.pooling.layer import Pooled, pool_layer
from lspool_cli.pooling.ops import NUMPY
from lspool_cli.pooling.topology import Topology


class LocalSetPooling(Method):
    name, family = "lspool", "local sets"
    options = COMMON_OPTIONS | {"features", "seed"}
    scores_nodes = True
    covers = False  # whether its network selects by the cover
    squares = True

    def level(self, stage: Stage) -> Level:
        if stage.model:
            pooled = local_set_level(stage.model, stage.number, stage.carried or stage.graph, stage.keep, False)
            return _overlapping(stage, pooled).with_features(pooled.x, carried=pooled)
        scores, nothing = stage.scorer().scores(stage.likeness()), np.zeros((stage.graph.node_count, 0))
        return _overlapping(stage, pool_layer(NUMPY, nothing, Topology.of(stage.graph), scores, stage.keep, False))

    def layer(self, kit: Kit, config: Config, number: int, inputs: int, edge_width: int) -> LocalSetLayer:
        return LocalSetLayer(kit.vectors(config.hidden, edge_width), config.keep(number), self.covers)


def _overlapping(stage: Stage, pooled: Pooled) -> Level:
    return stage.centred(pooled.assignment(), carry.overlap_edges(pooled.topology.adjacency), pooled.scores)


METHOD = LocalSetPooling()

"""Heavy-edge matching, the classic coarsening, as a baseline."""

from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.stage import Stage
from lspool_cli.methods.base import COMMON_OPTIONS, Method
from lspool_cli.pooling.adjacency import components
from lspool_cli.pooling.matching import heavy_edge
from lspool_cli.pooling.topology import Topology


class HeavyEdge(Method):
    name = "heavy-edge"
    options = COMMON_OPTIONS | {"seed", "distance_column"}

    def level(self, stage: Stage) -> Level:
        adjacency = Topology.of(stage.graph).adjacency
        piece = components(adjacency)
        return stage.contracted(heavy_edge(adjacency, piece, stage.quotas(piece), stage.random))


METHOD = HeavyEdge()

"""Heavy-edge matching, the classic coarsening, as a baseline."""

from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.stage import Stage
from lspool_cli.graph.sparse import components, link_nodes
from lspool_cli.local_sets.matching import heavy_edge


class HeavyEdge(Method):
    options = COMMON_OPTIONS | {"seed", "distance_column", "edge_type"}

    def level(self, stage: Stage) -> Level:
        adjacency = link_nodes(stage.graph)
        piece = components(adjacency)
        return stage.contract(heavy_edge(adjacency, piece, stage.quotas(piece), stage.random))

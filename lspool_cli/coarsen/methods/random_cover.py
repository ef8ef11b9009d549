"""The cover with random scores, as a baseline."""

from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.stage import Stage
from lspool_cli.graph.sparse import components, link_nodes
from lspool_cli.nn.cover import select_cover


class RandomCover(Method):
    options = COMMON_OPTIONS | {"seed", "distance_column", "edge_type"}

    def level(self, stage: Stage) -> Level:
        adjacency = link_nodes(stage.graph)
        piece = components(adjacency)
        guide = stage.random.permutation(len(piece))
        return stage.contract(select_cover(adjacency, piece, stage.quotas(piece), guide))

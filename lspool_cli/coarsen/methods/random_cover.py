"""The cover with random scores, as a baseline."""

from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.stage import Stage
from lspool_cli.graph.adjacency import components
from lspool_cli.local_sets.cover import FixedRanks, select_cover
from lspool_cli.local_sets.topology import Topology


class RandomCover(Method):
    options = COMMON_OPTIONS | {"seed", "distance_column", "edge_type"}

    def level(self, stage: Stage) -> Level:
        adjacency = Topology.of(stage.graph).adjacency
        piece = components(adjacency)
        guide = FixedRanks(stage.random.permutation(len(piece)))
        return stage.contract(select_cover(adjacency, piece, stage.quotas(piece), guide))

"""The cover with random scores, as a baseline."""

from lspool_cli.coarsening.level import Level
from lspool_cli.coarsening.stage import Stage
from lspool_cli.methods.base import COMMON_OPTIONS, Method
from lspool_cli.pooling.adjacency import components
from lspool_cli.pooling.cover import FixedRanks, select_cover
from lspool_cli.pooling.topology import Topology


class RandomCover(Method):
    name = "random"
    options = COMMON_OPTIONS | {"seed", "distance_column"}

    def level(self, stage: Stage) -> Level:
        adjacency = Topology.of(stage.graph).adjacency
        piece = components(adjacency)
        guide = FixedRanks(stage.random.permutation(len(piece)))
        return stage.contracted(select_cover(adjacency, piece, stage.quotas(piece), guide))


METHOD = RandomCover()

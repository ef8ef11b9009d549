"""Louvain's communities (Blondel et al., 2008), as a baseline. It finds its own number of them."""

import numpy as np

from lspool_cli.cluster.constraints import Constraints
from lspool_cli.coarsen.covering import restore_order, start_purpose
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan
from lspool_cli.graph.assignment import number_clusters
from lspool_cli.purposes.structure import Structure


class Louvain(Method):
    options = (COMMON_OPTIONS | {"seed", "distance_column", "edge_type"}) - {"ratio", "nodes", "levels"}

    def level(self, stage: Stage) -> Level:
        purpose, component = start_purpose(stage, Structure), stage.ordered.component
        quota, unpinned = np.ones(component.max(initial=-1) + 1, np.int64), np.zeros(len(component), bool)
        free = Constraints(component, quota, component, stage.mass, unpinned)
        found = number_clusters(purpose.find_communities(free, stage.graph.sizes > 0, most_runs=1))
        return stage.contract(restore_order(stage, purpose, Plan(found, free, None)))

    def size_note(self, settings: Settings, level: Level, asked: int) -> None:
        return None

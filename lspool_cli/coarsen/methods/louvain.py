"""Louvain's communities (Blondel et al., 2008), as a baseline. It finds its own number of them."""

import numpy as np

from lspool_cli.coarsen.carry import weighted_degrees
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.methods.base import COMMON_OPTIONS, Method
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.stage import Stage
from lspool_cli.local_sets.preserve.communities import communities, ties_of
from lspool_cli.local_sets.preserve.moves import centred, connected_parts
from lspool_cli.local_sets.preserve.problem import Problem

SWEEPS = 30  # by then hardly a node moves


class Louvain(Method):
    options = (COMMON_OPTIONS | {"seed", "distance_column"}) - {"ratio", "nodes", "levels"}

    def level(self, stage: Stage) -> Level:
        graph, scorer = stage.graph, stage.scorer()
        degree, each = weighted_degrees(graph), np.ones(graph.graph_count, np.int64)
        problem = Problem(scorer.adjacency, graph.node_graph[scorer.order], each, scorer.mass)
        ties = ties_of(problem, scorer.matrix_of(np.abs(graph.weights)), scorer.scaled_at_nodes(degree))
        found = connected_parts(problem, communities(problem, ties, each > 0, SWEEPS, stage.settings.seed), ties.volume)
        return stage.contract(centred(found.cluster[scorer.place], degree, None))

    def size_note(self, settings: Settings, level: Level, asked: int) -> None:
        return None

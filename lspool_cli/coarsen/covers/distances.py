"""The cover for routing."""

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.coarsen.covers.signals import covering
from lspool_cli.coarsen.covers.steering import Covering, Steering, alike_edges
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.travel import arcs_of_travel
from lspool_cli.core.arrays import Index
from lspool_cli.local_sets.preserve.distances import distance_cover
from lspool_cli.local_sets.routes import Roads


def distances(stage: Stage, favoured: Index | None) -> Covering:
    graph, scorer, alike = stage.graph, stage.scorer(), alike_edges(stage)
    source, target, edge = arcs_of_travel(graph)
    length = graph.edge_data[stage.rules.costs[0]].to_numpy()[edge] if graph.edge_count else np.zeros(0)
    length = length if alike is None else np.where(alike[edge], length, np.inf)
    roads = Roads.of(scorer.place[source], scorer.place[target], length, graph.node_count).lengths
    piece = csgraph.connected_components(roads, connection="strong")[1][scorer.place]
    _, first, piece = np.unique(piece, return_index=True, return_inverse=True)
    piece = np.argsort(np.argsort(first))[piece]  # in the order of their first nodes, as components are
    steering = Steering.of(stage, piece, scorer.components, favoured)
    problem = steering.problem(scorer.adjacency, True, scorer)
    partition, means = distance_cover(
        problem, roads, scorer.effort.trees, scorer.effort.pace, stage.settings.seed, stage.progress
    )
    return covering(stage, scorer.restored(partition), means[scorer.place], scorer, steering)

"""The two purposes that start from the built-in signals: structure and spectrum."""

from dataclasses import replace

import numpy as np

from lspool_cli.coarsening import carry
from lspool_cli.coarsening.covers.steering import Covering, Steering, alike_edges, pieces
from lspool_cli.coarsening.stage import Stage
from lspool_cli.core.arrays import Index
from lspool_cli.core.roles import SPECTRAL
from lspool_cli.pooling.builtin.scorer import Scorer, affinity_scores
from lspool_cli.pooling.preserve.cheapest import Cheapest
from lspool_cli.pooling.preserve.moves import centred
from lspool_cli.pooling.preserve.packing import packed
from lspool_cli.pooling.preserve.problem import Problem
from lspool_cli.pooling.preserve.structure import structure_cover


def spectrum(stage: Stage, favoured: Index | None) -> Covering:
    scorer = stage.scorer(merging=True)
    steering, problem = _steered(stage, scorer, favoured)
    guide = Cheapest(problem, scorer.cost(problem, stage.likeness()))
    partition, means = guide.partition(scorer.effort.pace, stage.progress)
    return Covering(
        scorer.restored(partition), affinity_scores(means[scorer.place], stage.graph), scorer, steering.spare
    )


def structure(stage: Stage, favoured: Index | None) -> Covering:
    """Communities follow the summed weights, even where an earlier run left a `spectral_weight`."""
    graph, fitted = stage.graph, stage.scorer(merging=True)
    scorer = (
        replace(stage, graph=replace(graph, edge_data={})).scorer(merging=True)
        if SPECTRAL in graph.edge_data
        else fitted
    )
    steering, problem = _steered(stage, scorer, favoured)
    liked = scorer.matrix_of(np.maximum(graph.weights, 0)) if graph.weights.min(initial=0) < 0 else None
    degree = carry.weighted_degrees(graph)
    cost = scorer.cost(problem, stage.likeness())
    cluster, means = structure_cover(
        problem, cost, scorer.scaled_at_nodes(degree), liked, stage.settings.seed, stage.progress
    )
    if problem.cap is not None:
        cluster = packed(problem, centred(cluster, degree[scorer.order], problem.pinned)).cluster
    rank = degree if stage.strength is None else stage.strength
    partition = centred(cluster[scorer.place], rank, steering.pinned)
    return Covering(partition, affinity_scores(means[scorer.place], graph), fitted, steering.spare)


def _steered(stage: Stage, scorer: Scorer, favoured: Index | None) -> tuple[Steering, Problem]:
    alike, component = alike_edges(stage), scorer.components
    steering = Steering.of(stage, component if alike is None else pieces(stage.graph, alike), component, favoured)
    return steering, steering.problem(scorer.adjacency, alike is not None, scorer.order)

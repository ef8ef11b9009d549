"""The two purposes that start from the built-in signals: structure and spectrum."""

from dataclasses import replace
from functools import partial

import numpy as np

from lspool_cli.coarsen import carry
from lspool_cli.coarsen.covers.steering import Covering, Steering, alike_edges, pieces
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, taken
from lspool_cli.core.threads import together
from lspool_cli.graph.roles import SPECTRAL
from lspool_cli.local_sets.builtin.scorer import Scorer, affinity_scores
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.cheapest import Cheapest
from lspool_cli.local_sets.preserve.moves import centred
from lspool_cli.local_sets.preserve.packing import packed
from lspool_cli.local_sets.preserve.structure import structure_cover


def spectrum(stage: Stage, favoured: Index | None) -> Covering:
    scorer = stage.scorer(merging=True)
    (steering, fenced), cost = _steered(stage, scorer, favoured), scorer.cost(stage.likeness())
    guide = Cheapest(steering.problem(scorer.released(), fenced, scorer), cost)
    partition, means = guide.partition(scorer.effort.pace, stage.progress)
    del guide, cost
    return covering(stage, scorer.restored(partition), taken(means, scorer.place), scorer, steering)


def structure(stage: Stage, favoured: Index | None) -> Covering:
    """Communities follow the summed weights, even where an earlier run left a `spectral_weight`."""
    graph, is_reweighted = stage.graph, SPECTRAL in stage.graph.edge_data
    scorer = replace(stage, graph=replace(graph, edge_data={})).scorer(merging=True)
    (steering, fenced), features = _steered(stage, scorer, favoured), stage.likeness()
    liked = scorer.matrix_of(np.maximum(graph.weights, 0)) if graph.weights.min(initial=0) < 0 else None
    cost, degree = together(partial(scorer.cost, features), partial(carry.weighted_degrees, graph), graph.node_count)
    capped = steering.problem(scorer.adjacency, fenced, scorer) if steering.cap else None
    cluster, means = structure_cover(
        steering.problem(scorer.released(), fenced, scorer),
        cost,
        scorer.scaled_at_nodes(degree),
        liked,
        stage.settings.seed,
        stage.progress,
    )
    del cost
    if capped:
        cluster = packed(capped, centred(cluster, degree[scorer.order], capped.pinned)).cluster
    rank = degree if stage.strength is None else stage.strength
    partition = centred(taken(cluster, scorer.place), rank, steering.pinned)
    fitted = stage.scorer(merging=True) if is_reweighted else scorer
    return covering(stage, partition, taken(means, scorer.place), fitted, steering)


def covering(stage: Stage, partition: Partition, means: Floats, scorer: Scorer, steering: Steering) -> Covering:
    """From connected clusters and mean affinities, both for the input's own nodes."""
    reweighting, scores = together(
        partial(scorer.reweighting, partition), partial(affinity_scores, means, stage.graph), len(means)
    )
    return Covering(partition, scores, reweighting, steering.spare)


def _steered(stage: Stage, scorer: Scorer, favoured: Index | None) -> tuple[Steering, bool]:
    """And whether any edge runs between pieces."""
    alike, component = alike_edges(stage), scorer.components
    piece = component if alike is None else pieces(stage.graph, alike)
    return Steering.of(stage, piece, component, favoured), alike is not None

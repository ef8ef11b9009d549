"""Under --max-size the rounds stall on clusters that are too large to pair, although the others have room."""

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    best_in_groups,
    owners_of,
    place_in_group,
    running_totals,
    subtree_sums,
    sum_by,
)
from lspool_cli.graph.adjacency import pattern, within
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.problem import Problem

STEPS, HURRIED_STEPS, HURRIED_ARCS = 200, 30, 400_000
PATIENCE = 6  # steps without a move
FULL = 0.8  # of the cap; a cluster this large passes nodes on, to make room


def packed(problem: Problem, partition: Partition) -> Partition:
    """Pours each piece's smallest clusters into their neighbours, until it has only its quota or nothing can move."""
    if problem.cap is None or len(partition.centres) == problem.quota.sum():
        return partition
    cluster, centres, piece = partition.cluster.copy(), partition.centres, problem.piece[partition.centres]
    load, cap = sum_by(cluster, problem.mass, len(centres)), problem.cap[piece]
    needed = np.maximum(problem.quota, np.ceil(np.bincount(piece, load) / problem.cap))
    order = np.argsort(
        load if problem.pinned is None else np.where(problem.pinned[centres], np.inf, load), kind="stable"
    )
    doomed = np.empty(len(centres), bool)
    doomed[order] = place_in_group(piece[order]) < (np.bincount(piece) - needed)[piece[order]]
    place, idle = place_in_group(piece), np.zeros(len(needed), np.int64)
    for step in range(STEPS if problem.adjacency.nnz < HURRIED_ARCS else HURRIED_STEPS):
        pouring = (sum_by(piece, load * doomed, len(needed)) > 0) & (idle < PATIENCE)
        if not pouring.any():
            break
        turn = np.random.default_rng(step).random(place.max() + 1)[place] < 0.5  # none both gives and takes
        giving = pouring[piece] & (load > 0) & (doomed | (turn & (load > FULL * cap)))
        moved = _moved(problem, cluster, centres, load, cap, doomed, giving) if giving.any() else cluster
        idle = np.where(sum_by(problem.piece, moved != cluster, len(needed)) > 0, 0, idle + 1)
        cluster, load = moved, sum_by(moved, problem.mass, len(centres))
    return Partition.of(centres.astype(np.int32)[cluster])


def _moved(
    problem: Problem, cluster: Index, centres: Index, load: Floats, cap: Floats, doomed: Mask, giving: Mask
) -> Index:
    """Each giving cluster hands a branch of its spanning tree to a neighbour, which leaves both connected."""
    adjacency, inside = problem.adjacency, pattern(within(problem.adjacency, cluster))
    parent = csgraph.dijkstra(inside, indices=centres[giving], min_only=True, return_predecessors=True)[1]
    branch = subtree_sums(parent, problem.mass)
    start, end = owners_of(adjacency.indptr), adjacency.indices
    border = np.flatnonzero(giving[cluster[start]] & ~(giving | doomed)[cluster[end]])
    start, end = start[border], end[border]
    home, away, mass = cluster[start], cluster[end], branch[start]
    evened = np.where(doomed[home], mass, np.minimum(mass, load[home] - load[away] - mass))
    useful = (evened > 0) & (load[away] + mass <= cap[away]) & (problem.piece[start] == problem.piece[end])
    useful = np.flatnonzero(useful & (doomed[home] | (parent[start] >= 0)))
    best = best_in_groups(home[useful], evened[useful])
    best = useful[best[best >= 0]]
    best = best[load[away[best]] + running_totals(away[best], mass[best]) <= cap[away[best]]]
    target, above = np.full(problem.size, -1, np.int32), np.where(parent < 0, np.arange(problem.size), parent)
    target[start[best]] = away[best]
    for _ in range(int(np.bincount(cluster).max()).bit_length()):  # the whole branch follows
        target, above = np.maximum(target, target[above]), above[above]
    return np.where(target < 0, cluster, target)

"""Under a greatest size, the rounds stall on clusters that are too large to pair, although the others have room."""

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    best_in_groups,
    owners_of,
    place_in_group,
    running_totals,
    sum_by,
)
from lspool_cli.graph.assignment import Partition, choose_centres

WORK, FEWEST_STEPS, MOST_STEPS = 40_000_000, 30, 200  # steps × arcs: more steps leave fewer clusters over the count
PATIENCE = 6  # steps without a move, after which a piece gives up
FULL = 0.8  # of the greatest size; a cluster this large passes nodes on, to make room


def pack_clusters(adjacency: Adjacency, constraints: Constraints, found: Partition) -> Partition:
    """Pours each piece's smallest clusters into their neighbours, until it has only its quota or nothing can move."""
    if np.isinf(constraints.most_mass) or not constraints.contract(found).surplus.any():
        return found
    is_centre = np.zeros(constraints.size)
    is_centre[found.centres] = 1
    found = choose_centres(found.cluster, is_centre, constraints.pinned)
    cluster, centres, piece, cap = found.cluster, found.centres, constraints.piece[found.centres], constraints.most_mass
    load = found.sum(constraints.mass)
    needed = np.maximum(constraints.quota, np.ceil(np.bincount(piece, load) / cap))
    order = np.argsort(np.where(constraints.pinned[centres], np.inf, load), kind="stable")
    doomed = np.empty(len(centres), bool)
    doomed[order] = place_in_group(piece[order]) < (np.bincount(piece) - needed)[piece[order]]
    doomed &= ~constraints.pinned[centres]
    place, idle = place_in_group(piece), np.zeros(len(needed), np.int64)
    for step in range(np.clip(WORK // max(adjacency.arc_count, 1), FEWEST_STEPS, MOST_STEPS)):
        pouring = (sum_by(piece, load * doomed, len(needed)) > 0) & (idle < PATIENCE)
        if not pouring.any():
            break
        turn = np.random.default_rng(step).random(place.max() + 1)[place] < 0.5  # no cluster both gives and takes
        giving = pouring[piece] & (load > 0) & (doomed | (turn & (load > FULL * cap)))
        moved = cluster
        if giving.any():
            moved = _hand_over(adjacency, constraints, Partition(cluster, centres), load, doomed, giving)
        idle = np.where(constraints.piece_totals(moved != cluster) > 0, 0, idle + 1)
        cluster, load = moved, sum_by(moved, constraints.mass, len(centres))
    return Partition.of(centres[cluster])


def _hand_over(
    adjacency: Adjacency, constraints: Constraints, found: Partition, load: Floats, doomed: Mask, giving: Mask
) -> Index:
    """Each giving cluster hands a branch of its spanning tree to a neighbour, which leaves both connected."""
    from scipy import sparse
    from scipy.sparse import csgraph

    cluster, cap = found.cluster, constraints.most_mass
    start, end = owners_of(adjacency.indptr), adjacency.indices
    lengths = np.where(cluster[start] == cluster[end], 1.0, np.inf)
    inside = sparse.csr_array((lengths, end, adjacency.indptr), (adjacency.size,) * 2)
    parent = csgraph.dijkstra(inside, indices=found.centres[giving], min_only=True, return_predecessors=True)[1]
    branch = _sum_subtrees(parent, constraints.mass)
    border = np.flatnonzero(giving[cluster[start]] & ~(giving | doomed)[cluster[end]])
    start, end = start[border], end[border]
    home, away, mass = cluster[start], cluster[end], branch[start]
    evened = np.where(doomed[home], mass, np.minimum(mass, load[home] - load[away] - mass))
    useful = (evened > 0) & (load[away] + mass <= cap) & (constraints.group[start] == constraints.group[end])
    useful = np.flatnonzero(useful & (doomed[home] | (parent[start] >= 0)))
    best = best_in_groups(home[useful], evened[useful])
    best = useful[best[best >= 0]]
    best = best[load[away[best]] + running_totals(away[best], mass[best]) <= cap]
    target, above = np.full(constraints.size, -1, np.int32), np.where(parent < 0, np.arange(constraints.size), parent)
    target[start[best]] = away[best]
    for _ in range(int(np.bincount(cluster).max()).bit_length()):  # the whole branch follows
        target, above = np.maximum(target, target[above]), above[above]
    return np.where(target < 0, cluster, target)


def _sum_subtrees(parent: Index, values: Floats) -> Floats:
    """Each node's value plus those of all below it, in a forest whose roots have a negative parent."""
    count = len(parent)
    sums, above = np.append(values, [0.0]), np.append(np.where(parent < 0, count, parent), [count])
    while above.min() < count:  # each pass reaches twice as far
        sums, above = sums + np.bincount(above, sums), above[above]
    return sums[:count]

"""Moves nodes between clusters for modularity, many at a time, and keeps every cluster connected."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    best_in_groups,
    owners_of,
    place_in_group,
    reduce_runs,
    running_totals,
    sum_by,
    taken,
)
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.adjacency import components, contract, strongest, within
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.problem import Problem

BLOCK_ARCS = 200_000
CRUMB = 0.15  # of the mean mass; refining shrinks no cluster below it
LEAST_GAIN = 1e-5  # of a node's volume; smaller gains are rounding


@dataclass(frozen=True)
class Ties:
    """What modularity sees of a problem. Both fields are shares of the volume of their piece."""

    links: Csr  # what two nodes gain by being together; none runs between pieces
    volume: Floats

    def after(self, step: Partition) -> "Ties":
        count = len(step.centres)
        return Ties(contract(self.links, step.cluster, count), sum_by(step.cluster, self.volume, count))


def moved(
    problem: Problem,
    ties: Ties,
    cluster: Index,
    resolution: Floats,
    free: Mask,
    sweeps: int,
    seed: int,
    floor: Floats | None = None,
) -> Index:
    """In each sweep, half of the free nodes whose surroundings changed go to the cluster that gains the most.

    Node i is worth wᵢc − γ·vᵢ·V꜀ to cluster c. Clusters are numbered below the node count, and may come apart.
    No move takes a cluster's mass below its piece's `floor`.
    """
    cluster, waiting, price = cluster.copy(), free.copy(), resolution[problem.piece] * ties.volume
    place = place_in_group(problem.piece)  # drawn by place, a piece's luck ignores the other pieces
    luck = np.random.default_rng([seed, sweeps]).integers(2**32, size=place.max(initial=0) + 1, dtype=np.uint32)[place]
    total = sum_by(cluster, ties.volume, problem.size)
    for sweep in range(sweeps):
        if not waiting.any():
            break
        active = np.flatnonzero(waiting & ((luck >> (sweep // 2 % 32)) & 1 == sweep % 2))
        waiting[active] = False
        nodes, target, gain = _best_moves(problem, ties, cluster, total, price, active)
        waiting[nodes] = True
        # The moves were judged one by one. Those that still pay after all the better ones are made.
        order = np.argsort(-gain / ties.volume[nodes], kind="stable")
        nodes, target, gain, volume = nodes[order], target[order], gain[order], ties.volume[nodes[order]]
        crowding = running_totals(target, volume) + running_totals(cluster[nodes], volume) - 2 * volume
        made = gain > price[nodes] * crowding
        if floor is not None:
            left = sum_by(cluster, problem.mass, problem.size)[cluster[nodes]]
            made &= left - running_totals(cluster[nodes], problem.mass[nodes] * made) >= floor[problem.piece[nodes]]
        if problem.cap is not None:
            made[made] = problem.fitting(nodes[made], target[made], sum_by(cluster, problem.mass, problem.size))
        nodes, target, volume = nodes[made], target[made], volume[made]
        np.subtract.at(total, cluster[nodes], volume)
        np.add.at(total, target, volume)
        cluster[nodes], waiting[nodes] = target, False
        waiting[ties.links[nodes].indices] = True
        waiting &= free
    return cluster


def _best_moves(
    problem: Problem, ties: Ties, cluster: Index, total: Floats, price: Floats, active: Index
) -> tuple[Index, Index, Floats]:
    """The active nodes that would gain by moving, where to, and how much."""
    membership = one_hot(cluster, len(total))
    load = None if problem.cap is None else sum_by(cluster, problem.mass, problem.size)

    def block(nodes: Index) -> tuple[Index, Index, Floats]:
        held = ties.links[nodes] @ membership
        counts, home = np.diff(held.indptr), cluster[nodes]
        is_home = held.indices == np.repeat(home, counts)
        staying = reduce_runs(np.add, held.data * is_home, held.indptr)
        staying = staying - price[nodes] * (total[home] - ties.volume[nodes])
        gain = held.data - np.repeat(price[nodes], counts) * total.take(held.indices) - np.repeat(staying, counts)
        useful = (gain > 0) & (held.data > 0) & ~is_home
        if load is not None and problem.cap is not None:
            useful &= load.take(held.indices) <= np.repeat(
                problem.cap[problem.piece[nodes]] - problem.mass[nodes], counts
            )
        gain = np.where(useful, gain, 0).astype(np.float32)
        best = reduce_runs(np.maximum, gain, held.indptr)
        pays = best > LEAST_GAIN * ties.volume[nodes]
        return nodes[pays], strongest(gain, held.indices, held.indptr)[pays], best[pays]

    arcs = int((ties.links.indptr[active + 1] - ties.links.indptr[active]).sum())
    blocks = in_parallel(block, np.array_split(active, min(8, 1 + arcs // BLOCK_ARCS)))
    nodes, target, gain = map(np.concatenate, zip(*blocks, strict=True))
    return nodes, target, gain


def connected_parts(problem: Problem, cluster: Index, rank: Floats) -> Partition:
    """The connected parts of the clusters. A part's centre is its pinned node, or else that of highest rank."""
    part = components(within(problem.adjacency, cluster))
    return centred(part, rank, problem.pinned)


def centred(cluster: Index, rank: Floats, pinned: Mask | None) -> Partition:
    """The same clusters, each around its pinned node or else that of highest rank."""
    centre = best_in_groups(cluster, rank if pinned is None else np.where(pinned, np.inf, rank))
    return Partition.of(taken(centre, cluster))


def refined(
    problem: Problem, ties: Ties, cluster: Index, resolution: Floats, free: Mask, sweeps: int, seed: int
) -> Index:
    """Better clusters, and just as many.

    Each cluster's largest node stays. A part that the moves cut off from it joins a neighbouring cluster.
    """
    start = centred(cluster, ties.volume, problem.pinned)
    free = free.copy()
    free[start.centres] = False
    floor = CRUMB * sum_by(problem.piece, problem.mass, len(problem.quota)) / problem.quota
    cluster = moved(problem, ties, start.cluster, resolution, free, sweeps, seed, floor)
    part = components(within(problem.adjacency, cluster))
    while len(cut_off := np.flatnonzero(part != part[start.centres][cluster])):
        joined = _rejoined(problem, ties, cluster, part, cut_off)
        if np.array_equal(joined, cluster):  # no neighbour has room, so these pieces keep what they had
            return np.where(np.isin(problem.piece, problem.piece[cut_off]), start.cluster, cluster)
        changed = joined != cluster
        cluster, part = joined, np.where(changed, part[start.centres][joined], part)
    return cluster


def _rejoined(problem: Problem, ties: Ties, cluster: Index, part: Index, cut_off: Index) -> Index:
    """Gives each cut-off part to the neighbouring cluster that it is most tied to, if that has room."""
    is_settled = np.ones(problem.size, np.float32)
    is_settled[cut_off] = 0
    _, first, number = np.unique(part[cut_off], return_index=True, return_inverse=True)
    rows, example = problem.adjacency[cut_off], cut_off[first]
    if problem.fenced:
        rows.data *= problem.piece[cut_off][owners_of(rows.indptr)] == problem.piece[rows.indices]
    held = sparse.csr_array(one_hot(number, len(first)).T @ rows @ one_hot(cluster, problem.size, is_settled))
    parts = replace(problem, piece=problem.piece[example], mass=sum_by(number, problem.mass[cut_off], len(first)))
    load, row = sum_by(cluster, problem.mass * is_settled, problem.size), owners_of(held.indptr)
    if problem.cap is not None:
        held.data *= load[held.indices] + parts.mass[row] <= problem.cap[parts.piece[row]]
    held.eliminate_zeros()
    target, movers = strongest(held.data, held.indices, held.indptr), np.flatnonzero(np.diff(held.indptr))
    movers = movers[parts.fitting(movers, target[movers], load)]
    home = cluster[example]
    home[movers] = target[movers]
    joined = cluster.copy()
    joined[cut_off] = home[number]
    return joined

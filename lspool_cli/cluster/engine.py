"""The multilevel algorithm: merge the nodes level by level, and refine the clusters on the way back.

A purpose describes its nodes as an `Objective`. In a round of merges, the nodes with the cheapest merges leave first,
each for its cheapest partner.
"""

from collections.abc import Iterator
from functools import reduce
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, find_parts
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.core.arrays import Floats, Index, Progress, count_by, no_progress, stable_order
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.kernels import merges

LOOKS = 2  # nodes looked at for each that is to leave; with more, costly merges would fill up a round
STRETCH = 1.3  # a round takes up to this many times its share if that spares another one


class Objective:
    """A purpose's description of the nodes of one level. It never changes; `contract` gives that of the next level."""

    candidates: Adjacency  # the pairs that may merge, which need not be the graph's edges
    pace: float  # the share of the nodes that leave in one round: less is more careful, and slower

    def merge_costs(self, rows: slice) -> Floats:
        """What it costs for each node of these rows to join each of its candidates, in single precision."""
        raise NotImplementedError

    def contract(self, step: Partition) -> Self:
        """The description of the level in which each of the step's clusters is one node."""
        raise NotImplementedError

    def find_least_mass(self, constraints: Constraints) -> Floats | None:
        """For each piece, the mass under which a node leaves first, however much that costs."""
        return None

    def gather(self, constraints: Constraints) -> Partition | None:
        """A quicker step than a round of merges, or None if there is none or it no longer shrinks the level."""
        return None

    def refine(self, constraints: Constraints, cluster: Index) -> Index:
        """Just as many clusters, with some nodes moved to better ones."""
        return cluster

    @property
    def shrinkage(self) -> float:
        """Between the levels that are refined. Closer levels give slightly better clusters, for more time."""
        return 1.6

    @property
    def refines(self) -> bool:
        return type(self).refine is not Objective.refine


class Shrinking(NamedTuple):
    """One of the engine's levels, and the step that shrinks it."""

    objective: Objective
    constraints: Constraints
    step: Partition  # to the next, coarser level


def find_clusters(objective: Objective, constraints: Constraints, progress: Progress = no_progress) -> Partition:
    """Clusters that meet the constraints as far as they can be met, and that are connected by candidate pairs."""
    merging = merge_levels(objective, constraints, progress=progress)
    if not objective.refines:
        del objective  # each level is then freed as soon as the next is made
        steps = list(map(attrgetter("step"), merging))
        return reduce(Partition.then, steps or [Partition.of_singletons(constraints.size)])

    levels: list[Shrinking] = []
    for level in merging:
        if not levels or objective.shrinkage * level.constraints.size < levels[-1].constraints.size:
            levels.append(level)
        else:
            levels[-1] = levels[-1]._replace(step=levels[-1].step.then(level.step))
    cluster: Index = np.arange(len(levels[-1].step.centres) if levels else constraints.size, dtype=np.int32)
    for level in reversed(levels):
        cluster = level.objective.refine(level.constraints, cluster.take(level.step.cluster))
    return reconnect(objective, constraints, cluster) if levels else Partition.of(cluster)


def merge_levels(
    objective: Objective, constraints: Constraints, gathers: bool = True, progress: Progress = no_progress
) -> Iterator[Shrinking]:
    """Each level in turn, with the step that shrinks it: first by gathering, and then by rounds of merges."""
    surplus = max(constraints.surplus.sum(), 1)
    while not constraints.are_met:
        step = objective.gather(constraints) if gathers else None
        if step is None:
            gathers, step = False, merge_round(objective, constraints)
        if len(step.centres) == constraints.size:
            return
        yield Shrinking(objective, constraints, step)
        progress(1 - constraints.surplus.sum() / surplus)
        constraints = constraints.contract(step)
        objective = objective if constraints.are_met else objective.contract(step)


def reconnect(objective: Objective, constraints: Constraints, cluster: Index) -> Partition:
    """Moves can cut a cluster in two. Its parts become clusters, and the cheapest merges restore the count."""
    parts = number_clusters(find_parts(objective.candidates, cluster).part)
    if len(parts.centres) == np.count_nonzero(np.bincount(cluster)):
        return parts
    return merge_further(objective, constraints, parts)


def merge_further(objective: Objective, constraints: Constraints, start: Partition) -> Partition:
    """Merges the clusters of `start` in rounds until they meet the constraints."""
    levels = merge_levels(objective.contract(start), constraints.contract(start), gathers=False)
    return reduce(Partition.then, (level.step for level in levels), start)


def choose_partners(objective: Objective, constraints: Constraints) -> tuple[Index, Floats]:
    """Each node's cheapest allowed partner, and its affinity: the mean of 1/cost, which is 0 if it may not leave."""
    indptr, indices, _ = objective.candidates
    partner, affinity = np.empty(constraints.size, np.int32), np.empty(constraints.size, np.float32)
    limits = constraints.group, constraints.pinned, constraints.mass, constraints.least_mass, constraints.most_mass

    def choose(rows: slice) -> None:
        costs = objective.merge_costs(rows)
        merges.choose_partners(indptr, indices, costs, *limits, rows.start, rows.stop, partner, affinity)

    objective.candidates.for_blocks(choose)
    return partner, affinity


def merge_round(objective: Objective, constraints: Constraints) -> Partition:
    """A node that is joined is its cluster's centre. Nodes under the least mass go first, even past the quota."""
    partner, affinity = choose_partners(objective, constraints)
    order = stable_order(affinity.view(np.int32))[::-1][: np.count_nonzero(affinity)].astype(np.int32)
    surplus, share = constraints.surplus, np.ceil(objective.pace * constraints.piece_sizes)
    leaving = np.where(surplus < STRETCH * share, surplus, share).astype(np.int32)
    if (least_mass := objective.find_least_mass(constraints)) is not None:
        order = order[np.argsort(constraints.mass[order] >= least_mass[constraints.piece[order]], kind="stable")]
    if constraints.least_mass:
        is_small = constraints.mass[order] < constraints.least_mass
        small = count_by(constraints.piece[order[is_small]], len(leaving))
        order = np.append(order[is_small], order[~is_small & (small[constraints.piece[order]] == 0)])
        leaving = np.where(leaving > 0, leaving, -(-small // 4)).astype(np.int32)

    # Nodes may follow a partner that has left only in a second pass. Without that, a star could lose one node a round.
    home, looks = np.arange(constraints.size, dtype=np.int32), LOOKS * leaving
    choices = order, partner, affinity, constraints.piece, constraints.most_mass
    mass = constraints.mass.copy() if np.isfinite(constraints.most_mass) else np.zeros(0)
    clusters = constraints.pinned.copy(), mass, np.zeros(constraints.size, bool), home
    has_merged = np.zeros(len(leaving), bool)
    for may_follow in (False, True):
        if leaving.any():
            merges.join_partners(*choices, may_follow, looks.copy(), leaving, has_merged, *clusters)
    return Partition.of(home)

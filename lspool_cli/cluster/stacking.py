"""Communities that can be stacked so that edges point down. Start at `stack_communities`.

Clusters are numbered from the bottom up. Listing the nodes cluster by cluster, each in the order of its own edges,
gives a *chain*. However that is cut into stretches, the stretches keep the order; so the engine sets the count on it.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, link_pairs
from lspool_cli.cluster.annealing import NOISE, Worth
from lspool_cli.cluster.bounds import reach_count
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import find_clusters
from lspool_cli.cluster.modularity import QUICK_SWEEPS, Modularity, describe_ties
from lspool_cli.cluster.ordering import Needs, Order, find_order, sift_nodes
from lspool_cli.core.arrays import Floats, Index, count_by, inverse_of, run_starts, stable_order, sum_by
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.kernels import orders

MOST_ANNEALED = 64  # clusters; a greater count is reached by splitting these
STAGES, SOFTEST, FIRMEST = 8, 0.4, 10.0  # the fine for a backward edge rises in stages, in units of its weight
FORBIDDEN = 1e20  # the fine in the end, for an edge that is in no cycle
CYCLE_COST = 0.15  # of modularity, for as much backward weight as the nodes themselves have: more leaves less
RESOLUTION = 0.7  # times ∜clusters; a higher one would cut the users of a library off from each other
HOTTEST, COLDEST = 0.4, 0.15  # of a node's mean weight
WORK, MOST_SWEEPS, MOST_RUNS = 100_000_000, 5, 48  # arcs × sweeps in all; and the sweeps of a stage
FRESH_SHARE = 0.25  # of the runs; the others start from the best clusters so far
MOST_MET = 256  # clusters around a node; the time to move it grows with their square


@dataclass(frozen=True)
class Stacking:
    needs: Needs
    links: Adjacency  # the same edges without their direction, in the same units
    degree: Floats
    constraints: Constraints
    order: Order  # of the nodes themselves

    @cached_property
    def ties(self) -> Modularity:
        ties = describe_ties(self.links, self.degree, self.constraints, False, 0)
        return replace(
            ties, price=RESOLUTION * self.constraints.quota**0.25 / self.constraints.piece_totals(ties.volume)
        )

    @cached_property
    def cyclic_fine(self) -> float:
        """For a backward edge inside a tangle."""
        return CYCLE_COST * self.needs.weight.sum() / (self.weigh_backward(self.order.height) or 1)

    def weigh_backward(self, height: Index) -> float:
        return float(self.needs.weight[self.needs.mark_backward(height)].sum())

    @cached_property
    def arcs(self) -> Adjacency:
        return self.needs.list_arcs()

    def rank(self, found: Partition) -> Index:
        """Each node's cluster, numbered from the bottom up."""
        return find_order(self.needs.between(found.cluster, len(found.centres))).height.take(found.cluster)

    def anneal(self, cluster: Index, fine: float, heats: Floats, random: np.random.Generator) -> Index:
        """A sweep of moves at each heat."""
        constraints, volume, count = self.constraints, self.ties.volume, int(cluster.max()) + 1
        charge, mass = self.ties.price.take(constraints.piece) * volume, constraints.mass
        nodes = orders.Climbers(volume, charge, mass, constraints.piece, constraints.pinned, self.order.tangle)
        totals = sum_by(cluster, volume, count), sum_by(cluster, mass, count), count_by(cluster).astype(np.int32)
        stack = orders.Stack(cluster.astype(np.int32), *totals)
        least = max(constraints.least_mass, self.ties.find_least_mass(constraints).min())
        fines = orders.Fines(fine, min(fine, self.cyclic_fine), least, constraints.most_mass)
        met = orders.Met(np.full(count, -1, np.int32), np.empty(MOST_MET, np.int32), np.empty((3, MOST_MET)))
        for heat in heats:
            noise = random.gumbel(0, heat, min(NOISE, self.arcs.arc_count + 1))
            orders.move_in_order(self.arcs, nodes, stack, fines, met, noise, random.integers(len(mass)))
        return stack.cluster

    def describe_chain(self, cluster: Index) -> tuple[Worth, Partition]:
        """The chain's links, each as strong as the edges that pass it; and the clusters, cut between pinned nodes."""
        piece, needs = self.constraints.piece, self.needs
        order = _sort_by(self.order.height, cluster, piece)
        low, high = np.sort([inverse_of(order).take(ends) for ends in (needs.source, needs.target)], axis=0)
        share = needs.weight / (high - low)
        passing = np.cumsum(sum_by(low, share, needs.size) - sum_by(high, share, needs.size)).clip(0)
        joins = np.flatnonzero(~run_starts(piece[order])[1:])
        links = link_pairs(order[joins], order[joins + 1], passing[joins] + 1e-3 * passing.mean() + 1e-9, needs.size)
        starts = run_starts(cluster[order]) | run_starts(piece[order])
        pinned = np.flatnonzero(self.constraints.pinned[order])
        starts[pinned[~run_starts(starts.cumsum()[pinned])]] = True
        worth = Worth.of_links(links, self.ties.volume, self.constraints, has_count=True, is_loyal=True)
        return worth, number_clusters((starts.cumsum() - 1).take(inverse_of(order)))

    def set_count(self, cluster: Index) -> Index:
        """Splits or merges stretches of the chain."""
        worth, found = self.describe_chain(cluster)
        found = reach_count(worth, self.constraints.without_bounds(), found)
        key = cluster.astype(np.int64) * len(cluster) + self.order.height
        return inverse_of(np.argsort(key[found.centres])).take(found.cluster)

    def enforce_order(self, cluster: Index, heats: Floats, random: np.random.Generator) -> Index:
        """Pushes nodes up or down until no edge between tangles runs backward, sets the count, and anneals again."""
        (height, tangle), (source, target, *_) = self.order, self.needs
        firm = self.needs.select(tangle[source] != tangle[target])
        low, high = firm.lower_needs(height, cluster), firm.raise_users(height, cluster, 0)
        recut = np.sort(cluster).take(inverse_of(_sort_by(height, low + high)))  # for where one push moves a multitude
        cluster = max(low, high, recut, key=self.score)
        return self.anneal(self.set_count(cluster), FORBIDDEN, np.append(heats, [0, 0]), random)

    def score(self, cluster: Index) -> float:
        """Twice the modularity, less a constant and the fines."""
        ties = self.ties.score(self.constraints, number_clusters(cluster))[1]
        return ties - 2 * self.cyclic_fine * self.weigh_backward(cluster)


def _sort_by(height: Index, *keys: Index) -> Index:
    """The nodes in the order of the last key, then of those before it, and at last of their heights."""
    order = inverse_of(height)
    for key in keys:
        order = order[stable_order(key.take(order))]
    return order


def stack_communities(stacking: Stacking, seed: int) -> Index:
    """Each node's cluster in the best of several runs.

    A run starts from communities that ignore direction, and anneals them while the fine for a backward edge rises.
    No more weight runs backward between the clusters than in the order of the nodes themselves.
    """
    constraints, arcs, random = stacking.constraints, stacking.links.arc_count, np.random.default_rng(seed)
    quota = np.minimum(constraints.quota, MOST_ANNEALED)
    rough = replace(stacking, constraints=replace(constraints.without_bounds(), quota=quota))
    passes = WORK // (STAGES * (arcs + constraints.size))
    sweeps = int(np.clip(passes // 3, 1, MOST_SWEEPS))
    runs = int(np.clip(min(passes // sweeps // 2, arcs // 20), 1, MOST_RUNS))
    heats = np.geomspace(HOTTEST, COLDEST, STAGES * sweeps).reshape(STAGES, sweeps)

    def run(cluster: Index) -> Index:
        for fine, stage in zip(np.geomspace(SOFTEST, FIRMEST, STAGES), heats, strict=True):
            cluster = rough.anneal(cluster, fine, stage, random)
            count = int(cluster.max()) + 1
            cluster = sift_nodes(rough.needs.between(cluster, count), np.arange(count)).take(cluster)
        return stacking.enforce_order(cluster, heats[-3:].ravel(), random)

    fresh = math.ceil(FRESH_SHARE * runs)
    ties = rough.ties if runs > 1 else replace(rough.ties, sweeps=QUICK_SWEEPS)
    seeds = range(seed * fresh, (seed + 1) * fresh) if runs > 1 else [None]
    starts = (rough.rank(find_clusters(replace(ties, seed=each), rough.constraints)) for each in seeds)
    best, height = max(map(run, starts), key=stacking.score), stacking.order.height
    for _ in range(runs - fresh if constraints.quota.sum() <= MOST_ANNEALED else 0):
        best = max(best, run(best), key=stacking.score)
    if stacking.weigh_backward(best) <= stacking.weigh_backward(height):
        return best
    untangled = Order(height, tangle=height)  # so that only the nodes' own backward edges may run backward
    return replace(stacking, order=untangled).enforce_order(best, heats[-1], random)

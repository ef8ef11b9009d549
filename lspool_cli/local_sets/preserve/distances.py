"""--preserve distances: a junction joins a neighbour when little of its traffic would have to go out of its way.

cost(v → u) = length(v, u) · (the trips that touch v, less those that pass along the edge to u anyway). Bends and dead
ends go first, and busy forks stay.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Floats,
    Progress,
    divide,
    offsets_of,
    owners_of,
    stable_order,
    subtree_sums,
    sum_by,
)
from lspool_cli.graph.adjacency import Places, degrees, within
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.preserve.cheapest import Cheapest
from lspool_cli.local_sets.preserve.problem import Arcs, Problem

TINY = 1e-20  # keeps an edge without traffic an edge
ONE_WAY = 5  # a one-way street counts as this many times its length, for the way back around the block
NEARBY = 0.2  # of the mean trip; shorter trips count no more than one of this length


class Detour:
    """The cost of each merge."""

    width = 4

    def __init__(self, problem: Problem, length: Floats, ends: Floats) -> None:
        """The problem's weights are the traffic. `ends` is the traffic that starts or stops at each node."""
        self._face(problem, length, ends)

    def _face(self, problem: Problem, length: Floats, ends: Floats) -> None:
        self.problem, self.length, self.ends = problem, length, ends
        self.touching = (degrees(problem.adjacency) + ends) / 2

    def of(self, arcs: Arcs) -> Floats:
        touching, ends = (arcs.spread(values[arcs.rows]) for values in (self.touching, self.ends))
        return self.length[arcs.span] * (np.maximum(touching - arcs.weight, 0) + ends / 2 + TINY)

    def merge(self, step: Partition, after: Problem) -> None:
        """A new edge is as long as the shortest way from centre to centre over one old one."""
        before = self.problem.adjacency
        source, target = owners_of(before.indptr), before.indices
        is_home, way_home = target == step.centres[step.cluster[source]], np.zeros(len(step.cluster))
        way_home[source[is_home]] = self.length[is_home]
        crossing = np.flatnonzero(step.cluster[source] != step.cluster[target])
        source, target = source[crossing], target[crossing]
        length = np.full(after.adjacency.nnz, np.inf)
        places = Places(after.adjacency).of(step.cluster[source], step.cluster[target])
        np.minimum.at(length, places, self.length[crossing] + way_home[source] + way_home[target])
        self._face(after, length, sum_by(step.cluster, self.ends, after.size))


def distance_cover(
    problem: Problem, roads: Csr, trees: int, pace: float, seed: int, progress: Progress
) -> tuple[Partition, Floats]:
    """`roads` holds each arc's length, and the problem's pieces are strongly connected by them."""
    adjacency, roads = problem.adjacency, within(roads, problem.piece)
    places, source = Places(adjacency), owners_of(roads.indptr)
    flow, ends = _traffic(problem, roads, places, trees, seed)
    forward, backward = np.full((2, adjacency.nnz), np.inf)
    forward[places.of(source, roads.indices)] = backward[places.of(roads.indices, source)] = roads.data
    length = np.minimum((forward + backward) / 2, ONE_WAY * np.minimum(forward, backward))
    busy = replace(problem, adjacency=with_values(adjacency, (flow + TINY).astype(np.float32)))
    return Cheapest(busy, Detour(busy, length, ends)).partition(pace, progress)


def _traffic(problem: Problem, roads: Csr, places: Places, trees: int, seed: int) -> tuple[Floats, Floats]:
    """The traffic along each edge, and to or from each node, on shortest paths out of and into a sample of nodes.

    A trip counts by 1/length, as its detour does. It counts less near the sampled end, whose streets would otherwise
    look like highways (Geisberger et al., 2008).
    """
    members, sizes = stable_order(problem.piece), problem.piece_sizes
    flow, ends, ways = np.zeros(problem.adjacency.nnz), np.zeros(problem.size), (roads.T.tocsr(), roads)
    for number, chance in enumerate(np.random.default_rng(seed).random(2 * trees)):
        roots = members[offsets_of(sizes)[:-1] + ((number + chance) / (2 * trees) * sizes).astype(np.int64)]
        distance, parent, _ = csgraph.dijkstra(ways[number % 2], indices=roots, min_only=True, return_predecessors=True)
        typical = (sum_by(problem.piece, distance, len(sizes)) / sizes)[problem.piece]
        trips = divide(problem.mass, distance + NEARBY * typical)
        child = np.flatnonzero(parent >= 0)
        along = (subtree_sums(parent, divide(trips, distance)) * distance)[child]
        flow[places.of(child, parent[child])] += along
        ends += trips
    return flow + flow[places.of(problem.adjacency.indices, owners_of(problem.adjacency.indptr))], ends

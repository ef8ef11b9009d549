"""Real routes between the centres of neighbouring clusters, and between each node and its centre.

Each centre searches outwards until it has met its members and its neighbours' centres. On roads that is a short search.
Where it is not, as in a random graph, the search gives up, and a longer route that is cheap to find takes its place.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency, ArcList, OrderedGraph, merge_parallel_arcs, ones
from lspool_cli.core.arrays import Floats, Index, count_by, offsets_of, owners_of, pair_keys, run_starts
from lspool_cli.core.machine import core_count
from lspool_cli.core.threads import BLOCK_ENTRIES, in_parallel
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr, components
from lspool_cli.kernels import routes as kernels

# These trade time for routes that are the shortest. A search may first look at ALLOWANCE times its cluster's arcs.
# Those that give up try again with RETRY times as many, while together they ask for no more than the first ones did,
# or than LEAST_BUDGET.
ALLOWANCE, SPARE_ARCS, RETRY, LEAST_BUDGET = 20, 10, 8, 20_000_000


@dataclass(frozen=True)
class Roads:
    """Every edge is listed at both of its ends. A cost is infinite where the edge does not run that way."""

    arcs: ArcList
    outward: Floats  # the cost of going from the arc's node to its neighbour
    inward: Floats  # the cost of coming from there
    is_two_way: bool  # whether those are the same everywhere

    @classmethod
    def of(cls, ordered: OrderedGraph, cost: Floats) -> "Roads":
        graph, arcs = ordered.graph, ordered.arcs
        by_id = np.concatenate([cost, np.where(graph.edge_directed, np.inf, cost), cost])  # forward, back and forward
        if not graph.directed.any():
            outward = by_id[arcs.ids]
            return cls(arcs, outward, outward, True)
        outward, inward = in_parallel(lambda start: by_id[start:][arcs.ids], (0, len(cost)), len(cost) > BLOCK_ENTRIES)
        return cls(arcs, outward, inward, False)

    @property
    def size(self) -> int:
        return len(self.arcs.indptr) - 1

    def reverse(self) -> "Roads":
        return replace(self, outward=self.inward, inward=self.outward)

    def confine(self, group: Index) -> "Roads":
        """Closes the arcs between different groups."""
        is_inside = np.repeat(group, np.diff(self.arcs.indptr)) == group[self.arcs.indices]
        outward, inward = (np.where(is_inside, costs, np.inf) for costs in (self.outward, self.inward))
        return replace(self, outward=outward, inward=inward)

    def find_strong_components(self) -> Index:
        """The sets of nodes that can reach each other both ways, numbered in the order of their first nodes."""
        is_open = np.isfinite(self.outward)
        indptr, indices = offsets_of(is_open, np.int32)[self.arcs.indptr], self.arcs.indices[is_open]
        indptr, indices, weights = merge_parallel_arcs(Adjacency(indptr, indices, ones(len(indices))))
        component = components(scipy.sparse.csr_array((weights, indices, indptr), (self.size,) * 2))
        first = np.empty(component.max(initial=-1) + 1, np.int32)
        first[component[::-1]] = np.arange(self.size - 1, -1, -1)
        return np.argsort(np.argsort(first)).astype(np.int32).take(component)

    def new_search(self) -> kernels.Search:
        """A search along the outward costs, with scratch space of its own, for one thread."""
        floats = np.empty(self.size + len(self.outward) + 1)
        floats[: self.size] = np.inf
        ints = np.empty(3 * self.size + len(self.outward) + 1, np.int32)
        return kernels.make_search(self.arcs.indptr, self.arcs.indices, self.outward, floats, ints)

    def measure_distances(self, roots: Index) -> Floats:
        """The cost from its root to each node, or infinity. No node may be reachable from two roots."""
        distance = np.full(self.size, np.inf)
        kernels.measure_distances(self.new_search(), roots, distance)
        return distance


def cheapest_arcs(graph: Graph, cost: Floats) -> Csr:
    """The cost of the cheapest arc between each two nodes, as a matrix for SciPy's searches."""
    back = np.flatnonzero(~graph.directed[graph.edge_graph])
    source, target = np.append(graph.source, graph.target[back]), np.append(graph.target, graph.source[back])
    cost, keys = np.append(cost, cost[back]), pair_keys(source, target, graph.node_count, True)
    order = np.lexsort((cost, keys))
    arcs = order[run_starts(keys[order]) & np.isfinite(cost[order])]
    indptr = offsets_of(count_by(source[arcs], graph.node_count), np.int32)
    return scipy.sparse.csr_array((cost[arcs], target[arcs].astype(np.int32), indptr), (graph.node_count,) * 2)


class Routes(NamedTuple):
    """A cost is infinite where no route was found."""

    cost: Floats  # for each pair of clusters
    to_centre: Floats  # for each node
    from_centre: Floats
    step_offsets: Index  # if they were traced, where each pair's steps start; a route in place of the shortest has none
    steps: Index  # the places of their arcs in the roads


class _Found(NamedTuple):
    legs: Floats
    cost: Floats
    is_complete: bool  # whether no search gave up
    step_offsets: Index
    steps: Index


def find_routes(roads: Roads, clusters: Partition, start: Index, end: Index, traces: bool = False) -> Routes:
    """Finds the route from each `start` cluster's centre to its `end`'s. The starts are in ascending order."""
    out = _search(roads, clusters, start, end, traces)
    back = out if roads.is_two_way else _search(roads.reverse(), clusters, NO_INTS, NO_INTS)
    routes = Routes(out.cost, back.legs, out.legs, out.step_offsets, out.steps)
    return routes if out.is_complete and back.is_complete else _fill_in(roads, clusters, start, end, routes)


def _search(roads: Roads, clusters: Partition, start: Index, end: Index, traces: bool = False) -> _Found:
    count = len(clusters.centres)
    allowance = ALLOWANCE * (clusters.sum(np.diff(roads.arcs.indptr)) + SPARE_ARCS)
    budget, is_done = max(allowance.sum(), LEAST_BUDGET), np.zeros(count, bool)
    legs = np.full(roads.size, np.inf)
    cost = np.full(len(end), np.inf)
    step_counts = np.zeros(len(end) * traces, np.int32)
    sizes, goal_offsets = count_by(clusters.cluster).astype(np.int32), offsets_of(count_by(start, count), np.int32)

    def search_from(seekers: Index, step_offsets: Index = NO_INTS, steps: Index = NO_INTS) -> None:
        def search_share(share: Index) -> None:
            errands = kernels.Errands(clusters.cluster, clusters.centres, sizes, allowance, goal_offsets, end)
            found = kernels.Findings(is_done, legs, cost, step_counts, step_offsets, steps)
            kernels.search_from_centres(errands, found, roads.new_search(), share, np.full(count, -1, np.int32))

        in_parallel(search_share, np.array_split(seekers, core_count() if roads.size > BLOCK_ENTRIES // 10 else 1))

    seekers = everyone = np.argsort(clusters.centres).astype(np.int32)  # neighbours in turn, for the cache
    while len(seekers):
        search_from(seekers)
        seekers = seekers[~is_done[seekers]]
        if RETRY * allowance[seekers].sum() > budget:
            break
        allowance[seekers] *= RETRY
    step_offsets = offsets_of(step_counts, np.int32)
    steps = np.empty(step_offsets[-1], np.int32)
    if len(steps):  # now that their lengths are known, the same searches write the routes down
        search_from(everyone, step_offsets, steps)
    return _Found(legs, cost, not len(seekers), step_offsets, steps)


def _fill_in(roads: Roads, clusters: Partition, start: Index, end: Index, found: Routes) -> Routes:
    """Gives what the searches missed a route inside its clusters, or one through a hub of its strong component."""
    cluster, centres, home = clusters.cluster, clusters.centres, clusters.home
    component = roads.find_strong_components()
    hubs = np.unique(component, return_index=True)[1].astype(np.int32)
    inside, strong = roads.confine(cluster), roads.confine(component)
    from_hub, to_hub = strong.measure_distances(hubs), strong.reverse().measure_distances(hubs)

    def by_hub(origin: Index, destination: Index) -> Floats:
        return np.where(component[origin] == component[destination], to_hub[origin] + from_hub[destination], np.inf)

    nodes = np.arange(roads.size)
    from_centre = np.min([found.from_centre, inside.measure_distances(centres), by_hub(home, nodes)], axis=0)
    to_centre = np.min([found.to_centre, inside.reverse().measure_distances(centres), by_hub(nodes, home)], axis=0)

    cost = by_hub(centres[start], centres[end])
    if len(cost):  # or over one edge between the two clusters
        source, target = owners_of(roads.arcs.indptr), roads.arcs.indices
        wanted, crossed = (
            pair_keys(a, b, len(centres), True) for a, b in ((start, end), (cluster[source], cluster[target]))
        )
        order = np.argsort(wanted)
        pair = order[np.searchsorted(wanted[order], crossed).clip(max=len(order) - 1)]
        across = np.where(wanted[pair] == crossed, from_centre[source] + roads.outward + to_centre[target], np.inf)
        np.minimum.at(cost, pair, across)
    return found._replace(
        cost=np.where(np.isinf(found.cost), cost, found.cost), to_centre=to_centre, from_centre=from_centre
    )

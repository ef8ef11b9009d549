"""Real routes between the centres of neighbouring clusters, and between each node and its centre.

Each centre searches outwards until it has met its members and its neighbours' centres. On roads that is a short search.
Where it is not, as in a random graph, the search gives up, and a longer route that is cheap to find takes its place.
"""

from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, count_by, offsets_of, owners_of, pair_keys
from lspool_cli.core.threads import BLOCK_ENTRIES, core_count, in_parallel
from lspool_cli.kernels import routes as kernels
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import NO_INTS
from lspool_cli.routing.roads import Roads

# These trade time for routes that are the shortest. A search may first look at ALLOWANCE times its cluster's arcs.
# Those that give up try again with RETRY times as many, while together they ask for no more than the first ones did,
# or than LEAST_BUDGET.
ALLOWANCE, SPARE_ARCS, RETRY, LEAST_BUDGET = 20, 10, 8, 20_000_000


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
    legs, cost, step_counts = (
        np.full(roads.size, np.inf),
        np.full(len(end), np.inf),
        np.zeros(len(end) * traces, np.int32),
    )
    sizes, goal_offsets = count_by(clusters.cluster).astype(np.int32), offsets_of(count_by(start, count), np.int32)

    def search_from(seekers: Index, step_offsets: Index = NO_INTS, steps: Index = NO_INTS) -> None:
        def search_share(share: Index) -> None:
            goals = goal_offsets, end, np.full(count, -1, np.int32)
            outputs = is_done, legs, cost, step_counts, step_offsets, steps
            members = clusters.cluster, clusters.centres, sizes
            kernels.search_from_centres(roads.new_search(), share, allowance, *members, *goals, *outputs)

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
    cluster, centres, home = clusters.cluster, clusters.centres, clusters.centres.take(clusters.cluster)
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

"""Dijkstra's search: from the centres of clusters for routes, and from sample nodes for the traffic."""

from typing import Any, NamedTuple

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Doubles = cython.typedef(cython.const[cython.double][:])
IntsOut = cython.typedef(cython.int[::1])
DoublesOut = cython.typedef(cython.double[::1])

INFINITY = cython.declare(cython.double, float("inf"))


@cython.final
@cython.cclass
class Search:
    """One search at a time over arcs whose cost is infinite where they cannot be taken. It reuses its scratch space."""

    indptr: Ints
    indices: Ints
    costs: Doubles
    distance: DoublesOut  # infinite for every node between searches
    parent: IntsOut
    via: IntsOut  # the arc from the parent
    settled: IntsOut  # the nodes, nearest first
    keys: DoublesOut  # a binary heap, in which a node's older entries are left to go stale
    queued: IntsOut
    queue_length: cython.int
    settled_count: cython.int

    def __init__(self, indptr: Ints, indices: Ints, costs: Doubles, floats: DoublesOut, ints: IntsOut) -> None:
        nodes: cython.Py_ssize_t = indptr.shape[0] - 1
        self.indptr, self.indices, self.costs = indptr, indices, costs
        self.distance, self.keys = floats[:nodes], floats[nodes:]
        self.parent, self.via = ints[:nodes], ints[nodes : 2 * nodes]
        self.settled, self.queued = ints[2 * nodes : 3 * nodes], ints[3 * nodes :]
        self.queue_length = self.settled_count = 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def reach(self, node: cython.int, distance: cython.double, parent: cython.int, arc: cython.int) -> cython.void:
        self.distance[node], self.parent[node], self.via[node] = distance, parent, arc
        place = self.queue_length
        self.queue_length += 1
        while place > 0 and self.keys[(place - 1) >> 1] > distance:
            self.keys[place], self.queued[place] = self.keys[(place - 1) >> 1], self.queued[(place - 1) >> 1]
            place = (place - 1) >> 1
        self.keys[place], self.queued[place] = distance, node

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self) -> cython.int:
        """Takes the nearest node from the queue, or returns −1 if none is left."""
        while self.queue_length:
            key, node = self.keys[0], self.queued[0]
            self.queue_length -= 1
            last_key, last_node = self.keys[self.queue_length], self.queued[self.queue_length]
            place: cython.int = 0
            while 2 * place + 1 < self.queue_length:
                child: cython.int = 2 * place + 1
                child += self.keys[child + 1] < self.keys[child]
                if self.keys[child] >= last_key:
                    break
                self.keys[place], self.queued[place] = self.keys[child], self.queued[child]
                place = child
            self.keys[place], self.queued[place] = last_key, last_node
            if key == self.distance[node]:
                self.settled[self.settled_count] = node
                self.settled_count += 1
                return node
        return -1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def relax(self, node: cython.int) -> cython.void:
        for arc in range(self.indptr[node], self.indptr[node + 1]):
            distance = self.distance[node] + self.costs[arc]
            if distance < self.distance[self.indices[arc]]:
                self.reach(self.indices[arc], distance, node, arc)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def restart(self, root: cython.int) -> cython.void:
        for place in range(self.settled_count):
            self.distance[self.settled[place]] = INFINITY
        for place in range(self.queue_length):
            self.distance[self.queued[place]] = INFINITY
        self.queue_length = self.settled_count = 0
        self.reach(root, 0.0, -1, -1)


@kernel
def make_search(indptr: Ints, indices: Ints, costs: Doubles, floats: DoublesOut, ints: IntsOut) -> Search:
    """`floats` has nodes + arcs + 1 entries, the first `nodes` of them infinite; `ints` has 3 · nodes + arcs + 1."""
    return Search(indptr, indices, costs, floats, ints)


@kernel
def measure_distances(search: Search, roots: Ints, distance: DoublesOut) -> None:
    """Writes the distance of every node that a root reaches. No node may be reached by two."""
    with cython.nogil:
        for number in range(roots.shape[0]):
            search.restart(roots[number])
            while (node := search.settle()) >= 0:
                distance[node] = search.distance[node]
                search.relax(node)


class Errands(NamedTuple):
    """Whom each centre has to meet."""

    cluster: Any  # of each node
    centres: Any  # of each cluster, as are the next three
    sizes: Any
    allowance: Any  # the arcs that its search may look at before it gives up
    goal_offsets: Any
    goals: Any  # the clusters that the routes lead to


class Findings(NamedTuple):
    """What the searches write."""

    is_done: Any  # for each cluster
    legs: Any  # each member's distance
    route_costs: Any  # each goal's distance
    step_counts: Any  # the arcs of each route, unless this is empty
    step_offsets: Any
    steps: Any  # the arcs themselves, unless this is empty


@kernel
def search_from_centres(errands: Errands, found: Findings, search: Search, seekers: Ints, goal_of: IntsOut) -> None:
    """Searches from each seeking cluster's centre until it has met its members and its goals' centres.

    `goal_of` is scratch space, filled with −1.
    """
    cluster: Ints = errands.cluster
    centres: Ints = errands.centres
    sizes: Ints = errands.sizes
    allowance: Doubles = errands.allowance
    goal_offsets: Ints = errands.goal_offsets
    goals: Ints = errands.goals
    is_done: cython.uchar[::1] = found.is_done
    legs: DoublesOut = found.legs
    route_costs: DoublesOut = found.route_costs
    step_counts: IntsOut = found.step_counts
    step_offsets: Ints = found.step_offsets
    steps: IntsOut = found.steps
    with cython.nogil:
        for number in range(seekers.shape[0]):
            own = seekers[number]
            first, last, left = goal_offsets[own], goal_offsets[own + 1], allowance[own]
            for goal in range(first, last):
                goal_of[goals[goal]] = goal
            missing = sizes[own] + last - first
            search.restart(centres[own])
            while missing and left >= 0 and (node := search.settle()) >= 0:
                other = cluster[node]
                if other == own:
                    legs[node] = search.distance[node]
                    missing -= 1
                elif centres[other] == node and first <= (goal := goal_of[other]) < last:
                    route_costs[goal] = search.distance[node]
                    missing -= 1
                    if step_counts.shape[0]:
                        step_counts[goal], back = 0, node
                        while search.parent[back] >= 0:
                            step_counts[goal] += 1
                            if steps.shape[0]:
                                steps[step_offsets[goal + 1] - step_counts[goal]] = search.via[back]
                            back = search.parent[back]
                left -= search.indptr[node + 1] - search.indptr[node]
                if missing and left >= 0:
                    search.relax(node)
            is_done[own] = missing == 0 or left >= 0


@kernel
def count_traffic(
    search: Search,
    roots: Ints,
    mass: Doubles,
    nearby: cython.double,
    beyond: DoublesOut,
    flow: cython.float[::1],
    ends: cython.float[::1],
) -> None:
    """Adds the trips from each root to all that it reaches: to `flow` along the arcs, and to `ends` at the nodes.

    A trip counts by mass / (its length + nearby · the mean length). Along the way it counts by the share of its length
    that is behind it, or the root's own streets would look like highways (Geisberger et al., 2008). `beyond` is scratch
    space, filled with zeros.
    """
    with cython.nogil:
        for number in range(roots.shape[0]):
            search.restart(roots[number])
            total = 0.0
            while (node := search.settle()) >= 0:
                total += search.distance[node]
                search.relax(node)
            short = nearby * total / search.settled_count
            for place in range(search.settled_count - 1, -1, -1):
                node = search.settled[place]
                distance = search.distance[node]
                trips = mass[node] / (distance + short) if short > 0 else mass[node]
                ends[node] += trips
                if distance > 0:
                    passing = beyond[node] + trips / distance
                    flow[search.via[node]] += passing * distance
                    beyond[search.parent[node]] += passing
                beyond[node] = 0

"""Putting nodes in an order that their edges follow, and moving nodes between clusters that keep such an order.

Here each arc has a sign: it is positive from a node to one that it needs, and negative the other way.
"""

from typing import Any, NamedTuple

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Weights = cython.typedef(cython.const[cython.float][:])
Doubles = cython.typedef(cython.const[cython.double][:])
IntsOut = cython.typedef(cython.int[::1])
DoublesOut = cython.typedef(cython.double[::1])

URGENT = cython.declare(cython.double, 1e15)  # a priority above any sum of weights


class Peeling(NamedTuple):
    """What is left of each node's arcs, and a tournament tree that finds the node of the highest priority."""

    needs: Any  # counts
    users: Any
    excess: Any  # the weight of its users less that of its needs
    priority: Any
    tree: Any  # node n is the leaf n + the number of nodes, and each other entry is the winner of its two children


@kernel
def peel_nodes(graph: Any, left: Peeling, height: IntsOut) -> None:
    """Numbers the nodes from the bottom up, by the rule of Eades, Lin and Smyth (1993). `height` comes in as −1.

    A node that needs none of those that are left goes to the bottom, the latest such node first, so that related nodes
    stay together. One without users goes to the top. Where only cycles are left, the most needed goes to the bottom.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    needs: IntsOut = left.needs
    users: IntsOut = left.users
    excess: DoublesOut = left.excess
    priority: DoublesOut = left.priority
    tree: IntsOut = left.tree
    count: cython.int = height.shape[0]
    bottom: cython.int = 0
    top: cython.int = count - 1
    node: cython.int
    with cython.nogil:
        for node in range(count):
            enter(tree, priority, node, rate(needs[node], users[node], excess[node], 0))
        for turn in range(count):
            node = tree[1]
            if needs[node] and not users[node]:
                height[node] = top
                top -= 1
            else:
                height[node] = bottom
                bottom += 1
            enter(tree, priority, node, -URGENT)
            for arc in range(indptr[node], indptr[node + 1]):
                other = indices[arc]
                if height[other] < 0:
                    needs[other] -= weights[arc] < 0
                    users[other] -= weights[arc] > 0
                    excess[other] -= weights[arc]
                    enter(tree, priority, other, rate(needs[other], users[other], excess[other], turn + 1))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def rate(needs: cython.int, users: cython.int, excess: cython.double, turn: cython.double) -> cython.double:
    return 2 * URGENT + turn if needs == 0 else URGENT if users == 0 else excess


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def enter(tree: IntsOut, priority: DoublesOut, node: cython.int, value: cython.double) -> cython.void:
    """Gives a node a priority, and replays its matches for as long as they can turn out otherwise."""
    priority[node] = value
    place: cython.Py_ssize_t = (node + priority.shape[0]) // 2
    while place:
        one, other, before = tree[2 * place], tree[2 * place + 1], tree[place]
        tree[place] = one if priority[one] >= priority[other] else other
        place = 0 if tree[place] == before and before != node else place // 2


@kernel
def raise_along(starts: Ints, ends: Ints, step: cython.int, values: IntsOut) -> None:
    """Takes the arcs in turn, and raises the value of each end to `step` above that of its start."""
    with cython.nogil:
        for arc in range(starts.shape[0]):
            values[ends[arc]] = max(values[ends[arc]], values[starts[arc]] + step)


class Climbers(NamedTuple):
    """The nodes. Each array has an entry for each."""

    volume: Any
    charge: Any  # modularity's price times the volume
    mass: Any
    piece: Any
    pinned: Any
    tangle: Any  # the strongly connected component


class Stack(NamedTuple):
    """What a sweep changes. Clusters are numbered from the bottom up."""

    cluster: Any  # of each node
    volume: Any  # of each cluster, as are its mass and size
    mass: Any
    size: Any


class Fines(NamedTuple):
    """An edge whose source's cluster lies below its target's costs its weight times one of these."""

    usual: float
    cyclic: float  # if it lies in a tangle
    least_mass: float  # of a cluster that a node leaves
    most_mass: float  # of one that it joins


class Met(NamedTuple):
    """Scratch space for the clusters around one node. A node that meets more than `clusters` holds stays put."""

    slot: Any  # for each cluster, and filled with −1
    clusters: Any
    sums: Any  # three rows: the ties, the fine for lying below that cluster, and the fine for lying above it


@kernel
def move_in_order(
    graph: Any, nodes: Climbers, stack: Stack, fines: Fines, met: Met, noise: Doubles, offset: cython.int
) -> None:
    """One sweep: each node goes to the cluster where its ties, less the charge and the fines, are worth most.

    It looks at its neighbours' clusters, and at that of the node `offset` further on. Each worth gets the next number
    of the `noise`, times the node's mean weight. No cluster loses its last node.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    volume: Doubles = nodes.volume
    charge: Doubles = nodes.charge
    mass: Doubles = nodes.mass
    piece: Ints = nodes.piece
    pinned: cython.const[cython.uchar][::1] = nodes.pinned
    tangle: Ints = nodes.tangle
    cluster: IntsOut = stack.cluster
    total_volume: DoublesOut = stack.volume
    total_mass: DoublesOut = stack.mass
    size: IntsOut = stack.size
    usual: cython.double = fines.usual
    cyclic: cython.double = fines.cyclic
    least: cython.double = fines.least_mass
    most: cython.double = fines.most_mass
    slot: IntsOut = met.slot
    clusters: IntsOut = met.clusters
    sums: cython.double[:, ::1] = met.sums
    draw: cython.int = 0
    is_need: cython.int
    count: cython.int
    worth: cython.double
    best: cython.double
    with cython.nogil:
        for node in range(cluster.shape[0]):
            home, stranger = cluster[node], (node + offset) % cluster.shape[0]
            if pinned[node] or size[home] == 1 or total_mass[home] - mass[node] < least:
                continue
            count = 0
            for other in range(2):
                clusters[count] = cluster[stranger] if other and piece[stranger] == piece[node] else home
                if slot[clusters[count]] < 0:
                    slot[clusters[count]], sums[0, count], sums[1, count], sums[2, count] = count, 0, 0, 0
                    count += 1
            for arc in range(indptr[node], indptr[node + 1]):
                other, is_need = cluster[indices[arc]], weights[arc] > 0
                if slot[other] < 0:
                    if count == clusters.shape[0]:
                        break
                    slot[other], clusters[count] = count, other
                    sums[0, count], sums[1, count], sums[2, count] = 0, 0, 0
                    count += 1
                fine = cyclic if tangle[indices[arc]] == tangle[node] else usual
                sums[0, slot[other]] += abs(weights[arc])
                sums[2 - is_need, slot[other]] += fine * abs(weights[arc])

            target, best, heat = home, 0.0, volume[node] / max(indptr[node + 1] - indptr[node], 1)
            for place in range(count):
                other = clusters[place]
                slot[other] = -1
                if place and (count == clusters.shape[0] or total_mass[other] + mass[node] > most):
                    continue
                draw = draw + 1 if draw + 1 < noise.shape[0] else 0
                worth = sums[0, place] + heat * noise[draw]
                worth -= charge[node] * (total_volume[other] - (0.0 if place else volume[node]))
                for rival in range(count if place == 0 or worth > best else 0):
                    worth -= sums[1, rival] * (clusters[rival] > other) + sums[2, rival] * (clusters[rival] < other)
                if place == 0 or worth > best:
                    target, best = other, worth

            cluster[node] = target
            total_volume[home] -= volume[node]
            total_volume[target] += volume[node]
            total_mass[home] -= mass[node]
            total_mass[target] += mass[node]
            size[home] -= 1
            size[target] += 1

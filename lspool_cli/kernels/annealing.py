"""Annealed moves of single nodes, which press the clusters into their bounds and keep them connected."""

from typing import Any, NamedTuple

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Doubles = cython.typedef(cython.const[cython.double][:])
IntsOut = cython.typedef(cython.int[::1])
DoublesOut = cython.typedef(cython.double[::1])

SHIFT_RATE = cython.declare(cython.double, 0.1)  # of a cluster's excess, by which its aim moves after each sweep


class Walkers(NamedTuple):
    """The nodes. Each array has an entry, or a row, for each."""

    mass: Any
    volume: Any
    charge: Any  # modularity's price times the volume
    loyalty: Any  # what it is worth to be in the `first` cluster
    first: Any
    points: Any  # whose squares within the clusters are a cost; there may be no columns
    group: Any
    is_fixed: Any


class Totals(NamedTuple):
    """What the sweeps change. All but the first two have an entry, or a row, for each cluster."""

    cluster: Any
    is_waiting: Any  # whether each node may lie on a border
    mass: Any
    volume: Any
    size: Any
    points: Any  # the sum of the members' points times their masses
    lowered: Any  # how far under the greatest mass it aims
    raised: Any  # how far above the least mass


class Schedule(NamedTuple):
    least: float
    most: float
    stiffness: float  # a cluster costs half of this times the square of its distance from its aims
    reach: int  # the arcs that a search for another way round a node reads
    heat: Any  # for each sweep: the factor of the noise
    firmness: Any  # for each sweep: what each unit of mass beyond a bound costs
    noise: Any


class Scratch(NamedTuple):
    slot: Any  # for each cluster, and filled with −1
    met: Any  # for each cluster, as are the ties
    ties: Any
    seen: Any  # for each node, and filled with 0
    queue: Any  # for each node


@kernel
def anneal(graph: Any, nodes: Walkers, totals: Totals, schedule: Schedule, scratch: Scratch) -> None:
    """In each sweep, every node on a border goes to the neighbouring cluster where it is worth most, with noise.

    A cluster that stays too large aims ever lower, and so pushes its neighbours, which push theirs: this is the
    augmented Lagrangian method. No cluster loses its last node.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: cython.const[cython.float][:] = graph.weights
    mass: Doubles = nodes.mass
    volume: Doubles = nodes.volume
    charge: Doubles = nodes.charge
    loyalty: Doubles = nodes.loyalty
    first: Ints = nodes.first
    points: cython.const[cython.double][:, :] = nodes.points
    group: Ints = nodes.group
    is_fixed: cython.const[cython.uchar][::1] = nodes.is_fixed
    cluster: IntsOut = totals.cluster
    is_waiting: cython.uchar[::1] = totals.is_waiting
    total_mass: DoublesOut = totals.mass
    total_volume: DoublesOut = totals.volume
    size: IntsOut = totals.size
    total_points: cython.double[:, :] = totals.points
    lowered: DoublesOut = totals.lowered
    raised: DoublesOut = totals.raised
    least: cython.double = schedule.least
    most: cython.double = schedule.most
    stiffness: cython.double = schedule.stiffness
    reach: cython.int = schedule.reach
    heat: Doubles = schedule.heat
    firmness: Doubles = schedule.firmness
    noise: Doubles = schedule.noise
    slot: IntsOut = scratch.slot
    met: IntsOut = scratch.met
    ties: DoublesOut = scratch.ties
    seen: cython.longlong[::1] = scratch.seen
    queue: IntsOut = scratch.queue
    draw: cython.int = 0
    stamp: cython.longlong = 1
    node: cython.int
    count: cython.int
    is_home: cython.double
    worth: cython.double
    best: cython.double
    with cython.nogil:
        for sweep in range(heat.shape[0]):
            for node in range(cluster.shape[0]):
                if not is_waiting[node] or is_fixed[node] or size[cluster[node]] == 1:
                    continue
                home, own = cluster[node], mass[node]
                slot[home], met[0], ties[0], count = 0, home, 0, 1
                for arc in range(indptr[node], indptr[node + 1]):
                    if group[indices[arc]] == group[node]:
                        other = cluster[indices[arc]]
                        if slot[other] < 0:
                            slot[other], met[count], ties[count] = count, other, 0
                            count += 1
                        ties[slot[other]] += weights[arc]
                is_waiting[node] = count > 1

                target, best = home, 0.0
                for place in range(count):
                    other = met[place]
                    slot[other] = -1
                    is_home = 1.0 if place == 0 else 0.0
                    rest = total_mass[other] - is_home * own  # the cluster's mass without this node
                    worth = ties[place] - charge[node] * (total_volume[other] - is_home * volume[node])
                    worth += loyalty[node] if other == first[node] else 0.0
                    for axis in range(points.shape[1] if rest > 0 else 0):
                        gap = (
                            points[node, axis] - (total_points[other, axis] - is_home * own * points[node, axis]) / rest
                        )
                        worth -= gap * gap * own * rest / (own + rest)
                    low, high = least + raised[other], most - lowered[other]
                    worth -= stiffness * (square_miss(rest + own, low, high) - square_miss(rest, low, high)) / 2
                    worth -= firmness[sweep] * (miss(rest + own, least, most) - miss(rest, least, most))
                    draw = draw + 1 if draw + 1 < noise.shape[0] else 0
                    worth += heat[sweep] * noise[draw]
                    if place == 0 or worth > best:
                        target, best = other, worth
                if target == home:
                    continue
                is_cut = would_cut(indptr, indices, cluster, node, reach, stamp, seen, queue)
                stamp += indptr[node + 1] - indptr[node] + 1
                if is_cut:
                    continue

                cluster[node] = target
                size[home] -= 1
                size[target] += 1
                total_mass[home] -= own
                total_mass[target] += own
                total_volume[home] -= volume[node]
                total_volume[target] += volume[node]
                for axis in range(points.shape[1]):
                    total_points[home, axis] -= own * points[node, axis]
                    total_points[target, axis] += own * points[node, axis]
                for arc in range(indptr[node], indptr[node + 1]):
                    is_waiting[indices[arc]] = True
            for number in range(size.shape[0]):
                lowered[number] = max(lowered[number] + SHIFT_RATE * (total_mass[number] - most), 0.0)
                raised[number] = max(raised[number] + SHIFT_RATE * (least - total_mass[number]), 0.0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def miss(mass: cython.double, low: cython.double, high: cython.double) -> cython.double:
    return max(mass - high, 0.0) + max(low - mass, 0.0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def square_miss(mass: cython.double, low: cython.double, high: cython.double) -> cython.double:
    over, under = max(mass - high, 0.0), max(low - mass, 0.0)
    return over * over + under * under


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def would_cut(
    indptr: Ints,
    indices: Ints,
    cluster: IntsOut,
    node: cython.int,
    reach: cython.int,
    stamp: cython.longlong,
    seen: cython.longlong[::1],
    queue: IntsOut,
) -> cython.bint:
    """Whether short searches from the node's neighbours prove that its cluster would fall apart without it.

    Each search ends when it meets an earlier one, when no neighbour is left to find, or after `reach` arcs. One that
    runs dry before then has found a part that is cut off. `seen` gets `stamp` for a neighbour that is still to be
    found, and a later number for each search.
    """
    home, front = cluster[node], stamp
    unfound: cython.int = 0
    done: cython.int
    reached: cython.int
    spent: cython.int
    is_first: cython.bint
    has_met: cython.bint
    for arc in range(indptr[node], indptr[node + 1]):
        if cluster[indices[arc]] == home and seen[indices[arc]] != stamp:
            seen[indices[arc]] = stamp
            unfound += 1
    for arc in range(indptr[node], indptr[node + 1]):
        if seen[indices[arc]] != stamp:
            continue
        front += 1
        queue[0], seen[indices[arc]], done, reached, spent = indices[arc], front, 0, 1, 0
        unfound -= 1
        is_first, has_met = front == stamp + 1, False
        while done < reached and spent < reach and not has_met and not (is_first and unfound == 0):
            member = queue[done]
            done += 1
            for onward in range(indptr[member], min(indptr[member + 1], indptr[member] + reach)):
                other = indices[onward]
                if cluster[other] == home and other != node and seen[other] != front:
                    has_met = has_met or seen[other] > stamp
                    if seen[other] <= stamp:
                        unfound -= seen[other] == stamp
                        seen[other], queue[reached] = front, other
                        reached += 1
            spent += indptr[member + 1] - indptr[member]
        if done == reached and spent < reach and not has_met and not (is_first and unfound == 0):
            return True
    return False

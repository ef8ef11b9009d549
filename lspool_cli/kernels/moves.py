"""Moving nodes between clusters for modularity, as in the Louvain method (Blondel et al., 2008)."""

from typing import Any, NamedTuple

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Weights = cython.typedef(cython.const[cython.float][:])
Doubles = cython.typedef(cython.const[cython.double][:])
IntsOut = cython.typedef(cython.int[::1])
DoublesOut = cython.typedef(cython.double[::1])

LEAST_GAIN = cython.declare(cython.double, 1e-6)  # of the value of a node's ties; smaller gains are rounding
AHEAD = cython.declare(cython.int, 512)  # values that are fetched from memory together
SCATTER = cython.declare(cython.longlong, 5)  # odd; it leaves gaps in a run of numbers, so that probes stay short


class Movers(NamedTuple):
    """The nodes. Each array has an entry for each."""

    volume: Any
    mass: Any
    piece: Any
    group: Any  # or empty, if all are in one
    pinned: Any
    previous: Any  # the cluster that each was in before, or empty


class MoveRules(NamedTuple):
    """Each array has an entry for each piece."""

    loyalty: float
    price: Any
    most_volume: Any  # of a cluster that a node joins
    least_mass: Any  # of a cluster that a node leaves
    most_mass: float


class MoveState(NamedTuple):
    """What moves change."""

    cluster: Any  # of each node
    volume: Any  # of each cluster, as are its mass and size
    mass: Any
    size: Any
    surplus: Any  # for each piece, how many clusters may still vanish


class MoveScratch(NamedTuple):
    order: Any  # in which the nodes move
    is_waiting: Any  # whether each node is still to be looked at
    slot: Any  # for each cluster, and filled with −1
    met: Any  # these three have one more entry
    ties: Any
    volumes: Any


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def must_stay(cluster_size: cython.int, spare_mass: cython.double, surplus: cython.int) -> cython.bint:
    """`spare_mass` is what the node's cluster would keep above the least."""
    return surplus == 0 if cluster_size == 1 else spare_mass < 0


@kernel
def move_nodes(
    graph: Any, nodes: Movers, rules: MoveRules, state: MoveState, scratch: MoveScratch, noise: Doubles
) -> int:
    """One sweep: each waiting node goes to the neighbouring cluster where it is worth most. Returns how many moved.

    Node i is worth wᵢ꜀ − price · vᵢ · V꜀ to cluster c, and loyalty · vᵢ more to its previous one. Unless `noise` is
    empty, each worth gets its next number, times the node's mean weight, and every node on a border keeps waiting.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    order: Ints = scratch.order
    volume: Doubles = nodes.volume
    mass: Doubles = nodes.mass
    piece: Ints = nodes.piece
    group: Ints = nodes.group
    pinned: cython.const[cython.uchar][::1] = nodes.pinned
    previous: Ints = nodes.previous
    loyalty: cython.double = rules.loyalty
    price: Doubles = rules.price
    most_volume: Doubles = rules.most_volume
    least_mass: Doubles = rules.least_mass
    most_mass: cython.double = rules.most_mass
    surplus: IntsOut = state.surplus
    cluster: IntsOut = state.cluster
    cluster_volume: DoublesOut = state.volume
    cluster_mass: DoublesOut = state.mass
    cluster_size: IntsOut = state.size
    is_waiting: cython.uchar[::1] = scratch.is_waiting
    slot: IntsOut = scratch.slot
    met: IntsOut = scratch.met
    ties: DoublesOut = scratch.ties
    volumes: DoublesOut = scratch.volumes
    moved: cython.int = 0
    draw: cython.int = 0
    with cython.nogil:
        for turn in range(order.shape[0]):
            node = order[turn]
            if not is_waiting[node] or pinned[node]:
                continue

            # Add up the node's ties to its own cluster and then each other, and remember one neighbour in each.
            # A branch on `is_new` would often be guessed wrongly.
            home, own = cluster[node], piece[node]
            slot[home], ties[0] = 0, 0
            count: cython.int = 1
            for arc in range(indptr[node], indptr[node + 1]):
                other = cluster[indices[arc]]
                is_new: cython.int = slot[other] < 0
                slot[other] += is_new * (count + 1)
                met[count], ties[count], volumes[count] = indices[arc], 0, cluster_volume[other]
                ties[slot[other]] += weights[arc]
                count += is_new
            slot[home] = -1

            charge, bonus = price[own] * volume[node], loyalty * volume[node]
            favourite = previous[node] if previous.shape[0] else -1
            target, best = home, ties[0] - charge * (cluster_volume[home] - volume[node])
            best += bonus if home == favourite else 0.0
            is_waiting[node], heat = count > 1 and noise.shape[0] > 0, 0.0
            if is_waiting[node]:
                heat = volume[node] / (indptr[node + 1] - indptr[node])
                draw = draw + 1 if draw + 1 < noise.shape[0] else 0
                best += heat * noise[draw]
            for place in range(1, count):
                other = cluster[met[place]]
                slot[other] = -1
                worth = ties[place] * (1 - LEAST_GAIN) - charge * volumes[place]
                worth += bonus if other == favourite else 0.0
                if heat:
                    draw = draw + 1 if draw + 1 < noise.shape[0] else 0
                    worth += heat * noise[draw]
                if (
                    worth > best
                    and ties[place] > 0
                    and cluster_volume[other] + volume[node] <= most_volume[own]
                    and cluster_mass[other] + mass[node] <= most_mass
                    and (group.shape[0] == 0 or group[met[place]] == group[node])
                ):
                    target, best = other, worth
            if target == home or must_stay(
                cluster_size[home], cluster_mass[home] - mass[node] - least_mass[own], surplus[own]
            ):
                continue

            surplus[own] -= cluster_size[home] == 1
            cluster[node] = target
            cluster_volume[home] -= volume[node]
            cluster_volume[target] += volume[node]
            cluster_mass[home] -= mass[node]
            cluster_mass[target] += mass[node]
            cluster_size[home] -= 1
            cluster_size[target] += 1
            moved += 1
            for arc in range(indptr[node], indptr[node + 1]):
                is_waiting[indices[arc]] |= cluster[indices[arc]] != target
    return moved


@kernel
def accept_moves(movers: Ints, targets: Ints, nodes: Movers, rules: MoveRules, state: MoveState) -> int:
    """Makes each of these moves, which tasks have found apart, if it keeps to the limits. Returns how many do."""
    volume: Doubles = nodes.volume
    mass: Doubles = nodes.mass
    piece: Ints = nodes.piece
    most_volume: Doubles = rules.most_volume
    least_mass: Doubles = rules.least_mass
    most_mass: cython.double = rules.most_mass
    cluster: IntsOut = state.cluster
    cluster_volume: DoublesOut = state.volume
    cluster_mass: DoublesOut = state.mass
    cluster_size: IntsOut = state.size
    surplus: IntsOut = state.surplus
    moved: cython.int = 0
    with cython.nogil:
        for move in range(movers.shape[0]):
            node, target = movers[move], targets[move]
            home, own = cluster[node], piece[node]
            if (
                cluster_volume[target] + volume[node] > most_volume[own]
                or cluster_mass[target] + mass[node] > most_mass
                or must_stay(cluster_size[home], cluster_mass[home] - mass[node] - least_mass[own], surplus[own])
            ):
                continue
            surplus[own] += (cluster_size[target] == 0) - (cluster_size[home] == 1)
            cluster[node] = target
            cluster_volume[home] -= volume[node]
            cluster_volume[target] += volume[node]
            cluster_mass[home] -= mass[node]
            cluster_mass[target] += mass[node]
            cluster_size[home] -= 1
            cluster_size[target] += 1
            moved += 1
    return moved


@kernel
def cut_loose(
    first: cython.int, size: cython.int, cluster: Ints, ends: IntsOut, slots: IntsOut, known: IntsOut, members: IntsOut
) -> int:
    """Renumbers the nodes and clusters that a block of nodes touches, and returns how many such clusters there are.

    `ends` lists the block's own nodes, and then its arcs' ends. Each own node is replaced by its cluster's new number.
    Each end is replaced by its place in the block, or else by `size` plus its cluster's new number. For each new
    number, `known` gets the old one and `members` a node; each needs one spare entry. `slots` is a hash table that must
    never fill up: a power of two of entries, which come in as −1.
    """
    last: cython.longlong = slots.shape[0] - 1
    count: cython.int = 0
    with cython.nogil:
        for place in range(ends.shape[0]):
            if place % AHEAD == 0:  # such a plain loop waits for many reads at once
                touched = 0
                for ahead in range(place, min(place + AHEAD, ends.shape[0])):
                    touched ^= cluster[ends[ahead]]
                known[count] = touched  # a spare entry; without a store, the compiler would drop the reads
            node = ends[place]
            if place >= size and first <= node < first + size:
                ends[place] = node - first
                continue
            known[count], members[count] = cluster[node], node
            slot: cython.longlong = cluster[node] * SCATTER & last
            number: cython.int = slots[slot] + (slots[slot] < 0) * (count + 1)  # a branch would often be mispredicted
            while known[number] != cluster[node]:
                slot = (slot + 1) & last
                number = slots[slot] + (slots[slot] < 0) * (count + 1)
            slots[slot], ends[place] = number, number + (place >= size) * size
            count += number == count
    return count

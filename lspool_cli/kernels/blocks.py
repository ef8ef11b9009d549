"""Loops over a block model's table, which `cluster/block_model.py` describes. Below, f(x) = x ln x.

A node has `width` ports, and `port ^ flip` is the port that faces `port`. `indptr` has a row for each port.
`volumes` has each cluster's margins, and `degree` each node's; the last margin is the whole weight.
The information is Σ f(cell) / 2 − Σ emphasis · f(volume).
"""

from typing import Any, NamedTuple

import cython
from cython.cimports.libc.math import log  # type: ignore[import-untyped]

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Weights = cython.typedef(cython.const[cython.float][:])
Doubles = cython.typedef(cython.const[cython.double][:])
Flags = cython.typedef(cython.const[cython.uchar][::1])
Table = cython.typedef(cython.const[cython.double][:, ::1])
IntsOut = cython.typedef(cython.int[::1])
DoublesOut = cython.typedef(cython.double[::1])
TableOut = cython.typedef(cython.double[:, ::1])
LogsOut = cython.typedef(cython.float[:, ::1])

LEAST_GAIN = cython.declare(cython.double, 1e-7)  # of a node's degree; smaller gains are rounding
NEVER = cython.declare(cython.double, -1e30)  # the worth of a cluster that a node may not be in


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _xlogx(x: cython.double) -> cython.double:
    return x * log(x) if x > 0 else 0.0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _pool(a: cython.double, b: cython.double) -> cython.double:
    """f(a + b) − f(a) − f(b)."""
    return a * log(1 + b / a) + b * log(1 + a / b) if a > 0 and b > 0 else 0.0


@kernel
def fill_table(indptr: Ints, indices: Ints, weights: Weights, row_of: Ints, width: cython.int, table: TableOut) -> None:
    """Adds each arc to its cell. `row_of` is the table's row for each port."""
    with cython.nogil:
        for port in range(row_of.shape[0]):
            column = row_of[port] // width
            for arc in range(indptr[port], indptr[port + 1]):
                table[row_of[indices[arc]], column] += weights[arc]


@kernel
def measure_losses(
    profiles: Table, volumes: Table, emphasis: Doubles, first: Ints, second: Ints, width: cython.int, losses: DoublesOut
) -> None:
    """The information that is lost if each pair of clusters merges. `profiles` is the transposed table."""
    with cython.nogil:
        for pair in range(first.shape[0]):
            a, b, loss = first[pair], second[pair], 0.0
            for row in range(profiles.shape[1]):
                loss -= _pool(profiles[a, row], profiles[b, row])
            for way in range(width):
                aa, ab = profiles[a, a * width + way], profiles[a, b * width + way]
                ba, bb = profiles[b, a * width + way], profiles[b, b * width + way]
                loss += (_pool(aa, ba) + _pool(ab, bb) - _pool(aa + ba, ab + bb)) / 2  # these four cells become one
            for margin in range(emphasis.shape[0]):
                loss += emphasis[margin] * _pool(volumes[margin, a], volumes[margin, b])
            losses[pair] = loss


class PortGraph(NamedTuple):
    indptr: Any
    indices: Any
    weights: Any
    loops: Any  # each port's weight to its own node
    degree: Any
    emphasis: Any
    width: int
    flip: int


@kernel
def measure_overlaps(
    graph: PortGraph,
    pair_indptr: Ints,
    partners: Ints,
    first: cython.int,
    last: cython.int,
    ties: DoublesOut,
    losses: cython.float[::1],
) -> None:
    """What is lost if the nodes from `first` up to `last` merge with their partners, not counting edges between them.

    A pair is measured only at its node with more arcs, so that it takes the time of the other. `ties` (filled with 0)
    is scratch space.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    degree: Table = graph.degree
    emphasis: Doubles = graph.emphasis
    width: cython.int = graph.width
    loss: cython.double
    with cython.nogil:
        for node in range(first, last):
            start, stop = indptr[node * width], indptr[node * width + width]
            for arc in range(start, stop):
                ties[indices[arc]] = weights[arc]
            for pair in range(pair_indptr[node], pair_indptr[node + 1]):
                other, loss = partners[pair], 0.0
                extra = indptr[other * width + width] - indptr[other * width] - (stop - start)
                if extra > 0 or (extra == 0 and other > node):
                    continue
                for arc in range(indptr[other * width], indptr[other * width + width]):
                    loss -= _pool(ties[indices[arc]], weights[arc])
                for margin in range(emphasis.shape[0]):
                    loss += emphasis[margin] * _pool(degree[node, margin], degree[other, margin])
                losses[pair] = max(loss, 0.0)
            for arc in range(start, stop):
                ties[indices[arc]] = 0


class BlockRules(NamedTuple):
    order: Any  # the nodes that may move
    mass: Any  # of each node
    least_mass: float
    most_mass: float
    group_start: Any  # a node in cluster c chooses among those from group_start[c] up to group_stop[c]
    group_stop: Any
    is_closed: Any  # nodes leave a closed cluster if they can, and no other cluster empties
    previous: Any  # the cluster that each node was in before, or empty
    loyalty: float  # times its degree is what a node is worth more in its previous cluster
    pull: float  # times its mass is what a node is worth more in a cluster under the least mass
    smoothing: float  # is added to a cell before its logarithm is taken


class BlockState(NamedTuple):
    """What a sweep changes."""

    row_of: Any  # the table's row for each port
    table: Any
    volumes: Any
    log_table: Any
    log_volumes: Any
    mass: Any  # of each cluster, as is its size
    size: Any


class BlockScratch(NamedTuple):
    ties: Any  # for each row of the table, and filled with 0
    met: Any  # with one more entry
    guess: Any  # for each cluster


@kernel
def move_nodes(graph: PortGraph, rules: BlockRules, state: BlockState, scratch: BlockScratch, noise: Doubles) -> int:
    """One sweep: each node in `order` goes to the cluster where it adds most information. Returns how many moved.

    The likelihood of a node's ties picks two other clusters, and only those two and its own are judged exactly. Each
    worth gets the next number of `noise`, unless that is empty.
    """
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    loops: Doubles = graph.loops
    degree: Table = graph.degree
    emphasis: Doubles = graph.emphasis
    width: cython.int = graph.width
    flip: cython.int = graph.flip
    order: Ints = rules.order
    mass: Doubles = rules.mass
    least_mass: cython.double = rules.least_mass
    most_mass: cython.double = rules.most_mass
    group_start: Ints = rules.group_start
    group_stop: Ints = rules.group_stop
    is_closed: Flags = rules.is_closed
    previous: Ints = rules.previous
    loyalty: cython.double = rules.loyalty
    pull: cython.double = rules.pull
    smoothing: cython.double = rules.smoothing
    row_of: IntsOut = state.row_of
    table: TableOut = state.table
    volumes: TableOut = state.volumes
    log_table: LogsOut = state.log_table
    log_volumes: LogsOut = state.log_volumes
    cluster_mass: DoublesOut = state.mass
    cluster_size: IntsOut = state.size
    ties: DoublesOut = scratch.ties
    met: IntsOut = scratch.met
    guess: cython.float[::1] = scratch.guess
    moved: cython.int = 0
    draw: cython.int = 0
    count: cython.int
    best: cython.int
    runner_up: cython.int
    share: cython.float
    worth: cython.double
    most: cython.double
    with cython.nogil:
        for turn in range(order.shape[0]):
            node = order[turn]
            own, home = node * width, row_of[node * width] // width
            start, stop = group_start[home], group_stop[home]
            if not is_closed[home] and (cluster_size[home] == 1 or cluster_mass[home] - mass[node] < least_mass):
                continue

            count, strength = 0, degree[node, emphasis.shape[0] - 1]
            for arc in range(indptr[own], indptr[own + width]):
                row = row_of[indices[arc]]
                met[count] = row
                count += ties[row] == 0
                ties[row] += weights[arc]

            # Shortlist two other clusters.
            for other in range(start, stop):
                guess[other] = pull * mass[node] if cluster_mass[other] < least_mass else 0
            for place in range(count):
                row, share = met[place], ties[met[place]]
                for other in range(start, stop):
                    guess[other] += share * log_table[row, other]
            for margin in range(emphasis.shape[0]):
                share = emphasis[margin] * degree[node, margin]
                for other in range(start, stop):
                    guess[other] -= share * log_volumes[margin, other]
            best, runner_up, bar = -1, -1, NEVER
            for other in range(start, stop):
                if guess[other] > bar and other != home:
                    if is_closed[other] or cluster_mass[other] + mass[node] > most_mass:
                        continue
                    if best < 0 or guess[other] > guess[best]:
                        best, runner_up = other, best
                    else:
                        runner_up = other
                    bar = NEVER if runner_up < 0 else guess[runner_up]

            # Take the node out of the table, and put it back where it is worth most.
            _add_node(table, volumes, ties, met, count, loops, degree, node, width, flip, home, -1.0)
            target, most = home, NEVER
            for trial in range(is_closed[home], 3):
                other = home if trial == 0 else best if trial == 1 else runner_up
                if other < 0:
                    break
                worth = _measure_ties(table, ties, met, count, loops, own, width, flip, other)
                for margin in range(emphasis.shape[0]):
                    volume = volumes[margin, other]
                    worth -= emphasis[margin] * (_xlogx(volume + degree[node, margin]) - _xlogx(volume))
                worth += LEAST_GAIN * strength if other == home else 0.0
                worth += loyalty * strength if previous.shape[0] and previous[node] == other else 0.0
                worth += pull * mass[node] if cluster_mass[other] < least_mass else 0.0
                if noise.shape[0]:
                    draw = draw + 1 if draw + 1 < noise.shape[0] else 0
                    worth += noise[draw]
                if worth > most:
                    target, most = other, worth
            _add_node(table, volumes, ties, met, count, loops, degree, node, width, flip, target, 1.0)

            if target != home:
                moved += 1
                cluster_mass[home] -= mass[node]
                cluster_mass[target] += mass[node]
                cluster_size[home] -= 1
                cluster_size[target] += 1
                for way in range(width):
                    row_of[own + way] = target * width + way
                for trial in range(2):
                    other = target if trial else home
                    for place in range(count):
                        row = met[place]
                        log_table[row, other] = log(max(table[row, other], 0.0) + smoothing)
                        log_table[other * width + ((row % width) ^ flip), row // width] = log_table[row, other]
                    for margin in range(emphasis.shape[0]):
                        log_volumes[margin, other] = log(max(volumes[margin, other], 0.0) + smoothing)
            for place in range(count):
                ties[met[place]] = 0
    return moved


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_node(
    table: TableOut,
    volumes: TableOut,
    ties: DoublesOut,
    met: IntsOut,
    count: cython.int,
    loops: Doubles,
    degree: Table,
    node: cython.int,
    width: cython.int,
    flip: cython.int,
    cluster: cython.int,
    sign: cython.double,
) -> cython.void:
    """Adds the node to a cluster, or with a negative sign takes it out."""
    for place in range(count):
        row = met[place]
        table[row, cluster] += sign * ties[row]
        table[cluster * width + ((row % width) ^ flip), row // width] += sign * ties[row]
    for way in range(width):
        table[cluster * width + way, cluster] += sign * loops[node * width + way]
    for margin in range(degree.shape[1]):
        volumes[margin, cluster] += sign * degree[node, margin]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure_ties(
    table: TableOut,
    ties: DoublesOut,
    met: IntsOut,
    count: cython.int,
    loops: Doubles,
    own: cython.int,
    width: cython.int,
    flip: cython.int,
    cluster: cython.int,
) -> cython.double:
    """What Σ f(cell) / 2 gains if the cluster gets the node whose first port is `own`."""
    worth, inner = 0.0, cluster * width
    for place in range(count):
        row = met[place]
        if row < inner or row >= inner + width:
            worth += _xlogx(table[row, cluster] + ties[row]) - _xlogx(table[row, cluster])
    for way in range(width):
        inside = ties[inner + way] + ties[inner + (way ^ flip)] + loops[own + way]
        if inside:
            worth += (_xlogx(table[inner + way, cluster] + inside) - _xlogx(table[inner + way, cluster])) / 2
    return worth

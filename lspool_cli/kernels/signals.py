"""Loops over points: a row of single-precision numbers for each node.

A row's width is a multiple of eight, and the loops take eight columns at a time, which compilers turn into SIMD code.
"""

from typing import Any, NamedTuple

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Weights = cython.typedef(cython.const[cython.float][:])  # strided, so that equal weights can share one number
IntsOut = cython.typedef(cython.int[::1])
FloatsOut = cython.typedef(cython.float[::1])
Points = cython.typedef(cython.const[cython.float][:, ::1])
PointsOut = cython.typedef(cython.float[:, ::1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_distance(points: Points, a: cython.int, b: cython.int) -> cython.float:
    sums = cython.declare(cython.float[8])
    for lane in range(8):
        sums[lane] = 0
    for start in range(0, points.shape[1], 8):
        for lane in range(8):
            gap = points[a, start + lane] - points[b, start + lane]
            sums[lane] += gap * gap
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


@kernel
def measure_arcs(
    indptr: Ints, indices: Ints, points: Points, first: cython.int, last: cython.int, gaps: FloatsOut
) -> None:
    """‖Xᵢ − Xⱼ‖² for the arcs of the nodes from `first` up to `last`."""
    with cython.nogil:
        skipped = indptr[first]
        for node in range(first, last):
            for arc in range(indptr[node], indptr[node + 1]):
                gaps[arc - skipped] = _squared_distance(points, node, indices[arc])


@kernel
def measure_pairs(source: Ints, target: Ints, points: Points, gaps: FloatsOut) -> None:
    """‖Xᵢ − Xⱼ‖² for each pair."""
    with cython.nogil:
        for pair in range(source.shape[0]):
            gaps[pair] = _squared_distance(points, source[pair], target[pair])


@kernel
def average_points(points: Points, cluster: Ints, share: Weights, totals: FloatsOut, means: PointsOut) -> None:
    """The weighted mean of each cluster's points. `totals` and `means` must come in as zeros."""
    with cython.nogil:
        for node in range(cluster.shape[0]):
            totals[cluster[node]] += share[node]
        for node in range(cluster.shape[0]):
            row = cluster[node]
            part: cython.float = share[node] / totals[row] if totals[row] > 0 else 0
            for start in range(0, points.shape[1], 8):
                for lane in range(8):
                    means[row, start + lane] += part * points[node, start + lane]


@kernel
def apply_laplacian(
    indptr: Ints, indices: Ints, weights: Weights, points: Points, first: cython.int, last: cython.int, out: PointsOut
) -> None:
    """The rows of LX from `first` up to `last`."""
    sums = cython.declare(cython.float[8])
    with cython.nogil:
        for node in range(first, last):
            for start in range(0, points.shape[1], 8):
                for lane in range(8):
                    sums[lane] = 0
                for arc in range(indptr[node], indptr[node + 1]):
                    other, weight = indices[arc], weights[arc]
                    for lane in range(8):
                        sums[lane] += weight * (points[node, start + lane] - points[other, start + lane])
                for lane in range(8):
                    out[node - first, start + lane] = sums[lane]


class System(NamedTuple):
    """The rest of LX = MX₀Λ, beside the graph."""

    degree: Any
    mass: Any
    component: Any
    eigenvalues: Any  # Λ of each component
    estimate: Any  # node i's row of X₀ is estimate[estimate_row[i]]
    estimate_row: Any


@kernel
def smooth_rows(
    graph: Any,
    system: System,
    current: Points,
    stride: cython.float,
    momentum: cython.float,
    first: cython.int,
    last: cython.int,
    previous: PointsOut,
) -> None:
    """One Jacobi step with momentum towards LX = MX₀Λ, from `current`. It overwrites `previous` with the next X."""
    indptr: Ints = graph.indptr
    indices: Ints = graph.indices
    weights: Weights = graph.weights
    degree: Weights = system.degree
    mass: Weights = system.mass
    component: Ints = system.component
    eigenvalues: Points = system.eigenvalues
    estimate: Points = system.estimate
    estimate_row: Ints = system.estimate_row
    sums = cython.declare(cython.float[8])
    with cython.nogil:
        for node in range(first, last):
            scale: cython.float = stride / degree[node] if degree[node] > 0 else 0
            own, row, load = component[node], estimate_row[node], mass[node]
            for start in range(0, current.shape[1], 8):
                for lane in range(8):
                    sums[lane] = load * eigenvalues[own, start + lane] * estimate[row, start + lane]
                for arc in range(indptr[node], indptr[node + 1]):
                    other, weight = indices[arc], weights[arc]
                    for lane in range(8):
                        sums[lane] += weight * current[other, start + lane]
                for lane in range(8):
                    value = current[node, start + lane]
                    change = momentum * (value - previous[node, start + lane]) - stride * value
                    sums[lane] = value + change + scale * sums[lane]
                for lane in range(8):
                    previous[node, start + lane] = sums[lane]


@kernel
def choose_strongest(
    indptr: Ints, indices: Ints, weights: Weights, appeal: Weights, first: cython.int, last: cython.int, choice: IntsOut
) -> None:
    """Gives each node the neighbour of greatest weight · appeal, or itself if it has none."""
    with cython.nogil:
        for node in range(first, last):
            best: cython.float = 0
            chosen = node
            for arc in range(indptr[node], indptr[node + 1]):
                strength = weights[arc] * appeal[indices[arc]]
                chosen = indices[arc] if strength > best else chosen
                best = max(best, strength)
            choice[node] = chosen


@kernel
def number_trees(choice: Ints, tree: IntsOut, firsts: IntsOut) -> int:
    """Numbers the groups that arise when each node goes with its choice, and returns how many there are.

    `tree` must come in filled with −1. `firsts` gets each group's first node.
    """
    count: cython.int = 0
    with cython.nogil:
        for start in range(choice.shape[0]):
            node = start
            while tree[node] < 0:  # ends at a numbered node, which is one of this walk's own if the group is new
                tree[node] = count
                node = choice[node]
            found, node = tree[node], start
            while found != count and tree[node] == count:
                tree[node] = found
                node = choice[node]
            firsts[count] = start
            count += found == count
    return count

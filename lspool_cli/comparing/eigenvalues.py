"""The smallest Laplacian eigenvalues, with `pool_size` as node mass.

A graph that is too large to factorise gets LOBPCG in single precision. Its preconditioner is one multigrid cycle, which
serves meshes and roads, followed by smoothing that is shifted by each eigenvalue, which tells apart the crowded
eigenvalues of social networks.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.cluster.laplacian import Laplacian, Signals, weigh_step
from lspool_cli.cluster.points import average_points
from lspool_cli.cluster.signals import Effort, aggregate_nodes, find_signals
from lspool_cli.core.arrays import Floats, divide, offsets_of, stable_order
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.sparse import Csr, components, degrees, restrict, with_values
from lspool_cli.kernels import signals as kernels

DENSE_NODES = 400
FACTORED_NODES = 20_000
FACTORED_WIDTH = 2500  # the widest breadth-first level bounds the dense part of a sparse factorisation
FACTORED_ROUNDS = 20
SPARE_VECTORS = 6  # the last of the wanted eigenvalues converge faster with some more above them
TOLERANCE, TIGHT_TOLERANCE = 0.0075, 0.0001  # beyond FACTORED_NODES, and up to it

MOST_ROUNDS = 30
FINE_STEPS, COARSE_STEPS, COARSEST_STEPS = 12, 6, 20  # of smoothing, on the graph and on the levels above it
COARSEST_NODES = 200
OVERCORRECTION = 1.8  # aggregation about doubles the eigenvalues, so a level's correction is too small by as much


def smallest_eigenvalues(adjacency: Csr, mass: Floats, count: int) -> Floats:
    """At most `count` of them, in ascending order, with a 0 for each component."""
    count = min(count, len(mass))
    if len(mass) <= max(DENSE_NODES, 5 * count):
        return np.linalg.eigvalsh(_dense_laplacian(adjacency, mass))[:count].clip(0)
    if count == 1:
        return np.zeros(1)
    hub = np.diff(adjacency.indptr).argmax()
    order = csgraph.breadth_first_order(adjacency, hub, return_predecessors=False)  # this order suits the cache
    if len(order) < len(mass):
        return _merge_components(adjacency, mass, count)
    unit = adjacency.data.max()
    adjacency, mass = restrict(with_values(adjacency, np.maximum(adjacency.data / unit, 1e-12)), order), mass[order]
    laplacian = _single_laplacian(adjacency, mass)
    effort = Effort(signals=-(-(count + SPARE_VECTORS) // 8) * 8, dense_nodes=DENSE_NODES, sweeps=1, steps=10)
    signals, is_small = find_signals(laplacian, effort, 0), len(mass) <= FACTORED_NODES
    if is_small and _widest_level(adjacency) <= FACTORED_WIDTH:
        positive = _solve_factored(adjacency, mass.astype(np.float64), signals.values[:, : count + SPARE_VECTORS])
    else:
        positive = refine_eigenvalues(laplacian, signals, count - 1, TIGHT_TOLERANCE if is_small else TOLERANCE)
    return np.append([0], np.sort(positive)[: count - 1] * unit)


def _merge_components(adjacency: Csr, mass: Floats, count: int) -> Floats:
    component = components(adjacency)
    if component.max() + 1 >= count:
        return np.zeros(count)
    parts = np.split(stable_order(component), offsets_of(np.bincount(component))[1:-1])
    spectra = [smallest_eigenvalues(restrict(adjacency, part), mass[part], count) for part in parts]
    return np.sort(np.concatenate(spectra))[:count]


def _dense_laplacian(adjacency: Csr, mass: Floats) -> Floats:
    matrix = adjacency.toarray()
    return (np.diag(matrix.sum(axis=1)) - matrix) / np.sqrt(np.outer(mass, mass))


def _single_laplacian(adjacency: Csr, mass: Floats) -> Laplacian:
    """The Laplacian of a connected graph as the kernels need it, in single precision."""
    indptr, indices = adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32)
    single = Adjacency(indptr, indices, adjacency.data.astype(np.float32))
    return Laplacian(single, mass.astype(np.float32), np.zeros(len(mass), np.int32))


def _widest_level(adjacency: Csr) -> int:
    """The most nodes that are equally many hops from the first."""
    return int(np.bincount(csgraph.dijkstra(adjacency, indices=0, unweighted=True).astype(np.int64)).max())


def _solve_factored(adjacency: Csr, mass: Floats, signals: Floats) -> Floats:
    """LOBPCG from the signals, with an exact inverse. Unlike Lanczos, a block method finds repeated eigenvalues."""
    root, scale = np.sqrt(mass)[:, None], sparse.diags_array(mass**-0.5)
    start = signals * root + np.random.default_rng(0).normal(size=signals.shape) * ~signals.any(axis=0)
    laplacian = scale @ (sparse.diags_array(degrees(adjacency)) - adjacency) @ scale
    shifted = (laplacian + 1e-9 * laplacian.diagonal().min() * sparse.eye_array(len(mass))).tocsc()
    solve = linalg.splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
    with NO_WARNINGS:  # it warns whenever it stops at `maxiter`
        return linalg.lobpcg(laplacian, start, M=solve, Y=root, tol=1e-10, maxiter=FACTORED_ROUNDS, largest=False)[0]


def eigenvalue_error(fine: Floats, coarse: Floats) -> float | None:
    """The mean of |coarse − fine| / fine over the smallest eigenvalues, where the first, 0, counts as right."""
    count = min(len(fine), len(coarse))
    if count < 2 or not fine[1] > 0:
        return None
    return float(np.sum(np.abs(coarse[1:count] - fine[1:count]) / fine[1:count]) / count)


class Grid(NamedTuple):
    aggregates: Partition  # of the level below
    laplacian: Laplacian


def refine_eigenvalues(laplacian: Laplacian, signals: Signals, count: int, tolerance: float) -> Floats:
    """The `count` smallest positive eigenvalues, once a round lowers them by less than `tolerance` on average."""
    levels, width = _build_levels(laplacian), signals.values.shape[1]
    earlier: list[Floats] = []
    for _ in range(MOST_ROUNDS):
        basis = np.hstack([signals.values, _find_directions(laplacian, levels, signals), *earlier])
        rotated = laplacian.rotate(Signals(basis, np.zeros_like(basis[:1])), np.ones(1, bool))
        earlier, before = [signals.values], signals.eigenvalues[0, :count]
        signals = Signals(*(np.ascontiguousarray(part[:, :width]) for part in rotated))
        if np.abs(divide(before, signals.eigenvalues[0, :count]) - 1).mean() < tolerance:
            break
    return signals.eigenvalues[0, :count].astype(np.float64)


def _build_levels(laplacian: Laplacian) -> list[Grid]:
    """Aggregates for as long as that halves the edges. Where it does not, smoothing alone reaches every node."""
    levels = []
    while len(laplacian.mass) > COARSEST_NODES:
        aggregates = aggregate_nodes(laplacian, np.random.default_rng(0).random(len(laplacian.mass), np.float32))
        coarse = laplacian.contract(aggregates)
        if not 0 < 2 * coarse.adjacency.arc_count <= laplacian.adjacency.arc_count:
            break
        levels.append(Grid(aggregates, laplacian := coarse))
    return levels


def _find_directions(laplacian: Laplacian, levels: Sequence[Grid], signals: Signals) -> Floats:
    """The way from each signal towards its eigenvector, centred and of about unit energy."""
    start = signals.values.copy()
    if levels:
        start += _correct(laplacian, levels, start, start * signals.eigenvalues)
    can_shift = (signals.eigenvalues.max() * laplacian.mass < laplacian.degree).all()  # or else the steps overflow
    if can_shift:
        directions = _smooth_shifted(laplacian, start, signals.eigenvalues)
    else:
        directions = laplacian.smooth(signals, FINE_STEPS, start)
    directions -= signals.values
    directions -= laplacian.mass @ directions / laplacian.mass.sum()
    directions /= np.sqrt(laplacian.degree @ np.square(directions)).clip(1e-20)
    return directions


def _correct(laplacian: Laplacian, levels: Sequence[Grid], values: Floats, load: Floats) -> Floats:
    """What one V-cycle over the levels adds to `values`, on the way to the solution of LX = M · load."""
    (aggregates, coarse), bent = levels[0], np.empty_like(values)
    adjacency = laplacian.adjacency
    adjacency.for_blocks(lambda rows: kernels.apply_laplacian(*adjacency, values, rows.start, rows.stop, bent[rows]))
    residual = average_points(load - bent / laplacian.mass[:, None], aggregates, laplacian.mass)
    problem = Signals(residual, np.ones_like(residual[:1]))
    solution = coarse.smooth(problem, COARSE_STEPS if levels[1:] else COARSEST_STEPS, np.zeros_like(residual))
    if levels[1:]:
        solution = coarse.smooth(problem, COARSE_STEPS, solution + _correct(coarse, levels[1:], solution, residual))
    return (OVERCORRECTION * solution).take(aggregates.cluster, axis=0)


def _smooth_shifted(laplacian: Laplacian, current: Floats, eigenvalues: Floats) -> Floats:
    """Steps towards LX = MXΛ. Unlike in `Laplacian.smooth`, the right side follows X. They use up `current`."""
    previous, row = np.zeros_like(current), np.arange(len(current), dtype=np.int32)

    def smooth_block(order: int, current: Floats, previous: Floats, rows: slice) -> None:
        system = kernels.System(laplacian.degree, laplacian.mass, laplacian.component, eigenvalues, current, row)
        kernels.smooth_rows(laplacian.adjacency, system, current, *weigh_step(order), rows.start, rows.stop, previous)

    for order in range(FINE_STEPS):
        laplacian.adjacency.for_blocks(partial(smooth_block, order, current, previous), current.shape[1])
        current, previous = previous, current
    return current

"""The smallest Laplacian eigenvalues, with `pool_size` as node mass."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from lspool_cli.core.arrays import Floats, offsets_of, stable_order
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.adjacency import components, degrees, restrict
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.multilevel.adjacency import Adjacency
from lspool_cli.multilevel.points import as_points
from lspool_cli.spectral.effort import Effort
from lspool_cli.spectral.laplacian import Laplacian, Signals
from lspool_cli.spectral.signals import find_signals

DENSE_NODES = 400
FACTORED_NODES = 20_000
FACTORED_WIDTH = 2500  # the widest breadth-first level bounds the dense part of a sparse factorisation
FACTORED_ROUNDS, SMOOTHED_ROUNDS = 20, 6


def smallest_eigenvalues(adjacency: Csr, mass: Floats, count: int) -> Floats:
    """At most `count` of them, in ascending order, with a 0 for each component."""
    count = min(count, len(mass))
    if len(mass) <= max(DENSE_NODES, 5 * count):
        return np.linalg.eigvalsh(_dense_laplacian(adjacency, mass))[:count].clip(0)
    component = components(adjacency)
    if component.max() + 1 >= count:
        return np.zeros(count)
    if component.max() > 0:
        parts = np.split(stable_order(component), offsets_of(np.bincount(component))[1:-1])
        return np.sort(np.concatenate([smallest_eigenvalues(restrict(adjacency, p), mass[p], count) for p in parts]))[
            :count
        ]

    unit = adjacency.data.max()
    hops = csgraph.dijkstra(adjacency, indices=np.diff(adjacency.indptr).argmax(), unweighted=True).astype(np.int64)
    order = stable_order(hops)  # breadth first, for the cache
    adjacency = restrict(with_values(adjacency, np.maximum(adjacency.data / unit, 1e-12)), order)
    factor = len(mass) <= FACTORED_NODES and np.bincount(hops).max() <= FACTORED_WIDTH
    return np.append(
        0, np.sort(_iterate_lobpcg(adjacency, mass[order].astype(np.float64), count, factor))[: count - 1] * unit
    )


def _dense_laplacian(adjacency: Csr, mass: Floats) -> Floats:
    matrix = adjacency.toarray()
    return (np.diag(matrix.sum(axis=1)) - matrix) / np.sqrt(np.outer(mass, mass))


def _iterate_lobpcg(adjacency: Csr, mass: Floats, count: int, factor: bool) -> Floats:
    """LOBPCG from the multilevel signals. Unlike Lanczos, a block method finds repeated eigenvalues."""
    root, width = np.sqrt(mass)[:, None], count + 6
    single = Adjacency(
        adjacency.indptr.astype(np.int32), adjacency.indices.astype(np.int32), adjacency.data.astype(np.float32)
    )
    smoother = Laplacian(single, mass.astype(np.float32), np.zeros(len(mass), np.int32))
    effort = Effort(signals=-(-width // 8) * 8, dense_nodes=DENSE_NODES, sweeps=2, steps=10)
    start = find_signals(smoother, effort, 0).values[:, :width] * root
    start += np.random.default_rng(0).normal(size=start.shape) * (~start.any(axis=0))
    scale = sparse.diags_array(mass**-0.5)
    laplacian = scale @ (sparse.diags_array(degrees(adjacency)) - adjacency) @ scale

    def smooth(residual: Floats) -> Floats:
        load = as_points(residual / root)
        solution = smoother.smooth(Signals(load, np.ones_like(load[:1])), 12, np.zeros_like(load))
        return solution[:, : residual.shape[1]] * root

    precondition = smooth
    if factor:
        shifted = (laplacian + 1e-9 * laplacian.diagonal().min() * sparse.eye_array(len(mass))).tocsc()
        precondition = linalg.splu(shifted, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
    with NO_WARNINGS:  # it warns whenever it stops at `maxiter`
        rounds = FACTORED_ROUNDS if factor else SMOOTHED_ROUNDS
        return linalg.lobpcg(laplacian, start, M=precondition, Y=root, tol=1e-10, maxiter=rounds, largest=False)[0]


def eigenvalue_error(fine: Floats, coarse: Floats) -> float | None:
    """The mean of |coarse − fine| / fine over the smallest eigenvalues, where the first, 0, counts as right."""
    count = min(len(fine), len(coarse))
    if count < 2 or not fine[1] > 0:
        return None
    return float(np.sum(np.abs(coarse[1:count] - fine[1:count]) / fine[1:count]) / count)

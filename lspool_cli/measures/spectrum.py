"""The smallest Laplacian eigenvalues, with `pool_size` as node mass."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from lspool_cli.core.arrays import Floats, offsets_of, stable_order
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.adjacency import components, degrees, restrict
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.measures.multigrid import refine_eigenvalues
from lspool_cli.multilevel.adjacency import Adjacency
from lspool_cli.spectral.effort import Effort
from lspool_cli.spectral.laplacian import Laplacian
from lspool_cli.spectral.signals import find_signals

DENSE_NODES = 400
FACTORED_NODES = 20_000
FACTORED_WIDTH = 2500  # the widest breadth-first level bounds the dense part of a sparse factorisation
FACTORED_ROUNDS = 20
SPARE_VECTORS = 6  # the last of the wanted eigenvalues converge faster with some more above them
TOLERANCE, TIGHT_TOLERANCE = 0.0075, 0.0001  # beyond FACTORED_NODES, and up to it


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

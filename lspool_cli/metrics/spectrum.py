"""The smallest Laplacian eigenvalues, with `pool_size` as node mass."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from lspool_cli.arrays import Csr, Floats, offsets_of, stable_order, with_values
from lspool_cli.pooling.adjacency import components, degrees, restricted
from lspool_cli.pooling.builtin.effort import Effort
from lspool_cli.pooling.builtin.signals import low_signals
from lspool_cli.pooling.builtin.smoothing import smoothed

DENSE_NODES = 400
FACTORED_WIDTH = 2500  # the widest breadth-first level bounds the dense part of a sparse factorisation
ITERATIONS = 12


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
        return np.sort(np.concatenate([smallest_eigenvalues(restricted(adjacency, p), mass[p], count) for p in parts]))[
            :count
        ]

    unit = adjacency.data.max()
    hops = csgraph.dijkstra(adjacency, indices=np.diff(adjacency.indptr).argmax(), unweighted=True).astype(np.int64)
    order = csgraph.breadth_first_order(adjacency, hops.argmax(), return_predecessors=False)
    adjacency = restricted(with_values(adjacency, np.maximum(adjacency.data / unit, 1e-12)), order)
    solve = _factored if np.bincount(hops).max() <= FACTORED_WIDTH else _iterated
    return np.append(0, np.sort(solve(adjacency, mass[order].astype(np.float64), count))[: count - 1] * unit)


def _dense_laplacian(adjacency: Csr, mass: Floats) -> Floats:
    matrix = adjacency.toarray()
    return (np.diag(matrix.sum(axis=1)) - matrix) / np.sqrt(np.outer(mass, mass))


def _laplacian(adjacency: Csr, mass: Floats) -> Csr:
    scale = sparse.diags_array(mass**-0.5)
    return scale @ (sparse.diags_array(degrees(adjacency)) - adjacency) @ scale


def _factored(adjacency: Csr, mass: Floats, count: int) -> Floats:
    """Lanczos on the inverse, for graphs with narrow cuts such as meshes and roads."""
    laplacian = _laplacian(adjacency, mass)
    shift = 1e-11 * laplacian.diagonal().mean()
    shifted = (laplacian + shift * sparse.eye_array(len(mass))).tocsc()
    factors = linalg.splu(shifted, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    null = np.sqrt(mass / mass.sum())

    def solve(vector: Floats) -> Floats:
        result = factors.solve(vector - null * (null @ vector))
        return result - null * (null @ result)

    inverse = linalg.LinearOperator(laplacian.shape, solve, dtype=np.float64)
    start = np.random.default_rng(0).normal(size=len(mass))
    return 1 / linalg.eigsh(inverse, count - 1, v0=start, tol=1e-7, return_eigenvectors=False) - shift


def _iterated(adjacency: Csr, mass: Floats, count: int) -> Floats:
    """LOBPCG from the multilevel signals, for graphs that would fill a factorisation."""
    single = with_values(adjacency, adjacency.data.astype(np.float32))
    effort = Effort(signals=count + 6, dense_nodes=DENSE_NODES, sweeps=2, steps=8, pace=0, relax=0, fits=0)
    root, random = np.sqrt(mass)[:, None], np.random.default_rng(0)
    start = low_signals(single, mass.astype(np.float32), np.array([len(mass)]), effort, 0).values * root
    start += random.normal(size=start.shape) * 1e-4 * (start.std(axis=0) + 1e-12)

    def precondition(residual: Floats) -> Floats:
        load = np.ascontiguousarray(residual * root, np.float32)
        return smoothed(single, np.zeros_like(load), load, 6) * root

    with warnings.catch_warnings(action="ignore"):  # it warns whenever it stops at `maxiter`
        return linalg.lobpcg(
            _laplacian(adjacency, mass), start, M=precondition, Y=root, tol=1e-9, maxiter=ITERATIONS, largest=False
        )[0]


def eigenvalue_error(fine: Floats, coarse: Floats) -> float | None:
    """The mean of |coarse − fine| / fine over the smallest eigenvalues, where the first, 0, counts as right."""
    count = min(len(fine), len(coarse))
    if count < 2 or not fine[1] > 0:
        return None
    return float(np.sum(np.abs(coarse[1:count] - fine[1:count]) / fine[1:count]) / count)

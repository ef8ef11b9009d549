"""Signals: approximations to each component's lowest Laplacian eigenvectors, LX = MXΛ with XᵀLX = I.

Small components are solved exactly. A large one is aggregated until it is small, and the solution is carried
back up with inverse iteration at every level. Nodes must be ordered by component.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import Floats, Index, Mask, divide, offsets_of, owners_of, ranges, sum_by, taken
from lspool_cli.core.threads import by_rows, in_parallel, row_blocks, row_runs
from lspool_cli.graph.adjacency import arcs_of, contract, pattern, restrict, strongest
from lspool_cli.graph.csr import Csr, one_hot
from lspool_cli.local_sets.builtin.effort import Effort
from lspool_cli.local_sets.builtin.smoothing import Laplacian

STACK_ENTRIES = 2_000_000
THREADED_CELLS = 2_000_000
RITZ_WIDTH = 4  # makes runs of 25,000 rows
NOISE = 0.03


@dataclass(frozen=True)
class Signals:
    values: Floats  # nodes × signals; a component with too few directions has zero columns
    eigenvalues: Floats  # components × signals

    def load(self, mass: Floats, sizes: Index) -> Floats:
        """MXΛ, which LX would be for exact eigenvectors."""
        load, component = np.empty_like(self.values), owners_of(offsets_of(sizes))

        def block(rows: slice) -> None:
            np.multiply(self.values[rows], mass[rows, None], out=load[rows])
            load[rows] *= self.eigenvalues.take(component[rows], axis=0)

        in_parallel(block, row_runs(*load.shape), worthwhile=load.size > THREADED_CELLS)
        return load


def low_signals(laplacian: Laplacian, mass: Floats, sizes: Index, effort: Effort, seed: int) -> Signals:
    """Signals for consecutive components of these sizes."""
    adjacency, large = laplacian.adjacency, sizes > effort.dense_nodes
    if len(sizes) and large.all():
        return _multilevel(laplacian, mass, sizes, effort, seed)
    result = Signals(*(np.zeros((rows, effort.signals), np.float32) for rows in (len(mass), len(sizes))))
    starts = offsets_of(sizes)[:-1]
    if large.any():
        nodes = nodes_of(large, sizes)
        part = _multilevel(Laplacian(restrict(adjacency, nodes)), mass[nodes], sizes[large], effort, seed)
        result.values[nodes], result.eigenvalues[large] = part.values, part.eigenvalues
    for size in np.unique(sizes[~large & (sizes > 1)]).tolist():
        alike = np.flatnonzero(sizes == size)
        for stack in np.array_split(alike, -(-len(alike) * size**2 // STACK_ENTRIES)):
            rows = starts[stack, None] + np.arange(size)
            values, eigenvalues = _exact(adjacency, mass, rows, min(effort.signals, size - 1))
            result.values[rows, : values.shape[2]], result.eigenvalues[stack, : values.shape[2]] = values, eigenvalues
    return result


def nodes_of(chosen: Mask, sizes: Index) -> Index | slice:
    """The nodes of the chosen ones among consecutive components: a slice if these come first."""
    if chosen[: chosen.sum()].all():
        return slice(0, int(sizes[chosen].sum()))
    return ranges(offsets_of(sizes)[:-1][chosen], sizes[chosen])


def _exact(adjacency: Csr, mass: Floats, nodes: Index, count: int) -> tuple[Floats, Floats]:
    """Dense eigenvectors of a stack of equally large components, one to a row of `nodes`."""
    size, flat = nodes.shape[1], nodes.ravel()
    counts = adjacency.indptr[flat + 1] - adjacency.indptr[flat]
    arcs, rows = ranges(adjacency.indptr[flat], counts), np.repeat(np.arange(len(flat)), counts)
    laplacian = np.zeros((len(nodes), size, size))
    laplacian[rows // size, rows % size, adjacency.indices[arcs] - nodes[rows // size, 0]] = -adjacency.data[arcs]
    laplacian[:, np.arange(size), np.arange(size)] = -laplacian.sum(axis=2)
    scale = mass[nodes][:, :, None].astype(np.float64) ** -0.5
    laplacian *= scale * scale.mT
    eigenvalues, vectors = np.linalg.eigh(laplacian)
    eigenvalues = np.maximum(eigenvalues, 1e-14 * eigenvalues[:, -1:])[:, 1 : count + 1]
    return vectors[:, :, 1 : count + 1] * scale / np.sqrt(eigenvalues[:, None, :]), eigenvalues


def _multilevel(laplacian: Laplacian, mass: Floats, sizes: Index, effort: Effort, seed: int) -> Signals:
    adjacency, random = laplacian.adjacency, np.random.default_rng(seed)
    count, cluster = _aggregates(laplacian, random.random(sizes.max(), np.float32)[_places(sizes)])
    coarse_sizes = np.diff(cluster[offsets_of(sizes)[:-1]], append=count)
    coarse_mass = sum_by(cluster, mass, count).astype(np.float32)
    below = Laplacian(contract(adjacency, cluster, count))
    hurried = effort.sweeps == 1 and below.adjacency.nnz > adjacency.nnz / 2  # around hubs, few steps do
    coarse = low_signals(below, coarse_mass, coarse_sizes, replace(effort, steps=2) if hurried else effort, seed + 1)
    del below

    values = taken(coarse.values, cluster)
    eigenvalues = coarse.eigenvalues / 2  # aggregation about doubles them
    del coarse, cluster
    missing = np.repeat(coarse_sizes <= effort.signals, sizes)
    if effort.sweeps > 1 or missing.any():  # noise brings in the directions that aggregation hid
        noise = np.random.default_rng([seed, 1]).random((sizes.max(), effort.signals), np.float32)[_places(sizes)] - 0.5
        volume = np.add.reduceat(laplacian.degree, offsets_of(sizes)[:-1])
        values += noise * (np.repeat(NOISE * (12 / volume) ** 0.5, sizes) * (missing | (effort.sweeps > 1)))[:, None]
    signals = Signals(values, eigenvalues)
    for _ in range(effort.sweeps):
        values = laplacian.smoothed(signals.values, signals.load(mass, sizes), effort.steps)
        signals = rayleigh_ritz(laplacian, mass, sizes, values)
    return signals


def _places(sizes: Index) -> Index | slice:
    """Each node's place in its component. Random numbers that are drawn by place ignore the other components."""
    return slice(None) if len(sizes) == 1 else ranges(np.zeros_like(sizes), sizes)


def _aggregates(laplacian: Laplacian, chance: Floats) -> tuple[int, Index]:
    """Groups of a few nodes each: every node goes with a strong neighbour."""
    adjacency, appeal = laplacian.adjacency, (1 + chance) / np.sqrt(laplacian.degree)

    def choose(rows: slice) -> Index:
        arcs, offsets = arcs_of(adjacency, rows)
        neighbours = adjacency.indices[arcs]
        return strongest(adjacency.data[arcs] * appeal.take(neighbours), neighbours, offsets)

    choice = by_rows(choose, len(chance), row_blocks(adjacency.indptr))
    return csgraph.connected_components(pattern(one_hot(choice, len(choice))), directed=False)


def rayleigh_ritz(laplacian: Laplacian, mass: Floats, sizes: Index, values: Floats) -> Signals:
    """Centres each component's `values` and rotates them, in place, to its best estimates of eigenvectors."""
    eigenvalues = np.zeros((len(sizes), values.shape[1]), np.float32)
    bent = laplacian @ values
    for number, (start, stop) in enumerate(pairwise(offsets_of(sizes).tolist())):
        if stop - start < 2:
            continue
        x, weight, runs = values[start:stop], mass[start:stop], row_runs(stop - start, RITZ_WIDTH)
        energy, spread = _products(x, bent[start:stop], weight, runs)
        strength, axes = np.linalg.eigh(energy + energy.T)
        live = strength > 1e-5 * max(strength[-1], 1e-30)
        axes = axes[:, live] / np.sqrt(strength[live] / 2)
        inverse, turn = np.linalg.eigh(axes.T @ spread @ axes)
        rotation = np.zeros_like(energy, np.float32)
        rotation[:, : live.sum()] = axes @ turn[:, ::-1]
        eigenvalues[number, : live.sum()] = divide(1.0, np.maximum(inverse[::-1], 0))
        in_parallel(partial(_turn, x, rotation), runs)
    return Signals(values, eigenvalues)


def _products(x: Floats, bent: Floats, mass: Floats, runs: list[slice]) -> Floats:
    """Centres X, and gives XᵀLX and XᵀMX."""
    centre = sum(in_parallel(lambda rows: mass[rows] @ x[rows], runs)) / mass.sum()

    def block(rows: slice) -> Floats:
        x[rows] -= centre
        return np.array([x[rows].T @ bent[rows], x[rows].T @ (x[rows] * mass[rows, None])], np.float64)

    return np.sum(in_parallel(block, runs), axis=0)


def _turn(x: Floats, rotation: Floats, rows: slice) -> None:
    x[rows] = x[rows] @ rotation

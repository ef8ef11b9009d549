"""Signals: approximations to each component's lowest Laplacian eigenvectors, LX = MXΛ with XᵀLX = I.

Small components are solved exactly. A large one is aggregated until it is small, and the solution is carried back with
inverse iteration at every level. The larger the graph, the less `Effort` each edge gets.
"""

from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.laplacian import Laplacian, Signals
from lspool_cli.core.arrays import Floats, Index, Mask, divide, ranges, sum_by
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import signals as kernels

STACK_ENTRIES = 2_000_000  # of the dense matrices that are solved in one call, which bounds their memory
NOISE = 0.03  # brings back the directions that aggregation hid; more of it takes more sweeps to smooth away
HUB_STEPS = 2  # around hubs every node is a few hops from any other, so more smoothing steps gain nothing


class Effort(NamedTuple):
    """Every field trades time for a smaller error in the coarse graph's eigenvalues."""

    signals: int  # how many low eigenvectors are approximated; a multiple of eight
    dense_nodes: int  # components up to this size are solved exactly
    sweeps: int  # rounds of inverse iteration at each level of aggregation
    steps: int  # smoothing steps in each sweep
    pace: float = 0.0  # the share of the nodes that leave in one round of merges
    relax: int = 0  # smoothing steps after each round
    fits: int = 0  # rounds of fitting spectral_weight to the eigenvalues
    rotates: bool = False  # whether after each round the signals turn to the contracted graph's own eigenvectors
    fades_early: bool = False  # whether the emphasis falls from the first signal on, as suits a graph of few nodes

    @property
    def emphasis(self) -> Floats:
        """How much each signal counts. The lowest eigenvalues say the most about a graph.

        The curves were fitted to the error in the lowest 10 and 40 eigenvalues of roads, meshes and social networks.
        """
        rank = np.arange(self.signals, dtype=np.float32)
        if self.fades_early:
            return (1 + rank / 8) ** np.float32(-0.85)
        return (0.35 + 0.65 / (1 + (rank / 9) ** 8)) / (1 + (rank / 42) ** 8)  # ten count fully, thirty more a third


SMALL_GRAPH = 3_000  # graphs up to this size are pooled many at a time

# The largest size, in nodes plus edges, that gets each effort. A run stays near a second up to the last tier.
TIERS = {
    SMALL_GRAPH: Effort(
        signals=24, dense_nodes=80, sweeps=2, steps=12, pace=0.15, relax=2, fits=1, rotates=True, fades_early=True
    ),
    100_000: Effort(signals=48, dense_nodes=400, sweeps=7, steps=16, pace=0.08, relax=4, fits=3, rotates=True),
    250_000: Effort(signals=24, dense_nodes=200, sweeps=3, steps=10, pace=0.15, relax=2, fits=1, rotates=True),
    2**62: Effort(signals=8, dense_nodes=64, sweeps=1, steps=7, pace=0.3, relax=1),
}


def effort_for(size: int) -> Effort:
    return next(effort for largest, effort in TIERS.items() if size <= largest)


def find_signals(laplacian: Laplacian, effort: Effort, seed: int, wanted: Mask | None = None) -> Signals:
    """The signals of every component, or of the wanted ones alone."""
    sizes = laplacian.sizes
    wanted, is_large = sizes > 1 if wanted is None else wanted & (sizes > 1), sizes > effort.dense_nodes
    if is_large.any():
        signals = _iterate_from_aggregates(laplacian, is_large, effort, seed)
    else:
        signals = Signals(*(np.zeros((rows, effort.signals), np.float32) for rows in (len(laplacian.mass), len(sizes))))
    for size in np.flatnonzero(np.bincount(sizes[wanted & ~is_large])).tolist():
        alike, count = np.flatnonzero(wanted & (sizes == size)), min(effort.signals, size - 1)
        for stack in np.array_split(alike, -(-len(alike) * size**2 // STACK_ENTRIES)):
            nodes = laplacian.offsets[stack, None] + np.arange(size)
            signals.values[nodes, :count], signals.eigenvalues[stack, :count] = _solve_exactly(laplacian, nodes, count)
    return signals


def _solve_exactly(laplacian: Laplacian, nodes: Index, count: int) -> tuple[Floats, Floats]:
    """The eigenvectors and eigenvalues of a stack of equally large components, one to a row of `nodes`."""
    (indptr, indices, weights), size, flat = laplacian.adjacency, nodes.shape[1], nodes.ravel()
    lengths = indptr[flat + 1] - indptr[flat]
    arcs, rows = ranges(indptr[flat], lengths), np.repeat(np.arange(len(flat)), lengths)
    matrix = np.zeros((len(nodes), size, size))
    matrix[rows // size, rows % size, indices[arcs] - nodes[rows // size, 0]] = -weights[arcs]
    matrix[:, np.arange(size), np.arange(size)] = -matrix.sum(axis=2)
    scale = laplacian.mass[nodes][:, :, None].astype(np.float64) ** -0.5
    eigenvalues, vectors = np.linalg.eigh(matrix * scale * scale.mT)
    eigenvalues = np.maximum(eigenvalues, 1e-14 * eigenvalues[:, -1:])[:, 1 : count + 1]
    return vectors[:, :, 1 : count + 1] * scale / np.sqrt(eigenvalues[:, None, :]), eigenvalues


def _iterate_from_aggregates(laplacian: Laplacian, is_large: Mask, effort: Effort, seed: int) -> Signals:
    """The signals of the large components, and zeros for the others."""
    sizes = laplacian.sizes
    # Random numbers are drawn by a node's place in its component, so that they ignore the other components.
    place = slice(None) if len(sizes) == 1 else ranges(np.zeros_like(sizes), sizes)
    step = aggregate_nodes(laplacian, np.random.default_rng(seed).random(sizes.max(), np.float32)[place])
    coarse, lacks_directions = _solve_aggregates(laplacian, step, is_large, effort, seed)

    values = np.empty((len(step.cluster), effort.signals), np.float32)
    in_parallel(lambda rows: coarse.values.take(step.cluster[rows], 0, values[rows], "clip"), row_runs(len(values)))
    needs_noise = is_large & (lacks_directions | (effort.sweeps > 1))
    if needs_noise.any():
        noise = np.random.default_rng([seed, 1]).random((sizes.max(), effort.signals), np.float32)[place] - 0.5
        scale = NOISE * np.sqrt(divide(12, sum_by(laplacian.component, laplacian.degree, len(sizes)))) * needs_noise
        values += noise * scale.astype(np.float32)[laplacian.component, None]
    estimate = Signals(coarse.values, coarse.eigenvalues / 2)  # aggregation about doubles the eigenvalues
    signals = Signals(laplacian.smooth(estimate, effort.steps, values, step.cluster), estimate.eigenvalues)
    for _ in range(effort.sweeps - 1):
        signals = laplacian.rotate(signals, is_large)
        signals = signals._replace(values=laplacian.smooth(signals, effort.steps))
    return laplacian.rotate(signals, is_large)


def _solve_aggregates(
    laplacian: Laplacian, step: Partition, is_large: Mask, effort: Effort, seed: int
) -> tuple[Signals, Mask]:
    """The signals of the aggregated graph, and which of its components have too few nodes for them all."""
    coarse = laplacian.contract(step)
    has_hubs = effort.sweeps == 1 and 2 * coarse.adjacency.arc_count > laplacian.adjacency.arc_count
    signals = find_signals(coarse, effort._replace(steps=HUB_STEPS) if has_hubs else effort, seed + 1, is_large)
    return signals, coarse.sizes <= effort.signals


def aggregate_nodes(laplacian: Laplacian, chance: Floats) -> Partition:
    """Groups of a few nodes each: every node goes with a strong neighbour."""
    adjacency, appeal = laplacian.adjacency, divide(1 + chance, np.sqrt(laplacian.degree))
    choice, tree = np.empty(adjacency.size, np.int32), np.full(adjacency.size, -1, np.int32)
    adjacency.for_blocks(lambda rows: kernels.choose_strongest(*adjacency, appeal, rows.start, rows.stop, choice))
    firsts = np.empty(adjacency.size + 1, np.int32)
    return Partition(tree, firsts[: kernels.number_trees(choice, tree, firsts)].copy())

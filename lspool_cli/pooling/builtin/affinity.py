"""The built-in edge feature: affinity is 1/cost, the energy that the signals gain when an edge is shorted."""

import numpy as np

from lspool_cli.core.arrays import Csr, Floats, Index, divide, one_hot, reduce_runs, stable_order
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.pooling.adjacency import arcs_of, degrees, strongest
from lspool_cli.pooling.builtin.smoothing import smoothed
from lspool_cli.pooling.cover import Partition

COST_FLOOR = 1e-20


def squared_gaps(values: Floats, rows: slice, neighbours: Index, counts: Index) -> Floats:
    """‖Xᵢ − Xⱼ‖² for each arc that leaves `rows`."""
    gaps = values.take(neighbours, axis=0)
    gaps -= np.repeat(values[rows], counts, axis=0)
    return np.einsum("ij,ij->i", gaps, gaps)


def energies(adjacency: Csr, values: Floats) -> Floats:
    """Σ wᵢⱼ‖Xᵢ − Xⱼ‖² over the edges at each node."""

    def block(rows: slice) -> Floats:
        arcs, offsets = arcs_of(adjacency, rows)
        gaps = squared_gaps(values, rows, adjacency.indices[arcs], np.diff(offsets))
        return reduce_runs(np.add, gaps * adjacency.data[arcs], offsets)

    return np.concatenate(in_parallel(block, _blocks(adjacency, values)))


def _blocks(adjacency: Csr, values: Floats) -> list[slice]:
    return row_blocks(adjacency.indptr, 400_000 // values.shape[1])


class Affinity:
    """The guide for a cover without weights: nodes of high mean affinity leave first, along their best edge."""

    def __init__(self, signals: Floats, load: Floats, features: Floats | None, relax: int, fenced: bool) -> None:
        """`fenced` says that some edges run between pieces, and must not be chosen."""
        self.signals, self.load, self.features, self.relax, self.fenced = signals, load, features, relax, fenced
        self.first_means: Floats | None = None

    def choose(self, adjacency: Csr, piece: Index) -> tuple[Index, Index]:
        self.degree = degree = degrees(adjacency)
        values = self.signals if self.features is None else np.hstack([self.signals, self.features])

        def block(rows: slice) -> tuple[Floats, Index]:
            arcs, offsets = arcs_of(adjacency, rows)
            neighbours, weight, counts = adjacency.indices[arcs], adjacency.data[arcs], np.diff(offsets)
            a, b = np.repeat(degree[rows], counts) - weight, degree.take(neighbours) - weight
            cost = squared_gaps(values, rows, neighbours, counts) * (weight + a * b / (a + b + 1e-30))
            affinity = 1 / (cost + COST_FLOOR)
            if self.fenced:
                affinity *= np.repeat(piece[rows], counts) == piece.take(neighbours)
            mean = reduce_runs(np.add, affinity, offsets) / np.maximum(counts, 1).astype(np.float32)
            return mean, strongest(affinity, neighbours, offsets)

        means, choices = map(np.concatenate, zip(*in_parallel(block, _blocks(adjacency, values)), strict=True))
        self.first_means = means if self.first_means is None else self.first_means
        return stable_order(means.view(np.int32))[::-1], choices

    def merge(self, step: Partition, adjacency: Csr) -> None:
        """Averages the signals by degree, and lets them settle on the contracted graph."""
        count = len(step.centres)
        volume = np.bincount(step.cluster, self.degree).astype(np.float32)
        average = one_hot(step.cluster, count, divide(self.degree, volume.take(step.cluster))).T
        sums = [(average, self.signals), (one_hot(step.cluster, count).T, self.load)]
        signals, self.load = in_parallel(lambda pair: pair[0] @ pair[1], sums, worthwhile=count > 100_000)
        self.signals = smoothed(adjacency, signals, self.load, self.relax)
        if self.features is not None:
            self.features = average @ self.features

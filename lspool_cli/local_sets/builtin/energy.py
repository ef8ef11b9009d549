"""The built-in cost of a merge: the energy that the signals gain when an edge is shorted."""

from functools import partial
from operator import matmul

import numpy as np

from lspool_cli.core.arrays import Floats, Index, divide, sum_by, taken
from lspool_cli.core.threads import by_rows, row_blocks, together
from lspool_cli.graph.adjacency import restrict
from lspool_cli.graph.csr import Csr, one_hot, with_values
from lspool_cli.local_sets.builtin.effort import Effort
from lspool_cli.local_sets.builtin.signals import Signals, nodes_of, rayleigh_ritz
from lspool_cli.local_sets.builtin.smoothing import Laplacian
from lspool_cli.local_sets.cover import Partition, pieces_of
from lspool_cli.local_sets.preserve.cheapest import BLOCK_CELLS
from lspool_cli.local_sets.preserve.problem import Arcs, Problem


def energies(adjacency: Csr, values: Floats) -> Floats:
    """Σ wᵢⱼ‖Xᵢ − Xⱼ‖² over the edges at each node."""

    def block(rows: slice) -> Floats:
        arcs = Arcs.of(adjacency, rows)
        return arcs.weighted_sums(arcs.squared_gaps(values))

    return by_rows(block, len(values), row_blocks(adjacency.indptr, BLOCK_CELLS // values.shape[1]))


class Energy:
    """costᵢⱼ = ‖Xᵢ − Xⱼ‖² · (wᵢⱼ + ab/(a + b)), where a and b are the rest of the two degrees."""

    def __init__(
        self,
        degree: Floats,
        mass: Floats,
        signals: Signals,
        component: Index,
        features: Floats | None,
        effort: Effort,
        held: Floats,
    ) -> None:
        """The first round leaves the signals' `energies` in `held`, which saves a pass over the edges."""
        self.signals, self.eigenvalues, self.features = signals.values, signals.eigenvalues, features
        self.mass, self.held = mass, held
        self.load: Floats = np.zeros(0, np.float32)  # first needed after a round
        self.component, self.effort, self.degree = component, effort, degree

    @property
    def width(self) -> int:
        return self.signals.shape[1]

    def part(self, nodes: slice) -> "Energy":
        """Before any round, the cost within a run of whole components."""
        first, last = self.component[nodes][[0, -1]]
        signals = Signals(self.signals[nodes], self.eigenvalues[first : last + 1])
        features = None if self.features is None else self.features[nodes]
        component = self.component[nodes] - first if first else self.component[nodes]
        return Energy(self.degree[nodes], self.mass[nodes], signals, component, features, self.effort, self.held[nodes])

    def of(self, arcs: Arcs) -> Floats:
        gaps = arcs.squared_gaps(self.signals)
        if not len(self.load):
            self.held[arcs.rows] = arcs.weighted_sums(gaps)
        if self.features is not None:
            gaps += arcs.squared_gaps(self.features)
        a, b = (degree - arcs.weight for degree in arcs.ends(self.degree))
        return gaps * (arcs.weight + a * b / (a + b + 1e-30))

    def merge(self, step: Partition, after: Problem) -> None:
        """Averages the signals by degree, and lets them settle on the contracted graph."""
        count, is_first, laplacian = len(step.centres), not len(self.load), Laplacian(after.adjacency)
        share = divide(self.degree, taken(sum_by(step.cluster, self.degree, count).astype(np.float32), step.cluster))
        self.degree, self.component = laplacian.degree, pieces_of(self.component, step.centres, len(self.eigenvalues))
        total = one_hot(step.cluster, count, self.mass if is_first else None)
        average, signals, load = with_values(total, share).T, self.signals, self.signals if is_first else self.load
        self.signals, self.load = together(partial(matmul, average, signals), partial(matmul, total.T, load), count)
        if is_first:  # MXΛ
            self.load *= self.eigenvalues if len(self.eigenvalues) == 1 else self.eigenvalues[self.component]
        if self.features is not None:
            self.features = average @ self.features
        del share, average, total, signals, load
        laplacian.smoothed(self.signals, self.load, self.effort.relax)
        if self.effort.rotates:
            self._rotate(laplacian, after.mass)

    def _rotate(self, laplacian: Laplacian, mass: Floats) -> None:
        """Turns the signals of large components to the contracted graph's own eigenvectors.

        On long, thin graphs these soon differ from the original's. One whose eigenvalue has drifted counts for more.
        """
        sizes = np.bincount(self.component)
        large = sizes > 2 * self.width
        if not large.any():
            return
        nodes = nodes_of(large, sizes)
        laplacian = laplacian if large.all() else Laplacian(restrict(laplacian.adjacency, nodes))
        mass, sizes, stress = mass[nodes], sizes[large], self.effort.emphasis
        turned = rayleigh_ritz(laplacian, mass, sizes, self.signals[nodes] / stress)
        drift = np.sqrt(divide(turned.eigenvalues, self.eigenvalues[large]))
        turned = Signals(turned.values * np.repeat(stress * drift, sizes, axis=0), turned.eigenvalues)
        self.signals[nodes], self.load[nodes] = turned.values, turned.load(mass, sizes)

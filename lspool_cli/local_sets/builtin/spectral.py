"""spectral_weight: summed weights overstate the coarse graph's eigenvalues, so each edge is scaled down."""

from dataclasses import dataclass

import numpy as np

from lspool_cli.core.arrays import Floats, Index, divide, squared_lengths, sum_by, taken
from lspool_cli.core.threads import by_rows, row_runs
from lspool_cli.graph.adjacency import symmetric
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.builtin.effort import Effort
from lspool_cli.local_sets.builtin.signals import Signals, rayleigh_ritz
from lspool_cli.local_sets.builtin.smoothing import Laplacian

LEAST_STRENGTH = 1e-9  # of a graph's heaviest edge; this also keeps an edge of weight 0
LEAST_FACTOR = 1e-6
FIT_STEPS = 8


def scaled(strength: Floats, unit: Floats, edge_offsets: Index) -> Floats:
    """The strengths in single precision, as multiples of their graph's unit."""
    units = np.broadcast_to(unit, len(strength)) if len(unit) == 1 else np.repeat(unit, np.diff(edge_offsets))

    def block(edges: slice) -> Floats:
        return np.maximum(divide(strength[edges], units[edges], 1.0).astype(np.float32), LEAST_STRENGTH)

    return by_rows(block, len(strength))


@dataclass(frozen=True)
class Reweighting:
    """What the fine graph's signals say of each cluster. Clusters are in the scorer's order."""

    number: Index  # each cluster's place in that order
    means: Signals | None  # None if nothing was merged
    energy: Floats  # on the fine edges at its nodes
    mass: Floats
    component: Index
    intact: np.ndarray  # for each component, whether nothing in it was merged
    components: Index  # how many each graph has
    unit: Floats
    effort: Effort

    def factors(self, coarse: Graph, clusters: Index | slice, strength: Floats) -> Floats:
        """What to multiply each coarse edge by. `strength` is the sum of its fine edges' absolute weights.

        `clusters` are those that the coarse nodes stand for.
        """
        if not coarse.edge_count or self.means is None:
            return np.ones(coarse.edge_count)
        number = self.number[clusters]
        source, target = taken(number, coarse.source), taken(number, coarse.target)
        strength = scaled(strength, self.unit, coarse.edge_offsets)
        factor = energy_factors(source, target, strength, self.means.values, self.energy)
        if self.effort.fits:
            sizes = np.bincount(self.component)
            factor = fitted_factors(source, target, strength, factor, self.means, self.mass, sizes, self.effort)
        if self.intact.any():
            factor[taken(self.intact[self.component], source)] = 1
        return factor


def energy_factors(source: Index, target: Index, strength: Floats, means: Floats, fine: Floats) -> Floats:
    """min(1, the fine energy at an edge's two clusters / the energy of their mean signals on the coarse edges)."""

    def block(edges: slice) -> Floats:
        gaps = means.take(source[edges], axis=0)
        gaps -= means.take(target[edges], axis=0)
        return squared_lengths(gaps, len(means)) * strength[edges]

    energy = by_rows(block, len(source), row_runs(len(source), -(-means.shape[1] // 4)))
    both = np.stack([fine, sum_by(source, energy, len(fine)) + sum_by(target, energy, len(fine))], axis=1)

    def ratio(edges: slice) -> Floats:
        top, bottom = (both.take(source[edges], axis=0) + both.take(target[edges], axis=0)).T
        return np.where(top > 0, divide(top, bottom, 1.0), 1.0).clip(LEAST_FACTOR, 1)

    return by_rows(ratio, len(source))


def fitted_factors(
    source: Index,
    target: Index,
    strength: Floats,
    factor: Floats,
    fine: Signals,
    mass: Floats,
    sizes: Index,
    effort: Effort,
) -> Floats:
    """Moves the factors so that the coarse eigenvalues meet the fine ones. `fine.values` are the cluster means.

    Each eigenvalue asks for its own ratio, and each edge heeds the eigenvectors that change the most along it.
    """
    signals, component = fine, np.repeat(np.arange(len(sizes)), sizes)[source]
    for _ in range(effort.fits):
        laplacian = Laplacian(symmetric(source, target, (strength * factor).astype(np.float32), len(mass)))
        values = laplacian.smoothed(signals.values.copy(), signals.load(mass, sizes), FIT_STEPS)
        signals = rayleigh_ritz(laplacian, mass, sizes, values)
        wanted = np.log(divide(fine.eigenvalues, signals.eigenvalues, 1.0).clip(1e-3, 1e3))
        heed = ((signals.values[source] - signals.values[target]) * effort.emphasis) ** 2
        change = divide(np.einsum("ij,ij->i", heed, wanted[component]), heed.sum(axis=1))
        factor = (factor * np.exp(change.clip(-1, 1))).clip(LEAST_FACTOR, 1)
    return factor

"""spectral_weight: summed weights overstate the coarse graph's eigenvalues, so each edge is scaled down."""

import numpy as np

from lspool_cli.core.arrays import Floats, Index, divide, sum_by
from lspool_cli.core.threads import in_parallel
from lspool_cli.pooling.adjacency import symmetric
from lspool_cli.pooling.builtin.effort import Effort
from lspool_cli.pooling.builtin.signals import Signals, rayleigh_ritz
from lspool_cli.pooling.builtin.smoothing import smoothed

LEAST_FACTOR = 1e-6
FIT_STEPS = 8


def energy_factors(source: Index, target: Index, strength: Floats, means: Floats, fine: Floats) -> Floats:
    """min(1, the fine energy at an edge's two clusters / the energy of their mean signals on the coarse edges)."""

    def block(start: int) -> Floats:
        edges = slice(start, start + step)
        gaps = means.take(source[edges], axis=0) - means.take(target[edges], axis=0)
        return np.einsum("ij,ij->i", gaps, gaps) * strength[edges]

    step = 400_000 // means.shape[1]
    energy = np.concatenate(in_parallel(block, range(0, len(source), step)))
    coarse = sum_by(source, energy, len(fine)) + sum_by(target, energy, len(fine))

    def ratio(start: int) -> Floats:
        ends = source[start : start + step], target[start : start + step]
        top, bottom = (energy.take(ends[0]) + energy.take(ends[1]) for energy in (fine, coarse))
        return np.where(top > 0, divide(top, bottom, 1.0), 1.0).clip(LEAST_FACTOR, 1)

    return np.concatenate(in_parallel(ratio, range(0, len(source), step)))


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
        adjacency = symmetric(source, target, (strength * factor).astype(np.float32), len(mass))
        values = smoothed(adjacency, signals.values.copy(), signals.load(mass, sizes), FIT_STEPS)
        signals = rayleigh_ritz(adjacency, mass, sizes, values)
        wanted = np.log(divide(fine.eigenvalues, signals.eigenvalues, 1.0).clip(1e-3, 1e3))
        heed = ((signals.values[source] - signals.values[target]) * effort.emphasis) ** 2
        change = divide(np.einsum("ij,ij->i", heed, wanted[component]), heed.sum(axis=1))
        factor = (factor * np.exp(change.clip(-1, 1))).clip(LEAST_FACTOR, 1)
    return factor

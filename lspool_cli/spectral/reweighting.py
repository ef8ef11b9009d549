"""`spectral_weight`: summed weights overstate the coarse graph's eigenvalues, so each edge is scaled down."""

import numpy as np

from lspool_cli.core.arrays import Floats, Index, count_by, divide, sum_by
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import link_pairs
from lspool_cli.multilevel.points import average_points, measure_pairs
from lspool_cli.spectral.energy import Spectrum, measure_energies
from lspool_cli.spectral.laplacian import Laplacian, Signals

LEAST_FACTOR = 1e-6
FIT_STEPS = 8  # of smoothing, in each round of fitting


def find_factors(spectrum: Spectrum, step: Partition, source: Index, target: Index, strength: Floats) -> Floats:
    """What to multiply each edge between the step's clusters by. `strength` is the sum of its fine edges' |weights|.

    The factor is min(1, the fine energy at the edge's two clusters / the energy of their means on the coarse edges).
    """
    fine, signals, effort = spectrum
    count, component = len(step.centres), fine.component.take(step.centres)
    means = signals._replace(values=average_points(signals.values, step, fine.mass))
    on_edges = measure_pairs(source, target, means.values) * strength
    before = step.sum(measure_energies(fine.adjacency, signals.values)).astype(np.float32)
    after = (sum_by(source, on_edges, count) + sum_by(target, on_edges, count)).astype(np.float32)
    before, after = (energy.take(source) + energy.take(target) for energy in (before, after))
    factor = np.where(before > 0, divide(before, after, 1.0), np.float32(1)).clip(LEAST_FACTOR, 1)

    estimate, mass = means, step.sum(fine.mass).astype(np.float32) if effort.fits else fine.mass
    for _ in range(effort.fits):
        # Each eigenvalue asks for its own ratio, and each edge heeds the eigenvectors that change the most along it.
        coarse = Laplacian(link_pairs(source, target, strength * factor, count), mass, component)
        estimate = coarse.rotate(Signals(coarse.smooth(estimate, FIT_STEPS), estimate.eigenvalues), coarse.sizes > 1)
        wanted = np.log(divide(signals.eigenvalues, estimate.eigenvalues, 1.0).clip(1e-3, 1e3))
        heed = ((estimate.values[source] - estimate.values[target]) * effort.emphasis) ** 2
        change = divide((heed * wanted[component[source]]).sum(axis=1), heed.sum(axis=1))
        factor = (factor * np.exp(change.clip(-1, 1))).clip(LEAST_FACTOR, 1)

    if (is_intact := count_by(component) == fine.sizes).any():  # a component in which nothing merged keeps its weights
        factor[is_intact[component[source]]] = 1
    return factor

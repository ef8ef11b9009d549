"""The energy of the signals: Σ wᵢⱼ‖Xᵢ − Xⱼ‖² over the edges. A merge is cheap if it adds little to that.

Summed weights overstate a coarse graph's eigenvalues. `spectral_weight` scales each edge down to keep the energy.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, OrderedGraph, link_pairs, ones
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective, choose_partners
from lspool_cli.cluster.laplacian import Laplacian, Signals
from lspool_cli.cluster.points import average_points, measure_arcs, measure_pairs
from lspool_cli.cluster.signals import Effort, find_signals
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, reduce_runs, sum_by
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import merges

FEATURE_ENERGY = 4  # of --features, over that of the signals: more keeps unlike nodes apart, at the spectrum's cost
SMOOTHED_ARCS = 1_000_000  # smoothing a larger level would take a fifth more memory, for a twentieth less error
LEAST_MASS = 1e-6  # of the greatest; a node without mass would have an infinite eigenvalue

LEAST_FACTOR = 1e-6
FIT_STEPS = 8  # of smoothing, in each round of fitting


class LowSpectrum(NamedTuple):
    """A graph's Laplacian, and its signals, each scaled by its emphasis."""

    laplacian: Laplacian
    signals: Signals
    effort: Effort


def estimate_spectrum(
    ordered: OrderedGraph, adjacency: Adjacency, mass: Floats, effort: Effort, seed: int
) -> LowSpectrum:
    """`adjacency` and `mass` are in the order of `ordered`."""
    mass = np.maximum(mass, LEAST_MASS * (mass.max() or 1)) if mass.min(initial=1) <= 0 else mass
    laplacian = Laplacian(
        adjacency, ones(len(mass)) if (mass == 1).all() else mass.astype(np.float32), ordered.component
    )
    signals = find_signals(laplacian, effort, seed)
    np.multiply(signals.values, effort.emphasis, out=signals.values)
    return LowSpectrum(laplacian, signals, effort)


def measure_energies(adjacency: Adjacency, points: Floats) -> Floats:
    """The energy on the edges at each node."""
    energy = np.empty(adjacency.size, np.float32)

    def measure(rows: slice) -> None:
        span = adjacency.span(rows)
        gaps = measure_arcs(adjacency, points, rows) * adjacency.weights[span]
        energy[rows] = reduce_runs(np.add, gaps, adjacency.indptr[rows.start : rows.stop + 1] - span.start)

    adjacency.for_blocks(measure, points.shape[1])
    return energy


@dataclass(frozen=True)
class Energy(Objective):
    """costᵢⱼ = ‖Xᵢ − Xⱼ‖² · (wᵢⱼ + ab/(a + b)), where a and b are the rest of the two degrees."""

    candidates: Adjacency
    pace: float
    spectrum: LowSpectrum
    features: Floats | None  # further columns of X, which are not smoothed
    target: Signals  # what smoothing pulls the signals towards: the mean of each node's members
    original: Floats  # the eigenvalues of the finest level

    @classmethod
    def of(cls, spectrum: LowSpectrum, features: Floats | None = None) -> "Energy":
        adjacency = spectrum.laplacian.adjacency
        component = spectrum.laplacian.component
        values = spectrum.signals.values
        if features is not None:
            own, other = (sum_by(component, measure_energies(adjacency, x), 0) for x in (values, features))
            features = features * np.sqrt(divide(FEATURE_ENERGY * own, other)).astype(np.float32)[component, None]
        return cls(adjacency, spectrum.effort.pace, spectrum, features, spectrum.signals, spectrum.signals.eigenvalues)

    def merge_costs(self, rows: slice) -> Floats:
        costs = measure_arcs(self.candidates, self.spectrum.signals.values, rows)
        if self.features is not None:
            costs += measure_arcs(self.candidates, self.features, rows)
        merges.weigh_by_conductance(*self.candidates, self.spectrum.laplacian.degree, rows.start, rows.stop, costs)
        return costs

    def contract(self, step: Partition) -> "Energy":
        """Averages the signals by degree, and lets them settle on the contracted graph."""
        fine, signals, effort = self.spectrum
        coarse = fine.contract(step)
        signals = target = self.target._replace(values=average_points(signals.values, step, fine.degree))
        if coarse.adjacency.arc_count <= SMOOTHED_ARCS:
            target = self.target._replace(values=average_points(self.target.values, step, fine.mass))
            signals = target._replace(values=coarse.smooth(target, effort.relax, signals.values))
        if effort.rotates:
            signals, is_turned = _follow_eigenvectors(coarse, signals, self.original, effort)
            target = signals._replace(values=np.where(is_turned[:, None], signals.values, target.values))
        features = None if self.features is None else average_points(self.features, step, fine.degree)
        return Energy(
            coarse.adjacency, self.pace, LowSpectrum(coarse, signals, effort), features, target, self.original
        )


def measure_affinities(spectrum: LowSpectrum, features: Floats | None = None) -> Floats:
    """Each node's mean of 1/cost over its edges, whatever the constraints."""
    component, size = spectrum.laplacian.component, spectrum.laplacian.adjacency.size
    free = Constraints(component, spectrum.laplacian.sizes, component, np.broadcast_to(1.0, size), np.zeros(size, bool))
    return choose_partners(Energy.of(spectrum, features), free)[1]


def _follow_eigenvectors(
    laplacian: Laplacian, signals: Signals, original: Floats, effort: Effort
) -> tuple[Signals, Mask]:
    """Turns the signals of large components to the contracted graph's own eigenvectors, and marks their nodes.

    On long, thin graphs these soon differ from the original's. A signal whose eigenvalue has drifted counts for more.
    """
    is_large = laplacian.sizes > 2 * effort.signals
    turned = laplacian.rotate(signals, is_large)
    drift = np.sqrt(divide(turned.eigenvalues, original))
    scale = np.where(is_large[:, None], effort.emphasis * drift, np.float32(1))
    return Signals(turned.values * scale[laplacian.component], turned.eigenvalues), is_large[laplacian.component]


def find_factors(spectrum: LowSpectrum, step: Partition, source: Index, target: Index, strength: Floats) -> Floats:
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

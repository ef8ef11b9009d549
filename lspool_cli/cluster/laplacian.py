"""A graph's Laplacian L = D − A with node masses M, and the two ways to improve estimates of LX = MXΛ."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, contract
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, offsets_of
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import signals as kernels


class Signals(NamedTuple):
    values: Floats  # nodes × signals; a component with too few directions has zero columns
    eigenvalues: Floats  # components × signals


@dataclass(frozen=True)
class Laplacian:
    adjacency: Adjacency
    mass: Floats  # positive, in single precision
    component: Index  # in ascending order

    @cached_property
    def degree(self) -> Floats:
        return self.adjacency.degrees()

    @cached_property
    def offsets(self) -> Index:
        """Where each component starts."""
        return offsets_of(count_by(self.component))

    @property
    def sizes(self) -> Index:
        return np.diff(self.offsets)

    def contract(self, step: Partition) -> "Laplacian":
        adjacency = contract(self.adjacency, step.cluster, len(step.centres))
        return Laplacian(adjacency, step.sum(self.mass).astype(np.float32), self.component.take(step.centres))

    def smooth(self, estimate: Signals, steps: int, start: Floats | None = None, row: Index | None = None) -> Floats:
        """Steps towards the solution of LX = MX₀Λ, which damps errors up to `steps` hops wide.

        X₀ is the estimate, or its rows `row`. The steps begin at X₀, or else at `start`, which they use up.
        """
        row = np.arange(self.adjacency.size, dtype=np.int32) if row is None else row
        current = estimate.values if start is None else start
        previous = np.empty_like(current)
        system = kernels.System(self.degree, self.mass, self.component, estimate.eigenvalues, estimate.values, row)

        def smooth_block(order: int, current: Floats, previous: Floats, rows: slice) -> None:
            if order == 0:
                previous[rows] = 0
            kernels.smooth_rows(self.adjacency, system, current, *weigh_step(order), rows.start, rows.stop, previous)

        for order in range(steps):
            previous = previous.copy() if previous is estimate.values else previous
            self.adjacency.for_blocks(partial(smooth_block, order, current, previous), current.shape[1])
            current, previous = previous, current
        return current

    def rotate(self, signals: Signals, wanted: Mask) -> Signals:
        """The Rayleigh–Ritz step: turns the wanted components' values, in place, to the best estimates of eigenvectors.

        They come out centred, and with XᵀLX = I.
        """
        values, eigenvalues = signals.values, signals.eigenvalues.copy()
        for number in np.flatnonzero(wanted).tolist():
            start, stop = self.offsets[number : number + 2].tolist()
            blocks = [slice(start + run.start, start + run.stop) for run in row_runs(stop - start, 8)]
            moments = in_parallel(partial(self._measure_moments, values), blocks)
            energy, spread, moment = (reduce(np.add, parts) for parts in zip(*moments, strict=True))
            centre = moment / self.mass[start:stop].sum(dtype=np.float64)
            rotation, eigenvalues[number] = _solve_pencil(energy, spread - np.outer(centre, moment))
            in_parallel(partial(_turn_rows, values, centre.astype(np.float32), rotation), blocks)
        return Signals(values, eigenvalues)

    def _measure_moments(self, values: Floats, rows: slice) -> list[Floats]:
        """These rows' share of XᵀLX, XᵀMX and XᵀM1."""
        x, mass, bent = values[rows], np.ascontiguousarray(self.mass[rows]), np.empty_like(values[rows])
        kernels.apply_laplacian(*self.adjacency, values, rows.start, rows.stop, bent)
        return [part.astype(np.float64) for part in (x.T @ bent, x.T @ (x * mass[:, None]), mass @ x)]


def weigh_step(order: int) -> tuple[float, float]:
    """The stride and the momentum of a smoothing step, counted from 0.

    Chebyshev polynomials of the fourth kind (Lottes, 2022) need only the bound 2 on the spectrum of D⁻¹L.
    """
    return (4 * order + 2) / (2 * order + 3), max(2 * order - 1, 0) / (2 * order + 3)


def _solve_pencil(energy: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The rotation that makes the energy I and the spread diagonal, and the eigenvalues. Lost directions get zeros."""
    strength, axes = np.linalg.eigh((energy + energy.T) / 2)
    live = strength > 1e-5 * max(strength[-1], 1e-30)
    axes = axes[:, live] / np.sqrt(strength[live])
    inverse, turn = np.linalg.eigh(axes.T @ spread @ axes)
    rotation, eigenvalues = np.zeros_like(energy, np.float32), np.zeros(len(energy))
    rotation[:, : len(inverse)] = axes @ turn[:, ::-1]
    eigenvalues[: len(inverse)] = divide(1.0, np.maximum(inverse[::-1], 0))
    return rotation, eigenvalues


def _turn_rows(values: Floats, centre: Floats, rotation: Floats, rows: slice) -> None:
    values[rows] = (values[rows] - centre) @ rotation

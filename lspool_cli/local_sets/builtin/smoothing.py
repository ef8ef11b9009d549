"""A graph's Laplacian, and approximate solutions of LX = B by Jacobi iteration with Chebyshev acceleration."""

from functools import partial

import numpy as np

from lspool_cli.core.arrays import Floats, divide
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.graph.adjacency import degrees, rows_of
from lspool_cli.graph.csr import Csr

WAVE_BLOCKS = 32


class Laplacian:
    """L = D − A, in blocks of rows."""

    def __init__(self, adjacency: Csr) -> None:
        self.adjacency, self.degree = adjacency, degrees(adjacency)
        self.blocks = [(rows, rows_of(adjacency, rows)) for rows in row_blocks(adjacency.indptr)]

    def __matmul__(self, signals: Floats) -> Floats:
        result = np.empty_like(signals)

        def product(block: tuple[slice, Csr]) -> None:
            rows, matrix = block
            np.subtract(self.degree[rows, None] * signals[rows], matrix @ signals, out=result[rows])

        in_parallel(product, self.blocks)
        return result

    def smoothed(self, signals: Floats, load: Floats, steps: int) -> Floats:
        """Moves `signals`, in place, towards the solution of LX = load. It damps errors up to `steps` hops wide."""
        size = WAVE_BLOCKS if steps == 1 else len(self.blocks)  # a lone step need not hold every change at once
        for start in range(0, len(self.blocks), size):
            self._smooth(self.blocks[start : start + size], signals, load, steps)
        return signals

    def _smooth(self, blocks: list[tuple[slice, Csr]], signals: Floats, load: Floats, steps: int) -> None:
        first = blocks[0][0].start
        changes = np.empty_like(signals[first : blocks[-1][0].stop])

        def step(block: tuple[slice, Csr], order: int) -> None:
            rows, matrix = block
            residual, change = matrix @ signals, changes[rows.start - first : rows.stop - first]
            residual += load[rows]
            residual *= divide(np.float32(1), self.degree[rows])[:, None]
            residual -= signals[rows]
            # Chebyshev polynomials of the fourth kind (Lottes, 2022) need only the bound 2 on the spectrum of D⁻¹L.
            residual *= (4 * order + 2) / (2 * order + 3)
            if order:
                change *= (2 * order - 1) / (2 * order + 3)
                change += residual
            else:
                change[:] = residual

        def advance(block: tuple[slice, Csr]) -> None:
            rows = block[0]
            signals[rows] += changes[rows.start - first : rows.stop - first]

        for order in range(steps):
            in_parallel(partial(step, order=order), blocks)
            in_parallel(advance, blocks, worthwhile=len(blocks) > 4)

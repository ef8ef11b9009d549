"""A graph's Laplacian, and approximate solutions of LX = B by Jacobi iteration with Chebyshev acceleration."""

from functools import partial

import numpy as np

from lspool_cli.core.arrays import Csr, Floats, divide
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.pooling.adjacency import degrees, rows_of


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
        scale, change = divide(np.float32(1), self.degree)[:, None], np.empty_like(signals)

        def step(block: tuple[slice, Csr], order: int) -> None:
            rows, matrix = block
            residual = matrix @ signals
            residual += load[rows]
            residual *= scale[rows]
            residual -= signals[rows]
            # Chebyshev polynomials of the fourth kind (Lottes, 2022) need only the bound 2 on the spectrum of D⁻¹L.
            residual *= (4 * order + 2) / (2 * order + 3)
            if order:
                change[rows] *= (2 * order - 1) / (2 * order + 3)
                change[rows] += residual
            else:
                change[rows] = residual

        def advance(block: tuple[slice, Csr]) -> None:
            signals[block[0]] += change[block[0]]

        for order in range(steps):
            in_parallel(partial(step, order=order), self.blocks)
            in_parallel(advance, self.blocks, worthwhile=len(self.blocks) > 4)
        return signals

"""Approximate solutions of LX = B, by Jacobi iteration with Chebyshev acceleration."""

from functools import partial

import numpy as np

from lspool_cli.core.arrays import Csr, Floats, divide
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.pooling.adjacency import degrees, rows_of


def smoothed(adjacency: Csr, signals: Floats, load: Floats, steps: int) -> Floats:
    """Moves `signals`, in place, towards the solution of LX = load. It damps errors up to about `steps` hops wide."""
    blocks = [(rows, rows_of(adjacency, rows)) for rows in row_blocks(adjacency.indptr)]
    scale, change = divide(np.float32(1), degrees(adjacency))[:, None], np.empty_like(signals)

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
        in_parallel(partial(step, order=order), blocks)
        in_parallel(advance, blocks, worthwhile=len(blocks) > 4)
    return signals


def laplacian_product(adjacency: Csr, signals: Floats) -> Floats:
    """LX."""
    result = np.empty_like(signals)

    def block(rows: slice) -> None:
        matrix = rows_of(adjacency, rows)
        np.subtract(degrees(matrix)[:, None] * signals[rows], matrix @ signals, out=result[rows])

    in_parallel(block, row_blocks(adjacency.indptr))
    return result

"""Approximate solutions of LX = B, by Jacobi iteration with Chebyshev acceleration."""

from functools import partial

import numpy as np
from scipy import sparse

from lspool_cli.core.arrays import Csr, Floats, divide
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.pooling.adjacency import arcs_of, degrees


def smoothed(adjacency: Csr, signals: Floats, load: Floats, steps: int) -> Floats:
    """Moves `signals` towards the solution of LX = load. It damps errors up to about `steps` hops wide."""
    scale = divide(np.float32(1), degrees(adjacency))[:, None]
    blocks = [(rows, _rows(adjacency, rows)) for rows in row_blocks(adjacency.indptr)]

    def step(block: tuple[slice, Csr], current: Floats, change: Floats, new: Floats, order: int) -> None:
        rows, matrix = block
        residual = matrix @ current
        residual += load[rows]
        residual *= scale[rows]
        residual -= current[rows]
        # Chebyshev polynomials of the fourth kind (Lottes, 2022) need only the bound 2 on the spectrum of D⁻¹L.
        residual *= (4 * order + 2) / (2 * order + 3)
        change[rows] *= (2 * order - 1) / (2 * order + 3)
        change[rows] += residual
        np.add(current[rows], change[rows], out=new[rows])

    change, spare = np.zeros_like(signals), [np.empty_like(signals) for _ in range(min(steps, 2))]
    for order in range(steps):
        in_parallel(partial(step, current=signals, change=change, new=spare[order % 2], order=order), blocks)
        signals = spare[order % 2]
    return signals


def laplacian_product(adjacency: Csr, signals: Floats) -> Floats:
    """LX."""
    result = np.empty_like(signals)

    def block(rows: slice) -> None:
        matrix = _rows(adjacency, rows)
        np.subtract(degrees(matrix)[:, None] * signals[rows], matrix @ signals, out=result[rows])

    in_parallel(block, row_blocks(adjacency.indptr))
    return result


def _rows(adjacency: Csr, rows: slice) -> Csr:
    if rows.stop - rows.start == adjacency.shape[0]:
        return adjacency
    arcs, offsets = arcs_of(adjacency, rows)
    shape = (rows.stop - rows.start, adjacency.shape[1])
    return sparse.csr_array((adjacency.data[arcs], adjacency.indices[arcs], offsets), shape=shape)

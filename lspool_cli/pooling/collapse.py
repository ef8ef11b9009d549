"""Collapse (LSCMP): x′ᵢ = Σ scoreⱼ·xⱼ over j in the set of kept node i."""

from lspool_cli.core.arrays import Csr
from lspool_cli.pooling.ops import Array, Ops


def lscmp(ops: Ops, x: Array, score: Array, sets: Csr) -> Array:
    return ops.product(sets, score[:, None] * x)

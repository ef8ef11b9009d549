"""Collapse (LSCMP): x′ᵢ = Σ scoreⱼ·xⱼ over j in the set of kept node i."""

from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.structure import Array, Matrix


def lscmp(ops: Ops, x: Array, score: Array, sets: Matrix) -> Array:
    return ops.product(sets, score[:, None] * x)

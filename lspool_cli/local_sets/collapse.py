"""Collapse (LSCMP): x′ᵢ = Σ scoreⱼ·xⱼ over j in the set of kept node i."""

from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.structure import Array, Matrix


def lscmp(ops: Ops, x: Array, score: Array, sets: Matrix) -> Array:
    return ops.product(sets, score[:, None] * x)


def normalise_sums(ops: Ops, sums: Array, sets: Matrix, coarse: Matrix) -> Array:
    """x′ᵢ / (|set of i| · √(1 + d′ᵢ)), where d′ᵢ counts the neighbours of i in the `coarse` adjacency.

    The first factor turns the sum into a mean. The second offsets the edges that Connect adds, over which the next
    convolution sums. Without them, a network that has no normalisation layers grows its activations in every block.
    """
    members, neighbours = (ops.constant(ops.structure.lengths(matrix)) for matrix in (sets, coarse))
    return sums / (members * (1 + neighbours) ** 0.5)[:, None]

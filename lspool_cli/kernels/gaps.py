"""The inner loop of LSPool's score."""

import cython

from lspool_cli.kernels import kernel

Ints = cython.typedef(cython.const[cython.int][::1])
Real = cython.fused_type(cython.float, cython.double)


@kernel
def find_farthest(
    indptr: Ints,
    indices: Ints,
    x: Real[:, ::1],
    first: cython.int,
    last: cython.int,
    gaps: Real[:, ::1],
    farthest: cython.int[:, ::1],
) -> None:
    """For the nodes from `first` up to `last` and each feature: the farthest neighbour, and how far that is.

    On a tie it is the last neighbour in the row, and without neighbours the node itself.
    """
    with cython.nogil:
        for node in range(first, last):
            for feature in range(x.shape[1]):
                gaps[node, feature], farthest[node, feature] = 0, node
            for arc in range(indptr[node], indptr[node + 1]):
                other = indices[arc]
                for feature in range(x.shape[1]):  # without a branch, so that it takes several features at once
                    gap: Real = max(x[other, feature] - x[node, feature], x[node, feature] - x[other, feature])
                    is_farther: cython.int = gap >= gaps[node, feature]
                    farthest[node, feature] += is_farther * (other - farthest[node, feature])
                    gaps[node, feature] = max(gap, gaps[node, feature])

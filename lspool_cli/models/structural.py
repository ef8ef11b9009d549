"""Features that any graph has, so that a model trained on them works on any other."""

import numpy as np
import scipy

from lspool_cli.core.arrays import Floats, divide, inverse_of, owners_of, reduce_runs, stable_order
from lspool_cli.core.threads import row_blocks
from lspool_cli.graph.csr import Csr

NAMES = (
    "degree",
    "inverse_degree",
    "neighbour_mean",
    "neighbour_min",
    "neighbour_max",
    "neighbour_spread",
    "clustering",
)


def structural_features(adjacency: Csr) -> dict[str, Floats]:
    """Computes the logarithm of the degree, its statistics over the neighbours, and the clustering coefficient."""
    degree = np.diff(adjacency.indptr).astype(np.float64)
    own = np.log1p(degree)
    around = own[adjacency.indices]
    mean = divide(reduce_runs(np.add, around, adjacency.indptr), degree)
    spread = divide(reduce_runs(np.add, (around - mean[owners_of(adjacency.indptr)]) ** 2, adjacency.indptr), degree)
    low, high = (reduce_runs(extreme, around, adjacency.indptr) for extreme in (np.minimum, np.maximum))
    clustering = divide(2 * _count_triangles(adjacency), degree * (degree - 1))
    return dict(zip(NAMES, (own, 1 / (1 + degree), mean, low, high, np.sqrt(spread), clustering), strict=True))


def _count_triangles(adjacency: Csr) -> Floats:
    """Counts the triangles at each node. Edges point towards the busier end, which keeps hubs cheap."""
    rank, rows = inverse_of(stable_order(np.diff(adjacency.indptr))), owners_of(adjacency.indptr)
    up = rank[rows] < rank[adjacency.indices]
    upward = scipy.sparse.csr_array((np.ones(up.sum()), (rows[up], adjacency.indices[up])), shape=adjacency.shape)
    downward, count = upward.T.tocsr(), np.zeros(adjacency.shape[0])
    for block in row_blocks(adjacency.indptr):
        spanning = (upward[block] @ upward).multiply(upward[block])
        count += spanning.sum(axis=0)
        count[block] += spanning.sum(axis=1) + (downward[block] @ upward).multiply(upward[block]).sum(axis=1)
    return count

"""What the methods with soft clusters share: S = softmax(logits), X′ = SᵀZ and A′ = SᵀAS."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, owners_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.sparse import Csr
from lspool_cli.nn.ops import Array
from lspool_cli.nn.views import WeightedView

LOGIT_SPREAD = 4.0  # narrower logits give nearly even shares, from which a few clusters win every node
LEAST_VARIANCE = 0.01  # logits that vary less within a graph are not stretched further: its nodes are alike


class Reduced(NamedTuple):
    s: Array  # nodes × k
    log_s: Array
    x: Array  # SᵀZ, as graphs · k rows
    adjacency: Array  # SᵀAS, as graphs × k × k
    gram: Array  # SᵀS, likewise


Loss = Callable[[WeightedView, Reduced], Array]  # with a value for each graph


def reduce(view: WeightedView, z: Array, logits: Array) -> Reduced:
    log_s = view.ops.log_softmax(logits)
    s = view.ops.library.exp(log_s)
    x, adjacency, gram = view.cross(s, [z, view.propagate(s), s])
    return Reduced(s, log_s, x.reshape(-1, x.shape[2]), adjacency, gram)


def balance_logits(view: WeightedView, logits: Array) -> Array:
    """Standardises the logits within each graph.

    What a graph's nodes have in common, such as its size, says much about its class. Left in the logits, it sends them
    all to one cluster. Once every cluster's logits have a mean of 0, no cluster can be first for every node.
    """
    centred = logits - view.spread(view.weighted_means(logits))
    variance = view.weighted_means(centred * centred)
    return centred * view.spread(LOGIT_SPREAD * (variance + LEAST_VARIANCE) ** -0.5)


def check_size(nodes: int, clusters: int) -> None:
    if max(nodes, clusters) * clusters > limits.DIFFPOOL_SHARES:
        raise LspoolError(
            f"soft clusters would hold {nodes:,} nodes × {clusters:,} clusters, past the limit of "
            f"{limits.DIFFPOOL_SHARES:,} shares; ask for fewer --nodes, or use --method lspool-cover"
        )


def block_shares(s: np.ndarray, graph: Index, graphs: int) -> Csr:
    """Returns S as one sparse matrix, with k columns for each graph."""
    count, width = s.shape
    columns = graph[:, None].astype(np.int64) * width + np.arange(width)
    return scipy.sparse.csr_array(
        (s.ravel(), columns.ravel(), np.arange(count + 1) * width), shape=(count, graphs * width)
    )


def prune_shares(shares: Csr, min_share: float) -> tuple[Csr, Index]:
    """Drops clusters that are no node's first choice, and small shares. Also returns the clusters that remain."""
    keep, rows = np.ones(shares.nnz, bool), owners_of(shares.indptr)
    used = np.unique(shares.indices)
    if min_share > 0:
        first = largest_in_rows(shares)
        used = np.unique(first)
        keep = (shares.indices == first[rows]) | ((shares.data >= min_share) & np.isin(shares.indices, used))
    keep &= shares.data > 0
    rows, values = rows[keep], shares.data[keep].astype(np.float64)
    values /= np.bincount(rows, values)[rows]
    columns = np.searchsorted(used, shares.indices[keep])
    return scipy.sparse.csr_array((values, (rows, columns)), shape=(shares.shape[0], len(used))), used

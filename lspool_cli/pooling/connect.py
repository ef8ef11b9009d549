"""Connect: two kept nodes are linked when their local sets share a node."""

import numpy as np

from lspool_cli.core import limits
from lspool_cli.core.arrays import Csr, owners_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.pooling.select import Selection
from lspool_cli.pooling.topology import Topology


def overlaps(topology: Topology, selection: Selection) -> Csr:
    """The number of nodes that each two local sets share."""
    sets, held = selection.sets, selection.sets.T.tocsr()
    graph = topology.graph[selection.centres]
    partners = np.minimum(sets @ (np.diff(held.indptr) - 1.0), np.bincount(graph)[graph] - 1)
    if (bound := partners.sum() / 2) > limits.OVERLAP_EDGES:
        raise LspoolError(
            f"lspool could make {bound:,.0f} edges around this graph's hubs, past the limit of "
            f"{limits.OVERLAP_EDGES:,}; use --method lspool-cover"
        )
    shared = sets @ held
    shared.data[owners_of(shared.indptr) == shared.indices] = 0
    shared.eliminate_zeros()
    return shared

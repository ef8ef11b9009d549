"""Connect: two kept nodes are linked when their local sets share a node."""

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.local_sets.select import Selection
from lspool_cli.local_sets.structure import Matrix
from lspool_cli.local_sets.topology import Topology


def count_overlaps(topology: Topology, selection: Selection, counts: Index) -> Matrix:
    """Counts the nodes that each two local sets share. `counts` is how many nodes each graph kept."""
    structure, sets = topology.structure, selection.sets
    held = structure.transpose(sets)
    if (counts**2).sum() / 2 > limits.OVERLAP_EDGES:
        reached = structure.sum_by(structure.rows_of(sets), structure.lengths(held)[sets.indices] - 1, sets.shape[0])
        others = structure.put(counts - 1)[topology.graph[selection.centres]]
        if (bound := float(structure.library.minimum(reached, others).sum()) / 2) > limits.OVERLAP_EDGES:
            raise LspoolError(
                f"lspool could make {bound:,.0f} edges around this graph's hubs, past the limit of "
                f"{limits.OVERLAP_EDGES:,}; use --method lspool-cover"
            )
    return structure.off_diagonal(sets @ held)

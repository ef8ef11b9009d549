"""Select: the k highest scores are kept. `cover` has the other selection."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.core.arrays import Csr, Floats, Index, one_hot, owners_of, place_in_group, with_values
from lspool_cli.core.assignment import Assignment
from lspool_cli.pooling.topology import Topology


@dataclass(frozen=True)
class Keep:
    """How many nodes of each graph a level keeps: a ratio, or a count that the last of `levels` reaches."""

    ratio: Fraction | None = None
    nodes: int | None = None
    levels: int = 1

    def counts(self, sizes: Index) -> Index:
        if self.ratio is not None:
            return (-(-sizes.astype(object) * self.ratio.numerator // self.ratio.denominator)).astype(np.int64)
        last = np.minimum(sizes, min(self.nodes or 1, 2**31)).astype(np.int64)
        return np.rint(last ** (1 / self.levels) * sizes ** (1 - 1 / self.levels)).astype(np.int64)


@dataclass(frozen=True)
class Selection:
    centres: Index  # the kept nodes, in their input order
    sets: Csr  # kept nodes × nodes: what each one collapses


def best_first(raw: Floats) -> Index:
    """The nodes from the highest score down. Ties go to the earlier node."""
    return np.argsort(-raw, kind="stable")


def select_top(topology: Topology, raw: Floats, keep: Keep) -> Selection:
    order = best_first(raw)
    graph = topology.graph[order]
    kept = np.sort(order[place_in_group(graph) < keep.counts(topology.sizes)[graph]])
    return Selection(kept, topology.local_sets[kept])


def local_set_assignment(topology: Topology, selection: Selection) -> Assignment:
    """A kept node belongs to itself, another to the local sets that hold it, and the rest to the nearest kept node."""
    kept, count = selection.centres, selection.sets.shape[1]
    held = selection.sets.T.tocsr()
    node, holders = owners_of(held.indptr), np.diff(held.indptr)
    is_kept = np.zeros(count, bool)
    is_kept[kept] = True
    shares = with_values(held, np.where(is_kept[node], kept[held.indices] == node, 1 / holders[node]))
    outside = holders == 0
    nearest = _nearest(topology.adjacency, kept) if outside.any() else np.zeros(count, np.int64)
    attached = (outside & (nearest >= 0)).astype(np.float64)
    return Assignment(shares + one_hot(np.maximum(nearest, 0), len(kept), attached), kept, outside)


def _nearest(adjacency: Csr, kept: Index) -> Index:
    """Each node's nearest kept node in hops, the earliest on a tie, or −1 if its component has none."""
    count, hop = adjacency.shape[0], len(kept)
    # From an extra node, kept node r is 1 + r away and a hop costs k, so a distance's remainder names its origin.
    lengths = np.concatenate([np.full(adjacency.nnz, float(hop)), np.arange(1.0, hop + 1)])
    indices, indptr = np.append(adjacency.indices, kept), np.append(adjacency.indptr, len(lengths))
    extended = sparse.csr_array((lengths, indices.astype(np.int32), indptr.astype(np.int32)), shape=(count + 1,) * 2)
    distance = csgraph.dijkstra(extended, indices=count, min_only=True)[:count]
    reached = np.isfinite(distance)
    return np.where(reached, (np.where(reached, distance, 1).astype(np.int64) - 1) % hop, -1)

"""Select: the k highest scores are kept. `cover` has the other selection."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lspool_cli.core.arrays import Index
from lspool_cli.local_sets.structure import HOST, Array, Matrix, Structure
from lspool_cli.local_sets.topology import Topology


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
    centres: Array  # the kept nodes, in their input order
    sets: Matrix  # kept nodes × nodes: what each one collapses


def best_first(raw: Array, structure: Structure = HOST) -> Array:
    """Orders the nodes from the highest score down. Ties go to the earlier node."""
    return structure.stable_order(0.0 - raw)


def select_top(topology: Topology, raw: Array, counts: Index) -> Selection:
    """Keeps the `counts` highest-scoring nodes of each graph."""
    structure = topology.structure
    order = best_first(raw, structure)
    graph, is_kept = topology.graph[order], structure.full(len(raw), False, "bool")
    is_kept[order] = structure.place_in_group(graph) < structure.put(counts)[graph]
    kept = structure.nonzero(is_kept)
    return Selection(kept, topology.local_sets[kept])


def assign_shares(topology: Topology, selection: Selection) -> tuple[Matrix, Array]:
    """Returns the nodes × kept nodes shares, and a mask of the nodes that no kept node's local set holds.

    A kept node belongs to itself, any other to the local sets that hold it, or else to the nearest kept node.
    """
    structure, kept = topology.structure, selection.centres
    held = structure.transpose(selection.sets)
    node, holders = structure.rows_of(held), structure.cast(structure.lengths(held), "float64")
    is_kept, outside = structure.marks(kept, len(holders)), holders == 0
    share = structure.library.where(is_kept[node], kept[held.indices] == node, 1 / holders[node])
    nearest = structure.nearest(topology.adjacency, kept) if outside.any() else structure.full(len(holders), 0, "index")
    attached = structure.cast(outside & (nearest >= 0), "float64")
    return structure.with_values(held, share) + structure.one_hot(nearest.clip(0), len(kept), attached), outside

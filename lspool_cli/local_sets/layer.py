"""One LSPool level: score, select, collapse, connect. Training and `pool -w` both run this."""

from typing import NamedTuple

from lspool_cli.core.arrays import offsets_of
from lspool_cli.graph.assignment import Assignment
from lspool_cli.local_sets.collapse import lscmp
from lspool_cli.local_sets.connect import count_overlaps
from lspool_cli.local_sets.cover import FixedRanks, Partition, quotas, select_cover
from lspool_cli.local_sets.ops import Ops
from lspool_cli.local_sets.score import Scores
from lspool_cli.local_sets.select import Keep, Selection, assign_shares, best_first, select_top
from lspool_cli.local_sets.structure import Array, Matrix
from lspool_cli.local_sets.topology import Topology


class Pooled(NamedTuple):
    x: Array
    topology: Topology
    scores: Scores
    selection: Selection
    cluster: Array | None  # each node's, under a cover
    before: Topology

    def shares(self) -> Matrix:
        """Returns the input nodes × pooled nodes matrix of shares."""
        if self.cluster is None:
            return assign_shares(self.before, self.selection)[0]
        return self.before.structure.one_hot(self.cluster, len(self.selection.centres))

    def assignment(self) -> Assignment:
        if self.cluster is not None:
            return Assignment.of_partition(self.cluster, self.selection.centres)
        shares, outside = assign_shares(self.before, self.selection)
        return Assignment.of_shares(shares, self.selection.centres, outside)


def pool_layer(
    ops: Ops, x: Array, topology: Topology, scores: Scores, keep: Keep, cover: bool, piece: Array | None = None
) -> Pooled:
    """Runs Select, Collapse and Connect on scored nodes.

    `piece` numbers the connected pieces that a cover must keep apart. By default they are the components.
    """
    raw, counts, structure = ops.detach(scores.raw), keep.counts(topology.sizes), topology.structure
    if cover:
        piece = structure.components(topology.adjacency) if piece is None else piece
        quota = quotas(piece, topology.graph, counts, keep.ratio, structure)
        guide = FixedRanks(best_first(raw, structure), structure)
        partition = select_cover(topology.adjacency, piece, quota, guide, structure=structure)
        return pool_partition(ops, x, topology, scores, partition)
    selection = select_top(topology, raw, counts)
    coarse = Topology(count_overlaps(topology, selection, counts), offsets_of(counts), structure)
    return Pooled(lscmp(ops, x, scores.score, selection.sets), coarse, scores, selection, None, topology)


def pool_partition(ops: Ops, x: Array, topology: Topology, scores: Scores, partition: Partition) -> Pooled:
    """Runs Collapse and Connect for disjoint clusters, however they were chosen."""
    structure, cluster, centres = topology.structure, partition.cluster, partition.centres
    selection = Selection(centres, structure.transpose(structure.one_hot(cluster, len(centres))))
    counts = structure.get(structure.count_by(topology.graph[centres], len(topology.sizes)))
    coarse = Topology(structure.contract(topology.adjacency, cluster, len(centres)), offsets_of(counts), structure)
    return Pooled(lscmp(ops, x, scores.score, selection.sets), coarse, scores, selection, cluster, topology)

"""One LSPool level: score, select, collapse, connect. Training and `pool -w` both run this."""

from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Index, offsets_of, one_hot
from lspool_cli.core.assignment import Assignment
from lspool_cli.pooling.adjacency import components, contracted
from lspool_cli.pooling.collapse import lscmp
from lspool_cli.pooling.connect import overlaps
from lspool_cli.pooling.cover import FixedRanks, quotas, select_cover
from lspool_cli.pooling.ops import Array, Ops
from lspool_cli.pooling.score import Scores
from lspool_cli.pooling.select import Keep, Selection, best_first, local_set_assignment, select_top
from lspool_cli.pooling.topology import Topology


class Pooled(NamedTuple):
    x: Array
    topology: Topology
    scores: Scores
    selection: Selection
    cluster: Index | None  # each node's, under a cover
    before: Topology

    def assignment(self) -> Assignment:
        if self.cluster is None:
            return local_set_assignment(self.before, self.selection)
        return Assignment.of_partition(self.cluster, self.selection.centres)


def pool_layer(
    ops: Ops, x: Array, topology: Topology, scores: Scores, keep: Keep, cover: bool, piece: Index | None = None
) -> Pooled:
    """`piece` numbers the connected pieces that a cover must keep apart; they are the components by default."""
    raw, cluster = ops.numpy(scores.raw), None
    if cover:
        piece = components(topology.adjacency) if piece is None else piece
        quota = quotas(piece, topology.graph, keep.counts(topology.sizes), keep.ratio)
        partition = select_cover(topology.adjacency, piece, quota, FixedRanks(best_first(raw)))
        cluster, count = partition.cluster, len(partition.centres)
        selection = Selection(partition.centres, one_hot(cluster, count).T.tocsr())
        adjacency = contracted(topology.adjacency, cluster, count)
    else:
        selection = select_top(topology, raw, keep)
        adjacency = overlaps(topology, selection)
    offsets = offsets_of(np.bincount(topology.graph[selection.centres], minlength=len(topology.sizes)))
    collapsed = lscmp(ops, x, scores.score, selection.sets)
    return Pooled(collapsed, Topology(adjacency, offsets), scores, selection, cluster, topology)

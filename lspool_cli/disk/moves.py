"""Passes of moves over the blocks. Each task hands the engine its block, with the rest of the graph held still."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.modularity import Modularity, MoveLimits
from lspool_cli.core.arrays import Floats, Index, Mask, running_totals, sum_by
from lspool_cli.disk.blocks import Block
from lspool_cli.disk.numbering import number_distinct
from lspool_cli.disk.passes import Passes, Shared
from lspool_cli.graph.assignment import number_clusters

SETTLED = 0.02  # the passes end when under this share of the nodes has moved


class Moves(NamedTuple):
    nodes: Index
    targets: Index


def move_on_disk(
    passes: Passes,
    blocks: Sequence[Block],
    objective: Modularity,
    cluster: Index,
    pinned: Mask,
    least_volume: float,
    most_passes: int,
) -> Index:
    """No cluster grows past the objective's `most_volume`, or shrinks under `least_volume`.

    The tasks of a wave all see the clusters as they were at its start, so the result does not depend on the workers.
    """
    volume, most = objective.volume, float(objective.most_volume[0])
    tasks = [(block, replace(objective, volume=volume[block.rows]), pinned[block.rows]) for block in blocks]
    for _ in range(most_passes):
        passes.begin("moving nodes", sum(block.stored.lengths[1] for block in blocks) / 2)
        partition = number_clusters(cluster)  # fewer numbers are quicker to look up
        cluster, totals, moved = partition.cluster, partition.sum(volume), 0
        for wave, share in passes.list_waves(tasks):
            with passes.share(cluster) as shared_cluster, passes.share(totals) as shared_totals:
                found = list(passes.map(partial(_move_block, shared_cluster, shared_totals), wave, share))
            for nodes, targets in found:
                homes, own = cluster[nodes], volume[nodes]
                fits = _fit_into(targets, own, most - totals[targets])
                fits &= _fit_into(homes, own, totals[homes] - least_volume) if least_volume else True
                cluster[nodes[fits]] = targets[fits]
                np.add.at(totals, targets[fits], own[fits])
                np.subtract.at(totals, homes[fits], own[fits])
                moved += int(np.count_nonzero(fits))
        if moved < SETTLED * len(cluster):
            break
    return cluster


def _fit_into(group: Index, volume: Floats, room: Floats) -> Mask:
    """Which moves fit, with the earlier ones of their group, into that group's room. Other tasks may have used some."""
    total = volume.sum()
    return (
        np.ones(len(group), bool)
        if total <= room.min(initial=np.inf)
        else running_totals(group, volume / total) <= room / total
    )


def _move_block(cluster: Shared, totals: Shared, task: tuple[Block, Modularity, Mask]) -> Moves:
    """The engine gets the block's nodes, and a pinned node for the other members of each cluster that they touch."""
    block, objective, pinned = task
    adjacency, clusters, homes = _cut_loose(block, cluster(), len(totals()))
    outside = totals().take(clusters) - sum_by(homes, objective.volume, len(clusters))
    local = replace(objective, candidates=adjacency, volume=np.append(objective.volume, outside))
    piece, is_pinned = np.zeros(adjacency.size, np.int32), np.pad(pinned, (0, len(clusters)), constant_values=True)
    constraints = Constraints(piece, np.ones(1, np.int64), piece, np.broadcast_to(0.0, adjacency.size), is_pinned)
    start = np.append(homes, np.arange(len(clusters), dtype=np.int32))
    found = local.move_nodes(constraints, start, MoveLimits(objective.most_volume, np.zeros(1), np.zeros(1)))
    moved = np.flatnonzero(found[: len(homes)] != homes)
    return Moves((moved + block.rows.start).astype(np.int32), clusters[found[moved]])


def _cut_loose(block: Block, cluster: Index, cluster_count: int) -> tuple[Adjacency, Index, Index]:
    """The block with its outward arcs led to one more node for each cluster; those clusters; and each row's own."""
    indptr, indices, weights = block.load()
    count = len(indptr) - 1
    clusters, numbers = number_distinct(np.append(cluster[block.rows], cluster.take(indices)), cluster_count)
    indices -= np.int32(block.rows.start)
    indices = np.where((indices >= 0) & (indices < count), indices, numbers[count:] + np.int32(count))
    return Adjacency(np.pad(indptr, (0, len(clusters)), "edge"), indices, weights), clusters, numbers[:count].copy()

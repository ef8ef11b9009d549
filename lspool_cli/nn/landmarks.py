"""Tells each node what lies far away: its landmark, the node whose strength is greatest there as it fades by hops.

This is a search for shortest paths from all nodes at once. It takes a few steps at each level of a hierarchy, on the
way up and again on the way down, so its reach grows with the clusters while its cost stays linear. For that a pooled
graph keeps what contraction forgets: how far each node lies from its cluster's centre, and each centre from the next.
Every distance is that of a real path, which is the shortest if it is short, and otherwise runs through centres.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, offsets_of, owners_of, run_starts
from lspool_cli.graph.assignment import Partition
from lspool_cli.nn.ops import HOST, Array, Ops
from lspool_cli.nn.parts import Kit
from lspool_cli.nn.views import Topology

STEPS, COARSE_STEPS = 8, 3  # in each direction: on the graph itself, where they are exact, and at each level above
TICKS = 16  # strengths are rounded to this fraction of a hop
MOST_HOPS = 2**24
# An offer is one integer, so that a minimum picks the best: its cost in ticks is above bit 32, and its origin below.
HOP, ORIGIN = TICKS << 32, 2**32 - 1

RANGES = (16.0, 256.0)  # the hops over which a strength fades by one standard deviation, in turn for each channel
SATURATION = 4.0  # standard deviations, past which one strength is much like another
FACTS = 3  # that a node learns in each channel


class Landmarks(NamedTuple):
    """Each array is nodes × channels."""

    origin: Index  # the node's landmark, which may be the node itself
    hops: Index  # from the node to its landmark
    spacing: Index  # the hops from that landmark to the next one, or 0 if its component has no other


class HopArcs(NamedTuple):
    """Both directions of each edge, sorted by row."""

    rows: Index
    columns: Index
    hops: Index

    def select(self, mask: Mask) -> "HopArcs":
        chosen = np.flatnonzero(mask)
        return HopArcs(self.rows[chosen], self.columns[chosen], self.hops[chosen])

    def relax(self, offers: Index, steps: int) -> Index:
        """Passes the offers along the arcs, at most `steps` times, and returns each node's best.

        `offers` is channels × nodes. After the first step, only an offer that has just improved is passed on.
        """
        count, toll, best = offers.shape[1], self.hops * HOP, offers.flatten()
        degree = np.bincount(self.rows, minlength=count)
        first_arc = offsets_of(degree)
        channels, arcs = np.nonzero(offers.take(self.rows, 1) + toll < offers.take(self.columns, 1))
        for _ in range(steps):
            senders, receivers = channels * count + self.rows[arcs], channels * count + self.columns[arcs]
            before = best.copy()
            np.minimum.at(best, receivers, best[senders] + toll[arcs])
            channels, nodes = np.divmod(np.flatnonzero(best < before), count)
            if not len(nodes):
                break
            channels, arcs = channels.repeat(degree[nodes]), HOST.ranges(first_arc[nodes], degree[nodes])
        return best.reshape(offers.shape)

    def measure_depth(self, partition: Partition) -> Index:
        """Returns the hops from each node to its cluster's centre, on paths within the cluster."""
        inner = self.select(partition.cluster[self.rows] == partition.cluster[self.columns])
        depth = np.full((1, len(partition.cluster)), MOST_HOPS * HOP)
        depth[0, partition.centres] = 0
        return inner.relax(depth, MOST_HOPS)[0] // HOP

    def contract(self, partition: Partition, depth: Index) -> "HopArcs":
        """Returns the arcs between clusters, each as long as the shortest path between the two centres."""
        cluster = partition.cluster.astype(np.int64)
        rows, columns, hops = self.select(cluster[self.rows] != cluster[self.columns])
        keys, hops = cluster[rows] * len(partition.centres) + cluster[columns], hops + depth[rows] + depth[columns]
        order = np.argsort(keys)
        starts = np.flatnonzero(run_starts(keys[order]))
        return HopArcs(
            *np.divmod(keys[order[starts]], len(partition.centres)), np.minimum.reduceat(hops[order], starts)
        )


def find_landmarks(strength: Floats, indptr: Index, indices: Index, levels: Sequence[Partition | None]) -> Landmarks:
    """Finds for each node i and channel c the node j with the greatest strength[j, c] − hops(i, j).

    `indptr` and `indices` are those of the adjacency. A level that is None pools nothing, and only takes its steps.
    """
    arcs = HopArcs(owners_of(indptr).astype(np.int64), indices.astype(np.int64), np.ones(len(indices), np.int64))
    nodes = np.arange(len(strength))
    cost = np.rint(np.nan_to_num(-strength.T).clip(-MOST_HOPS, MOST_HOPS) * TICKS).astype(np.int64)
    own = np.ascontiguousarray((cost << 32) + nodes)
    offers = _spread_offers(own, arcs, levels, STEPS)
    origin = offers & ORIGIN
    hops = (offers - np.take_along_axis(own, origin, 1)) // HOP
    spacing = np.stack([_measure_spacing(arcs, *channel) for channel in zip(origin, hops, strict=True)])
    return Landmarks(origin.T, hops.T, spacing.T)


def _spread_offers(offers: Index, arcs: HopArcs, levels: Sequence[Partition | None], steps: int) -> Index:
    """Spreads the offers on this level, then among its clusters, and then on this level again."""
    offers = arcs.relax(offers, steps)
    if levels and (partition := levels[0]) is not None:
        depth, pooled = arcs.measure_depth(partition), offers.take(partition.centres, 1)
        for of_clusters, of_nodes in zip(pooled, offers + depth * HOP, strict=True):
            np.minimum.at(of_clusters, partition.cluster, of_nodes)
        pooled = _spread_offers(pooled, arcs.contract(partition, depth), levels[1:], COARSE_STEPS)
        offers = np.minimum(offers, pooled.take(partition.cluster, 1) + depth * HOP)
    elif levels:
        offers = _spread_offers(offers, arcs, levels[1:], COARSE_STEPS)
    return arcs.relax(offers, steps)


def _measure_spacing(arcs: HopArcs, origin: Index, hops: Index) -> Index:
    """Returns the hops from each node's landmark to the next landmark, in one channel.

    The way between them crosses an edge whose ends have different landmarks (Mehlhorn, 1988).
    """
    border = np.flatnonzero(origin[arcs.rows] != origin[arcs.columns])
    rows, spacing = arcs.rows[border], np.full(len(origin), MOST_HOPS)
    np.minimum.at(spacing, origin[rows], hops[rows] + 1 + hops[arcs.columns[border]])
    return spacing[origin] % MOST_HOPS


class LandmarkLayer:
    """Learns what makes a node stand out, and gives each node its landmark's strength, distance and spacing.

    Each channel looks both for its highest and for its lowest nodes.
    """

    def __init__(self, kit: Kit, inputs: int, channels: int) -> None:
        self.scale = kit.at("scale").norm(inputs)  # so that a rare flag stands out
        self.weigh = kit.at("weigh").linear(inputs, channels)
        self.width = 2 * FACTS * channels
        self.norm = kit.at("norm").norm(self.width, epsilon=1.0)  # a fact that hardly varies must not be magnified
        self.ranges = np.tile(np.resize(RANGES, channels), 2)

    def __call__(self, ops: Ops, x: Array, topology: Topology, levels: Sequence[Partition | None]) -> Array:
        structure, join, strength = ops.structure, ops.library.concatenate, self.weigh(self.scale(x))
        strength, get = join([strength, -strength], 1), structure.get
        partitions = [level and Partition(get(level.cluster), get(level.centres)) for level in levels]
        links = get(topology.adjacency.indptr), get(topology.adjacency.indices)
        origin, hops, spacing = find_landmarks(get(ops.detach(strength)) * self.ranges, *links, partitions)
        cells = structure.put((origin * origin.shape[1] + np.arange(origin.shape[1])).ravel())
        found = ops.product(structure.one_hot(cells, origin.size), strength.reshape(-1, 1)).reshape(origin.shape)
        return self.norm(
            join([ops.library.tanh(found / SATURATION), ops.constant(np.hstack([hops, spacing]).astype(np.float64))], 1)
        )

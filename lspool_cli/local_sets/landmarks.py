"""Finds each node's landmark: the node that outweighs all others there, when a node's strength fades with every hop.

This is a search for shortest paths from all nodes at once. It takes a few steps at each level of a hierarchy, on the
way up and again on the way down, so its reach grows with the clusters while its cost stays linear. For that a pooled
graph keeps what contraction forgets: how far each node lies from its cluster's centre, and each centre from the next.
Every distance is that of a real path, which is the shortest if it is short, and otherwise runs through centres.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, owners_of, run_starts
from lspool_cli.local_sets.cover import Partition

STEPS, COARSE_STEPS = 8, 3  # in each direction: on the graph itself, where they are exact, and at each level above
TICKS = 16  # strengths are rounded to this fraction of a hop
MOST_HOPS = 2**24
# An offer is one integer, so that a minimum picks the best: its cost in ticks is above bit 32, and its origin below.
HOP, ORIGIN = TICKS << 32, 2**32 - 1


class Landmarks(NamedTuple):
    """Each array is nodes × channels."""

    origin: Index  # the node's landmark, which may be the node itself
    hops: Index  # from the node to its landmark
    spacing: Index  # the hops from that landmark to the next one, or 0 if its component has no other


class Arcs(NamedTuple):
    """Both directions of each edge, in the order of their rows."""

    rows: Index
    columns: Index
    hops: Index

    def relax(self, offers: Index, steps: int) -> Index:
        """Lets each node take its neighbours' better offers, at most `steps` times. `offers` is channels × nodes."""
        starts, toll, offers = np.flatnonzero(run_starts(self.rows)), self.hops * HOP, offers.copy()
        linked, changing = self.rows[starts], np.arange(len(offers))
        for _ in range(steps if len(linked) else 0):
            current = offers[changing]
            best = np.minimum.reduceat(current.take(self.columns, 1) + toll, starts, 1)
            held = current.take(linked, 1)
            current[:, linked] = np.minimum(held, best)
            offers[changing] = current
            if not len(changing := changing[(best < held).any(1)]):
                break
        return offers

    def measure_depth(self, partition: Partition) -> Index:
        """Returns the hops from each node to its cluster's centre, on paths within the cluster."""
        is_inner = partition.cluster[self.rows] == partition.cluster[self.columns]
        inner, depth = Arcs(*(part[is_inner] for part in self)), np.full((1, len(partition.cluster)), MOST_HOPS * HOP)
        depth[0, partition.centres] = 0
        return inner.relax(depth, MOST_HOPS)[0] // HOP

    def contract(self, partition: Partition, depth: Index) -> "Arcs":
        """Returns the arcs between clusters, each as long as the shortest path between the two centres."""
        cluster = partition.cluster.astype(np.int64)
        rows, columns, hops = (part[cluster[self.rows] != cluster[self.columns]] for part in self)
        keys, hops = cluster[rows] * len(partition.centres) + cluster[columns], hops + depth[rows] + depth[columns]
        order = np.lexsort((hops, keys))
        shortest = order[run_starts(keys[order])]
        return Arcs(cluster[rows[shortest]], cluster[columns[shortest]], hops[shortest])


def find_landmarks(strength: Floats, indptr: Index, indices: Index, levels: Sequence[Partition | None]) -> Landmarks:
    """Finds for each node i and channel c the node j with the greatest strength[j, c] − hops(i, j).

    `indptr` and `indices` are those of the adjacency. A level that is None pools nothing, and only takes its steps.
    """
    arcs, nodes = Arcs(owners_of(indptr), indices, np.ones(len(indices), np.int64)), np.arange(len(strength))
    cost = np.rint(np.nan_to_num(-strength.T).clip(-MOST_HOPS, MOST_HOPS) * TICKS).astype(np.int64)
    own = np.ascontiguousarray((cost << 32) + nodes)
    offers = _spread_offers(own, arcs, levels, STEPS)
    origin = offers & ORIGIN
    hops = (offers - np.take_along_axis(own, origin, 1)) // HOP
    spacing = np.stack([_measure_spacing(arcs, *channel) for channel in zip(origin, hops, strict=True)])
    return Landmarks(origin.T, hops.T, spacing.T)


def _spread_offers(offers: Index, arcs: Arcs, levels: Sequence[Partition | None], steps: int) -> Index:
    offers = arcs.relax(offers, steps)
    if levels and (partition := levels[0]) is not None:
        depth, order = arcs.measure_depth(partition), np.argsort(partition.cluster, kind="stable")
        starts = np.flatnonzero(run_starts(partition.cluster[order]))
        pooled = np.minimum.reduceat((offers + depth * HOP).take(order, 1), starts, 1)
        pooled = _spread_offers(pooled, arcs.contract(partition, depth), levels[1:], COARSE_STEPS)
        offers = np.minimum(offers, pooled.take(partition.cluster, 1) + depth * HOP)
    elif levels:
        offers = _spread_offers(offers, arcs, levels[1:], COARSE_STEPS)
    return arcs.relax(offers, steps)


def _measure_spacing(arcs: Arcs, origin: Index, hops: Index) -> Index:
    """The way from a landmark to the next crosses an edge whose ends have different landmarks (Mehlhorn, 1988)."""
    border = np.flatnonzero(origin[arcs.rows] != origin[arcs.columns])
    rows, spacing = arcs.rows[border], np.full(len(origin), MOST_HOPS)
    np.minimum.at(spacing, origin[rows], hops[rows] + 1 + hops[arcs.columns[border]])
    return spacing[origin] % MOST_HOPS

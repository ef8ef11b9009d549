"""Real routes between the centres of neighbouring clusters, found by searching only the clusters around each."""

from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lspool_cli.core.arrays import (
    Floats,
    Index,
    inverse_of,
    offsets_of,
    owners_of,
    pair_keys,
    ranges,
    run_starts,
    stable_order,
    sum_by,
)
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.graph.adjacency import Places, symmetric, within
from lspool_cli.graph.csr import Csr
from lspool_cli.local_sets.cover import Partition

BLOCK_ARCS = 200_000
SPARE_ARCS = 10  # added to a cluster's own when its allowance is worked out, so that a dead end may search too


class Roads(NamedTuple):
    lengths: Csr  # the shortest of the passable arcs between each two nodes
    arcs: Index  # which of the given arcs each entry is

    @classmethod
    def of(cls, source: Index, target: Index, length: Floats, nodes: int) -> "Roads":
        arcs = np.flatnonzero(np.isfinite(length) & (source != target))
        keys = pair_keys(source[arcs], target[arcs], nodes, True)
        order = stable_order(keys)
        if not (starts := run_starts(keys[order])).all():
            order = np.lexsort((length[arcs], keys))
        arcs = arcs[order[starts]]
        indptr = offsets_of(np.bincount(source[arcs], minlength=nodes)).astype(np.int32)
        return cls(sparse.csr_array((length[arcs], target[arcs].astype(np.int32), indptr), (nodes, nodes)), arcs)


class Search(NamedTuple):
    hops: int  # every centre looks at the clusters this many edges away, and further while it lacks a route
    allowance: float  # as long as they hold no more than this many times the arcs of its own cluster
    insists: bool = False  # whether a centre that lacks a route goes on whatever it takes
    traces: bool = False  # whether the routes' arcs are wanted


class Routes(NamedTuple):
    length: Floats  # infinite where none was found
    edge: Index  # if they were traced: the route of each step, in ascending order
    arc: Index  # and the arc that it takes


def routes(
    source: Index, target: Index, length: Floats, partition: Partition, start: Index, end: Index, search: Search
) -> Routes:
    """From the centre of each `start` cluster, which are in ascending order, to that of its `end`, along these arcs."""
    place = inverse_of(stable_order(partition.cluster))
    finder = _Finder(Roads.of(place[source], place[target], length, len(place)), partition, place, start, end)
    best, found_at = finder.across_borders(), np.zeros(len(start), np.int64)
    clusters = len(partition.centres)
    near = symmetric(start, end, np.ones(len(start), np.float32), clusters) + sparse.eye_array(clusters, format="csr")
    near.data[:] = 1
    seekers, allowed = np.unique(start), search.allowance * (finder.arcs + SPARE_ARCS)
    ball, steps = near[seekers], [np.zeros((3, 0), np.int64)]
    for attempt in count(1):
        lacking = sum_by(start, np.isinf(best), clusters)[seekers] > 0
        must = (lacking & search.insists) | (search.traces and attempt == 1)
        going = must | (ball @ finder.arcs <= allowed[seekers])
        seekers, ball = seekers[going], ball[going]
        for edges, lengths, (edge, arc) in finder.within_balls(seekers, ball, search.traces):
            better = edges[lengths <= best[edges] * (1 + 1e-9)]
            best[edges], found_at[better] = np.minimum(best[edges], lengths), attempt
            steps.append(np.stack([edge, arc, np.full(len(edge), attempt)]))
        lacking = sum_by(start, np.isinf(best), clusters)[seekers] > 0
        affordable = ball @ np.diff(near.indptr) <= allowed[seekers]
        going = (lacking & search.insists) | (affordable & (lacking | (attempt < search.hops)))
        seekers, ball = seekers[going], ball[going]
        before = np.diff(ball.indptr)
        for _ in range(attempt if search.insists else 1):
            ball = ball @ near
            ball.data[:] = 1
        grown = np.diff(ball.indptr) > before
        if not grown.any():
            break
        seekers, ball = seekers[grown], ball[grown]
    edge, arc, attempts = np.concatenate(steps, axis=1)
    kept = np.flatnonzero(attempts == found_at[edge])
    kept = kept[stable_order(edge[kept])]
    return Routes(best, edge[kept], arc[kept])


class _Finder:
    """Works on nodes that are numbered cluster by cluster."""

    def __init__(self, roads: Roads, partition: Partition, place: Index, start: Index, end: Index) -> None:
        self.roads, self.start, self.end, self.centres = roads, start, end, place[partition.centres]
        self.sizes = np.bincount(partition.cluster)
        self.offsets = offsets_of(self.sizes)
        self.cluster, self.arcs = owners_of(self.offsets), np.diff(roads.lengths.indptr[self.offsets])
        self.edge_offsets = offsets_of(np.bincount(start, minlength=len(self.sizes)))

    @cached_property
    def places(self) -> Places:
        return Places(self.roads.lengths)

    def across_borders(self) -> Floats:
        """The shortest routes that stay within their two clusters and cross over once."""
        lengths, clusters = self.roads.lengths, len(self.sizes)
        inside = within(lengths, self.cluster)
        out, home = (csgraph.dijkstra(roads, indices=self.centres, min_only=True) for roads in (inside, inside.T))
        source, target = owners_of(lengths.indptr), lengths.indices
        wanted = sparse.csr_array((np.ones(len(self.end), bool), self.end, self.edge_offsets), (clusters, clusters))
        edge = Places(wanted).of(self.cluster[source], self.cluster[target])
        best, crossing = np.full(len(self.end), np.inf), np.flatnonzero(edge >= 0)
        np.minimum.at(best, edge[crossing], (out[source] + lengths.data + home[target])[crossing])
        return best

    def within_balls(self, seekers: Index, ball: Csr, traces: bool) -> list[tuple[Index, Floats, Index]]:
        ball.sort_indices()
        blocks = row_blocks(offsets_of(ball @ (self.arcs + 1)), BLOCK_ARCS) if len(seekers) else []
        return in_parallel(lambda rows: self._searched(seekers[rows], ball[rows], traces), blocks)

    def _searched(self, seekers: Index, ball: Csr, traces: bool) -> tuple[Index, Floats, Index]:
        """Gives each seeker its own copy of the clusters in its ball, so that one search serves them all."""
        holder, held = owners_of(ball.indptr), ball.indices
        pairs, starts = Places(ball), offsets_of(self.sizes[held])

        def copy_of(seeker: Index, node: Index) -> Index:
            """Or −1 if the node is outside the seeker's ball."""
            pair = pairs.of(seeker, self.cluster.take(node))
            return np.where(pair >= 0, node + (starts[:-1] - self.offsets[held]).take(pair), -1)

        original = ranges(self.offsets[held], self.sizes[held])
        rows = self.roads.lengths[original]
        source = owners_of(rows.indptr)
        target = copy_of(np.repeat(holder, self.sizes[held]).take(source), rows.indices)
        target = np.where(target < 0, source, target).astype(np.int32)
        copies = sparse.csr_array((rows.data, target, rows.indptr), shape=(len(original),) * 2)
        roots = copy_of(np.arange(len(seekers)), self.centres[seekers])
        distance, parent, _ = csgraph.dijkstra(copies, indices=roots, min_only=True, return_predecessors=True)
        counts = np.diff(self.edge_offsets)[seekers]
        edges = ranges(self.edge_offsets[seekers], counts)
        goals = copy_of(np.repeat(np.arange(len(seekers)), counts), self.centres[self.end[edges]])
        steps = self._traced(edges, goals, parent, original) if traces else np.zeros((2, 0), np.int64)
        return edges, distance[goals], steps

    def _traced(self, edges: Index, goals: Index, parent: Index, original: Index) -> Index:
        """The edge and the arc of every step, in the order of travel."""
        steps = [np.zeros((3, 0), np.int64)]
        while (going := parent[goals] >= 0).any():
            edges, goals = edges[going], goals[going]
            steps.append(np.stack([edges, original[parent[goals]], original[goals]]))
            goals = parent[goals]
        edge, source, target = np.concatenate(steps[::-1], axis=1)
        return np.stack([edge, self.roads.arcs[self.places.of(source, target)]])

"""Settles whether a graph is directed. A reader says what its file states, and the edges themselves show the rest.

The *mirror* of the edge from a to b is an edge from b to a. Many files list each undirected edge with its mirror.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, Mask, reduce_runs, run_starts
from lspool_cli.core.text import count_of
from lspool_cli.core.threads import row_runs
from lspool_cli.graph.graph import Graph

MARKER = "lspool:"
SAMPLED_EDGES, PROBED_EDGES = 50_000, 6
BOTH_WAYS_SHARE, UNEQUAL_SHARE = 0.1, 0.001  # of the edges; fewer may be slips in an undirected list
MIXED = "mixed direction (each undirected edge becomes two directed ones)"


@dataclass(frozen=True)
class Direction:
    """What a file says about its direction."""

    recorded: bool | None = None  # a statement that is exact, as lspool's own is
    banner: bool | None = False  # another tool's word, which mirrors overrule; None leaves it to the edges
    unmirrored: Sequence[str] = ()  # attributes that may differ between an edge and its mirror
    reason: str | None = None  # for the summary, where the banner was inferred
    repeat_share: float = 0  # of the edges, that may be listed once too often in a list of mirrors


class Mirrors(NamedTuple):
    """Counts of edges, which add up over any sets of pairs of nodes."""

    matched: int  # that have a mirror of their own
    repeated: int  # that share their mirror with an equal edge
    unmatched: int

    def are_complete(self, direction: Direction) -> bool:
        return self.matched > 0 and not self.unmatched and self.repeated <= direction.repeat_share * self.matched

    def describe(self) -> str:
        repeats = f", as does each of {count_of(self.repeated, 'repeated row')}" if self.repeated else ""
        return f"undirected (every edge is listed both ways, and counts once{repeats})"


def direction_mark(graph: Graph) -> str:
    return f"{MARKER} {'directed' if graph.directed[0] else 'undirected'}"


def marked_direction(comments: Sequence[str]) -> bool | None:
    """What `direction_mark` says in a comment, if it is there."""
    marks = (re.fullmatch(rf"[#%]\s*{MARKER}\s*(un)?directed\s*", comment) for comment in comments)
    return next((not mark[1] for mark in marks if mark), None)


def settle_direction(graph: Graph, direction: Direction | Mask, wanted: bool | None) -> Graph:
    """Every reader ends here, with what its file says, which may be whether each edge is directed.

    `wanted` is --directed or --undirected.
    """
    if not isinstance(direction, Direction):
        if wanted is None:
            return _follow_edges(graph, direction)
        direction = Direction(recorded=bool(direction.any()))
    if may_merge_mirrors(direction, wanted) and may_be_mirrored(graph):
        mirrors, kept = match_mirrors(graph, direction.unmirrored)
        if mirrors.are_complete(direction):
            once = replace(graph.with_edges(kept), directed=np.zeros(graph.graph_count, bool))
            return once.with_notes(mirrors.describe())
    is_open = (direction.banner, direction.recorded, wanted) == (None, None, None)
    directed, note = choose_direction(direction, wanted, is_open and shows_direction(sample_edges(graph)))
    return replace(graph, directed=np.full(graph.graph_count, directed), may_be_directed=is_open).with_notes(note)


def may_merge_mirrors(direction: Direction, wanted: bool | None) -> bool:
    return direction.recorded is not False and not (direction.recorded if wanted is None else wanted)


def choose_direction(direction: Direction, wanted: bool | None, is_shown: bool) -> tuple[bool, str]:
    """Whether a graph that is no list of mirrors is directed, and a note. `is_shown` is from `shows_direction`."""
    known = direction.recorded if wanted is None else wanted
    if known is None and direction.banner is None and is_shown:
        direction = replace(direction, banner=True, reason="some pairs are listed both ways, but not all alike")
    if not (direction.banner if known is None else known):
        return False, "undirected"
    is_inferred = direction.reason and known is None
    return True, f"directed, as {direction.reason} (--undirected overrides this)" if is_inferred else "directed"


def may_be_mirrored(graph: Graph) -> bool:
    """A quick test, on a few edges, that most graphs without complete mirrors fail."""
    edges = range(0, graph.edge_count, graph.edge_count // PROBED_EDGES + 1)
    return all(graph.source[edge] in graph.target[graph.source == graph.target[edge]] for edge in edges)


def match_mirrors(graph: Graph, ignored: Sequence[str]) -> tuple[Mirrors, Index]:
    """Pairs the edges with their equal mirrors. It also returns the loops, and one edge of each such pair."""
    compared = [column for name, column in graph.edge_columns.items() if name not in ignored]
    ends = np.minimum(graph.source, graph.target), np.maximum(graph.source, graph.target)
    key = pl.DataFrame({str(number): column for number, column in enumerate([*ends, *compared])}).hash_rows().to_numpy()
    forward, backward = key[graph.source < graph.target], np.sort(key[graph.source > graph.target])
    if np.array_equal(np.sort(forward), backward):
        return Mirrors(2 * len(forward), 0, 0), np.flatnonzero(graph.source <= graph.target)
    order = np.argsort(forward, kind="stable")
    forward = forward[order]
    mirrors = np.searchsorted(backward, forward, "right") - np.searchsorted(backward, forward)
    is_matched = np.arange(len(forward)) - np.searchsorted(forward, forward) < mirrors
    is_alone = np.searchsorted(forward, backward, "right") == np.searchsorted(forward, backward)
    matched, unmatched = 2 * int(is_matched.sum()), int((mirrors == 0).sum() + is_alone.sum())
    kept = graph.source == graph.target
    kept[np.flatnonzero(graph.source < graph.target)[order[is_matched]]] = True
    return Mirrors(matched, len(forward) + len(backward) - matched - unmatched, unmatched), np.flatnonzero(kept)


def sample_edges(graph: Graph, edge_count: int | None = None) -> Graph:
    """All the edges of some of the pairs of nodes. If the graph is a part of a larger one, give that one's count."""
    threshold = np.uint32(min(1, SAMPLED_EDGES / max(edge_count or graph.edge_count, 1)) * (2**32 - 1))

    def sample(rows: slice) -> Index:
        source, target = graph.source[rows], graph.target[rows]
        scattered = (source + target).astype(np.uint32) * np.uint32(2_654_435_761)  # Knuth's multiplicative hash
        return rows.start + np.flatnonzero((scattered <= threshold) & (source != target))

    edges = np.concatenate([sample(rows) for rows in row_runs(graph.edge_count)])
    weight = None if graph.weight is None else graph.weight[edges]
    return Graph.single(graph.names, graph.source[edges], graph.target[edges], weight, False)


def shows_direction(sample: Graph) -> bool:
    """Whether the order of the ends matters: many pairs are listed both ways, or some with two different weights."""
    source, target = sample.source.astype(np.int64), sample.target.astype(np.int64)
    keys = (np.minimum(source, target) << 32 | np.maximum(source, target) << 1) | (source > target)
    order = np.argsort(keys)
    starts = np.flatnonzero(run_starts(keys[order]))
    arcs, weight = keys[order[starts]], reduce_runs(np.add, sample.weights[order], np.append(starts, [len(keys)]))
    is_mirror = arcs[1:] >> 1 == arcs[:-1] >> 1  # of the arc before it
    is_unequal = ~np.isclose(weight[1:][is_mirror], weight[:-1][is_mirror], atol=0) & (sample.weight is not None)
    return bool(2 * is_mirror.sum() > BOTH_WAYS_SHARE * len(arcs) or 2 * is_unequal.sum() > UNEQUAL_SHARE * len(arcs))


def _follow_edges(graph: Graph, is_directed: Mask) -> Graph:
    """A graph with a directed edge is directed, and its other edges become two arcs. An edgeless one stays as it is."""
    has_arcs = reduce_runs(np.logical_or, is_directed, graph.edge_offsets)
    graph = replace(graph, directed=np.where(np.diff(graph.edge_offsets) > 0, has_arcs, graph.directed))
    if not (two_way := ~is_directed & graph.edge_directed).any():
        return graph.with_notes("directed" if graph.directed.any() else "undirected")
    return graph.as_arcs(two_way).with_notes(MIXED)

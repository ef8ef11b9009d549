"""--keep, --max-size, --separate-by and --small-components, as limits on one level's clusters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lspool_cli.coarsen.carry import mass_of
from lspool_cli.coarsen.preparing import kept_nodes, separating_codes
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, Mask, running_totals, sum_by, taken
from lspool_cli.graph.adjacency import components, symmetric
from lspool_cli.graph.csr import Csr
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.builtin.scorer import Scorer
from lspool_cli.local_sets.builtin.spectral import Reweighting
from lspool_cli.local_sets.cover import Partition, pieces_of, quotas
from lspool_cli.local_sets.preserve.problem import Problem
from lspool_cli.local_sets.score import Scores


class Covering(NamedTuple):
    partition: Partition
    scores: Scores | None = None
    reweighting: Reweighting | None = None  # for spectral_weight, if the clusters are connected
    spare: Mask | None = None  # the nodes of components that are too small to earn a cluster


@dataclass(frozen=True)
class Steering:
    piece: Index
    quota: Index
    mass: Floats
    pinned: Mask | None
    cap: int | None
    spare: Mask | None

    @classmethod
    def of(
        cls, stage: Stage, piece: Index, component: Index, favoured: Index | None, exact: bool = False
    ) -> "Steering":
        """`favoured` nodes, the best first, are kept as under --keep, in up to half of each piece's clusters.

        With `exact`, large pieces give up clusters for the small ones.
        """
        graph, options = stage.graph, stage.settings.options
        pinned = kept_nodes(graph, options.keep) if options.keep else None
        owner = np.empty(piece.max(initial=-1) + 1, np.int64)
        owner[piece] = graph.node_graph
        least = np.maximum(sum_by(piece, pinned, len(owner)), 1) if pinned is not None else np.ones(len(owner))
        quota, spare = stage.quotas(piece), None
        most: np.ndarray = stage.keep.counts(graph.sizes) if exact else sum_by(owner, quota, graph.graph_count)
        if options.small_components in ("merge", "drop"):
            spare, slots = _spare(stage, component, pinned, options.small_components == "merge")
            earning, renumbered = np.unique(piece[~spare], return_inverse=True)
            quota = np.ones(len(owner), np.int64)
            quota[earning] = quotas(renumbered, graph.node_graph[~spare], slots, None) if len(earning) else 1
            most = slots + np.bincount(np.delete(owner, earning), minlength=graph.graph_count)
        if exact or pinned is not None or spare is not None:
            quota = _trimmed(np.maximum(quota, least), least, owner, most)
        if favoured is not None:
            pinned = np.zeros(len(piece), bool) if pinned is None else pinned
            favoured = favoured[~pinned[favoured]]
            room = (quota + 1) // 2 - sum_by(piece, pinned, len(owner))
            pinned[favoured[running_totals(piece[favoured], np.ones(len(favoured))) <= room[piece[favoured]]]] = True
        return cls(piece, quota, mass_of(graph), pinned, options.max_size, spare)

    def problem(self, adjacency: Csr, fenced: bool, scorer: Scorer | None = None) -> Problem:
        """With a scorer, `adjacency` has the nodes in its order."""
        cap = None if self.cap is None else np.full(len(self.quota), float(self.cap))
        if scorer is None:
            return Problem(adjacency, self.piece, self.quota, self.mass.astype(np.float32), fenced, self.pinned, cap)
        pinned = None if self.pinned is None else taken(self.pinned, scorer.order)
        piece = pieces_of(self.piece, scorer.order, len(self.quota))
        return Problem(adjacency, piece, self.quota, scorer.mass, fenced, pinned, cap)


def alike_edges(stage: Stage) -> Mask | None:
    """The edges that --separate-by lets a cluster hold, or None for all."""
    graph, value = stage.graph, separating_codes(stage.graph, stage.settings.options)
    return None if value is None else value[graph.source] == value[graph.target]


def pieces(graph: Graph, edges: Mask) -> Index:
    return components(symmetric(graph.source[edges], graph.target[edges], np.ones(edges.sum()), graph.node_count))


def _spare(stage: Stage, component: Index, pinned: Mask | None, merged: bool) -> tuple[Mask, Index]:
    """The nodes of the components whose share is under one cluster, and the clusters that the rest of a graph gets.

    The largest of them stay all the same if the others could not fill those clusters.
    """
    graph, asked, size = stage.graph, stage.keep.counts(stage.graph.sizes), np.bincount(component)
    owner = np.empty(len(size), np.int64)
    owner[component] = graph.node_graph

    def per_graph(values: np.ndarray) -> Floats:
        return sum_by(owner, values, graph.graph_count)

    earns = size * asked[owner] >= graph.sizes[owner]
    slots = asked - merged * (per_graph(~earns) > 0)
    if pinned is not None:
        earns |= sum_by(component, pinned, len(size)) > 0
    rest = np.flatnonzero(~earns)[np.argsort(-size[~earns], kind="stable")]
    fills = np.where(per_graph(earns)[owner[rest]] > 0, size[rest], 1)  # where none earns one, each gets just one
    earns[rest] = running_totals(owner[rest], fills) - fills < (slots - per_graph(size * earns))[owner[rest]]
    return ~earns[component], asked - merged * (per_graph(~earns) > 0)


def _trimmed(quota: Floats, least: Floats, owner: Index, most: Floats) -> Index:
    """Takes what a graph's pieces have beyond `most` from those that can best spare it."""
    slack, excess = quota - least, sum_by(owner, quota, len(most)) - most
    order = np.argsort(-slack, kind="stable")
    earlier = running_totals(owner[order], slack[order]) - slack[order]
    quota[order] -= np.clip(excess[owner[order]] - earlier, 0, slack[order])
    return quota.astype(np.int64)

"""Turns the size and the steering options into one level's constraints."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.coarsen.preparing import kept_nodes
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, running_totals, sum_by
from lspool_cli.graph.columns import combine_codes
from lspool_cli.local_sets.cover import Partition, quotas
from lspool_cli.multilevel.constraints import Constraints
from lspool_cli.multilevel.objective import Objective


class Plan(NamedTuple):
    """One level's clusters, for the nodes in the engine's order."""

    partition: Partition
    constraints: Constraints
    spare: Mask | None  # the nodes of components that are too small to earn a cluster; each is still one of its own
    objective: Objective | None = None  # whose costs give the nodes' scores, if the signals' energy does not
    names: pl.Series | None = None  # of the clusters, with null for one that is named after its centre


def constrain(
    stage: Stage, asked: Index, piece: Index, is_exact: bool, enclosing: Plan | None = None, seated: Mask | None = None
) -> tuple[Constraints, Mask | None]:
    """The constraints, and the nodes that --small-components sets aside.

    Each piece gets its share of the clusters, and at least one. If the count `is_exact`, large pieces give up clusters
    for the small ones. No cluster will cross the border of an `enclosing` one. `asked` is each graph's count,
    and the components of `seated` nodes are never set aside.
    """
    graph, options, how = stage.graph, stage.settings.options, stage.settings.small_components
    pinned = kept_nodes(graph, options.keep)[stage.ordered.order] if options.keep else np.zeros(len(piece), bool)
    owner = _find_owners(piece, graph.node_graph)
    least: Floats = np.ones(len(owner))
    group = enclosing.partition.cluster if enclosing else _split_by_type(piece, stage.types)
    if options.keep or group is not piece:
        least = sum_by(_find_owners(group, piece), np.maximum(sum_by(group, pinned, 0), 1), len(owner))

    quota, spare = quotas(piece, graph.node_graph, asked, stage.settings.ratio), None
    most = asked if is_exact else sum_by(owner, quota, graph.graph_count)
    if how != "keep" and len(piece) and stage.ordered.component[-1] >= np.count_nonzero(graph.sizes):
        must_stay = pinned if enclosing is None or enclosing.spare is None else pinned | ~enclosing.spare
        spare, slots = _set_aside(stage, asked, must_stay if seated is None else must_stay | seated, how == "merge")
        earns = count_by(piece[~spare], len(owner)) > 0
        quota = np.ones(len(owner), np.int64)
        if earns.any():
            quota[earns] = quotas((earns.cumsum() - 1)[piece[~spare]], graph.node_graph[~spare], slots, None)
        most = slots + count_by(owner[~earns], graph.graph_count)
    quota = _trim_quotas(np.maximum(quota, least), least, owner, most)
    limits = float(options.min_size or 0), float(options.max_size or np.inf)
    return Constraints(piece, quota, group, stage.mass, pinned, *limits), spare


def pin_favourites(constraints: Constraints, best_first: Index) -> Mask:
    """The pinned nodes, joined by the best ones until they hold half of each piece's clusters."""
    pinned, piece = constraints.pinned.copy(), constraints.piece
    free, room = best_first[~pinned[best_first]], (constraints.quota + 1) // 2 - constraints.piece_totals(pinned)
    pinned[free[running_totals(piece[free], np.ones(len(free))) <= room[piece[free]]]] = True
    return pinned


def _split_by_type(piece: Index, types: Index | None) -> Index:
    """The pieces themselves, unless one holds several types."""
    group = None if types is None else combine_codes(piece, types)
    return piece if group is None or group.max(initial=0) == piece.max(initial=0) else group


def _find_owners(part: Index, whole: Index) -> Index:
    """For each part, the whole that its nodes are in."""
    owner = np.zeros(part.max(initial=-1) + 1, np.int32)
    owner[part] = whole
    return owner


def _set_aside(stage: Stage, asked: Index, must_stay: Mask, are_merged: bool) -> tuple[Mask, Index]:
    """The nodes of the components whose share is under one cluster, and the clusters that the rest of a graph gets.

    The largest of those components stay all the same if the others could not fill those clusters.
    """
    graph, component = stage.graph, stage.ordered.component
    size, owner = count_by(component), _find_owners(component, graph.node_graph)

    def per_graph(values: np.ndarray) -> Floats:
        return sum_by(owner, values, graph.graph_count)

    earns = size * asked[owner] >= graph.sizes[owner]
    slots = asked - are_merged * (per_graph(~earns) > 0)
    earns[component[must_stay]] = True
    rest = np.flatnonzero(~earns)[np.argsort(-size[~earns], kind="stable")]
    fills = np.where(per_graph(earns)[owner[rest]] > 0, size[rest], 1)  # where none earns one, each gets just one
    earns[rest] = running_totals(owner[rest], fills) - fills < (slots - per_graph(size * earns))[owner[rest]]
    return ~earns[component], asked - are_merged * (per_graph(~earns) > 0)


def _trim_quotas(quota: Floats, least: Floats, owner: Index, most: np.ndarray) -> Index:
    """Takes what a graph's pieces have beyond `most` from those that can best spare it."""
    slack, excess = quota - least, sum_by(owner, quota, len(most)) - most
    order = np.argsort(-slack, kind="stable")
    earlier = running_totals(owner[order], slack[order]) - slack[order]
    quota[order] -= np.clip(excess[owner[order]] - earlier, 0, slack[order])
    return quota.astype(np.int64)

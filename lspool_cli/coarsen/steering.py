"""Turns the size and the steering options into one level's constraints."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective
from lspool_cli.coarsen.preparing import kept_nodes
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, Mask, best_in_groups, count_by, find_owners, running_totals, sum_by
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.columns import number_pairs
from lspool_cli.graph.quotas import share_quotas

MERGED_SHARE = 0.5  # of a cluster, that earns a component its own; otherwise one could make `other` the largest


class Plan(NamedTuple):
    """One level's clusters, for the nodes in the engine's order."""

    partition: Partition
    constraints: Constraints
    spare: Mask | None  # the nodes of components that are too small to earn a cluster; each is still one of its own
    objective: Objective | None = None  # whose costs give the nodes' scores, if the signals' energy does not
    names: pl.Series | None = None  # of the clusters, with null for one that is named after its centre


def constrain(
    stage: Stage,
    asked: Index,
    piece: Index,
    is_exact: bool,
    enclosing: Plan | None = None,
    seated: Mask | None = None,
    later: int = 0,
) -> tuple[Constraints, Mask | None]:
    """The constraints, and the nodes that --small-components sets aside.

    Each piece gets its share of the clusters, and at least one. If the count `is_exact`, large pieces give up clusters
    for the small ones. No cluster will cross the border of an `enclosing` one. `asked` is each graph's count,
    and the components of `seated` nodes are never set aside.
    The bounds are those of the stage's level, or of a `later` one.
    """
    graph, options, how = stage.graph, stage.options, stage.settings.small_components
    pinned, slots, spare = pin_kept_nodes(stage), asked, None
    unit = stage.ordered.component if stage.types is None else number_pairs(stage.ordered.component, piece)
    if how != "keep" and len(piece) and unit.max() >= np.count_nonzero(graph.sizes):
        must_stay = pinned if enclosing is None or enclosing.spare is None else pinned | ~enclosing.spare
        spare, slots = _set_aside(stage, unit, asked, must_stay if seated is None else must_stay | seated)
        piece = _split_by(piece, spare)

    owner, group = find_owners(piece, graph.node_graph), _split_by(piece, stage.types)
    group = _split_by(enclosing.partition.cluster, spare) if enclosing else group
    least: Floats = np.ones(len(owner))
    if options.keep or group is not piece:
        least = sum_by(find_owners(group, piece), np.maximum(sum_by(group, pinned, 0), 1), len(owner))
    if spare is None:
        quota = share_quotas(count_by(piece), owner, asked, stage.settings.ratio)
        most = asked if is_exact else sum_by(owner, quota, graph.graph_count)
    else:
        size, quota = count_by(piece[~spare], len(owner)), np.ones(len(owner), np.int64)
        earns = size > 0
        quota[earns] = share_quotas(size[earns], owner[earns], slots)
        most = slots + sum_by(owner, least * ~earns, graph.graph_count)
    quota = _trim_quotas(np.maximum(quota, least), least, owner, most)
    bounds = stage.settings.bounds(stage.number + later)
    if np.isfinite(bounds.most):  # a piece that needs more clusters takes them from the others
        needed = np.ceil(sum_by(piece, np.minimum(stage.mass, bounds.most), len(owner)) / bounds.most)
        least, most = np.maximum(least, needed), sum_by(owner, quota, graph.graph_count)
        quota = _trim_quotas(np.maximum(quota, least), least, owner, most)
    return Constraints(piece, quota, group, stage.mass, pinned, *bounds), spare


def leave_free(stage: Stage) -> Constraints:
    """Constraints that ask for no count, and only keep the components and the nodes of --keep apart."""
    component = stage.ordered.component
    return Constraints(
        component, np.ones(component.max(initial=-1) + 1, np.int64), component, stage.mass, pin_kept_nodes(stage)
    )


def pin_kept_nodes(stage: Stage) -> Mask:
    """The nodes of --keep, in the engine's order."""
    keep = stage.options.keep
    return kept_nodes(stage.graph, keep)[stage.ordered.order] if keep else np.zeros(stage.graph.node_count, bool)


def pin_favourites(constraints: Constraints, best_first: Index) -> Mask:
    """The pinned nodes, joined by the best ones until they hold half of each piece's clusters."""
    pinned, piece = constraints.pinned.copy(), constraints.piece
    free, room = best_first[~pinned[best_first]], (constraints.quota + 1) // 2 - constraints.piece_totals(pinned)
    pinned[free[running_totals(piece[free], np.ones(len(free))) <= room[piece[free]]]] = True
    return pinned


def _split_by(part: Index, values: Index | Mask | None) -> Index:
    """The parts cut up wherever their values differ, or the very same array if that cuts none."""
    if values is None or np.array_equal(find_owners(part, values.astype(np.int32, copy=False)).take(part), values):
        return part
    return number_pairs(part, values)


def _set_aside(stage: Stage, unit: Index, asked: Index, must_stay: Mask) -> tuple[Mask, Index]:
    """The nodes of the units that are too small to earn a cluster, and the clusters that the rest of a graph gets.

    A unit is a component, or its piece of one type. The largest small units stay all the same if the others could
    not fill those clusters.
    """
    graph, kinds, are_merged = stage.graph, stage.kinds, stage.settings.small_components == "merge"
    size, owner, kind_owner = count_by(unit), find_owners(unit, graph.node_graph), find_owners(kinds, graph.node_graph)

    def per_graph(values: np.ndarray) -> Floats:
        return sum_by(owner, values, graph.graph_count)

    def count_kinds(units: Mask) -> Index:
        return count_by(kind_owner[count_by(kinds[units.take(unit)], len(kind_owner)) > 0], graph.graph_count)

    def count_slots(earns: Mask) -> Index:
        return asked - count_kinds(~earns) if are_merged else asked

    stays = count_by(unit[must_stay], len(size)) > 0
    if stage.types is not None:  # no type is dropped whole, and a type that is all in one unit needs no `other`
        largest = unit[best_in_groups(kinds, size.take(unit))].take(kinds)
        is_spread = count_by(kinds[unit != largest], len(kind_owner)) > 0
        stays[largest[~is_spread[kinds]] if are_merged else largest] = True
    is_linked = count_by(stage.ordered.component).take(find_owners(unit, stage.ordered.component)) > 1
    least = MERGED_SHARE if are_merged and not stage.settings.is_natural else 1
    earns = stays | (is_linked & (size * asked[owner] >= least * per_graph(size * is_linked)[owner]))
    order = np.lexsort((-size, ~stays))
    while True:  # each `other` takes the place of a unit
        rank = np.zeros(len(size))
        rank[order] = running_totals(owner[order], earns[order].astype(np.float64))
        if not (is_out := earns & ~stays & (rank > count_slots(earns)[owner])).any():
            break
        earns &= ~is_out

    slots, before = count_slots(earns), None
    while before is None or (slots != before).any():
        rest = order[~earns[order]]
        fills = np.where(per_graph(earns)[owner[rest]] > 0, size[rest], 1)  # where none earns one, each gets just one
        earns[rest] = running_totals(owner[rest], fills) - fills < (slots - per_graph(size * earns))[owner[rest]]
        slots, before = count_slots(earns), slots
    if not stage.settings.purpose.connects:  # it needs no `other`
        earns |= (slots < np.maximum(count_kinds(earns), 1))[owner]
    return ~earns[unit], count_slots(earns)


def _trim_quotas(quota: Floats, least: Floats, owner: Index, most: np.ndarray) -> Index:
    """Takes what a graph's pieces have beyond `most` from those that can best spare it."""
    slack, excess = quota - least, sum_by(owner, quota, len(most)) - most
    order = np.argsort(-slack, kind="stable")
    earlier = running_totals(owner[order], slack[order]) - slack[order]
    quota[order] -= np.clip(excess[owner[order]] - earlier, 0, slack[order])
    return quota.astype(np.int64)

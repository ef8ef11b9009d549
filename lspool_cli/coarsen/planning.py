"""Chooses the clusters for a purpose: at a count, at the natural size, nested, or as an update of earlier ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import find_parts
from lspool_cli.cluster.bounds import restore_bounds
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import separating_codes
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, constrain, leave_free, pin_favourites, pin_kept_nodes
from lspool_cli.core.arrays import Index, Mask, best_in_groups, count_by, find_owners, rank_highest_first, sum_by
from lspool_cli.graph.assignment import Partition, choose_centres, number_clusters
from lspool_cli.graph.columns import codes, combine_codes, gather_or_null, number_pairs
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import OTHER, node_types
from lspool_cli.nn.lspool import Scores

# Levels of a graph up to this size are made from the top down. In a larger one, the finest level comes first, because
# that passes over the large graph only once.
NESTED_ARCS = 1_000_000
NATURAL_COUNT = 100  # under --nodes auto, a component is small if it would earn no cluster at this count


def plan_levels(stage: Stage, purpose: Purpose, scores: Scores | None) -> list[Plan]:
    """The plan of this level, and of the later ones if they are made together with it.

    With a model's `scores`, its best nodes are among the centres.
    """
    graph, order = stage.graph, stage.ordered.order
    separating = separating_codes(graph, stage.options)
    separating = None if separating is None else separating.take(order)
    piece = purpose.find_pieces(combine_codes(separating, None if purpose.shares_count else stage.types))
    if stage.number not in stage.given or not graph.node_count:
        return _plan_afresh(stage, purpose, piece, scores)
    if purpose.updates:
        return [_plan_update(stage, purpose, piece)]
    return [
        _inherit_names(graph, stage.given[stage.number].gather(order), _plan_afresh(stage, purpose, piece, scores)[0])
    ]


def _plan_afresh(stage: Stage, purpose: Purpose, piece: Index, scores: Scores | None) -> list[Plan]:
    graph, settings = stage.graph, stage.settings
    if settings.is_natural:
        constraints, spare = constrain(stage, np.minimum(graph.sizes, NATURAL_COUNT), piece, False)
        constraints = replace(constraints, quota=np.ones_like(constraints.quota))
        return [_plan_within_bounds(purpose, purpose.find_natural_clusters, constraints, spare, has_count=False)]
    counts, can_nest = settings.nodes[stage.number :], purpose.is_overview and scores is None and not stage.given
    if can_nest and len(counts) > 1 and stage.ordered.adjacency.arc_count <= NESTED_ARCS:
        plans = _plan_nested(stage, replace(purpose, share_of_work=1 / len(counts)), piece, counts)
        if all(plan.constraints.bounds_hold_for(plan.partition) for plan in plans):
            return plans  # otherwise the finest level goes first
    constraints, spare = constrain(stage, stage.keep.counts(graph.sizes), piece, not purpose.connects)
    if scores is not None:
        favourites = stage.ordered.place[rank_highest_first(scores.raw)]
        constraints = replace(constraints, pinned=pin_favourites(constraints, favourites))
    return [_plan_within_bounds(purpose, purpose.find_clusters, constraints, spare, has_count=True)]


def _plan_within_bounds(
    purpose: Purpose,
    find: Callable[[Constraints], Clusters],
    constraints: Constraints,
    spare: Mask | None,
    has_count: bool,
) -> Plan:
    """Finds clusters without the bounds, and restores those if it must.

    Where nodes merge without being linked, only the purpose knows which are alike, so it first tries again itself.
    """
    partition, objective = find(constraints.without_bounds())
    if not (purpose.connects or constraints.bounds_hold_for(partition)):
        partition, objective = find(constraints)
    return Plan(_restore(purpose, constraints, partition, has_count), constraints, spare, objective)


def _restore(purpose: Purpose, constraints: Constraints, found: Partition, has_count: bool) -> Partition:
    """`found` itself if it will do, or else clusters within the bounds, which keep its centres where they can."""
    is_exact = purpose.connects or not has_count or len(found.centres) == constraints.quota.sum()
    if not constraints.are_bounded or (is_exact and constraints.bounds_hold_for(found)):
        return found
    worth = purpose.describe_worth(constraints, found, has_count)
    cluster = restore_bounds(worth, constraints, found, has_count, purpose.problem.seed).cluster
    rank = purpose.problem.degree.astype(np.float64)
    rank[found.centres] += rank.max(initial=0)
    return choose_centres(cluster, rank, constraints.pinned)


def _plan_nested(stage: Stage, purpose: Purpose, piece: Index, counts: Sequence[int]) -> list[Plan]:
    """A level for each count, from the finest. Each is made inside the clusters of the next."""
    plans = list[Plan]()
    for later, count in reversed(list(enumerate(counts))):
        asked, enclosing = np.minimum(stage.graph.sizes, min(count, 2**31)), plans[0] if plans else None
        constraints, spare = constrain(stage, asked, piece, not purpose.connects, enclosing, later=later)
        plans.insert(0, _plan_within_bounds(purpose, purpose.find_clusters, constraints, spare, has_count=True))
    return plans


def carry_plan(plan: Plan, before: Stage, level: Level, after: Stage) -> Plan:
    """A later level's plan for the nodes of `before`, as a plan for their clusters in `level`, which `after` pools."""
    assert level.assignment.centres is not None
    centres = before.ordered.place[level.assignment.centres[after.ordered.order]]
    keys = plan.partition.cluster[centres] + (after.graph.node_graph.astype(np.int64) << 32)
    partition = number_clusters(np.unique(keys, return_inverse=True)[1])
    return Plan(partition, leave_free(after), None if plan.spare is None else plan.spare[centres])


def _plan_update(stage: Stage, purpose: Purpose, piece: Index) -> Plan:
    """For --start-from: the earlier clusters keep their names and most members, and merge or split to reach a count.

    An earlier cluster lives on in its anchor: the strongest node of the strongest part that is left of it.
    """
    graph, options, asked = stage.graph, stage.options, stage.keep.counts(stage.graph.sizes)
    earlier, others = stage.given[stage.number], name_others(graph)
    if stage.number or not (graph.names == others).any():  # what was set aside is no cluster to keep
        earlier = earlier.set(earlier.eq_missing(others), None)
    earlier = earlier.gather(stage.ordered.order)
    is_known = earlier.is_not_null().to_numpy()
    label = number_pairs(graph.node_graph, np.where(is_known, codes(earlier), len(piece) + 1 + np.arange(len(piece))))
    part = number_pairs(piece, label)
    part = find_parts(stage.ordered.adjacency, part).part if purpose.connects else part
    strength = sum_by(part, stage.degree, 0)[part]
    main_part = part[best_in_groups(label, strength)]
    kept = pin_kept_nodes(stage)
    anchor = best_in_groups(part, np.where(kept, np.inf, stage.degree))[main_part][label]
    is_anchor = is_known & (anchor == np.arange(len(piece)))

    # Without a size, every earlier cluster stays. With one, a graph that has too many lets any of them merge.
    is_sized = bool(options.nodes or options.ratio)
    asked = asked if is_sized else np.maximum(asked, count_by(graph.node_graph[is_anchor], graph.graph_count))
    constraints, spare = constrain(stage, asked, piece, True, seated=None if is_sized else is_anchor)
    pinned = kept | (is_anchor if spare is None else is_anchor & ~spare)
    quota = np.maximum(constraints.piece_totals(pinned), 1).astype(np.int64)
    if is_sized:
        owner = find_owners(constraints.piece, graph.node_graph)
        has_too_many = (sum_by(owner, quota - constraints.quota, 0) > 0)[owner]
        quota = np.where(has_too_many, constraints.quota, quota)
        pinned = np.where(has_too_many[constraints.piece], kept, pinned)
    start = _set_apart(number_clusters(number_pairs(constraints.group, part)), kept & ~is_anchor)
    found = purpose.update_clusters(
        replace(constraints, least_mass=0.0, quota=quota, pinned=pinned), start, np.where(is_known, anchor, -1)
    )

    plan = Plan(found, constraints, spare)
    if len(found.centres) < constraints.quota.sum():
        inside, spare = constrain(stage, asked, piece, True, enclosing=plan)
        partition, objective = purpose.find_clusters(inside.without_bounds())
        plan = Plan(partition, inside, spare, objective)
    counted = constraints if is_sized else replace(constraints, quota=constraints.contract(plan.partition).piece_sizes)
    if (restored := _restore(purpose, counted, plan.partition, has_count=True)) is not plan.partition:
        return _inherit_names(graph, earlier, plan._replace(partition=restored))  # the anchors may have moved
    heir = best_in_groups(plan.partition.cluster, np.where(is_anchor, strength, -1.0))
    return plan._replace(names=gather_or_null(earlier, np.where(is_anchor[heir], heir, -1)))


def _inherit_names(graph: Graph, earlier: pl.Series, plan: Plan) -> Plan:
    """For --start-from: a cluster takes an earlier one's name if each holds the most of the other's members."""
    cluster, label = plan.partition.cluster, number_pairs(graph.node_graph, codes(earlier))
    cell = number_pairs(cluster, label)
    shared = np.where(earlier.is_null().to_numpy(), -1, count_by(cell)[cell])
    heir = best_in_groups(cluster, shared)
    is_mutual = cell[best_in_groups(label, shared)[label[heir]]] == cell[heir]
    return plan._replace(names=gather_or_null(earlier, np.where(is_mutual, heir, -1)))


def _set_apart(parts: Partition, alone: Mask) -> Partition:
    return number_clusters(np.where(alone, len(parts.centres) + np.arange(len(alone)), parts.cluster))


def name_others(graph: Graph) -> pl.Series:
    """For each node, the name of the cluster that holds it if it is set aside, such as `other` or `other movie`."""
    types = node_types(graph)
    return pl.repeat(OTHER, graph.node_count, eager=True) if types is None else f"{OTHER} " + types

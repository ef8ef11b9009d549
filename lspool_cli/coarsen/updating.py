"""--start-from: updates an earlier run's clusters, which keep their names and most of their members."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import find_parts
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.coarsen.planning import fill_quotas
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, constrain
from lspool_cli.core.arrays import Index, Mask, best_in_groups, count_by, find_owners, sum_by
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.graph.columns import codes, gather_or_null, number_pairs
from lspool_cli.purposes.base import Purpose


def plan_update(stage: Stage, purpose: Purpose, piece: Index, earlier: pl.Series) -> Plan:
    """`earlier` names each node's earlier cluster, in the engine's order. To reach a count, clusters merge or split.

    An earlier cluster lives on in its anchor: the strongest node of the strongest part that is left of it.
    """
    graph, options, asked = stage.graph, stage.settings.options, stage.keep.counts(stage.graph.sizes)
    is_known = earlier.is_not_null().to_numpy()
    label = number_pairs(graph.node_graph, np.where(is_known, codes(earlier), len(piece) + 1 + np.arange(len(piece))))
    part = number_pairs(piece, label)
    part = find_parts(stage.ordered.adjacency, part).part if purpose.connects else part
    strength = sum_by(part, stage.degree, 0)[part]
    main_part = part[best_in_groups(label, strength)]
    kept = constrain(stage, asked, piece, False)[0].pinned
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
        quota, pinned = (
            np.where(has_too_many, constraints.quota, quota),
            np.where(has_too_many[constraints.piece], kept, pinned),
        )
    start = _loosen(number_clusters(number_pairs(constraints.group, part)), constraints, kept & ~is_anchor)
    found = purpose.update_clusters(
        replace(constraints, quota=quota, pinned=pinned), start, np.where(is_known, anchor, -1)
    )

    plan = Plan(found, constraints, spare)
    if len(found.centres) < constraints.quota.sum():
        plan = fill_quotas(purpose, *constrain(stage, asked, piece, True, enclosing=plan))
    heir = best_in_groups(plan.partition.cluster, np.where(is_anchor, strength, -1.0))
    return plan._replace(names=gather_or_null(earlier, np.where(is_anchor[heir], heir, -1)))


def _loosen(parts: Partition, constraints: Constraints, alone: Mask) -> Partition:
    """Sets apart the marked nodes, and all those of a part that is too large."""
    alone = alone | (parts.sum(constraints.mass) > constraints.most_mass)[parts.cluster]
    return number_clusters(np.where(alone, len(parts.centres) + np.arange(len(alone)), parts.cluster))

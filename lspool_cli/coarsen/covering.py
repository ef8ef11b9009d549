"""One level of `lspool-cover` without trained weights: sets a purpose to work, and makes a level of its clusters."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import separating_codes
from lspool_cli.coarsen.scoring import score_affinities
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, constrain, pin_favourites
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.roles import SIZE
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.score import Scores
from lspool_cli.local_sets.select import best_first
from lspool_cli.multilevel.constraints import choose_centres
from lspool_cli.multilevel.packing import pack_clusters
from lspool_cli.multilevel.rounds import choose_partners
from lspool_cli.purposes import load_purpose
from lspool_cli.purposes.base import Purpose
from lspool_cli.spectral.energy import measure_affinities

OTHER = "other"
Kind = TypeVar("Kind", bound=Purpose)


def start_purpose(stage: Stage, kind: type[Kind]) -> Kind:
    return kind(
        ordered=stage.ordered,
        degree=stage.degree,
        get_spectrum=lambda: stage.spectrum.result(),
        feature_names=stage.settings.options.features,
        likeness=stage.likeness if kind.connects else None,
        cost=stage.graph.edge_data[stage.rules.costs[0]].to_numpy() if stage.rules.costs else None,
        mass_is_count=True,
        effort=stage.effort,
        seed=stage.settings.seed,
        progress=stage.progress,
    )


def cover_stage(stage: Stage, name: str, scores: Scores | None = None) -> Level:
    """The level for the purpose of this name. With a model's `scores`, its best nodes are among the centres."""
    purpose, order = start_purpose(stage, load_purpose(name)), stage.ordered.order
    if purpose.connects and stage.wants_spectral_weight:
        _ = stage.spectrum  # starts on an idle core
    separating = separating_codes(stage.graph, stage.settings.options)
    piece = purpose.find_pieces(None if separating is None else separating.take(order).astype(np.int32))
    constraints, spare = constrain(stage, stage.keep, piece, not purpose.connects)
    if scores is not None:
        constraints = replace(
            constraints, pinned=pin_favourites(constraints, stage.ordered.place[best_first(scores.raw)])
        )
    partition, objective = purpose.find_clusters(constraints)
    if purpose.connects:
        partition = pack_clusters(stage.ordered.adjacency, constraints, partition)
    if scores is None and stage.settings.extras.scores:
        affinity = (
            choose_partners(objective, constraints)[1] if objective else measure_affinities(stage.spectrum.result())
        )
        scores = score_affinities(affinity.take(stage.ordered.place), stage.graph)
    return make_level(stage, purpose, Plan(partition, spare), constraints.pinned, scores)


def restore_order(stage: Stage, purpose: Purpose, found: Partition, pinned: np.ndarray) -> Partition:
    """The clusters for the graph's own node numbers, each around the node that it is to be named after."""
    place = stage.ordered.place
    if purpose.names_by_degree:
        rank = stage.degree.take(place) if stage.strength is None else stage.strength
    else:
        rank = np.zeros(len(place))
        rank[stage.ordered.order.take(found.centres)] = 1
    return choose_centres(found.cluster.take(place), rank, pinned.take(place))


def make_level(stage: Stage, purpose: Purpose, plan: Plan, pinned: np.ndarray, scores: Scores | None) -> Level:
    """The components that were set aside become one node called `other`, or are dropped."""
    partition, connected = (
        restore_order(stage, purpose, plan.partition, pinned),
        plan.partition if purpose.connects else None,
    )
    if plan.spare is None or not plan.spare.any():
        return stage.contract(partition, scores, connected)
    graph, options, spare = stage.graph, stage.settings.options, plan.spare.take(stage.ordered.place)
    first = np.zeros(graph.graph_count, np.int32)
    first[graph.node_graph[spare][::-1]] = np.flatnonzero(spare)[::-1]
    merged = Partition.of(np.where(spare, first[graph.node_graph], partition.centres[partition.cluster]))
    level, is_other = replace(stage.contract(merged, scores, connected), components=None), spare[merged.centres]
    if stage.settings.small_components == "drop":
        shares, centres = level.assignment.shares[:, ~is_other], merged.centres[~is_other]
        return replace(
            level, graph=level.graph.with_nodes(~is_other), assignment=Assignment.of_shares(shares, centres, spare)
        )
    if options.max_size and (size := level.graph.node_data[SIZE].to_numpy()[is_other].max()) > options.max_size:
        raise LspoolError(f"the small components hold {size:,} nodes, past --max-size; use --small-components drop")
    return level.rename(pl.Series([None, OTHER]).gather(is_other.astype(np.int32)))

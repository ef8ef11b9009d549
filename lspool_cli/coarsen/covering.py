"""One level of `lspool-cover` without trained weights: sets a purpose to work, and makes a level of its clusters."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from lspool_cli.cluster.energy import measure_affinities
from lspool_cli.cluster.engine import choose_partners
from lspool_cli.coarsen import planning
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.preparing import EARLIER, HINT, separating_codes
from lspool_cli.coarsen.scoring import score_affinities
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan, constrain
from lspool_cli.coarsen.updating import plan_update
from lspool_cli.core.arrays import rank_highest_first
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Assignment, Partition, choose_centres, number_clusters
from lspool_cli.graph.columns import Columns, combine_codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import OTHER, SIZE, node_types
from lspool_cli.nn.lspool import Scores
from lspool_cli.options.purposes import OVERVIEWS
from lspool_cli.purposes import load_purpose
from lspool_cli.purposes.base import Purpose

PLANNED, SPARE = (
    f"{HINT}planned ",
    f"{HINT}spare ",
)  # with a level's number: the clusters that a finer level chose for it
Kind = TypeVar("Kind", bound=Purpose)


def start_purpose(stage: Stage, kind: type[Kind]) -> Kind:
    keeps_signals = stage.wants_spectral_weight or stage.settings.extras.scores  # otherwise the first round frees them
    return kind(
        ordered=stage.ordered,
        degree=stage.degree,
        get_spectrum=(lambda: stage.spectrum.result()) if keeps_signals else stage.estimate_spectrum,
        feature_names=stage.settings.options.features,
        likeness=stage.likeness if kind.connects else None,
        cost=stage.graph.edge_data[stage.rules.costs[0]].to_numpy() if stage.rules.costs else None,
        mass_is_count=not stage.settings.options.node_weight,
        effort=stage.effort,
        seed=stage.settings.seed,
        progress=stage.progress,
        types=stage.types,
    )


def cover_stage(stage: Stage, name: str, scores: Scores | None = None) -> Level:
    """The level for the purpose of this name. With a model's `scores`, its best nodes are among the centres."""
    purpose = start_purpose(stage, load_purpose(name))
    if purpose.connects and stage.wants_spectral_weight:
        _ = stage.spectrum  # starts on an idle core
    plan, *later = _plan_levels(stage, purpose, name in OVERVIEWS, scores)
    if scores is None and stage.settings.extras.scores:
        if plan.objective:
            affinity = choose_partners(plan.objective, plan.constraints)[1]
        else:
            affinity = measure_affinities(stage.spectrum.result())
        scores = score_affinities(affinity.take(stage.ordered.place), stage.graph)
    return replace(make_level(stage, purpose, plan, scores), hints=stage.hints | _write_plans(stage, later))


def _plan_levels(stage: Stage, purpose: Purpose, is_overview: bool, scores: Scores | None) -> list[Plan]:
    """The plan of this level, and of any later ones that are chosen along with it."""
    order, place = stage.ordered.order, stage.ordered.place
    separating = separating_codes(stage.graph, stage.settings.options)
    separating = None if separating is None else separating.take(order)
    piece = purpose.find_pieces(combine_codes(separating, None if purpose.shares_count else stage.types))
    if f"{PLANNED}{stage.number}" in stage.hints:
        cluster, spare = (stage.hints[f"{key}{stage.number}"].to_numpy()[order] for key in (PLANNED, SPARE))
        constraints = constrain(stage, stage.graph.sizes, piece, False)[0]
        return [
            Plan(
                number_clusters(
                    np.unique(cluster + (stage.graph.node_graph.astype(np.int64) << 32), return_inverse=True)[1]
                ),
                constraints,
                spare,
            )
        ]
    if (earlier := stage.hints.get(f"{EARLIER}{stage.number}")) is not None and len(order):
        others = _name_others(stage.graph)
        if stage.number or not (stage.graph.names == others).any():
            earlier = earlier.set(earlier.eq_missing(others), None)
        return [plan_update(stage, purpose, piece, earlier.gather(order))]
    if stage.settings.is_natural:
        return [planning.plan_natural_size(stage, purpose, piece)]
    if is_overview and scores is None and not stage.hints and planning.can_nest(stage):
        return planning.plan_hierarchy(stage, purpose, piece)
    return [
        planning.plan_count(stage, purpose, piece, None if scores is None else place[rank_highest_first(scores.raw)])
    ]


def _write_plans(stage: Stage, later: list[Plan]) -> Columns:
    hints, place = Columns(), stage.ordered.place
    for number, plan in enumerate(later, stage.number + 1):
        hints[f"{PLANNED}{number}"] = pl.Series(plan.partition.cluster.take(place))
        hints[f"{SPARE}{number}"] = pl.Series(np.zeros(len(place), bool) if plan.spare is None else plan.spare[place])
    return hints


def restore_order(stage: Stage, purpose: Purpose, plan: Plan) -> Partition:
    """The clusters for the graph's own node numbers, each around the node that it is to be named after."""
    place, found = stage.ordered.place, plan.partition
    cluster = found.cluster.take(place)
    if purpose.names_by_degree:
        rank = stage.degree.take(place) if stage.strength is None else stage.strength
    else:
        rank = np.zeros(len(place), np.float32)
        rank[stage.ordered.order.take(found.centres)] = 1
    if plan.names is not None:
        is_namesake = (plan.names.gather(cluster) == stage.graph.names).fill_null(False).to_numpy()
        rank = np.where(is_namesake, np.finfo(np.float64).max, rank.astype(np.float64))
    return choose_centres(cluster, rank, plan.constraints.pinned.take(place))


def make_level(stage: Stage, purpose: Purpose, plan: Plan, scores: Scores | None) -> Level:
    """The components that were set aside become one node for each type, or are dropped."""
    place, options = stage.ordered.place, stage.settings.options
    partition = restore_order(stage, purpose, plan)
    spare = None if plan.spare is None or not plan.spare.any() else plan.spare.take(place)
    if spare is not None:
        kinds = stage.kinds.take(place)
        first = np.zeros(kinds.max() + 1, np.int32)
        first[kinds[spare][::-1]] = np.flatnonzero(spare)[::-1]
        partition = Partition.of(np.where(spare, first[kinds], partition.centres[partition.cluster]))
    level = stage.contract(partition, scores, plan.partition if purpose.connects else None)
    names = None if plan.names is None else plan.names.gather(plan.partition.cluster[place[partition.centres]])
    if spare is None:
        return level if names is None else level.rename(names)

    is_other, level = spare[partition.centres], replace(level, components=None)
    if stage.settings.small_components == "drop":
        level = level if names is None else level.rename(names)
        assignment = Assignment.of_shares(level.assignment.shares[:, ~is_other], partition.centres[~is_other], spare)
        return replace(level, graph=level.graph.with_nodes(~is_other), assignment=assignment)
    if options.max_size and (size := level.graph.node_data[SIZE].to_numpy()[is_other].max()) > options.max_size:
        raise LspoolError(f"the small components hold {size:,} nodes, past --max-size; use --small-components drop")
    others = _name_others(level.graph).set(pl.Series(~is_other), None)
    return level.rename(others if names is None else others.fill_null(names))


def _name_others(graph: Graph) -> pl.Series:
    """For each node, the name of the cluster that holds it if it is set aside, such as `other` or `other movie`."""
    types = node_types(graph)
    return pl.repeat(OTHER, graph.node_count, eager=True) if types is None else f"{OTHER} " + types

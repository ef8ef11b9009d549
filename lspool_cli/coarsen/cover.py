"""`lspool-cover`: sets a purpose to work, and makes a level of each of its plans."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from lspool_cli.cluster.energy import measure_affinities
from lspool_cli.cluster.engine import choose_partners
from lspool_cli.cluster.purposes.base import Purpose
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.planning import carry_plan, name_others, plan_levels
from lspool_cli.coarsen.stage import Stage
from lspool_cli.coarsen.steering import Plan
from lspool_cli.core.arrays import Floats, divide, reduce_runs
from lspool_cli.core.threads import in_background
from lspool_cli.graph.assignment import Assignment, Partition, choose_centres
from lspool_cli.graph.columns import codes
from lspool_cli.graph.sums import weighted_degrees
from lspool_cli.nn.lspool import Scores, scores_of
from lspool_cli.nn.ops import NUMPY

# Untrained weights for the score in `nn.lspool`. Its term for edges weighs the affinity; its terms for features are 0.
W3, W = -1.0, np.array([1.5], np.float32)


def cover_levels(stage: Stage, guide: Stage | None = None) -> Iterator[Level]:
    """One level after another, for as long as they are wanted.

    With a `guide`, which has the same graph under other weights, the clusters are those of the guide.
    """
    plans = list[Plan]()
    while True:
        purpose = start_purpose(stage)
        planner = start_purpose(guide) if guide else purpose
        plan, *plans = plans or plan_levels(guide or stage, planner, None)
        yield (level := make_level(stage, purpose, plan, None if guide else _score_plan(stage, purpose, plan)))
        before, stage = stage, stage.advance(level)
        guide = guide and guide.advance(make_level(guide, planner, plan, None))
        plans = [carry_plan(later, before, level, stage) for later in plans]
        del before, purpose, planner, plan  # they hold the finer level's arrays


def start_purpose(stage: Stage) -> Purpose:
    """The spectrum, if it will be needed, starts on an idle core. It is kept only if more than merges need it."""
    kind, get_spectrum = stage.settings.purpose, stage.estimate_spectrum
    if kind.connects and stage.wants_spectral_weight:
        return kind(stage, in_background(get_spectrum, stage.ordered.adjacency.arc_count).result, stage.progress)
    return kind(stage, cache(get_spectrum) if stage.settings.extras.scores else get_spectrum, stage.progress)


def _score_plan(stage: Stage, purpose: Purpose, plan: Plan) -> Scores | None:
    if not stage.settings.extras.scores:
        return None
    if plan.objective:
        return score_affinities(choose_partners(plan.objective, plan.constraints)[1], stage)
    return score_affinities(measure_affinities(purpose.get_spectrum()), stage)


def restore_order(stage: Stage, purpose: Purpose, plan: Plan) -> Partition:
    """The clusters for the graph's own node numbers, each around the node that it is to be named after."""
    place, found = stage.ordered.place, plan.partition
    cluster = found.cluster.take(place)
    if purpose.names_by_degree:
        rank = stage.degree.take(place) if stage.centre_rank is None else stage.centre_rank
    else:
        rank = np.zeros(len(place), np.float32)
        rank[stage.ordered.order.take(found.centres)] = 1
    if plan.names is not None:
        is_namesake = (plan.names.gather(cluster) == stage.graph.names).fill_null(False).to_numpy()
        rank = np.where(is_namesake, np.finfo(np.float64).max, rank.astype(np.float64))
    return choose_centres(cluster, rank, plan.constraints.pinned.take(place))


def make_level(stage: Stage, purpose: Purpose, plan: Plan, scores: Scores | None) -> Level:
    """The components that were set aside become one node for each type, or are dropped."""
    place = stage.ordered.place
    partition = restore_order(stage, purpose, plan)
    spare = None if plan.spare is None or not plan.spare.any() else plan.spare.take(place)
    if spare is not None:
        kinds = stage.kinds.take(place)
        first = np.zeros(kinds.max() + 1, np.int32)
        first[kinds[spare][::-1]] = np.flatnonzero(spare)[::-1]
        partition = Partition.of(np.where(spare, first[kinds], partition.centres[partition.cluster]))
    level = stage.contract(partition, scores, plan.partition if purpose.connects else None, purpose.get_spectrum)
    names = None if plan.names is None else plan.names.gather(plan.partition.cluster[place[partition.centres]])
    if spare is None:
        return level if names is None else level.rename(names)

    is_other, level = spare[partition.centres], replace(level, components=None)
    if stage.settings.small_components == "drop":
        level = level if names is None else level.rename(names)
        assignment = Assignment.of_shares(level.assignment.shares[:, ~is_other], partition.centres[~is_other], spare)
        return replace(level, graph=level.graph.with_nodes(~is_other), assignment=assignment)
    others = name_others(level.graph).set(pl.Series(~is_other), None)
    return level.rename(others if names is None else others.fill_null(names))


def contract_groups(stage: Stage) -> Level:
    """One coarse node for each group of --group-by or --partition, named after it. A node without one stays alone."""
    graph, group = stage.graph, stage.given[0]
    alone = group.is_null().to_numpy()
    key = np.where(alone, -1 - np.arange(graph.node_count), graph.node_graph * np.int64(len(group) + 1) + codes(group))
    partition = choose_centres(np.unique(key, return_inverse=True)[1], weighted_degrees(graph))
    return stage.contract(partition).rename(group.gather(partition.centres))


def score_affinities(affinity: Floats, stage: Stage) -> Scores:
    """Scores without trained weights, by which a node scores low if it is cheap to merge.

    The one input is the logarithm of the engine's `affinity`, standardised within each graph and compressed.
    """
    graph, affinity = stage.graph, affinity.take(stage.ordered.place)
    is_linked = affinity > 0

    def spread_means(values: Floats) -> Floats:
        total, count = (
            reduce_runs(np.add, each.astype(np.float64), graph.node_offsets) for each in (values, is_linked)
        )
        return np.repeat(divide(total, count).astype(np.float32), graph.sizes)

    logs = np.log(affinity, out=np.zeros_like(affinity), where=is_linked)
    centred = (logs - spread_means(logs)) * is_linked
    terms = np.zeros((3, len(affinity)), np.float32).T
    terms[:, 2] = W3 * np.arcsinh(centred / (np.sqrt(spread_means(centred**2)) + 1e-3)) + 0.0  # no −0.0
    return scores_of(NUMPY, terms[:, 2:], W)._replace(terms=terms)

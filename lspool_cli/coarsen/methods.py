"""Levels by a trained model, by LSPool as published, and by soft clusters. Each yields as many as are wanted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.cluster.adjacency import find_parts, list_arcs
from lspool_cli.cluster.energy import measure_affinities
from lspool_cli.cluster.problem import GroupOdds
from lspool_cli.coarsen import carry
from lspool_cli.coarsen.baselines import pool_by_baseline
from lspool_cli.coarsen.cover import cover_levels, make_level, score_affinities, start_purpose
from lspool_cli.coarsen.fitting import find_cost_in_weights
from lspool_cli.coarsen.level import Level
from lspool_cli.coarsen.planning import plan_levels
from lspool_cli.coarsen.preparing import separating_codes
from lspool_cli.coarsen.settings import NO_EXTRAS
from lspool_cli.coarsen.stage import Stage
from lspool_cli.core.arrays import Floats, Index, owners_of, reduce_runs
from lspool_cli.graph.assignment import Assignment, Partition, number_clusters
from lspool_cli.graph.columns import combine_codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr
from lspool_cli.nn.architectures import ARCHITECTURES, SoftArchitecture
from lspool_cli.nn.inference import local_set_scores, measure_ties, soft_level
from lspool_cli.nn.lspool import Pooled, Scores, pool_layer, pool_partition
from lspool_cli.nn.model import Model
from lspool_cli.nn.ops import NUMPY
from lspool_cli.nn.parts import Step
from lspool_cli.nn.soft import block_shares, check_size, prune_shares
from lspool_cli.nn.views import Topology

MIN_SHARE = 0.05  # smaller shares would link nearly every two clusters


def pool_by_method(stage: Stage) -> Iterator[Level]:
    """Any method but `lspool-cover` without weights."""
    method, model = stage.settings.method, stage.settings.model
    if method.is_baseline:
        return pool_by_baseline(stage)
    if model and stage.settings.uses_ties:
        return pool_by_ties(stage, model)
    if method.has_centres:
        return pool_by_scores(stage, model) if model else pool_local_sets(stage)
    return pool_by_shares(stage, model) if model else fit_soft_levels(stage)


def pool_local_sets(stage: Stage) -> Iterator[Level]:
    """LSPool without weights: the best-scoring nodes stay, and are linked where their local sets overlap."""
    while True:
        scores = score_affinities(measure_affinities(stage.estimate_spectrum(), stage.likeness), stage)
        nothing = np.zeros((stage.graph.node_count, 0))
        yield (
            level := _link_overlaps(
                stage, pool_layer(NUMPY, nothing, Topology.of(stage.graph), scores, stage.keep, False)
            )
        )
        stage = stage.advance(level)


def pool_by_ties(stage: Stage, model: Model) -> Iterator[Level]:
    """A model measures the edges, the engine makes the clusters, and the model's scores pick their centres."""
    assert model.card is not None
    graph = stage.graph
    weights = np.ones(graph.edge_count) if find_cost_in_weights(graph, stage.options) else graph.weights
    strength, scores, x, odds = measure_ties(model, graph, weights)
    stage = replace(stage, centre_rank=scores.raw)
    guide = replace(
        stage,
        graph=replace(graph, weight=strength.astype(np.float64)),
        settings=replace(stage.settings, extras=NO_EXTRAS),
        odds=None if odds is None else GroupOdds(odds, model.card.objective.price),
    )
    x = scores.score[:, None] * x
    for level in cover_levels(stage, guide):
        x = level.assignment.shares.T.astype(x.dtype) @ x
        yield _add_features(level.with_scores(scores), x)
        scores = Scores(*(values[level.assignment.centres] for values in scores))


def pool_by_scores(stage: Stage, model: Model) -> Iterator[Level]:
    """A model scores the nodes. They then make local sets, a cover of their own, or the clusters of a purpose."""
    before: Graph | Pooled = stage.graph
    while True:
        x, topology, scores = local_set_scores(model, stage.number, before)
        if stage.settings.method.squares:
            before = pool_layer(NUMPY, x, topology, scores, stage.keep, False)
            level = _link_overlaps(stage, before)
        elif stage.settings.purpose.follows_scores:
            before = pool_layer(NUMPY, x, topology, scores, stage.keep, True, _find_alike_pieces(stage))
            assert before.cluster is not None
            connected = number_clusters(before.cluster.take(stage.ordered.order))
            level = stage.contract(Partition(before.cluster, before.selection.centres), scores, connected)
        else:
            purpose = start_purpose(stage)
            level = make_level(stage, purpose, plan_levels(stage, purpose, scores)[0], scores)
            assert level.assignment.centres is not None
            partition = Partition(level.assignment.cluster, level.assignment.centres)
            before = pool_partition(NUMPY, x, topology, scores, partition)
        yield (level := _add_features(level, before.x))
        stage = stage.advance(level)


def _link_overlaps(stage: Stage, pooled: Pooled) -> Level:
    return stage.build_level(pooled.assignment(), carry.overlap_edges(pooled.topology.adjacency), pooled.scores)


def _find_alike_pieces(stage: Stage) -> Index | None:
    """The connected sets of nodes that neither --separate-by nor a type tells apart."""
    graph, types = stage.graph, None if stage.types is None else stage.types.take(stage.ordered.place)
    separating = combine_codes(separating_codes(graph, stage.options), types)
    if separating is None:
        return None
    return find_parts(list_arcs(graph.source, graph.target, graph.node_count, False), separating).part


def _add_features(level: Level, x: Floats) -> Level:
    return level.with_columns(
        {f"pool_x{n}": pl.Series(column) for n, column in enumerate(x.T.astype(np.float64, order="C"))}
    )


def pool_by_shares(stage: Stage, model: Model) -> Iterator[Level]:
    """A model's soft clusters. Its network goes on with all of them, and the level with those that are `used`."""
    before: Graph | Step = stage.graph
    used: Index = np.arange(stage.graph.node_count)
    while True:
        (s, before), owner = soft_level(model, stage.number, before)
        shares = block_shares(s[used], owner[used], stage.graph.graph_count)
        level, used = _make_soft_level(stage, shares, np.arange(stage.graph.graph_count + 1) * s.shape[1])
        yield (level := _add_features(level, before.x[used]))
        stage = stage.advance(level)


def fit_soft_levels(stage: Stage) -> Iterator[Level]:
    """Soft clusters without weights."""
    while True:
        yield (level := _make_soft_level(stage, *_fit_each_graph(stage))[0])
        stage = stage.advance(level)


def _fit_each_graph(stage: Stage) -> tuple[Csr, Index]:
    """The method fitted to each graph by itself: the shares, and where each graph's clusters start."""
    graph, counts = stage.graph, stage.keep.counts(stage.graph.sizes)
    check_size(int(graph.sizes.max()), int(counts.max()))
    from lspool_cli.nn.learning.fit import fit_shares

    architecture = ARCHITECTURES[stage.settings.method.name]
    assert isinstance(architecture, SoftArchitecture)
    alike = None if stage.likeness is None else stage.likeness[stage.ordered.place]
    signals, blocks = stage.estimate_spectrum().signals.values[stage.ordered.place], []
    for number, count in enumerate(counts.tolist()):
        nodes = slice(*graph.node_offsets[number : number + 2])
        x = signals[nodes] if alike is None else np.hstack([signals[nodes], alike[nodes]])
        topology = Topology.of(graph.subset(np.array([number])))
        share = lambda done, number=number: stage.progress((number + done) / len(counts))  # noqa: E731
        blocks.append(sparse.csr_array(fit_shares(architecture, x, topology, count, stage.seed, share)))
    return sparse.csr_array(sparse.block_diag(blocks, format="csr")), np.append([0], counts.cumsum())


def _make_soft_level(stage: Stage, exact: Csr, offsets: Index) -> tuple[Level, Index]:
    """The level of these shares, and the clusters that it keeps."""
    min_share = stage.options.min_share
    shares, used = prune_shares(exact, MIN_SHARE if min_share is None else min_share)
    assignment, owner = Assignment.of_shares(shares, None, np.zeros(shares.shape[0], bool)), owners_of(offsets)[used]
    names = pl.Series(used - offsets[owner]).cast(pl.String)
    edges = carry.shared_edges(stage.graph, shares, stage.rules)
    coarse = carry.coarse_graph(stage.graph, assignment, names, owner, edges, stage.rules, soft=True)
    values = exact.data.astype(np.float64)
    entropy = reduce_runs(np.add, -values * np.log(np.maximum(values, 1e-300)), exact.indptr)
    scores = {"top_share": reduce_runs(np.maximum, values, exact.indptr), "entropy": entropy + 0.0}
    return Level(coarse, assignment, scores, offered=int(np.diff(offsets)[stage.graph.sizes > 0].sum())), used

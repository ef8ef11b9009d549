"""The methods. Each is a short composition that turns one graph, or a run of small ones, into its levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.arrays import Csr, Floats, Index, Progress, owners_of, reduce_runs
from lspool_cli.assignment import Assignment
from lspool_cli.coarsening import carry
from lspool_cli.coarsening.level import Level, score_columns
from lspool_cli.coarsening.plan import Plan
from lspool_cli.columns import codes
from lspool_cli.graph import Graph
from lspool_cli.models.features import likeness
from lspool_cli.models.forward import diffpool_levels, local_set_levels
from lspool_cli.pooling import diffpool
from lspool_cli.pooling.adjacency import components, symmetric
from lspool_cli.pooling.builtin.effort import SMALL, effort_for
from lspool_cli.pooling.builtin.survey import Survey
from lspool_cli.pooling.cover import FixedRanks, Partition, quotas, select_cover
from lspool_cli.pooling.layer import Pooled, pool_layer
from lspool_cli.pooling.matching import heavy_edge
from lspool_cli.pooling.ops import NUMPY
from lspool_cli.pooling.score import Scores
from lspool_cli.pooling.topology import Topology


@dataclass
class Run:
    """One method at work. `graph` is the latest level's."""

    graph: Graph
    plan: Plan
    is_small: bool  # small graphs go together, and keep one effort so that they ignore their company
    progress: Progress

    def survey(self) -> Survey:
        graph = self.graph
        effort = effort_for(SMALL if self.is_small else graph.node_count + graph.edge_count)
        return Survey(graph, carry.spectral_of(graph), carry.mass_of(graph), effort, self.plan.seed)

    def likeness(self) -> Floats | None:
        return likeness(self.graph, self.plan.features) if self.plan.features else None

    def pieces(self) -> Index | None:
        """The connected pieces of one --separate-by value."""
        if self.plan.separate_by is None:
            return None
        graph, value = self.graph, codes(self.graph.node_data[self.plan.separate_by])
        alike = value[graph.source] == value[graph.target]
        return components(symmetric(graph.source[alike], graph.target[alike], np.ones(alike.sum()), graph.node_count))

    def quotas(self, piece: Index, level: int) -> Index:
        keep = self.plan.keep(level)
        return quotas(piece, self.graph.node_graph, keep.counts(self.graph.sizes), keep.ratio)


def lspool_cover(run: Run) -> Iterator[Level]:
    if run.plan.model:
        for pooled in local_set_levels(run.plan.model, run.graph, run.plan.keep, run.plan.levels, True, run.pieces):
            assert pooled.cluster is not None
            partition = Partition(pooled.cluster, pooled.selection.centres)
            yield _with_features(contracted_level(run, partition, pooled.scores, run.survey()), pooled.x)
        return
    for level in range(run.plan.levels):
        survey, piece = run.survey(), run.pieces()
        piece = survey.components if piece is None else piece
        partition, scores = survey.cover(piece, run.quotas(piece, level), run.likeness(), run.progress)
        yield contracted_level(run, partition, scores, survey)


def lspool(run: Run) -> Iterator[Level]:
    if run.plan.model:
        for pooled in local_set_levels(run.plan.model, run.graph, run.plan.keep, run.plan.levels, False, run.pieces):
            yield _with_features(_overlap_level(run, pooled), pooled.x)
        return
    for level in range(run.plan.levels):
        scores, nothing = run.survey().scores(run.likeness()), np.zeros((run.graph.node_count, 0))
        yield _overlap_level(
            run, pool_layer(NUMPY, nothing, Topology.of(run.graph), scores, run.plan.keep(level), False)
        )


def diffpool_method(run: Run) -> Iterator[Level]:
    if run.plan.model is None:
        yield from (_shared_level(run, *_fitted_shares(run, level))[0] for level in range(run.plan.levels))
        return
    alive: Index = np.arange(run.graph.node_count)
    for s, graph, x in diffpool_levels(run.plan.model, run.graph, run.plan.levels):
        shares = diffpool.block_shares(s[alive], graph[alive], run.graph.graph_count)
        level, alive = _shared_level(run, shares, np.arange(run.graph.graph_count + 1) * s.shape[1])
        yield _with_features(level, x[alive])


def baseline(run: Run) -> Iterator[Level]:
    random = np.random.default_rng(run.plan.seed)
    for level in range(run.plan.levels):
        adjacency = Topology.of(run.graph).adjacency
        piece = components(adjacency)
        if run.plan.method == "heavy-edge":
            partition = heavy_edge(adjacency, piece, run.quotas(piece, level), random)
        else:
            partition = select_cover(
                adjacency, piece, run.quotas(piece, level), FixedRanks(random.permutation(len(piece)))
            )
        yield contracted_level(run, partition, None, None)


METHODS: dict[str, Callable[[Run], Iterator[Level]]] = {
    "lspool-cover": lspool_cover,
    "lspool": lspool,
    "diffpool": diffpool_method,
    "heavy-edge": baseline,
    "random": baseline,
}


def contracted_level(run: Run, partition: Partition, scores: Scores | None, survey: Survey | None) -> Level:
    graph, assignment = run.graph, Assignment.of_partition(partition.cluster, partition.centres)
    contraction = carry.Contraction(graph, partition.cluster, len(partition.centres))
    level = _centred_level(run, assignment, contraction.edges(run.plan.aggregate), scores)
    if survey is None:
        return level
    incoming = carry.spectral_of(graph)
    summed = contraction.summed(incoming)
    strength = contraction.summed(np.abs(incoming)) if incoming.min(initial=0) < 0 else summed
    level.graph.edge_data[carry.SPECTRAL] = pl.Series(
        summed * survey.spectral_factors(partition, level.graph, strength)
    )
    return replace(level, components=len(survey.sizes))


def _overlap_level(run: Run, pooled: Pooled) -> Level:
    return _centred_level(run, pooled.assignment(), carry.overlap_edges(pooled.topology.adjacency), pooled.scores)


def _centred_level(run: Run, assignment: Assignment, edges: carry.Edges, scores: Scores | None) -> Level:
    graph, centres = run.graph, assignment.centres
    assert centres is not None
    names, owner = graph.names.gather(centres), graph.node_graph[centres]
    coarse = carry.coarse_graph(graph, assignment, names, owner, edges, run.plan.aggregate, not edges.directed)
    if scores is None:
        return Level(coarse, assignment, {})
    coarse.node_data[carry.SCORE] = pl.Series(scores.score[centres])
    return Level(coarse, assignment, score_columns(scores))


def _fitted_shares(run: Run, level: int) -> tuple[Csr, Index]:
    """DiffPool fitted to each graph by itself: the shares, and where each graph's clusters start."""
    graph, counts = run.graph, run.plan.keep(level).counts(run.graph.sizes)
    diffpool.check_size(int(graph.sizes.max()), int(counts.max()))
    from lspool_cli.learning.fit import fitted_shares

    survey, alike = run.survey(), run.likeness()
    signals, blocks = survey.signals.values[survey.place], []
    for number, count in enumerate(counts.tolist()):
        nodes = slice(*graph.node_offsets[number : number + 2])
        x = signals[nodes] if alike is None else np.hstack([signals[nodes], alike[nodes]])
        topology = Topology.of(graph.subset(np.array([number])))
        share = lambda done, number=number: run.progress((number + done) / len(counts))  # noqa: E731
        blocks.append(sparse.csr_array(fitted_shares(x, topology, count, run.plan.seed, share)))
    return sparse.csr_array(sparse.block_diag(blocks, format="csr")), np.append(0, counts.cumsum())


def _shared_level(run: Run, exact: Csr, offsets: Index) -> tuple[Level, Index]:
    """DiffPool's level, and the clusters that it keeps."""
    shares, used = diffpool.pruned(exact, run.plan.min_share)
    assignment, owner = Assignment(shares, None, np.zeros(shares.shape[0], bool)), owners_of(offsets)[used]
    edges = carry.shared_edges(run.graph, shares, run.plan.aggregate)
    names = pl.Series(used - offsets[owner]).cast(pl.String)
    coarse = carry.coarse_graph(run.graph, assignment, names, owner, edges, run.plan.aggregate, True)
    values = exact.data.astype(np.float64)
    entropy = reduce_runs(np.add, -values * np.log(np.maximum(values, 1e-300)), exact.indptr)
    scores = {"top_share": reduce_runs(np.maximum, values, exact.indptr), "entropy": entropy + 0.0}
    return Level(coarse, assignment, scores, asked=int(np.diff(offsets)[run.graph.sizes > 0].sum())), used


def _with_features(level: Level, x: Floats) -> Level:
    level.graph.node_data.update({f"pool_x{number}": pl.Series(column) for number, column in enumerate(x.T.copy())})
    return level

"""A level in the making: what a method is given, and the ways in which it hands back its clusters."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import LEAST_STRENGTH, OrderedGraph, order_graph, scale_weights
from lspool_cli.cluster.energy import LowSpectrum, estimate_spectrum, find_factors
from lspool_cli.cluster.signals import SMALL_GRAPH, Effort, effort_for
from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Legs, Level, score_columns
from lspool_cli.coarsen.rules import Rules
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.travel import route_edges
from lspool_cli.core.arrays import Floats, Index, Progress, count_by, divide, find_owners, run_starts
from lspool_cli.core.threads import in_background
from lspool_cli.graph.assignment import Assignment, Partition
from lspool_cli.graph.columns import Columns, codes, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.quotas import Keep, share_quotas
from lspool_cli.graph.roles import SCORE, SIZE, SPECTRAL, node_types
from lspool_cli.graph.sums import mass_of, spectral_of, weight_within_nodes
from lspool_cli.nn.lspool import Scores

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model


@dataclass(frozen=True)
class Stage:
    graph: Graph  # the input, or the coarse graph of the level before
    settings: Settings
    rules: Rules
    number: int  # from 0
    carried: Any  # what the method left on the level before, or None
    strength: Floats | None  # after the first level: the weighted degree that each node had in the input
    is_small: bool  # small graphs go together, and keep one effort so that they ignore their company
    random: np.random.Generator  # one stream for all the levels
    progress: Progress
    hints: Columns  # node columns that steer the clusters, and are in no output

    @property
    def model(self) -> "Model | None":
        return self.settings.model

    @property
    def keep(self) -> Keep:
        return self.settings.keep(self.number)

    @property
    def effort(self) -> Effort:
        return effort_for(SMALL_GRAPH if self.is_small else self.graph.node_count + self.graph.edge_count)

    @cached_property
    def ordered(self) -> OrderedGraph:
        """The graph as the engine sees it. `mass`, `degree` and `spectrum` have the nodes in its order."""
        return order_graph(self.graph, self.graph.weight)

    @cached_property
    def mass(self) -> Floats:
        mass = mass_of(self.graph)
        return (
            mass.take(self.ordered.order).astype(np.float64)
            if SIZE in self.graph.node_data
            else np.broadcast_to(1.0, len(mass))
        )

    @cached_property
    def types(self) -> Index | None:
        """Each node's type as a number from 0, in the engine's order."""
        types = node_types(self.graph)
        return None if types is None else (codes(types) - 1).astype(np.int32).take(self.ordered.order)

    @cached_property
    def kinds(self) -> Index:
        """A number from 0 for each type of each graph, in the engine's order. Each keeps at least one node."""
        owner = self.graph.node_graph
        return owner if self.types is None else owner * (self.types.max(initial=0) + np.int64(1)) + self.types

    @cached_property
    def degree(self) -> Floats:
        """|weight| at each node, with the weight that it holds inside, in the engine's units."""
        ordered, degree = self.ordered, self.ordered.adjacency.degrees()
        if (inside := weight_within_nodes(self.graph)).any():
            degree += 2 * divide(inside, ordered.unit[self.graph.node_graph]).astype(np.float32).take(ordered.order)
        return np.maximum(degree, LEAST_STRENGTH, out=degree)

    @cached_property
    def spectrum(self) -> Future[LowSpectrum]:
        """The signals, which an idle core works out meanwhile, and which are kept as long as the stage is."""
        return in_background(self.estimate_spectrum, self.ordered.adjacency.arc_count)

    def estimate_spectrum(self) -> LowSpectrum:
        """The signals build on an earlier `spectral_weight`."""
        ordered, graph = self.ordered, self.graph
        is_reweighted = SPECTRAL in graph.edge_data
        adjacency = ordered.adjacency_of(np.abs(spectral_of(graph))) if is_reweighted else ordered.adjacency
        return estimate_spectrum(ordered, adjacency, self.mass, self.effort, self.settings.seed)

    @cached_property
    def likeness(self) -> Floats | None:
        """The attributes of --features as points that are near for like nodes, in the engine's order."""
        if not (features := self.settings.options.features):
            return None
        from lspool_cli.cluster.likeness import likeness

        return likeness(self.graph, features)[self.ordered.order]

    @property
    def wants_spectral_weight(self) -> bool:
        """The next level builds on it, so the clusters are the same whatever the outputs."""
        return self.settings.extras.spectral_weight or self.number + 1 < self.settings.levels

    def quotas(self, piece: Index) -> Index:
        return share_quotas(
            count_by(piece),
            find_owners(piece, self.graph.node_graph),
            self.keep.counts(self.graph.sizes),
            self.keep.ratio,
        )

    def level(self, assignment: Assignment, names: pl.Series, owner: Index, edges: carry.Edges, soft: bool) -> Level:
        """The level of any assignment. `owner` is each cluster's graph; `soft` says that nodes may be split."""
        return Level(carry.coarse_graph(self.graph, assignment, names, owner, edges, self.rules, soft), assignment, {})

    def centre_level(self, assignment: Assignment, edges: carry.Edges, scores: Scores | None) -> Level:
        """The level of clusters that are named after their centres."""
        graph, centres = self.graph, assignment.centres
        assert centres is not None
        level = self.level(
            assignment, graph.names.gather(centres), graph.node_graph.take(centres), edges, not edges.directed
        )
        if scores is None:
            return level
        level.graph.node_data[SCORE] = pl.Series(scores.score.take(centres).astype(np.float64))
        return replace(level, scores=score_columns(scores))

    def contract(self, partition: Partition, scores: Scores | None = None, connected: Partition | None = None) -> Level:
        """The level of disjoint clusters.

        `connected` has the same clusters in the engine's order, with any that is made of whole components taken apart.
        With it, the edges get a `spectral_weight`.
        """
        graph, assignment = self.graph, Assignment.of_partition(partition.cluster, partition.centres)
        contraction = carry.Contraction(graph, partition.cluster, len(partition.centres))
        edges, legs = contraction.edges(self.rules), None
        if self.rules.routed:
            routed, legs = self._route(partition, edges)
            edges = replace(edges, data={name: (edges.data | routed)[name] for name in self.rules.edge})
        if connected is None:
            return replace(self.centre_level(assignment, edges, scores), legs=legs)
        if self.wants_spectral_weight:
            spectral = pl.Series(self._reweight(contraction, edges, partition, connected))
            edges = replace(edges, data=edges.data | {SPECTRAL: spectral})
        count = count_by(graph.node_graph[run_starts(self.ordered.component)], graph.graph_count)
        return replace(
            self.centre_level(assignment, edges, scores), legs=legs, components_before=count, components=count
        )

    def _route(self, partition: Partition, edges: carry.Edges) -> tuple[Columns, Legs]:
        """The edges of all types between two clusters follow one route."""
        is_first = run_starts(edges.source) | run_starts(edges.target)
        ends = edges.source[is_first], edges.target[is_first]
        routed, legs = route_edges(self.ordered, partition, *ends, self.rules.routed)
        return gather_rows(routed, is_first.cumsum() - 1), legs

    def _reweight(
        self, contraction: carry.Contraction, edges: carry.Edges, partition: Partition, connected: Partition
    ) -> Floats:
        graph, incoming = self.graph, spectral_of(self.graph)
        summed = contraction.sum(incoming) if SPECTRAL in graph.edge_data else edges.weight
        if not len(summed):
            return summed
        has_signs = (graph.weight is not None or SPECTRAL in graph.edge_data) and incoming.min() < 0
        offsets = np.searchsorted(edges.source, np.searchsorted(partition.centres, graph.node_offsets).astype(np.int32))
        strength = scale_weights(contraction.sum(np.abs(incoming)) if has_signs else summed, self.ordered.unit, offsets)
        number = connected.cluster.take(self.ordered.place.take(partition.centres))
        ends = number.take(edges.source), number.take(edges.target)
        return summed * find_factors(self.spectrum.result(), connected, *ends, strength)

"""A level in the making: what a method is given, and the ways in which it hands back its clusters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.coarsen import carry
from lspool_cli.coarsen.level import Level, score_columns
from lspool_cli.coarsen.rules import Rules
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.travel import route_edges
from lspool_cli.core.arrays import Floats, Index, Progress, taken
from lspool_cli.graph.assignment import Assignment
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SCORE, SPECTRAL
from lspool_cli.local_sets.builtin.effort import SMALL, Effort, effort_for
from lspool_cli.local_sets.builtin.scorer import Scorer
from lspool_cli.local_sets.builtin.spectral import Reweighting
from lspool_cli.local_sets.cover import Partition, quotas
from lspool_cli.local_sets.routes import Search
from lspool_cli.local_sets.score import Scores
from lspool_cli.local_sets.select import Keep
from lspool_cli.models.likeness import likeness
from lspool_cli.models.model import Model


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

    @property
    def model(self) -> Model | None:
        return self.settings.model

    @property
    def keep(self) -> Keep:
        return self.settings.keep(self.number)

    @property
    def effort(self) -> Effort:
        return effort_for(SMALL if self.is_small else self.graph.node_count + self.graph.edge_count)

    def scorer(self, merging: bool = False) -> Scorer:
        graph, effort = self.graph, self.effort.for_merging() if merging else self.effort
        return Scorer(graph, carry.spectral_of(graph), carry.mass_of(graph), effort, self.settings.seed)

    def likeness(self) -> Floats | None:
        features = self.settings.options.features
        return likeness(self.graph, features) if features else None

    def quotas(self, piece: Index) -> Index:
        return quotas(piece, self.graph.node_graph, self.keep.counts(self.graph.sizes), self.keep.ratio)

    def level(self, assignment: Assignment, names: pl.Series, owner: Index, edges: carry.Edges, soft: bool) -> Level:
        """The level of any assignment. `owner` is each cluster's graph; `soft` says that nodes may be split."""
        return Level(carry.coarse_graph(self.graph, assignment, names, owner, edges, self.rules, soft), assignment, {})

    def centred(self, assignment: Assignment, edges: carry.Edges, scores: Scores | None) -> Level:
        """The level of clusters that are named after their centres."""
        graph, centres = self.graph, assignment.centres
        assert centres is not None
        level = self.level(
            assignment, graph.names.gather(centres), taken(graph.node_graph, centres), edges, not edges.directed
        )
        if scores is None:
            return level
        level.graph.node_data[SCORE] = pl.Series(taken(scores.score, centres))
        return replace(level, scores=score_columns(scores))

    def contract(
        self,
        partition: Partition,
        scores: Scores | None = None,
        reweighting: Reweighting | None = None,
        connected: Partition | None = None,
    ) -> Level:
        """The level of disjoint clusters. With a reweighting, its edges get a `spectral_weight`.

        That needs connected clusters. Where one is made of whole components, `connected` has them apart.
        """
        graph, assignment = self.graph, Assignment.of_partition(partition.cluster, partition.centres)
        contraction = carry.Contraction(graph, partition.cluster, len(partition.centres))
        edges = contraction.edges(self.rules)
        if self.rules.routed:
            search = Search(self.effort.hops, self.effort.allowance, self.settings.options.preserve == "distances")
            data = edges.data | route_edges(graph, partition, edges.source, edges.target, self.rules.routed, search)
            edges = replace(edges, data={name: data[name] for name in self.rules.edge})
        level = self.centred(assignment, edges, scores)
        if reweighting is None:
            return level
        incoming = carry.spectral_of(graph)
        summed = contraction.summed(incoming) if SPECTRAL in graph.edge_data else edges.weight
        strength = contraction.summed(np.abs(incoming)) if incoming.min(initial=0) < 0 else summed
        del contraction
        clusters = connected.cluster[partition.centres] if connected else slice(None)
        factors, count = reweighting.factors(level.graph, clusters, strength), reweighting.components
        level.graph.edge_data[SPECTRAL] = pl.Series(summed * factors)
        return replace(level, components_before=count, components=None if connected else count)

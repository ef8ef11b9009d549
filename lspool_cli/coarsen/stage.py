"""A level in the making: what a method is given, and the ways in which it hands back its clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import scale_weights
from lspool_cli.cluster.energy import LowSpectrum, find_factors
from lspool_cli.cluster.problem import Problem
from lspool_cli.cluster.signals import SMALL_GRAPH
from lspool_cli.coarsen import carry
from lspool_cli.coarsen.aggregate import aggregate_column
from lspool_cli.coarsen.level import Legs, Level
from lspool_cli.coarsen.rules import Rules
from lspool_cli.coarsen.settings import Settings
from lspool_cli.coarsen.travel import route_edges
from lspool_cli.core.arrays import Floats, Index, Progress, count_by, no_progress, run_starts
from lspool_cli.graph.assignment import Assignment, Partition
from lspool_cli.graph.columns import Columns, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.quotas import Keep
from lspool_cli.graph.roles import SPECTRAL
from lspool_cli.graph.sorting import sort_graph
from lspool_cli.graph.sums import mass_of, spectral_of, weighted_degrees
from lspool_cli.nn.lspool import Scores

Given: TypeAlias = dict[int, pl.Series]  # by a level's number: each node's group, or its cluster in an earlier run


@dataclass(frozen=True)
class Stage(Problem):
    """Its graph is the input, or the coarse graph of the level before."""

    settings: Settings
    rules: Rules
    given: Given
    report: Progress  # takes the share of all the levels that is done
    number: int = 0  # of the level
    centre_rank: Floats | None = None  # picks the centres: a model's score, or the weighted degree in the input

    @classmethod
    def of(cls, graph: Graph, settings: Settings, rules: Rules, given: Given, report: Progress = no_progress) -> Self:
        is_small = bool(count_items(graph).max() <= SMALL_GRAPH)
        return cls(graph, settings.options, rules.costs, is_small, settings, rules, given, report)

    def sort(self) -> tuple["Stage", Index]:
        """The stage of the sorted graph, and the number that each of its nodes has in this one."""
        graph, order = sort_graph(self.graph)
        given = {number: names.gather(order) for number, names in self.given.items()}
        centre_rank = None if self.centre_rank is None else self.centre_rank.take(order)
        return replace(self, graph=graph, given=given, centre_rank=centre_rank), order

    def advance(self, level: Level) -> "Stage":
        """The stage after this one's `level`. Of the given names, each cluster takes its members' commonest."""
        later = {number: names for number, names in self.given.items() if number > self.number}
        members = carry.members_of(level.assignment, mass_of(self.graph)) if later else None
        given = {number: aggregate_column(names, members, "mode") for number, names in later.items() if members}
        centre_rank = weighted_degrees(self.graph) if self.centre_rank is None else self.centre_rank
        centres = level.assignment.centres
        rank_left = None if centres is None else centre_rank[centres]
        return replace(self, graph=level.graph, given=given, number=self.number + 1, centre_rank=rank_left, odds=None)

    def progress(self, done: float) -> None:
        """Takes the share of this level that is done."""
        self.report((self.number + done) / self.settings.levels)

    @property
    def keep(self) -> Keep:
        return self.settings.keep(self.number)

    @property
    def wants_spectral_weight(self) -> bool:
        """The next level builds on it, so the clusters are the same whatever the outputs."""
        return self.settings.extras.spectral_weight or self.number + 1 < self.settings.levels

    def build_level(self, assignment: Assignment, edges: carry.Edges, scores: Scores | None) -> Level:
        """The level of clusters that are named after their centres."""
        graph, centres = self.graph, assignment.centres
        assert centres is not None
        names, owner = graph.names.gather(centres), graph.node_graph.take(centres)
        coarse = carry.coarse_graph(graph, assignment, names, owner, edges, self.rules, soft=not edges.directed)
        level = Level(coarse, assignment, {})
        return level if scores is None else level.with_scores(scores)

    def contract(
        self,
        partition: Partition,
        scores: Scores | None = None,
        connected: Partition | None = None,
        get_spectrum: Callable[[], LowSpectrum] | None = None,
    ) -> Level:
        """The level of disjoint clusters.

        `connected` has the same clusters in the engine's order, with any that is made of whole components taken apart.
        With it, the edges get a `spectral_weight`, from the signals that `get_spectrum` has or else from new ones.
        """
        graph, assignment = self.graph, Assignment.of_partition(partition.cluster, partition.centres)
        contraction = carry.Contraction(graph, partition.cluster, len(partition.centres))
        edges, legs, count = contraction.edges(self.rules), None, None
        if self.rules.routed:
            routed, legs = self._route(partition, edges)
            edges = replace(edges, data={name: (edges.data | routed)[name] for name in self.rules.edge})
        if connected is not None:
            count = count_by(graph.node_graph[run_starts(self.ordered.component)], graph.graph_count)
            if self.wants_spectral_weight:
                spectral = self._reweight(
                    contraction, edges, partition, connected, get_spectrum or self.estimate_spectrum
                )
                edges = replace(edges, data=edges.data | {SPECTRAL: pl.Series(spectral)})
        return replace(
            self.build_level(assignment, edges, scores), legs=legs, components_before=count, components=count
        )

    def _route(self, partition: Partition, edges: carry.Edges) -> tuple[Columns, Legs]:
        """The edges of all types between two clusters follow one route."""
        is_first = run_starts(edges.source) | run_starts(edges.target)
        ends = edges.source[is_first], edges.target[is_first]
        routed, legs = route_edges(self.ordered, partition, *ends, self.rules.routed)
        return gather_rows(routed, is_first.cumsum() - 1), legs

    def _reweight(
        self,
        contraction: carry.Contraction,
        edges: carry.Edges,
        partition: Partition,
        connected: Partition,
        get_spectrum: Callable[[], LowSpectrum],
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
        return summed * find_factors(get_spectrum(), connected, *ends, strength)


def count_items(graph: Graph) -> Index:
    """The nodes plus the edges of each graph."""
    return graph.sizes + np.diff(graph.edge_offsets)

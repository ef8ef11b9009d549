"""A graph as the purposes see it. Each part is worked out on first use, and has the nodes in the engine's order."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import LEAST_STRENGTH, OrderedGraph, order_graph
from lspool_cli.cluster.energy import LowSpectrum, estimate_spectrum
from lspool_cli.cluster.signals import SMALL_GRAPH, Effort, effort_for
from lspool_cli.core.arrays import Floats, Index, divide
from lspool_cli.graph.columns import codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SIZE, SPECTRAL, node_types
from lspool_cli.graph.sums import mass_of, spectral_of, weight_within_nodes
from lspool_cli.options.pooling import PoolOptions


class GroupOdds(NamedTuple):
    """What a model of groups says of a graph; see `purposes.groups`."""

    values: Floats  # of each edge
    price: float


@dataclass(frozen=True)
class Problem:
    graph: Graph
    options: PoolOptions
    costs: tuple[str, ...]  # the edge attributes that routes can be found by, the main one first
    is_small: bool  # small graphs are pooled many at a time, so all get one effort, which each would get alone
    odds: GroupOdds | None = field(default=None, kw_only=True)

    @property
    def seed(self) -> int:
        return self.options.seed or 0

    @property
    def effort(self) -> Effort:
        return effort_for(SMALL_GRAPH if self.is_small else self.graph.node_count + self.graph.edge_count)

    @cached_property
    def ordered(self) -> OrderedGraph:
        return order_graph(self.graph, self.graph.weight)

    @cached_property
    def mass(self) -> Floats:
        if SIZE not in self.graph.node_data:
            return np.broadcast_to(1.0, self.graph.node_count)
        return mass_of(self.graph).take(self.ordered.order).astype(np.float64)

    @cached_property
    def types(self) -> Index | None:
        """Each node's type as a number from 0."""
        types = node_types(self.graph)
        return None if types is None else (codes(types) - 1).astype(np.int32).take(self.ordered.order)

    @cached_property
    def kinds(self) -> Index:
        """A number from 0 for each type of each graph. Each keeps at least one node."""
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
    def likeness(self) -> Floats | None:
        """The attributes of --features as points that are near for like nodes."""
        if not (features := self.options.features):
            return None
        from lspool_cli.cluster.likeness import likeness

        return likeness(self.graph, features)[self.ordered.order]

    def estimate_spectrum(self) -> LowSpectrum:
        """The signals build on an earlier `spectral_weight`."""
        ordered, graph = self.ordered, self.graph
        is_reweighted = SPECTRAL in graph.edge_data
        adjacency = ordered.adjacency_of(np.abs(spectral_of(graph))) if is_reweighted else ordered.adjacency
        return estimate_spectrum(ordered, adjacency, self.mass, self.effort, self.seed)

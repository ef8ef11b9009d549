"""--preserve dependencies: communities that can be stacked in layers, so that an acyclic graph stays acyclic."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lspool_cli.cluster.annealing import Worth
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.ordering import Needs, find_order
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.cluster.stacking import Stacking, stack_communities
from lspool_cli.core.arrays import Floats, Index, sum_by
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.graph.assignment import Partition, choose_centres
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, node_type
from lspool_cli.options.choices import LAYERS
from lspool_cli.options.pooling import PoolOptions


class Dependencies(Purpose):
    name, view = "dependencies", LAYERS
    connects = treats_graphs_apart = False
    merges_small_components = mixes_sides = has_layers = True

    @classmethod
    def check_options(cls, options: PoolOptions) -> None:
        for name in options.given().keys() & {"separate_by", "features", "weights"}:
            raise UsageError(f"--preserve dependencies goes by the edges alone; leave out {options.flag(name)}")

    @classmethod
    def adapt_graph(cls, graph: Graph, options: PoolOptions) -> tuple[Graph, list[str]]:
        """A table does not say that it is directed."""
        if graph.directed.all() or not graph.edge_count:
            return graph, []
        if not graph.may_be_directed:
            raise LspoolError(
                "--preserve dependencies needs directed edges, and this graph is undirected; "
                "if each edge runs from a node to one that it needs, add --directed"
            )
        notes = tuple("directed, as dependencies are" if note == "undirected" else note for note in graph.notes)
        return replace(graph, directed=np.ones_like(graph.directed), notes=notes), []

    @classmethod
    def check_graph(cls, graph: Graph, options: PoolOptions) -> None:
        if name := node_type(graph):
            raise LspoolError(f"--preserve dependencies cannot keep each {name} apart; add --node-type {NO_TYPE}")

    @cached_property
    def needs(self) -> Needs:
        graph, place = self.ordered.graph, self.ordered.place
        return Needs.of(place.take(graph.source), place.take(graph.target), graph.weights, graph.node_count)

    def _describe_stacking(self, constraints: Constraints) -> Stacking:
        return Stacking(self.needs, self.ordered.adjacency, self.problem.degree, constraints, find_order(self.needs))

    def find_clusters(self, constraints: Constraints) -> Clusters:
        if constraints.are_met:
            return Clusters(Partition.of_singletons(constraints.size))
        stacking = self._describe_stacking(constraints)
        cluster = stack_communities(stacking, self.problem.seed)
        return Clusters(choose_centres(cluster, self._rate_typical(cluster), constraints.pinned), stacking.ties)

    def _rate_typical(self, cluster: Index) -> Floats:
        """A typical member has many edges inside its cluster, or needs others. A utility is needed from outside."""
        source, target, weight, size = self.needs
        inner = weight * (cluster.take(source) == cluster.take(target))
        inside = sum_by(source, inner, size) + sum_by(target, inner, size) + 1e-3
        needs, users = (sum_by(ends, weight - inner, size) for ends in (source, target))
        return (inside + needs / 2) * (inside / (inside + users)) ** 2

    def describe_worth(self, constraints: Constraints, found: Partition, has_count: bool) -> Worth:
        stacking = self._describe_stacking(constraints)
        return stacking.describe_chain(stacking.rank(found))[0]

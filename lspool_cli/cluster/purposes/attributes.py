"""--preserve attributes: connected clusters whose members are alike, by Ward's merges along edges and annealing."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lspool_cli.cluster.annealing import REACH, Worth, anneal
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import find_clusters, reconnect
from lspool_cli.cluster.likeness import standardise_columns
from lspool_cli.cluster.modularity import describe_ties
from lspool_cli.cluster.points import Ward, as_points
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.core.arrays import Floats, divide
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.features import feature_columns
from lspool_cli.graph.graph import Graph
from lspool_cli.options.pooling import PoolOptions

PACE = 0.05  # the share of the nodes that a round of merges takes, where the graph is small enough for so many rounds
WORK, MOST_RUNS = 30_000, 8  # arcs × runs of annealing: more runs leave less variance
HEAT = 2.0  # the unit of worth, in a node's mean square distance from the mean of its cluster


class Attributes(Purpose):
    name = "attributes"
    treats_graphs_apart = False  # the graphs of a dataset share the annealing's noise

    @classmethod
    def check_graph(cls, graph: Graph, options: PoolOptions) -> None:
        if graph.node_count and not feature_columns(graph, options.features):
            raise LspoolError(
                "--preserve attributes needs node attributes; give them with --node-table, or name them with --features"
            )

    @cached_property
    def points(self) -> Floats:
        graph = self.problem.graph
        return standardise_columns(graph, feature_columns(graph, self.problem.options.features))[self.ordered.order]

    def find_clusters(self, constraints: Constraints) -> Clusters:
        links, mass = self.ordered.adjacency, np.maximum(constraints.mass, 1e-9)
        runs, points = int(np.clip(WORK // max(links.arc_count, 1), 1, MOST_RUNS)), as_points(self.points)
        ward = Ward(links, PACE if runs > 1 else self.problem.effort.pace, points, mass.astype(np.float32))
        best = find_clusters(ward, constraints, self.progress)
        random = np.random.default_rng(self.problem.seed)
        for _ in range(0 if constraints.are_met else runs):
            cluster = anneal(self.describe_worth(constraints, best, True), constraints, best, random, REACH)
            best = min(best, reconnect(ward, constraints, cluster), key=lambda found: self._sum_squares(mass, found))
        return Clusters(best, ward)

    def describe_worth(self, constraints: Constraints, found: Partition, has_count: bool) -> Worth:
        """The links only say where a node may go."""
        links = self.ordered.adjacency
        ties = describe_ties(links, self.problem.degree, constraints, False, 0)
        unit = HEAT * self._sum_squares(constraints.mass, found) / max(constraints.size, 1) or 1.0
        faint = links.with_weights(links.weights * 1e-6 * unit)
        return Worth(replace(ties, candidates=faint), np.zeros(constraints.size), unit, self.points)

    def _sum_squares(self, mass: Floats, found: Partition) -> float:
        """Of the nodes' distances from the means of their clusters."""
        means = np.column_stack([divide(found.sum(mass * values), found.sum(mass)) for values in self.points.T])
        return float(mass @ ((self.points - means[found.cluster]) ** 2).sum(axis=1))

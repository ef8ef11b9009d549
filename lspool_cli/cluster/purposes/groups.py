"""Groups like the examples that a model was trained on. Only such a model has this purpose; --preserve has not."""

from dataclasses import replace

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.cluster.annealing import Worth
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import find_clusters, merge_further
from lspool_cli.cluster.modularity import SWEEPS, Modularity, describe_ties
from lspool_cli.cluster.purposes.base import Clusters
from lspool_cli.cluster.purposes.structure import Structure
from lspool_cli.graph.assignment import Partition


def find_groups(odds: Adjacency, price: float, constraints: Constraints) -> Partition:
    """The connected clusters with the greatest sum of `odds` inside, less price · size² / 2 for each."""
    pieces, free = len(constraints.quota), replace(constraints, quota=np.ones_like(constraints.quota))
    prices, no_limit = np.full(pieces, price), np.full(pieces, np.inf)
    return find_clusters(Modularity(odds, 0, np.ones(odds.size), prices, no_limit, SWEEPS, None), free)


class Groups(Structure):
    """The model has judged the input's edges. Later levels are the communities of what it has found."""

    name = "groups"
    updates = merges_small_components = False  # unrelated groups must stay apart

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        if self.problem.odds is None:
            return super().find_natural_clusters(constraints)
        values, price = self.problem.odds
        return Clusters(find_groups(self.ordered.sum_pairs(values), price, constraints))

    def find_clusters(self, constraints: Constraints) -> Clusters:
        """At a greater count than the model's, its groups are split. At a lesser one, whole groups merge."""
        if self.problem.odds is None or constraints.are_met:
            return super().find_clusters(constraints)
        natural = self.find_natural_clusters(constraints).partition
        ties = describe_ties(self.links, self.problem.degree, constraints, False, self.problem.seed)
        inside = find_clusters(ties, replace(constraints, group=natural.cluster))
        return Clusters(merge_further(ties, constraints, inside))

    def describe_worth(self, constraints: Constraints, found: Partition, has_count: bool) -> Worth:
        return Worth.of_links(self.links, self.problem.degree, constraints, has_count, is_loyal=True)

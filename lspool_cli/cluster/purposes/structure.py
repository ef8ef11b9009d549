"""--preserve structure: communities of comparable size, or the spectrum where clusters hold only a few nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, contract
from lspool_cli.cluster.annealing import Worth
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.energy import Energy
from lspool_cli.cluster.engine import Objective, find_clusters, merge_further, reconnect
from lspool_cli.cluster.modularity import (
    GUIDING_RUNS,
    MOST_RUNS,
    PACE,
    Modularity,
    describe_ties,
    mix_volumes,
    search_communities,
)
from lspool_cli.cluster.points import measure_arcs
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.core.arrays import Floats, Index, Mask, best_in_groups, find_owners
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import merges

# Modularity picks the clusters if they hold LARGE nodes on average, or if they hold SMALL and are no more than FEW.
# Otherwise the spectrum does; and from SMALL nodes on, up to MANY clusters, it keeps to the communities.
SMALL, LARGE, FEW, MANY = 2.5, 12, 100, 2000
TINY_ARCS = 400  # graphs with no more get one run, which they all make together

CROSSING = 10  # how many times as much a merge costs between communities: more keeps them, and loses the spectrum
# How much even sizes count beside the energy: more evens them out, and loses the spectrum. Clusters that are too small
# to keep to communities get GENTLE times their count, where that is less.
BALANCE, GENTLE = 1e3, 2


@dataclass(frozen=True)
class BalancedEnergy(Objective):
    """The energy plus (bulkᵢ · bulkⱼ) / wᵢⱼ, which keeps one cluster from swallowing the graph's smooth core."""

    candidates: Adjacency  # its weights may be negative
    pace: float
    energy: Energy
    bulk: Floats  # the square of each node's size
    community: Index | None

    def merge_costs(self, rows: slice) -> Floats:
        costs = self.energy.merge_costs(rows)
        merges.add_imbalance(*self.candidates, self.bulk, rows.start, rows.stop, costs)
        if self.community is not None:
            costs[np.not_equal(*self.candidates.ends(self.community, rows))] *= CROSSING
        return costs

    def contract(self, step: Partition) -> "BalancedEnergy":
        bulk, energy = step.sum(np.sqrt(self.bulk)).astype(np.float32) ** 2, self.energy.contract(step)
        is_shared = self.candidates is self.energy.candidates
        candidates = energy.candidates if is_shared else contract(self.candidates, step.cluster, len(step.centres))
        community = None if self.community is None else self.community[best_in_groups(step.cluster, self.bulk)]
        return BalancedEnergy(candidates, self.pace, energy, bulk, community)


class Structure(Purpose):
    name = "structure"
    names_by_degree = is_overview = merges_small_components = has_natural_size = mixes_sides = takes_ties = True

    @cached_property
    def links(self) -> Adjacency:
        """The summed weights, with their signs."""
        weight = self.ordered.graph.weight
        return (
            self.ordered.adjacency
            if weight is None or weight.min(initial=0) >= 0
            else self.ordered.adjacency_of(weight)
        )

    def find_clusters(self, constraints: Constraints) -> Clusters:
        """Graphs with large clusters are searched for modularity. The others merge together, by energy."""
        if constraints.are_met:
            return Clusters(Partition.of_singletons(constraints.size))
        owner = find_owners(constraints.piece, self.ordered.graph.node_graph)
        quota, mean = self._measure_clusters(constraints, owner)
        by_modularity = mean >= np.where(quota <= FEW, SMALL, LARGE)
        arcs = np.diff(self.links.indptr.take(self.ordered.graph.node_offsets))
        is_tiny = by_modularity & (arcs <= TINY_ARCS) & (self.problem.likeness is None)
        home: Index = np.empty(constraints.size, np.int32)
        if not by_modularity.all():
            rest = _restrict(constraints, ~by_modularity[owner])
            is_guided = ~by_modularity & (mean >= SMALL) & (quota <= MANY)
            home = find_clusters(self._balance_energy(rest, is_guided, is_guided[owner]), rest, self.progress).home
        if is_tiny.any():
            tiny = _restrict(constraints, is_tiny[owner])
            batch = replace(describe_ties(self.links, self.problem.degree, tiny, False, 0), seed=None, is_batch=True)
            home = np.where(is_tiny[owner].take(constraints.piece), find_clusters(batch, tiny).home, home)
        for nodes in self.ordered.list_graphs(by_modularity & ~is_tiny).values():
            home[nodes] = self._search_graph(constraints, nodes, is_natural=False)
        return Clusters(Partition.of(home))

    def _measure_clusters(self, constraints: Constraints, owner: Index) -> tuple[Index, Floats]:
        """For each graph, the count and the mean size of the clusters in its largest piece."""
        graphs, is_weighed = self.ordered.graph.graph_count, self.problem.options.node_weight
        largest = np.append(best_in_groups(owner, constraints.piece_sizes), np.full(graphs, -1))[:graphs]
        sizes = constraints.piece_sizes if is_weighed else constraints.piece_totals(constraints.mass)
        return constraints.quota[largest], sizes[largest] / constraints.quota[largest]

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(Partition.of(self.find_communities(constraints, np.ones(self.ordered.graph.graph_count, bool))))

    def find_communities(self, constraints: Constraints, graphs: Mask, most_runs: int = MOST_RUNS) -> Index:
        """For each node of the marked graphs, one node of its community under plain modularity; −1 for the others."""
        home = np.full(constraints.size, -1, np.int32)
        for nodes in self.ordered.list_graphs(graphs).values():
            home[nodes] = self._search_graph(constraints, nodes, True, most_runs)
        return home

    def _search_graph(
        self, constraints: Constraints, nodes: slice, is_natural: bool, most_runs: int = MOST_RUNS
    ) -> Index:
        """For each node of one graph, one node of its cluster."""
        own = constraints.cut_out(nodes)
        objective = self._describe_ties(own, nodes, is_natural)
        found = search_communities(objective, own, self.share_of_work, most_runs, self.progress)
        return found.home + nodes.start

    def update_clusters(self, constraints: Constraints, start: Partition, previous: Index) -> Partition:
        """Earlier clusters may be natural or of even size. They are taken for the kind that moves fewer nodes."""
        home, anchors = np.empty(constraints.size, np.int32), start.home
        for nodes in self.ordered.list_graphs().values():
            own, earlier, tries = constraints.cut_out(nodes), previous[nodes].astype(np.int32) - nodes.start, []
            for is_natural in False, True:
                objective = replace(self._describe_ties(own, nodes, is_natural), pace=PACE)
                cluster = merge_further(objective, own, Partition.of(anchors[nodes] - nodes.start)).cluster
                cluster = objective.refine_loyally(
                    own, cluster, np.where(earlier < 0, np.int32(-1), cluster[earlier.clip(0)])
                )
                tries.append(reconnect(objective, own, cluster))
            found = max(
                tries, key=lambda each: np.sum((each.cluster == each.cluster[earlier.clip(0)]) & (earlier >= 0))
            )
            home[nodes] = found.home + nodes.start
        return Partition.of(home)

    def describe_worth(self, constraints: Constraints, found: Partition, has_count: bool) -> Worth:
        """Large clusters are annealed afresh for their ties, unless they are to stay like earlier ones."""
        are_small = constraints.size / len(found.centres) < (SMALL if len(found.centres) <= FEW else LARGE)
        is_loyal = bool(self.problem.options.start_from) or are_small
        return Worth.of_links(self.links, self.problem.degree, constraints, has_count, is_loyal)

    def _describe_ties(self, constraints: Constraints, nodes: slice, is_natural: bool) -> Modularity:
        """Describes the nodes of one graph for modularity."""
        links = self.links.cut_out(nodes)
        if self.problem.likeness is not None and links.arc_count:  # an edge between unlike nodes counts for less
            gaps = measure_arcs(links, self.problem.likeness[nodes], links.all_rows)
            links = links.with_weights(links.weights * np.exp(-gaps / (gaps.mean() + 1e-30)).clip(1e-3))
        return describe_ties(links, self.problem.degree[nodes], constraints, is_natural, self.problem.seed)

    def _balance_energy(self, constraints: Constraints, guided_graphs: Mask, guided_pieces: Mask) -> BalancedEnergy:
        energy = Energy.of(self.get_spectrum(), self.problem.likeness)
        volume, total = mix_volumes(constraints, self.problem.degree)
        balance = np.where(guided_pieces, BALANCE, np.minimum(BALANCE, GENTLE * constraints.quota))
        bulk = (volume * ((balance * total) ** 0.25 / total).take(constraints.piece)).astype(np.float32) ** 2
        community = None
        if guided_graphs.any():
            community = self.find_communities(
                replace(constraints, quota=np.ones_like(constraints.quota)), guided_graphs, GUIDING_RUNS
            )
        candidates = energy.candidates if self.links is self.ordered.adjacency else self.links
        return BalancedEnergy(candidates, energy.pace, energy, bulk, community)


def _restrict(constraints: Constraints, pieces: Mask) -> Constraints:
    """Only the nodes of these pieces are to merge."""
    return replace(constraints, quota=np.where(pieces, constraints.quota, constraints.piece_sizes))

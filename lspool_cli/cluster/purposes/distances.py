"""--preserve distances: a junction joins a neighbour when little of its traffic would have to go out of its way.

cost(v → u) = length(v, u) · (the trips that touch v, less those that pass along the edge to u anyway). Bends and dead
ends go first, and busy forks stay.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency, contract, list_members, merge_parallel_arcs
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective, find_clusters
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.cluster.routes import Roads
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, owners_of, run_starts
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import BLOCK_ENTRIES, in_parallel
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import FAULTY_COST, find_costs
from lspool_cli.kernels.routes import count_traffic
from lspool_cli.options.pooling import PoolOptions

MOST_TREES, FEWEST_TREES, TREE_WORK = 96, 12, 10_000_000  # trees × arcs: more trees estimate the traffic better
ONE_WAY = 5  # a one-way street counts as this many times its length, for the way back around the block
NEARBY = 0.2  # of the mean trip; shorter trips count no more than one of this length


@dataclass(frozen=True)
class Detour(Objective):
    candidates: Adjacency  # weighted by the traffic
    pace: float
    length: Floats  # of each candidate arc
    ends: Floats  # the traffic that starts or stops at each node

    @cached_property
    def touching(self) -> Floats:
        """The traffic that starts, stops or passes at each node."""
        return (self.candidates.degrees() + self.ends) / 2

    def merge_costs(self, rows: slice) -> Floats:
        span, lengths = self.candidates.span(rows), np.diff(self.candidates.indptr[rows.start : rows.stop + 1])
        touching, ends = (np.repeat(values[rows], lengths) for values in (self.touching, self.ends))
        return self.length[span] * (np.maximum(touching - self.candidates.weights[span], 0) + ends / 2 + 1e-20)

    def contract(self, step: Partition) -> "Detour":
        """A new arc is as long as the shortest way from centre to centre over one old one."""
        source, target, count = owners_of(self.candidates.indptr), self.candidates.indices, len(step.centres)
        homeward = np.flatnonzero(target == step.home.take(source))
        way_home = np.zeros(len(step.cluster), np.float32)
        way_home[source[homeward]] = self.length[homeward]
        through = self.candidates.with_weights(self.length + way_home.take(source) + way_home.take(target))
        length = contract(through, step.cluster, count, takes_least=True).weights
        ends = step.sum(self.ends).astype(np.float32)
        return Detour(contract(self.candidates, step.cluster, count), self.pace, length, ends)


class Distances(Purpose):
    name, barrier = "distances", "one-way links keep some nodes apart"
    has_natural_size = follows_routes = True
    treats_graphs_apart = False  # the graphs of a dataset share the work of the searches

    @classmethod
    def check_options(cls, options: PoolOptions) -> None:
        if options.features:
            raise UsageError("--features has no effect with --preserve distances")

    @classmethod
    def check_graph(cls, graph: Graph, options: PoolOptions) -> None:
        usable, faulty = find_costs(graph, options.distance_column)
        if usable or not graph.edge_count:
            return
        need = "--preserve distances needs a cost of travel"
        if not graph.edge_columns:
            raise LspoolError(f"{need}, and the edges have none; add a length column")
        fault = f"{faulty[0]} {FAULTY_COST}" if faulty else f"the edges have {list_names(graph.edge_columns)}"
        raise LspoolError(f"{need}, but {fault}; name one with --distance-column")

    @cached_property
    def roads(self) -> Roads:
        graph, costs = self.problem.graph, self.problem.costs
        return Roads.of(self.ordered, graph.edge_data[costs[0]].to_numpy() if costs else np.zeros(0))

    def find_pieces(self, separating: Index | None) -> Index:
        """Junctions that cannot reach each other both ways never merge, or trips would be lost or invented."""
        return (self.roads if separating is None else self.roads.confine(separating)).find_strong_components()

    def find_clusters(self, constraints: Constraints) -> Clusters:
        roads = self.roads.confine(constraints.piece) if len(constraints.quota) > 1 else self.roads
        arcs, unit = roads.arcs, roads.outward.max(initial=0, where=np.isfinite(roads.outward)) or 1.0

        def find_least(costs: Floats) -> Floats:
            scaled = np.divide(costs, unit, out=np.empty(len(costs), np.float32))
            return merge_parallel_arcs(Adjacency(*arcs[:2], scaled), takes_least=True).weights

        outward, inward = find_least(roads.outward), find_least(roads.inward)
        length = np.minimum((outward + inward) / 2, ONE_WAY * np.minimum(outward, inward))
        flow, ends = self._estimate_traffic(roads, constraints, unit)
        detour = Detour(merge_parallel_arcs(arcs.weighted(flow, flow)), self.problem.effort.pace, length, ends)
        return Clusters(find_clusters(detour, constraints, self.progress), detour)

    def _estimate_traffic(self, roads: Roads, constraints: Constraints, unit: float) -> tuple[Floats, Floats]:
        """The traffic along each edge, and to or from each node, on shortest paths from and to some nodes."""
        members, offsets = list_members(constraints.piece, len(constraints.quota))
        trees = int(np.clip(TREE_WORK // max(len(roads.outward), BLOCK_ENTRIES), FEWEST_TREES, MOST_TREES))
        shares = (np.arange(trees) + np.random.default_rng(self.problem.seed).random(trees)) / trees
        mass = constraints.mass * unit + 1e-30

        def count_trees(first: int) -> tuple[Floats, Floats]:
            """Every fourth tree, so that the sums do not depend on the cores. Half of the trees lead to their roots."""
            search, beyond = (roads if first % 2 else roads.reverse()).new_search(), np.zeros(roads.size)
            flow, ends = np.zeros(len(roads.outward), np.float32), np.zeros(roads.size, np.float32)
            for share in shares[first::4]:
                roots = members[offsets[:-1] + (share * constraints.piece_sizes).astype(np.int64)]
                count_traffic(search, roots, mass, NEARBY, beyond, flow, ends)
            return flow, ends

        flow, ends = (reduce(np.add, parts) for parts in zip(*in_parallel(count_trees, range(4)), strict=True))
        by_id = np.zeros((2, self.ordered.graph.edge_count), np.float32)
        by_id.ravel()[roads.arcs.ids] = flow
        return by_id.sum(axis=0), ends

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        """Every junction stays, and each bend joins the nearer end of its street. A ring of bends keeps one."""
        from scipy.sparse import csgraph, csr_array

        roads, is_bend = self.roads, self._find_bends(constraints)
        arcs, component = roads.arcs, self.ordered.component
        has_junction = count_by(component[~is_bend], roads.size) > 0
        is_bend[run_starts(component) & ~has_junction[component]] = False
        if not is_bend.any():
            return Clusters(Partition.of_singletons(roads.size))
        length = np.where(is_bend[arcs.indices], np.minimum(roads.outward, roads.inward), np.inf)
        streets = csr_array((length, arcs.indices, arcs.indptr), (roads.size,) * 2)
        home = csgraph.dijkstra(streets, indices=np.flatnonzero(~is_bend), min_only=True, return_predecessors=True)[2]
        return Clusters(Partition.of(home))

    def _find_bends(self, constraints: Constraints) -> Mask:
        """The nodes where one street passes through, one way or both ways, between two nodes of their own group."""
        arcs, graph, group = self.roads.arcs, self.ordered.graph, constraints.group
        outward, inward = (
            merge_parallel_arcs(Adjacency(*arcs[:2], np.isfinite(costs).astype(np.float32)))
            for costs in (self.roads.outward, self.roads.inward)
        )
        is_bend = (np.diff(outward.indptr) == 2) & ~constraints.pinned
        is_bend[self.ordered.place[graph.source[graph.source == graph.target]]] = False
        sides = outward.indptr[:-1][is_bend] + np.array([[0], [1]])
        leaving, arriving = outward.weights[sides], inward.weights[sides]
        is_inside = group[outward.indices[sides]] == group[is_bend]
        is_bend[is_bend] = ((arriving == leaving[::-1]) & (leaving <= 1) & is_inside).all(axis=0) & leaving.any(axis=0)
        return is_bend

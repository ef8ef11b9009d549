"""--preserve roles: merges nodes that link to the same others, to keep the most information on who links to whom."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency, link_pairs, ones, scale_weights
from lspool_cli.cluster.block_model import Losses
from lspool_cli.cluster.block_search import BlockSearch
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.ports import Ports
from lspool_cli.cluster.purposes.base import Clusters, Purpose
from lspool_cli.core.arrays import Index, count_by, inverse_of, no_progress
from lspool_cli.core.threads import SERIAL_NUMPY_BLAS
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.graph.columns import codes, free_name
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import NO_TYPE, edge_type, edge_types
from lspool_cli.options.choices import MATRIX
from lspool_cli.options.pooling import PoolOptions

MOST_RELATIONS = 6  # that the search tells apart; its time and memory grow with them

# Mutual information is blind to a merge of senders with receivers, such as plants with top predators. At a given
# count, this share of the information on which way a cluster's edges point parts them, for about 1% of the bits.
# The shortest description has to state every edge's direction, so there it counts in full.
DIRECTION = 0.1


class Roles(Purpose):
    name, view = "roles", MATRIX
    connects = False
    names_by_degree = shares_count = is_overview = merges_small_components = has_natural_size = True

    @classmethod
    def adapt_graph(cls, graph: Graph, options: PoolOptions) -> tuple[Graph, list[str]]:
        """A dislike is another relation than a like, and must not cancel one."""
        is_mixed = graph.weight is not None and graph.weight.min(initial=0) < 0 < graph.weight.max(initial=0)
        if not is_mixed or edge_type(graph) or options.edge_type == NO_TYPE:
            return graph, []
        name = free_name("sign", graph.edge_data)
        signs = pl.Series(["positive", "negative"]).gather((graph.weights < 0).view(np.uint8))
        graph = replace(graph, edge_data=graph.edge_data | {name: signs}, legend=replace(graph.legend, edge_type=name))
        return graph, [f"positive and negative edges count apart, by their {name}; --edge-type {NO_TYPE} adds them up"]

    def find_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(self._search_graphs(constraints, lambda search, _: search.find_clusters()), self.merge_losses)

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        return Clusters(
            self._search_graphs(constraints, lambda search, _: search.find_natural_clusters(), 1.0), self.merge_losses
        )

    def update_clusters(self, constraints: Constraints, start: Partition, previous: Index) -> Partition:
        return self._search_graphs(
            constraints, lambda search, nodes: search.update(start.cluster[nodes], previous[nodes] - nodes.start)
        )

    def _search_graphs(
        self, constraints: Constraints, find: Callable[[BlockSearch, slice], Index], direction: float = DIRECTION
    ) -> Partition:
        """Each graph of a dataset is searched alone."""
        graph, home = self.ordered.graph, np.arange(constraints.size, dtype=np.int32)
        progress = self.progress if graph.graph_count == 1 else no_progress
        with SERIAL_NUMPY_BLAS:
            for number, nodes in self.ordered.list_graphs().items():
                if not (own := constraints.cut_out(nodes)).are_met:
                    ports = self._read_ports(number, nodes, direction)
                    search = BlockSearch(ports, own, self.share_of_work, self.problem.seed, progress)
                    found = number_clusters(find(search, nodes))
                    home[nodes] = found.home + nodes.start
                self.progress(nodes.stop / constraints.size)
        return Partition.of(home)

    @property
    def merge_losses(self) -> Losses:
        """For the nodes' scores. What a node can lose in any merge grows with its weight, so that is its one cost."""
        rows = np.arange(self.ordered.size + 1, dtype=np.int32)
        return Losses(Adjacency(rows, rows[:-1], self.problem.degree), 0.0)

    @cached_property
    def relation(self) -> Index | None:
        """Each edge's type and sign as a number, if the edges have types."""
        graph = self.ordered.graph
        return None if (types := edge_types(graph)) is None else 2 * codes(types) + (graph.weights < 0)

    def _read_ports(self, number: int, nodes: slice, direction: float) -> Ports:
        """One graph of the dataset. A weight counts by its absolute value."""
        ordered, graph = self.ordered, self.ordered.graph
        edges, is_directed = slice(*graph.edge_offsets[number : number + 2]), bool(graph.directed[number])
        links, count, ways = ordered.adjacency.cut_out(nodes), int(edges.stop - edges.start), 1 + is_directed
        relation = np.zeros(1, np.int32) if self.relation is None or not count else _rank(self.relation[edges])
        width = ways * (int(relation.max()) + 1)
        loops = np.zeros((links.size, width))
        loops[:, :ways] = (self.problem.degree[nodes] - links.degrees())[:, None] / ways
        if width > 1:
            source, target = (ordered.place.take(ends[edges]) - nodes.start for ends in (graph.source, graph.target))
            weight, leaves = ones(count), source != target
            if graph.weight is not None:
                weight = scale_weights(np.abs(graph.weight[edges]), ordered.unit[[number]], NO_INTS)
            source, target = source * width + ways * relation, target * width + ways * relation + is_directed
            links = link_pairs(source[leaves], target[leaves], weight[leaves], links.size * width)
        return Ports(links, loops.ravel(), width, is_directed, count, direction)


def _rank(relation: Index) -> Index:
    """Numbers the edges' relations from the commonest. The rarest ones share the last number."""
    return np.minimum(inverse_of(np.argsort(-count_by(relation), kind="stable")), MOST_RELATIONS - 1).take(relation)

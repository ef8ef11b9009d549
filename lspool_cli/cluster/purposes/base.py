"""What a purpose is given, what it gives back, and what the rest of a run may ask about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import OrderedGraph, find_parts
from lspool_cli.cluster.annealing import Worth
from lspool_cli.cluster.bounds import link_within_groups
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.energy import LowSpectrum
from lspool_cli.cluster.engine import Objective
from lspool_cli.cluster.problem import Problem
from lspool_cli.core.arrays import Index, Progress
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.graph import Graph
from lspool_cli.options.choices import MAP
from lspool_cli.options.pooling import PoolOptions


class Clusters(NamedTuple):
    partition: Partition
    objective: Objective | None = None  # whose costs give the nodes' scores, if the signals' energy does not


@dataclass(frozen=True)
class Purpose:
    """A purpose at work on one graph or dataset. This class itself stands for none: it has every default."""

    problem: Problem  # all nodes are numbered as in its `ordered`
    get_spectrum: Callable[[], LowSpectrum]  # waits for the signals, which are worked out only if something needs them
    progress: Progress
    share_of_work: float = 1.0  # of that which a graph of this size usually gets

    name: ClassVar[str | None] = None
    connects: ClassVar[bool] = True  # whether only linked nodes merge, so that every cluster is connected
    names_by_degree: ClassVar[bool] = False  # whether degree, or a model's score, picks a centre; or else the merges
    # Whether it decides how many clusters each type gets. A piece then holds all types, and only the constraints'
    # groups keep them apart. Otherwise each type has its own pieces, and a share in proportion to its nodes.
    shares_count: ClassVar[bool] = False
    is_overview: ClassVar[bool] = False  # whether people read its clusters, which then nest, and can be updated
    updates: ClassVar[bool] = True  # whether --start-from sets its first clusters, and not only their names
    merges_small_components: ClassVar[bool] = False  # by default, at a count
    has_natural_size: ClassVar[bool] = False  # for --nodes auto
    is_for_training: ClassVar[bool] = False  # whether its coarse graph is the input of a GNN
    follows_routes: ClassVar[bool] = False  # whether every cost of travel is routed, whatever else the input suggests
    mixes_sides: ClassVar[bool] = False  # whether it merges the types that a two-mode graph or a HeteroData comes with
    takes_ties: ClassVar[bool] = False  # whether a model's measure of the edges can stand in for their weights
    follows_scores: ClassVar[bool] = False  # whether a model's scores choose its clusters, without the engine
    treats_graphs_apart: ClassVar[bool] = True  # whether a graph gets the same clusters alone and in a dataset
    has_layers: ClassVar[bool] = False  # whether its clusters get layers, and are named after prefixes
    barrier: ClassVar[str | None] = None  # what can keep it from reaching a count, in the words of a note
    view: ClassVar[str] = MAP  # of its pictures

    @classmethod
    def check_options(cls, options: PoolOptions) -> None:
        """Refuses options that it cannot honour."""

    @classmethod
    def adapt_graph(cls, graph: Graph, options: PoolOptions) -> tuple[Graph, list[str]]:
        """The input as this purpose reads it, and notes on what that changes."""
        return graph, []

    @classmethod
    def check_graph(cls, graph: Graph, options: PoolOptions) -> None:
        """Refuses a graph, whose attributes' roles are settled, if it lacks what the purpose needs."""

    @classmethod
    def list_notes(cls, coarse: Graph) -> list[str]:
        """What the summary should say about a coarse graph."""
        return []

    @property
    def ordered(self) -> OrderedGraph:
        return self.problem.ordered

    def find_pieces(self, separating: Index | None) -> Index:
        """The sets of nodes that each get their share of the clusters. No set mixes values of `separating`."""
        if self.connects:
            return self.ordered.component if separating is None else find_parts(self.ordered.adjacency, separating).part
        owner = self.ordered.graph.node_graph
        key = owner if separating is None else owner * np.int64(self.ordered.size) + separating
        return np.unique(key, return_inverse=True)[1].astype(np.int32)

    def find_clusters(self, constraints: Constraints) -> Clusters:
        raise NotImplementedError

    def find_natural_clusters(self, constraints: Constraints) -> Clusters:
        """For --nodes auto: as many clusters as suit the purpose, and no fewer than the quotas."""
        raise NotImplementedError

    def update_clusters(self, constraints: Constraints, start: Partition, previous: Index) -> Partition:
        """For --start-from: merges the clusters of `start` down to the quotas, and moves nodes only for a clear gain.

        `previous` is, for each node, the node that stands for its earlier cluster, or −1.
        """
        raise NotImplementedError

    def describe_worth(self, constraints: Constraints, found: Partition, has_count: bool) -> Worth:
        """What guides the moves that bring `found` within the bounds. By default nodes move only where they must."""
        if self.connects:
            return Worth.of_links(self.ordered.adjacency, self.problem.degree, constraints, has_count, is_loyal=True)
        links = link_within_groups(constraints, found, self.problem.seed)
        return Worth.of_links(links, links.degrees() + 1, constraints, has_count, is_loyal=True)

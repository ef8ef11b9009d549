"""What a purpose is given, and what it gives back. All nodes are numbered as in the `OrderedGraph`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import OrderedGraph, find_parts
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.energy import LowSpectrum
from lspool_cli.cluster.engine import Objective
from lspool_cli.cluster.signals import Effort
from lspool_cli.core.arrays import Floats, Index, Progress
from lspool_cli.graph.assignment import Partition


class Clusters(NamedTuple):
    partition: Partition
    objective: Objective | None = None  # whose costs give the nodes' scores, if the signals' energy does not


@dataclass(frozen=True)
class Purpose:
    """A purpose at work on one graph or dataset."""

    ordered: OrderedGraph
    degree: Floats  # |weight| at each node, with what it holds inside, in the units of the adjacency
    get_spectrum: Callable[[], LowSpectrum]  # waits for the signals, which are worked out only if something needs them
    feature_names: tuple[str, ...] | None  # --features
    likeness: Floats | None  # those attributes as points, for a purpose that connects
    cost: Floats | None  # of travel along each of the graph's edges
    mass_is_count: bool  # whether a mass counts original nodes, as it does without --node-weight
    effort: Effort
    seed: int
    progress: Progress
    types: Index | None = None  # of each node, as numbers from 0, if the nodes have types
    share_of_work: float = 1.0  # of that which a graph of this size usually gets

    connects: ClassVar[bool] = True  # whether only linked nodes merge, so that every cluster is connected
    names_by_degree: ClassVar[bool] = False  # whether a centre is the member of greatest degree, wherever merges ended
    # Whether it decides how many clusters each type gets. A piece then holds all types, and only the constraints'
    # groups keep them apart. Otherwise each type has its own pieces, and a share in proportion to its nodes.
    shares_count: ClassVar[bool] = False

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

"""What the engine asks of a purpose."""

from typing import Self

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import Adjacency
from lspool_cli.multilevel.constraints import Constraints


class Objective:
    """A purpose's description of the nodes of one level. It never changes; `contract` gives that of the next level."""

    candidates: Adjacency  # the pairs that may merge, which need not be the graph's edges
    pace: float  # the share of the nodes that leave in one round: less is more careful, and slower

    def merge_costs(self, rows: slice) -> Floats:
        """What it costs for each node of these rows to join each of its candidates, in single precision."""
        raise NotImplementedError

    def contract(self, step: Partition) -> Self:
        """The description of the level in which each of the step's clusters is one node."""
        raise NotImplementedError

    def find_crumb_mass(self, constraints: Constraints) -> Floats | None:
        """For each piece, the mass under which a node leaves first, however much that costs."""
        return None

    def gather(self, constraints: Constraints) -> Partition | None:
        """A quicker step than a round of merges, or None if there is none or it no longer shrinks the level."""
        return None

    def refine(self, constraints: Constraints, cluster: Index) -> Index:
        """Just as many clusters, with some nodes moved to better ones."""
        return cluster

    @property
    def refines(self) -> bool:
        return type(self).refine is not Objective.refine

"""What limits the clusters, whatever their purpose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, count_by, sum_by
from lspool_cli.graph.assignment import Partition

ROUNDING = 1e-9  # of a bound, by which a sum of masses may pass it


@dataclass(frozen=True)
class Constraints:
    """A piece is a set of nodes with its own count of clusters, such as a connected component."""

    piece: Index  # of each node
    quota: Index  # how many clusters each piece keeps
    group: Index  # nodes of different groups never merge; each group lies within one piece
    mass: Floats  # what each node counts for, in double precision
    pinned: Mask  # the nodes that must be centres, so that no two of them merge
    least_mass: float = 0.0  # of a cluster
    most_mass: float = np.inf

    @property
    def size(self) -> int:
        return len(self.piece)

    @cached_property
    def piece_sizes(self) -> Index:
        return count_by(self.piece, len(self.quota))

    @property
    def surplus(self) -> Index:
        """How many nodes each piece has beyond its quota."""
        return np.maximum(self.piece_sizes - self.quota, 0)

    @property
    def are_met(self) -> bool:
        """Whether every node could be a cluster as it is."""
        return not self.surplus.any() and not (self.least_mass and self.mass.min(initial=np.inf) < self.least_mass)

    @property
    def are_bounded(self) -> bool:
        return bool(self.least_mass or np.isfinite(self.most_mass))

    def without_bounds(self) -> "Constraints":
        return replace(self, least_mass=0.0, most_mass=np.inf) if self.are_bounded else self

    def bounds_hold_for(self, found: Partition) -> bool:
        """Whether every cluster is within the bounds."""
        if not self.are_bounded:
            return True
        mass = found.sum(self.mass)
        return bool(((self.least_mass * (1 - ROUNDING) <= mass) & (mass <= self.most_mass * (1 + ROUNDING))).all())

    def piece_totals(self, values: np.ndarray) -> Floats:
        return sum_by(self.piece, values, len(self.quota))

    def contract(self, step: Partition) -> "Constraints":
        """The constraints that hold when each of the step's clusters is one node."""
        piece, pinned = self.piece.take(step.centres), np.zeros(len(step.centres), bool)
        pinned[step.cluster[self.pinned]] = True
        group = piece if self.group is self.piece else self.group.take(step.centres)
        return replace(self, piece=piece, group=group, mass=step.sum(self.mass), pinned=pinned)

    def cut_out(self, nodes: slice) -> "Constraints":
        """The constraints on a run of nodes, which must be whole pieces with consecutive numbers."""
        if nodes == slice(0, self.size):
            return self
        piece = self.piece[nodes]
        first, last = piece.min(), piece.max()
        own = {"group": self.group[nodes], "mass": self.mass[nodes], "pinned": self.pinned[nodes]}
        return replace(self, piece=piece - first, quota=self.quota[first : last + 1], **own)  # type: ignore[arg-type]

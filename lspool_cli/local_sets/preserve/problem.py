"""A graph to be covered, with everything that limits which of its nodes may merge."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, count_by, reduce_runs, running_totals, squared_lengths, sum_by
from lspool_cli.graph.adjacency import arc_rows, arcs_of, contract, restrict
from lspool_cli.graph.csr import Csr
from lspool_cli.local_sets.cover import Partition, pieces_of


class Arcs(NamedTuple):
    """The arcs that leave a run of rows."""

    rows: slice
    span: slice  # where they lie in the matrix
    offsets: Index
    row: Index  # of each arc, counted from the first of the run
    neighbours: Index
    weight: Floats

    @classmethod
    def of(cls, adjacency: Csr, rows: slice) -> "Arcs":
        span, offsets = arcs_of(adjacency, rows)
        return cls(
            rows, span, offsets, arc_rows(offsets), adjacency.indices[span].astype(np.intp), adjacency.data[span]
        )

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row of the run, that of each arc."""
        return values.take(self.row, axis=0)

    def ends(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes' values at the start of each arc, and at its end."""
        return self.spread(values[self.rows]), values.take(self.neighbours, axis=0)

    def weighted_sums(self, values: Floats) -> Floats:
        """Σ wᵢⱼ · valueᵢⱼ over the arcs of each row."""
        return reduce_runs(np.add, values * self.weight, self.offsets)

    def squared_gaps(self, values: Floats) -> Floats:
        """‖Xᵢ − Xⱼ‖² for each arc."""
        start, gaps = self.ends(values)
        gaps -= start
        return squared_lengths(gaps, len(values))


@dataclass(frozen=True)
class Problem:
    adjacency: Csr  # symmetric and loop-free, with positive single-precision weights
    piece: Index  # the connected piece that each node must stay within
    quota: Index  # how many clusters each piece keeps
    mass: Floats  # how many original nodes each node stands for
    fenced: bool = False  # whether any edge runs between pieces
    pinned: Mask | None = None  # the nodes that must be centres
    cap: Floats | None = None  # the most mass that a cluster of each piece may have

    @property
    def size(self) -> int:
        return len(self.piece)

    @cached_property
    def piece_sizes(self) -> Index:
        return count_by(self.piece, len(self.quota))

    def part(self, pieces: slice) -> tuple["Problem", slice]:
        """A run of the pieces, which must be consecutive components; and its nodes."""
        nodes = slice(*self.piece.searchsorted(np.array([pieces.start, pieces.stop], self.piece.dtype)).tolist())
        piece = self.piece[nodes] - pieces.start if pieces.start else self.piece[nodes]
        pinned, cap = (
            None if self.pinned is None else self.pinned[nodes],
            None if self.cap is None else self.cap[pieces],
        )
        adjacency = restrict(self.adjacency, nodes)
        return Problem(adjacency, piece, self.quota[pieces], self.mass[nodes], False, pinned, cap), nodes

    def after(self, step: Partition, adjacency: Csr | None = None) -> "Problem":
        """The problem that is left when each of the step's clusters is one node."""
        count = len(step.centres)
        return replace(
            self,
            adjacency=contract(self.adjacency, step.cluster, count) if adjacency is None else adjacency,
            piece=pieces_of(self.piece, step.centres, len(self.quota)),
            mass=sum_by(step.cluster, self.mass, count).astype(self.mass.dtype),
            pinned=None if self.pinned is None else sum_by(step.cluster, self.pinned, count) > 0,
        )

    def allowed(self, arcs: Arcs) -> Mask | None:
        """Along which arcs a node may join its neighbour, or None if along all."""
        tests = []
        if self.fenced:
            tests.append(np.equal(*arcs.ends(self.piece)))
        if self.pinned is not None:
            tests.append(~arcs.spread(self.pinned[arcs.rows]))
        if self.cap is not None:
            tests.append(np.add(*arcs.ends(self.mass)) <= arcs.spread(self.cap[self.piece[arcs.rows]]))
        return np.logical_and.reduce(tests) if tests else None

    def fitting(self, movers: Index, target: Index, load: Floats) -> Mask:
        """Which movers, taken in order, find room in their target cluster. `load` is each cluster's mass."""
        if self.cap is None:
            return np.ones(len(movers), bool)
        return load[target] + running_totals(target, self.mass[movers]) <= self.cap[self.piece[movers]]

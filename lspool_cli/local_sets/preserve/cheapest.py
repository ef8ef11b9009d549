"""The cover's rounds, guided by a cost: nodes of high mean affinity, 1/cost, leave first, along their best edge."""

from typing import Protocol

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Progress, no_progress, reduce_runs, stable_order
from lspool_cli.core.threads import in_parallel, row_blocks
from lspool_cli.graph.adjacency import strongest
from lspool_cli.graph.csr import Csr
from lspool_cli.local_sets.cover import Partition, select_cover
from lspool_cli.local_sets.preserve.packing import packed
from lspool_cli.local_sets.preserve.problem import Arcs, Problem

COST_FLOOR = 1e-20  # keeps sums of affinities within single precision
BLOCK_CELLS = 400_000  # arcs × columns that fit the cache


class Cost(Protocol):
    @property
    def width(self) -> int:
        """How many columns it reads at each node."""

    def of(self, arcs: Arcs) -> Floats:
        """The cost of merging the ends of each arc. An infinite one forbids it for this round."""

    def merge(self, step: Partition, after: Problem) -> None:
        """Follows a round."""


def affinities(problem: Problem, cost: Cost) -> tuple[Floats, Index]:
    """Each node's mean affinity, which is 0 if it may not leave, and its best neighbour."""
    means, choices = np.empty(problem.size, np.float32), np.empty(problem.size, np.int32)

    def block(rows: slice) -> None:
        arcs = Arcs.of(problem.adjacency, rows)
        affinity = (1 / (cost.of(arcs) + COST_FLOOR)).astype(np.float32, copy=False)
        if (allowed := problem.allowed(arcs)) is not None:
            affinity *= allowed
        means[rows] = reduce_runs(np.add, affinity, arcs.offsets)
        means[rows] /= np.maximum(np.diff(arcs.offsets), 1).astype(np.float32)
        choices[rows] = strongest(affinity, arcs.neighbours, arcs.offsets)

    in_parallel(block, row_blocks(problem.adjacency.indptr, BLOCK_CELLS // cost.width))
    return means, choices


class Cheapest:
    """The guide. It remembers the first round's affinities, which are the reported scores."""

    def __init__(self, problem: Problem, cost: Cost) -> None:
        self.problem, self.cost = problem, cost
        self.first_means: Floats | None = None

    def partition(self, pace: float, progress: Progress = no_progress) -> tuple[Partition, Floats]:
        """The clusters, and each node's mean affinity at the start."""
        capped = None if self.problem.cap is None else self.problem
        found, means = self.rounds(pace, progress)
        return packed(capped, found) if capped else found, means

    def rounds(self, pace: float, progress: Progress) -> tuple[Partition, Floats]:
        """It lets go of each problem as soon as it has the next."""
        piece, quota, admit = self.problem.piece, self.problem.quota, None if self.problem.cap is None else self.admit
        found = select_cover(self.problem.adjacency, piece, quota, self, pace, progress, admit)
        return found, affinities(self.problem, self.cost)[0] if self.first_means is None else self.first_means

    def choose(self, adjacency: Csr, piece: Index) -> tuple[Index, Index]:
        means, choices = affinities(self.problem, self.cost)
        self.first_means = means if self.first_means is None else self.first_means
        return stable_order(means.view(np.int32))[::-1][: np.count_nonzero(means)].astype(np.int32), choices

    def admit(self, movers: Index, target: Index) -> Index:
        return movers[self.problem.fitting(movers, target, self.problem.mass)]

    def merge(self, step: Partition, adjacency: Csr) -> None:
        self.problem = self.problem.after(step, adjacency)
        self.cost.merge(step, self.problem)

"""Modularity as an objective: nodes gather by Louvain moves, merge by their ties, and move again on the way back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lspool_cli.core.arrays import Floats, Index, count_by, sum_by
from lspool_cli.kernels import merges, moves
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.adjacency import NO_INTS, Adjacency, contract
from lspool_cli.multilevel.constraints import Constraints, number_clusters
from lspool_cli.multilevel.objective import Objective

IMBALANCE = 1.25  # the power of the volumes in a merge's cost: more gives clusters of more even size
CRUMB = 0.15  # of the mean mass; no move shrinks a cluster below it
STALLED = 0.9  # gathering ends when it leaves this share of the nodes


@dataclass(frozen=True)
class Modularity(Objective):
    """Q = Σ over clusters of (the weight inside − price · volume² / 2). A merge costs (vᵢvⱼ)^1.25 / wᵢⱼ."""

    candidates: Adjacency  # its weights may be negative
    pace: float
    volume: Floats  # of each node
    price: Floats  # for each piece: the resolution over the total volume
    most_volume: Floats  # for each piece: of a cluster while the nodes gather
    sweeps: int  # the most passes over a level's nodes
    seed: int | None  # shuffles the order of the moves; None takes the nodes as they are, which suits the cache

    @cached_property
    def bulk(self) -> Floats:
        return ((self.volume / self.volume.mean()) ** IMBALANCE).astype(np.float32)

    def merge_costs(self, rows: slice) -> Floats:
        span = self.candidates.span(rows)
        costs = np.zeros(span.stop - span.start, np.float32)
        merges.add_imbalance(*self.candidates, self.bulk, rows.start, rows.stop, costs)
        return costs

    def contract(self, step: Partition) -> "Modularity":
        candidates = contract(self.candidates, step.cluster, len(step.centres))
        return replace(self, candidates=candidates, volume=step.sum(self.volume))

    def gather(self, constraints: Constraints) -> Partition | None:
        alone, no_floor = np.arange(constraints.size, dtype=np.int32), np.zeros(len(self.price))
        step = number_clusters(self.move_nodes(constraints, alone, self.most_volume, no_floor, constraints.surplus))
        return step if len(step.centres) < (STALLED if self.pace else 1) * constraints.size else None

    def refine(self, constraints: Constraints, cluster: Index, previous: Index = NO_INTS, loyalty: float = 0) -> Index:
        """A node is worth `loyalty` times its volume more to its `previous` cluster."""
        pieces = len(self.price)
        crumb = CRUMB * constraints.piece_totals(constraints.mass) / constraints.quota * (self.pace > 0)
        limits = np.full(pieces, np.inf), np.maximum(crumb, constraints.least_mass), np.zeros(pieces, np.int32)
        return self.move_nodes(constraints, cluster, *limits, previous, loyalty)

    def move_nodes(
        self,
        constraints: Constraints,
        cluster: Index,
        most_volume: Floats,
        least_mass: Floats,
        surplus: Index,
        previous: Index = NO_INTS,
        loyalty: float = 0,
    ) -> Index:
        """Sweeps until no node moves. In each piece, no more than `surplus` clusters may vanish."""
        size, count, cluster = constraints.size, int(cluster.max()) + 1, cluster.copy()
        order = np.arange(size, dtype=np.int32)
        if self.seed is not None:
            np.random.default_rng([self.seed, size]).shuffle(order)
        nodes = order, self.volume, constraints.mass, constraints.piece, constraints.group, constraints.pinned
        rules = previous, loyalty, self.price, most_volume, least_mass, constraints.most_mass, surplus.astype(np.int32)
        totals = sum_by(cluster, self.volume, count), sum_by(cluster, constraints.mass, count)
        state = cluster, *totals, count_by(cluster, count).astype(np.int32), np.ones(size, bool)
        scratch = np.full(count, -1, np.int32), np.empty(count, np.int32), np.empty(count)
        for _ in range(self.sweeps):
            if not moves.move_nodes(*self.candidates, *nodes, *rules, *state, *scratch):
                break
        return cluster

    def score(self, constraints: Constraints, found: Partition) -> float:
        """Q, less a constant that is the same for every partition of this level."""
        coarse = self.contract(found)
        cut = coarse.candidates.weights.sum(dtype=np.float64)
        return float(-cut - (self.price[constraints.piece[found.centres]] * coarse.volume**2).sum())

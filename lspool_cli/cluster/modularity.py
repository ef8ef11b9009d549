"""Modularity as an objective: nodes gather by Louvain moves, merge by their ties, and move again on the way back.

Many runs make better and steadier clusters than one: what the best agree on is kept, and the rest is tried again.
This is the core groups method of Ovelgönne and Geyer-Schulz (2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency, contract, find_parts
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective, find_clusters, reconnect
from lspool_cli.cluster.moving import Sweeps, move_nodes, start_moves
from lspool_cli.core.arrays import Floats, Index, Progress, no_progress
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.assignment import Partition, number_clusters
from lspool_cli.kernels import merges
from lspool_cli.kernels.moves import Movers, MoveRules

IMBALANCE = 1.25  # the power of the volumes in a merge's cost: more gives clusters of more even size
LEAST_SHARE = 0.15  # of the mean mass; a smaller cluster merges first, and no move shrinks one below it
HOTTEST, COLDEST = 0.3, 0.1  # of a node's mean weight: hotter moves undo the clusters, and colder ones change nothing
LOYALTY = 0.1  # of a node's volume, the gain that is clear: more keeps more nodes in place, for less modularity
STALLED = 0.9  # gathering ends when it leaves this share of the nodes

NODE_SHARE = 0.35  # of a volume, beside the degree: more evens out the clusters' sizes, and lowers the modularity
RESOLUTION = 0.5  # times √clusters: more evens out the clusters' volumes, and lowers the modularity
GROUPS = 4  # for each cluster, at least, that the nodes gather into: more leave more to the slower rounds of merges
SWEEPS, QUICK_SWEEPS = 12, 3  # the second is for a graph that is too large for annealing
PACE = 0.15  # the share of the nodes that leave in one round of merges

VOTERS = 4  # the best runs that must agree: more of them settle less at a time, and let in worse runs
MOST_CORES = 0.8  # of the nodes; the search ends if the runs agree on so little that this many core groups are left
LONGER = 3  # times the annealing if most weight is between clusters; only there do more sweeps still add modularity
THREADED_ARCS = 20_000  # the runs on a smaller graph would only wait for the interpreter lock

# The work on a graph, in passes over its arcs: more gives better and steadier clusters.
RUN_WORK, FEWEST_RUNS, MOST_RUNS, GUIDING_RUNS = 4_000_000, 6, 24, 4  # too few runs have no consensus
ANNEALING_WORK, FEWEST_ANNEALING, MOST_ANNEALING = 100_000_000, 40, 100  # too few sweeps lose more than they gain


class MoveLimits(NamedTuple):
    """What limits the moves. Each array has an entry for each piece."""

    most_volume: Floats  # of a cluster that a node joins
    least_mass: Floats  # of a cluster that a node leaves
    surplus: np.ndarray  # how many clusters may vanish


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
    is_batch: bool = False  # whether it holds tiny graphs, each of which must get the clusters that it would get alone

    @property
    def has_count(self) -> bool:
        """Whether the quotas are to be reached. Otherwise the nodes only gather, for as long as that gains."""
        return self.pace > 0

    @cached_property
    def bulk(self) -> Floats:
        return ((self.volume / (1 if self.is_batch else self.volume.mean())) ** IMBALANCE).astype(np.float32)

    @property
    def shrinkage(self) -> float:
        return 1 if self.is_batch else super().shrinkage

    def find_least_mass(self, constraints: Constraints) -> Floats:
        return LEAST_SHARE * self.has_count * constraints.piece_totals(constraints.mass) / constraints.quota

    def merge_costs(self, rows: slice) -> Floats:
        span = self.candidates.span(rows)
        costs = np.zeros(span.stop - span.start, np.float32)
        merges.add_imbalance(*self.candidates, self.bulk, rows.start, rows.stop, costs)
        return costs

    def contract(self, step: Partition) -> "Modularity":
        candidates = contract(self.candidates, step.cluster, len(step.centres))
        return replace(self, candidates=candidates, volume=step.sum(self.volume))

    def gather(self, constraints: Constraints) -> Partition | None:
        if self.is_batch:  # it would go on for as long as the whole batch shrinks
            return None
        alone, no_floor = np.arange(constraints.size, dtype=np.int32), np.zeros(len(self.price))
        step = number_clusters(
            self.move_nodes(constraints, alone, MoveLimits(self.most_volume, no_floor, constraints.surplus))
        )
        return step if len(step.centres) < (STALLED if self.has_count else 1) * constraints.size else None

    def refine(self, constraints: Constraints, cluster: Index) -> Index:
        return self.move_nodes(constraints, cluster, self._hold_count(constraints))

    def anneal(self, constraints: Constraints, cluster: Index, sweeps: int) -> Index:
        """Moves that may lose a little, less with each sweep. They get past the ties at which plain moves stop."""
        return self.move_nodes(
            constraints, cluster, self._hold_count(constraints), np.linspace(HOTTEST, COLDEST, sweeps).tolist()
        )

    def refine_loyally(self, constraints: Constraints, cluster: Index, previous: Index) -> Index:
        """A node leaves its `previous` cluster, if it has one, only for a clear gain."""
        return self.move_nodes(constraints, cluster, self._hold_count(constraints), previous=previous)

    def _hold_count(self, constraints: Constraints) -> MoveLimits:
        least = self.find_least_mass(constraints)
        return MoveLimits(np.full(len(least), np.inf), np.maximum(least, constraints.least_mass), np.zeros(len(least)))

    def move_nodes(
        self,
        constraints: Constraints,
        cluster: Index,
        limits: MoveLimits,
        temperatures: Sequence[float] = (),
        previous: Index = NO_INTS,
    ) -> Index:
        """Sweeps once at each temperature, and then until no node moves."""
        group = constraints.group if constraints.group.any() else NO_INTS
        nodes = Movers(self.volume, constraints.mass, constraints.piece, group, constraints.pinned, previous)
        rules = MoveRules(LOYALTY, self.price, limits.most_volume, limits.least_mass, constraints.most_mass)
        state = start_moves(cluster, nodes, limits.surplus)
        move_nodes(self.candidates, nodes, rules, state, Sweeps(temperatures, self.sweeps, self.seed))
        return np.asarray(state.cluster)

    def score(self, constraints: Constraints, found: Partition) -> tuple[int, float]:
        """Greater is better: first how near the count is to the quotas, and then Q less a constant of this level."""
        coarse = self.contract(found)
        cut = coarse.candidates.weights.sum(dtype=np.float64)
        missed = abs(len(found.centres) - int(constraints.quota.sum())) if self.has_count else 0
        return -missed, float(-cut - (self.price[constraints.piece[found.centres]] * coarse.volume**2).sum())


def describe_ties(
    links: Adjacency, degree: Floats, constraints: Constraints, is_natural: bool, seed: int
) -> Modularity:
    """Plain modularity for the natural size, and otherwise one that favours the quotas' count of even clusters."""
    if is_natural:
        degree, pieces = degree.astype(np.float64), len(constraints.quota)
        return Modularity(links, 0, degree, np.full(pieces, 1 / degree.sum()), np.full(pieces, np.inf), SWEEPS, seed)
    volume, total = mix_volumes(constraints, degree)
    price = RESOLUTION * np.sqrt(constraints.quota) / total
    return Modularity(links, PACE, volume, price, total / (GROUPS * constraints.quota), SWEEPS, seed)


def mix_volumes(constraints: Constraints, degree: Floats) -> tuple[Floats, Floats]:
    """Each node's volume, from its degree and its mass, and each piece's total."""
    total, mass = constraints.piece_totals(degree), constraints.piece_totals(constraints.mass)
    per_mass = NODE_SHARE * total / np.maximum(mass, 1e-300)
    return (1 - NODE_SHARE) * degree + constraints.mass * per_mass.take(constraints.piece), total


def search_communities(
    objective: Modularity,
    constraints: Constraints,
    share_of_work: float = 1.0,
    most_runs: int = MOST_RUNS,
    progress: Progress = no_progress,
) -> Partition:
    """Spends as many runs and sweeps as the graph's size allows. Tiny graphs and large ones get the least work."""
    arcs = max(objective.candidates.arc_count, 1)
    runs = int(min(RUN_WORK // arcs, MOST_RUNS) * share_of_work)
    runs = min(runs, most_runs, 1 + arcs // 50) if runs >= FEWEST_RUNS else 1
    annealing = min(int(share_of_work * ANNEALING_WORK / arcs), MOST_ANNEALING, arcs // 10)
    if annealing < FEWEST_ANNEALING or most_runs < MOST_RUNS:
        annealing = 0
    if ANNEALING_WORK // arcs < FEWEST_ANNEALING:
        objective = replace(objective, sweeps=QUICK_SWEEPS, seed=None)
    return find_best_clusters(objective, constraints, runs, annealing, progress)


def find_best_clusters(
    objective: Modularity, constraints: Constraints, runs: int, annealing_sweeps: int, progress: Progress = no_progress
) -> Partition:
    """The consensus of this many runs, annealed if that makes it better."""
    found = (
        find_clusters(objective, constraints, progress) if runs == 1 else _find_consensus(objective, constraints, runs)
    )
    if not annealing_sweeps:
        return found
    if runs == 1:  # the graph is large, and shuffled sweeps would miss the cache
        objective = replace(objective, seed=None)
        if 2 * objective.contract(found).candidates.weights.sum() > objective.candidates.weights.sum():
            annealing_sweeps *= LONGER
    annealed = reconnect(objective, constraints, objective.anneal(constraints, found.cluster, annealing_sweeps))
    return max(found, annealed, key=partial(objective.score, constraints))


def _find_consensus(objective: Modularity, constraints: Constraints, runs: int) -> Partition:
    """The best run, or the consensus on the graph of the groups that the best runs agree on."""
    score = partial(objective.score, constraints)
    shuffled = [replace(objective, seed=(objective.seed or 0) * runs + run) for run in range(runs)]
    is_worthwhile = objective.candidates.arc_count > THREADED_ARCS
    tries = in_parallel(lambda each: find_clusters(each, constraints), shuffled, is_worthwhile)
    best = sorted(tries, key=score, reverse=True)[:VOTERS]
    cores = _find_core_groups(objective.candidates, best)
    if not len(best[0].centres) < len(cores.centres) < MOST_CORES * constraints.size:
        return best[0]
    found = cores.then(_find_consensus(objective.contract(cores), constraints.contract(cores), runs))
    found = reconnect(objective, constraints, objective.refine(constraints, found.cluster))
    return max(best[0], found, key=score)


def _find_core_groups(adjacency: Adjacency, partitions: Sequence[Partition]) -> Partition:
    """The connected sets of nodes that are together in every partition."""
    core = np.zeros(adjacency.size, np.int64)
    for partition in partitions:
        core = np.unique(core * len(partition.centres) + partition.cluster, return_inverse=True)[1]
    return number_clusters(find_parts(adjacency, core.astype(np.int32)).part)

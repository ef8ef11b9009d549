"""Annealing: nodes move between neighbouring clusters, at first almost at random and in the end only for a gain."""

from dataclasses import dataclass, replace

import numpy as np

from lspool_cli.cluster.adjacency import Adjacency
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.modularity import Modularity, describe_ties
from lspool_cli.core.arrays import Floats, Index, count_by, reduce_runs
from lspool_cli.graph.assignment import Partition
from lspool_cli.kernels import annealing as kernels

HOTTEST, COLDEST, QUENCHED = 0.5, 0.1, 0.05  # in units of worth; and the share of the sweeps that have no noise
SOFTEST, FIRMEST = 0.002, 30.0  # what a node's mass beyond a bound costs, in its worth, in the first and the last sweep
WORK, FEWEST_SWEEPS, MOST_SWEEPS = 30_000_000, 12, 3000  # arcs at the borders × sweeps: more gives better clusters
SWEEPS_PER_NODE = 20  # at most, so that a tiny graph takes no time
LOYAL_SWEEPS = 10  # for each node of the mean cluster, where nodes move only as the bounds need
REACH = 1000  # arcs: a search this long seldom misses that a move would cut a cluster in two
SEARCHING = 3  # times the work where points give the worth: borders are then ragged, and the searches long
NOISE = 10_007  # random numbers that the sweeps use over and over


@dataclass(frozen=True)
class Worth:
    """What a node is worth in a cluster: its `ties` by modularity, less what it adds to the squares of the `points`."""

    ties: Modularity
    price: Floats  # modularity's, for each node
    unit: float  # a typical difference in worth between two clusters at a border
    points: Floats | None = None
    loyalty: float = 0.0  # of its volume, what a node gets for staying where it was

    @property
    def heals(self) -> bool:
        """Whether a part that is cut off from its cluster tends to dissolve, as it does if only the ties count."""
        return self.points is None and not self.loyalty

    @classmethod
    def of_links(
        cls, links: Adjacency, degree: Floats, constraints: Constraints, has_count: bool, is_loyal: bool
    ) -> "Worth":
        """By the links alone. A node that `is_loyal` moves only where the bounds need it to."""
        ties = describe_ties(links, degree, constraints, not has_count, 0)
        unit = float(np.abs(links.weights).mean()) if links.arc_count else 1.0
        return cls(replace(ties, seed=None), ties.price.take(constraints.piece), unit, loyalty=float(is_loyal))


def anneal(worth: Worth, constraints: Constraints, start: Partition, random: np.random.Generator, reach: int) -> Index:
    """Each node's cluster, with as many clusters as in `start`. Pinned nodes stay.

    A move is refused if a search of `reach` arcs shows that it would cut a cluster in two. So a large part may still
    come off, rarely.
    """
    ties, mass, count = worth.ties, constraints.mass, len(start.centres)
    links, cluster = ties.candidates, start.cluster.astype(np.int32)
    points = np.zeros((len(mass), 0)) if worth.points is None else worth.points
    charge, loyalty = worth.price * ties.volume, worth.loyalty * ties.volume
    group = constraints.group.astype(np.int32, copy=False)
    nodes = kernels.Walkers(mass, ties.volume, charge, loyalty, cluster.copy(), points, group, constraints.pinned)

    is_border = reduce_runs(np.logical_or, np.not_equal(*links.ends(cluster, links.all_rows)), links.indptr)
    sums = np.zeros((count, points.shape[1]))
    for axis, values in enumerate(points.T):
        sums[:, axis] = start.sum(values * mass)
    sizes = count_by(cluster, count).astype(np.int32)
    totals = kernels.Totals(
        cluster, is_border, start.sum(mass), start.sum(ties.volume), sizes, sums, *np.zeros((2, count))
    )

    work = np.diff(links.indptr)[is_border].sum() * (1 + points.shape[1] / 4) + len(mass) / 8
    work *= 1 if worth.points is None else SEARCHING
    useful = LOYAL_SWEEPS * len(mass) / count if worth.loyalty else SWEEPS_PER_NODE * len(mass)
    sweeps = max(int(min(WORK / work, MOST_SWEEPS, useful)), FEWEST_SWEEPS)
    heat = np.geomspace(HOTTEST, COLDEST, sweeps) * worth.unit * (np.arange(sweeps) < (1 - QUENCHED) * sweeps)
    per_node, degree = mass.mean() or 1.0, links.arc_count / len(mass)
    firmness = np.geomspace(SOFTEST, FIRMEST * max(degree, 1), sweeps) * worth.unit / per_node
    stiffness = worth.unit / per_node**2 * (count / len(mass)) ** 0.5
    noise = random.gumbel(size=NOISE)
    mean = mass.sum() / count  # a bound that the mean cluster misses cannot hold, and evenness comes nearest to it
    least, most = min(constraints.least_mass, mean), max(constraints.most_mass, mean)
    schedule = kernels.Schedule(least, most, stiffness, reach, heat, firmness, noise)
    by_cluster = np.full(count, -1, np.int32), np.empty(count, np.int32), np.empty(count)
    scratch = kernels.Scratch(*by_cluster, np.zeros(len(mass), np.int64), np.empty(len(mass), np.int32))
    kernels.anneal(links, nodes, totals, schedule, scratch)
    return cluster

"""A degree-corrected block model (Karrer and Newman, 2011): clusters, and the table of the weight between them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma

import numpy as np

from lspool_cli.cluster.adjacency import NO_INTS, Adjacency
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import Objective, merge_round
from lspool_cli.cluster.ports import Ports
from lspool_cli.core.arrays import Floats, Index, Mask, count_by, divide, offsets_of, stable_order, sum_by
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.columns import number_pairs
from lspool_cli.kernels import blocks

SHORTLIST = 5  # partners whose loss is worked out exactly, for each cluster
SMOOTHING = 0.4  # of the mean weight; about 1/e, at which one edge in an empty cell gets its exact worth
SETTLED = 0.002  # sweeps end when no more than this share of the nodes moves
NOISE = 10_007  # random numbers that a sweep uses over and over
LOYALTY = 0.15  # in nats for each unit of a node's weight, the gain that is clear: more keeps more nodes in place


@dataclass(frozen=True)
class Losses(Objective):
    """Each candidate's weight is the information that its merge would lose."""

    candidates: Adjacency
    pace: float

    def merge_costs(self, rows: slice) -> Floats:
        return self.candidates.weights[self.candidates.span(rows)]


@dataclass(frozen=True)
class BlockModel:
    """`table[s · width + p, c]` is the weight between cluster c and the p-th ports of cluster s.

    The clusters of a group have consecutive numbers. A model never changes; each step gives a new one.
    """

    ports: Ports
    constraints: Constraints  # on the nodes
    cluster: Index
    table: Floats

    @classmethod
    def of(cls, ports: Ports, constraints: Constraints, cluster: Index) -> "BlockModel":
        """The clusters may have any numbers, and those that span several groups are split."""
        cluster = number_pairs(constraints.group, cluster)
        count, row_of = int(cluster.max()) + 1, ports.number_ports(cluster)
        table, rows = np.zeros((count * ports.width, count)), np.arange(count * ports.width)
        table[rows, rows // ports.width] = sum_by(row_of, ports.loops, len(rows))
        blocks.fill_table(*ports.links, row_of, ports.width, table)
        return cls(ports, constraints, cluster, table)

    @property
    def count(self) -> int:
        return self.table.shape[1]

    @cached_property
    def limits(self) -> Constraints:
        """The constraints, with each cluster as one node."""
        member = np.empty(self.count, np.int32)
        member[self.cluster] = np.arange(len(self.cluster), dtype=np.int32)
        return self.constraints.contract(Partition(self.cluster, member))

    @cached_property
    def volumes(self) -> Floats:
        """Margins × clusters."""
        return np.ascontiguousarray(self.ports.list_margins(self.table.sum(axis=1)).T)

    @cached_property
    def information(self) -> float:
        """The total weight times the mutual information, in nats, between an edge's two clusters, less a constant."""
        return _sum_xlogx(self.table) / 2 - float(self.ports.emphasis @ list(map(_sum_xlogx, self.volumes)))

    @cached_property
    def description_length(self) -> float:
        """The nats that it takes to state the clusters, the table, and then the edges, less a constant.

        The priors are the flat ones of Peixoto (2017). An edge of the mean weight counts as one observation.
        """
        group, sizes = self.limits.group, count_by(self.cluster)
        group = np.unique(group, return_inverse=True)[1]
        counts, nodes, width = count_by(group), sum_by(group, sizes, 0), self.ports.width
        members = sum(lgamma(n + 1) + _log_choose(n - 1, k - 1) for n, k in zip(nodes, counts, strict=True))
        members -= sum(lgamma(size + 1) for size in sizes)
        is_linked = _sum_blocks(self.table, group, width) > 0  # cells between groups that never link cost nothing
        cells = float(np.repeat(counts, width) @ is_linked @ counts) / 2
        if not self.ports.is_directed:  # the cells on the diagonal have no mirror image
            cells += float(np.einsum("gpg,g->", is_linked.reshape(len(counts), width, -1), counts)) / 2
        edges = self.ports.edge_count
        return members + _log_choose(max(cells, 1) + edges - 1, edges) - self.information / self.ports.mean_weight

    def merge(self, pace: float) -> "BlockModel":
        """One round of the merges that lose least."""
        step = merge_round(Losses(self._choose_partners(), pace), self.limits)
        table = _sum_blocks(self.table, step.cluster, self.ports.width)
        return replace(self, cluster=step.cluster.take(self.cluster), table=table)

    def _choose_partners(self) -> Adjacency:
        """Each cluster's best partner. Ward's rule on the Hellinger distances between their ties makes a shortlist."""
        limits, width, gaps = self.limits, self.ports.width, np.zeros((self.count, self.count), np.float32)
        for way in range(width):
            ties = self.table[way::width]
            volume = ties.sum(axis=0)
            roots, volume = np.sqrt(divide(ties, volume)).astype(np.float32), volume.astype(np.float32)
            gaps += (1 - roots.T @ roots) * divide(np.outer(volume, volume), np.add.outer(volume, volume))
        is_barred = np.not_equal.outer(limits.group, limits.group) | np.outer(limits.pinned, limits.pinned)
        is_barred |= np.eye(self.count, dtype=bool) | (np.add.outer(limits.mass, limits.mass) > limits.most_mass)
        gaps[is_barred], length = np.inf, min(SHORTLIST, self.count)
        others = np.argsort(gaps, kind="stable")[:, :length].astype(np.int32)
        own = np.repeat(np.arange(self.count, dtype=np.int32), length)
        losses: Floats = np.empty(others.size)
        profiles = np.ascontiguousarray(self.table.T)
        blocks.measure_losses(profiles, self.volumes, self.ports.emphasis, own, others.ravel(), width, losses)
        losses = np.where(is_barred[own, others.ravel()], np.inf, losses.clip(0)).reshape(others.shape)
        has_partner = ~is_barred.all(axis=1)
        best = np.flatnonzero(has_partner), losses.argmin(axis=1)[has_partner]
        return Adjacency(offsets_of(has_partner, np.int32), others[best], losses[best].astype(np.float32))

    def move_nodes(
        self,
        random: np.random.Generator,
        sweeps: int,
        temperatures: Iterable[float] = (),
        previous: Index = NO_INTS,
        closed: Mask | None = None,
        pull: float = 0.0,
    ) -> "BlockModel":
        """Sweeps once at each temperature, and then up to `sweeps` times until the nodes settle.

        A node leaves its `previous` cluster only for a clear gain. `closed` clusters empty if the others have room,
        and those under the least mass draw nodes with a `pull`, in nats for each unit of mass.
        """
        ports, constraints, group = self.ports, self.constraints, self.limits.group
        order = np.flatnonzero(~constraints.pinned).astype(np.int32)
        start, stop = (np.searchsorted(group, group, side).astype(np.int32) for side in ("left", "right"))
        smoothing, row_of = SMOOTHING * ports.mean_weight, ports.number_ports(self.cluster)
        closed = np.zeros(self.count, bool) if closed is None else closed
        masses = (constraints.least_mass, constraints.most_mass)
        rules = blocks.BlockRules(
            order, constraints.mass, *masses, start, stop, closed, previous, LOYALTY, pull, smoothing
        )
        table, volumes = self.table.copy(), self.volumes.copy()
        log_table, log_volumes = (np.log(values + smoothing).astype(np.float32) for values in (table, volumes))
        sizes = count_by(self.cluster).astype(np.int32)
        state = blocks.BlockState(row_of, table, volumes, log_table, log_volumes, self.limits.mass.copy(), sizes)
        scratch = blocks.BlockScratch(
            np.zeros(len(table)), np.empty(len(table) + 1, np.int32), np.empty(self.count, np.float32)
        )
        for temperature in [*temperatures, *[0] * sweeps]:
            noise = random.gumbel(0, temperature * ports.mean_weight, min(NOISE, 3 * len(order)) if temperature else 0)
            moved = blocks.move_nodes(ports.arrays, rules, state, scratch, noise)
            if moved <= SETTLED * len(order) and not temperature:
                break
        cluster = row_of[:: ports.width] // ports.width
        if not sizes.all():
            return BlockModel.of(ports, constraints, cluster)
        return replace(self, cluster=cluster, table=np.where(table > 1e-9 * smoothing, table, 0))  # less is rounding


def _sum_blocks(table: Floats, joint: Index, width: int) -> Floats:
    """The table in which the clusters with the same number in `joint` are one."""
    order, starts = stable_order(joint), offsets_of(count_by(joint))[:-1]
    columns = np.add.reduceat(table[:, order], starts, axis=1).reshape(len(joint), -1)
    return np.ascontiguousarray(np.add.reduceat(columns[order], starts).reshape(len(starts) * width, -1))


def _sum_xlogx(values: Floats) -> float:
    values = values[values > 0]
    return float(np.sum(values * np.log(values)))


def _log_choose(n: float, k: float) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)

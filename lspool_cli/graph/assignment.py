"""Which clusters each node belongs to: a `Partition` while disjoint clusters are sought, and an `Assignment` of any."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    best_in_groups,
    check_positions,
    offsets_of,
    owners_of,
    reduce_runs,
    sum_by,
)
from lspool_cli.graph.sparse import Csr


@dataclass(frozen=True)
class Partition:
    """Disjoint clusters: each node's cluster, and each cluster's centre. The engine's centres ascend."""

    cluster: Index
    centres: Index

    def __post_init__(self) -> None:
        if isinstance(self.cluster, np.ndarray):  # tensors never reach a kernel, and reading them would stall a GPU
            check_positions(self.cluster, len(self.centres), "a partition's clusters")
            check_positions(self.centres, len(self.cluster), "a partition's centres")

    @classmethod
    def of(cls, home: Index) -> "Partition":
        """Makes the partition from each node's centre."""
        stays = home == np.arange(len(home), dtype=np.int32)
        return cls((np.cumsum(stays, dtype=np.int32) - 1).take(home), np.flatnonzero(stays).astype(np.int32))

    @classmethod
    def of_singletons(cls, count: int) -> "Partition":
        """Each of this many nodes is a cluster by itself."""
        return cls(np.arange(count, dtype=np.int32), np.arange(count, dtype=np.int32))

    @property
    def home(self) -> Index:
        """Each node's centre."""
        return self.centres.take(self.cluster)

    def then(self, later: "Partition") -> "Partition":
        """Both steps as one, where `later` merges these clusters."""
        return Partition(later.cluster.take(self.cluster), self.centres.take(later.centres))

    def sum(self, values: Floats) -> Floats:
        """Adds up each cluster's values."""
        return sum_by(self.cluster, values, len(self.centres))


def choose_centres(cluster: Index, rank: Floats, pinned: Mask | None = None) -> Partition:
    """Centres each cluster on its pinned node, or else on its node of highest rank."""
    rank = np.where(pinned, np.inf, rank) if pinned is not None and pinned.any() else rank
    return Partition.of(best_in_groups(cluster, rank).take(cluster))


def number_clusters(cluster: Index) -> Partition:
    """Makes a partition of the clusters, for when it does not matter which member is the centre."""
    member = np.empty(cluster.max(initial=-1) + 1, np.int32)
    member[cluster] = np.arange(len(cluster), dtype=np.int32)
    return Partition.of(member.take(cluster))


@dataclass(frozen=True, eq=False)
class Assignment:
    """A sparse nodes × clusters matrix of shares. A row adds up to 1, or is empty if the node's component kept no node.

    It holds the matrix's CSR arrays, so that a plain run need not wait for SciPy's import.
    """

    offsets: Index  # where each node's entries start
    cluster: Index  # of each entry; in a partition, that is of each node
    share: Floats
    cluster_count: int
    centres: Index | None  # each cluster's own node; DiffPool's clusters have none
    outside: Mask  # the nodes that are in no kept local set

    @classmethod
    def of_shares(cls, shares: Csr, centres: Index | None, outside: Mask) -> "Assignment":
        return cls(shares.indptr, shares.indices, shares.data, shares.shape[1], centres, outside)

    @classmethod
    def of_partition(cls, cluster: Index, centres: Index) -> "Assignment":
        nodes, cluster = len(cluster), cluster.astype(np.int32, copy=False)
        return cls(
            np.arange(nodes + 1, dtype=np.int32), cluster, np.ones(nodes), len(centres), centres, np.zeros(nodes, bool)
        )

    @classmethod
    def join(cls, parts: Sequence["Assignment"]) -> "Assignment":
        starts = offsets_of([len(part.outside) for part in parts])
        centres = [part.centres + start for part, start in zip(parts, starts, strict=False) if part.centres is not None]
        return cls.of_shares(
            scipy.sparse.csr_array(scipy.sparse.block_diag([part.shares for part in parts], format="csr")),
            np.concatenate(centres) if centres else None,
            np.concatenate([part.outside for part in parts]),
        )

    @cached_property
    def shares(self) -> Csr:
        return scipy.sparse.csr_array((self.share, self.cluster, self.offsets), (len(self.outside), self.cluster_count))

    @cached_property
    def is_partition(self) -> bool:
        return len(self.share) == len(self.outside) and bool((self.share == 1).all())

    def sum(self, values: np.ndarray) -> Floats:
        """Each cluster's total of the nodes' values, by share."""
        parts = values if self.is_partition else self.share * np.repeat(values, np.diff(self.offsets))
        return sum_by(self.cluster, parts, self.cluster_count)

    @property
    def coverage(self) -> float:
        """The share of the nodes that some cluster really holds."""
        return 1 - float(self.outside.mean()) if len(self.outside) else 1.0

    def unsort(self, order: Index, place: Index) -> "Assignment":
        """The assignment in which node i has the number `order[i]`. `place` is the inverse of `order`."""
        centres, outside = None if self.centres is None else order.take(self.centres), self.outside.take(place)
        if self.is_partition:
            return Assignment(self.offsets, self.cluster.take(place), self.share, self.cluster_count, centres, outside)
        return Assignment.of_shares(self.shares[place], centres, outside)

    def then(self, later: "Assignment") -> "Assignment":
        """Both levels as one."""
        centres = None if self.centres is None or later.centres is None else self.centres[later.centres]
        if self.is_partition and later.is_partition:
            outside = self.outside | later.outside.take(self.cluster)
            return Assignment(
                self.offsets, later.cluster.take(self.cluster), self.share, later.cluster_count, centres, outside
            )
        shares = self.shares @ later.shares
        shares.sort_indices()
        return Assignment.of_shares(shares, centres, self.outside | (self.shares @ ~later.outside == 0))


def largest_in_rows(matrix: Csr) -> Index:
    """The column of each row's largest entry, the first on a tie, and −1 for an empty row."""
    rows = owners_of(matrix.indptr)
    best = np.flatnonzero(matrix.data == reduce_runs(np.maximum, matrix.data, matrix.indptr)[rows])[::-1]
    columns = np.full(matrix.shape[0], -1, np.int32)
    columns[rows[best]] = matrix.indices[best]
    return columns

"""The assignment: which clusters each node belongs to. Reports, metrics, pictures and lifting all work from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lspool_cli.core.arrays import Index, Mask, offsets_of, owners_of, reduce_runs
from lspool_cli.graph.csr import Csr, one_hot


@dataclass(frozen=True, eq=False)
class Assignment:
    """`shares` is nodes × clusters. A row adds up to 1, or is empty if the node's component kept no node."""

    shares: Csr
    centres: Index | None  # each cluster's own node; DiffPool's clusters have none
    outside: Mask  # the nodes that are in no kept local set

    @classmethod
    def of_partition(cls, cluster: Index, centres: Index) -> "Assignment":
        return cls(one_hot(cluster, len(centres), np.ones(len(cluster))), centres, np.zeros(len(cluster), bool))

    @classmethod
    def join(cls, parts: Sequence["Assignment"]) -> "Assignment":
        starts = offsets_of([len(part.outside) for part in parts])
        centres = [part.centres + start for part, start in zip(parts, starts, strict=False) if part.centres is not None]
        return cls(
            sparse.csr_array(sparse.block_diag([part.shares for part in parts], format="csr")),
            np.concatenate(centres) if centres else None,
            np.concatenate([part.outside for part in parts]),
        )

    @property
    def cluster_count(self) -> int:
        return self.shares.shape[1]

    @property
    def is_partition(self) -> bool:
        return self.shares.nnz == len(self.outside) and bool((self.shares.data == 1).all())

    @property
    def coverage(self) -> float:
        """The share of the nodes that some cluster really holds."""
        return 1 - float(self.outside.mean()) if len(self.outside) else 1.0

    def then(self, later: "Assignment") -> "Assignment":
        """Both levels as one."""
        shares = self.shares @ later.shares
        shares.sort_indices()
        centres = None if self.centres is None or later.centres is None else self.centres[later.centres]
        return Assignment(shares, centres, self.outside | (self.shares @ ~later.outside == 0))


def largest_in_rows(matrix: Csr) -> Index:
    """The column of each row's largest entry, the first on a tie, and −1 for an empty row."""
    rows = owners_of(matrix.indptr)
    best = np.flatnonzero(matrix.data == reduce_runs(np.maximum, matrix.data, matrix.indptr)[rows])[::-1]
    columns = np.full(matrix.shape[0], -1, np.int32)
    columns[rows[best]] = matrix.indices[best]
    return columns

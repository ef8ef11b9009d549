"""The primitives for structure that stays on a GPU. Only counts, of a graph or a component each, leave it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.nn.learning.ops import TorchOps
from lspool_cli.nn.ops import LAST, Array, IndexOps

RESIDENT = {"cuda"}  # the kinds of device that hold structure; the others lack torch's sparse product, or are slower
GAP_CELLS = 2**24  # edges × features that are compared at once, which take about 300 MB


@dataclass(frozen=True, eq=False)
class DeviceMatrix:
    """A sparse matrix whose column indices are int64, and ascend within each row."""

    data: Tensor
    indices: Tensor
    indptr: Tensor
    shape: tuple[int, int]

    @classmethod
    def in_order(cls, data: Tensor, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> Self:
        """Builds a matrix from distinct entries that are sorted by row and then by column."""
        starts = torch.searchsorted(rows.contiguous(), torch.arange(shape[0] + 1, device=rows.device))
        return cls(data, columns, starts, shape)

    @classmethod
    def summed(cls, data: Tensor, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> Self:
        """Builds a matrix from entries in any order, and adds up those in the same place."""
        width = max(shape[1], 1)
        keys, slot = torch.unique(rows * width + columns, return_inverse=True)
        return cls.in_order(data.new_zeros(len(keys)).index_add_(0, slot, data), keys // width, keys % width, shape)

    @property
    def nnz(self) -> int:
        return len(self.indices)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.indptr.diff(), output_size=self.nnz)

    @cached_property
    def transpose(self) -> "DeviceMatrix":
        columns, order = self.indices.sort(stable=True)
        return self.in_order(self.data[order], columns, self.rows[order], self.shape[::-1])

    def filter(self, wanted: Tensor) -> Self:
        entries = wanted.nonzero()[:, 0]
        return self.in_order(self.data[entries], self.rows[entries], self.indices[entries], self.shape)

    def __getitem__(self, rows: Tensor) -> "DeviceMatrix":
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
        total = int(indptr[-1])
        entries = (starts - indptr[:-1]).repeat_interleave(lengths, output_size=total)
        entries += torch.arange(total, device=rows.device)
        return DeviceMatrix(self.data[entries], self.indices[entries], indptr, (len(rows), self.shape[1]))

    def __add__(self, other: "DeviceMatrix") -> Self:
        pairs = (self.data, other.data), (self.rows, other.rows), (self.indices, other.indices)
        data, rows, columns = map(torch.cat, pairs)
        total = self.summed(data, rows, columns, self.shape)
        return total.filter(total.data != 0)

    def __matmul__(self, other: "DeviceMatrix") -> Self:
        shape = self.shape[0], other.shape[1]
        if not self.nnz or not other.nnz:
            return self.in_order(self.data[:0], self.indices[:0], self.indices[:0], shape)
        with NO_WARNINGS:  # torch calls its sparse tensors beta
            product = torch.sparse.mm(self.as_tensor(), other.as_tensor()).coalesce()
        rows, columns = product.indices()
        return self.in_order(product.values(), rows, columns, shape)

    def as_tensor(self) -> Tensor:
        places, device = torch.stack([self.rows, self.indices]), self.data.device
        return torch.sparse_coo_tensor(
            places, self.data, self.shape, device=device, check_invariants=False, is_coalesced=True
        )


def ops_for(like: Tensor) -> TorchOps:
    return DeviceOps(like) if like.device.type in RESIDENT else TorchOps(like)


class DeviceStructure(IndexOps):
    library = torch

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def put(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values.astype(np.int64) if values.dtype.kind in "iu" else values.copy())
        return tensor.to(self.device, non_blocking=True)

    def get(self, values: Tensor) -> np.ndarray:
        return values.cpu().numpy()

    def cast(self, values: Tensor, dtype: str) -> Tensor:
        return values.to(_find_dtype(dtype))

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self.device)

    def full(self, count: int, value: float, dtype: str) -> Tensor:
        return torch.full((count,), value, dtype=_find_dtype(dtype), device=self.device)

    def take(self, values: Tensor, places: Tensor) -> Tensor:
        return values[places]

    def nonzero(self, mask: Tensor) -> Tensor:
        return mask.nonzero()[:, 0]

    def scan(self, values: Tensor) -> Tensor:
        return values.cumsum(0)

    def stable_order(self, keys: Tensor) -> Tensor:
        return keys.argsort(stable=True)

    def inverse_of(self, order: Tensor) -> Tensor:
        return torch.empty_like(order).scatter_(0, order, self.arange(len(order)))

    def place_in_group(self, group: Tensor) -> Tensor:
        ascending, order = group.sort(stable=True)
        place = self.arange(len(group)) - torch.searchsorted(ascending, ascending)
        return torch.empty_like(order).scatter_(0, order, place)

    def count_by(self, group: Tensor, count: int) -> Tensor:
        return self.full(count, 0, "index").index_add_(0, group, torch.ones_like(group))  # bincount would wait

    def sum_by(self, group: Tensor, values: Tensor, count: int) -> Tensor:
        return self.full(count, 0, "float64").index_add_(0, group, values.double())

    def least_by(self, group: Tensor, values: Tensor, count: int) -> Tensor:
        return self.full(count, LAST, "index").scatter_reduce_(0, group, values, "amin")

    def marks(self, chosen: Tensor, count: int) -> Tensor:
        return self.full(count, False, "bool").index_fill_(0, chosen, True)

    def repeat(self, values: Tensor, counts: Tensor, total: int) -> Tensor:
        return values.repeat_interleave(counts, output_size=total)

    def matrix(self, data: Tensor, indices: Tensor, indptr: Tensor, columns: int) -> DeviceMatrix:
        return DeviceMatrix(data, indices, indptr, (len(indptr) - 1, columns))

    def rows_of(self, matrix: DeviceMatrix) -> Tensor:
        return matrix.rows

    def row_sums(self, matrix: DeviceMatrix) -> Tensor:
        return self.sum_by(matrix.rows, matrix.data, matrix.shape[0])

    def transpose(self, matrix: DeviceMatrix) -> DeviceMatrix:
        return matrix.transpose

    def sorted(self, matrix: DeviceMatrix) -> DeviceMatrix:
        return matrix

    def plus_identity(self, matrix: DeviceMatrix) -> DeviceMatrix:
        """Adds the identity without a sort: each entry moves on by the diagonal entries that now come before it."""
        indptr, total = matrix.indptr + self.arange(len(matrix.indptr)), matrix.nnz + matrix.shape[0]
        slots = self.arange(matrix.nnz) + matrix.rows + (matrix.indices > matrix.rows)
        indices = torch.repeat_interleave(indptr.diff(), output_size=total).scatter_(0, slots, matrix.indices)
        return DeviceMatrix(matrix.data.new_ones(total).scatter_(0, slots, matrix.data), indices, indptr, matrix.shape)

    def off_diagonal(self, matrix: DeviceMatrix) -> DeviceMatrix:
        return matrix.filter(matrix.rows != matrix.indices)

    def symmetric(self, source: Tensor, target: Tensor, strength: Tensor, count: int) -> DeviceMatrix:
        ends = torch.cat([source, target]), torch.cat([target, source])
        return self.off_diagonal(DeviceMatrix.summed(strength.repeat(2), *ends, (count, count)))

    def contract(self, adjacency: DeviceMatrix, cluster: Tensor, count: int) -> DeviceMatrix:
        ends = cluster[adjacency.rows], cluster[adjacency.indices]
        return self.off_diagonal(DeviceMatrix.summed(adjacency.data, *ends, (count, count)))

    def strongest(self, adjacency: DeviceMatrix, strength: Tensor) -> Tensor:
        packed, best = (strength << 32) | adjacency.indices, self.full(adjacency.shape[0], 0, "index")
        return best.scatter_reduce_(0, adjacency.rows, packed, "amax") & 0xFFFFFFFF

    def components(self, adjacency: DeviceMatrix) -> Tensor:
        """Numbers the components: each tree joins the least root beside it and is flattened, until no two touch."""
        root = nodes = self.arange(adjacency.shape[0])
        while True:
            parent = root.scatter_reduce(0, root[adjacency.rows], root[adjacency.indices], "amin")
            if torch.equal(parent, root):
                return ((root == nodes).cumsum(0) - 1)[root]
            while not torch.equal(root := parent[parent], parent):
                parent = root[root[root[root]]]  # several jumps for each wait

    def nearest(self, adjacency: DeviceMatrix, origins: Tensor) -> Tensor:
        count = adjacency.shape[0]
        found = self.least_by(origins, self.arange(len(origins)), count)
        while True:
            wider = torch.where(found < LAST, found, self.least_by(adjacency.rows, found[adjacency.indices], count))
            if torch.equal(wider, found):
                return torch.where(found < LAST, found, -1)
            found = wider


class DeviceOps(TorchOps):
    def __init__(self, like: Tensor) -> None:
        super().__init__(like)
        self.structure = DeviceStructure(like.device)

    def constant(self, values: Array) -> Tensor:
        return (self.structure.put(values) if isinstance(values, np.ndarray) else values).to(self.dtype)

    def detach(self, values: Tensor) -> Tensor:
        return values.detach()

    def largest_gap(self, adjacency: DeviceMatrix, x: Tensor) -> Tensor:
        """Finds the farthest neighbours without autograd, so that only a nodes × features gather is recorded.

        Unlike the maximum of an embedding bag, a gather has a deterministic gradient on CUDA, and a second derivative.
        """
        if not adjacency.nnz or not x.numel():
            return x * 0
        with torch.no_grad():
            blocks = x.split(max(1, GAP_CELLS // adjacency.nnz), 1)
            farthest = torch.cat([_find_farthest(adjacency, block) for block in blocks], 1)
        return (x.gather(0, farthest) - x).abs()


def _find_farthest(adjacency: DeviceMatrix, x: Tensor) -> Tensor:
    """Returns each node's farthest neighbour in each feature: the last on a tie, and the node itself if it has none."""
    gaps = (x[adjacency.indices] - x[adjacency.rows]).abs_()
    rows = adjacency.rows[:, None].expand_as(gaps)
    largest = torch.zeros_like(x).scatter_reduce_(0, rows, gaps, "amax")
    candidates = adjacency.indices[:, None] * (gaps >= largest[adjacency.rows])
    nodes = torch.arange(len(x), device=x.device)[:, None].repeat(1, x.shape[1])
    return nodes.scatter_reduce_(0, rows, candidates, "amax", include_self=False)


def _find_dtype(name: str) -> Any:
    return torch.int64 if name == "index" else getattr(torch, name)

"""A CSR matrix of tensors, which spells what it can do as SciPy does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from lspool_cli.core.threads import NO_WARNINGS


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

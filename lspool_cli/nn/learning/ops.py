"""The torch versions of the primitives in `nn.ops`."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lspool_cli.core.arrays import Index
from lspool_cli.graph.sparse import find_farthest
from lspool_cli.nn.ops import Array, IndexOps, Matrix, Ops

CPU = torch.device("cpu")


@cache
def _generator_lock(_process: int) -> "threading.RLock":
    """A forked process gets its own lock, because the thread that held the parent's does not exist there."""
    return threading.RLock()


@contextmanager
def isolate_torch(device: torch.device = CPU) -> Iterator[None]:
    """Lends torch's generators for the CPU and `device` to one caller at a time, and restores them afterwards.

    Inside, torch runs on one thread, because the thread count would change the last bits of the results.
    """
    gpus = [device] if device.type == "cuda" else []
    with _generator_lock(os.getpid()), torch.random.fork_rng(gpus, device_type="cuda"), torch.enable_grad():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def seed_torch(seed: int, device: torch.device = CPU) -> None:
    """Seeds only the generators that `isolate_torch` restores. `torch.manual_seed` would reseed every GPU's."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


class TorchOps(Ops):
    """Works on the device and in the precision of `like`. The structure stays in SciPy, the fastest on a CPU."""

    library = torch

    def __init__(self, like: Tensor) -> None:
        self.device, self.dtype = like.device, like.dtype

    def constant(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=self.dtype, device=self.device)

    def detach(self, values: Tensor) -> Array:
        values = values.detach().cpu()
        return (values.double() if values.is_floating_point() else values).numpy()

    def product(self, matrix: Matrix, x: Tensor, symmetric: bool = False) -> Tensor:
        return _SparseProduct.apply(x, matrix, None if symmetric else self.structure)

    def take(self, x: Tensor, rows: Index) -> Tensor:
        return x.index_select(0, torch.as_tensor(rows, device=self.device))

    def sum_by(self, x: Tensor, group: Index, count: int) -> Tensor:
        places = torch.as_tensor(group, dtype=torch.int64, device=self.device)
        return x.new_zeros(count, x.shape[1]).index_add(0, places, x)

    def sum_at_ends(self, x: Tensor, e: Tensor, gate: Tensor, low: Index, high: Index) -> tuple[Tensor, Tensor]:
        up, down = (self.take(x, ends) * gate[:, None] for ends in (low, high))
        of_pairs = self.sum_by(e, low, len(x)) + self.sum_by(e, high, len(x))
        return of_pairs, self.sum_by(down, low, len(x)) + self.sum_by(up, high, len(x))

    def map_rows(self, work: Callable[[slice], Tensor], count: int) -> Tensor:
        return work(slice(None))

    def largest_gap(self, adjacency: Matrix, x: Tensor) -> Tensor:
        """Finds the farthest neighbours without autograd, so that only a nodes × features gather is recorded."""
        values = x.detach().cpu().to(torch.promote_types(x.dtype, torch.float32)).numpy()
        farthest = torch.as_tensor(find_farthest(adjacency, values)[1], dtype=torch.int64, device=self.device)
        return (x.gather(0, farthest) - x).abs()

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def elu(self, x: Tensor) -> Tensor:
        return functional.elu(x)

    def log_softmax(self, x: Tensor) -> Tensor:
        return x.log_softmax(-1)


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, matrix: Matrix, transposer: IndexOps | None) -> Tensor:
        """Multiplies `matrix` by `x`. A symmetric matrix needs no `transposer` for its gradient."""
        context.matrix, context.transposer = matrix, transposer
        if not x.numel() or not matrix.nnz:
            return x.new_zeros(matrix.shape[0], x.shape[1])
        indices, offsets = (torch.as_tensor(part, device=x.device) for part in (matrix.indices, matrix.indptr))
        offsets = offsets.to(indices.dtype)
        weights = torch.as_tensor(matrix.data, dtype=x.dtype, device=x.device)
        # A bag of embeddings is a CSR product, and is several times faster than torch.sparse.
        return functional.embedding_bag(
            indices, x.detach().contiguous(), offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        transposed = context.transposer.transpose(context.matrix) if context.transposer else context.matrix
        return _SparseProduct.apply(gradient, transposed, context.transposer), None, None

"""Runs array work in cache-sized blocks on several cores. The blocks never depend on the core count."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lspool_cli.core.arrays import Index

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_ENTRIES = 100_000  # fit the cache
MOST_THREADS = 16  # more only wait for memory and for the interpreter lock
THREADS_VARIABLE = "LSPOOL_THREADS"


def core_count() -> int:
    """The cores that this process may use."""
    if os.environ.get(THREADS_VARIABLE, "").isdecimal():
        return max(1, int(os.environ[THREADS_VARIABLE]))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def row_blocks(indptr: Index, entries: int = BLOCK_ENTRIES) -> list[slice]:
    """Runs of rows that each hold about `entries` stored values."""
    cuts = np.searchsorted(indptr, np.arange(entries, indptr[-1], entries, dtype=indptr.dtype)).tolist()
    return [slice(*pair) for pair in pairwise([0, *sorted({*cuts, len(indptr) - 1})])]


def row_runs(rows: int, width: int = 1) -> list[slice]:
    """Runs of the rows of an array that each hold about `BLOCK_ENTRIES` cells. An empty array has one."""
    step = max(1, BLOCK_ENTRIES // width)
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool = True) -> list[Result]:
    """Maps `work` over `items` on threads: NumPy and SciPy release the interpreter lock."""
    return list(in_turn(work, items) if worthwhile else map(work, items))


def in_turn(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`in_parallel` for results that are used up one by one, so that they need not all be held."""
    if len(items) < 2 or core_count() == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(core_count(), len(items), MOST_THREADS)) as threads:
        yield from threads.map(work, items)


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # loads SciPy's own BLAS, so that the controller finds it

    return ThreadpoolController()


class SerialBlas:
    """Holds BLAS to one thread while any thread is inside, because its last bits vary with the thread count."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _libraries().limit(limits=1, user_api="blas")
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


SERIAL_BLAS = SerialBlas()

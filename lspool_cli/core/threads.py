"""Work on several cores: `in_parallel` for blocks of an array, and `map_ahead` for a stream of larger tasks.

The blocks fit the cache, and never depend on the number of cores.
"""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from importlib import import_module
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lspool_cli.core.machine import core_count

Item = TypeVar("Item")
Value = TypeVar("Value")
Mapper = Callable[..., Iterable[Any]]  # takes a function and its items, as `map` does

BLOCK_ENTRIES = 100_000  # fit the cache
MOST_THREADS = 16  # more only wait for memory and for the interpreter lock
POLL_SECONDS = 1


def row_blocks(indptr: np.ndarray, entries: int = BLOCK_ENTRIES) -> list[slice]:
    """Runs of rows that each hold about `entries` stored values."""
    cuts = np.searchsorted(indptr, np.arange(entries, indptr[-1], entries, dtype=indptr.dtype)).tolist()
    return [slice(*pair) for pair in pairwise([0, *sorted({*cuts, len(indptr) - 1})])]


def row_runs(rows: int, width: int = 1) -> list[slice]:
    """Runs of the rows of an array that each hold about `BLOCK_ENTRIES` cells. An empty array has one."""
    step = max(1, BLOCK_ENTRIES // width)
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def in_parallel(work: Callable[[Item], Value], items: Sequence[Item], worthwhile: bool = True) -> list[Value]:
    """Maps `work` over `items` on threads: NumPy and SciPy release the interpreter lock.

    The caller works too, and waits only for helpers that have started, so calls may nest. The error that it raises
    is that of the earliest item.
    """
    if len(items) < 2 or not worthwhile or (cores := min(core_count(), MOST_THREADS)) == 1:
        return list(map(work, items))
    waiting, results, errors = enumerate(items), dict[int, Value](), dict[int, BaseException]()

    def drain() -> None:
        for number, item in waiting:
            try:
                results[number] = work(item)
            except BaseException as error:
                errors[number] = error
                if not isinstance(error, Exception):  # Ctrl-C waits for nobody
                    raise
            if errors:
                return

    helpers = [_helpers(os.getpid()).submit(drain) for _ in range(min(cores, len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [results.pop(number) for number in range(len(items))]


def in_background(work: Callable[[], Value], size: int) -> Future[Value]:
    """Starts a job on arrays of about this size, for a core that would be idle. A small job is done at once."""
    if size > BLOCK_ENTRIES and core_count() > 1:
        return _helpers(os.getpid()).submit(work)
    done = Future[Value]()
    done.set_result(work())
    return done


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so it gets its own. They start as they are needed."""
    return ThreadPoolExecutor(2 * MOST_THREADS)


def map_ahead(
    executor: Executor,
    ahead: int,
    work: Callable[[Item], Value],
    items: Iterable[Item],
    ordered: bool = True,
    check_alive: Callable[[], None] = lambda: None,
) -> Iterator[Value]:
    """A lazy `map` on threads, processes or a cluster. At most `ahead` tasks are queued, so that memory stays flat.

    While it waits, it calls `check_alive` now and then, which may raise an error.
    """
    queued = deque[Future[Value]]()

    def take() -> Value:
        while not (done := wait([queued[0]] if ordered else queued, POLL_SECONDS, FIRST_COMPLETED).done):
            check_alive()
        queued.remove(future := done.pop())
        return future.result()

    for item in items:
        queued.append(executor.submit(work, item))
        if len(queued) >= ahead:
            yield take()
    while queued:
        yield take()


@contextmanager
def open_threads(count: int) -> Iterator[Mapper]:
    """Yields a `map_ahead` on threads, for results that are too large to hold all at once. No work outlasts it."""
    threads = ThreadPoolExecutor(count)
    try:
        yield partial(map_ahead, threads, count + 2)
    finally:
        threads.shutdown(cancel_futures=True)


@cache
def _find_libraries(module: str) -> ThreadpoolController:
    """Only libraries that are loaded can be limited, so this loads the module's BLAS first."""
    import_module(module)

    return ThreadpoolController()


class SharedSetting:
    """A setting of the whole process that holds while any thread is inside, and is undone when the last one leaves.

    If each thread saved and restored the setting for itself, one could restore what another had set, for good.
    """

    def __init__(self, apply: Callable[[], AbstractContextManager[Any]]) -> None:
        self.apply, self.applied = apply, ExitStack()
        self.lock, self.users = threading.Lock(), list[int]()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.applied.enter_context(self.apply())
            self.users.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users.remove(threading.get_ident())
            if not self.users:
                self.applied.close()

    def _forget_other_threads(self) -> None:
        """Only the forking thread lives on in a child, so the others will never leave or release the lock."""
        self.lock, self.users = threading.Lock(), [user for user in self.users if user == threading.get_ident()]
        if not self.users:
            self.applied.close()


# The last bits of BLAS's results vary with its thread count.
SERIAL_NUMPY_BLAS = SharedSetting(lambda: _find_libraries("numpy").limit(limits=1, user_api="blas"))
SERIAL_BLAS = SharedSetting(lambda: _find_libraries("scipy.linalg").limit(limits=1, user_api="blas"))
NO_WARNINGS = SharedSetting(lambda: warnings.catch_warnings(action="ignore"))

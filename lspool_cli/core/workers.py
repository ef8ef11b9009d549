"""Where work runs: here, in local processes, or on a Dask cluster, all behind one `map`."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.machine import core_count, thread_limits, tune_process
from lspool_cli.core.threads import POLL_SECONDS, Mapper, map_ahead

WORTHWHILE_SECONDS = 2.0  # starting workers takes about a third of this
CONNECT_SECONDS = 10
WORKER_SECONDS = 30  # how long a cluster may be without workers: enough for one to be restarted
MOST_ON_WINDOWS = 61  # the limit of ProcessPoolExecutor there
QUEUED_PER_WORKER = 16
DASK_LOGGERS = ("distributed", "tornado", "asyncio")


@dataclass(frozen=True)
class Workers:
    """Where the options --jobs and --scheduler say that work should run."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UsageError(f"--jobs must be a whole number from 1, not {self.jobs!r}")
        if self.jobs and self.scheduler:
            raise UsageError("give --jobs or --scheduler, not both")

    @contextmanager
    def mapper(self, tasks: int, seconds: float, ordered: bool = True) -> Iterator[Mapper]:
        """Yields a lazy `map` for this many tasks, which would take about `seconds` in one process."""
        count = min(
            self.jobs or core_count(), core_count(), tasks, MOST_ON_WINDOWS if sys.platform == "win32" else tasks
        )
        if self.scheduler:
            with _silence_dask(), _connect_to_cluster(self.scheduler) as (executor, count, check_alive):
                yield partial(map_ahead, executor, QUEUED_PER_WORKER * count, ordered=ordered, check_alive=check_alive)
        elif count > 1 and seconds >= WORTHWHILE_SECONDS:
            with _processes(count) as executor:
                yield partial(map_ahead, executor, QUEUED_PER_WORKER * count, ordered=ordered)
        else:
            yield map


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    """Starts local workers. They are spawned, because Polars' threads do not survive a fork."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing.context import SpawnContext

    started, start_method = [], multiprocessing.get_start_method(allow_none=True)

    class RecordingContext(SpawnContext):
        """Tells our workers apart from the caller's other children."""

        def Process(self, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
            started.append(super().Process(*arguments, **keywords))
            return started[-1]

    executor = ProcessPoolExecutor(count, RecordingContext(), _prepare_worker, (core_count() // count,))
    try:
        yield executor
    except BrokenProcessPool:
        raise LspoolError(
            "a worker was killed, perhaps for memory; run again with fewer --jobs and --skip-existing"
        ) from None
    except BaseException:
        for worker in started:
            if worker.is_alive():
                worker.kill()
        raise
    finally:
        executor.shutdown(cancel_futures=True)
        multiprocessing.set_start_method(start_method, force=True)  # spawning settles a default that was still open


def _prepare_worker(threads: int) -> None:
    """Makes a worker keep to its share of the cores, leave Ctrl-C to its parent, and end with its parent."""
    import multiprocessing

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.environ.update(thread_limits(threads))
    threadpool_limits(threads)  # for the libraries that have read the environment already
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _silence_dask() -> Iterator[None]:
    """Silences Dask and its event loop, whose traceback for each lost connection would bury our one line."""
    import logging

    try:
        import distributed  # noqa: F401  # sets its loggers' levels as it loads
    except ImportError:
        raise LspoolError('--scheduler needs Dask; install lspool with its extra: pip install ".[cluster]"') from None
    names = [name for name in [*DASK_LOGGERS, *logging.root.manager.loggerDict] if name.split(".")[0] in DASK_LOGGERS]
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[tuple[Executor, int, Callable[[], None]]]:
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise LspoolError("no Dask scheduler answers here; check the --scheduler address", address) from None
    stopped = LspoolError(
        "the Dask scheduler stopped answering; restart it, and run again with --skip-existing", address
    )
    last_seen = time.monotonic()

    def check_alive() -> None:
        nonlocal last_seen
        if client.status != "running" or client.scheduler is None:
            raise stopped
        if client.nthreads(callback_timeout=WORKER_SECONDS):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > WORKER_SECONDS:
            raise LspoolError(
                f"this cluster has had no workers for {WORKER_SECONDS} s; start some with dask worker", address
            )

    try:
        while not (threads := sum(client.nthreads().values())):
            check_alive()
            time.sleep(POLL_SECONDS)
        yield client.get_executor(pure=False), threads, check_alive
    except KilledWorker:
        raise LspoolError(
            "one task killed worker after worker, perhaps for memory; use larger workers", address
        ) from None
    except Exception as error:
        is_lost = isinstance(error, CancelledError | CommClosedError | TimeoutError) or client.status != "running"
        if is_lost:
            raise stopped from None
        raise
    finally:
        with suppress(Exception):  # a dead scheduler cannot be told
            client.close(timeout=CONNECT_SECONDS)

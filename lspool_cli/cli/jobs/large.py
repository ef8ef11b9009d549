"""Jobs whose graph may not fit in memory. The check is quick for a small input, which never imports `disk`'s engine."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from lspool_cli.cli.jobs.planning import Job
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.errors import Interrupted, LspoolError
from lspool_cli.core.machine import find_free_memory
from lspool_cli.core.threads import Mapper, open_threads
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import FIXED_BYTES, Budget
from lspool_cli.io.files.source import STDIO, suffix_of
from lspool_cli.io.files.streams import is_stream
from lspool_cli.options.commands import LargeOptions
from lspool_cli.options.reading import ReadOptions

SMALL_BYTES = 1 << 20  # an input of this size is not worth asking how much memory is free
TEXT_FACTOR, PACKED_FACTOR = 50, 1000  # the most memory that a run takes, over the size of its input
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".edges", ".graphml")


def find_tight_budget(job: Job, options: LargeOptions) -> Budget | None:
    """The budget, unless the input is so small that it surely fits."""
    if not all(map(os.path.isfile, job.inputs)):
        return None
    most = sum(
        os.path.getsize(path) * (TEXT_FACTOR if path.lower().endswith(TEXT_SUFFIXES) else PACKED_FACTOR)
        for path in job.inputs
    )
    if not options.memory and most < TEXT_FACTOR * SMALL_BYTES:
        return None
    memory = options.memory or find_free_memory()
    return Budget(memory, is_stated=bool(options.memory)) if FIXED_BYTES + most > memory else None


def pool_if_large(
    job: Job,
    reading: ReadOptions,
    settings: Settings,
    budget: Budget,
    options: LargeOptions,
    workers: Workers,
    report: Callable[[float, str], None],
) -> Result | None:
    """Pools the job's graph on disk, or returns None if it fits in memory."""
    from lspool_cli.disk.deciding import decide
    from lspool_cli.disk.passes import Passes
    from lspool_cli.disk.pooling import pool_on_disk
    from lspool_cli.disk.scratch import open_scratch

    paths = job.absolute().inputs if workers.scheduler else job.inputs
    with workers.mapper(0, 0) if workers.scheduler else nullcontext() as cluster_map:

        def open_map(budget: Budget) -> AbstractContextManager[Mapper]:
            """On one machine the tasks run on threads, which share the arrays of the nodes."""
            threads = min(budget.threads, workers.jobs or budget.threads)
            return nullcontext(cluster_map) if cluster_map else open_threads(threads)

        with open_map(budget) as mapper:
            if (
                plan := decide(paths, bool(job.parts), reading, settings, "scores" in job.reports, budget, mapper)
            ) is None:
                return None
        try:
            with open_scratch(options.scratch) as folder, open_map(plan.budget) as mapper:
                passes = Passes(plan.budget, folder, mapper, bool(workers.scheduler), report)
                return pool_on_disk(passes, plan, reading, settings)
        except KeyboardInterrupt:
            raise Interrupted("interrupted; nothing was written, and the scratch files are gone") from None


@contextmanager
def spool_stream(job: Job, options: LargeOptions) -> Iterator[Job]:
    """A pipe has no size, and can be read only once. So under --memory or --scratch it is copied to a file first."""
    if not (is_stream(job.input) and (options.memory or options.scratch)):
        yield job
        return
    from lspool_cli.disk.scratch import explain_scratch_errors, open_scratch

    with open_scratch(options.scratch) as folder:
        path = folder / f"stdin{suffix_of(job.input)}"
        with (
            sys.stdin.buffer if job.input == STDIO else open(job.input, "rb") as stream,
            explain_scratch_errors(path),
            open(path, "wb") as copy,
        ):
            shutil.copyfileobj(stream, copy)
        try:
            yield replace(job, input=str(path))
        except LspoolError as error:
            error.file = None if error.file == str(path) else error.file
            raise

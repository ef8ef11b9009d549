"""Runs the jobs of `pool`, in bundles that workers share. A single run is a batch of one."""

import gc
import os
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from lspool_cli.cli.jobs import Job
from lspool_cli.cli.origins import describe_options, find_origin, is_up_to_date
from lspool_cli.cli.task import (
    SECONDS_PER_BYTE,
    SECONDS_PER_FILE,
    SECONDS_PER_FIT,
    Outcome,
    Status,
    Task,
    pool_graph,
    read_job,
    write_job,
)
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import coarsen_alike
from lspool_cli.core.arrays import no_progress
from lspool_cli.core.errors import LspoolError, UsageError, explain_error
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import find_tight_budget
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.paths import is_stream, sweep
from lspool_cli.io.files.source import suffix_of
from lspool_cli.options.commands import BatchOptions
from lspool_cli.options.kinds import AUTO

BUNDLE_FILES, BUNDLE_BYTES = 32, 1_000_000  # small files go to a worker together, and are pooled together

Value = TypeVar("Value")

PREVIOUS = "previous"


def run_jobs(
    task: Task, jobs: list[Job], workers: Workers, options: BatchOptions, progress: Callable[..., None]
) -> Generator[Outcome, None, None]:
    """Yields an outcome for each job, in order. A lone job tells `progress` how far it is, and what it does."""
    # A graph that may not fit gets all the memory. On a cluster, it gets all the workers if it is alone.
    may_be_large = len(jobs) == 1 or not workers.scheduler
    is_large = may_be_large and any(find_tight_budget(job.inputs, task.large.memory) for job in jobs)
    paths = [
        *task.reading.files(),
        *task.pooling.files(),
        *(path for job in jobs for path in (*job.inputs, *job.files)),
    ]
    stream = next(filter(is_stream, paths), None)
    if stream and workers.scheduler and not is_large:
        raise UsageError(f"a cluster's workers cannot reach {stream}; name a file, or leave out --scheduler")
    if options.skip_existing and jobs and all(map(is_stream, jobs[0].files)):
        raise UsageError("--skip-existing has no effect without an output file")

    task = replace(task, strict=len({suffix_of(job.input) for job in jobs}) == 1)
    if options.out_dir or options.skip_existing:
        task = replace(
            task, description=describe_options([task.reading, task.pooling, task.drawing], task.large.memory)
        )
    known = [_find_outcome_without_running(task, job, bool(options.skip_existing)) for job in jobs]
    bundles, seconds = _make_bundles(task, [job for job, outcome in zip(jobs, known, strict=True) if not outcome])
    with ExitStack() as stack:
        stack.callback(sweep, (Path(path) for job in jobs for path in (*job.files, job.folder) if path))
        mapper = stack.enter_context((Workers(1) if stream or is_large else workers).mapper(len(bundles), seconds))
        if mapper is map:  # the jobs run here, so each may use the workers
            run = partial(_run_bundle, task, workers, progress if task.is_alone else no_progress)
        elif workers.scheduler:
            run = partial(_run_bundle, task.absolute(), Workers(1), no_progress)
            bundles = [[job.absolute() for job in bundle] for bundle in bundles]
        else:
            run = partial(_run_bundle, task, Workers(1), no_progress)
        outcomes = chain.from_iterable(mapper(run, bundles))
        for job, outcome in zip(jobs, known, strict=True):
            yield outcome or replace(next(outcomes), input=job.input)


def _run_bundle(task: Task, workers: Workers, progress: Callable[..., None], jobs: list[Job]) -> list[Outcome]:
    """Reads the jobs, pools their graphs, and writes the results. A job that fails at a step keeps that outcome."""

    def attempt(job: Job, step: Callable[..., Value], *arguments: object) -> Value | Outcome:
        try:
            return step(*arguments)
        except Exception as error:
            if task.is_alone:
                raise
            return Outcome(job.input, Status.ERROR, error=str(explain_error(error, job.input)))

    # An origin is a hash of the input and the options, for --skip-existing. It is found first,
    # so that an input that changes during the run is pooled again by the next run.
    origins = [task.description and attempt(job, find_origin, task.description, job) for job in jobs]
    states: list[Graph | Result | Outcome] = [
        origin if isinstance(origin, Outcome) else attempt(job, read_job, task, job, workers, progress)
        for job, origin in zip(jobs, origins, strict=True)
    ]
    graphs = {number: state for number, state in enumerate(states) if isinstance(state, Graph)}
    if len(graphs) > 1:
        with suppress(LspoolError):  # one by one, the error will name its file
            for number, result in zip(graphs, coarsen_alike(list(graphs.values()), task.settings()), strict=True):
                states[number] = result or states[number]
    outcomes = []
    for job, state, origin in zip(jobs, states, origins, strict=True):
        if isinstance(state, Graph):
            state = attempt(job, pool_graph, task, state, workers, progress)
        outcomes.append(attempt(job, write_job, task, job, state, origin) if isinstance(state, Result) else state)
        if not task.is_alone:
            gc.collect(1)  # figures and tracebacks are cycles, which would pile up between lspool's rare collections
    return outcomes


def _find_outcome_without_running(task: Task, job: Job, may_skip: bool) -> Outcome | None:
    """That of a job which cannot run, or whose outputs are up to date."""
    if job.error:
        return Outcome(job.input, Status.ERROR, error=job.error)
    is_skipped = may_skip and task.description and is_up_to_date(task.description, job)
    return Outcome(job.input, Status.SKIPPED) if is_skipped else None


def _make_bundles(task: Task, jobs: list[Job]) -> tuple[list[list[Job]], float]:
    """Returns the bundles, and about how many seconds they would take in one process."""
    settings = task.settings()
    most = BUNDLE_FILES if settings.treats_graphs_apart else 1
    sizes = [os.path.getsize(job.input) if os.path.isfile(job.input) else BUNDLE_BYTES for job in jobs]
    bundles: list[list[Job]] = []
    load = BUNDLE_BYTES
    for job, size in zip(jobs, sizes, strict=True):
        if load + size >= BUNDLE_BYTES or len(bundles[-1]) == most:
            bundles.append([])
            load = 0
        bundles[-1].append(job)
        load += size
    seconds_each = SECONDS_PER_FILE + SECONDS_PER_FIT * settings.is_fitted
    return bundles, SECONDS_PER_BYTE * sum(sizes) + seconds_each * len(jobs)


def run_snapshots(
    task: Task, jobs: list[Job], workers: Workers, options: BatchOptions, progress: Callable[..., None]
) -> Generator[Outcome, None, None]:
    """`run_jobs` for --start-from previous: each job starts from the clusters of the last one that succeeded."""
    first = task.pooling
    if not options.out_dir or not all(job.reports.keys() & {"assignment", "members"} for job in jobs):
        raise UsageError(
            f"--start-from {PREVIOUS} needs --out-dir, and --members or --assignment for each next snapshot to read"
        )
    # Only the first snapshot finds a size, or steps towards one. The others keep its levels and counts.
    later = replace(first, ratio=None, nodes=None, levels=None) if first.levels or first.nodes == AUTO else first
    replace(task, pooling=replace(later, start_from=PREVIOUS)).settings()  # refuses options that do not go with it
    for job in jobs:
        (outcome,) = run_jobs(task, [job], workers, options, progress)
        if outcome.status != Status.ERROR:
            report = job.reports.get("assignment") or job.reports["members"]
            task = replace(task, pooling=replace(later, start_from=report))
        yield outcome

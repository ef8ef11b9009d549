"""Runs the jobs of `pool`: read, coarsen, write. A job's failure is its result, so the rest go on."""

import gc
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from lspool_cli.api.files import read
from lspool_cli.api.pooling import pool
from lspool_cli.cli.jobs.outcome import Outcome, Status
from lspool_cli.cli.jobs.planning import Job
from lspool_cli.cli.jobs.reports import REPORTS
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import coarsen_alike, split
from lspool_cli.coarsen.settings import Settings
from lspool_cli.core.arrays import Progress, no_progress
from lspool_cli.core.errors import LspoolError, UsageError, explain_error
from lspool_cli.core.workers import Workers
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.parts import sweep
from lspool_cli.io.files.source import suffix_of
from lspool_cli.io.files.streams import is_stream
from lspool_cli.io.formats.writing import own_format, write_each, write_graph
from lspool_cli.io.tables.plain import table_suffix, write_table
from lspool_cli.measures.summary import summarise
from lspool_cli.models.model import Model, load_model
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS
from lspool_cli.options.pictures import PICTURES
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions

# Rough costs on one core, which only decide whether workers are worth starting.
SECONDS_PER_FILE, SECONDS_PER_BYTE, SECONDS_PER_ITEM = 0.006, 1e-7, 6e-6
BUNDLE_FILES, BUNDLE_BYTES = 32, 1_000_000  # small files go to a worker together, and are pooled together

Value = TypeVar("Value")


@dataclass(frozen=True)
class Task:
    """What every job shares. It names the model's file, so that tasks stay small and each worker loads it once."""

    reading: ReadOptions
    pooling: PoolOptions
    drawing: DrawOptions
    strict: bool = True  # whether a reading option must apply to every input

    @classmethod
    def of(cls, reading: ReadOptions, pooling: PoolOptions, drawing: DrawOptions) -> "Task":
        """Checks the options, and reads --keep-from, which may be a pipe, once."""
        checked = cls(reading, pooling, drawing).settings().options
        return cls(reading, replace(checked, weights=pooling.weights), drawing)

    def settings(self) -> Settings:
        weights = self.pooling.weights
        if not isinstance(weights, str):
            return Settings.of(self.pooling)
        stamp = os.stat(weights).st_mtime_ns if os.path.exists(weights) else 0
        return Settings.of(replace(self.pooling, weights=_model(weights, stamp)))

    def read(self, job: Job) -> Graph:
        return read(job.input, strict=self.strict, **self.reading.given())

    def absolute(self) -> "Task":
        return replace(self, reading=self.reading.absolute(), pooling=self.pooling.absolute())


@lru_cache(maxsize=2)
def _model(path: str, _modified: int) -> Model:
    return load_model(path)


def run_job(task: Task, job: Job, progress: Progress, workers: Workers, ahead: Future[Graph] | None) -> Outcome:
    """A large dataset is spread over the workers. `ahead` is the input, if it is being read already."""
    graph = ahead.result() if ahead else task.read(job)
    progress(0.15)
    return _finished(task, job, _pooled(task, graph, progress, workers))


def _pooled(task: Task, graph: Graph, progress: Progress, workers: Workers | None) -> Result:
    settings = task.settings()
    seconds = (
        SECONDS_PER_ITEM * (graph.node_count + graph.edge_count)
        + settings.method.seconds_per_graph(settings) * graph.graph_count
    )
    with (workers or Workers(1)).mapper(len(split(graph, settings)), seconds) as mapper:
        return pool(
            graph, progress=lambda done: progress(0.15 + 0.75 * done), mapper=mapper, **settings.options.given()
        )


def _finished(task: Task, job: Job, result: Result) -> Outcome:
    summary = summarise(result)
    with Outputs() as outputs:
        for name, path in job.reports.items():
            with outputs.file(path) as file:
                write_table(REPORTS[name](result), file, table_suffix(path))
        output, losses = _write_result(result, job, task.drawing, result.source.format, outputs)
    written = {"output": output} | {name: job.reports.get(name) for name in REPORTS}
    return Outcome(job.input, Status.OK, written, replace(summary, notes=summary.notes + losses))


def _write_result(
    result: Result, job: Job, drawing: DrawOptions, read_as: str | None, outputs: Outputs
) -> tuple[str | None, list[str]]:
    if job.output is None:
        return None, []
    if job.to in PICTURES:
        from lspool_cli.pictures.writing import write_picture

        return job.output, write_picture(result, job.output, job.to, drawing, outputs)
    format = FORMATS[job.to] if job.to else own_format(read_as, job.output)
    if job.folder and result.graph.graph_count > 1 and (format.splits or not format.can_hold("dataset")):
        return job.folder, write_each(result.graph, Path(job.folder), format, outputs)
    return job.output, write_graph(
        result.for_training() if format.trains else result.graph, job.output, format, outputs
    )


def _attempt(job: Job, step: Callable[..., Value], *arguments: object) -> Value | Outcome:
    try:
        return step(*arguments)
    except BrokenPipeError:
        raise
    except Exception as error:
        return Outcome(job.input, Status.ERROR, error=str(explain_error(error, job.input)))


def _run_bundle(task: Task, jobs: list[Job], workers: Workers | None = None) -> list[Outcome]:
    states: list[Graph | Result | Outcome] = [_attempt(job, task.read, job) for job in jobs]
    graphs = {number: state for number, state in enumerate(states) if isinstance(state, Graph)}
    if len(graphs) > 1:
        with suppress(LspoolError):  # one by one, the error will name its file
            for number, result in zip(graphs, coarsen_alike(list(graphs.values()), task.settings()), strict=True):
                states[number] = result or states[number]
    outcomes = []
    for job, state in zip(jobs, states, strict=True):
        if isinstance(state, Graph):
            state = _attempt(job, _pooled, task, state, no_progress, workers)
        outcomes.append(_attempt(job, _finished, task, job, state) if isinstance(state, Result) else state)
        gc.collect(1)  # figures and tracebacks are cycles, which would pile up between lspool's rare collections
    return outcomes


def _bundles(jobs: list[Job], sizes: list[int], most: int) -> list[list[Job]]:
    bundles: list[list[Job]] = []
    load = BUNDLE_BYTES
    for job, size in zip(jobs, sizes, strict=True):
        if load + size >= BUNDLE_BYTES or len(bundles[-1]) == most:
            bundles.append([])
            load = 0
        bundles[-1].append(job)
        load += size
    return bundles


def run_batch(task: Task, jobs: list[Job], workers: Workers, skip_existing: bool) -> Iterator[Outcome]:
    """A result for each job, in order."""
    task = replace(task, strict=len({suffix_of(job.input) for job in jobs}) == 1)
    settings = task.settings()
    skipped = [skip_existing and job.is_done() for job in jobs]
    waiting = [job for job, skip in zip(jobs, skipped, strict=True) if not skip]
    sizes = [os.path.getsize(job.input) if os.path.isfile(job.input) else BUNDLE_BYTES for job in waiting]
    seconds = SECONDS_PER_BYTE * sum(sizes) + (SECONDS_PER_FILE + settings.method.seconds_per_graph(settings)) * len(
        sizes
    )
    bundles = _bundles(waiting, sizes, BUNDLE_FILES if settings.method.ignores_company(settings.options) else 1)
    shared = [*task.reading.paths().values(), *task.pooling.paths().values()]
    stream = next(filter(is_stream, [*shared, *(path for job in jobs for path in (job.input, *job.files))]), None)
    if stream and workers.scheduler:
        raise UsageError(f"a cluster's workers cannot reach {stream}; name a file, or leave out --scheduler")
    if skip_existing and jobs and all(map(is_stream, jobs[0].files)):
        raise UsageError("--skip-existing has no effect without an output file")
    with ExitStack() as stack:
        stack.callback(sweep, (Path(path) for job in jobs for path in (*job.files, job.folder) if path))
        mapper = stack.enter_context((Workers(1) if stream else workers).mapper(len(bundles), seconds))
        if workers.scheduler:
            work = mapper(partial(_run_bundle, task.absolute()), ([job.absolute() for job in jobs] for jobs in bundles))
        else:
            work = mapper(partial(_run_bundle, task, workers=workers if mapper is map else None), bundles)
        results = chain.from_iterable(work)
        for job, skip in zip(jobs, skipped, strict=True):
            yield Outcome(job.input, Status.SKIPPED) if skip else replace(next(results), input=job.input)

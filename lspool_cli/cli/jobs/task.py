"""One job of `pool`, step by step: read, coarsen, write."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lspool_cli.api.files import read
from lspool_cli.api.handing import add_wanted_loops
from lspool_cli.cli.jobs.destinations import Destination, write_to
from lspool_cli.cli.jobs.large import find_tight_budget, pool_if_large, spool_stream
from lspool_cli.cli.jobs.outcome import Outcome, Status
from lspool_cli.cli.jobs.planning import Job
from lspool_cli.cli.jobs.reports import BY_NODE, write_report
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import coarsen, split
from lspool_cli.coarsen.settings import ALL_EXTRAS, Extras, Settings
from lspool_cli.coarsen.summary import summarise
from lspool_cli.core import limits
from lspool_cli.core.arrays import Progress
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import Budget
from lspool_cli.disk.reports import keep_top_members
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.walking import edges_with_nodes, node_table_beside
from lspool_cli.io.formats.reading import read_parts
from lspool_cli.io.formats.writing import own_format, write_each
from lspool_cli.io.tables.writing import table_suffix
from lspool_cli.options.commands import LargeOptions
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model

SECONDS_PER_ITEM = 6e-6  # a rough cost of a node or an edge, which only decides whether workers are worth starting


@dataclass(frozen=True)
class Task:
    """What every job shares. It names the model's file, so that tasks stay small and each worker loads it once."""

    reading: ReadOptions
    pooling: PoolOptions
    drawing: DrawOptions
    large: LargeOptions
    extras: Extras = ALL_EXTRAS  # those that some output can hold
    strict: bool = True  # whether a reading option must apply to every input

    @classmethod
    def of(cls, reading: ReadOptions, pooling: PoolOptions, drawing: DrawOptions, large: LargeOptions) -> "Task":
        """Checks the options, and reads --keep-from, which may be a pipe, once."""
        checked = cls(reading, pooling, drawing, large).settings().options
        return cls(reading, replace(checked, weights=pooling.weights), drawing, large)

    def settings(self) -> Settings:
        weights = self.pooling.weights
        if not isinstance(weights, str):
            return Settings.of(self.pooling, self.extras)
        stamp = os.stat(weights).st_mtime_ns if os.path.exists(weights) else 0
        return Settings.of(replace(self.pooling, weights=_load_model(weights, stamp)), self.extras)

    def read(self, job: Job) -> Graph:
        with limits.allow_nodes(Budget(self.large.memory).most_nodes if self.large.memory else limits.DECLARED_ITEMS):
            if job.parts:
                return read_parts(job.parts, self.reading)
            return read(job.input, strict=self.strict, **self.reading.given())

    def pool_if_large(self, job: Job, workers: Workers, report: Callable[..., None]) -> Result | None:
        reading, edges = self.reading, not job.parts and edges_with_nodes(Path(job.input))
        if edges:  # a folder of an edge table and its node table
            reading = replace(reading, node_table=reading.node_table or (str(node_table_beside(edges)),))
            job = replace(job, input=str(edges))
        if (budget := find_tight_budget(job, self.large)) is None:
            return None
        return pool_if_large(job, reading, self.settings(), budget, self.large, workers, report)

    def absolute(self) -> "Task":
        """For workers, whose folder may be another."""
        reading, pooling = self.reading.map_files(os.path.abspath), self.pooling.map_files(os.path.abspath)
        return replace(self, reading=reading, pooling=pooling, large=self.large.map_files(os.path.abspath))


@lru_cache(maxsize=2)
def _load_model(path: str, _modified: int) -> "Model":
    from lspool_cli.nn.model import load_model

    return load_model(path)


def run_job(task: Task, job: Job, progress: Callable[..., None], workers: Workers) -> Outcome:
    """`progress` takes the share that is done, and may get a description too."""
    with spool_stream(job, task.large) as readable:
        result = task.pool_if_large(readable, workers, progress)
        result = result or pool_graph(task, task.read(readable), progress, workers)
    return write_job(task, job, result)


def pool_graph(task: Task, graph: Graph, progress: Progress, workers: Workers) -> Result:
    """A large dataset is spread over the workers."""
    progress(0.15)
    settings = task.settings()
    seconds = (
        SECONDS_PER_ITEM * (graph.node_count + graph.edge_count)
        + settings.method.seconds_per_graph(settings) * graph.graph_count
    )
    with workers.mapper(len(split(graph, settings)), seconds) as mapper:
        return coarsen(graph, settings, lambda done: progress(0.15 + 0.75 * done), mapper)


def write_job(task: Task, job: Job, result: Result, origin: str | None = None) -> Outcome:
    """Writes all of a job's files, or none. See `Outputs` for the `origin`."""
    summary, brief = summarise(result), keep_top_members(result)
    with Outputs(origin) as outputs:
        for name, path in job.reports.items():
            with outputs.file(path) as file:
                write_report(name, result if name in BY_NODE else brief, file, table_suffix(path))
        written = dict(_write_output(brief, output, job, task.drawing, outputs) for output in job.outputs)
    notes = list(dict.fromkeys(summary.notes + [note for notes in written.values() for note in notes]))
    return Outcome(job.input, Status.OK, tuple(written), job.reports, replace(summary, notes=notes))


def _write_output(
    result: Result, output: Destination, job: Job, drawing: DrawOptions, outputs: Outputs
) -> tuple[str, list[str]]:
    """Returns the path that was written, and notes for the user."""
    folder, name = job.folder, output.format or own_format(result.source.format, output.path).name
    if folder and result.graph.graph_count > 1 and (FORMATS[name].splits or not FORMATS[name].can_hold("dataset")):
        return folder, write_each(add_wanted_loops(result.graph, drawing, result), Path(folder), FORMATS[name], outputs)
    return output.path, write_to(Destination(output.path, name), result, job.input, drawing, outputs)

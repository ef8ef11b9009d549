"""The steps of one job of `pool`: read, pool, write."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lspool_cli import api
from lspool_cli.cli.jobs import Job
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.run import split_dataset
from lspool_cli.coarsen.settings import ALL_EXTRAS, Extras, Settings
from lspool_cli.coarsen.summary import Summary, summarise
from lspool_cli.core import limits
from lspool_cli.core.arrays import Progress
from lspool_cli.core.workers import Workers
from lspool_cli.disk.budget import Budget, find_tight_budget
from lspool_cli.disk.reports import keep_top_members, write_report
from lspool_cli.disk.scratch import spool_stream
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import settle_roles
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.files.walking import edges_with_nodes, node_table_beside
from lspool_cli.io.reading import read_parts
from lspool_cli.io.tables.writing import table_suffix
from lspool_cli.io.writing import own_format, write_each
from lspool_cli.options.commands import LargeOptions, ReportOptions
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions
from lspool_cli.saving import Destination, add_wanted_loops, name_page, save

if TYPE_CHECKING:
    from lspool_cli.nn.model import Model

# Rough costs on one core, which only decide whether workers are worth starting.
SECONDS_PER_FILE, SECONDS_PER_BYTE, SECONDS_PER_ITEM = 0.006, 1e-7, 6e-6
SECONDS_PER_FIT = 0.1  # of soft clusters to a graph of a few dozen nodes


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    ERROR = "error"


@dataclass(frozen=True)
class Outcome:
    """What became of one input."""

    input: str
    status: Status
    outputs: tuple[str, ...] = ()
    reports: Mapping[str, str] = field(default_factory=dict)  # the path of each report, by its name
    summary: Summary | None = None
    error: str | None = None

    def as_json(self) -> dict[str, object]:
        line: dict[str, object] = {"input": self.input, "status": self.status}
        if self.summary is None:
            return line | ({"error": self.error} if self.error else {})
        line |= {"output": next(iter(self.outputs), None), "outputs": self.outputs}
        return line | {name: self.reports.get(name) for name in ReportOptions.declarations()} | asdict(self.summary)


@dataclass(frozen=True)
class Task:
    """What every job shares. It names the model's file, so that tasks stay small and each worker loads it once."""

    reading: ReadOptions
    pooling: PoolOptions
    drawing: DrawOptions
    large: LargeOptions
    extras: Extras = ALL_EXTRAS  # those that some output can hold
    strict: bool = True  # whether a reading option must apply to every input
    is_alone: bool = False  # whether the run is no batch, so that its job shows progress and raises its error
    description: str | None = None  # see `describe_options`; without it, the outputs record no origin

    @classmethod
    def of(cls, reading: ReadOptions, pooling: PoolOptions, drawing: DrawOptions, large: LargeOptions) -> "Task":
        """Checks the options, and reads --keep-from, which may be a pipe, once."""
        checked = cls(reading, pooling, drawing, large).settings().options
        return cls(reading, replace(checked, weights=pooling.weights), drawing, large)

    def settings(self) -> Settings:
        options = self.pooling
        if isinstance(path := options.weights, str):
            options = replace(
                options, weights=_load_model(path, os.stat(path).st_mtime_ns if os.path.exists(path) else 0)
            )
        return Settings.of(options, self.extras)

    def absolute(self) -> "Task":
        """For workers, whose folder may be another."""
        reading, pooling = self.reading.map_files(os.path.abspath), self.pooling.map_files(os.path.abspath)
        return replace(self, reading=reading, pooling=pooling, large=self.large.map_files(os.path.abspath))


@lru_cache(maxsize=2)
def _load_model(path: str, _modified: int) -> "Model":
    from lspool_cli.nn.model import load_model

    return load_model(path)


def read_job(task: Task, job: Job, workers: Workers, progress: Callable[..., None]) -> Graph | Result:
    """The job's graph. One that does not fit in memory is pooled on disk as it is read, and gives its result."""
    memory, scratch, reading = task.large.memory, task.large.scratch, task.reading
    is_spooled = is_stream(job.input) and (memory or scratch)
    with spool_stream(job.input, scratch) if is_spooled else nullcontext(job.input) as path:
        paths = job.parts or (path,)
        if edges := not job.parts and edges_with_nodes(Path(path)):  # a folder of an edge table and its node table
            reading = replace(reading, node_table=reading.node_table or (str(node_table_beside(edges)),))
            paths = (str(edges),)
        if task.drawing.graph is None and (budget := find_tight_budget(paths, memory)):
            from lspool_cli.disk.deciding import DiskRequest
            from lspool_cli.disk.pooling import pool_if_large

            request = DiskRequest(reading, task.settings(), "scores" in job.reports, scratch)
            if result := pool_if_large(paths, bool(job.parts), request, budget, workers, progress):
                return result
        with limits.allow_nodes(Budget(memory).most_nodes if memory else limits.DECLARED_ITEMS):
            if job.parts:
                return read_parts(job.parts, task.reading)
            graph = api.read(path, strict=task.strict, **task.reading.given())
    if task.drawing.graph is None:
        return graph
    return settle_roles(graph).subset(np.array([graph.number_of(task.drawing.graph)]))


def pool_graph(task: Task, graph: Graph, workers: Workers, progress: Progress) -> Result:
    """A large dataset is spread over the workers."""
    progress(0.15)
    settings = task.settings()
    seconds = SECONDS_PER_ITEM * (graph.node_count + graph.edge_count)
    seconds += SECONDS_PER_FIT * settings.is_fitted * graph.graph_count
    with workers.mapper(len(split_dataset(graph, settings)), seconds) as mapper:
        options = settings.options.given()
        return api.pool(
            graph, progress=lambda done: progress(0.15 + 0.75 * done), mapper=mapper, extras=task.extras, **options
        )


def write_job(task: Task, job: Job, result: Result, origin: str | None) -> Outcome:
    """Writes all of a job's files, or none. See `Outputs` for the `origin`."""
    summary, brief = summarise(result), keep_top_members(result)
    with Outputs(origin) as outputs:
        for name, path in job.reports.items():
            with outputs.file(path) as file:
                write_report(name, result, file, table_suffix(path))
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
    return output.path, save(result, Destination(output.path, name), drawing, outputs, name_page(job.input))

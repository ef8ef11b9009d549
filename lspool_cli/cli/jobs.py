"""Turns the inputs and outputs of `pool` into jobs, and catches clashes before any work starts."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from lspool_cli.coarsen.level import Legs
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.io.files import walking
from lspool_cli.io.files.outputs import check_outputs, folders_above, real_path
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.files.source import STDIO, Source, suffix_of
from lspool_cli.io.reading import graph_files, input_files, is_bare_name, is_collection, output_named_after
from lspool_cli.io.tables.parquet import scan_file
from lspool_cli.io.tables.parts import read_start
from lspool_cli.io.tables.writing import table_suffix
from lspool_cli.options.commands import BatchOptions, PoolOutputs, ReportOptions
from lspool_cli.options.formats import DEFAULT_INPUT, FORMATS, by_suffix
from lspool_cli.saving import Destination, name_format, name_formats

ASSIGNMENT_COLUMNS = ["graph", "level", "node", "cluster", "share", "role"]


@dataclass(frozen=True, slots=True)
class Job:
    input: str
    outputs: tuple[Destination, ...]
    reports: Mapping[str, str]  # the path of each report, by its name in `ReportOptions`
    folder: str | None = None  # under --out-dir, where a dataset goes as a file for each graph
    error: str | None = None  # why the job cannot run
    parts: tuple[str, ...] = ()  # under --one-graph, the files that `input` stands for

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.parts or (self.input,)

    @property
    def files(self) -> list[str]:
        return [*(output.path for output in self.outputs), *self.reports.values()]

    def absolute(self) -> "Job":
        """For workers, whose folder may be another."""
        return replace(
            self,
            input=self.input if is_bare_name(self.input) else os.path.abspath(self.input),
            outputs=tuple(output._replace(path=os.path.abspath(output.path)) for output in self.outputs),
            reports={name: os.path.abspath(path) for name, path in self.reports.items()},
            folder=self.folder and os.path.abspath(self.folder),
            parts=tuple(map(os.path.abspath, self.parts)),
        )


def list_inputs(inputs: Sequence[str], batch: BatchOptions) -> list[tuple[str, Path]]:
    """Each input, with the name that its outputs take. A folder stands for the graph files in it."""
    found: list[tuple[str, Path]] = []
    for path in _list_named(inputs, batch.files_from):
        if is_collection(path):
            found += [
                (file, Path(file).relative_to(path)) for file in _sort_files(graph_files(Path(path)), path, batch)
            ]
        else:
            found.append((path, _name_outputs(path)))
    return found


def _list_named(inputs: Sequence[str], files_from: str | None) -> list[str]:
    if [*inputs, files_from].count(STDIO) > 1:
        raise UsageError("stdin can be read only once")
    data = Source.load(files_from).data.removeprefix(b"\xef\xbb\xbf") if files_from else b""
    lines = data.split(b"\0") if b"\0" in data else data.splitlines()
    return [*inputs, *(os.fsdecode(line) for line in lines if line.strip())]


def _sort_files(files: Sequence[str | Path], folder: str, batch: BatchOptions) -> list[str]:
    """A folder's files in their natural order, without the outputs of an earlier run in a folder inside it."""
    nested = real_path(batch.out_dir) if batch.out_dir and real_path(batch.out_dir) != real_path(folder) else None
    return sorted(
        (str(file) for file in files if not (nested and real_path(file).is_relative_to(nested))), key=_split_numbers
    )


def list_table_parts(inputs: Sequence[str], batch: BatchOptions) -> tuple[str, ...]:
    """For --one-graph: each file that is named, and the parts in each folder."""
    found = []
    for path in _list_named(inputs, batch.files_from):
        found += _sort_files(walking.list_parts(Path(path)), path, batch) if is_collection(path) else [path]
    if len(found) > 1 and any(map(is_stream, found)):
        raise UsageError("--one-graph joins files; join pipes with cat")
    if len(set(map(real_path, found))) < len(found):
        raise UsageError("--one-graph was given one file twice, whose edges would count twice; name it once")
    if not found:
        raise UsageError("--one-graph found no parts among the inputs")
    return tuple(found)


def plan_one_graph(
    name: str,
    parts: tuple[str, ...],
    wanted: PoolOutputs,
    reports: ReportOptions,
    out_dir: str | None,
    others: Sequence[object],
) -> list[Job]:
    """One job, which is called `name`."""
    (job,) = plan_jobs([(name, _name_outputs(name))], wanted, reports, out_dir, [*others, *parts])
    return [job if parts == (name,) else replace(job, parts=parts)]


def _name_outputs(path: str) -> Path:
    return Path("stdin" if path == STDIO else Path(os.path.abspath(path)).name)


def _split_numbers(name: str) -> list[str | int]:
    """A key by which week2 comes before week10."""
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"([0-9]+)", name))]


def plan_jobs(
    inputs: list[tuple[str, Path]],
    wanted: PoolOutputs,
    reports: ReportOptions,
    out_dir: str | None,
    others: Sequence[object],
) -> list[Job]:
    """`others` are further files that the run reads."""
    jobs = _plan_folder(inputs, wanted, reports, out_dir) if out_dir else _plan_named(inputs, wanted, reports)
    read = [*others, *(file for job in jobs for file in input_files(job.input))]
    check_outputs((file for job in jobs if not job.error for file in job.files), read)
    if reports.assignment and not out_dir:
        _check_assignment_is_ours(reports.assignment)

    # A dataset whose folder would hold other things is written as one file.
    taken = folders_above([*read, *(file for job in jobs for file in job.files)])
    users = Counter(path for job in jobs for path in {job.folder, *job.files})
    return [
        replace(job, folder=None) if job.folder and (users[job.folder] > 1 or real_path(job.folder) in taken) else job
        for job in jobs
    ]


def _plan_named(inputs: list[tuple[str, Path]], wanted: PoolOutputs, reports: ReportOptions) -> list[Job]:
    """The jobs of a run whose options name its outputs."""
    for report in reports.files():
        table_suffix(report)
    if wanted.to and not wanted.output:
        raise UsageError("--to has no effect without -o or --out-dir")
    if len(inputs) > 1 and (wanted.output or reports.files()):
        if len(inputs) == 2 and not os.path.lexists(last := inputs[1][0]) and suffix_of(last):
            raise UsageError("there is no such input; if it is to be the output, put -o before it", last)
        cause = f"{len(inputs):,} inputs need --out-dir, which gives each its own output"
        raise UsageError(f"{cause}; or --one-graph, if they are parts of one edge table")
    outputs = name_formats(wanted.output or (), wanted.to)
    return [Job(path, outputs, reports.given()) for path, _ in inputs]


def _plan_folder(
    inputs: list[tuple[str, Path]], wanted: PoolOutputs, reports: ReportOptions, out_dir: str
) -> list[Job]:
    """The jobs under --out-dir. Those that would write the same file get an error, and the rest can run."""
    for report in reports.files():
        table_suffix(f".{report}")
        if Path(report).name != report:
            raise UsageError(f"with --out-dir, a report's name is a suffix such as .assignment.csv, not {report}")
    if wanted.output:
        raise UsageError("give -o or --out-dir, not both")
    if os.path.isfile(out_dir):
        raise UsageError("--out-dir must be a folder, and this is a file", out_dir)
    format = name_format("", wanted.to) if wanted.to else None
    once = {(os.path.abspath(path), name): (path, name) for path, name in inputs}.values()
    jobs = [_name_after_input(path, out_dir / name, format, reports) for path, name in once]

    writers: dict[str, int] = {}
    for number, job in enumerate(jobs):
        for file in job.files:
            if (first := writers.setdefault(file, number)) != number:
                jobs[first], jobs[number] = _mark_clash(jobs[first], job, file), _mark_clash(job, jobs[first], file)
    return jobs


def _mark_clash(job: Job, other: Job, file: str) -> Job:
    return replace(job, error=f"{job.input}: it would clash with {other.input} at {file}; rename one of them")


def _name_after_input(input: str, path: Path, format: str | None, reports: ReportOptions) -> Job:
    """`path` is the input's name in the output folder."""
    stem, own = output_named_after(input, path)
    if format is None:
        output = str(own)
    elif format in FORMATS:
        output = str(stem) if FORMATS[format].main else f"{stem}{FORMATS[format].suffixes[0]}"
    else:
        output = f"{stem}.{format}"
    paths = {name: f"{stem}{'' if suffix[0] in '._-' else '.'}{suffix}" for name, suffix in reports.given().items()}
    may_split = format in FORMATS if format else own == path and (by_suffix(suffix_of(path)) or DEFAULT_INPUT).splits
    return Job(input, (Destination(output, format),), paths, str(stem) if may_split else None)


def _check_assignment_is_ours(path: str) -> None:
    """Other commands read an --assignment, so a file that stands there may well be a partition meant as input."""
    if is_stream(path) or not Path(path).is_file():
        return
    try:
        data = read_start(path)
        if data.startswith(b"PAR1"):
            names = scan_file(path).collect_schema().names()
        else:
            first = data[: data.find(b"\n")].decode()
            names = re.findall(r'[{,]"(\w+)":', first) if first.startswith("{") else re.split("[,\t]", first)
    except (LspoolError, UnicodeError, pl.exceptions.PolarsError):
        data, names = b"unreadable", []
    if data and names not in (ASSIGNMENT_COLUMNS, [*ASSIGNMENT_COLUMNS, *Legs._fields]):
        raise UsageError(
            "pool would overwrite this file, which is not its own report; "
            "to pool by these clusters use --partition, or else give --assignment another name",
            path,
        )

"""Turns the inputs and outputs of `pool` into jobs, and catches clashes before any work starts."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lspool_cli.cli.jobs.reports import check_assignment_is_ours
from lspool_cli.core.errors import UsageError
from lspool_cli.io.files.folders import is_complete
from lspool_cli.io.files.outputs import check_outputs, folders_above, real_path
from lspool_cli.io.files.source import STDIO, Source, suffix_of
from lspool_cli.io.formats.reading import graph_files, input_files, is_bare_name, is_collection, output_named_after
from lspool_cli.io.formats.writing import output_format
from lspool_cli.io.tables.plain import table_suffix
from lspool_cli.options.formats import DEFAULT_INPUT, by_suffix, output_named
from lspool_cli.options.pictures import picture_kind


@dataclass(frozen=True, slots=True)
class Job:
    input: str
    output: str | None = None
    to: str | None = None  # None under --out-dir, for the input's own format
    reports: Mapping[str, str] = field(default_factory=dict)  # the path of each, by its name in `REPORTS`
    folder: str | None = None  # under --out-dir, where a dataset goes as a file for each graph

    @property
    def files(self) -> list[str]:
        return [path for path in (self.output, *self.reports.values()) if path]

    def is_done(self) -> bool:
        written = self.output is None or os.path.isfile(self.output)
        written = written or any(map(is_complete, filter(None, (self.output, self.folder))))
        return written and all(map(os.path.isfile, self.reports.values()))

    def absolute(self) -> "Job":
        """For workers, whose folder may be another."""
        output, folder = (path and os.path.abspath(path) for path in (self.output, self.folder))
        source = self.input if is_bare_name(self.input) else os.path.abspath(self.input)
        return Job(
            source, output, self.to, {name: os.path.abspath(path) for name, path in self.reports.items()}, folder
        )


def list_inputs(inputs: Sequence[str], files_from: str | None, out_dir: Path | None) -> list[tuple[str, Path]]:
    """Each input, with the name that its outputs take. A folder stands for the graph files in it."""
    if [*inputs, files_from].count(STDIO) > 1:
        raise UsageError("stdin can be read only once")
    if files_from:
        data = Source.load(files_from).data.removeprefix(b"\xef\xbb\xbf")
        inputs = [
            *inputs,
            *(
                os.fsdecode(line)
                for line in (data.split(b"\0") if b"\0" in data else data.splitlines())
                if line.strip()
            ),
        ]
    found: list[tuple[str, Path]] = []
    for path in inputs:
        if not is_collection(path):
            found.append((path, Path("stdin" if path == STDIO else Path(os.path.abspath(path)).name)))
            continue
        nested = real_path(out_dir) if out_dir and real_path(out_dir) != real_path(path) else None
        files = [file for file in graph_files(Path(path)) if not (nested and real_path(file).is_relative_to(nested))]
        found += [(file, Path(file).relative_to(path)) for file in files]
    return found


def plan_jobs(inputs: list[tuple[str, Path]], wanted: Job, out_dir: Path | None, others: Sequence[object]) -> list[Job]:
    """`wanted` holds the output options. `others` are further files that the run reads."""
    for report in wanted.reports.values():
        table_suffix(report if out_dir is None else f".{report}")
        if out_dir and Path(report).name != report:
            raise UsageError(f"with --out-dir, a report's name is a suffix such as .assignment.csv, not {report}")
    if wanted.to and not picture_kind("", wanted.to):
        output_named(wanted.to)
    if wanted.to and not (wanted.output or out_dir):
        raise UsageError("--to has no effect without -o or --out-dir")
    if out_dir and wanted.output:
        raise UsageError("give -o or --out-dir, not both")
    if out_dir and out_dir.is_file():
        raise UsageError("--out-dir must be a folder, and this is a file", out_dir)
    if out_dir is None and len(inputs) > 1 and wanted.files:
        raise UsageError(f"{len(inputs):,} inputs need --out-dir, which gives each its own output")
    if out_dir:
        jobs = [_in_folder(replace(wanted, input=path), out_dir / name) for path, name in inputs]
    else:
        to = wanted.output and (picture_kind(wanted.output, wanted.to) or output_format(wanted.output, wanted.to).name)
        jobs = [replace(wanted, input=path, to=to) for path, _ in inputs]

    writers: dict[str, str] = {}
    for job in jobs if out_dir else ():
        for file in job.files:
            if writers.setdefault(file, job.input) != job.input:
                raise UsageError(f"the outputs of {writers[file]} and {job.input} would clash here; rename one", file)
    read = [*others, *(file for job in jobs for file in input_files(job.input))]
    check_outputs((file for job in jobs for file in job.files), read)
    for report in filter(None, (job.reports.get("assignment") for job in jobs)):
        check_assignment_is_ours(report)
    taken = folders_above([*read, *writers])  # a dataset whose folder holds other things is written as one file
    return [replace(job, folder=None) if job.folder and real_path(job.folder) in taken else job for job in jobs]


def _in_folder(job: Job, path: Path) -> Job:
    stem, own = output_named_after(job.input, path)
    if job.to:
        kind = picture_kind("", job.to)
        format = None if kind else output_named(job.to)
        suffix = f".{kind}" if format is None else "" if format.main else format.suffixes[0]
        job, output = replace(job, to=format.name if format else kind), f"{stem}{suffix}"
    else:
        output = str(own)
    reports = {name: f"{stem}{'' if suffix[0] in '._-' else '.'}{suffix}" for name, suffix in job.reports.items()}
    may_split = job.to or (own == path and (by_suffix(suffix_of(path)) or DEFAULT_INPUT).splits)
    return replace(job, output=output, reports=reports, folder=str(stem) if may_split else None)

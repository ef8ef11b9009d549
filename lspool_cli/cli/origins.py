"""An output's origin: a checksum of all that it is made from. --skip-existing skips a job whose origin is unchanged."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from lspool_cli.cli.jobs import Job
from lspool_cli.core.version import __version__
from lspool_cli.io.files.outputs import is_made_from
from lspool_cli.io.files.ownership import checksum_file, checksum_text
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.reading import input_files
from lspool_cli.options.group import Options


def describe_options(groups: Sequence[Options], memory: int | None) -> str:
    """The share of the origin that all jobs have in common: the version, the options, and the files that they name."""
    given = [group.map_files(_describe_input).given() for group in groups]
    return checksum_text(json.dumps([__version__, given, memory], sort_keys=True, default=str))


def find_origin(task_description: str, job: Job) -> str:
    """It leaves out the folders in paths, so that inputs and outputs can be moved."""
    formats = [(os.path.basename(output.path), output.format) for output in job.outputs]
    reports = {name: os.path.basename(path) for name, path in job.reports.items()}
    return checksum_text(json.dumps([task_description, *map(_describe_input, job.inputs), sorted(formats), reports]))


def is_up_to_date(task_description: str, job: Job) -> bool:
    """Whether each of the job's outputs is still what lspool wrote from this origin."""
    choices = [[output.path, job.folder or output.path] for output in job.outputs]
    choices += [[path] for path in job.reports.values()]
    if not all(any(map(os.path.exists, paths)) for paths in choices):
        return False
    try:
        origin = find_origin(task_description, job)
        return all(any(is_made_from(path, origin) for path in paths) for paths in choices)
    except OSError:  # running the job will report it
        return False


def _describe_input(path: str) -> str:
    """A stream cannot be read twice, so it counts as new each time. A public dataset is known by its name."""
    if is_stream(path):
        return os.urandom(16).hex()
    files = sorted(Path(file) for file in input_files(path))
    return " ".join([os.path.basename(os.path.abspath(path)), *(checksum_file(file) for file in files)])

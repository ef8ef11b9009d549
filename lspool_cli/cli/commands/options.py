"""Options that say how a command runs and reports, which several commands share."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from lspool_cli.core.errors import UsageError
from lspool_cli.io.files.streams import STDOUT, descriptor_of

outputs = partial(Option, rich_help_panel="Outputs", show_default=False)
batches = partial(Option, rich_help_panel="Batches", show_default=False)

Json = Annotated[bool, Option("--json", help="One JSON line per result on stdout.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Only data and errors.")]
Jobs = Annotated[int | None, batches("--jobs", "-j", metavar="N", help="Most processes; one for each core by default.")]
Scheduler = Annotated[str | None, batches(metavar="ADDRESS", help="Run on this Dask cluster.")]


def check_stdout(as_json: bool, *outputs: str | Path | None) -> None:
    if as_json and any(descriptor_of(output) == STDOUT for output in outputs if output):
        raise UsageError("--json takes stdout, so no output can be -; name a file")

"""lspool pool."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from lspool_cli.cli.commands import options
from lspool_cli.cli.commands.options import batches, outputs
from lspool_cli.cli.commands.parsing import Without
from lspool_cli.cli.jobs.outcome import Outcome, Status
from lspool_cli.cli.output.summaries import show_batch_line, show_pooling
from lspool_cli.cli.output.terminal import print_error, print_json, print_line, progress_bar
from lspool_cli.core.errors import UsageError, about
from lspool_cli.io.files.streams import STDOUT, descriptor_of
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import TO_HELP
from lspool_cli.options.pictures import picture_kind
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions


def pool(
    *,
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT", help="Files, folders, TU datasets, or - for stdin.")
    ] = None,
    pooling: PoolOptions,
    output: Annotated[
        str | None, outputs("--output", "-o", metavar="FILE", help="The coarse graph, or a picture.")
    ] = None,
    to: Annotated[str | None, outputs(metavar="FORMAT", help=TO_HELP)] = None,
    assignment: Annotated[str | None, outputs(metavar="FILE", help="Write each node's cluster.")] = None,
    scores: Annotated[str | None, outputs(metavar="FILE", help="Write each node's score.")] = None,
    clusters: Annotated[str | None, outputs(metavar="FILE", help="Write each cluster's size and top members.")] = None,
    drawing: Annotated[DrawOptions, Without("assignment", "level", "graph", "encoding")],
    out_dir: Annotated[
        Path | None, batches(metavar="DIR", help="Outputs named after each input; a report's name is then a suffix.")
    ] = None,
    files_from: Annotated[str | None, batches(metavar="FILE", help="More inputs, one to a line.")] = None,
    skip_existing: Annotated[bool, batches("--skip-existing", help="Skip inputs whose outputs exist.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Coarsen graphs.

    \b
    Examples:
      lspool pool emails.csv --nodes 50 -o overview.html --clusters c.csv
      lspool pool roads.graphml --preserve distances --ratio 0.1 -o r.graphml
      lspool pool PROTEINS.zip -w model.safetensors -o pooled.zip
      lspool pool graphs/ --out-dir small/ --scores .scores.csv --json
      zcat edges.txt.gz | lspool pool - --nodes 500 --to csv | head
    """
    from lspool_cli.cli.jobs.ahead import read_ahead

    is_batch = bool(out_dir or scheduler or skip_existing)
    ahead = read_ahead(inputs[0], reading) if inputs and len(inputs) == 1 and not (files_from or is_batch) else None

    from lspool_cli.cli.jobs.batch import Task, run_batch, run_job
    from lspool_cli.cli.jobs.planning import Job, list_inputs, plan_jobs
    from lspool_cli.core.workers import Workers
    from lspool_cli.io.files.source import STDIO

    if not inputs and not files_from:
        raise UsageError("name an INPUT, or - for stdin; see lspool pool --help")
    reports = {"assignment": assignment, "scores": scores, "clusters": clusters}
    wanted = Job("", output, to, {name: path for name, path in reports.items() if path})
    options.check_stdout(as_json, *wanted.files)
    task, workers = Task.of(reading, pooling, drawing), Workers(jobs, scheduler)
    drawing.check_color_by(picture_kind(output or "", to) is not None)
    if not (output or out_dir or as_json or sys.stdout.isatty() or STDOUT in map(descriptor_of, wanted.files)):
        wanted = replace(wanted, output=STDIO)

    others = [*pooling.paths().values(), *reading.paths().values(), files_from]
    work = plan_jobs(list_inputs(inputs or [], files_from, out_dir), wanted, out_dir, others)
    if len(work) != 1 or is_batch:
        raise Exit(_report_batch(run_batch(task, work, workers, skip_existing), len(work), as_json, quiet))
    with about("stdin" if work[0].input == STDIO else work[0].input), progress_bar(work[0].input, quiet) as update:
        outcome = run_job(task, work[0], update, workers, ahead)
    if as_json:
        print_json(outcome.as_json())
    elif not quiet:
        show_pooling(outcome)


def _report_batch(outcomes: Iterator[Outcome], count: int, as_json: bool, quiet: bool) -> int:
    """Returns the exit status."""
    tally: Counter[Status] = Counter()
    with progress_bar("pooling", quiet) as update:
        for outcome in outcomes:
            tally[outcome.status] += 1
            if outcome.error:
                print_error(outcome.error)
            if as_json:
                print_json(outcome.as_json())
            elif not quiet and not outcome.error:
                (show_pooling if count == 1 and outcome.summary else show_batch_line)(outcome)
            update(tally.total() / count, f"{tally.total():,} of {count:,}")
    if count != 1 and not (quiet or as_json):
        print_line(f"{tally[Status.OK]:,} pooled, {tally[Status.SKIPPED]:,} skipped, {tally[Status.ERROR]:,} failed")
    return int(tally[Status.ERROR] > 0)

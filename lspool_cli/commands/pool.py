"""lspool pool."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from lspool_cli.commands import options
from lspool_cli.commands.parsing import Without
from lspool_cli.core.errors import UsageError, about
from lspool_cli.files.streams import STDOUT, descriptor_of
from lspool_cli.formats import TO_HELP
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions
from lspool_cli.reports.kinds import picture_kind
from lspool_cli.reports.summaries import show_batch_line, show_pooling
from lspool_cli.reports.terminal import print_error, print_json, print_line, progress_bar


def pool(
    *,
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT", help="Files, folders, TU datasets, or - for stdin.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="The coarse graph, or a picture.")
    ] = None,
    out_dir: Annotated[Path | None, Option(metavar="DIR", help="Outputs for each input, named after it.")] = None,
    pooling: PoolOptions,
    assignment: Annotated[
        str | None, Option(metavar="FILE", help="Write each node's cluster. With --out-dir, a suffix.")
    ] = None,
    scores: Annotated[
        str | None, Option(metavar="FILE", help="Write each node's score. With --out-dir, a suffix.")
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help=TO_HELP)] = None,
    drawing: Annotated[DrawOptions, Without("assignment", "level", "graph", "encoding")],
    files_from: Annotated[str | None, Option(metavar="FILE", help="More inputs, one to a line.")] = None,
    skip_existing: Annotated[bool, Option("--skip-existing", help="Skip inputs whose outputs exist.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Coarsen graphs.

    \b
    Examples:
      lspool pool roads.graphml --ratio 0.1 -o small.graphml --assignment a.csv
      lspool pool PROTEINS.zip -w model.safetensors -o pooled.zip
      lspool pool graphs/ --out-dir small/ --scores .scores.csv --json
      zcat edges.txt.gz | lspool pool - --nodes 500 --to csv | head
    """
    from lspool_cli.core.workers import Workers
    from lspool_cli.files.source import STDIO
    from lspool_cli.jobs.batch import Task, run_batch, run_job
    from lspool_cli.jobs.planning import Job, listed_inputs, plan_jobs

    if not inputs and not files_from:
        raise UsageError("name an INPUT, or - for stdin; see lspool pool --help")
    options.check_stdout(as_json, output, assignment, scores)
    task = Task(reading, pooling, drawing)
    task.settings()
    drawing.check_color_by(picture_kind(output or "", to) is not None)
    workers = Workers(jobs, scheduler)

    if not (
        output
        or out_dir
        or as_json
        or sys.stdout.isatty()
        or STDOUT in map(descriptor_of, filter(None, (assignment, scores)))
    ):
        output = STDIO
    listed = listed_inputs(inputs or [], files_from, out_dir)
    work = plan_jobs(
        listed,
        Job("", output, to, assignment, scores),
        out_dir,
        [*pooling.paths().values(), *reading.paths().values(), files_from],
    )
    if len(work) != 1 or out_dir or scheduler or skip_existing:
        raise Exit(_report_batch(run_batch(task, work, workers, skip_existing), len(work), as_json, quiet))
    with about("stdin" if work[0].input == STDIO else work[0].input), progress_bar(work[0].input, quiet) as update:
        summary = run_job(task, work[0], update, workers)
    if as_json:
        print_json(summary)
    elif not quiet:
        show_pooling(summary)


def _report_batch(results: Iterator[dict[str, Any]], count: int, as_json: bool, quiet: bool) -> int:
    """Returns the exit status."""
    tally: Counter[str] = Counter()
    with progress_bar("pooling", quiet) as update:
        for result in results:
            tally[result["status"]] += 1
            if result["status"] == "error":
                print_error(result["error"])
            if as_json:
                print_json(result)
            elif not quiet and result["status"] != "error":
                (show_pooling if count == 1 and result["status"] == "ok" else show_batch_line)(result)
            update(tally.total() / count, f"{tally.total():,} of {count:,}")
    if count != 1 and not (quiet or as_json):
        print_line(f"{tally['ok']:,} pooled, {tally['skipped']:,} skipped, {tally['error']:,} failed")
    return int(tally["error"] > 0)

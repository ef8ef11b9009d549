"""lspool pool."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from lspool_cli.cli.parsing import Without
from lspool_cli.cli.terminal import check_stdout, print_error, print_json, print_line, progress_bar
from lspool_cli.core.errors import UsageError, about
from lspool_cli.io.files.paths import STDOUT, descriptor_of
from lspool_cli.options.commands import BatchOptions, LargeOptions, PoolOutputs, PrintOptions, ReportOptions
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.pooling import PoolOptions
from lspool_cli.options.reading import ReadOptions

if TYPE_CHECKING:
    from lspool_cli.cli.task import Outcome

COMMON_OPTIONS = (
    *("output", "nodes", "ratio", "preserve", "members", "clusters"),
    *("weights", "node_table", "columns", "weight_column"),
)


def pool(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            help="An edge list, spreadsheet or other graph file, a dataset, a folder of these, or - for stdin.",
            default_factory=list,
            show_default=False,
        ),
    ],
    pooling: PoolOptions,
    own: PoolOutputs,
    reports: ReportOptions,
    drawing: Annotated[DrawOptions, Without("assignment", "level", "encoding", "cluster")],
    batch: BatchOptions,
    large: LargeOptions,
    reading: ReadOptions,
    printing: PrintOptions,
) -> int:
    """Shrink a graph by merging its nodes into clusters.

    \b
    Examples:
      # Draw 20 communities, and list who is in each
      lspool pool emails.csv --nodes 20 -o overview.html --members m.csv
      # Group the nodes as a model from lspool train --groups has learned to
      lspool pool offers.graphml -w products.safetensors --members m.csv
      # See which kinds of user like which kinds of film
      lspool pool ratings.csv --bipartite --nodes 12 -o tastes.png
      # Shrink a road network to a tenth, and keep its routes
      lspool pool roads.graphml --preserve distances --ratio 0.1 -o r.graphml
      # Make a small graph to train a graph neural network (GNN) on
      lspool pool cites.npz --preserve features --ratio 0.05 -o small.pt
      # Halve every graph in a folder; or work in a pipe
      lspool pool graphs/ --out-dir small/
      zcat edges.txt.gz | lspool pool - --nodes 500 --to csv | head

    The result is called the coarse graph. It has a node for each cluster, and an edge wherever the members of two
    clusters are linked. A cluster is named after its centre, which is the member that stands for it.
    """
    from lspool_cli.cli.batch import PREVIOUS, run_jobs, run_snapshots
    from lspool_cli.cli.jobs import list_inputs, list_table_parts, plan_jobs, plan_one_graph
    from lspool_cli.cli.task import Task
    from lspool_cli.core.arrays import no_progress
    from lspool_cli.core.workers import Workers
    from lspool_cli.io.files.source import STDIO
    from lspool_cli.saving import find_extras

    if not inputs and not batch.files_from:
        raise UsageError("name a graph file to pool, or - for stdin; see lspool pool --help")
    named = [*own.files(), *reports.files()]
    check_stdout(printing, named)
    is_series = pooling.start_from == PREVIOUS
    pooling = replace(pooling, start_from=None) if is_series else pooling
    task, workers = Task.of(reading, pooling, drawing, large), Workers(batch.jobs, batch.scheduler)
    if not (own.output or batch.out_dir or printing.json or sys.stdout.isatty() or STDOUT in map(descriptor_of, named)):
        own = PoolOutputs(output=(STDIO,), to=own.to)

    others = [*pooling.files(), *reading.files(), batch.files_from]
    if large.one_graph:
        parts = list_table_parts(inputs, batch)
        jobs = plan_one_graph((inputs or parts)[0], parts, own, reports, batch.out_dir, others)
    else:
        jobs = plan_jobs(list_inputs(inputs, batch), own, reports, batch.out_dir, others)
    for job in jobs:
        drawing.check_formats([output.format for output in job.outputs])
    extras = find_extras([output for job in jobs for output in job.outputs], reports.given(), drawing)
    is_alone = len(jobs) == 1 and not (is_series or batch.out_dir or batch.skip_existing or batch.scheduler)
    task = replace(task, extras=extras, is_alone=is_alone)
    if is_alone:
        name = "stdin" if jobs[0].input == STDIO else jobs[0].input
        with about(name), progress_bar(name, printing.quiet, logs=True) as update:
            done = list(run_jobs(task, jobs, workers, batch, update))
        return _report(done, 1, printing, False, no_progress)  # after the bar, which would wrap the lines
    run = run_snapshots if is_series else run_jobs
    with (
        progress_bar("pooling", printing.quiet) as update,
        closing(run(task, jobs, workers, batch, update)) as outcomes,
    ):
        return _report(outcomes, len(jobs), printing, bool(batch.out_dir), update)


def _report(
    outcomes: "Iterable[Outcome]", count: int, printing: PrintOptions, writes_files: bool, update: Callable[..., None]
) -> int:
    """Returns the exit status. A closed pipe ends only a batch that has no files to write."""
    from lspool_cli.cli.summaries import show_batch_line, show_pooling
    from lspool_cli.cli.task import Status

    tally: Counter[Status] = Counter()
    for outcome in outcomes:
        tally[outcome.status] += 1
        if outcome.error:
            print_error(outcome.error)
        if printing.json:
            if not print_json(outcome.as_json()) and not writes_files:
                break
        elif not printing.quiet and not outcome.error:
            (show_pooling if count == 1 and outcome.summary else show_batch_line)(outcome)
        update(tally.total() / count, f"{tally.total():,} of {count:,}" if count > 1 else "")
    if count != 1 and not (printing.quiet or printing.json):
        print_line(f"{tally[Status.OK]:,} pooled, {tally[Status.SKIPPED]:,} skipped, {tally[Status.ERROR]:,} failed")
    return int(tally[Status.ERROR] > 0)

"""lspool pool."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from lspool_cli.commands import options
from lspool_cli.errors import UsageError, about
from lspool_cli.reports.summaries import show_batch_line, show_pooling
from lspool_cli.reports.terminal import print_error, print_json, print_line, progress_bar


def pool(
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT", help="Files, folders, TU datasets, or - for stdin.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="The coarse graph, or a picture.")
    ] = None,
    out_dir: Annotated[Path | None, Option(metavar="DIR", help="Outputs for each input, named after it.")] = None,
    method: Annotated[str | None, Option(metavar="M", help="lspool-cover (the default), lspool or diffpool.")] = None,
    weights: Annotated[
        str | None, Option("--weights", "-w", metavar="FILE", help="A trained model, or YAML weights.")
    ] = None,
    ratio: options.Ratio = None,
    nodes: options.Nodes = None,
    levels: options.Levels = None,
    assignment: Annotated[
        str | None, Option(metavar="FILE", help="Write each node's cluster. With --out-dir, a suffix.")
    ] = None,
    scores: Annotated[
        str | None, Option(metavar="FILE", help="Write each node's score. With --out-dir, a suffix.")
    ] = None,
    features: options.Features = None,
    aggregate: Annotated[
        list[str] | None, Option(metavar="A=RULE", help="sum, mean, min, max, mode or centre.")
    ] = None,
    separate_by: options.SeparateBy = None,
    seed: options.Seed = None,
    min_share: options.MinShare = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help="Any format of lspool export.")] = None,
    files_from: Annotated[str | None, Option(metavar="FILE", help="More inputs, one to a line.")] = None,
    skip_existing: Annotated[bool, Option("--skip-existing", help="Skip inputs whose outputs exist.")] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    from_: options.From = None,
    directed: options.Directed = None,
    header: options.Header = None,
    weight_column: options.WeightColumn = None,
    encoding: options.Encoding = None,
    node_table: options.NodeTable = None,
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
    from lspool_cli.formats.source import STDIO, ReadOptions
    from lspool_cli.jobs.batch import Settings, run_batch, run_job
    from lspool_cli.jobs.executors import Workers
    from lspool_cli.jobs.planning import Job, listed_inputs, plan_jobs

    if not inputs and not files_from:
        raise UsageError("name an INPUT, or - for stdin; see lspool pool --help")
    options.check_stdout(as_json, output, assignment, scores)
    if not all("=" in rule for rule in options.names(aggregate)):
        raise UsageError("--aggregate takes ATTR=RULE, such as length=sum")
    rules = {
        name.strip(): rule.strip() for name, _, rule in (item.rpartition("=") for item in options.names(aggregate))
    }
    chosen: dict[str, Any] = {
        "method": method,
        "ratio": ratio,
        "nodes": nodes,
        "levels": levels,
        "features": options.names(features),
        "aggregate": rules,
        "separate_by": separate_by,
        "seed": seed or 0,
        "min_share": min_share,
    }
    settings = Settings(ReadOptions(from_, directed, header, weight_column, encoding, node_table), weights, chosen)
    settings.plan()
    workers = Workers(jobs, scheduler)

    if not (output or out_dir or as_json or sys.stdout.isatty() or STDIO in (assignment, scores)):
        output = STDIO
    listed = listed_inputs(inputs or [], files_from, out_dir)
    work = plan_jobs(listed, Job("", output, to, assignment, scores), out_dir, [weights, node_table, files_from])
    if len(work) != 1 or out_dir or scheduler or skip_existing:
        raise Exit(_report_batch(run_batch(settings, work, workers, skip_existing), len(work), as_json, quiet))
    with about("stdin" if work[0].input == STDIO else work[0].input), progress_bar(work[0].input, quiet) as update:
        summary = run_job(settings, work[0], update, workers)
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

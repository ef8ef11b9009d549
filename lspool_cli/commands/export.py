"""lspool export."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lspool_cli.commands import options
from lspool_cli.core.errors import UsageError, about
from lspool_cli.options.reading import ReadOptions
from lspool_cli.reports.terminal import print_json, print_line, print_notes

FORMATS_HELP = (
    "graphml, edgelist, csv, tsv, parquet, mtx, tu, gexf, gml, dot, json, npz or pt; "
    "a picture as svg, png or html; a model as yaml or pt. By default, from the output's name."
)


def export(
    *,
    source: Annotated[str, Argument(metavar="SOURCE", help="A graph, a dataset or a model.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write, or - for stdout.")],
    to: Annotated[str | None, Option(metavar="FORMAT", help=FORMATS_HELP)] = None,
    assignment: Annotated[
        Path | None, Option(metavar="FILE", help="Add each node's cluster, or draw the clusters.")
    ] = None,
    level: options.Level = "last",
    graph: Annotated[str | None, Option(metavar="NAME", help="Take just this graph of a dataset.")] = None,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Convert a graph or a model, or draw a picture.

    \b
    Examples:
      lspool export roads.graphml --assignment a.csv -o picture.html
      lspool export roads.graphml --assignment a.csv -o for-gephi.gexf
      lspool export pooled.graphml -o data/POOLED --to tu
      lspool export model.safetensors -o card.yaml
    """
    from lspool_cli.files.outputs import check_outputs
    from lspool_cli.files.source import suffix_of
    from lspool_cli.formats.reading import input_files
    from lspool_cli.jobs.exporting import MODEL_SUFFIXES, export_graph, export_model

    options.check_stdout(as_json, output)
    check_outputs([output], [assignment, reading.node_table, *input_files(source)])
    number = options.level_number(level)
    if number is not None and not assignment:
        raise UsageError("--level needs --assignment")
    with about(source):
        if suffix_of(source) not in MODEL_SUFFIXES:
            summary = export_graph(source, reading, output, to, assignment, number, graph)
        elif assignment or graph or reading.node_table:
            raise UsageError("--assignment, --graph and --node-table do not apply to a model")
        else:
            summary = export_model(source, output, to)
    if as_json:
        print_json({"input": source, "output": output, **summary})
    elif not quiet:
        counts = "".join(f", {summary[key]:,} {key}" for key in ("nodes", "edges") if key in summary)
        print_line(f"Wrote {'stdout' if output == '-' else output}: {summary['format']}{counts}")
        print_notes(summary["notes"])

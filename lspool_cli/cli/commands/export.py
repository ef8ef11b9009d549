"""lspool export."""

from dataclasses import asdict
from typing import Annotated

import typer

from lspool_cli.cli.parsing import Without
from lspool_cli.cli.terminal import check_stdout, print_json, print_line, print_notes
from lspool_cli.core.errors import about
from lspool_cli.options.commands import ExportOutputs, PrintOptions
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.reading import ReadOptions


def export(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A graph file, a dataset of graphs, or a model from lspool train.")
    ],
    own: ExportOutputs,
    drawing: Annotated[DrawOptions, Without("encoding")],
    reading: ReadOptions,
    printing: PrintOptions,
) -> None:
    """Convert a graph or a model to another format, or draw a graph.

    \b
    Examples:
      # Convert a spreadsheet of edges, without shrinking it
      lspool export emails.xlsx -o emails.graphml
      # Draw the clusters that pool wrote with --assignment a.csv
      lspool export people.graphml --assignment a.csv -o picture.html
      # Draw only the members of one cluster
      lspool export people.graphml --assignment a.csv --cluster Ada -o ada.svg
      # Hand the graph to Gephi, laid out and coloured by cluster
      lspool export people.graphml --assignment a.csv -o for-gephi.gexf
      # Read a model's settings and scores
      lspool export model.safetensors -o card.yaml
    """
    from lspool_cli.cli.exporting import export_source
    from lspool_cli.io.files.outputs import check_outputs
    from lspool_cli.io.reading import input_files

    check_stdout(printing, own.output)
    check_outputs(own.output, [*drawing.files(), *reading.files(), *input_files(source)])
    with about(source):
        exports = export_source(source, own.output, own.to, drawing, reading)
    if printing.json:
        for done in exports:
            print_json({"input": source} | {key: value for key, value in asdict(done).items() if value is not None})
    elif not printing.quiet:
        if read_as := exports[0].read_as:
            print_line(f"Read as: {'; '.join(read_as)}")
        for done in exports:
            counts = "" if done.nodes is None else f", {done.nodes:,} nodes, {done.edges:,} edges"
            print_line(f"Wrote {'stdout' if done.output == '-' else done.output}: {done.format}{counts}")
            print_notes(done.notes)

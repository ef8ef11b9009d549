"""lspool export."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from lspool_cli.cli.commands import options
from lspool_cli.cli.commands.parsing import Without
from lspool_cli.cli.output.terminal import print_json, print_line, print_notes
from lspool_cli.core.errors import about
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import TO_HELP
from lspool_cli.options.reading import ReadOptions

FORMATS_HELP = f"{TO_HELP} A picture is svg, png or html, and a model yaml or pt."


def export(
    *,
    source: Annotated[str, Argument(metavar="SOURCE", help="A graph, a dataset or a model.")],
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The file, or - for stdout.", rich_help_panel="Outputs"),
    ],
    to: Annotated[str | None, Option(metavar="FORMAT", help=FORMATS_HELP, rich_help_panel="Outputs")] = None,
    drawing: Annotated[DrawOptions, Without("encoding")],
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Convert a graph or a model, or draw a picture.

    \b
    Examples:
      lspool export roads.graphml --assignment a.csv -o picture.html
      lspool export people.graphml --assignment a.csv --color-by team -o teams.svg
      lspool export roads.graphml --assignment a.csv -o for-gephi.gexf
      lspool export pooled.graphml -o data/POOLED --to tu
      lspool export model.safetensors -o card.yaml
    """
    from lspool_cli.cli.jobs import exporting
    from lspool_cli.io.files.outputs import check_outputs
    from lspool_cli.io.formats.reading import input_files

    options.check_stdout(as_json, output)
    check_outputs([output], [*drawing.paths().values(), *reading.paths().values(), *input_files(source)])
    with about(source):
        done = exporting.export(source, output, to, drawing, reading)
    if as_json:
        known = {key: value for key, value in asdict(done).items() if value is not None}
        print_json({"input": source, "output": output, **known})
    elif not quiet:
        counts = "" if done.nodes is None else f", {done.nodes:,} nodes, {done.edges:,} edges"
        print_line(f"Wrote {'stdout' if output == '-' else output}: {done.format}{counts}")
        print_notes(done.notes)

"""lspool predict."""

from typing import Annotated

from typer import Argument, Option

from lspool_cli.cli.commands import options
from lspool_cli.cli.output.terminal import print_json, print_line, print_notes, progress_bar
from lspool_cli.core.errors import about
from lspool_cli.options.reading import ReadOptions

TABLES = ".csv, .tsv, .parquet or .jsonl"


def predict(
    *,
    inputs: Annotated[list[str], Argument(metavar="INPUT", help="Graph files, datasets, or folders of them.")],
    weights: Annotated[str, Option("--weights", "-w", metavar="FILE", help="A model that was trained on labels.")],
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help=f"{TABLES}.", show_default="stdout", rich_help_panel="Outputs"),
    ] = "-",
    embeddings: Annotated[
        str | None, Option(metavar="FILE", help="A table of the last hidden layer.", rich_help_panel="Outputs")
    ] = None,
    reading: ReadOptions,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Ask a trained model for the class or value of each graph or node.

    \b
    Examples:
      lspool predict PROTEINS.zip -w model.safetensors -o predictions.csv
      lspool predict new/ -w model.safetensors --embeddings vectors.parquet
    """
    import lspool_cli
    from lspool_cli.io.files.outputs import Outputs, check_outputs
    from lspool_cli.io.files.source import STDIO
    from lspool_cli.io.formats.reading import input_files, read_dataset
    from lspool_cli.io.tables.plain import table_suffix, write_table

    options.check_stdout(as_json, embeddings)
    suffix = ".jsonl" if as_json and output == STDIO else table_suffix(output)
    embeddings_suffix = table_suffix(embeddings) if embeddings else ""
    read = [weights, *reading.paths().values(), *(file for path in inputs for file in input_files(path))]
    check_outputs([output, embeddings], read)
    model = lspool_cli.load_model(weights)
    with about(inputs[0] if len(inputs) == 1 else None), progress_bar("predicting", quiet) as update:
        result = lspool_cli.predict(read_dataset(inputs, reading), model, progress=update)
    with Outputs() as outputs:
        with outputs.file(output) as file:
            write_table(result.table, file, suffix)
        if embeddings:
            with outputs.file(embeddings) as file:
                write_table(result.embeddings_table(), file, embeddings_suffix)
    rows = result.table.height
    if as_json and output != STDIO:
        print_json({"input": inputs, "output": output, "embeddings": embeddings, "rows": rows, "notes": result.notes})
    elif not quiet:
        if written := [path for path in (output, embeddings) if path and path != STDIO]:
            print_line(
                f"Wrote {', '.join(written)}: {rows:,} {'nodes' if 'node' in result.table.columns else 'graphs'}"
            )
        print_notes(result.notes)

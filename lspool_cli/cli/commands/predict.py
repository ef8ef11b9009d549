"""lspool predict."""

from typing import Annotated

import typer

from lspool_cli.cli.terminal import check_stdout, print_json, print_line, print_notes, progress_bar
from lspool_cli.core.errors import about
from lspool_cli.options.commands import PredictOptions, PrintOptions
from lspool_cli.options.reading import ReadOptions


def predict(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="The graph files, datasets or folders to predict for.")
    ],
    own: PredictOptions,
    reading: ReadOptions,
    printing: PrintOptions,
) -> None:
    """Predict each graph's or node's label with a trained model.

    \b
    Examples:
      # Write a table of classes and their probabilities
      lspool predict PROTEINS.zip -w model.safetensors -o predictions.csv
      # Also write a vector for each graph in a folder
      lspool predict new/ -w model.safetensors --embeddings vectors.parquet
    """
    from lspool_cli import api
    from lspool_cli.io.files.outputs import Outputs, check_outputs
    from lspool_cli.io.files.source import STDIO
    from lspool_cli.io.reading import input_files, read_dataset
    from lspool_cli.io.tables.writing import table_suffix, write_table
    from lspool_cli.nn.model import load_model

    output, embeddings = own.output or STDIO, own.embeddings
    check_stdout(printing, [embeddings] if embeddings else [])
    suffix = ".jsonl" if printing.json and output == STDIO else table_suffix(output)
    embeddings_suffix = table_suffix(embeddings) if embeddings else ""
    read = [own.weights, *reading.files(), *(file for path in inputs for file in input_files(path))]
    check_outputs([output, embeddings], read)
    model = load_model(own.weights)
    with about(inputs[0] if len(inputs) == 1 else None), progress_bar("predicting", printing.quiet) as update:
        result = api.predict(read_dataset(list(inputs), reading), model, progress=update)
    with Outputs() as outputs:
        with outputs.file(output) as file:
            write_table(result.table, file, suffix)
        if embeddings:
            with outputs.file(embeddings) as file:
                write_table(result.embeddings_table(), file, embeddings_suffix)
    rows = result.table.height
    if printing.json and output != STDIO:
        print_json({"input": inputs, "output": output, "embeddings": embeddings, "rows": rows, "notes": result.notes})
    elif not printing.quiet:
        if written := [path for path in (output, embeddings) if path and path != STDIO]:
            print_line(
                f"Wrote {', '.join(written)}: {rows:,} {'nodes' if 'node' in result.table.columns else 'graphs'}"
            )
        print_notes(result.notes)

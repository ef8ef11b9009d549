"""lspool lift."""

from typing import Annotated

import typer

from lspool_cli.cli.terminal import print_json, print_line, print_notes
from lspool_cli.core.errors import about
from lspool_cli.io.files.paths import STDOUT, descriptor_of
from lspool_cli.options.commands import LiftOptions, PrintOptions


def lift(
    values: Annotated[
        str,
        typer.Argument(
            metavar="VALUES",
            help="A table with a row for each cluster, and the cluster's name in a column called node or cluster.",
        ),
    ],
    own: LiftOptions,
    printing: PrintOptions,
) -> None:
    """Copy each cluster's values back to its original nodes.

    \b
    Examples:
      # Shrink a graph, work out ranks.csv on it, and give each node its rank
      lspool pool big.graphml -o small.graphml --assignment a.csv
      lspool lift ranks.csv --assignment a.csv -o ranks-of-all.csv
      # Split each cluster's budget among its members
      lspool lift budgets.csv --assignment a.csv --divide budget
    """
    from lspool_cli.coarsen.lift import lift_table
    from lspool_cli.io.files.outputs import Outputs, check_outputs
    from lspool_cli.io.files.source import Source
    from lspool_cli.io.tables.assignments import AssignmentFile, read_cluster_values
    from lspool_cli.io.tables.writing import table_suffix, write_table
    from lspool_cli.options.reading import ReadOptions

    output = own.output or "-"
    is_piped = descriptor_of(output) == STDOUT
    suffix = ".jsonl" if printing.json and is_piped else table_suffix(output)
    check_outputs([output], [values, own.assignment])
    rows = AssignmentFile.load(own.assignment, own.encoding).at(own.level)
    source = Source.load(values, ReadOptions(encoding=own.encoding))
    with about(source.name):
        table, lacking = lift_table(read_cluster_values(source, rows["level"].max()), rows, list(own.divide or ()))
    with Outputs() as outputs, outputs.file(output) as file:
        write_table(table, file, suffix)
    notes = [f"{lacking:,} clusters have no row in {source.name}, so their members get no values"] if lacking else []
    if printing.json and not is_piped:
        print_json({"input": values, "output": output, "rows": table.height, "notes": notes})
    elif not printing.quiet:
        if not is_piped:
            print_line(f"Wrote {output}: values for {table.height:,} nodes")
        print_notes(notes)

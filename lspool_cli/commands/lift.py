"""lspool lift."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lspool_cli.commands import options
from lspool_cli.core.errors import about
from lspool_cli.reports.terminal import print_json, print_line, print_notes


def lift(
    values: Annotated[str, Argument(metavar="VALUES", help="A table with a node column, a row for each coarse node.")],
    assignment: Annotated[Path, Option(metavar="FILE", help="The assignment that pool wrote.")],
    level: options.Level = "last",
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help=".csv, .tsv, .parquet or .jsonl.", show_default="stdout")
    ] = "-",
    encoding: options.Encoding = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Carry values from coarse nodes back to the original ones.

    \b
    Examples:
      lspool lift communities.csv --assignment a.csv -o lifted.csv
      lspool lift ranks.parquet --assignment a.parquet --level 1 | head
    """
    from lspool_cli.coarsening.lift import lift_table
    from lspool_cli.files.outputs import Outputs, check_outputs
    from lspool_cli.files.source import STDIO, Source
    from lspool_cli.options.reading import ReadOptions
    from lspool_cli.tables.assignments import AssignmentFile
    from lspool_cli.tables.plain import read_columns, table_suffix, write_table

    suffix = ".jsonl" if as_json and output == STDIO else table_suffix(output)
    check_outputs([output], [values, assignment])
    rows = AssignmentFile.load(assignment, encoding).at(options.level_number(level))
    source = Source.load(values, ReadOptions(encoding=encoding))
    with about(source.name):
        table, lacking = lift_table(read_columns(source, ["node"], ["graph", "node"]), rows)
    with Outputs() as outputs, outputs.file(output) as file:
        write_table(table, file, suffix)
    notes = [f"{lacking:,} coarse nodes have no row in {source.name}, so their nodes lack values"] if lacking else []
    if as_json and output != STDIO:
        print_json({"input": values, "output": output, "rows": table.height, "notes": notes})
    elif not quiet:
        if output != STDIO:
            print_line(f"Wrote {output}: {table.height:,} nodes")
        print_notes(notes)

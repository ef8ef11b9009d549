"""lspool lift."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lspool_cli.cli.commands import options
from lspool_cli.cli.output.terminal import print_json, print_line, print_notes
from lspool_cli.core.errors import about
from lspool_cli.io.files.streams import STDOUT, descriptor_of
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.kinds import split_at_commas


def lift(
    values: Annotated[str, Argument(metavar="VALUES", help="A table with a node column, a row for each coarse node.")],
    assignment: Annotated[Path, Option(metavar="FILE", help="The assignment that pool wrote.")],
    level: Annotated[str, Option(metavar="N", help="The assignment's level.")] = "last",
    divide: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A total: split it among the members by size.")
    ] = None,
    output: Annotated[
        str,
        options.outputs("--output", "-o", metavar="FILE", help=".csv, .tsv, .parquet or .jsonl; stdout by default."),
    ] = "-",
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of text that is not UTF-8.")] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Carry values from coarse nodes back to the original ones.

    \b
    Examples:
      lspool lift communities.csv --assignment a.csv -o lifted.csv
      lspool lift budgets.csv --assignment a.csv --divide budget
      lspool lift ranks.parquet --assignment a.parquet --level 1 | head
    """
    from lspool_cli.coarsen.lift import lift_table
    from lspool_cli.io.files.outputs import Outputs, check_outputs
    from lspool_cli.io.files.source import Source
    from lspool_cli.io.tables.assignments import AssignmentFile
    from lspool_cli.io.tables.plain import read_columns, table_suffix, write_table
    from lspool_cli.options.reading import ReadOptions

    is_piped = descriptor_of(output) == STDOUT
    suffix = ".jsonl" if as_json and is_piped else table_suffix(output)
    check_outputs([output], [values, assignment])
    rows = AssignmentFile.load(assignment, encoding).at(DrawOptions.of({"level": level}).level)
    source = Source.load(values, ReadOptions(encoding=encoding))
    with about(source.name):
        table, lacking = lift_table(
            read_columns(source, ["node"], ["graph", "node"]), rows, split_at_commas(divide or ())
        )
    with Outputs() as outputs, outputs.file(output) as file:
        write_table(table, file, suffix)
    notes = [f"{lacking:,} coarse nodes have no row in {source.name}, so their nodes lack values"] if lacking else []
    if as_json and not is_piped:
        print_json({"input": values, "output": output, "rows": table.height, "notes": notes})
    elif not quiet:
        if not is_piped:
            print_line(f"Wrote {output}: {table.height:,} nodes")
        print_notes(notes)

"""An edge list as Parquet, with the columns of the CSV form and exact types."""

from typing import IO

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import emit
from lspool_cli.files.source import Source
from lspool_cli.tables import edgerows
from lspool_cli.tables.headers import DOUBTFUL_END_NAMES, END_NAMES, usual_ends
from lspool_cli.tables.parquet import names_of, read_columns


def read(source: Source) -> Graph:
    def error(cause: str, row: int) -> LspoolError:
        return source.error(f"row {row + 1}: {cause}")

    columns = read_columns(source)
    names = list(columns)
    if len(names) < 2:
        raise source.error("an edge list needs a source and a target column")
    ends = usual_ends(names, END_NAMES + DOUBTFUL_END_NAMES) or (0, 1)
    starts, stops = (names_of(columns.pop(names[end])) for end in ends)
    flags = edgerows.recorded_direction(columns)
    owner = names_of(columns.pop("graph")) if flags is not None and names[0] == "graph" and 0 not in ends else None
    missing = starts.is_null() if owner is None else owner.is_null() | (starts.is_null() & stops.is_not_null())
    if missing.any():
        raise error("the source node is missing", missing.arg_max() or 0)

    asked = source.options.weight_column or ""
    by_number = asked.isdecimal() and 0 < int(asked) <= len(names) and names[int(asked) - 1] in columns
    name = names[int(asked) - 1] if by_number else edgerows.weight_name(columns, source.options, source.name)
    weight = edgerows.take_weight(columns, name, error)
    graph = edgerows.graph_of_rows(starts, stops, weight, columns, owner).noting("Parquet edge list")
    if flags is not None and len(flags) and source.options.directed is None:
        return edgerows.with_recorded_direction(graph, flags, stops.is_not_null(), owner)
    return edgerows.oriented(graph, edgerows.Direction(), source.options.directed)


def write(graph: Graph, file: IO[bytes]) -> None:
    emit(file, pl.DataFrame(edgerows.table_of(graph)).rechunk().write_parquet)

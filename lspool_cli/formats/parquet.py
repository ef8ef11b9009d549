"""An edge list as Parquet, with the columns of the CSV form and exact types."""

import io
from typing import IO

import polars as pl

from lspool_cli.core.columns import Columns, plain
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import emit
from lspool_cli.files.source import Source
from lspool_cli.tables import edgerows
from lspool_cli.tables.headers import DOUBTFUL_END_NAMES, END_NAMES, usual_ends


def read_columns(source: Source) -> Columns:
    try:
        frame = pl.read_parquet(io.BytesIO(source.data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise source.error("this is not a Parquet file, or it is truncated or corrupt") from None
    return {column.name: plain(column) for column in frame if not column.name.startswith("__index_level_")}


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


def names_of(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats when one is missing."""
    whole = column.dtype.is_float() and (column == column.cast(pl.Int64, strict=False).fill_null(0)).all()
    return (column.cast(pl.Int64) if whole else column).cast(pl.String)


def write(graph: Graph, file: IO[bytes]) -> None:
    emit(file, pl.DataFrame(edgerows.table_of(graph)).rechunk().write_parquet)

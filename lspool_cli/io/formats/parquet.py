"""An edge list as Parquet, with the columns of the CSV form and exact types."""

import io
from dataclasses import replace
from typing import IO

import polars as pl

from lspool_cli.graph.columns import find
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import emit
from lspool_cli.io.files.source import Source
from lspool_cli.io.interop.legend import LEGEND, attach_legend, legend_text
from lspool_cli.io.tables import edgerows
from lspool_cli.io.tables.edgetable import graph_of_table
from lspool_cli.io.tables.parquet import read_parquet

WRITES_LEGEND = True


def read(source: Source) -> Graph:
    table = read_parquet(source)
    # As words, the flags of direction cannot pass for a sum, which would make a last node called Total a row of totals.
    cells = [column.cast(pl.String) if _is_direction(column) else column for column in table.cells]
    legend, options = pl.read_parquet_metadata(io.BytesIO(source.data)).get(LEGEND), source.options
    if legend is not None and options.weight_column is None and not find(table.names, "weight"):
        options = replace(options, weight_column="none")  # it was written without weights
    graph = graph_of_table(replace(table, cells=cells), options)
    return graph if legend is None else attach_legend(graph, legend)


def _is_direction(column: pl.Series) -> bool:
    return column.name == "directed" and column.dtype == pl.Boolean and not column.has_nulls()


def write(graph: Graph, file: IO[bytes]) -> None:
    legend = legend_text(replace(graph, node_data={}, graph_data={}))
    emit(file, pl.DataFrame(edgerows.table_of(graph)).rechunk().write_parquet, metadata={LEGEND: legend})

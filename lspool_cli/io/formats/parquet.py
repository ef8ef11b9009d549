"""An edge list as Parquet, with the columns of the CSV form and exact types."""

from typing import IO

import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import emit
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import edgerows
from lspool_cli.io.tables.edgetable import graph_of_table
from lspool_cli.io.tables.parquet import read_parquet


def read(source: Source) -> Graph:
    return graph_of_table(read_parquet(source), source.options)


def write(graph: Graph, file: IO[bytes]) -> None:
    emit(file, pl.DataFrame(edgerows.table_of(graph)).rechunk().write_parquet)

"""An edge list as Parquet, with the columns of the CSV form and exact types."""

import io
from dataclasses import replace
from typing import IO

import polars as pl

from lspool_cli.graph.columns import decode_lists
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import emit
from lspool_cli.io.files.source import Source
from lspool_cli.io.legend import LEGEND, attach_legend, legend_text
from lspool_cli.io.tables.parquet import read_parquet
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.reading import read_rows
from lspool_cli.io.tables.writing import table_of

WRITES_LEGEND = True


def read(source: Source) -> Graph:
    graph = read_rows(Rows.of([[read_parquet(source)]]), source.options)
    legend = pl.read_parquet_metadata(io.BytesIO(source.data)).get(LEGEND)
    return graph if legend is None else attach_legend(graph, legend)


def write(graph: Graph, file: IO[bytes]) -> None:
    legend = legend_text(replace(graph, node_data={}, graph_data={}))
    emit(
        file,
        decode_lists(pl.DataFrame(table_of(graph)), graph.legend.lists).rechunk().write_parquet,
        metadata={LEGEND: legend},
    )

"""Edge lists: one edge to a row, separated by blanks, tabs, commas, semicolons or bars.

The written form is separated by spaces, and holds source, target and weight.
"""

from typing import IO

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.direction import direction_mark
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import metis
from lspool_cli.io.formats.lookalikes import refuse_lookalike
from lspool_cli.io.formats.triples import holds_triples, read_triples
from lspool_cli.io.tables import writing
from lspool_cli.io.tables.parts import split_sources
from lspool_cli.io.tables.reading import read_rows
from lspool_cli.io.tables.writing import EDGE_LIST_HEADER, escape_cells, write_header, write_rows, write_runs


def read(source: Source) -> Graph:
    options = source.options
    if not options.columns and holds_triples(source):
        return read_triples(source)
    if not (options.format or options.columns or options.header is not None):
        refuse_lookalike(source)
        if graph := metis.read_if_sound(source):
            return graph
    return read_rows(split_sources([source]), options)


def write(graph: Graph, file: IO[bytes]) -> None:
    graph = writing.align_sides(graph)
    names, lone = escape_cells(graph.names, " "), writing.lone_nodes(graph)
    file.write(f"# {direction_mark(graph)}\n{EDGE_LIST_HEADER}\n".encode())

    def cells(edges: slice) -> list[pl.Series]:
        weight = pl.Series(np.ascontiguousarray(graph.weights[edges]))
        return [names.gather(graph.source[edges]), names.gather(graph.target[edges]), weight]

    write_runs(file, graph.edge_count, cells, " ")
    write_rows(file, [names.gather(lone)], " ")


def write_edge_table(graph: Graph, file: IO[bytes], separator: str) -> None:
    table = writing.table_of(graph, lambda column: escape_cells(column, separator))
    write_header(file, list(table), separator)
    write_rows(file, list(table.values()), separator)

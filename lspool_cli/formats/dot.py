"""Graphviz DOT. Written only. Every value is quoted text."""

from typing import IO

import polars as pl

from lspool_cli.core.columns import Columns
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import Field, write_lines


def write(graph: Graph, file: IO[bytes]) -> None:
    kind, link = ("digraph", " -> ") if graph.directed[0] else ("graph", " -- ")
    names = _quoted(graph.names)
    file.write(f"{kind} {{\n".encode())
    if graph.graph_data:
        write_lines(file, 1, [Field(" ", pl.Series(["graph ["])), *_fields(graph.graph_data)], "];\n")
    write_lines(file, graph.node_count, [Field(" ", names, " ["), *_fields(graph.node_data)], "];\n")
    ends = [Field(" ", names, link, graph.source), Field("", names, " [", graph.target)]
    write_lines(file, graph.edge_count, ends + _fields(graph.edge_columns), "];\n")
    file.write(b"}\n")


def _fields(columns: Columns) -> list[Field]:
    keys = _quoted(pl.Series(list(columns), dtype=pl.String))
    return [Field(f"{key}=", _quoted(column), " ") for key, column in zip(keys, columns.values(), strict=True)]


def _quoted(column: pl.Series) -> pl.Series:
    return '"' + column.cast(pl.String).str.replace_many({"\\": "\\\\", '"': '\\"'}) + '"'

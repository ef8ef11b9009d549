"""Graphviz DOT. Written only. Every value is quoted text."""

from typing import IO

import polars as pl

from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import Field, holds, write_lines

SHOWN_OTHERWISE = r"[\\&]"  # Graphviz expands escapes and entities in what it draws, and in nothing else
UNQUOTABLE = r'(^|[^\\])((?:\\\\)*\\)("|\n|$)'  # a last backslash would swallow what follows it


def write(graph: Graph, file: IO[bytes]) -> None:
    kind, link = ("digraph", " -> ") if graph.directed[0] else ("graph", " -- ")
    names, shown = _identifiers(graph.names), graph.node_data
    if "label" not in shown and holds(graph.names, SHOWN_OTHERWISE):
        shown = {"label": graph.names.set(~graph.names.str.contains(SHOWN_OTHERWISE), None), **shown}
    file.write(f"{kind} {{\n".encode())
    if graph.graph_data:
        write_lines(file, 1, [Field(" ", pl.Series(["graph ["])), *_fields(graph.graph_data)], "];\n")
    write_lines(file, graph.node_count, [Field(" ", names, " ["), *_fields(shown)], "];\n")
    ends = [Field(" ", names, link, graph.source), Field("", names, " [", graph.target)]
    write_lines(file, graph.edge_count, ends + _fields(graph.edge_columns), "];\n")
    file.write(b"}\n")


def _fields(columns: Columns) -> list[Field]:
    keys = _identifiers(pl.Series(list(columns), dtype=pl.String))
    return [
        Field(f"{key}=", _label(column) if name == "label" else _identifiers(column), " ")
        for key, (name, column) in zip(keys, columns.items(), strict=True)
    ]


def _label(column: pl.Series) -> pl.Series:
    return '"' + column.cast(pl.String).str.replace_many({"\\": "\\\\", '"': '\\"', "&": "&amp;"}) + '"'


def _identifiers(column: pl.Series) -> pl.Series:
    """In quotes, only a quote is escaped. What quotes cannot hold goes in angle brackets, or else gains a backslash."""
    text = column.cast(pl.String)
    if not holds(text, r'["\\]'):
        return '"' + text + '"'
    is_bracketed = text.str.contains(UNQUOTABLE) & ~text.str.contains("[<>]")
    quoted = text.str.replace_all(r"(\\\\)|(\\)(\"|\n|$)", "${1}${2}${2}${3}").str.replace_all('"', '\\"', literal=True)
    return ("<" + text + ">").zip_with(is_bracketed, '"' + quoted + '"')

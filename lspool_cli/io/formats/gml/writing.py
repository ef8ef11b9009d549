"""Writes GML. Booleans become 0 and 1."""

import re
from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import Field, write_lines

SPECIAL = r'[^ -~]|[&"]'
NAMED = {"&": "&amp;", '"': "&quot;"}  # igraph decodes no entity by number


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(f"graph [\n directed {int(graph.directed[0])}\n multigraph {int(graph.has_parallel_edges)}\n".encode())
    if graph.graph_data:
        write_lines(file, 1, _fields(graph.graph_data, ["directed", "multigraph", "node", "edge"]))
    identity = [Field(" node [ id ", pl.int_range(graph.node_count, eager=True)), Field(" label ", _text(graph.names))]
    write_lines(file, graph.node_count, identity + _fields(graph.node_data, ["id", "label"]), " ]\n")
    ends = [Field(" edge [ source ", pl.Series(graph.source)), Field(" target ", pl.Series(graph.target))]
    write_lines(file, graph.edge_count, ends + _fields(graph.edge_columns, ["source", "target", "key"]), " ]\n")
    file.write(b"]\n")


def _fields(columns: Columns, reserved: Sequence[str]) -> list[Field]:
    """A key holds only letters, digits and underscores, and starts with a letter."""
    taken, fields = set(reserved), []
    for name, column in columns.items():
        key = re.sub(r"^(?![A-Za-z])", "a", re.sub(r"\W", "_", name, flags=re.ASCII))
        while key in taken:
            key += "_"
        taken.add(key)
        fields.append(Field(f" {key} ", _text(column)))
    return fields


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int64)
    if column.dtype == pl.Float64:  # a real number needs its point
        text = column.cast(pl.String).str.replace(r"^(-?\d+)e", "${1}.0e")
        return (
            text
            if np.isfinite(column.drop_nulls().to_numpy()).all()
            else text.str.to_uppercase().replace("INF", "+INF")
        )
    if column.dtype != pl.String:
        return column
    special = column.str.extract_all(SPECIAL).explode().drop_nulls().unique()
    return (
        '"'
        + (column.str.replace_many({c: NAMED.get(c, f"&#{ord(c)};") for c in special}) if len(special) else column)
        + '"'
    )

"""Writes GML. Booleans become 0 and 1, and one key of the graph records the names that are no valid keys."""

import json
import re
from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import Field, write_lines
from lspool_cli.io.formats.gml.reading import ORIGINALS

RESERVED = {
    "graph": ("directed", "multigraph", "node", "edge", ORIGINALS),
    "node": ("id", "label"),
    "edge": ("source", "target", "key", "directed"),
}
SPECIAL = r'[^ -~]|[&"]'
NAMED = {"&": "&amp;", '"': "&quot;"}  # igraph decodes no entity by number


def write(graph: Graph, file: IO[bytes]) -> None:
    columns = {"graph": graph.graph_data, "node": graph.node_data, "edge": graph.edge_columns}
    keys = {place: _choose_keys(columns[place], RESERVED[place]) for place in columns}
    fields = {
        place: [Field(f" {keys[place][name]} ", _text(column)) for name, column in columns[place].items()]
        for place in columns
    }
    originals = {
        place: names
        for place in columns
        if (names := {key: name for name, key in keys[place].items() if key != name or name.lower() == "value"})
    }
    if originals:
        fields["graph"].append(Field(f" {ORIGINALS} ", _text(pl.Series([json.dumps(originals)]))))

    file.write(f"graph [\n directed {int(graph.directed[0])}\n multigraph {int(graph.has_parallel_edges)}\n".encode())
    if fields["graph"]:
        write_lines(file, 1, fields["graph"])
    identity = [Field(" node [ id ", pl.int_range(graph.node_count, eager=True)), Field(" label ", _text(graph.names))]
    write_lines(file, graph.node_count, identity + fields["node"], " ]\n")
    ends = [Field(" edge [ source ", pl.Series(graph.source)), Field(" target ", pl.Series(graph.target))]
    write_lines(file, graph.edge_count, ends + fields["edge"], " ]\n")
    file.write(b"]\n")


def _choose_keys(names: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """A key holds only letters, digits and underscores, and starts with a letter."""
    taken, keys = set(reserved), {}
    for name in names:
        key = re.sub(r"^(?![A-Za-z])", "a", re.sub(r"\W", "_", name, flags=re.ASCII))
        while key in taken:
            key += "_"
        taken.add(key)
        keys[name] = key
    return keys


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

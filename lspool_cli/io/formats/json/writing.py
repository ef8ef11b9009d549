"""Writes node-link JSON."""

import json
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.graph.columns import Columns, avoid_reserved_names
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import Field, json_object, json_text, write_lines
from lspool_cli.io.formats.json.reading import EDGE_LISTS, ORIGINALS


def write(graph: Graph, file: IO[bytes]) -> None:
    nodes = avoid_reserved_names(graph.node_data, ["id"])
    edges = avoid_reserved_names(graph.edge_columns, ["source", "target", "key"])
    originals = {
        place: {key: name for key, name in zip(written, own, strict=True) if key != name}
        for place, written, own in (("node", nodes, graph.node_data), ("edge", edges, graph.edge_columns))
    }
    head = {"directed": bool(graph.directed[0]), "multigraph": graph.has_parallel_edges, ORIGINALS: originals}
    file.write(f'{json.dumps(head)[:-1]}, "graph": {json_object(graph.graph_data)},\n"nodes": [\n'.encode())
    names = json_text(graph.names)
    _write_objects(file, graph.node_count, [Field('{"id": ', names), *_fields(nodes)])
    ends = [Field('{"source": ', names, rows=graph.source), Field(', "target": ', names, rows=graph.target)]
    for key in EDGE_LISTS:
        file.write(f'],\n"{key}": [\n'.encode())
        _write_objects(file, graph.edge_count, ends + _fields(edges))
    file.write(b"]}\n")


def _fields(columns: Columns) -> list[Field]:
    return [Field(f", {json.dumps(name)}: ", json_text(column)) for name, column in columns.items()]


def _write_objects(file: IO[bytes], count: int, fields: list[Field]) -> None:
    comma = Field("", pl.Series([" ", ","]), rows=np.minimum(np.arange(count), 1))
    write_lines(file, count, [comma, *fields], "}\n")

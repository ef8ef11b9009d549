"""Node-link JSON, as `networkx.node_link_graph` reads it. Written only."""

import json
from collections.abc import Sequence
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.columns import Columns, renamed
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import Field, json_text, write_lines


def write(graph: Graph, file: IO[bytes]) -> None:
    values = {
        name: json.loads(json_text(column).cast(pl.String)[0] or "null") for name, column in graph.graph_data.items()
    }
    head = {"directed": bool(graph.directed[0]), "multigraph": graph.has_parallel_edges, "graph": values}
    names = json_text(graph.names)
    file.write(json.dumps(head).removesuffix("}").encode() + b',\n"nodes": [\n')
    _write_objects(file, graph.node_count, [Field('{"id": ', names), *_fields(graph.node_data, ["id"])])
    file.write(b'],\n"edges": [\n')
    ends = [Field('{"source": ', names, rows=graph.source), Field(', "target": ', names, rows=graph.target)]
    _write_objects(file, graph.edge_count, ends + _fields(graph.edge_columns, ["source", "target", "key"]))
    file.write(b"]}\n")


def _fields(columns: Columns, reserved: Sequence[str]) -> list[Field]:
    return [Field(f", {json.dumps(name)}: ", json_text(column)) for name, column in renamed(columns, reserved).items()]


def _write_objects(file: IO[bytes], count: int, fields: list[Field]) -> None:
    comma = Field("", pl.Series([" ", ","]), rows=np.minimum(np.arange(count), 1))
    write_lines(file, count, [comma, *fields], "}\n")

"""Writes GraphML."""

from typing import IO

import numpy as np
import polars as pl

from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import XML_TYPES, Field, LineReader, xml_text

HEAD = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'


def _as_python_text(column: pl.Series) -> pl.Series:
    """OSMnx loads only attributes that are text, and converts them itself."""
    return column.cast(pl.String).str.to_titlecase() if column.dtype == pl.Boolean else column.cast(pl.String)


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD)
    is_street_network = str(graph.graph_data.get("created_with", [""])[0]).startswith("OSMnx")
    data: dict[str, list[Field]] = {}
    for place, columns in (("graph", graph.graph_data), ("node", graph.node_data), ("edge", graph.edge_columns)):
        data[place] = []
        if is_street_network:
            columns = {name: _as_python_text(column) for name, column in columns.items()}
        titles = xml_text(pl.Series(list(columns), dtype=pl.String)) if columns else ()
        for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
            key, kind = f"{place[0]}{number}", XML_TYPES[column.dtype.base_type()]
            file.write(f'<key id="{key}" for="{place}" attr.name="{title}" attr.type="{kind}"/>\n'.encode())
            data[place].append(Field(f'<data key="{key}">', xml_text(column), "</data>"))

    names = xml_text(graph.names)
    default = pl.Series(["directed" if flag else "undirected" for flag in graph.directed], dtype=pl.String)
    opening = [Field('<graph id="', xml_text(graph.graph_names)), Field('" edgedefault="', default, '">')]
    ends = [Field('<edge source="', names, rows=graph.source), Field('" target="', names, '">', graph.target)]
    graphs = LineReader(graph.graph_count, opening + data["graph"], "\n")
    nodes = LineReader(graph.node_count, [Field('<node id="', names, '">'), *data["node"]], "</node>\n")
    edges = LineReader(graph.edge_count, ends + data["edge"], "</edge>\n")
    for node_count, edge_count in zip(graph.sizes.tolist(), np.diff(graph.edge_offsets).tolist(), strict=True):
        graphs.copy(1, file)
        nodes.copy(node_count, file)
        edges.copy(edge_count, file)
        file.write(b"</graph>\n")
    file.write(b"</graphml>\n")

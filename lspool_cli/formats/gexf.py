"""GEXF 1.2, Gephi's format. Written only."""

from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.columns import Columns, coordinates, find
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import XML_TYPES, Field, write_lines, xml_text

HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
<graph defaultedgetype="{}directed" mode="static">
"""


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD.format("" if graph.directed[0] else "un").encode())
    label = find(graph.node_data, "label")
    names = xml_text(graph.names)
    shown = names if label is None else xml_text(graph.node_data[label].cast(pl.String)).fill_null(names)
    node_values = _declare(file, "node", {name: column for name, column in graph.node_data.items() if name != label})
    edge_values = _declare(file, "edge", graph.edge_data)

    file.write(b"<nodes>\n")
    fields = [Field('<node id="', names), Field('" label="', shown, '"><attvalues>'), *node_values]
    fields.append(Field("</attvalues>", pl.repeat("", graph.node_count, eager=True)))
    if place := [axis.cast(pl.String) for axis in coordinates(graph.node_data).values()]:
        fields.append(Field('<viz:position x="', place[0] + '" y="' + place[1], '" z="0.0"/>'))
    write_lines(file, graph.node_count, fields, "</node>\n")

    file.write(b"</nodes>\n<edges>\n")
    fields = [
        Field('<edge id="', pl.int_range(graph.edge_count, eager=True)),
        Field('" source="', names, rows=graph.source),
        Field('" target="', names, rows=graph.target),
        Field('" weight="', pl.Series(np.ascontiguousarray(graph.weights)), '"><attvalues>'),
    ]
    write_lines(file, graph.edge_count, fields + edge_values, "</attvalues></edge>\n")
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def _declare(file: IO[bytes], place: str, columns: Columns) -> list[Field]:
    file.write(f'<attributes class="{place}" mode="static">\n'.encode())
    titles = xml_text(pl.Series(list(columns), dtype=pl.String))
    for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
        file.write(
            f'<attribute id="{number}" title="{title}" type="{XML_TYPES[column.dtype.base_type()]}"/>\n'.encode()
        )
    file.write(b"</attributes>\n")
    return [Field(f'<attvalue for="{n}" value="', xml_text(column), '"/>') for n, column in enumerate(columns.values())]

"""Writes GEXF."""

from typing import IO

import polars as pl

from lspool_cli.graph.columns import Columns, coordinates, find
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import XML_TYPES, Field, json_object, write_lines, xml_text
from lspool_cli.io.formats.gexf.reading import GRAPH_DATA_MARK

HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
"""


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD)
    if graph.graph_data:
        keywords = xml_text(pl.Series([GRAPH_DATA_MARK + json_object(graph.graph_data)]))[0]
        file.write(f"<meta><keywords>{keywords}</keywords></meta>\n".encode())
    file.write(f'<graph defaultedgetype="{"" if graph.directed[0] else "un"}directed" mode="static">\n'.encode())
    label = find(graph.node_data, "label")
    names = xml_text(graph.names)
    shown = names if label is None else xml_text(graph.node_data[label].cast(pl.String)).fill_null(names)
    is_shown = label == "label" and graph.node_data[label].dtype == pl.String and not graph.node_data[label].has_nulls()
    is_shown = is_shown and not shown.equals(names)  # a label that repeats the id would not be read back
    attributes = {name: column for name, column in graph.node_data.items() if not (is_shown and name == label)}
    node_values = _declare(file, "node", attributes)
    edge_values = _declare(file, "edge", graph.edge_data)

    file.write(b"<nodes>\n")
    fields = [Field('<node id="', names), Field('" label="', shown, '">'), *_wrap_values(node_values, graph.node_count)]
    if place := [xml_text(axis).cast(pl.String) for axis in coordinates(graph.node_data).values()]:
        fields.append(Field('<viz:position x="', place[0] + '" y="' + place[1], '" z="0.0"/>'))
    write_lines(file, graph.node_count, fields, "</node>\n")

    file.write(b"</nodes>\n<edges>\n")
    fields = [
        Field('<edge id="', pl.int_range(graph.edge_count, eager=True)),
        Field('" source="', names, rows=graph.source),
        Field('" target="', names, '">' if graph.weight is None else "", graph.target),
        *([] if graph.weight is None else [Field('" weight="', pl.Series(graph.weight), '">')]),
    ]
    write_lines(file, graph.edge_count, fields + _wrap_values(edge_values, graph.edge_count), "</edge>\n")
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def _wrap_values(values: list[Field], count: int) -> list[Field]:
    blank = pl.repeat("", count, eager=True)
    return [Field("<attvalues>", blank), *values, Field("</attvalues>", blank)] if values else []


def _declare(file: IO[bytes], place: str, columns: Columns) -> list[Field]:
    file.write(f'<attributes class="{place}" mode="static">\n'.encode())
    titles = xml_text(pl.Series(list(columns), dtype=pl.String))
    for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
        file.write(
            f'<attribute id="{number}" title="{title}" type="{XML_TYPES[column.dtype.base_type()]}"/>\n'.encode()
        )
    file.write(b"</attributes>\n")
    return [Field(f'<attvalue for="{n}" value="', xml_text(column), '"/>') for n, column in enumerate(columns.values())]

"""Writes GEXF."""

from typing import IO, NamedTuple

import polars as pl

from lspool_cli.graph.columns import Columns, coordinates
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import shown_names
from lspool_cli.io.files.render import XML_TYPES, Field, json_object, write_lines, xml_text
from lspool_cli.io.formats.gexf.reading import CREATOR, GRAPH_DATA_MARK, repeats_text

HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
"""


class Looks(NamedTuple):
    """How each node is drawn. The parts of a colour are from 0 to 255."""

    x: pl.Series
    y: pl.Series
    radius: pl.Series
    red: pl.Series
    green: pl.Series
    blue: pl.Series


def write(graph: Graph, file: IO[bytes], labels: pl.Series | None = None, looks: Looks | None = None) -> None:
    """By default, a node has its name as its label, and stands at its coordinates if it has any."""
    file.write(HEAD + f"<meta><creator>{CREATOR}</creator>".encode())
    if graph.graph_data:
        keywords = xml_text(pl.Series([GRAPH_DATA_MARK + json_object(graph.graph_data)]))[0]
        file.write(f"<keywords>{keywords}</keywords>".encode())
    direction = "directed" if graph.directed[0] else "undirected"
    file.write(f'</meta>\n<graph defaultedgetype="{direction}" mode="static">\n'.encode())
    labels, names = shown_names(graph) if labels is None else labels, xml_text(graph.names)
    attributes = {name: column for name, column in graph.node_data.items() if name != "label"}
    is_label_enough = "label" in graph.node_data and labels.equals(graph.node_data["label"], check_dtypes=True)
    if not is_label_enough or repeats_text(labels, graph.names, attributes):  # or it would not be read back
        attributes = graph.node_data
    node_values = _declare(file, "node", attributes)
    edge_values = _declare(file, "edge", graph.edge_data)

    file.write(b"<nodes>\n")
    fields = [Field('<node id="', names), Field('" label="', xml_text(labels), '">')]
    fields += _wrap_values(node_values, graph.node_count) + _list_looks(graph, looks)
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


def _list_looks(graph: Graph, looks: Looks | None) -> list[Field]:
    axes = coordinates(graph.node_data).values() if looks is None else (looks.x, looks.y)
    place = [xml_text(axis).cast(pl.String) for axis in axes]
    position = [Field('<viz:position x="', place[0] + '" y="' + place[1], '" z="0.0"/>')] if place else []
    if looks is None:
        return position
    colour = [Field('<viz:color r="', looks.red), Field('" g="', looks.green), Field('" b="', looks.blue, '"/>')]
    return [*colour, *position, Field('<viz:size value="', looks.radius, '"/>')]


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

"""GEXF, Gephi's format. Nested nodes are flattened, and of a value that changes over time the last counts."""

from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.graph.columns import Columns, coordinates, find
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.render import XML_TYPES, Field, write_lines, xml_text
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.xml.elements import Elements
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.keyed import GUESSED, Key, Values, columns_of, defaults_of, groups

HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
<graph defaultedgetype="{}directed" mode="static">
"""
OF_EDGES = [Key("weight", "double"), Key("label"), Key("kind")]


def read(source: Source) -> Graph:
    xml = Elements(source)
    graphs = np.flatnonzero(xml.are("graph"))
    if xml.tag(0) != "gexf" or len(graphs) != 1:
        raise xml.error(f"expected <gexf> with one <graph>, and found <{xml.tag(0)}> with {len(graphs)}", 0)
    nodes, edges = np.flatnonzero(xml.are("node")), np.flatnonzero(xml.are("edge"))
    ids = xml.values("id", nodes, required=True)
    node_data, edge_data = _columns(xml, "node", nodes), _columns(xml, "edge", edges)
    if "label" not in node_data and (labels := xml.values("label", nodes)).ne_missing(ids).any() and labels.count():
        node_data = {"label": labels} | node_data
    is_node = xml.are("node")
    if len(places := np.flatnonzero(xml.are("position") & is_node[xml.parents])) and not coordinates(node_data):
        rows = np.searchsorted(nodes, xml.parents[places])
        axes = [
            Values(Key(axis, "double"), rows, places, xml.values(axis, places))
            for axis in "xy"
            if axis not in node_data
        ]
        node_data |= columns_of(xml, axes, len(nodes))[0]

    ends = [xml.values(end, edges, required=True) for end in ("source", "target")]
    graph = declared.build_from_ids(source.name, ids, ends[0], ends[1], node_data, edge_data)
    settings = xml.records(graphs)[0]
    default = settings.get("defaultedgetype", "undirected").lower()
    are_directed = (xml.values("type", edges).fill_null(default).str.to_lowercase() == "directed").to_numpy()
    graph = replace(graph, notes=("GEXF", *graph.notes, *["times were not read"] * (settings.get("mode") == "dynamic")))
    direction = are_directed if len(edges) else Direction(default == "directed")
    return declared.finish_graph(graph, source.name, source.options, direction)


def _columns(xml: Elements, place: str, elements: Index) -> Columns:
    """An edge's own weight, label and kind come after the declared attributes, which may have those names."""
    keys, defaults = {}, defaults_of(xml)
    declarations = np.flatnonzero(xml.are("attribute"))
    classes = xml.records(xml.parents[declarations])
    for element, record, group in zip(declarations.tolist(), xml.records(declarations), classes, strict=True):
        if group.get("class", "node") == place and "id" in record:
            name = record.get("title") or record["id"]
            keys[record["id"]] = Key(name, record.get("type", "string").lower(), defaults.get(element), element)
    row_of = np.full(len(xml), -1, np.int32)
    row_of[elements] = np.arange(len(elements))
    values = np.flatnonzero(xml.are("attvalue"))
    values = values[row_of[xml.parents[xml.parents[values]]] >= 0]
    used = groups(*xml.choices("for" if len(xml.spans("for")[0]) else "id", values))  # the latter in GEXF 1.0
    found = []
    for id_, places in used.items():
        key, held = keys.get(id_) or Key(id_, GUESSED), values[places]
        found.append(Values(key, row_of[xml.parents[xml.parents[held]]], held, xml.values("value", held)))
    found += [Values.none(key) for id_, key in keys.items() if id_ not in used and key.default is not None]
    for key in OF_EDGES if place == "edge" else ():
        if len(owners := xml.spans(key.name, elements)[0]):
            found.append(Values(key, row_of[owners], owners, xml.values(key.name, owners)))
    return columns_of(xml, found, len(elements))[0]


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD.format("" if graph.directed[0] else "un").encode())
    label = find(graph.node_data, "label")
    names = xml_text(graph.names)
    shown = names if label is None else xml_text(graph.node_data[label].cast(pl.String)).fill_null(names)
    is_shown = label == "label" and graph.node_data[label].dtype == pl.String and not graph.node_data[label].has_nulls()
    attributes = {name: column for name, column in graph.node_data.items() if not (is_shown and name == label)}
    node_values = _declare(file, "node", attributes)
    edge_values = _declare(file, "edge", graph.edge_data)

    file.write(b"<nodes>\n")
    fields = [Field('<node id="', names), Field('" label="', shown, '">'), *_listed(node_values, graph.node_count)]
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
    write_lines(file, graph.edge_count, fields + _listed(edge_values, graph.edge_count), "</edge>\n")
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def _listed(values: list[Field], count: int) -> list[Field]:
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

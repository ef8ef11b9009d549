"""Writes GeoJSON: a line for each edge, and then a point for each node."""

import json
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.graph.columns import Columns, avoid_reserved_names, coordinates
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import GEOMETRY, Lines, draw_edges, find_line_columns, is_geographic, stack_axes
from lspool_cli.graph.roles import node_coordinates
from lspool_cli.io.files.render import Field, json_object, json_text, write_lines
from lspool_cli.io.formats.geojson.features import NODE, ORIGINALS

FEATURE = '{"type": "Feature", "geometry": '


class Map(NamedTuple):
    lines: Lines  # of the edges, each from its source to its target
    places: Floats  # of the nodes, or NaN
    used: list[str]  # the edge attribute that the lines come from


def write(graph: Graph, file: IO[bytes]) -> None:
    lines, places, used = _draw_map(graph)
    axes = [name for name, axis in zip("xy", places.T, strict=True) if _holds(graph.node_data, name, axis)]
    own_nodes = {name: column for name, column in graph.node_data.items() if name not in axes}
    own_edges = {name: column for name, column in graph.edge_columns.items() if name not in used}
    nodes = avoid_reserved_names(own_nodes, [NODE, "source", "target", GEOMETRY])
    edges = avoid_reserved_names(own_edges, [NODE, "source", "target", "directed", GEOMETRY])
    record = {
        place: {key: name for key, name in zip(written, own, strict=True) if key != name}
        for place, written, own in (("node", nodes, own_nodes), ("edge", edges, own_edges))
    }
    directed = bool(graph.directed[0])
    head = {"type": "FeatureCollection", ORIGINALS: record | {"directed": directed}}
    if "crs" in graph.graph_data and not is_geographic(places, graph.graph_data):
        head["crs"] = {"type": "name", "properties": {"name": str(graph.graph_data["crs"][0])}}
    file.write(f'{json.dumps(head)[:-1]}, "graph": {json_object(graph.graph_data)},\n"features": [\n'.encode())

    names, flag = json_text(graph.names), f', "directed": {json.dumps(directed)}'
    ends = [Field('"source": ', names, rows=graph.source), Field(', "target": ', names, flag, graph.target)]
    _write_features(file, lines.to_geojson(), ends, edges, is_first=True)
    x, y = (pl.Series(axis, nan_to_null=True).cast(pl.String) for axis in places.T)
    points = '{"type": "Point", "coordinates": [' + x + ", " + y + "]}"
    _write_features(file, points, [Field(f'"{NODE}": ', names)], nodes, is_first=not graph.edge_count)
    file.write(b"]}\n")


def losses(graph: Graph) -> list[str]:
    places = _draw_map(graph).places
    if (unplaced := int(np.isnan(places).any(axis=1).sum())) and unplaced == len(places):
        return ["the nodes have no x and y, or longitude and latitude, and the edges no lines, so a map shows nothing"]
    notes = [f"{unplaced:,} nodes have no coordinates, so a map leaves them out"] if unplaced else []
    if not is_geographic(places, graph.graph_data):
        remedy = (
            "the file names their crs, which GDAL reads" if "crs" in graph.graph_data else "tell your GIS their CRS"
        )
        notes.append(f"the coordinates are not the longitudes and latitudes that web maps expect of GeoJSON; {remedy}")
    return notes


def _draw_map(graph: Graph) -> Map:
    """Without lines, whose coordinates the nodes must share, a longitude and a latitude go before an x and a y."""
    used = find_line_columns(graph.edge_data)[:1]
    degrees = coordinates({name: column for name, column in graph.node_data.items() if name.lower() != "x"})
    given = stack_axes(
        degrees if degrees and not used and "crs" not in graph.graph_data else node_coordinates(graph), graph.node_count
    )
    lines = (
        Lines.parse(graph.edge_data[used[0]]) if used else Lines(np.zeros((0, 2)), np.zeros(graph.edge_count + 1, int))
    )
    lines, found = draw_edges(lines, graph.source, graph.target, given)
    return Map(lines, np.where(np.isfinite(given).all(axis=1, keepdims=True), given, found), used)


def _holds(columns: Columns, name: str, axis: Floats) -> bool:
    return name in columns and columns[name].dtype.is_numeric() and np.array_equal(columns[name].to_numpy(), axis)


def _write_features(file: IO[bytes], shapes: pl.Series, keys: list[Field], columns: Columns, is_first: bool) -> None:
    comma = Field("", pl.Series([" ", ","]), rows=np.minimum(np.arange(len(shapes)) + (not is_first), 1))
    shape = Field(FEATURE, shapes.fill_null("null"), ', "properties": {')
    values = [Field(f", {json.dumps(name)}: ", json_text(column)) for name, column in columns.items()]
    write_lines(file, len(shapes), [comma, shape, *keys, *values], "}}\n")

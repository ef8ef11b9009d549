"""GeoJSON (RFC 7946), for a GIS: lines are edges, and points are nodes."""

import json
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, pair_keys
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, as_numbers, coordinates, find
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import GEOMETRY, Lines, draw_edges, find_line_columns, is_geographic, stack_axes
from lspool_cli.graph.roles import COST_NAMES, DISTANCE, node_coordinates
from lspool_cli.io import declared
from lspool_cli.io.direction import BOTH_WAYS_SHARE, Direction, settle_direction
from lspool_cli.io.files.render import Field, json_object, json_text, write_json_items
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.geojson_features import NODE, MapNetwork, join_features, read_collection
from lspool_cli.io.formats.json import ORIGINALS
from lspool_cli.io.ways import BACKWARD, BOTH, find_ways, orient_by_column
from lspool_cli.io.weights import RowError

LENGTH = "length"
METRES_TOLERANCE = 0.02  # within which the lengths that a file gives are taken to be metres

FEATURE = '{"type": "Feature", "geometry": '


def read(source: Source) -> Graph:
    collection = read_collection(source)
    network, originals = join_features(source, collection), collection.originals
    graph = replace(network.graph, graph_data=collection.members, notes=("GeoJSON", *network.graph.notes))
    if originals is None and network.lines.is_drawn.any():
        graph = _add_lengths(source, graph, network.lines)
    drawn = {GEOMETRY: network.lines.to_wkt()}
    places = {name: pl.Series(axis, nan_to_null=True) for name, axis in zip("xyz", network.places.T, strict=False)}
    graph = replace(
        graph, node_data=_add_columns(graph.node_data, places), edge_data=_add_columns(graph.edge_data, drawn)
    )

    def error(cause: str, row: int) -> LspoolError:
        return source.error(f"feature {network.number[row]}: {cause}")

    graph = declared.take_file_weight(graph, source, error)
    if originals is None:
        return _orient(graph, network, source.options.directed, error)
    edges = {name: column for name, column in graph.edge_data.items() if name != "directed"}
    graph = declared.restore_names(replace(graph, edge_data=edges), originals)
    return settle_direction(graph, Direction(bool(originals.get("directed"))), source.options.directed)


def _add_columns(columns: Columns, added: Columns) -> Columns:
    """A property that has an added column's name, but other values, gets an underscore."""
    columns, added = dict(columns), {name: column for name, column in added.items() if column.count()}
    for name in added.keys() & columns.keys():
        own, column = columns.pop(name), added[name]
        is_numeric = own.dtype.is_numeric() and column.dtype.is_numeric()
        if not (is_numeric and ((own - column).abs() < 1e-6).all()):
            columns[declared.free_name(name, columns | added)] = own
    return columns | added


def _add_lengths(source: Source, graph: Graph, lines: Lines) -> Graph:
    """Gaps among the given lengths are filled only if those are metres too. Otherwise `distance` stands in."""
    edges = graph.edge_data
    if not is_geographic(lines.points, graph.graph_data):
        if not find(edges, *COST_NAMES):
            raise source.error(
                "the coordinates are projected, not longitude and latitude, and the lines have no length; "
                "give them a property called length, or save the file in WGS 84 (EPSG:4326)"
            )
        return graph
    metres = pl.Series(np.where(lines.is_drawn, lines.measure_metres(), np.nan), nan_to_null=True)
    name = find(edges, LENGTH)
    given = as_numbers(edges[name]) if name else None
    if name and given is not None:
        if not given.has_nulls():
            return graph
        if np.isclose(float(given.sum()), float(metres.filter(given.is_not_null()).sum()), rtol=METRES_TOLERANCE):
            filled = replace(graph, edge_data=edges | {name: given.cast(pl.Float64).fill_null(metres)})
            return filled.with_notes(f"{given.null_count():,} missing lengths measured along the lines, in metres")
    if find(edges, added := DISTANCE if name else LENGTH):
        return graph
    return replace(graph, edge_data=edges | {added: metres}).with_notes(f"{added} measured along the lines, in metres")


def _orient(graph: Graph, network: MapNetwork, wanted: bool | None, error: RowError) -> Graph:
    """As for a table. But a line has to be drawn from one of its ends, so only one that is drawn both ways counts."""
    if wanted is None and (ways := find_ways(graph.edge_data)):
        way = ways.read(graph.edge_data[ways.column], error)
        edges = {name: column for name, column in graph.edge_data.items() if name != ways.column or ways.flag.is_kept}
        graph = replace(graph, edge_data=edges).with_edges(np.arange(graph.edge_count), way == BACKWARD)
        return orient_by_column(graph, ways, way == BOTH, Direction())
    if network.pair:
        return settle_direction(graph, Direction(banner=network.pair.implies_direction or None), wanted)
    is_directed = _count_mirrors(graph, network.lines) > BOTH_WAYS_SHARE * graph.edge_count
    return settle_direction(graph, Direction(banner=is_directed), wanted)


def _count_mirrors(graph: Graph, lines: Lines) -> int:
    """How many lines are also drawn backwards."""
    forward = pair_keys(graph.source, graph.target, graph.node_count, True)
    rows = np.flatnonzero(np.isin(forward, pair_keys(graph.target, graph.source, graph.node_count, True)))
    return int(lines.take(rows, True).to_wkt().is_in(lines.take(rows).to_wkt().implode()).sum())


class Map(NamedTuple):
    lines: Lines  # of the edges, each from its source to its target
    places: Floats  # of the nodes, or NaN
    used: list[str]  # the edge attribute that the lines come from


def write(graph: Graph, file: IO[bytes]) -> None:
    lines, places, used = _draw_map(graph)
    axes = [name for name, axis in zip("xy", places.T, strict=True) if _holds(graph.node_data, name, axis)]
    own_nodes = {name: column for name, column in graph.node_data.items() if name not in axes}
    own_edges = {name: column for name, column in graph.edge_columns.items() if name not in used}
    reserved = [NODE, "source", "target", GEOMETRY]
    columns, record = declared.rename_reserved(
        {"node": own_nodes, "edge": own_edges}, {"node": reserved, "edge": [*reserved, "directed"]}
    )
    directed = bool(graph.directed[0])
    head = {"type": "FeatureCollection", ORIGINALS: record | {"directed": directed}}
    if "crs" in graph.graph_data and not is_geographic(places, graph.graph_data):
        head["crs"] = {"type": "name", "properties": {"name": str(graph.graph_data["crs"][0])}}
    file.write(f'{json.dumps(head)[:-1]}, "graph": {json_object(graph.graph_data)},\n"features": [\n'.encode())

    names, flag = json_text(graph.names), f', "directed": {json.dumps(directed)}'
    ends = [Field('"source": ', names, rows=graph.source), Field(', "target": ', names, flag, graph.target)]
    _write_features(file, lines.to_geojson(), ends, columns["edge"], is_first=True, lists=graph.legend.lists)
    x, y = (pl.Series(axis, nan_to_null=True).cast(pl.String) for axis in places.T)
    points = '{"type": "Point", "coordinates": [' + x + ", " + y + "]}"
    _write_features(
        file,
        points,
        [Field(f'"{NODE}": ', names)],
        columns["node"],
        is_first=not graph.edge_count,
        lists=graph.legend.lists,
    )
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


def _write_features(
    file: IO[bytes], shapes: pl.Series, keys: list[Field], columns: Columns, is_first: bool, lists: list[str]
) -> None:
    shape = Field(FEATURE, shapes.fill_null("null"), ', "properties": {')
    write_json_items(file, len(shapes), [shape, *keys], columns, "}}", is_first, lists)

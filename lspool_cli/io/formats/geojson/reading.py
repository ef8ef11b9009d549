"""Reads GeoJSON as a graph: its lines get lengths, weights and a direction, and its nodes get coordinates."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import pair_keys
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, as_numbers, find
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import GEOMETRY, Lines, is_geographic
from lspool_cli.graph.roles import COST_NAMES, DISTANCE
from lspool_cli.io import declared
from lspool_cli.io.direction import BOTH_WAYS_SHARE, Direction, settle_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.geojson.features import read_collection
from lspool_cli.io.formats.geojson.joining import Network, join_features
from lspool_cli.io.ways import BACKWARD, BOTH, find_ways, orient_by_column
from lspool_cli.io.weights import RowError, find_weight

LENGTH = "length"
METRES_TOLERANCE = 0.02  # within which the lengths that a file gives are taken to be metres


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

    graph = declared.take_weight(graph, find_weight(graph.edge_data, source.options.weight_column, source.name), error)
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


def _orient(graph: Graph, network: Network, wanted: bool | None, error: RowError) -> Graph:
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

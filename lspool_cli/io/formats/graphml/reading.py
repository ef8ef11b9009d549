"""Reads GraphML: turns the lists that the scanner collects into a graph."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Mask, offsets_of
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction, settle_direction, settle_mixed_direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.graphml.scanning import Scanner, undeclared_key
from lspool_cli.io.formats.keyed import Cells, Found, Key, Table, build_columns, line_of
from lspool_cli.io.weights import find_weight


def read(source: Source) -> Graph:
    scanner = Scanner(source)
    scanner.scan()
    parts, keys = scanner.parts, scanner.keys
    if not parts:
        raise source.error("there is no <graph> in this file")
    ids = [part.id for part in parts]
    edges = _pair_with_keys(scanner.edges, keys, "edge")
    shared = [  # what the document says of itself holds for each of its graphs
        (key._replace(default=cells.texts[-1]), Cells())
        for key, cells in _pair_with_keys(scanner.document, keys, "graphml")
        if cells.texts and cells.texts[-1].strip()
    ]
    notes = ["nested graphs flattened"] * (scanner.graph_count > len(parts))
    notes += [declared.ADDED_NODES] * scanner.has_added_nodes
    graph = Graph(
        names=pl.Series(scanner.names, dtype=pl.String),
        source=np.concatenate([part.source for part in parts]),
        target=np.concatenate([part.target for part in parts]),
        weight=None,
        directed=np.array([part.is_directed for part in parts]),
        graph_names=pl.Series(ids if all(ids) and len(set(ids)) == len(ids) else [str(n + 1) for n in range(len(ids))]),
        node_offsets=offsets_of([part.node_count for part in parts]),
        edge_offsets=offsets_of([len(part.source) for part in parts]),
        node_data=build_columns(source, _pair_with_keys(scanner.nodes, keys, "node"), len(scanner.names)),
        edge_data=build_columns(source, edges, len(scanner.are_directed)),
        graph_data=build_columns(source, [*_pair_with_keys(scanner.graphs, keys, "graph"), *shared], len(parts)),
        notes=("GraphML", *notes),
    )
    name = find_weight(graph.edge_data, source.options.weight_column, source.name)
    graph = declared.take_weight(graph, name, lambda cause, row: source.error(cause, line_of(edges, name, row)))
    return _orient(graph, np.frombuffer(bytes(scanner.are_directed), bool), source.options.directed)


def _pair_with_keys(table: Table, keys: dict[tuple[str, str], Key], place: str) -> Found:
    """A key that is declared for another kind of element still gives its name and type, but not its default."""
    own = {id_: key for (where, id_), key in keys.items() if where in (place, "all")}
    others = {id_: key._replace(default=None) for (_, id_), key in keys.items()}
    found = [(own.get(id_) or others.get(id_) or undeclared_key(id_), cells) for id_, cells in table.by_id.items()]
    unused = [(key, Cells()) for id_, key in own.items() if id_ not in table.by_id and key.default is not None]
    return [*found, *unused, *table.by_key.items()]


def _orient(graph: Graph, are_directed: Mask, wanted: bool | None) -> Graph:
    """`wanted` is --directed or --undirected. A graph without edges keeps its default."""
    if wanted is not None:
        return settle_direction(graph, Direction(bool(are_directed.any())), wanted)
    if (are_directed == graph.edge_directed).all():
        return graph.with_notes("directed" if graph.directed.any() else "undirected")
    return settle_mixed_direction(
        replace(graph, directed=graph.directed & (np.diff(graph.edge_offsets) == 0)), ~are_directed
    )

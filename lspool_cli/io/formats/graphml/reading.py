"""Reads GraphML's graphs, nodes and edges."""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, Mask, inverse_of, offsets_of, stable_order
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.files.xml.elements import Elements
from lspool_cli.io.formats.graphml.attributes import Attributes
from lspool_cli.io.tables import declared, edgerows
from lspool_cli.io.tables.keyed import columns_of
from lspool_cli.io.tables.naming import in_turn

UNSUPPORTED = {
    "hyperedge": "hyperedges are not supported; replace each with a node joined to its members",
    "locator": "this graph is kept in another file, and lspool never fetches one",
}


def read(source: Source) -> Graph:
    xml = Elements(source)
    if xml.tag(0) != "graphml":
        raise xml.error(f"this is <{xml.tag(0)}> XML, not GraphML; save it as GraphML", 0)
    attributes = Attributes(xml)
    is_graph = xml.are("graph") & attributes.is_structure
    graphs, within = np.flatnonzero(is_graph), xml.nearest(is_graph)
    nodes, edges = (np.flatnonzero(xml.are(tag) & attributes.is_structure) for tag in ("node", "edge"))
    for element in np.flatnonzero(xml.are(*UNSUPPORTED) & attributes.is_structure)[:1]:
        raise xml.error(UNSUPPORTED[xml.tag(element)], element)
    for element in (*nodes[within[nodes] < 0][:1], *edges[within[edges] < 0][:1]):
        raise xml.error(f"this <{xml.tag(element)}> stands outside any <graph>", element)
    if not len(graphs):
        raise source.error("there is no <graph> in this file")

    is_top = within[xml.parents[graphs]] < 0
    tops, records = graphs[is_top], xml.records(graphs)
    defaults = np.array([record.get("edgedefault", "").lower() == "directed" for record in records])
    ids = [record.get("id") for record, top in zip(records, is_top, strict=True) if top]
    graph, rows = _skeleton(xml, tops, nodes, edges)
    is_repeated = _check_repeats(xml, nodes, rows, within)
    edge_data, origins = columns_of(xml, attributes.of("edge", edges, np.arange(len(edges))), len(edges))
    graph = replace(
        graph,
        directed=defaults[is_top],
        graph_names=pl.Series(ids) if all(ids) and len(set(ids)) == len(ids) else declared.number_nodes(len(ids)),
        node_data=columns_of(xml, attributes.of("node", nodes, rows), graph.node_count, once=is_repeated)[0],
        edge_data=edge_data,
        graph_data=columns_of(xml, attributes.of("graph", tops, np.arange(len(tops))), len(tops))[0],
        notes=("GraphML", *([] if is_top.all() else ["nested graphs flattened"]), *graph.notes),
    )
    name = edgerows.weight_name(edge_data, source.options, source.name)
    graph = declared.take_weight(graph, name, lambda cause, row: xml.error(cause, origins[name or ""][row]))
    return _oriented(graph, _are_directed(xml, edges, defaults[np.searchsorted(graphs, within[edges])]), source)


def _skeleton(xml: Elements, tops: Index, nodes: Index, edges: Index) -> tuple[Graph, Index]:
    """The nodes and edges alone, and the node that each <node> declares. Each top-level graph has its own ids."""
    holders = [nodes, edges, edges]
    ids = [
        xml.values(name, held, required=True) for name, held in zip(("id", "source", "target"), holders, strict=True)
    ]
    owners = [np.searchsorted(tops, held) - 1 for held in holders]
    if len(tops) > 1:
        ids = [pl.Series(owner).cast(pl.String) + "/" + column for owner, column in zip(owners, ids, strict=True)]
    names, places = in_turn(ids)
    notes = (declared.ADDED_NODES,) if len(names) > places[0].max(initial=-1) + 1 else ()
    node_graph = np.zeros(len(names), np.int32)
    if len(tops) > 1:
        node_graph[np.concatenate(places)] = np.concatenate(owners)
        order = stable_order(node_graph)
        names = names.gather(order).str.splitn("/", 2).struct.unnest().to_series(1)
        places = list(map(inverse_of(order).take, places))
    if (empty := names.index_of("")) is not None:
        element = min(held[place == empty].min(initial=len(xml)) for held, place in zip(holders, places, strict=True))
        raise xml.error("this names a node with an empty id; give it a name", element)
    node_offsets, edge_offsets = (
        offsets_of(np.bincount(owner, minlength=len(tops))) for owner in (node_graph, owners[1])
    )
    graph = Graph(
        names, places[1], places[2], None, np.zeros(len(tops), bool), names.clear(), node_offsets, edge_offsets
    )
    return graph.with_notes(*notes), places[0]


def _check_repeats(xml: Elements, nodes: Index, rows: Index, within: Index) -> bool:
    """Whether a node is declared twice. In two nested graphs, that would join two nodes."""
    home = np.zeros(rows.max(initial=0) + 1, np.int32)
    home[rows[::-1]] = nodes[::-1]
    for element in nodes[within[home[rows]] != within[nodes]][:1]:
        raise xml.error("this node's id is also used in another nested graph; give each node its own id", element)
    return bool((home[rows] != nodes).any())


def _are_directed(xml: Elements, edges: Index, defaults: Mask) -> Mask:
    owners = xml.spans("directed", edges)[0]
    if len(owners):
        words, numbers = xml.choices("directed", owners)
        defaults[np.searchsorted(edges, owners)] = np.isin([word.lower() for word in words], ["true", "1"])[numbers]
    return defaults


def _oriented(graph: Graph, are_directed: Mask, source: Source) -> Graph:
    if source.options.directed is not None:
        return edgerows.settle_direction(graph, edgerows.Direction(bool(are_directed.any())), source.options.directed)
    if (are_directed == graph.directed[graph.edge_graph]).all():
        return graph.with_notes("directed" if graph.directed.any() else "undirected")
    return edgerows.settle_mixed_direction(
        replace(graph, directed=graph.directed & (np.diff(graph.edge_offsets) == 0)), ~are_directed
    )

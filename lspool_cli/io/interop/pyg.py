"""From a graph to PyG's `Data` or `HeteroData`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIDE, SIZE, node_type
from lspool_cli.io.interop.pyg_fields import Fields, add_loops, list_fields, split_fields, split_graph_fields
from lspool_cli.io.interop.stores import Relation, split_node_types, split_relations


def to_pyg(graph: Graph) -> Any:
    """A `HeteroData` if the nodes have named types, and else a `Data`; or a list of them for a dataset."""
    name = node_type(graph)
    has_named_types = name is not None and name != SIDE and graph.node_data[name].dtype == pl.String
    return to_hetero(graph) if has_named_types else to_data(graph)


def to_data(graph: Graph) -> Any:
    """A `Data`, or a list of them for a dataset. Undirected edges run both ways."""
    from torch_geometric.data import Data

    arcs = graph.as_arcs()
    fields, offsets = list_fields(arcs), arcs.edge_offsets
    if graph.pyg.loops:  # the diagonal of Pᵀ(A + I)P, which is what a GCN's own loops on the original nodes add up to
        weight = graph.node_data[SIZE].to_numpy() + _count_both_ways(graph, graph.node_data[INTERNAL])
        fields["edge"], offsets = add_loops(arcs, fields["edge"], np.arange(graph.node_count), weight)
    place = np.arange(graph.node_count) - graph.node_offsets[graph.node_graph]
    parts = (
        _split_nodes(graph, fields["node"]),
        _split_edges(graph, fields["edge"], offsets, place),
        split_graph_fields(fields["graph"], graph),
    )
    items = [Data.from_dict(nodes | edges | whole) for nodes, edges, whole in zip(*parts, strict=True)]
    return items if graph.graph_count > 1 else items[0]


def to_hetero(graph: Graph) -> Any:
    """A `HeteroData`, or a list of them for a dataset, in which every graph has every type and relation."""
    from torch_geometric.data import HeteroData

    bare = replace(graph.with_edges(np.zeros(0, np.int32)), node_data={}, edge_data={})
    whole = list_fields(bare.with_nodes(np.zeros(graph.node_count, bool)))["graph"]
    stores: dict[Any, list[Fields]] = {"_global_store": split_graph_fields(whole, graph)}
    types, place = split_node_types(graph), np.zeros(graph.node_count, np.int64)
    for name, (nodes, part) in types.items():
        place[nodes] = np.arange(len(nodes)) - part.node_offsets[part.node_graph]
        stores[name] = _split_nodes(part, list_fields(part)["node"])
    relations = split_relations(graph.as_arcs())
    for key, part in relations.items():
        fields, offsets = list_fields(replace(part, weight=part.weights))["edge"], part.edge_offsets
        if graph.pyg.loops and key[0] == key[2]:
            inside, nodes = _find_inside_weight(graph, key, list(relations)), types[key[0]].nodes
            fields, offsets = add_loops(part, fields, nodes[inside[nodes] != 0], inside[nodes][inside[nodes] != 0])
        stores[key] = _split_edges(part, fields, offsets, place)
    items = [HeteroData.from_dict(dict(zip(stores, own, strict=True))) for own in zip(*stores.values(), strict=True)]
    return items if graph.graph_count > 1 else items[0]


def _split_nodes(graph: Graph, fields: Fields) -> list[Fields]:
    items = split_fields(fields, graph.node_offsets, graph.pyg)
    return [item | {"num_nodes": size} for item, size in zip(items, graph.sizes.tolist(), strict=True)]


def _split_edges(graph: Graph, fields: Fields, offsets: Index, place: Index) -> list[Fields]:
    """`place` is the number that PyG knows each node by."""
    return split_fields(fields | {"edge_index": place[fields["edge_index"]]}, offsets, graph.pyg)


def _count_both_ways(graph: Graph, inside: pl.Series) -> Floats:
    """The weight inside each cluster as that of its arcs, of which an undirected edge is two."""
    return (2 - graph.directed[graph.node_graph]) * inside.fill_null(0).to_numpy()


def _find_inside_weight(graph: Graph, key: Relation, relations: list[Relation]) -> Floats:
    """The weight of one relation inside each cluster. It has an attribute of its own if there are several."""
    if any(name.startswith(f"{INTERNAL}=") for name in graph.node_data):
        inside = graph.node_data.get(f"{INTERNAL}={key[1]}")
    else:
        is_only_one = sum(first == last == key[0] for first, _, last in relations) == 1
        inside = graph.node_data[INTERNAL] if is_only_one else None
    return np.zeros(graph.node_count) if inside is None else _count_both_ways(graph, inside)

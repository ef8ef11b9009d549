"""From a graph to PyG's `Data` or `HeteroData`.

A coarse graph is thinned for a GNN that is trained on its nodes. Large clusters are nearly all linked, most of them
faintly. A layer that ignores weights, such as GraphSAGE, would take each faint edge for a full neighbour, and see much
the same neighbours at every node.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, Mask, divide, place_in_group, running_totals, sum_by
from lspool_cli.graph.columns import codes, number_pairs
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import (
    INTERNAL,
    SIDE,
    SIZE,
    TYPED_INTERNAL,
    edge_type,
    edge_types,
    node_type,
    node_types,
    settle_roles,
)
from lspool_cli.graph.splits import find_subsets
from lspool_cli.graph.stores import split_node_types, split_relations
from lspool_cli.io.interop.pyg_fields import Fields, Texts, add_loops, list_fields, split_fields, split_graph_fields

# In each relation, a cluster keeps its heaviest edges until they hold this share of their weight, and at most
# this many. Both were chosen by validation accuracy.
KEPT_SHARE, KEPT_EDGES = 0.4, 8


def to_pyg(graph: Graph) -> Any:
    """A `HeteroData` if the nodes have named types, and else a `Data`; or a list of them for a dataset."""
    name = node_type(graph)
    has_named_types = name is not None and name != SIDE and graph.node_data[name].dtype == pl.String
    return to_hetero(graph) if has_named_types else to_data(graph)


def to_data(graph: Graph) -> Any:
    """A `Data`, or a list of them for a dataset. Undirected edges run both ways."""
    from torch_geometric.data import Data

    from lspool_cli.io.interop.pyg_data import AttributeData

    graph = _make_arcs(graph)
    fields, offsets = list_fields(graph), graph.edge_offsets
    if graph.pyg.loops:  # the diagonal of Pᵀ(A + I)P, which is what a GCN's own loops on the original nodes add up to
        weight = graph.node_data[SIZE].to_numpy() + _count_both_ways(graph, graph.node_data[INTERNAL])
        fields["edge"], offsets = add_loops(graph, fields["edge"], np.arange(graph.node_count), weight)
    place = np.arange(graph.node_count) - graph.node_offsets[graph.node_graph]
    parts = (
        _split_nodes(graph, fields["node"]),
        _split_edges(graph, fields["edge"], offsets, place),
        split_graph_fields(fields["graph"], graph),
    )
    stores = [nodes | edges | whole for nodes, edges, whole in zip(*parts, strict=True)]
    is_plain = not any(AttributeData.is_offset(key) or isinstance(value, Texts) for key, value in stores[0].items())
    items = [(Data if is_plain else AttributeData).from_dict(store) for store in stores]
    return items if graph.graph_count > 1 else items[0]


def to_hetero(graph: Graph) -> Any:
    """A `HeteroData`, or a list of them for a dataset, in which every graph has every type and relation."""
    from torch_geometric.data import HeteroData

    graph = _make_arcs(graph)
    bare = replace(graph.with_edges(np.zeros(0, np.int32)), node_data={}, edge_data={})
    whole = list_fields(bare.with_nodes(np.zeros(graph.node_count, bool)))["graph"]
    stores: dict[Any, list[Fields]] = {"_global_store": split_graph_fields(whole, graph)}
    types, place = split_node_types(graph), np.zeros(graph.node_count, np.int64)
    for name, (nodes, part) in types.items():
        place[nodes] = np.arange(len(nodes)) - part.node_offsets[part.node_graph]
        stores[name] = _split_nodes(part, list_fields(part)["node"])
    for key, part in split_relations(graph).items():
        fields, offsets = list_fields(replace(part, weight=part.weights))["edge"], part.edge_offsets
        held = graph.node_data.get(TYPED_INTERNAL + key[1] if edge_type(graph) else INTERNAL)
        if graph.pyg.loops and key[0] == key[2] and held is not None:
            inside, nodes = _count_both_ways(graph, held), types[key[0]].nodes
            nodes = nodes[inside[nodes] != 0]
            fields, offsets = add_loops(part, fields, nodes, inside[nodes])
        stores[key] = _split_edges(part, fields, offsets, place)
    items = [HeteroData.from_dict(dict(zip(stores, own, strict=True))) for own in zip(*stores.values(), strict=True)]
    return items if graph.graph_count > 1 else items[0]


def _make_arcs(graph: Graph) -> Graph:
    return thin_arcs(settle_roles(graph).as_arcs())


def _split_nodes(graph: Graph, fields: Fields) -> list[Fields]:
    items = _wrap_lists(split_fields(fields, graph.node_offsets, graph.pyg))
    return [item | {"num_nodes": size} for item, size in zip(items, graph.sizes.tolist(), strict=True)]


def _split_edges(graph: Graph, fields: Fields, offsets: Index, place: Index) -> list[Fields]:
    """`place` is the number that PyG knows each node by."""
    return _wrap_lists(split_fields(fields | {"edge_index": place[fields["edge_index"]]}, offsets, graph.pyg))


def _wrap_lists(items: list[Fields]) -> list[Fields]:
    return [{key: Texts(value) if isinstance(value, list) else value for key, value in item.items()} for item in items]


def _count_both_ways(graph: Graph, inside: pl.Series) -> Floats:
    """The weight inside each cluster as that of its arcs, of which an undirected edge is two."""
    return (2 - graph.directed[graph.node_graph]) * inside.fill_null(0).to_numpy()


def thin_arcs(arcs: Graph) -> Graph:
    """Keeps the arcs that are among the heaviest at either end, or that join two single nodes.

    The weight of any other counts as inside its target, unless its ends differ in type, so a GCN finds the same
    degrees. Only a graph of --preserve features whose nodes have masks is thinned.
    """
    if not (arcs.pyg.thins and arcs.edge_count) or find_subsets(arcs.node_data) is None:
        return arcs
    types, kinds = node_types(arcs), edge_types(arcs)
    kind = np.zeros(arcs.edge_count, np.int64) if kinds is None else codes(kinds)
    type_of = np.zeros(arcs.node_count, np.int64) if types is None else codes(types)
    is_single = arcs.node_data[SIZE].to_numpy() <= 1
    kept = is_single[arcs.source] & is_single[arcs.target]
    for end, other in ((arcs.source, arcs.target), (arcs.target, arcs.source)):
        kept |= _find_heaviest(arcs, number_pairs(number_pairs(end, type_of[other]), kind), other)
    is_moved = ~kept & (type_of[arcs.source] == type_of[arcs.target])
    moved = {INTERNAL: is_moved}
    if kinds is not None:
        moved |= {
            TYPED_INTERNAL + name: is_moved & (kinds == name).to_numpy() for name in kinds.filter(is_moved).unique()
        }
    inside = {name: _add_inside(arcs, name, marked) for name, marked in sorted(moved.items()) if marked.any()}
    return replace(arcs.with_edges(np.flatnonzero(kept)), node_data=arcs.node_data | inside)


def _find_heaviest(arcs: Graph, group: Index, other: Index) -> Mask:
    """Ties go by the `other` end, so an arc and its mirror fare alike."""
    share = divide(np.abs(arcs.weights), sum_by(group, np.abs(arcs.weights), 0)[group])
    order, found = np.lexsort((other, -share)), np.empty(arcs.edge_count, bool)
    group, share = group[order], share[order]
    found[order] = (running_totals(group, share) - share < KEPT_SHARE) & (place_in_group(group) < KEPT_EDGES)
    return found


def _add_inside(arcs: Graph, name: str, marked: Mask) -> pl.Series:
    """An undirected edge is two arcs, so each end gets half of its weight."""
    added = sum_by(arcs.target[marked], arcs.weights[marked], arcs.node_count) / (2 - arcs.directed[arcs.node_graph])
    return pl.Series(added) + (arcs.node_data[name].fill_null(0) if name in arcs.node_data else 0)

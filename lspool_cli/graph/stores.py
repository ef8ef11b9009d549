"""Takes a graph with types apart, into what a `HeteroData` calls stores: one for each type of node and each relation.

Types share the column of an attribute, such as x_0, which is null on the types that lack it. If two types hold
different kinds of value under one name, the later one's attribute is called `TYPE.NAME`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, count_by, offsets_of
from lspool_cli.graph.columns import Columns, gather_rows
from lspool_cli.graph.graph import Graph, PygForm
from lspool_cli.graph.roles import TYPED_INTERNAL, edge_type, edge_types, node_type, node_types
from lspool_cli.graph.splits import Subset, mask_names, read_subsets

NODE_TYPE, EDGE_TYPE = "node_type", "edge_type"  # the attributes that hold a `HeteroData`'s types
PLAIN_RELATION = "to"  # as PyG calls the relation of edges without a type

Relation = tuple[str, str, str]  # the source's type, the edge's type and the target's type
Value = TypeVar("Value")


class Store(NamedTuple):
    """What one type or relation of a `HeteroData` came with. It comes back even if no node or edge of it is left."""

    key: str | Relation
    columns: frozenset[str]
    form: PygForm


class NodeType(NamedTuple):
    nodes: Index  # in the whole graph
    graph: Graph  # of just those nodes and their own attributes, without edges


def name_store(key: str | Relation) -> str:
    return key if isinstance(key, str) else "__".join(key)


def split_node_types(graph: Graph) -> dict[str, NodeType]:
    """For a graph whose nodes have types."""
    types, known = node_types(graph), [store for store in graph.pyg.stores if isinstance(store.key, str)]
    assert types is not None
    rows, found = _group_rows(pl.DataFrame([types]), [(store.key,) for store in known]), {}
    columns = {name: column for name, column in graph.node_data.items() if not name.startswith(TYPED_INTERNAL)}
    edgeless = replace(graph, edge_data={}, weight=None, graph_data={}).with_edges(np.zeros(0, np.int32))
    for (key,), nodes in rows.items():
        part = replace(
            edgeless,
            names=graph.names.gather(nodes),
            node_offsets=offsets_of(count_by(graph.node_graph[nodes], graph.graph_count)),
            node_data=_take_own(columns, nodes, key, known, node_type(graph)),
            legend=replace(graph.legend, node_roles=_drop_prefix(graph.node_roles, key), node_type=None),
            pyg=_find_form(graph, key, known),
        )
        found[key] = NodeType(nodes, part)
    return found


def split_relations(arcs: Graph) -> dict[Relation, Graph]:
    """A graph for each relation, of all the nodes without their attributes, and of that relation's arcs."""
    types, kinds = node_types(arcs), edge_types(arcs)
    assert types is not None
    known = [store for store in arcs.pyg.stores if not isinstance(store.key, str)]
    kinds = pl.repeat(PLAIN_RELATION, arcs.edge_count, eager=True) if kinds is None else kinds
    keys = pl.DataFrame({"source": types.gather(arcs.source), "kind": kinds, "target": types.gather(arcs.target)})
    bare, found = replace(arcs, node_data={}, edge_data={}, graph_data={}), {}
    for (source, kind, target), edges in _group_rows(keys, [store.key for store in known]).items():
        key = source, kind, target
        found[key] = replace(
            bare.with_edges(edges),
            edge_data=_take_own(arcs.edge_data, edges, key, known, edge_type(arcs)),
            legend=replace(arcs.legend, edge_roles=_drop_prefix(arcs.legend.edge_roles, key), edge_type=None),
            pyg=_find_form(arcs, key, known),
        )
    return found


def _group_rows(keys: pl.DataFrame, known: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], Index]:
    """The rows of each key. The known keys come first, with or without rows."""
    groups = keys.with_row_index("row").partition_by(keys.columns, as_dict=True, include_key=False)
    found = {key: group["row"].to_numpy().astype(np.int64) for key, group in groups.items()}
    return {key: found.get(key, np.zeros(0, np.int64)) for key in (*known, *found)}


def _take_own(columns: Columns, rows: Index, key: str | Relation, known: list[Store], types: str | None) -> Columns:
    """These rows of the attributes that the type came with, and of any others that have a value on it."""
    came = next((store.columns for store in known if store.key == key), frozenset())
    foreign = {types}.union(*(store.columns for store in known)) - came
    own = gather_rows({name: column for name, column in columns.items() if name not in foreign}, rows)
    unused = {name for name in mask_names(own) if (read_subsets(own, name) == Subset.NONE).all()}
    kept = {name: column for name, column in own.items() if name in came or (column.count() and name not in unused)}
    return _drop_prefix(kept, key)


def _drop_prefix(values: Mapping[str, Value], key: str | Relation) -> dict[str, Value]:
    prefix = f"{name_store(key)}."
    plain = {name: value for name, value in values.items() if not name.startswith(prefix)}
    return plain | {name.removeprefix(prefix): value for name, value in values.items() if name not in plain}


def _find_form(graph: Graph, key: str | Relation, known: list[Store]) -> PygForm:
    form = next((store.form for store in known if store.key == key), PygForm())
    is_new_target = graph.legend.target not in (None, "label")
    return form._replace(place=None if is_new_target else form.place, classes=graph.pyg.classes)

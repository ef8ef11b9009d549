"""From PyG's `HeteroData` to one directed graph with types. Its nodes go type by type, and are named like paper:0."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, offsets_of, owners_of, stable_order, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.columns import Columns, gather_rows
from lspool_cli.graph.graph import Graph, Legend, PygForm
from lspool_cli.graph.roles import INTERNAL, SIZE, TYPED_INTERNAL, Role
from lspool_cli.graph.splits import MASK_NAMES, mask_names
from lspool_cli.graph.stores import EDGE_TYPE, NODE_TYPE, Relation, Store, name_store
from lspool_cli.io.declared import are_names, take_library_weight
from lspool_cli.io.interop.pyg_fields import Fields, field_name
from lspool_cli.io.interop.pyg_input import (
    Unpacked,
    as_array,
    from_pyg,
    is_array,
    note_left_out,
    read_field,
    record_form,
    unpack_store,
)
from lspool_cli.io.legend import LEGEND, take_legend

MATRIX_KEYS = ("x", "pos", "edge_attr", "edge_weight")  # which must have a row for each node or edge
COLUMN_NUMBER = re.compile(r"_\d+$")


class StoreColumns(NamedTuple):
    """The attributes of one type or relation, with the rows of one graph after those of another."""

    key: str | Relation
    counts: list[int]  # of each graph's rows
    columns: Columns
    roles: dict[str, str]
    form: PygForm


class Stacked(NamedTuple):
    """Several tables as one, with the rows in the order of their graphs."""

    columns: Columns
    roles: dict[str, str]
    stores: list[Store]
    offsets: Index  # of each graph's rows


def from_hetero(datas: Sequence[Any]) -> Graph:
    """One graph for each `HeteroData`."""
    from torch_geometric.data import Data

    nodes, edges = [_unpack_types(data) for data in datas], []
    for data, own in zip(datas, nodes, strict=True):
        edges.append({key: _unpack_relation(key, store, own) for key, store in data.edge_items()})
    if not any(nodes):
        raise LspoolError("the HeteroData has no type of node")
    whole = from_pyg([Data.from_dict({**data.stores[0], "num_nodes": 0}) for data in datas])
    is_own = LEGEND in whole.graph_data
    node_tables, edge_tables = _read_tables(nodes, "node", is_own), _read_tables(edges, "edge", is_own)
    node_stack, edge_stack = _stack(node_tables, NODE_TYPE, len(datas)), _stack(edge_tables, EDGE_TYPE, len(datas))

    source, target = _number_ends(_in_table_order(nodes, node_tables), _in_table_order(edges, edge_tables))
    names, node_data = _take_names(node_stack, is_own)
    notes = [*whole.pyg.notes, *(note for table in (*node_tables, *edge_tables) for note in table.form.notes)]
    graph = replace(
        whole,
        names=names,
        source=source,
        target=target,
        weight=None,
        directed=np.ones(len(datas), bool),
        node_offsets=node_stack.offsets,
        edge_offsets=edge_stack.offsets,
        node_data=node_data,
        edge_data=edge_stack.columns,
        notes=(),
        legend=Legend(node_stack.roles, edge_stack.roles, node_type=NODE_TYPE, edge_type=EDGE_TYPE),
        pyg=whole.pyg._replace(stores=(*node_stack.stores, *edge_stack.stores), notes=tuple(notes)),
    )
    graph = take_library_weight(graph)
    return take_legend(_drop_added_loops(graph) if is_own else graph, field_name)


def count_nodes(data: Any) -> dict[str, int]:
    """The nodes of each type. A type that has nothing to count them by has as many as its edges name."""
    with NO_WARNINGS:
        stated = {key: store.num_nodes for key, store in data.node_items()}
    keys = dict.fromkeys([*stated, *(end for relation in data.edge_types for end in relation[::2])])
    return {key: _count_linked_nodes(data, key) if stated.get(key) is None else stated[key] for key in keys}


def _unpack_types(data: Any) -> dict[str, Unpacked]:
    stores = dict(data.node_items())
    items = {key: _unpack(key, dict(stores.get(key, {})), count, count) for key, count in count_nodes(data).items()}
    for key in (key for key, item in items.items() if item.ends.size):
        raise LspoolError(f"{key}: a type of node cannot hold edges; put them in a relation")
    return items


def _count_linked_nodes(data: Any, key: str) -> int:
    ends = [
        as_array(store.edge_index[side])
        for relation, store in data.edge_items()
        for side in (0, 1)
        if relation[2 * side] == key and "edge_index" in store
    ]
    return max((int(end.max()) + 1 for end in ends if end.size), default=0)


def _unpack_relation(key: Relation, store: Any, types: dict[str, Unpacked]) -> Unpacked:
    return _unpack(key, dict(store), types[key[0]].node_count, types[key[2]].node_count)


def _unpack(key: str | Relation, store: Fields, count: int, target_count: int) -> Unpacked:
    try:
        return unpack_store(store, count, target_count)
    except LspoolError as error:
        raise LspoolError(f"{name_store(key)}: {error}") from None


def _in_table_order(graphs: list[dict[Any, Unpacked]], tables: list[StoreColumns]) -> list[dict[Any, Unpacked]]:
    return [{table.key: own[table.key] for table in tables if table.key in own} for own in graphs]


def _number_ends(nodes: list[dict[str, Unpacked]], edges: list[dict[Relation, Unpacked]]) -> Index:
    """The sources and the targets, as positions among the nodes of all graphs and types."""
    sizes = {(number, key): item.node_count for number, own in enumerate(nodes) for key, item in own.items()}
    start = dict(zip(sizes, offsets_of(list(sizes.values())).tolist(), strict=False))
    ends = [
        item.ends + np.array([[start[number, key[0]]], [start[number, key[2]]]])
        for number, own in enumerate(edges)
        for key, item in own.items()
    ]
    return np.concatenate([np.zeros((2, 0), np.int64), *ends], axis=1).astype(np.int32)


def _take_names(nodes: Stacked, is_own: bool) -> tuple[pl.Series, Columns]:
    """The nodes' names and their other attributes. An output of lspool's has the names in a field."""
    columns = dict(nodes.columns)
    frame = pl.DataFrame({"graph": owners_of(nodes.offsets), "type": columns[NODE_TYPE]})
    if (
        is_own
        and "name" in columns
        and are_names(frame["graph"].cast(pl.String) + "/" + columns["name"].cast(pl.String))
    ):
        return columns.pop("name").cast(pl.String), columns
    return frame.select(pl.format("{}:{}", "type", pl.int_range(pl.len()).over("graph", "type"))).to_series(), columns


def _read_tables(graphs: list[dict[Any, Unpacked]], place: str, is_own: bool) -> list[StoreColumns]:
    keys = dict.fromkeys(key for own in graphs for key in own)
    return [_read_table(key, [own.get(key) for own in graphs], place, is_own) for key in keys]


def _read_table(key: str | Relation, items: list[Unpacked | None], place: str, is_own: bool) -> StoreColumns:
    """`items` has None for a graph without this store."""
    counts = [0 if item is None else item.node_count if place == "node" else item.ends.shape[1] for item in items]
    given = [(item, count) for item, count in zip(items, counts, strict=True) if item]
    given = [(item, count) for item, count in given if count] or given[:1]
    stores = [_keep_one_label(item.fields, is_own) for item, _ in given]
    columns, roles, form, left_out = Columns(), dict[str, str](), PygForm(), []
    for field in dict.fromkeys(field for store in stores for field in store):
        if not all(field in store for store in stores):
            raise LspoolError(f"{name_store(key)}: only some of the graphs have {field}")
        arrays = [as_array(store[field]) for store in stores if is_array(store[field])]
        if [array.shape[:1] for array in arrays] != [(count,) for _, count in given]:
            if field in MATRIX_KEYS:
                raise LspoolError(f"{name_store(key)}: {field} must have a row for each {place}")
            left_out.append(field)
            continue
        found, role = read_field(field, arrays, place)
        columns |= found
        roles |= dict.fromkeys(found, role) if role else {}
        form = record_form(form, field, arrays[0], place)
    notes = [*dict.fromkeys(note for item, _ in given for note in item.notes), *note_left_out(left_out)]
    return StoreColumns(
        key, counts, columns, roles, form._replace(notes=tuple(f"{name_store(key)}: {n}" for n in notes))
    )


def _keep_one_label(fields: Fields, is_own: bool) -> Fields:
    """`y` is read as `label`. In lspool's own output, one of the two restates the other, and text goes first."""
    if not {"y", "label"} <= fields.keys():
        return fields
    if not is_own:
        return {"label_" if key == "label" else key: value for key, value in fields.items()}
    restated = "y" if isinstance(fields["label"], list) else "label"
    return {key: value for key, value in fields.items() if key != restated}


def _stack(tables: list[StoreColumns], type_name: str, graph_count: int) -> Stacked:
    # The type and role of the columns that first took each name. The columns of a matrix count as one name.
    kinds: dict[str, object] = {type_name: None}
    frames, roles, stores = [pl.DataFrame(schema={type_name: pl.String})], dict[str, str](), []
    for table in tables:
        names = {}
        for name, column in table.columns.items():
            kind = column.dtype, table.roles.get(name)
            is_shared = kinds.setdefault(COLUMN_NUMBER.sub("_", name), kind) == kind or _is_always_shared(name)
            names[name] = name if is_shared else f"{name_store(table.key)}.{name}"
        kind_of_rows = pl.repeat(
            table.key if isinstance(table.key, str) else table.key[1], sum(table.counts), eager=True
        )
        frames.append(pl.DataFrame({type_name: kind_of_rows} | {names[name]: table.columns[name] for name in names}))
        roles |= {names[name]: role for name, role in table.roles.items()}
        stores.append(Store(table.key, frozenset(names.values()), table.form._replace(notes=())))
    columns = pl.concat(frames, how="diagonal_relaxed", rechunk=True).to_dict()
    roles |= dict.fromkeys(mask_names(columns), Role.MASK)  # with unsettled masks, the labels would be guessed anew
    counts = np.array([table.counts for table in tables], np.int64).reshape(len(tables), graph_count)
    order = stable_order(np.repeat(np.tile(np.arange(graph_count), len(tables)), counts.ravel()))
    return Stacked(gather_rows(columns, order), roles, stores, offsets_of(counts.sum(axis=0)))


def _is_always_shared(name: str) -> bool:
    """Pooling finds these by their names."""
    return name in ("weight", "name", SIZE, INTERNAL) or MASK_NAMES.fullmatch(name) is not None


def _drop_added_loops(graph: Graph) -> Graph:
    """A pooled graph has no loops, apart from those that --preserve features gives PyG to restate the inside weight."""
    loops = graph.source == graph.target
    if INTERNAL not in graph.node_data or not loops.any():
        return graph
    kinds, inside = graph.edge_data[EDGE_TYPE], Columns()
    for kind in kinds.filter(loops).unique(maintain_order=True):
        own = loops & (kinds == kind).to_numpy()
        inside[TYPED_INTERNAL + kind] = pl.Series(sum_by(graph.source[own], graph.weights[own], graph.node_count))
    bare = graph.with_edges(np.flatnonzero(~loops))
    return replace(bare, node_data=graph.node_data | inside, pyg=graph.pyg._replace(loops=True))

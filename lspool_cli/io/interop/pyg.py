"""Conversions to and from PyG's `Data`. A matrix becomes the columns x_0, x_1, …, and `y` becomes `label`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, avoid_reserved_names, codes, from_values, plain
from lspool_cli.graph.graph import Graph, PygForm
from lspool_cli.graph.roles import (
    INTERNAL,
    SIZE,
    Part,
    Role,
    class_names,
    edge_roles,
    graph_label,
    mask_names,
    node_label,
    node_roles,
    parts_of,
)
from lspool_cli.io.interop.matrices import columns_of, feature_columns, input_columns, matrix_of, numbered_columns
from lspool_cli.io.interop.mirrors import merge_mirrored_arcs
from lspool_cli.io.tables.declared import number_nodes

RESERVED = ("x", "y", "pos", "edge_index", "edge_attr", "edge_weight", "num_nodes", "batch", "ptr", "name")
WIDE = 100  # columns; those of a wider matrix do not also stand one by one
COLUMN_NAMES = {"y": "label", "edge_weight": "weight"}


def from_pyg(items: Sequence[Any]) -> Graph:
    """One graph for each `Data`."""
    ends = [np.zeros((2, 0), np.int64) if item.edge_index is None else _array(item.edge_index) for item in items]
    counts = {"node": [item.num_nodes or 0 for item in items], "edge": [pair.shape[-1] for pair in ends]}
    for pair, count in zip(ends, counts["node"], strict=True):
        if pair.ndim != 2 or len(pair) != 2 or pair.dtype.kind not in "iu":
            raise LspoolError(f"expected edge_index as whole numbers of shape [2, edges], got {list(pair.shape)}")
        if pair.size and not 0 <= pair.min() <= pair.max() < count:
            raise LspoolError(f"edge_index names nodes outside 0 to {count - 1}")
    places: dict[str, Columns] = {"node": {}, "edge": {}, "graph": {}}
    form = PygForm()
    for key in [key for key, _ in items[0].items() if key not in ("edge_index", "num_nodes")]:
        values = [item[key] for item in items if key in item]
        if len(values) < len(items):
            raise LspoolError(f"only {len(values):,} of the {len(items):,} graphs have {key}")
        if all(isinstance(value, str | int | float) for value in values):
            places["graph"][COLUMN_NAMES.get(key, key)] = from_values(values)
        elif all(_is_dense(value) for value in values):
            arrays = [_array(value) for value in values]
            place = _place(key, arrays, counts)
            places[place] |= _columns(key, arrays, place)
            if key == "y":
                shape = (-1, *arrays[0].shape[1:]) if arrays[0].ndim else ()
                form = PygForm(place, shape, arrays[0].dtype.name)
    offsets, sizes = offsets_of(counts["node"]), counts["node"]
    source, target = (np.concatenate(ends, axis=1) + np.repeat(offsets[:-1], counts["edge"])).astype(np.int32)
    graph = Graph(
        names=pl.Series(np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)).cast(pl.String),
        source=source,
        target=target,
        weight=None,
        directed=np.zeros(len(items), bool),
        graph_names=number_nodes(len(items)),
        node_offsets=offsets,
        edge_offsets=offsets_of(counts["edge"]),
        node_data=places["node"],
        edge_data=places["edge"],
        graph_data=places["graph"],
        pyg=form,
    )
    return merge_mirrored_arcs(graph)


def _is_dense(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str | int | float | None) for item in value)
    return isinstance(value, np.ndarray) or hasattr(value, "detach")


def _array(value: Any) -> np.ndarray:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    value = value.detach().cpu().to_dense()
    return (value.float() if value.is_floating_point() and value.element_size() < 4 else value).numpy()


def _place(key: str, arrays: list[np.ndarray], counts: dict[str, list[int]]) -> str:
    """Whether a field has a row for each node, for each edge, or neither, in every graph."""
    rows = [len(array) if array.ndim else -1 for array in arrays]
    fixed = {"x": "node", "pos": "node", "edge_attr": "edge", "edge_weight": "edge"}.get(key)
    if fixed and rows != counts[fixed]:
        raise LspoolError(f"{key} must have a row for each {fixed}")
    if fixed or ("edge" in key and rows == counts["edge"]):
        return fixed or "edge"
    if key == "y" and max(rows) <= 1:
        return "graph"
    return "node" if rows == counts["node"] else "edge" if rows == counts["edge"] and max(rows) > 1 else "graph"


def _columns(key: str, arrays: list[np.ndarray], place: str) -> Columns:
    name = COLUMN_NAMES.get(key, key)
    if place == "graph":
        if len({array.size for array in arrays}) > 1:  # the shorter ones end in missing values
            lists = pl.Series([pl.Series(array.ravel()) for array in arrays])
            width = max(array.size for array in arrays) if key == "y" else 0
            return {f"{name}_{n}": plain(lists.list.get(n, null_on_oob=True)) for n in range(width)}
        arrays = [array.reshape(1, -1) if array.size != 1 else array.reshape(1) for array in arrays]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise LspoolError(f"{key} has a different width in different graphs")
    array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if matrix.shape[1] == 1 and (array.ndim == 1 or key in COLUMN_NAMES) and key not in ("x", "edge_attr"):
        return {name: plain(pl.Series(matrix[:, 0].tolist() if matrix.dtype == object else matrix[:, 0]))}
    return {f"{name}_{number}": column for number, column in enumerate(columns_of(matrix))}


def to_pyg(graph: Graph) -> Any:
    """A `Data`, or a list of them for a dataset. Undirected edges run both ways."""
    import torch
    from torch_geometric.data import Data

    arcs = (_with_loops(graph) if graph.pyg.loops else graph).as_arcs()
    fields = {"node": _node_fields(graph), "edge": _edge_fields(arcs), "graph": _masks(graph.graph_data)}
    others = avoid_reserved_names(graph.graph_data, [*RESERVED, *fields["node"], *fields["edge"]])
    fields["graph"] = {name: _values(column) for name, column in others.items()} | fields["graph"]
    place, y = _target(graph, arcs)
    ends, items = np.stack([arcs.source, arcs.target]).astype(np.int64), []
    for number in range(graph.graph_count):
        nodes, edges = (slice(*offsets[number : number + 2]) for offsets in (graph.node_offsets, arcs.edge_offsets))
        spans = {"node": nodes, "edge": edges, "graph": slice(number, number + 1)}
        own = {"edge_index": ends[:, edges] - nodes.start}
        own |= {key: value[spans[where]] for where in fields for key, value in fields[where].items()}
        own |= {key: own[key][0] for key, value in fields["graph"].items() if isinstance(value, list)}
        if y is not None:
            own["y"] = _shaped(y[spans[place]], graph.pyg)
        tensors = {key: torch.tensor(value) if isinstance(value, np.ndarray) else value for key, value in own.items()}
        items.append(Data.from_dict({**tensors, "num_nodes": int(nodes.stop - nodes.start)}))
    return items if graph.graph_count > 1 else items[0]


def _with_loops(graph: Graph) -> Graph:
    """The diagonal of Pᵀ(A + I)P, which is what a GCN's own loops on the original nodes add up to."""
    nodes, ways = np.arange(graph.node_count, dtype=np.int32), 2 - graph.directed[graph.node_graph]
    loops = graph.node_data[SIZE].to_numpy() + ways * graph.node_data[INTERNAL].to_numpy()
    order = np.argsort(np.append(graph.edge_graph, graph.node_graph), kind="stable")
    return replace(
        graph,
        source=np.append(graph.source, nodes)[order],
        target=np.append(graph.target, nodes)[order],
        weight=np.append(graph.weights, loops)[order],
        edge_offsets=graph.edge_offsets + graph.node_offsets,
        edge_data={
            name: column.extend_constant(0 if column.dtype.is_float() else None, len(nodes)).gather(order)
            for name, column in graph.edge_data.items()
        },
    )


def _node_fields(graph: Graph) -> dict[str, Any]:
    columns = graph.node_data
    matrices = {
        "x": numbered_columns(columns, "pool_x") or feature_columns(graph),
        "pos": numbered_columns(columns, "pos_"),
    }
    fields = _fields(columns, matrices, ("pool_x", "x_", "pos_"), graph.node_count)
    return fields | _masks(columns) | {"name": graph.names.to_list()}


def _edge_fields(arcs: Graph) -> dict[str, Any]:
    columns = arcs.edge_data
    inputs = numbered_columns(columns, "edge_attr_") or input_columns(columns, edge_roles(arcs))
    fields = _fields(columns, {"edge_attr": inputs}, ("edge_attr_",), arcs.edge_count)
    fields = {key if key.startswith("edge_") else f"edge_{key}": value for key, value in fields.items()}
    return fields if arcs.weight is None else fields | {"edge_weight": arcs.weight.astype(np.float32)}


def _fields(columns: Columns, matrices: dict[str, Columns], stems: Sequence[str], rows: int) -> dict[str, Any]:
    """The matrices, and under its own name each attribute that did not come as part of one."""
    grouped = {name for stem in stems for name in numbered_columns(columns, stem)}
    grouped |= {name for parts in matrices.values() if len(parts) > WIDE for name in parts}
    single = {name: column for name, column in columns.items() if name not in grouped and "=" not in name}
    fields = {name: _values(column) for name, column in avoid_reserved_names(single, RESERVED).items()}
    return fields | {key: matrix_of(list(parts.values()), rows) for key, parts in matrices.items() if parts}


def _values(column: pl.Series) -> Any:
    if column.dtype == pl.String:
        return column.to_list()
    return (column.cast(pl.Float32) if column.dtype.is_float() or column.has_nulls() else column).to_numpy()


def _masks(columns: Columns) -> dict[str, Any]:
    """PyG's boolean masks, however the data spells its split."""
    parts, names = parts_of(columns), mask_names(columns)
    if parts is None:
        return {}
    return {part.mask: parts == part for part in list(Part)[:3] if part.mask in names or (parts == part).any()}


def _target(graph: Graph, arcs: Graph) -> tuple[str, Any]:
    """Where `y` belongs, and its rows. A missing class is −1."""
    places = {"node": graph.node_data, "edge": arcs.edge_data, "graph": graph.graph_data}
    if graph.pyg.place:  # it came as `y`, and goes back as it came
        columns = places[graph.pyg.place]
        parts = [columns["label"]] if "label" in columns else list(numbered_columns(columns, "label_").values())
        if graph.pyg.place == "graph":
            return "graph", [
                np.array([value for value in row if value is not None]) for row in zip(*parts, strict=True)
            ]
        return graph.pyg.place, np.stack([part.to_numpy() for part in parts], axis=1)
    if name := node_label(graph):
        column = graph.node_data[name]
        if column.dtype == pl.String:
            classes = graph.pyg.classes or class_names(graph, name)
            column = column.cast(pl.Enum(classes), strict=False).to_physical()
        return "node", _values(column if column.dtype.is_float() else column.cast(pl.Int64).fill_null(-1))
    roles = node_roles(graph)
    if parts := [
        part for name, part in numbered_columns(graph.node_data, "label_").items() if roles[name] == Role.LABEL
    ]:
        return "node", matrix_of(parts, graph.node_count)
    if (name := graph_label(graph)) is None:
        return "graph", None
    if name not in (several := numbered_columns(graph.graph_data, "label_")):
        column = graph.graph_data[name]
        return "graph", _values(column) if column.dtype.is_float() or graph.graph_count == 1 else codes(column) - 1
    return "graph", matrix_of(list(several.values()), graph.graph_count)


def _shaped(rows: Any, form: PygForm) -> Index:
    return np.asarray(rows, form.dtype).reshape(form.shape) if form.place else rows

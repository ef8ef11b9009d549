"""From attributes to PyG's fields. The columns x_0, x_1, … become a matrix again, and the label becomes `y`."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Index, count_by, offsets_of
from lspool_cli.graph.columns import Columns, avoid_reserved_names, codes
from lspool_cli.graph.features import WIDE, input_columns, matrix_of, numbered_columns, x_columns
from lspool_cli.graph.graph import Graph, PygForm
from lspool_cli.graph.roles import MISSING_CLASS, Role, class_names, edge_roles, graph_label, node_label, node_roles
from lspool_cli.graph.splits import Subset, find_subsets, mask_names
from lspool_cli.io.legend import LEGEND, legend_text

RESERVED = ("x", "y", "pos", "edge_index", "edge_attr", "edge_weight", "num_nodes", "batch", "ptr", "name", LEGEND)

Fields = dict[str, Any]  # arrays, and lists for what a tensor cannot hold


class Texts(np.ndarray):
    """A text for each node or edge, which equals the list of them.

    PyG's samplers refuse a list. They take an array, and PyG's transforms keep an array in step with the nodes.
    """

    def __new__(cls, items: list[Any]) -> "Texts":
        return np.fromiter(items, object, len(items)).view(cls)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key.cpu().numpy() if hasattr(key, "detach") else key)

    def take(self, indices: Any, *args: Any, **kwargs: Any) -> Any:
        """A sampler turns what it takes into a tensor, so it gets the places of the texts."""
        return np.asarray(indices)

    def __eq__(self, other: Any) -> Any:
        return self.tolist() == list(other) if isinstance(other, list | Texts) else np.asarray(self) == other

    def __ne__(self, other: Any) -> Any:
        return np.logical_not(self == other)

    def __reduce__(self) -> Any:
        return Texts, (self.tolist(),)


def field_name(place: str, name: str) -> str:
    """What a `Data` calls an attribute."""
    name = f"{name}_" if name.lower() in RESERVED else name
    return f"edge_{name}" if place == "edge" and not name.startswith("edge_") else name


def list_fields(graph: Graph) -> dict[str, Fields]:
    """The fields of the nodes, the edges and the graphs, with a row for each. The edges must be arcs."""
    fields = {"node": _node_fields(graph), "edge": _edge_fields(graph), "graph": _masks(graph.graph_data)}
    others = avoid_reserved_names(graph.graph_data, [*RESERVED, *fields["node"], *fields["edge"]])
    fields["graph"] = {name: _values(column) for name, column in others.items()} | fields["graph"]
    place, y = _target(graph)
    fields[place] |= {} if y is None else {"y": y}
    fields["edge"]["edge_index"] = np.stack([graph.source, graph.target], axis=1).astype(np.int64)
    return fields


def split_fields(fields: Fields, offsets: Index, form: PygForm) -> list[Fields]:
    """The rows of each graph, as tensors where a tensor can hold them."""
    import torch

    def convert(key: str, rows: Any) -> Any:
        rows = _reshape_target(rows, form) if key == "y" else rows
        rows = np.ascontiguousarray(rows.T) if key == "edge_index" else rows
        return torch.tensor(rows) if isinstance(rows, np.ndarray) else rows

    spans = [slice(*pair) for pair in pairwise(offsets.tolist())]
    return [{key: convert(key, rows[span]) for key, rows in fields.items()} for span in spans]


def split_graph_fields(fields: Fields, graph: Graph) -> list[Fields]:
    """What describes each graph as a whole, with the legend. Text stands alone, and not in a list."""
    legend = {LEGEND: legend_text(graph, lists_integer_matrices=True, classes=graph.pyg.classes)}
    items = split_fields(fields, np.arange(graph.graph_count + 1), graph.pyg)
    items = [{key: value[0] if isinstance(value, list) else value for key, value in item.items()} for item in items]
    return [{key: value for key, value in item.items() if value is not None} | legend for item in items]


def add_loops(arcs: Graph, fields: Fields, nodes: Index, weight: Floats) -> tuple[Fields, Index]:
    """The edge fields with a self-loop on each of these nodes, and where each graph's edges then start.

    A loop's features are 0, and its label is missing.
    """
    loops = {"edge_index": np.stack([nodes, nodes], axis=1), "edge_weight": weight.astype(np.float32)}
    labels = {"y", *(field_name("edge", name) for name, role in edge_roles(arcs).items() if role == Role.LABEL)}
    owner = np.append(arcs.edge_graph, arcs.node_graph[nodes])
    order = np.argsort(owner, kind="stable")

    def extend(key: str, values: Any) -> Any:
        if isinstance(values, list):
            return np.array(values + [None] * len(nodes), object)[order].tolist()
        blank = {"i": MISSING_CLASS, "f": np.nan}.get(values.dtype.kind, 0) if key in labels else 0
        added = loops[key] if key in loops else np.full((len(nodes), *values.shape[1:]), blank, values.dtype)
        return np.concatenate([values, added])[order]

    return {key: extend(key, values) for key, values in fields.items()}, offsets_of(count_by(owner, arcs.graph_count))


def _node_fields(graph: Graph) -> Fields:
    columns = graph.node_data
    matrices = {"x": numbered_columns(columns, "pool_x") or x_columns(graph), "pos": numbered_columns(columns, "pos_")}
    fields = _single_fields("node", columns, matrices, ("pool_x", "x_", "pos_"))
    fields |= _matrix_fields(matrices, node_roles(graph), graph.pyg, graph.node_count)
    return fields | _masks(columns) | {"name": graph.names.to_list()}


def _edge_fields(arcs: Graph) -> Fields:
    columns, roles = arcs.edge_data, edge_roles(arcs)
    matrices = {"edge_attr": numbered_columns(columns, "edge_attr_") or input_columns(columns, roles)}
    fields = _single_fields("edge", columns, matrices, ("edge_attr_",))
    fields |= _matrix_fields(matrices, roles, arcs.pyg, arcs.edge_count)
    return fields if arcs.weight is None else fields | {"edge_weight": arcs.weight.astype(np.float32)}


def _single_fields(place: str, columns: Columns, matrices: dict[str, Columns], stems: Sequence[str]) -> Fields:
    """Each attribute that did not come as part of a matrix stands under its own name."""
    grouped = {name for stem in stems for name in numbered_columns(columns, stem)}
    grouped |= {name for parts in matrices.values() if len(parts) > WIDE for name in parts}
    single = {name: column for name, column in columns.items() if name not in grouped and "=" not in name}
    return {field_name(place, name): _values(column) for name, column in avoid_reserved_names(single, RESERVED).items()}


def _matrix_fields(matrices: dict[str, Columns], roles: Mapping[str, Role], form: PygForm, rows: int) -> Fields:
    """A matrix of categories holds integers, as an embedding needs. Any other holds floats."""
    fields = {}
    for key, parts in matrices.items():
        if parts and all(roles.get(name) == Role.CATEGORY and part.dtype.is_integer() for name, part in parts.items()):
            matrix = np.stack([part.fill_null(MISSING_CLASS).to_numpy() for part in parts.values()], axis=1)
            fields[key] = matrix[:, 0] if key in form.vectors else matrix
        elif parts:
            fields[key] = matrix_of(list(parts.values()), rows)
    return fields


def _values(column: pl.Series) -> Any:
    """A missing number is NaN. Integers with a gap become a list if single precision would round them."""
    has_gaps = column.has_nulls()
    if column.dtype == pl.String or (
        has_gaps and column.dtype.is_integer() and not column.is_between(-(2**24), 2**24).all()
    ):
        return column.to_list()
    return (column.cast(pl.Float32) if column.dtype.is_float() or has_gaps else column).to_numpy()


def _masks(columns: Columns) -> Fields:
    """PyG's boolean masks, however the data spells its split."""
    parts, names = find_subsets(columns), mask_names(columns)
    if parts is None:
        return {}
    return {part.mask: parts == part for part in list(Subset)[:3] if part.mask in names or (parts == part).any()}


def _target(graph: Graph) -> tuple[str, Any]:
    """Where `y` belongs, and its rows. A missing class is −1."""
    places = {"node": graph.node_data, "edge": graph.edge_data, "graph": graph.graph_data}
    if graph.pyg.place:  # it came as `y`, and goes back as it came
        columns = places[graph.pyg.place]
        parts = [columns["label"]] if "label" in columns else list(numbered_columns(columns, "label_").values())
        if graph.pyg.place == "graph":
            return "graph", [
                np.array([value for value in row if value is not None]) for row in zip(*parts, strict=True)
            ]
        filled = [part.fill_null(MISSING_CLASS) if part.dtype.is_integer() else part for part in parts]
        return graph.pyg.place, np.stack([part.to_numpy() for part in filled], axis=1)
    if name := node_label(graph):
        column = graph.node_data[name]
        if column.dtype == pl.String:
            classes = graph.pyg.classes or class_names(graph, name)
            column = column.cast(pl.Enum(classes), strict=False).to_physical()
        return "node", _values(column if column.dtype.is_float() else column.cast(pl.Int64).fill_null(MISSING_CLASS))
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


def _reshape_target(rows: Any, form: PygForm) -> Index:
    """`y` gets the shape and type that it came in, except that shares and means of integers are floats."""
    if not form.place:
        return rows
    is_averaged = form.place != "graph" and rows.dtype.kind == "f" and np.dtype(form.dtype).kind != "f"
    return np.asarray(rows, np.float32 if is_averaged else form.dtype).reshape(form.shape)

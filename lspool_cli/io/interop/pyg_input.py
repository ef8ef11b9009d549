"""From PyG's `Data` to a graph. A matrix becomes the columns x_0, x_1, …, and `y` becomes `label`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import Columns, from_values, plain
from lspool_cli.graph.features import WIDE, columns_of, mask_for_list, mask_of_numbers
from lspool_cli.graph.graph import Graph, Legend, PygForm
from lspool_cli.graph.roles import MISSING_CLASS, Role
from lspool_cli.graph.splits import Subset
from lspool_cli.io.declared import merge_mirrored_arcs, number_nodes
from lspool_cli.io.interop.pyg import to_data
from lspool_cli.io.interop.pyg_fields import RESERVED, Fields, Texts, field_name
from lspool_cli.io.legend import LEGEND, LegendRecord, parse_legend, take_legend

COLUMN_NAMES = {"y": "label", "edge_weight": "weight"}
ADJACENCY_KEYS = ("adj_t", "adj")
NODE_TUPLES = re.compile(r".*(?:edge|label)_index.*|face|tetra|adj(?:_t)?")  # these name nodes that pooling merges
CATEGORY_KEYS = re.compile(r"x|z|edge_attr|(?:node|edge)_type")  # if they hold integers

DERIVED = ("x", "edge_attr", "y")


class Unpacked(NamedTuple):
    """One `Data`, or one store of a `HeteroData`, with its edges as an array."""

    node_count: int
    ends: Index
    fields: Fields
    notes: list[str]


def from_pyg(datas: Sequence[Any]) -> Graph:
    """One graph for each `Data`. A legend among its fields stays a graph attribute."""
    items = [_unpack_data(data) for data in datas]
    counts = {"node": [item.node_count for item in items], "edge": [item.ends.shape[1] for item in items]}
    places: dict[str, Columns] = {"node": {}, "edge": {}, "graph": {}}
    roles: dict[str, dict[str, str]] = {place: {} for place in places}
    form, left_out = PygForm(), []
    for key in dict.fromkeys(key for item in items for key in item.fields):
        values = [item.fields.get(key) for item in items]
        if all(isinstance(value, str | int | float | None) for value in values):
            places["graph"][COLUMN_NAMES.get(key, key)] = from_values(values)
            continue
        if lacking := sum(value is None for value in values):
            raise LspoolError(f"only {len(items) - lacking:,} of the {len(items):,} graphs have {key}")
        arrays = [as_array(value) for value in values] if all(map(is_array, values)) else []
        if not arrays or (place := _place(key, arrays, counts)) is None:
            left_out.append(key)
            continue
        columns, role = read_field(key, arrays, place)
        places[place] |= columns
        roles[place] |= dict.fromkeys(columns, role) if role else {}
        form = record_form(form, key, arrays[0], place)
    notes = list(dict.fromkeys(note for item in items for note in item.notes))
    notes += note_left_out(left_out)
    offsets, sizes = offsets_of(counts["node"]), counts["node"]
    ends = np.concatenate([item.ends for item in items], axis=1) + np.repeat(offsets[:-1], counts["edge"])
    graph = Graph(
        names=pl.Series(np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)).cast(pl.String),
        source=ends[0].astype(np.int32),
        target=ends[1].astype(np.int32),
        weight=None,
        directed=np.zeros(len(items), bool),
        graph_names=number_nodes(len(items)),
        node_offsets=offsets,
        edge_offsets=offsets_of(counts["edge"]),
        node_data=places["node"],
        edge_data=places["edge"],
        graph_data=places["graph"],
        legend=Legend(roles["node"], roles["edge"]),
        pyg=form._replace(notes=tuple(notes)),
    )
    return merge_mirrored_arcs(graph)


def read_field(key: str, arrays: list[np.ndarray], place: str) -> tuple[Columns, Role | None]:
    """The columns of a field that has one array for each graph, and their role if the field settles it."""
    columns, are_integers = _columns(key, arrays, place), arrays[0].dtype.kind == "i"
    if key != "y":
        return columns, Role.CATEGORY if _holds_categories(key, arrays[0]) else None
    if place == "node" and are_integers and min(array.min(initial=0) for array in arrays) == MISSING_CLASS:
        columns = {name: column.replace(MISSING_CLASS, None) for name, column in columns.items()}
    return columns, Role.LABEL


def record_form(form: PygForm, key: str, array: np.ndarray, place: str) -> PygForm:
    """Adds what the columns of this field do not tell about its shape and type."""
    if key == "y":
        return form._replace(place=place, shape=(-1, *array.shape[1:]) if array.ndim else (), dtype=array.dtype.name)
    return form._replace(vectors=(*form.vectors, key)) if _holds_categories(key, array) and array.ndim == 1 else form


def _holds_categories(key: str, array: np.ndarray) -> bool:
    return array.dtype.kind == "i" and CATEGORY_KEYS.fullmatch(key) is not None


def note_left_out(keys: Sequence[str]) -> list[str]:
    return (
        [f"these fields are left out, as they do not have one value for each node or edge: {list_names(keys)}"]
        if keys
        else []
    )


def _unpack_data(data: Any) -> Unpacked:
    count = data.num_nodes or 0
    return unpack_store(dict(data.items()), count, count)


def unpack_store(store: Fields, count: int, target_count: int) -> Unpacked:
    """Finds the edges, turns lists of training nodes and the like into masks, and drops other lists of nodes.

    The edges run from `count` nodes to `target_count` nodes. Those differ in a relation between two types.
    """
    fields, notes = {key: value for key, value in store.items() if key != "num_nodes"}, []
    key = next((key for key in ("edge_index", *ADJACENCY_KEYS, "face") if key in fields), None)
    ends: Index
    if key is None:
        ends = np.zeros((2, 0), np.int64)
    elif key == "edge_index":
        ends = as_array(fields.pop(key))
    else:
        value = fields.pop(key)
        ends, values = _face_edges(value) if key == "face" else _matrix_edges(value, key, count == target_count)
        fields = values | fields
        notes.append(f"the edges come from {key}, and the coarse graph has an edge_index in its place")
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise LspoolError(f"expected {key} as whole numbers of shape [2, edges], got {list(ends.shape)}")
    for end, most in zip(ends, (count, target_count), strict=True):
        if end.size and not 0 <= end.min() <= end.max() < most:
            raise LspoolError(f"{key} names nodes outside 0 to {most - 1}")
    for key in list(fields):
        if (mask := mask_for_list(key)) and mask not in fields and is_array(fields[key]):
            fields[mask] = mask_of_numbers(key, as_array(fields.pop(key)), count)
            notes.append(f"{key} became {mask}")
    tuples = [
        key for key, value in fields.items() if NODE_TUPLES.fullmatch(key) and len(getattr(value, "shape", ())) > 1
    ]
    labels = tuple(key.removesuffix("_index") for key in tuples if key.endswith("label_index"))
    if dropped := [key for key in fields if key in tuples or key.startswith(labels) or mask_for_list(key)]:
        notes.append(f"these fields are left out, as they refer to the original nodes by number: {list_names(dropped)}")
    return Unpacked(count, ends.astype(np.int64), {key: fields[key] for key in fields if key not in dropped}, notes)


def _face_edges(face: Any) -> tuple[Index, Fields]:
    """The sides of a mesh's faces, each in both directions."""
    corners = as_array(face)
    if corners.ndim != 2 or len(corners) != 3:
        raise LspoolError(f"expected face as triangles of shape [3, faces], got {list(corners.shape)}")
    sides = np.stack([corners.ravel(), np.roll(corners, 1, axis=0).ravel()])
    return np.unique(np.concatenate([sides, sides[::-1]], axis=1), axis=1), {}


def _matrix_edges(matrix: Any, key: str, is_square: bool) -> tuple[Index, Fields]:
    """The arcs of an adjacency matrix, and their values unless all are 1. The rows of `adj_t` are the targets."""
    matrix = matrix.to_torch_sparse_coo_tensor() if hasattr(matrix, "to_torch_sparse_coo_tensor") else matrix
    if not hasattr(matrix, "to_sparse") or matrix.ndim < 2 or (is_square and matrix.shape[0] != matrix.shape[1]):
        raise LspoolError(f"expected {key} as a square tensor")
    entries = (matrix.to_sparse(2) if str(matrix.layout) == "torch.strided" else matrix.to_sparse_coo()).coalesce()
    ends, values = as_array(entries.indices()), as_array(entries.values())
    fields = {"edge_attr": values} if values.ndim > 1 else {} if (values == 1).all() else {"edge_weight": values}
    return ends[::-1] if key == "adj_t" else ends, fields


def is_array(value: Any) -> bool:
    if isinstance(value, list | Texts):
        return all(isinstance(item, str | int | float | None) for item in value)
    return isinstance(value, np.ndarray | np.generic) or hasattr(value, "detach")


def as_array(value: Any) -> np.ndarray:
    if not hasattr(value, "detach"):
        return np.asarray(value.tolist() if isinstance(value, Texts) else value)
    value = value.detach().cpu().to_dense()
    return (value.float() if value.is_floating_point() and value.element_size() < 4 else value).numpy()


def _place(key: str, arrays: list[np.ndarray], counts: dict[str, list[int]]) -> str | None:
    """Whether a field has a row for each node or for each edge in every graph, or describes the graph; or None."""
    rows = [len(array) if array.ndim else -1 for array in arrays]
    fixed = {"x": "node", "pos": "node", "edge_attr": "edge", "edge_weight": "edge"}.get(key)
    if fixed and rows != counts[fixed]:
        raise LspoolError(f"{key} must have a row for each {fixed}")
    if fixed or ("edge" in key and rows == counts["edge"]):
        return fixed or "edge"
    if key == "y" and max(rows) <= 1:
        return "graph"
    if rows == counts["node"]:
        return "node"
    if rows == counts["edge"] and max(rows) > 1:
        return "edge"
    first = arrays[0]
    is_few = all(array.size == first.size for array in arrays) and 0 < first.size <= WIDE
    may_number_nodes = first.dtype.kind in "iu" and max(rows) > 1
    return "graph" if key == "y" or (is_few and not may_number_nodes) else None


def _columns(key: str, arrays: list[np.ndarray], place: str) -> Columns:
    name = COLUMN_NAMES.get(key, key)
    if place == "graph":
        if len({array.size for array in arrays}) > 1:  # a `y` whose shorter rows end in missing values
            lists = pl.Series([pl.Series(array.ravel()) for array in arrays])
            width = max(array.size for array in arrays)
            return {f"{name}_{n}": plain(lists.list.get(n, null_on_oob=True)) for n in range(width)}
        arrays = [array.reshape(1, -1) if array.size != 1 else array.reshape(1) for array in arrays]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise LspoolError(f"{key} has a different width in different graphs")
    array = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if matrix.shape[1] == 1 and (array.ndim == 1 or key in COLUMN_NAMES) and key not in ("x", "edge_attr"):
        return {name: from_values(matrix[:, 0]) if matrix.dtype == object else plain(pl.Series(matrix[:, 0]))}
    return {f"{name}_{number}": column for number, column in enumerate(columns_of(matrix))}


def restore_own_data(items: list[Any]) -> Graph | None:
    """For a `Data` that lspool made, which names its nodes. Fields that only restate its attributes are left out."""
    import torch

    if not all(_has_names(item) for item in items):
        return None
    record = parse_legend(str(getattr(items[0], LEGEND, "{}")))
    derived = [key for key in DERIVED if not record.lists(f"{key}_0")]  # a matrix whose columns it lists is no copy
    if LEGEND in items[0]:  # masks that it does not list were made from a split column
        derived += [part.mask for part in Subset if not record.lists(part.mask)]
    bare = _restore_names(items, derived, record)
    bare = replace(bare, pyg=bare.pyg._replace(classes=record.classes))
    again = to_data(bare)
    pairs = list(zip(items, again if len(items) > 1 else [again], strict=True))

    def is_restated(key: str) -> bool:
        return all(key in made and torch.equal(item[key].nan_to_num(), made[key].nan_to_num()) for item, made in pairs)

    restated = [key for key in derived if key not in items[0] or is_restated(key)]
    graph = bare if len(restated) == len(derived) else _restore_names(items, restated, record)
    if "x" in derived and "x" not in restated and "x" in pairs[0][1]:
        note = "x has changed since lspool made it, so it stays whole, even if it holds a copy of a target"
        return replace(graph, pyg=graph.pyg._replace(notes=(*graph.pyg.notes, note)))
    return graph


def _has_names(item: Any) -> bool:
    names = getattr(item, "name", None)
    is_text = isinstance(names, list | Texts) and all(isinstance(name, str) and name for name in names)
    return is_text and not hasattr(item, "to_data_list") and len(set(item.name)) == len(item.name) == item.num_nodes


def _restore_names(items: list[Any], left_out: Sequence[str], record: LegendRecord) -> Graph:
    """Undoes the renaming that kept attributes apart from PyG's own fields."""
    graph = from_pyg(
        [item.from_dict({key: value for key, value in item.items() if key not in left_out}) for item in items]
    )
    names = graph.node_data.pop("name", graph.names).cast(pl.String)
    nodes = _strip_underscores(graph.node_data, RESERVED)
    graphs = _strip_underscores(graph.graph_data, [*RESERVED, *nodes])
    listed = {field_name("edge", name): name for name in record.legend.edge_roles}
    edges = {
        listed.get(key) or re.sub(r"^edge_(?!attr_\d+$)", "", key): column for key, column in graph.edge_data.items()
    }
    return take_legend(replace(graph, names=names, node_data=nodes, edge_data=edges, graph_data=graphs))


def _strip_underscores(columns: Columns, taken: Sequence[str]) -> Columns:
    return {
        name[:-1] if name[-1:] == "_" and name[:-1].lower() in taken else name: column
        for name, column in columns.items()
    }

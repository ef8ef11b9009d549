"""NumPy .npz: the adjacency as `scipy.sparse.load_npz` reads it, beside one array per attribute.

Other programs' layouts also read: SciPy's own files, matrices in parts as `adj_data`, `adj_indices`, …, an `edges` or
`edge_index` array, and OGB's `data.npz`, which holds several graphs. Nothing is unpickled.
"""

import io
import json
import math
from dataclasses import replace
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.lib import format as npy
from scipy import sparse

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.columns import Columns, from_values, plain
from lspool_cli.graph.features import mask_for_list, mask_of_numbers
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.splits import MASK_NAMES
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.archives import open_zip
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats import ogb
from lspool_cli.io.interop.convert import to_scipy
from lspool_cli.io.legend import LEGEND, PLACES, attach_legend, legend_text

WRITES_LEGEND = True
OWN = ("source", "target", "directed", "node_offsets", "edge_offsets")
JSON = "json."  # starts the name of an array that holds a column as the bytes of a JSON list
MOST_PADDING = 8  # NumPy pads all texts to the longest; JSON is used where that takes this many times the room

Arrays = dict[str, Any]

FEATURES = ("x", "features", "attr", "node_feat", "node_features")
LABELS = ("y", "label", "labels", "node_label", "node_labels")
NAMES = dict.fromkeys(FEATURES, "x") | dict.fromkeys(LABELS, "label")
NAMES |= {"edge_feat": "edge_attr", "edge_weight": "weight", "weights": "weight", "graph_label": "label"}


def read(source: Source) -> Graph:
    arrays, unread = _arrays(source)
    try:
        if "node_offsets" in arrays:
            graph = _read_own_arrays(arrays)
            direction: Direction | Mask = graph.directed[graph.edge_graph]
        else:
            graph, direction, rest = graph_of_arrays(arrays, source)
            unread += rest
    except (LookupError, ValueError, TypeError, OverflowError, RecursionError):
        raise source.error(
            "its arrays do not fit together as a graph; check their shapes and types, and save it again"
        ) from None
    graph = graph.with_notes("NumPy arrays", *([f"arrays not read: {list_names(unread, 4)}"] if unread else []))
    return declared.finish_graph(graph, source, direction)


def _arrays(source: Source) -> tuple[Arrays, list[str]]:
    """The arrays, and the names of the pickled ones. `numpy.load` would make room for whatever a header states."""
    arrays, pickled = {}, []
    with open_zip(source.data, source.name) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            file = io.BytesIO(data := archive.read(name))
            header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            try:
                with NO_WARNINGS:
                    shape, is_fortran, dtype = header(file)
            except (SyntaxError, TokenError, TypeError):  # the header is a Python literal
                raise source.error(f"the header of {name} is corrupt; save it again") from None
            if dtype.kind not in "biufUS" or not dtype.itemsize:
                pickled.append(name.removesuffix(".npy"))
                continue
            array = np.frombuffer(data, dtype, math.prod(shape), file.tell()).astype(dtype.newbyteorder("="))
            arrays[name.removesuffix(".npy")] = array.reshape(shape, order="F" if is_fortran else "C")
    return arrays, pickled


def _read_own_arrays(arrays: Arrays) -> Graph:
    source, target, directed, nodes, edges = (
        arrays[name].astype(np.int64, casting="same_kind").ravel() for name in OWN
    )
    columns = {
        key.removeprefix(JSON): from_values(json.loads(array.tobytes()))
        if key.startswith(JSON)
        else column_of(array.ravel())
        for key, array in arrays.items()
        if key.removeprefix(JSON).partition(".")[0] in ("names", "graphs", *PLACES)
    }
    names, graph_names = columns["names"].cast(pl.String), columns["graphs"].cast(pl.String).fill_null("")
    node_data, edge_data, graph_data = (
        {key.partition(".")[2]: column for key, column in columns.items() if key.startswith(f"{place}.")}
        for place in PLACES
    )
    if names.has_nulls() or any(len(column) != len(directed) for column in (graph_names, *graph_data.values())):
        raise ValueError
    try:  # a Graph checks its ends and offsets, before they are narrowed
        graph = Graph(
            names, source, target, None, directed > 0, graph_names, nodes, edges, node_data, edge_data, graph_data
        )
    except LspoolError:
        raise ValueError from None
    graph = replace(graph, source=source.astype(np.int32), target=target.astype(np.int32))
    return attach_legend(graph, arrays[LEGEND].astype(str).item()) if LEGEND in arrays else graph


def write(graph: Graph, file: IO[bytes]) -> None:
    matrix = to_scipy(graph)
    arrays: Arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    arrays |= {"format": b"csr", "_is_array": True, LEGEND: legend_text(graph).encode()}
    arrays |= {name: getattr(graph, name) for name in OWN}
    columns = {"names": graph.names, "graphs": graph.graph_names}
    for place, data in (("node", graph.node_data), ("edge", graph.edge_columns), ("graph", graph.graph_data)):
        columns |= {f"{place}.{name}": column for name, column in data.items()}
    for key, column in columns.items():
        if _fits_array(column):
            arrays[key] = _array(column)
        else:
            text = json.dumps(column.to_list(), ensure_ascii=False, separators=(",", ":"))
            arrays[JSON + key] = np.frombuffer(text.encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    file.write(buffer.getbuffer())


def _fits_array(column: pl.Series) -> bool:
    """Whether a plain array holds the column without much padding, and without rounding integers that have a gap."""
    if column.dtype == pl.String:
        lengths = column.str.len_chars().fill_null(0).to_numpy().astype(np.int64)
        return bool(lengths.max(initial=0) * len(column) <= max(MOST_PADDING * (lengths + 1).sum(), 2**16))
    return not (column.dtype.is_integer() and column.has_nulls()) or column.is_between(-(2**53), 2**53).all()


def _array(column: pl.Series) -> Any:
    """An array that loads without pickle: missing is NaN, or empty text."""
    if column.dtype == pl.String:
        return column.fill_null("").to_numpy().astype(str)
    return (column.cast(pl.Float64) if column.has_nulls() else column).to_numpy()


class Reading(NamedTuple):
    graph: Graph
    direction: Direction
    unread: list[str]  # the arrays that fit neither the nodes nor the edges


def graph_of_arrays(arrays: Arrays, source: Source) -> Reading:
    """Raises a ValueError, or another built-in one, if the arrays do not fit together."""
    arrays, is_ogb = dict(arrays), "num_nodes_list" in arrays
    if "ptr" in arrays and arrays["ptr"].size > 2:
        raise source.error("its array ptr shows a batch of several graphs; save the batch with torch.save instead")
    graph, direction = _take_structure(arrays, source)
    if (features := _take_matrix(arrays, source, "attr_", "attr_matrix.")) is not None:
        if math.prod(features.shape) > limits.TABLE_CELLS:
            raise source.error(f"the features are past the limit of {limits.TABLE_CELLS:,} values")
        arrays["attr"] = features.toarray()
    for key in list(arrays) if graph.graph_count == 1 else ():
        if (mask := mask_for_list(key)) and mask not in arrays:
            arrays[mask] = mask_of_numbers(key, arrays.pop(key), graph.node_count)
        elif (match := MASK_NAMES.fullmatch(key)) and not match[2]:  # several splits may have a row each, or a column
            masks = arrays.pop(key)
            arrays[key.removesuffix("s")] = masks.T if masks.ndim == 2 and len(masks) != graph.node_count else masks
    data: dict[str, Columns] = {"node": {}, "edge": dict(graph.edge_data), "graph": {}}
    unread = []
    for key, array in arrays.items():
        name = NAMES.get(key, key)
        if (place := _place(key, array, graph)) is None:
            if name in ("x", "edge_attr", "weight"):
                counts = f"{graph.node_count:,} nodes and {graph.edge_count:,} edges"
                raise source.error(f"{key} has the shape {array.shape}, which does not fit the {counts}")
            unread.append(key)
        elif array.ndim == 1 or (name == "label" and array.shape[1] == 1):
            data[place][name] = column_of(array.ravel())
        else:
            data[place] |= {f"{name}_{n}": column_of(part) for n, part in enumerate(array.T.copy())}
    if is_ogb:
        return Reading(ogb.add_attributes(graph, data).with_notes("OGB dataset"), direction, unread)
    return Reading(replace(graph, node_data=data["node"], edge_data=data["edge"]), direction, unread)


def _take_structure(arrays: Arrays, source: Source) -> tuple[Graph, Direction]:
    """Removes the arrays that hold the nodes and edges, and returns the graph that they make."""
    edge_data: Columns = {}
    if (matrix := _take_matrix(arrays, source, "", "adj_", "adj_matrix.")) is not None:
        if matrix.shape[0] != matrix.shape[1]:
            raise source.error(
                f"the matrix is {matrix.shape[0]} × {matrix.shape[1]}, and an adjacency matrix is square"
            )
        ends, count, direction = np.stack([matrix.row, matrix.col]), matrix.shape[0], Direction(banner=True)
        edge_data["weight"] = pl.Series(matrix.data.astype(np.float64))
    elif "edge_index" in arrays or "edges" in arrays:
        direction = Direction(banner=True if "edge_index" in arrays else None)
        ends = _integers(arrays.pop("edge_index") if direction.banner else arrays.pop("edges").T)
        if ends.shape[0] != 2 or ends.ndim != 2 or ends.min(initial=0) < 0:
            raise ValueError
        if "num_nodes_list" in arrays:
            sizes, edge_counts = (_integers(arrays.pop(f"num_{kind}_list")).ravel() for kind in ("nodes", "edges"))
            return ogb.build_dataset(sizes, edge_counts, list(ends), source), Direction()
        count = _take_node_count(arrays, ends, source)
        limits.check_declared(count, "nodes", source.name)
    else:
        raise source.error(
            f"expected a sparse matrix, or an array called edges or edge_index, among: {list_names(arrays)}"
        )
    names = declared.number_nodes(count, 0)
    return declared.build_from_positions(source.name, names, ends[0], ends[1], edge_data), direction


def _take_node_count(arrays: Arrays, ends: Index, source: Source) -> int:
    """The last nodes may have no edges, so `num_nodes` or the rows of the nodes' own arrays say how many there are."""
    named = int(ends.max(initial=-1)) + 1
    if "num_nodes" in arrays:
        count = int(_integers(arrays.pop("num_nodes")).item())
        if count < named:
            raise source.error(f"num_nodes is {count:,}, but the edges name node {named - 1:,}")
        return count
    rows = {key: len(array) for key, array in arrays.items() if array.ndim}
    stated = [count for key, count in rows.items() if _is_of_nodes(key)]
    labels = {key: count for key, count in rows.items() if key in LABELS}
    for key, count in () if stated else labels.items():
        if count == ends.shape[1] > named:
            raise source.error(f"{key} may label the edges or {count:,} nodes; call it edge_label or node_label")
    return max([named, *(stated or labels.values())])


def _is_of_nodes(key: str) -> bool:
    return key in FEATURES or key in ("pos", "node_label", "node_labels", "node_year")


def _place(key: str, array: Any, graph: Graph) -> str | None:
    """An array belongs to the nodes, the edges or the graphs if it has a row for each. Its name breaks a tie."""
    counts = {"node": graph.node_count, "edge": graph.edge_count}
    counts |= {"graph": graph.graph_count} if graph.graph_count > 1 else {}
    fitting = [place for place, count in counts.items() if array.ndim in (1, 2) and len(array) == count]
    named = "node" if _is_of_nodes(key) else "edge" if key.startswith("weight") else key.partition("_")[0]
    if named in fitting:
        return named
    return None if _is_of_nodes(key) else next(iter(fitting), None)


def _integers(array: Any) -> Index:
    return array.astype(np.int64, casting="same_kind")


def _take_matrix(arrays: Arrays, source: Source, *prefixes: str) -> sparse.coo_array | None:
    for prefix in (prefix for prefix in prefixes if f"{prefix}shape" in arrays and f"{prefix}data" in arrays):
        keys = ("data", "indices", "indptr", "row", "col", "shape", "format", "_is_array")
        parts = {key: arrays.pop(prefix + key) for key in keys if prefix + key in arrays}
        shape = tuple(map(int, parts["shape"].reshape(2)))
        kind = parts.get("format", np.array("csr")).astype(str).item()
        limits.check_declared(max(shape), "nodes", source.name)
        if kind not in ("csr", "csc", "coo"):
            raise source.error(f"the matrix is stored as {kind}; save its .tocsr() instead")
        data = parts["data"].astype(np.float64)
        if kind == "coo":
            return sparse.coo_array((data, (parts["row"], parts["col"])), shape=shape)
        matrix = (sparse.csr_array if kind == "csr" else sparse.csc_array)(
            (data, parts["indices"], parts["indptr"]), shape
        )
        matrix.check_format()
        return matrix.tocoo()
    return None


def column_of(array: Any) -> pl.Series:
    if array.dtype.kind in "US":
        return pl.Series(array.astype(str).tolist(), dtype=pl.String).replace("", None)
    return plain(pl.Series(array.astype(np.float64) if array.dtype.kind == "f" else array))

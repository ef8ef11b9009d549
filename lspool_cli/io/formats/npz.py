"""NumPy .npz: the adjacency as `scipy.sparse.load_npz` reads it, beside one array per attribute.

Also read: SciPy's own files, matrices in parts as `adj_data`, `adj_indices`, …, and an `edges` or `edge_index` array.
Nothing is unpickled.
"""

import io
import math
import warnings
from dataclasses import replace
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from scipy import sparse

from lspool_cli.core import limits
from lspool_cli.core.arrays import owners_of
from lspool_cli.graph.columns import Columns, list_names, plain
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.archives import open_zip
from lspool_cli.io.files.source import Source
from lspool_cli.io.interop.convert import to_scipy
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import Direction

Arrays = dict[str, Any]

OWN = ("source", "target", "directed", "node_offsets", "edge_offsets")
NAMES = {"labels": "label", "y": "label", "attr": "x", "features": "x", "edge_weight": "weight", "weights": "weight"}


def read(source: Source) -> Graph:
    arrays, unread = _arrays(source)
    try:
        graph, direction = (_own(arrays), None) if "node_offsets" in arrays else _foreign(arrays, source)
    except (LookupError, ValueError, TypeError, OverflowError):
        raise source.error("its arrays do not fit together as a graph; save it again") from None
    unread += [] if direction is None else arrays
    graph = graph.with_notes("NumPy arrays", *([f"not read: {list_names(unread, 4)}"] if unread else []))
    return declared.finish_graph(graph, source.name, source.options, direction)


def _arrays(source: Source) -> tuple[Arrays, list[str]]:
    """The arrays, and the names of the pickled ones. `numpy.load` would make room for whatever a header states."""
    arrays, pickled = {}, []
    with open_zip(source.data, source.name) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            file = io.BytesIO(data := archive.read(name))
            header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            try:
                with warnings.catch_warnings(action="ignore"):
                    shape, is_fortran, dtype = header(file)
            except (SyntaxError, TokenError, TypeError):  # the header is a Python literal
                raise source.error(f"the header of {name} is corrupt; save it again") from None
            if dtype.kind not in "biufUS" or not dtype.itemsize:
                pickled.append(name.removesuffix(".npy"))
                continue
            array = np.frombuffer(data, dtype, math.prod(shape), file.tell()).astype(dtype.newbyteorder("="))
            arrays[name.removesuffix(".npy")] = array.reshape(shape, order="F" if is_fortran else "C")
    return arrays, pickled


def _own(arrays: Arrays) -> Graph:
    source, target, directed, nodes, edges = (
        arrays[name].astype(np.int64, casting="same_kind").ravel() for name in OWN
    )
    names, graph_names = _column(arrays["names"]), pl.Series(arrays["graphs"].astype(str))
    counts = {"node": len(names), "edge": len(source), "graph": len(directed)}
    data = {
        place: {
            key.partition(".")[2]: _column(array.reshape(count))
            for key, array in arrays.items()
            if key.startswith(f"{place}.")
        }
        for place, count in counts.items()
    }
    lengths = {len(nodes) - 1, len(edges) - 1, len(graph_names)}
    if (
        lengths != {len(directed)}
        or [*nodes[[0, -1]], *edges[[0, -1]]] != [0, len(names), 0, len(source)]
        or names.has_nulls()
    ):
        raise ValueError
    if any(
        end.min(initial=0) < 0 or not np.array_equal(owners_of(nodes)[end], owners_of(edges))
        for end in (source, target)
    ):
        raise ValueError
    source, target = source.astype(np.int32), target.astype(np.int32)
    return Graph(
        names.cast(pl.String),
        source,
        target,
        None,
        directed > 0,
        graph_names,
        nodes,
        edges,
        data["node"],
        data["edge"],
        data["graph"],
    )


def _foreign(arrays: Arrays, source: Source) -> tuple[Graph, Direction]:
    """Takes what it uses out of `arrays`. Another array belongs to the nodes or the edges if it is as long."""
    edge_data: Columns = {}
    if (matrix := _matrix(arrays, source, "", "adj_", "adj_matrix.")) is not None:
        if matrix.shape[0] != matrix.shape[1]:
            raise source.error(
                f"the matrix is {matrix.shape[0]} × {matrix.shape[1]}, and an adjacency matrix is square"
            )
        ends, count, direction = np.stack([matrix.row, matrix.col]), matrix.shape[0], Direction(banner=True)
        edge_data["weight"] = pl.Series(matrix.data.astype(np.float64))
    elif "edge_index" in arrays or "edges" in arrays:
        direction = Direction(banner="edge_index" in arrays)
        ends = (arrays.pop("edge_index") if direction.banner else arrays.pop("edges").T).astype(
            np.int64, casting="same_kind"
        )
        if ends.shape[0] != 2 or ends.ndim != 2 or ends.min(initial=0) < 0:
            raise ValueError
        count = int(ends.max(initial=-1)) + 1
        listed = [len(arrays[name]) for name in ("x", "features", "y", "label", "labels") if name in arrays]
        count = max([count, *(length for length in listed if length != ends.shape[1])])
        limits.check_declared(count, "nodes", source.name)
    else:
        raise source.error(
            f"expected a sparse matrix, or an array called edges or edge_index, among: {list_names(arrays)}"
        )
    if (features := _matrix(arrays, source, "attr_", "attr_matrix.")) is not None:
        if math.prod(features.shape) > limits.TABLE_CELLS:
            raise source.error(f"the features are past the limit of {limits.TABLE_CELLS:,} values")
        arrays["attr"] = features.toarray()
    node_data: Columns = {}
    for key in [key for key, array in arrays.items() if array.ndim in (1, 2) and len(array) in (count, ends.shape[1])]:
        array, name = arrays.pop(key), NAMES.get(key, key)
        is_of_edges = len(array) == ends.shape[1] and (len(array) != count or name.startswith(("weight", "edge")))
        columns = {name: array} if array.ndim == 1 else {f"{name}_{n}": part for n, part in enumerate(array.T.copy())}
        (edge_data if is_of_edges else node_data).update({name: _column(part) for name, part in columns.items()})
    graph = declared.build_from_positions(source.name, declared.number_nodes(count, 0), ends[0], ends[1], edge_data)
    return replace(graph, node_data=node_data), direction


def _matrix(arrays: Arrays, source: Source, *prefixes: str) -> sparse.coo_array | None:
    for prefix in (prefix for prefix in prefixes if f"{prefix}shape" in arrays and f"{prefix}data" in arrays):
        keys = ("data", "indices", "indptr", "row", "col", "shape", "format", "_is_array")
        parts = {key: arrays.pop(prefix + key) for key in keys if prefix + key in arrays}
        shape, kind = (
            tuple(map(int, parts["shape"].reshape(2))),
            parts.get("format", np.array("csr")).astype(str).item(),
        )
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


def _column(array: Any) -> pl.Series:
    if array.dtype.kind in "US":
        return pl.Series(array.astype(str).tolist(), dtype=pl.String).replace("", None)
    return plain(pl.Series(array.astype(np.float64) if array.dtype.kind == "f" else array))


def write(graph: Graph, file: IO[bytes]) -> None:
    matrix = to_scipy(graph)
    arrays: dict[str, Any] = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    arrays |= {"format": b"csr", "_is_array": True, "names": _array(graph.names), "graphs": _array(graph.graph_names)}
    arrays |= {name: getattr(graph, name) for name in OWN}
    for place, columns in (("node", graph.node_data), ("edge", graph.edge_columns), ("graph", graph.graph_data)):
        arrays |= {f"{place}.{name}": _array(column) for name, column in columns.items()}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    file.write(buffer.getbuffer())


def _array(column: pl.Series) -> Any:
    """An array that loads without pickle: missing is NaN, or empty text."""
    if column.dtype == pl.String:
        return column.fill_null("").to_numpy().astype(str)
    return (column.cast(pl.Float64) if column.has_nulls() else column).to_numpy()

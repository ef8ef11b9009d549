"""NumPy .npz: the adjacency as `scipy.sparse.load_npz` reads it, beside one array per attribute.

Other programs' files are read by `npz_layouts`. Nothing is unpickled.
"""

import io
import json
import math
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.lib import format as npy

from lspool_cli.core.arrays import owners_of
from lspool_cli.core.text import list_names
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.columns import from_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.files.archives import open_zip
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.npz_layouts import Arrays, column_of, graph_of_arrays
from lspool_cli.io.interop.convert import to_scipy
from lspool_cli.io.interop.legend import LEGEND, PLACES, attach_legend, legend_text

WRITES_LEGEND = True
OWN = ("source", "target", "directed", "node_offsets", "edge_offsets")
JSON = "json."  # starts the name of an array that holds a column as the bytes of a JSON list
MOST_PADDING = (
    8  # NumPy pads all texts to the longest; JSON is used where that takes more than this many times the room
)


def read(source: Source) -> Graph:
    arrays, unread = _arrays(source)
    try:
        if "node_offsets" in arrays:
            graph, direction = _read_own_arrays(arrays), None
        else:
            graph, direction, rest = graph_of_arrays(arrays, source)
            unread += rest
    except (LookupError, ValueError, TypeError, OverflowError, RecursionError):
        raise source.error(
            "its arrays do not fit together as a graph; check their shapes and types, and save it again"
        ) from None
    graph = graph.with_notes("NumPy arrays", *([f"arrays not read: {list_names(unread, 4)}"] if unread else []))
    return declared.finish_graph(graph, source.name, source.options, direction)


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
    counts = {"node": len(names), "edge": len(source), "graph": len(directed)}
    data = {
        place: {key.partition(".")[2]: column for key, column in columns.items() if key.startswith(f"{place}.")}
        for place in PLACES
    }
    if any(len(column) != counts[place] for place in PLACES for column in data[place].values()):
        raise ValueError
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
    graph = Graph(
        names,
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

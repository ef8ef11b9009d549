"""NumPy .npz: the adjacency as `scipy.sparse.load_npz` reads it, beside one array per attribute. Written only."""

import io
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core.graph import Graph
from lspool_cli.interop.convert import to_scipy


def write(graph: Graph, file: IO[bytes]) -> None:
    matrix = to_scipy(graph)
    arrays: dict[str, Any] = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
    arrays |= {"format": b"csr", "_is_array": True, "names": _array(graph.names), "graphs": _array(graph.graph_names)}
    arrays |= {name: getattr(graph, name) for name in ("source", "target", "directed", "node_offsets", "edge_offsets")}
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

"""Conversions to and from NetworkX graphs, SciPy sparse matrices and PyG `Data` objects."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from lspool_cli.core.arrays import Csr, Index
from lspool_cli.core.columns import LABEL, Columns, codes, from_records, plain, renamed
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.graph import Graph
from lspool_cli.tables import edgerows

PYG_OWN = ("x", "y", "pos", "edge_index", "edge_attr", "edge_weight", "num_nodes", "batch", "ptr", "name")
PYG_MATRICES = {"x": "node", "pos": "node", "edge_attr": "edge"}


def as_graph(value: Any) -> tuple[Graph, list[Any] | None]:
    """The value as a `Graph`, and the nodes' own labels if they are not text."""
    if isinstance(value, Graph):
        return value, None
    if isinstance(getattr(value, "graph", None), Graph):  # a `Result` stands for its coarse graph
        return value.graph, None
    if sparse.issparse(value):
        return from_scipy(value), None
    if hasattr(value, "is_multigraph"):
        return from_networkx(value), list(value)
    if hasattr(value, "edge_index"):
        return from_pyg(value), None
    raise LspoolError(
        f"expected a Graph, a NetworkX graph, a SciPy sparse matrix or a PyG Data, got {type(value).__name__}"
    )


def _edge_error(cause: str, row: int) -> LspoolError:
    return LspoolError(f"edge {row}: {cause.partition(';')[0]}")


def _numbered(count: int, source: Index, target: Index, columns: Columns, **rest: Any) -> Graph:
    """A graph of the nodes 0, 1, …, which is undirected if every arc has an equal mirror."""
    weight = edgerows.take_weight(columns, "weight" if "weight" in columns else None, _edge_error)
    names, ends = pl.int_range(count, eager=True).cast(pl.String), (source.astype(np.int32), target.astype(np.int32))
    graph = Graph.single(names, *ends, weight, False, edge_data=columns, **rest)
    return edgerows.oriented(graph, edgerows.Direction(banner=bool((source != target).any())), None)


def from_scipy(matrix: Any) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise LspoolError(f"expected a square, real adjacency matrix, got {matrix.dtype} of shape {matrix.shape}")
    arcs = sparse.coo_array(matrix)
    return _numbered(matrix.shape[0], arcs.row, arcs.col, {"weight": pl.Series(arcs.data.astype(np.float64))})


def to_scipy(graph: Graph) -> Csr:
    """The adjacency matrix, with parallel edges summed. A dataset is block diagonal."""
    arcs = replace(graph, edge_data={}).as_arcs()
    return sparse.csr_array((np.array(arcs.weights), (arcs.source, arcs.target)), shape=(graph.node_count,) * 2)


def from_networkx(graph: Any) -> Graph:
    index = {node: number for number, node in enumerate(graph)}
    names = pl.Series([str(node) for node in graph], dtype=pl.String)
    if names.n_unique() < len(names):
        raise LspoolError(f"two nodes are both written {names.filter(names.is_duplicated())[0]!r}; relabel one")
    edges = list(graph.edges(data=True))
    source, target = (np.fromiter((index[edge[side]] for edge in edges), np.int32, len(edges)) for side in (0, 1))
    edge_data = from_records([edge[2] for edge in edges])
    weight = edgerows.take_weight(edge_data, "weight" if "weight" in edge_data else None, _edge_error)
    data = {"node_data": from_records(list(graph.nodes.values())), "graph_data": from_records([graph.graph])}
    return Graph.single(names, source, target, weight, graph.is_directed(), edge_data=edge_data, **data)


def to_networkx(graph: Graph, labels: list[Any] | None = None) -> Any:
    """A NetworkX graph, or a list of them for a dataset. It is a multigraph only if it has to be."""
    import networkx as nx

    if graph.graph_count > 1:
        return [to_networkx(graph.subset(np.array([number]))) for number in range(graph.graph_count)]
    kinds = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]]
    result = kinds[graph.has_parallel_edges][bool(graph.directed[0])]()
    result.graph.update(_records(graph.graph_data, 1)[0])
    labels = graph.names.to_list() if labels is None else labels
    result.add_nodes_from(zip(labels, _records(graph.node_data, graph.node_count), strict=True))
    ends = ([labels[node] for node in end.tolist()] for end in (graph.source, graph.target))
    result.add_edges_from(zip(*ends, _records(graph.edge_columns, graph.edge_count), strict=True))
    return result


def _records(columns: Columns, count: int) -> list[dict[str, Any]]:
    rows = zip(*(column.to_list() for column in columns.values()), strict=True) if columns else [()] * count
    return [{name: value for name, value in zip(columns, row, strict=True) if value is not None} for row in rows]


def from_pyg(data: Any) -> Graph:
    """Matrices become the columns x_0, x_1, …, and `y` becomes `label`. A `Batch` is a dataset."""
    if hasattr(data, "to_data_list"):
        graph = Graph.joined([from_pyg(item) for item in data.to_data_list()])
        return replace(graph, graph_names=pl.int_range(1, graph.graph_count + 1, eager=True).cast(pl.String))
    count = data.num_nodes or 0
    source, target = np.zeros((2, 0), np.int64) if data.edge_index is None else data.edge_index.cpu().numpy()
    if len(source) and not 0 <= min(source.min(), target.min()) <= max(source.max(), target.max()) < count:
        raise LspoolError(f"edge_index names nodes outside 0 to {count - 1}")
    places: dict[str, Columns] = {"node": {}, "edge": {}, "graph": {}}
    for key, value in data.items():
        if key in ("edge_index", "num_nodes") or not (hasattr(value, "detach") or isinstance(value, list)):
            continue
        array = np.atleast_1d(value.detach().cpu().numpy() if hasattr(value, "detach") else np.array(value))
        guess = "edge" if data.is_edge_attr(key) else "node" if len(array) == count else "graph"
        place = PYG_MATRICES.get(key, guess)
        name = {"y": "label", "edge_weight": "weight"}.get(key, key)
        if array.ndim == 1 and len(array) == {"node": count, "edge": len(source), "graph": 1}[place]:
            places[place][name] = plain(pl.Series(array))
        elif array.ndim == 2 and (place != "graph" or len(array) == 1):
            places[place] |= {f"{name}_{n}": plain(pl.Series(column)) for n, column in enumerate(array.T.copy())}
    return _numbered(count, source, target, places["edge"], node_data=places["node"], graph_data=places["graph"])


def to_pyg(graph: Graph) -> Any:
    """A `Data`, or a list of them for a dataset. Undirected edges run both ways.

    `x` is the collapsed features if there are any, and otherwise the nodes' numbers with their labels one-hot.
    """
    import torch
    from torch_geometric.data import Data

    arcs = graph.as_arcs()
    nodes, edges, graphs = _pyg_fields(graph.node_data, "x"), _pyg_fields(arcs.edge_data, "edge_attr"), {}
    nodes["name"] = graph.names.to_list()
    edges = {key if key.startswith("edge_") else f"edge_{key}": value for key, value in edges.items()}
    if arcs.weight is not None:
        edges["edge_weight"] = arcs.weight.astype(np.float32)
    for name, column in renamed(graph.graph_data, [*PYG_OWN, *nodes, *edges]).items():
        if name in ("label", "label_"):
            graphs["y"] = (
                _pyg_values(column) if column.dtype.is_float() or graph.graph_count == 1 else codes(column) - 1
            )
        graphs[name] = _pyg_values(column)
    if "label" in graph.node_data and "y" not in graphs and graph.node_data["label"].dtype.is_numeric():
        nodes["y"] = nodes["label"]

    ends, items = np.stack([arcs.source, arcs.target]).astype(np.int64), []
    for number in range(graph.graph_count):
        spans = [slice(*offsets[number : number + 2]) for offsets in (graph.node_offsets, arcs.edge_offsets)]
        fields = {"edge_index": ends[:, spans[1]] - spans[0].start}
        for values, span in zip((nodes, edges, graphs), (*spans, slice(number, number + 1)), strict=True):
            fields |= {key: value[span] for key, value in values.items()}
        tensors = {
            key: torch.tensor(value) if isinstance(value, np.ndarray) else value for key, value in fields.items()
        }
        items.append(Data.from_dict({**tensors, "num_nodes": int(spans[0].stop - spans[0].start)}))
    return items if graph.graph_count > 1 else items[0]


def _pyg_values(column: pl.Series) -> Any:
    if column.dtype == pl.String:
        return column.to_list()
    return (column.cast(pl.Float32) if column.dtype.is_float() or column.has_nulls() else column).to_numpy()


def _pyg_fields(columns: Columns, matrix: str) -> dict[str, Any]:
    """Each attribute under its own name, and the feature matrix."""
    groups = {
        prefix: [n for n in columns if re.fullmatch(rf"{prefix}\d+", n)] for prefix in ("pool_x", f"{matrix}_", "pos_")
    }
    grouped = {name for names in groups.values() for name in names}
    single = {name: column for name, column in columns.items() if name not in grouped}
    fields = {name: _pyg_values(column) for name, column in renamed(single, PYG_OWN).items()}
    own = [n for n, column in single.items() if column.dtype != pl.String and not n.startswith(("pool_", "spectral_"))]
    parts = []
    for name in groups["pool_x"] or groups[f"{matrix}_"] or own:
        if columns[name].dtype == pl.Int64 and re.fullmatch(LABEL, name):
            code = codes(columns[name])
            parts += [code == value for value in range(1, code.max(initial=0) + 1)]
        else:
            parts.append(columns[name].cast(pl.Float32).to_numpy())
    positions = [columns[name].to_numpy() for name in groups["pos_"]]
    return fields | {
        key: np.stack(v, axis=1).astype(np.float32) for key, v in ((matrix, parts), ("pos", positions)) if v
    }

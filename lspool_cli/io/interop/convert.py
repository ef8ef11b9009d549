"""Conversions to and from NetworkX graphs, SciPy sparse matrices and PyG's `Data` and `HeteroData`."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
import scipy

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, from_records
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import Csr
from lspool_cli.io.declared import merge_mirrored_arcs, number_nodes, take_library_weight
from lspool_cli.io.legend import LEGEND, legend_text, take_legend


def as_graph(value: Any) -> tuple[Graph, list[Any] | None]:
    """The value as a `Graph`, and the nodes' own labels if they are not text."""
    if isinstance(value, Graph):
        return value, None
    if isinstance(getattr(value, "graph", None), Graph):  # a `Result` stands for its coarse graph
        return value.graph, None
    if scipy.sparse.issparse(value):
        return from_scipy(value), None
    if hasattr(value, "is_multigraph"):
        return from_networkx(value), list(value)
    if hasattr(value, "to_data_list"):  # a Batch
        return _from_data(value.to_data_list()), None
    if _is_data(value):
        return _from_data([value]), None
    if isinstance(value, list | tuple) or (hasattr(value, "index_select") and hasattr(value, "num_node_features")):
        items = list(value)
        if items and all(map(_is_data, items)):
            return _from_data(items), None
        if items and all(
            hasattr(item, "is_multigraph") or scipy.sparse.issparse(item) or isinstance(item, Graph) for item in items
        ):
            graph = Graph.join([as_graph(item)[0] for item in items])
            return replace(graph, graph_names=number_nodes(graph.graph_count)), None
    raise LspoolError(
        "expected a Graph, a NetworkX graph, a SciPy sparse matrix, a PyG Data, HeteroData or Dataset, "
        f"or a list of them, got {type(value).__name__}"
        + ("; use lspool_cli.read for a file" if isinstance(value, str | PathLike) else "")
    )


def _from_data(items: list[Any]) -> Graph:
    from lspool_cli.io.interop.hetero_input import from_hetero
    from lspool_cli.io.interop.pyg_fields import field_name
    from lspool_cli.io.interop.pyg_input import from_pyg, restore_own_data

    if len(kinds := set(map(is_hetero, items))) > 1:
        raise LspoolError("some of the graphs are Data and some are HeteroData; pool each kind by itself")
    return from_hetero(items) if True in kinds else restore_own_data(items) or take_legend(from_pyg(items), field_name)


def _is_data(value: Any) -> bool:
    return is_hetero(value) or all(hasattr(type(value), name) for name in ("edge_index", "num_nodes"))


def is_hetero(value: Any) -> bool:
    return all(hasattr(type(value), name) for name in ("node_types", "edge_types", "node_items"))


def from_scipy(matrix: Any) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise LspoolError(f"expected a square, real adjacency matrix, got {matrix.dtype} of shape {matrix.shape}")
    arcs, names = scipy.sparse.coo_array(matrix), number_nodes(matrix.shape[0], 0)
    ends, weight = (arcs.row.astype(np.int32), arcs.col.astype(np.int32)), pl.Series(arcs.data.astype(np.float64))
    return merge_mirrored_arcs(Graph.single(names, *ends, None, False, edge_data={"weight": weight}))


def to_scipy(graph: Graph) -> Csr:
    """The adjacency matrix, with parallel edges summed. A dataset is block diagonal."""
    arcs = replace(graph, edge_data={}).as_arcs()
    return scipy.sparse.csr_array((np.array(arcs.weights), (arcs.source, arcs.target)), shape=(graph.node_count,) * 2)


def from_networkx(graph: Any) -> Graph:
    index = {node: number for number, node in enumerate(graph)}
    names = pl.Series([str(node) for node in graph], dtype=pl.String)
    if names.n_unique() < len(names):
        raise LspoolError(f"two nodes are both written {names.filter(names.is_duplicated())[0]!r}; relabel one")
    edges = list(graph.edges(data=True))
    source, target = (np.fromiter((index[edge[side]] for edge in edges), np.int32, len(edges)) for side in (0, 1))
    edge_data = from_records([edge[2] for edge in edges])
    data = {"node_data": from_records(list(graph.nodes.values())), "graph_data": from_records([graph.graph])}
    return take_legend(
        take_library_weight(Graph.single(names, source, target, None, graph.is_directed(), edge_data=edge_data, **data))
    )


def to_networkx(graph: Graph, labels: list[Any] | None = None) -> Any:
    """A NetworkX graph, or a list of them for a dataset. It is a multigraph only if it has to be."""
    import networkx as nx

    if graph.graph_count > 1:
        return [to_networkx(graph.subset(np.array([number]))) for number in range(graph.graph_count)]
    kinds = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]]
    result = kinds[graph.has_parallel_edges][bool(graph.directed[0])]()
    result.graph.update(_records(graph.graph_data, 1)[0], **{LEGEND: legend_text(graph)})
    labels = graph.names.to_list() if labels is None else labels
    result.add_nodes_from(zip(labels, _records(graph.node_data, graph.node_count), strict=True))
    ends = ([labels[node] for node in end.tolist()] for end in (graph.source, graph.target))
    result.add_edges_from(zip(*ends, _records(graph.edge_columns, graph.edge_count), strict=True))
    return result


def _records(columns: Columns, count: int) -> list[dict[str, Any]]:
    rows = zip(*(column.to_list() for column in columns.values()), strict=True) if columns else [()] * count
    return [{name: value for name, value in zip(columns, row, strict=True) if value is not None} for row in rows]

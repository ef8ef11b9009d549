"""SciPy and PyG have no undirected edges: a graph is undirected if every arc has an equal mirror."""

from dataclasses import replace

import numpy as np

from lspool_cli.core.arrays import Floats
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE
from lspool_cli.io.tables import edgerows


def take_weight(columns: Columns) -> Floats | None:
    def error(cause: str, row: int) -> LspoolError:
        return LspoolError(f"edge {row}: {cause.partition(';')[0]}")

    return edgerows.take_weight(columns, "weight" if "weight" in columns else None, error)


def merge_mirrored_arcs(graph: Graph) -> Graph:
    """For a graph of arcs whose weight is still among its attributes. Each graph of a dataset is judged by itself."""
    columns = dict(graph.edge_data)
    weight = take_weight(columns)
    graph = replace(graph, weight=weight, edge_data=columns)
    whole = _settle_direction(graph)
    if whole.directed.any() and graph.graph_count > 1:
        whole = Graph.join([_settle_direction(graph.subset(np.array([number]))) for number in range(graph.graph_count)])
    return _without_added_loops(whole)


def _settle_direction(graph: Graph) -> Graph:
    return edgerows.settle_direction(graph, edgerows.Direction(banner=bool((graph.source != graph.target).any())), None)


def _without_added_loops(graph: Graph) -> Graph:
    """A pooled graph has no loops, apart from those that --preserve features gives PyG to restate these attributes."""
    loops = graph.source == graph.target
    if {SIZE, INTERNAL} <= graph.node_data.keys() and loops.sum() == graph.node_count:
        return replace(graph.with_edges(np.flatnonzero(~loops)), pyg=graph.pyg._replace(loops=True))
    return graph

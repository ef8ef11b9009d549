"""SciPy and PyG have no undirected edges: a graph is undirected if every arc has an equal mirror."""

from dataclasses import replace

import numpy as np

from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE
from lspool_cli.io import weights
from lspool_cli.io.direction import Direction, settle_direction


def take_weight(graph: Graph) -> Graph:
    """Another library's graph has no notes on how it was read."""

    def error(cause: str, row: int) -> LspoolError:
        return LspoolError(f"edge {row}: {cause.partition(';')[0]}")

    return replace(
        weights.take_weight(graph, "weight" if "weight" in graph.edge_data else None, error), notes=graph.notes
    )


def merge_mirrored_arcs(graph: Graph) -> Graph:
    """For a graph of arcs whose weight is still among its attributes. Each graph of a dataset is judged by itself."""
    graph = take_weight(graph)
    whole = _settle_direction(graph)
    if whole.directed.any() and graph.graph_count > 1:
        whole = Graph.join([_settle_direction(graph.subset(np.array([number]))) for number in range(graph.graph_count)])
    return _without_added_loops(whole)


def _settle_direction(graph: Graph) -> Graph:
    return settle_direction(graph, Direction(banner=bool((graph.source != graph.target).any())), None)


def _without_added_loops(graph: Graph) -> Graph:
    """A pooled graph has no loops, apart from those that --preserve features gives PyG to restate these attributes."""
    loops = graph.source == graph.target
    if {SIZE, INTERNAL} <= graph.node_data.keys() and loops.sum() == graph.node_count:
        return replace(graph.with_edges(np.flatnonzero(~loops)), pyg=graph.pyg._replace(loops=True))
    return graph

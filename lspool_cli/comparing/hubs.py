"""Keeps a comparison linear: a method that squares the graph is left out around large hubs, unless it was asked for."""

import numpy as np

from lspool_cli.core.arrays import divide, sum_by
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.select import Keep
from lspool_cli.local_sets.topology import Topology

# Pooling and measuring take about 140 bytes for each coarse edge.
FREE_EDGES, EDGES_PER_EDGE = 1_000_000, 20


def find_reason_to_skip(method: str, graph: Graph, keeps: list[Keep]) -> str | None:
    """Says why a method would make too many edges, or returns None. `keeps` has each level's size."""
    edges = _estimate_edges(graph, keeps)
    if edges <= FREE_EDGES + EDGES_PER_EDGE * graph.edge_count:
        return None
    return f"it would make about {edges:,.0f} edges around this graph's hubs; --method {method} runs it anyway"


def _estimate_edges(graph: Graph, keeps: list[Keep]) -> float:
    """Estimates the edges of the densest level, if random nodes are kept and those in a local set are all linked."""
    members, sizes, most = np.diff(Topology.of(graph).adjacency.indptr) + 1.0, graph.sizes, 0.0
    pairs = sum_by(graph.node_graph, members * (members - 1) / 2, graph.graph_count)
    for keep in keeps:
        kept = keep.counts(sizes)
        edges = np.minimum(pairs * divide(kept, sizes) ** 2, kept * (kept - 1.0) / 2)
        sizes, pairs, most = kept, divide(2 * edges**2, kept), max(most, edges.sum())
    return most

"""What each node stands for: its mass and its weight, with whatever an earlier run has pooled into it."""

import numpy as np
import scipy

from lspool_cli.core.arrays import Floats, sum_by
from lspool_cli.graph.columns import as_numbers
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import INTERNAL, SIZE, SPECTRAL
from lspool_cli.graph.sparse import Csr


def mass_of(graph: Graph) -> Floats:
    """How many original nodes each node stands for."""
    return graph.node_data[SIZE].to_numpy() if SIZE in graph.node_data else np.broadcast_to(1, graph.node_count)


def spectral_of(graph: Graph) -> Floats:
    return graph.edge_data[SPECTRAL].to_numpy() if SPECTRAL in graph.edge_data else graph.weights


def weighted_degrees(graph: Graph) -> Floats:
    """|weight| at both ends of each edge, with the edges that a node of an earlier run holds inside."""
    if graph.on_disk:
        return graph.on_disk.degree
    strength = None if graph.weight is None else np.abs(graph.weight)
    degree = sum_by(graph.source, strength, graph.node_count) + sum_by(graph.target, strength, graph.node_count)
    return degree + 2 * np.abs(weight_held(graph))


def weight_within_nodes(graph: Graph) -> Floats:
    """|weight| of each node's self-loops, and of the edges that it holds inside from an earlier run."""
    loops = np.flatnonzero(graph.source == graph.target)
    within = sum_by(graph.source[loops], np.abs(graph.weights[loops]), graph.node_count)
    return within + np.abs(weight_held(graph)) if INTERNAL in graph.node_data else within


def weight_held(graph: Graph) -> Floats:
    """The weight of the edges inside each node, which is 0 unless an earlier run has made the node."""
    held = as_numbers(graph.node_data[INTERNAL]) if INTERNAL in graph.node_data else None
    return np.zeros(graph.node_count) if held is None else held.fill_null(0).to_numpy()


def sum_inside(graph: Graph, shares: Csr, weights: Floats) -> Floats:
    """Each cluster's total of `weights` over the edges inside it: the diagonal of SᵀAS, where S is the `shares`."""
    if is_partition(shares):  # looking each end up is much faster than a product of matrices
        cluster = shares.indices.take(graph.source)
        is_inside = cluster == shares.indices.take(graph.target)
        return sum_by(cluster[is_inside], weights[is_inside], shares.shape[1])
    links = scipy.sparse.csr_array((np.array(weights), (graph.source, graph.target)), (graph.node_count,) * 2)
    return shares.multiply(links @ shares).T @ np.ones(graph.node_count)


def is_partition(shares: Csr) -> bool:
    """Whether each node is wholly in one cluster."""
    return bool((np.diff(shares.indptr) == 1).all() and (shares.data == 1).all())

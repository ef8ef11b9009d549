"""How good clusters are. `shares` is nodes × clusters, and a dataset's figure is its graphs' mean."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import xlogy

from lspool_cli.core.arrays import Floats, Index, divide, owners_of, reduce_runs, sum_by
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import is_two_mode, node_types
from lspool_cli.graph.sparse import Csr, one_hot, with_values
from lspool_cli.graph.sums import is_partition, sum_inside


def orient_sides(graph: Graph) -> Graph:
    """An undirected two-mode graph with every edge pointing from one side to the other; any other graph as it is."""
    if (types := node_types(graph)) is None or not is_two_mode(graph):
        return graph
    flipped = (codes(types)[graph.source] > 1) & ~graph.directed[graph.edge_graph]
    source, target = np.where(flipped, graph.target, graph.source), np.where(flipped, graph.source, graph.target)
    return replace(graph, source=source, target=target, directed=np.ones_like(graph.directed))


def bits_kept(graph: Graph, shares: Csr) -> float | None:
    """The mutual information between the clusters at the two ends of an edge that is drawn by its |weight|.

    An undirected edge is read in either direction. The nodes of a graph that are in no cluster count as one more.
    """
    total = sum_by(graph.edge_graph, np.abs(graph.weights), graph.graph_count)
    if not total.any():
        return None
    chance, is_directed = divide(np.abs(graph.weights), total[graph.edge_graph]), graph.directed[graph.edge_graph]
    left_out = one_hot(graph.node_graph, graph.graph_count, (1 - shares.sum(axis=1)).clip(0))
    left_out.eliminate_zeros()
    shares = sparse.hstack([shares, left_out], format="csr")
    flows, owner = _sum_flows(graph, shares, np.where(is_directed, chance, chance / 2)), _owners(graph, shares)
    mirrored = with_values(flows, flows.data * ~graph.directed[owner][flows.indices]).T
    joint = (flows + mirrored).tocoo()

    def entropy(chances: Floats, owners: Index) -> Floats:
        return sum_by(owners, -xlogy(chances, chances), graph.graph_count) / np.log(2)

    bits = entropy(joint.sum(axis=0), owner) + entropy(joint.sum(axis=1), owner) - entropy(joint.data, owner[joint.row])
    return float(bits[total > 0].clip(0).mean())


def _sum_flows(graph: Graph, shares: Csr, weights: Floats) -> Csr:
    """Clusters × clusters: the weight of the edges from one to the other."""
    if is_partition(shares):
        ends = shares.indices.take(graph.source), shares.indices.take(graph.target)
        return sparse.csr_array((weights, ends), (shares.shape[1],) * 2)
    links = sparse.csr_array((weights, (graph.source, graph.target)), (graph.node_count,) * 2)
    return shares.T.tocsr() @ (links @ shares)


def modularity(graph: Graph, shares: Csr) -> float | None:
    """Newman's, which for a directed graph is Leicht and Newman's. Negative edges count against it, as in Gómez et al.

    After `orient_sides`, it is Barber's for a two-mode graph.
    Q = (m⁺Q⁺ − m⁻Q⁻) / (m⁺ + m⁻), where mQ = Σ_c (weight inside c − out(c) · in(c) / m).
    """
    total = sum_by(graph.edge_graph, np.abs(graph.weights), graph.graph_count)
    if not total.any():
        return None
    weights = divide(graph.weights, total[graph.edge_graph])
    signed = _excess(graph, shares, np.maximum(weights, 0))
    if weights.min() < 0:
        signed -= _excess(graph, shares, np.maximum(-weights, 0))
    return float(signed[total > 0].mean())


def _excess(graph: Graph, shares: Csr, weights: Floats) -> Floats:
    """For each graph, the weight inside clusters beyond what chance would put there."""
    owner = _owners(graph, shares)
    inside = sum_by(owner, sum_inside(graph, shares, weights), graph.graph_count)
    leaving, entering = (shares.T @ sum_by(end, weights, graph.node_count) for end in (graph.source, graph.target))
    chance = np.where(graph.directed[owner], leaving * entering, ((leaving + entering) / 2) ** 2)
    return inside - divide(
        sum_by(owner, chance, graph.graph_count), sum_by(graph.edge_graph, weights, graph.graph_count)
    )


def _owners(graph: Graph, shares: Csr) -> Index:
    """Each cluster's graph."""
    owner = np.zeros(shares.shape[1], np.int64)
    owner[shares.indices] = graph.node_graph[owners_of(shares.indptr)]
    return owner


def largest_share(graph: Graph, shares: Csr, mass: Floats) -> float | None:
    largest, total = np.zeros(graph.graph_count), sum_by(graph.node_graph, mass, graph.graph_count)
    np.maximum.at(largest, _owners(graph, shares), shares.T @ mass)
    return float(divide(largest, total)[total > 0].mean()) if total.any() else None


def purity(labels: pl.Series, shares: Csr) -> float | None:
    """The share of labelled nodes that have their cluster's commonest label."""
    label = codes(labels)
    votes = shares.T.tocsr() @ one_hot(label, label.max(initial=0) + 1, (label > 0).astype(np.float64))
    return float(reduce_runs(np.maximum, votes.data, votes.indptr).sum() / votes.sum()) if votes.nnz else None


def agreement(labels: pl.Series, shares: Csr) -> float | None:
    """The normalised mutual information of the labels and each node's largest cluster, where it has both."""
    from sklearn.metrics import normalized_mutual_info_score

    label, cluster = codes(labels), largest_in_rows(shares)
    known = (label > 0) & (cluster >= 0)
    return float(normalized_mutual_info_score(label[known], cluster[known])) if known.any() else None

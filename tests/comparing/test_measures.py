"""The measures of `compare`, against NetworkX, scikit-learn and dense calculations."""

import networkx as nx
import numpy as np
import pytest
from helpers import json_lines, multigraphs, put, saved
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

import lspool_cli
from lspool_cli.comparing import eigenvalues as spectrum
from lspool_cli.comparing.clusters import largest_share, modularity
from lspool_cli.graph.graph import Graph
from lspool_cli.io.interop.convert import as_graph


def eigenvalues(adjacency, mass):
    return np.linalg.eigvalsh((np.diag(adjacency.sum(1)) - adjacency) / np.sqrt(np.outer(mass, mass)))[:10]


def test_measures_agree_with_dense_calculations():
    graph, random = nx.karate_club_graph(), np.random.default_rng(0)
    x, cluster = random.normal(size=(34, 2)) * (1, 50), np.arange(34) // 3
    for node, data in graph.nodes.items():
        data.update(p=x[node, 0], q=x[node, 1])
    partition = put("metis.txt", "".join(f"{node} {part}\n" for node, part in enumerate(cluster)))
    row = json_lines("compare", saved(graph), "--assignment", partition, "--method", "random")[1]

    s, adjacency, x = np.eye(12)[cluster], nx.to_numpy_array(graph), (x - x.mean(0)) / x.std(0)
    coarse, officer = s.T @ adjacency @ s, np.array([club == "Officer" for _, club in graph.nodes(data="club")])
    fine = eigenvalues(adjacency, np.ones(34))
    expected = {
        "nodes": 12,
        "edges": np.count_nonzero(np.triu(coarse, 1)),
        "coverage": 1,
        "components": 1,
        "weight_inside": np.trace(coarse) / adjacency.sum(),
        "eigenvalue_error": np.sum(abs(eigenvalues(coarse, s.sum(0))[1:] / fine[1:] - 1)) / 10,
        "feature_error": np.linalg.norm(x - s @ np.linalg.pinv(s) @ x) / np.linalg.norm(x),
        "largest_share": 3 / 34,
        "modularity": nx.community.modularity(graph, nx.utils.groups(dict(enumerate(cluster))).values()),
        "nmi": normalized_mutual_info_score(officer, cluster),
        "purity": np.maximum(s.T @ officer, s.T @ ~officer).sum() / 34,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert (row["method"], row["seconds"], row["spectral_weight_error"]) == ("metis.txt", None, None)


@pytest.mark.parametrize(("width", "tolerance"), [(2500, 1e-6), (0, 5e-3)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.grid_2d_graph(30, 30),
        lambda: nx.barabasi_albert_graph(900, 3, 1),
        lambda: nx.star_graph(600),
        lambda: nx.random_regular_graph(8, 800, 1),
        lambda: nx.lollipop_graph(100, 600),
        lambda: nx.disjoint_union(nx.path_graph(700), nx.path_graph(90)),
    ],
)
def test_sparse_eigenvalues(make, width, tolerance, monkeypatch):
    monkeypatch.setattr(spectrum, "FACTORED_WIDTH", width)
    adjacency = nx.to_scipy_sparse_array(make(), dtype=float)
    mass = 1.0 + np.arange(adjacency.shape[0]) % 3
    expected = eigenvalues(adjacency.toarray(), mass)
    assert spectrum.smallest_eigenvalues(adjacency, mass, 10) == pytest.approx(expected, rel=tolerance, abs=1e-10)


def shares_of(clusters):
    return sparse.csr_array(np.eye(max(clusters) + 1)[clusters])


@given(multigraphs(weights=(1, 2, 0.5, 7.25)), st.integers(1, 5))
def test_modularity_is_networkx_s(graph, count):
    assume(graph.number_of_edges())
    clusters = [node % count for node in graph]
    expected = nx.community.modularity(graph, nx.utils.groups(dict(enumerate(clusters))).values())
    assert modularity(as_graph(graph)[0], shares_of(clusters)) == pytest.approx(expected, abs=1e-12)


def test_a_negative_edge_inside_a_cluster_lowers_modularity():
    graph = as_graph(nx.Graph([(0, 1, {"weight": 1}), (2, 3, {"weight": 1}), (1, 2, {"weight": -2})]))[0]
    assert modularity(graph, shares_of([0, 0, 1, 1])) == pytest.approx((2 * 0.5 - 2 * -0.5) / 4)
    assert modularity(graph, shares_of([0, 1, 1, 0])) == pytest.approx((2 * -0.5 - 2 * 0) / 4)


def test_a_dataset_has_the_mean_of_its_graphs():
    dataset = Graph.join([as_graph(nx.barbell_graph(3, 0))[0], as_graph(nx.path_graph(2))[0]])
    shares = shares_of([0, 0, 0, 1, 1, 1, 2, 2])
    assert modularity(dataset, shares) == pytest.approx((6 / 7 - 0.5 + 0) / 2)
    assert largest_share(dataset, shares, np.ones(8)) == pytest.approx((0.5 + 1) / 2)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_the_detour_is_that_of_trips_through_the_centres(kind):
    graph, random = kind(nx.convert_node_labels_to_integers(nx.grid_2d_graph(7, 7))), np.random.default_rng(1)
    nx.set_edge_attributes(graph, {edge: random.uniform(1, 3) for edge in graph.edges}, "Length")
    result = lspool_cli.pool(graph, ratio=0.3)
    centre = result.lift({node: node for node in result.to_networkx()})
    real, coarse = (dict(nx.all_pairs_dijkstra_path_length(g, weight="Length")) for g in (graph, result.to_networkx()))
    starts, ends = np.random.default_rng(0).integers(49, size=(2, 200))
    routes = [
        (real[a][centre[a]] + coarse[centre[a]][centre[b]] + real[centre[b]][b]) / real[a][b]
        for a in starts
        for b in ends
        if centre[a] != centre[b]
    ]
    result.assignment_table().write_csv("a.csv")
    row, saved_row = lspool_cli.compare(graph, ratio=0.3, method="lspool-cover", assignment="a.csv").rows
    assert (row.detour, row.lost_trips, row.cost) == (pytest.approx(np.mean(routes) - 1), 0, "Length")
    assert row.detour > 0 and saved_row.detour == pytest.approx(row.detour)


def test_labels_masks_and_names_are_no_features():
    graph = nx.path_graph(8)
    for node, data in graph.nodes.items():
        data.update(label=node // 4, train_mask=node % 2 == 0, name=f"n{node}", id=node, kind="ab"[node % 2])
    clusters = put("a.csv", "".join(f"{node},{node % 2}\n" for node in range(8)))
    row = lspool_cli.compare(graph, method="random", assignment=clusters).rows[1]
    assert (row.label, row.feature_error, row.purity, row.nmi) == ("label", 0, 0.5, pytest.approx(0))
    row = lspool_cli.compare(graph, method="random", assignment=clusters, target="kind").rows[1]
    assert (row.label, row.feature_error, row.purity, row.nmi) == ("kind", None, 1, pytest.approx(1))


@settings(max_examples=25)
@given(multigraphs(most=12))
@pytest.mark.filterwarnings("error")
def test_every_measure_of_any_graph_is_in_its_range(graph):
    nx.set_edge_attributes(graph, 1.0, "length")
    for row in lspool_cli.compare(graph).rows:
        for share in (row.coverage, row.weight_inside, row.largest_share, row.lost_trips):
            assert share is None or 0 <= share <= 1 + 1e-9
        assert -1 <= (row.modularity or 0) <= 1 and (row.detour or 0) >= -1e-9

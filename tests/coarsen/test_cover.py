"""The guarantees of lspool-cover, and the quality of its built-in scorer."""

import math
from collections import Counter
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, json_lines, multigraphs, pooled, put, saved
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import lspool_cli
from lspool_cli.cluster import engine
from lspool_cli.nn import cover

BY_U = "node_features: [u]\nw1: [1]\nw2: [0]\nw: [1, 0]\n"


def check_guarantees(graph, result, ratio, separate=False):
    coarse, table = result.to_networkx(), result.assignment_table()
    assert table["node"].to_list() == [str(node) for node in graph]
    cluster = dict(zip(graph, map(int, table["cluster"]), strict=True))
    assert all(cluster[centre] == centre for centre in coarse)
    assert dict(coarse.nodes(data="pool_size")) == Counter(cluster.values())

    plain = nx.Graph(graph)
    joined = nx.Graph((a, b) for a, b in plain.edges if cluster[a] == cluster[b])
    joined.add_nodes_from(graph)
    assert nx.number_connected_components(joined) == len(coarse)
    assert nx.number_connected_components(nx.Graph(coarse)) == nx.number_connected_components(plain)

    key, between, inside = tuple if graph.is_directed() else frozenset, {}, Counter()
    for a, b, weight in graph.edges(data="weight", default=1):
        if cluster[a] == cluster[b]:
            inside[cluster[a]] += weight
        else:
            between[key((cluster[a], cluster[b]))] = between.get(key((cluster[a], cluster[b])), 0) + weight
    assert coarse.is_directed() == graph.is_directed()
    assert {key((a, b)): weight for a, b, weight in coarse.edges(data="weight")} == pytest.approx(between)
    assert dict(coarse.nodes(data="pool_internal_weight")) == pytest.approx({node: inside[node] for node in coarse})
    for data in coarse.edges.values():
        assert (
            data["spectral_weight"] == 0 if data["weight"] == 0 else 0 < data["spectral_weight"] / data["weight"] <= 1
        )

    if separate:
        assert all(graph.nodes[node]["kind"] == graph.nodes[centre]["kind"] for node, centre in cluster.items())
        plain.remove_edges_from([(a, b) for a, b in plain.edges if graph.nodes[a]["kind"] != graph.nodes[b]["kind"]])
    floors = [(piece, max(1, math.floor(ratio * len(piece)))) for piece in nx.connected_components(plain)]
    assert all(len({cluster[node] for node in piece}) >= floor for piece, floor in floors)
    assert len(coarse) == max(math.ceil(ratio * len(graph)), sum(floor for _, floor in floors))


@given(
    multigraphs(),
    st.sampled_from(["1/10", "3/10", "1/2", "9/10", "1"]),
    st.booleans(),
    st.sampled_from(["structure", "spectrum", "features", "weights", "blend"]),
)
def test_guarantees(graph, ratio, separate, scorer):
    options = {
        "features": {"features": ["u", "kind"]},
        "weights": {"weights": put("w.yaml", BY_U)},
        "blend": {"weights": "w.yaml", "preserve": "structure"},
    }.get(scorer, {"preserve": scorer})
    separate = separate and len(graph) > 0
    result = lspool_cli.pool(
        graph, method="lspool-cover", ratio=ratio, separate_by="kind" if separate else None, **options
    )
    check_guarantees(graph, result, Fraction(ratio), separate)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.barabasi_albert_graph(3000, 2, 1),
        lambda: nx.gnm_random_graph(25_000, 30_000, 1),
        lambda: nx.disjoint_union_all(
            [nx.path_graph(900), nx.star_graph(700), nx.complete_graph(30), nx.cycle_graph(500)]
        ),
    ],
)
@pytest.mark.parametrize(("spread", "ratio"), [(0, "1/5"), (15, "1/5"), (15, "1/50")])
def test_guarantees_beyond_the_exact_solver(make, spread, ratio):
    graph, random = make(), np.random.default_rng(0)
    nx.set_edge_attributes(graph, {edge: 10 ** random.uniform(-spread, spread) for edge in graph.edges}, "weight")
    check_guarantees(graph, lspool_cli.pool(graph, ratio=ratio), Fraction(ratio))


@pytest.mark.parametrize("shape", ["star", "path"])
@pytest.mark.parametrize("scores", ["rising", "falling", "tied", "built-in"])
def test_rounds_stay_logarithmic(shape, scores, monkeypatch):
    module, name = (engine, "merge_round") if scores == "built-in" else (cover, "_run_round")
    count, rounds, one_round = 100_001, [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: rounds.append(1) or one_round(*arguments))
    edges = put("g.txt", "".join(f"{0 if shape == 'star' else node - 1} {node}\n" for node in range(1, count)))
    slope = {"rising": 1, "falling": -1}.get(scores, 0)
    table = put("n.csv", "id,u\n" + "".join(f"{node},{slope * node / count}\n" for node in range(count)))
    weights = None if scores == "built-in" else put("w.yaml", BY_U)
    result = lspool_cli.pool(
        lspool_cli.read(edges, node_table=table),
        method="lspool-cover",
        weights=weights,
        nodes=10,
        preserve=None if weights else "spectrum",
    )
    assert result.graph.node_count == 10
    assert len(rounds) < 4 * math.log2(count)


def test_with_weights_the_lowest_node_joins_its_highest_neighbour():
    graph = nx.path_graph("abcd")
    nx.set_node_attributes(graph, {"a": 0.2, "b": 0.1, "c": 0.9, "d": 0.5}, "u")
    coarse = pooled(saved(graph), "-w", put("w.yaml", BY_U), "--method", "lspool-cover", "--nodes", 3)
    assert dict(coarse.nodes(data="pool_size")) == {"a": 1, "c": 2, "d": 1}
    assert coarse.nodes["c"]["pool_x0"] == pytest.approx(0.1 * math.tanh(0.1) + 0.9 * math.tanh(0.9))


def test_isolated_nodes_do_not_crush_the_path():
    (summary,) = json_lines(
        "pool", saved(nx.disjoint_union(nx.path_graph(100), nx.empty_graph(100))), "-o", "o.graphml"
    )
    assert sum(int(node) < 100 for node in nx.read_graphml("o.graphml")) == 50
    assert summary["after"]["nodes"] == 150
    assert "not 100, because each connected component" in summary["notes"][0]


def test_like_nodes_merge_first():
    graph = nx.grid_2d_graph(20, 20)
    nx.set_node_attributes(graph, {(x, y): "ab"[(x // 3 + y // 4) % 2] for x, y in graph}, "kind")

    def mixed_clusters(**options):
        result = lspool_cli.pool(graph, ratio=0.25, **options)
        is_a = np.array([kind == "a" for _, kind in graph.nodes(data="kind")], float)
        return np.sum((result.assignment.T @ is_a) * (result.assignment.T @ (1 - is_a)) > 0)

    assert mixed_clusters(features=["kind"]) == 0 < mixed_clusters()


def spectrum(graph, weight):
    mass = np.array([size for _, size in graph.nodes(data="pool_size", default=1)])
    laplacian = csgraph.laplacian(sparse.csr_array(nx.to_numpy_array(graph, weight=weight))).toarray()
    return np.linalg.eigvalsh(laplacian / np.sqrt(np.outer(mass, mass)))[1:10]


def test_the_low_spectrum_survives():
    source = SAMPLES / "town.graphml"
    fine, coarse, matched = (
        spectrum(nx.read_graphml(source), "weight"),
        pooled(source),
        pooled(source, "--method", "heavy-edge"),
    )
    summed, fitted, baseline = (
        np.mean(abs(spectrum(graph, weight) / fine - 1))
        for graph, weight in ((coarse, "weight"), (coarse, "spectral_weight"), (matched, "weight"))
    )
    assert summed < baseline / 3
    assert fitted < summed / 4
    scores = [score for _, score in coarse.nodes(data="pool_score")]
    assert max(scores) - min(scores) > 1


def test_spectral_weight_builds_on_the_incoming_one():
    lspool_cli.write(lspool_cli.pool(nx.path_graph(200)), "half.graphml")
    half, same = nx.read_graphml("half.graphml"), pooled("half.graphml", "--ratio", 1)
    assert nx.get_edge_attributes(same, "spectral_weight") == nx.get_edge_attributes(half, "spectral_weight")
    assert spectrum(pooled("half.graphml"), "spectral_weight")[:3] == pytest.approx(
        spectrum(nx.path_graph(200), None)[:3], rel=0.1
    )


@given(
    st.lists(multigraphs(12), min_size=2, max_size=4),
    st.sampled_from(["lspool-cover", "lspool"]),
    st.sampled_from([0.5, 0.2]),
)
def test_a_graph_pools_the_same_alone_and_in_a_dataset(graphs, method, ratio):
    parts = [lspool_cli.pool(graph, ratio=1).source for graph in graphs]
    together = lspool_cli.pool(lspool_cli.Graph.join(parts), method=method, ratio=ratio, levels=2).graph
    for number, part in enumerate(parts):
        alone, member = (
            lspool_cli.pool(part, method=method, ratio=ratio, levels=2).graph,
            together.subset(np.array([number])),
        )
        assert member.names.equals(alone.names)
        assert member.node_data["pool_score"].to_list() == alone.node_data["pool_score"].to_list()
        assert all(
            member.edge_columns[name].to_list() == values.to_list() for name, values in alone.edge_columns.items()
        )


def test_communities_are_the_same_alone_and_in_a_dataset():
    graphs = [nx.powerlaw_cluster_graph(size, 2, 0.4, size) for size in (40, 300, 150, 9)]
    together = lspool_cli.pool(graphs, nodes=6).assignment_table()["cluster"]
    assert together.to_list() == [
        name for graph in graphs for name in lspool_cli.pool(graph, nodes=6).assignment_table()["cluster"]
    ]


def test_a_blend_keeps_the_best_scoring_half():
    graph = nx.path_graph(40)
    nx.set_node_attributes(graph, {node: node / 40 for node in graph}, "u")
    coarse = pooled(
        saved(graph), "-w", put("w.yaml", BY_U), "--method", "lspool-cover", "--preserve", "spectrum", "--nodes", 10
    )
    assert len(coarse) == 10 and {"35", "36", "37", "38", "39"} < set(coarse) and min(map(int, coarse)) < 30
    assert sum(x for _, x in coarse.nodes(data="pool_x0")) == pytest.approx(
        sum(n / 40 * math.tanh(n / 40) for n in graph)
    )

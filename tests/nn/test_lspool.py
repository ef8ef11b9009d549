"""The published operator."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import yaml
from helpers import lspool, pooled, put, refusal, rows, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli

WEIGHTS = """
method: lspool
node_features: [u, v]
edge_features: [length]
w1: [1, -0.5]
w2: [0.2, 0.1]
w3: [-0.5]
w: [0.8, 0.5, 0.3]
"""
BY_U = "node_features: [u]\nw1: [1]\nw2: [0]\nw: [1, 0]\n"
WORKED = {  # u, v, f1, f2, f3, score
    "a": (1, 0, 1, 0.25, -0.5, 0.667909),
    "b": (0, 0.5, -0.25, 0.45, -2 / 3, -0.097622),
    "c": (2, 1, 1.5, 0.5, -0.625, 0.864422),
    "d": (0, 0, 0, 0.6, -5 / 12, 0.195233),
    "e": (0, 2, -1, 0.4, -1, -0.458439),
    "f": (-1, 0, -1, 0.4, -1.5, -0.492047),
    "g": (1.5, -1, 2, 0, 0, 0.921669),
}


def with_u(graph, values):
    nx.set_node_attributes(graph, dict(zip(graph, map(float, values), strict=True)), "u")
    return saved(graph)


def test_worked_example():
    graph = nx.Graph()
    graph.add_nodes_from((name, {"u": float(u), "v": float(v)}) for name, (u, v, *_) in WORKED.items())
    lengths = {"ab": 1.0, "bc": 2.0, "cd": 0.5, "bd": 1.0, "de": 1.0, "ef": 3.0}
    graph.add_edges_from((a, b, {"length": length}) for (a, b), length in lengths.items())
    coarse = pooled(
        saved(graph), "-w", put("w.yaml", WEIGHTS), "--ratio", 0.4, "--scores", "s.csv", "--assignment", "a.csv"
    )

    for row in rows("s.csv"):
        assert [float(row[key]) for key in ("f1", "f2", "f3", "score")] == pytest.approx(
            WORKED[row["node"]][2:], abs=1e-6
        )
    assert [(row["node"], row["rank"]) for row in rows("s.csv") if row["kept"] == "true"] == [
        ("a", "3"),
        ("c", "2"),
        ("g", "1"),
    ]
    assert list(coarse.edges(data="weight")) == [("a", "c", 1)]
    collapsed = [data[key] for data in coarse.nodes.values() for key in ("pool_x0", "pool_x1")]
    assert collapsed == pytest.approx([0.667909, -0.048811, 1.728843, 0.815611, 1.382503, -0.921669], abs=1e-6)
    assert [" ".join(list(row.values())[2:]) for row in rows("a.csv")] == [
        "a a 1.0 centre", "b a 0.5 member", "b c 0.5 member", "c c 1.0 centre",
        "d c 1.0 member", "e c 1.0 outside", "f c 1.0 outside", "g g 1.0 centre",
    ]  # fmt: skip
    assert dict(coarse.nodes(data="pool_size")) == {"a": 1.5, "c": 4.5, "g": 1}


def plain_loops(graph, w1, w2, w3, w, count):
    def elu(value):
        return value if value > 0 else math.expm1(value)

    x = {node: (data["u"], data["v"]) for node, data in graph.nodes.items()}
    around = {node: [other for other in graph[node] if other != node] for node in graph}
    raw = {}
    for i in graph:
        f1 = sum(w1[c] * x[i][c] for c in range(2))
        f2 = sum(w2[c] * max((abs(x[j][c] - x[i][c]) for j in around[i]), default=0) for c in range(2))
        f3 = w3[0] * sum(graph[i][j]["length"] for j in around[i]) / max(len(around[i]), 1)
        raw[i] = sum(weight * elu(term) for weight, term in zip(w, (f1, f2, f3), strict=True))
    kept = sorted(sorted(graph, key=lambda i: -raw[i])[:count])
    sets = {i: {i, *around[i]} for i in kept}
    collapsed = [[sum(math.tanh(raw[j]) * x[j][c] for j in sets[i]) for c in range(2)] for i in kept]
    edges = {(a, b): len(sets[a] & sets[b]) for a, b in combinations(kept, 2) if sets[a] & sets[b]}
    shares = np.zeros((len(graph), count))
    for j in graph:
        hops = nx.single_source_shortest_path_length(graph, j)
        holders = [j] if j in kept else [i for i in kept if j in sets[i]]
        for i in holders or sorted((i for i in kept if i in hops), key=hops.get)[:1]:
            shares[j, kept.index(i)] = 1 / max(len(holders), 1)
    return kept, collapsed, edges, shares


@given(st.integers(1, 25), st.integers(0, 10**6), st.sampled_from([0.05, 0.15, 0.5]))
def test_agrees_with_plain_loops(size, seed, density):
    random, graph = np.random.default_rng(seed), nx.gnp_random_graph(size, density, seed)
    graph.add_edge(0, 0)
    for data in graph.nodes.values():
        data.update(u=random.normal(), v=random.normal())
    for data in graph.edges.values():
        data.update(length=random.random())
    vectors = {key: random.normal(size=length).tolist() for key, length in (("w1", 2), ("w2", 2), ("w3", 1), ("w", 3))}
    result = lspool_cli.pool(graph, weights=put("w.yaml", yaml.dump(yaml.safe_load(WEIGHTS) | vectors)), ratio=0.3)

    kept, collapsed, edges, shares = plain_loops(graph, **vectors, count=-(-3 * size // 10))
    coarse = result.to_networkx()
    assert list(coarse) == kept
    assert np.allclose([[data["pool_x0"], data["pool_x1"]] for data in coarse.nodes.values()], collapsed)
    assert {(a, b): weight for a, b, weight in coarse.edges(data="weight")} == edges
    assert np.allclose(result.assignment.toarray(), shares)


def test_ends_of_a_path_are_linked():
    coarse = pooled(with_u(nx.path_graph("abc"), [2, 0, 1]), "-w", put("w.yaml", BY_U), "--nodes", 2)
    assert list(coarse.edges(data="weight")) == [("a", "c", 1)]


def test_triangle_shares_three_nodes():
    coarse = pooled(
        with_u(nx.cycle_graph("abc"), [2, 1, 0]), "-w", put("w.yaml", BY_U), "--nodes", 2, "--assignment", "a.csv"
    )
    assert list(coarse.edges(data="weight")) == [("a", "b", 3)]
    assert [(row["cluster"], row["share"]) for row in rows("a.csv") if row["node"] == "c"] == [
        ("a", "0.5"),
        ("b", "0.5"),
    ]


def test_ranks_survive_saturation_and_ties_go_to_the_earlier_node():
    assert list(pooled(with_u(nx.path_graph("abcd"), [50, 60, 60, 70]), "-w", put("w.yaml", BY_U))) == ["b", "d"]


def test_component_without_a_kept_node_lifts_to_missing():
    source = with_u(nx.Graph(["ab", "cd"]), [3, 2, 1, 0])
    lspool("pool", source, "-w", put("w.yaml", BY_U), "--nodes", 1, "--assignment", "a.csv")
    assert [(row["cluster"], row["role"]) for row in rows("a.csv")][2:] == [("", "outside")] * 2
    assert (
        lspool("lift", put("v.csv", "node,v\na,1.5\n"), "--assignment", "a.csv").stdout
        == "node,v\na,1.5\nb,1.5\nc,\nd,\n"
    )


def test_second_level_takes_the_overlap_as_its_edge_feature():
    weights = put("w.yaml", "node_features: [u]\nedge_features: [weight]\nw1: [1]\nw2: [0]\nw3: [0.5]\nw: [1, 0, 1]")
    lspool("pool", with_u(nx.cycle_graph("abc"), [2, 1, 0]), "-w", weights, "--levels", 2, "--scores", "s.csv")
    assert [float(row["f3"]) for row in rows("s.csv")] == [0.5, 0.5, 0.5, 1.5, 1.5]


def test_huge_star_is_refused_with_the_way_out():
    message = refusal(
        "pool", put("star.txt", "".join(f"0 {leaf}\n" for leaf in range(1, 100_001))), "--method", "lspool"
    )
    assert "star.txt" in message and "lspool-cover" in message


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (BY_U.replace("[u]", "[height]"), "height, which this graph lacks; retrain with --features structural"),
        (BY_U.replace("w1: [1]", "w1: [1, 2]"), "w1 needs 1 numbers"),
        (BY_U + "bias: 1", "unknown key bias"),
        ("w1: [1\nw2: 3", "line 2"),
    ],
)
def test_bad_weights(weights, cause):
    assert cause in refusal("pool", with_u(nx.path_graph(3), range(3)), "-w", put("w.yaml", weights))

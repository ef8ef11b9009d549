"""Arrows, shapes, the matrix view and the picture of one cluster."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from drawings import drawn_axes, partition, scene, scene_in, texts
from helpers import AWKWARD_NAMES, lspool, multigraphs, put, refusal, saved
from hypothesis import given, settings
from matplotlib.collections import PolyCollection
from scipy.spatial.distance import cdist

import lspool_cli


def placed(graph, **places):
    nx.set_node_attributes(graph, {node: {"x": float(x), "y": float(y)} for node, (x, y) in places.items()})
    return graph


def test_an_arrow_points_at_its_target_and_unequal_flows_look_unequal(monkeypatch):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("a", "b", 8), ("b", "a", 4), ("b", "c", 6), ("a", "c", 5), ("c", "a", 5)])
    axes = drawn_axes(placed(graph, a=(0, 0), b=(1, 0), c=(0.5, 1)), monkeypatch)
    points = axes.collections[0].get_offsets()
    tips = [
        path.vertices[0] for each in axes.collections if isinstance(each, PolyCollection) for path in each.get_paths()
    ]
    assert cdist(tips, points).argmin(axis=1).tolist() == [0, 2, 0, 2, 1]  # the lightest first; a and c are even
    assert cdist(tips, points).min(axis=1) == pytest.approx(axes.collections[0].get_sizes()[0] ** 0.5 / 2, rel=0.02)
    back, _, _, forth = axes.lines[:4]
    assert back.get_linewidth() / forth.get_linewidth() == pytest.approx(0.5, abs=0.02)
    assert forth.get_ydata()[:-1].max() < points[0, 1] < back.get_ydata()[:-1].min()


def test_an_edge_bends_around_a_node_in_its_way(monkeypatch):
    graph = nx.Graph([("a", "c")])
    graph.add_node("b")
    axes = drawn_axes(placed(graph, a=(0, 0), b=(1, 0), c=(2, 0)), monkeypatch)
    nodes, line = axes.collections[0], axes.lines[0].get_xydata()[:-1]
    assert len(line) > 8 and cdist(line, nodes.get_offsets()[2:]).min() > nodes.get_sizes()[2] ** 0.5 / 2


@pytest.fixture
def ratings():
    """Three tastes. The ten users of each rate its four films, and one film of the next taste."""
    pairs = [(u, f) for u in range(30) for f in range(12) if f % 3 == u % 3 or f == (u + 1) % 3]
    put("r.csv", "user,film\n" + "".join(f"u{user},f{film}\n" for user, film in pairs))
    put("t.csv", "film,title\n" + "".join(f"f{film},<b>Film ${film}$\n" for film in range(12)))
    return lspool_cli.read("r.csv", bipartite=True, node_table="t.csv")


def test_roles_are_drawn_as_a_matrix_with_one_side_down_and_the_other_across(ratings):
    result = lspool_cli.pool(ratings, nodes=6, preserve="roles")
    shown = scene(result)
    matrix = shown["panels"][-1]["matrix"]
    assert shown["view"] == "matrix" and (matrix["rows"]["title"], matrix["columns"]["title"]) == ("user", "film")
    assert np.diagonal(matrix["weights"]).tolist() == [40] * 3 and np.sum(matrix["weights"]) == 150
    assert all(name.startswith("u") for name in matrix["rows"]["names"])
    lspool_cli.draw(result, "p.svg")
    assert sum(text.startswith("<b>Film $") for text in texts("p.svg")) == 3 and texts("p.svg").count("40") == 3
    assert scene(result, view="map")["view"] == "map"


def test_types_have_shapes_and_a_legend(ratings, monkeypatch):
    result = lspool_cli.pool(ratings, nodes=6, preserve="roles")
    shown = scene(result)
    name_of, top = dict(shown["types"]), shown["panels"][-1]
    assert [name_of[shape] for shape in top["shapes"]] == ["user" if n[0] == "u" else "film" for n in top["names"]]
    axes = drawn_axes(result, monkeypatch, view="map")
    discs, squares = axes.collections[:2]
    assert (len(discs.get_offsets()), len(squares.get_offsets())) == (30, 12)
    assert len(squares.get_paths()[0].vertices) == 5 and {"user", "film"} <= {text.get_text() for text in axes.texts}
    mixed = scene(ratings, assignment=partition((name, "all") for name in ratings.names))
    assert dict(mixed["types"])[mixed["panels"][-1]["shapes"][0]] == "mixed"


def test_the_order_of_a_matrix_shows_its_blocks():
    block = np.random.default_rng(0).permutation(40) % 4
    chance = np.where(block[:, None] == block, 0.9, 0.03) * (1 - np.eye(40))
    graph = nx.DiGraph(np.random.default_rng(1).random((40, 40)) < chance)
    matrix = scene(graph, view="matrix")["panels"][0]["matrix"]
    assert matrix["rows"]["nodes"] == matrix["columns"]["nodes"]
    assert np.count_nonzero(np.diff(block[matrix["rows"]["nodes"]])) == 3


def test_a_chain_lies_above_the_diagonal_and_skewed_weights_get_a_log_scale():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("b", "c", 1), ("a", "b", 1000)])
    matrix = scene(graph)["panels"][0]["matrix"]
    assert matrix["rows"]["names"] == ["a", "b", "c"] and matrix["weights"] == [[0, 1000, 0], [0, 0, 1], [0, 0, 0]]
    assert matrix["isLogarithmic"] and matrix["span"] == [3, 1000]


@settings(max_examples=15)
@given(multigraphs())
@pytest.mark.filterwarnings("error")
def test_a_matrix_holds_the_whole_weight(graph):
    result = lspool_cli.pool(graph, ratio=0.5)
    lspool_cli.draw(result, "p.svg", view="matrix")
    if len(graph):
        weights = np.array(scene(result)["panels"][-1]["matrix"]["weights"])
        total = weights.sum() if graph.is_directed() else np.triu(weights).sum()
        assert total == pytest.approx(graph.size("weight"), abs=1e-6)


def test_a_matrix_too_large_to_read():
    result = lspool_cli.pool(nx.gnm_random_graph(400, 2000, seed=0), nodes=160, preserve="roles")
    assert "drew a map" in lspool_cli.draw(result, "p.html")[0] and scene_in("p.html")["view"] == "map"
    with pytest.raises(lspool_cli.LspoolError, match="160 nodes are too many to read as a matrix"):
        lspool_cli.draw(result, "q.png", view="matrix")
    assert not Path("q.png").exists()


def test_a_matrix_from_the_command_has_users_names_as_text():
    lspool("export", saved(nx.path_graph(AWKWARD_NAMES, nx.DiGraph)), "--view", "matrix", "-o", "p.svg", "-o", "p.png")
    assert all(texts("p.svg").count(name) == 2 for name in AWKWARD_NAMES) and {"From", "To"} <= set(texts("p.svg"))


@pytest.fixture
def levels():
    """Twelve people in a ring. Level 1 has clusters of three and level 2 of six, named after their first members."""
    graph = nx.cycle_graph([f"k{n}" for n in range(12)])
    nx.set_node_attributes(graph, {f"k{n}": f"Person {n}" for n in range(12)}, "name")
    lines = [f"k{n},{level},k{n - n % (3 * level)}\n" for level in (1, 2) for n in range(12)]
    put("a.csv", "node,level,cluster\n" + "".join(lines))
    return graph


def test_export_takes_one_clusters_members_and_the_edges_among_them(levels):
    export = "export", saved(levels), "--assignment", "a.csv"
    done = lspool(*export, "--cluster", "Person 6", "-o", "o.graphml", "-o", "p.html", "-o", "o.gexf")
    wanted = levels.subgraph(f"k{n}" for n in range(6, 12))
    assert nx.utils.edges_equal(nx.read_graphml("o.graphml").edges, wanted.edges) and "6 nodes, 5 edges" in done.stderr
    assert len({str(viz["color"]) for _, viz in nx.read_gexf("o.gexf").nodes(data="viz")}) == 2
    page = scene_in("p.html")
    assert page["panels"][1]["names"] == ["Person 6", "Person 9"] and page["title"].endswith(": Person 6")
    lspool(*export, "--cluster", "k3", "--level", 1, "-o", "o.graphml")
    assert list(nx.read_graphml("o.graphml")) == ["k3", "k4", "k5"]
    assert "add --level 1" in refusal(*export, "--cluster", "k3", "-o", "no.csv")


def test_draw_takes_one_cluster_of_a_result():
    result = lspool_cli.pool(nx.ring_of_cliques(4, 5), nodes=4)
    name = result.graph.names[1]
    (panel,) = scene(result, cluster=name)["panels"]
    assert {int(node) // 5 for node in panel["names"]} == {int(name) // 5} and len(panel["edges"]) == 2 * 10


@pytest.mark.parametrize(("name", "cause"), [("Nobody", "no cluster is called Nobody"), ("Twin", "its key: k0, k6")])
def test_a_name_must_pick_one_cluster(levels, name, cause):
    levels.nodes["k0"]["name"] = levels.nodes["k6"]["name"] = "Twin"
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        lspool_cli.draw(levels, "p.svg", assignment="a.csv", cluster=name)

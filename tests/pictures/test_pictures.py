"""Pictures, read back as SVG elements, pixels and the page's data. test_page.py uses the page in a browser."""

from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from drawings import drawn_axes, partition, scene, scene_in, texts
from helpers import AWKWARD_NAMES, SAMPLES, lspool, multigraphs, refusal, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from scipy.spatial.distance import cdist, pdist

import lspool_cli
from lspool_cli.core import limits
from lspool_cli.pictures import edges as lines
from lspool_cli.pictures import edges as strokes
from lspool_cli.pictures import scene as scenes
from lspool_cli.pictures import still
from lspool_cli.pictures.labels import place_labels
from lspool_cli.pictures.shapes import Nodes


def unit_square(points):
    points = np.array(points)
    return (points - points.min(axis=0)) / np.ptp(points, axis=0).max()


def street():
    graph = nx.path_graph("abcde")
    for number, (_, data) in enumerate(graph.nodes.items()):
        data.update(x=str(10 * number), y="5", name=f"Stop {number}", kind="uuvvv"[number], height=number / 2)
    return graph


@pytest.mark.parametrize(
    ("clusters", "places", "names"),
    [
        ("aaaee", [0, 1], ["Stop 0", "Stop 4"]),
        ("pppqq", [1 / 4, 7 / 8], ["p", "q"]),
        ("00011", [1 / 4, 7 / 8], ["0: Stop 1", "1: Stop 3"]),
    ],
)
def test_a_cluster_has_its_centres_place_and_name_or_else_stands_amid_its_members(clusters, places, names):
    original, coarse = scene(street(), assignment=partition(zip("abcde", clusters, strict=True)))["panels"]
    points = unit_square(original["points"] + coarse["points"])
    assert points == pytest.approx(np.array([[x, 0] for x in [0, 0.25, 0.5, 0.75, 1, *places]]), abs=1e-4)
    assert (coarse["names"], coarse["sizes"]) == (names, [3, 2])


def test_area_shows_size_and_width_shows_weight(monkeypatch):
    graph = nx.Graph([(0, 1, {"weight": 8}), (1, 2, {"weight": -4}), (2, 0, {"weight": 2})])
    nx.set_node_attributes(graph, {0: 90, 1: 40, 2: 10}, "pool_size")
    axes = drawn_axes(graph, monkeypatch)
    assert axes.collections[0].get_sizes() / axes.collections[0].get_sizes()[0] == pytest.approx([1, 4 / 9, 1 / 9])
    light, negative, heavy = axes.lines[:3]
    widths = [line.get_linewidth() / heavy.get_linewidth() for line in (light, negative)]
    assert widths == pytest.approx([0.25, 0.5], abs=0.01) and negative.get_color() != heavy.get_color()
    assert {"Size", "Weight", "negative"} <= {text.get_text() for text in axes.texts}


def test_names_do_not_overlap_and_the_largest_clusters_have_theirs(monkeypatch):
    graph = nx.random_partition_graph([40, 35, 30, *[6] * 40], 0.5, 0.02, seed=1)
    groups = {node: f"The community numbered {block}" for node, block in graph.nodes(data="block")}
    axes = drawn_axes(graph, monkeypatch, assignment=partition(groups))
    renderer = FigureCanvasAgg(axes.figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in axes.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(axes.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    shown = {" ".join(text.get_text().split()).partition(" (")[0] for text in axes.texts}
    assert {groups[0], groups[40], groups[75]} <= shown and len(shown & set(groups.values())) >= 10


def test_a_long_name_at_the_side_slides_into_the_frame_and_hides_no_neighbour():
    drawn = Nodes(np.array([12 + 100j, 60 + 110j]), np.array([10.0, 18.0]), np.zeros(2, int))
    (label,) = place_labels(["Myrcella Baratheon"], np.array([0]), drawn, 300 + 200j)
    corner, away = label.middle - label.half, label.middle - drawn[0][1]
    assert 0 <= corner.real < 12 and label.middle.imag < 90
    assert abs(away.real) > label.half.real + 18 or abs(away.imag) > label.half.imag + 18


def test_a_word_that_ends_most_names_is_left_off_the_labels():
    graph = nx.path_graph(30)
    nx.set_node_attributes(graph, {node: f"Town{node} {'Central ' * (node < 3)}Station" for node in graph}, "name")
    (panel,) = scene(graph)["panels"]
    assert panel["labels"][2:4] == ["Town2 Central", "Town3"] and panel["names"][3] == "Town3 Station"


def test_layout_keeps_neighbours_close():
    graph = nx.disjoint_union(nx.grid_2d_graph(40, 40), nx.path_graph(3))
    points = np.array(scene(graph)["panels"][0]["points"])
    lengths = [np.linalg.norm(points[a] - points[b]) for a, b in graph.subgraph(range(1600)).edges]
    assert 0.005 < min(lengths) <= max(lengths) < 0.05


def test_clusters_of_a_dense_graph_lie_apart_with_linked_ones_side_by_side():
    apart = abs(np.subtract.outer(range(12), range(12)))
    chance = np.select([apart == 0, (apart == 1) | (apart == 11)], [0.4, 0.15], 0.03)
    graph = nx.stochastic_block_model([25] * 12, chance.tolist(), seed=0)
    original, coarse = scene(graph, assignment=partition(graph.nodes(data="block")))["panels"]
    assert (cdist(original["points"], coarse["points"]).argmin(axis=1) == np.arange(300) // 25).all()
    assert pdist(coarse["points"]).min() > 2 * 5 * coarse["unit"] and pdist(original["points"]).min() > 0.005
    nearest = cdist(coarse["points"], coarse["points"]).argsort(axis=1)[:, 1]
    assert set(apart[range(12), nearest]) <= {1, 11}


def test_children_lie_apart_inside_their_parents():
    original, *levels = scene(lspool_cli.pool(nx.powerlaw_cluster_graph(1500, 4, 0.3, seed=0), nodes=6, levels=3))[
        "panels"
    ]
    for below, above in zip([original, *levels], levels, strict=False):
        points, radii, parent = np.array(below["points"]), below["unit"] * np.sqrt(below["sizes"]), below["parent"]
        reach = np.linalg.norm(points - np.array(above["points"])[parent], axis=1) + radii
        assert (reach <= 1.03 * np.array(above["rooms"])[parent]).all()
        assert (cdist(points, points) + np.eye(len(points)) >= radii[:, None] + radii).all()


def snapshot(seed, names):
    """A ring of communities, whose sizes, edges and order are the seed's. Gives each one's colour and place."""
    random, apart = np.random.default_rng(seed), abs(np.subtract.outer(range(len(names)), range(len(names))))
    chance = np.select([apart == 0, (apart == 1) | (apart == 9)], [0.4, 0.1], 0.02)
    blocks = nx.stochastic_block_model(random.integers(25, 40, len(names)).tolist(), chance.tolist(), seed=seed)
    graph = nx.Graph()
    graph.add_nodes_from(random.permutation(len(blocks)).tolist())
    graph.add_edges_from(blocks.edges)
    top = scene(graph, assignment=partition((node, names[block]) for node, block in blocks.nodes(data="block")))[
        "panels"
    ][1]
    order = [top["names"].index(name) for name in names]
    return np.array(top["colour"])[order], unit_square(top["points"])[order]


def test_a_cluster_keeps_its_colour_and_mostly_its_place_from_one_snapshot_to_the_next():
    moves = []
    for prefix in ("", "team ", "class ", "unit ", "ward "):
        names = [f"{prefix}{letter}" for letter in "abcdefghij"]
        (colours, places), (later_colours, later_places) = snapshot(0, names), snapshot(1, names)
        assert len(set(colours)) == 10 and (later_colours == colours).all()
        moves.append(np.linalg.norm(later_places - places, axis=1).mean())
    assert np.median(moves) < 0.15  # unrelated layouts differ by 0.5, as does the odd one that is mirrored
    assert (snapshot(2, names[1:])[0] == colours[1:]).sum() >= 8


def test_among_many_clusters_one_that_goes_changes_no_hue():
    graph = nx.path_graph([f"team {n}" for n in range(30)])
    parts = [graph, graph.subgraph(list(graph)[5:])]
    before, after = (scene(part, assignment=partition(zip(part, part, strict=True)))["panels"][1] for part in parts)
    hues = [dict(zip(panel["names"], np.mod(panel["colour"], 18), strict=True)) for panel in (before, after)]
    assert hues[1].items() <= hues[0].items() and len(set(before["colour"])) >= 27


@pytest.mark.filterwarnings("error")
def test_nodes_that_count_for_nothing_are_drawn():
    graph = nx.ring_of_cliques(4, 5)
    nx.set_node_attributes(graph, {node: {"people": 100 * (node >= 7), "kind": "ab"[node % 2]} for node in graph})
    result = lspool_cli.pool(graph, partition={node: node // 5 for node in graph}, node_weight="people")
    lspool_cli.draw(result, "p.svg", color_by="kind")
    original, coarse = scene(result)["panels"]
    assert coarse["sizes"] == [0, 300, 500, 500] and pdist(original["points"]).min() > 0.001


def test_a_level_that_is_too_large_is_not_laid_out(monkeypatch):
    result, counts = lspool_cli.pool(nx.grid_2d_graph(20, 20), nodes=4, levels=3), []
    lay_out = scenes.lay_out_tiers
    monkeypatch.setattr(scenes, "lay_out_tiers", lambda tiers, _: counts.append(len(tiers[0].names)) or lay_out(tiers))
    monkeypatch.setattr(limits, "PICTURE_NODES", result.graphs[1].node_count)
    assert "the original and the levels up to 1 are left out" in lspool_cli.draw(result, "p.html")[0]
    assert [panel["level"] for panel in scene_in("p.html")["panels"]] == [2, 3]
    assert "the original is left out: 400 nodes, 760 edges" in lspool_cli.draw(result, "p.svg")[0]
    assert counts == [result.graphs[1].node_count, 4] and any("left out" in text for text in texts("p.svg"))


def test_a_star_has_its_hub_in_the_middle():
    points = unit_square(scene(nx.star_graph(500))["panels"][0]["points"])
    assert points[0] == pytest.approx([0.5, 0.5], abs=0.05) and pdist(points).min() > 0.02


def test_colour_by_category_and_by_quantity():
    graph, clusters = street(), partition(zip("abcde", "aaaee", strict=True))
    del graph.nodes["e"]["kind"]
    shown = scene(graph, assignment=clusters, color_by="kind")
    name_of = dict(shown["legend"])
    assert [name_of[shown["palette"][n]] for n in shown["panels"][0]["colour"]] == [*"uuvv", "no value"]
    pies = [{name_of[shown["palette"][n]]: size for n, size in pie} for pie in shown["panels"][1]["slices"]]
    assert pies == [{"u": 2, "v": 1}, {"v": 1, "no value": 1}]
    shown = scene(graph, assignment=clusters, color_by="height")
    assert shown["span"] == [0, 2] and shown["panels"][1]["colour"] == [round(63 * 0.25), round(63 * 0.875)]
    assert (shown["palette"][0], shown["palette"][63]) == ("#440154", "#fde725")  # viridis


def test_rare_categories_share_a_colour():
    graph = nx.path_graph(400)
    nx.set_node_attributes(graph, {node: node % 40 if node < 200 else 39 for node in graph}, "department")
    names = [name for _, name in scene(graph, color_by="department")["legend"]]
    assert names == [*map(str, range(17)), "39", "22 others"]


def test_svg_and_png():
    graph = nx.path_graph(AWKWARD_NAMES)
    nx.set_node_attributes(graph, {node: f"${node[0] < 'a'}<" for node in graph}, "<kind>")
    lspool("pool", saved(graph), "-o", "p.svg", "--color-by", "<kind>")
    assert {*AWKWARD_NAMES, "<kind>", "$True<"} <= set(texts("p.svg"))
    lspool("export", SAMPLES / "town.graphml", "--color-by", "bank", "-o", "p.png")
    image = imread("p.png")[:, :, :3]
    for half, colour in zip(np.array_split(image, 2), [(0x3B, 0x75, 0xAF), (0xEF, 0x86, 0x36)], strict=True):
        assert (abs(half * 255 - colour).max(axis=2) < 2).mean() > 0.02


def test_a_result_and_its_assignment_file_give_the_same_picture():
    result = lspool_cli.pool(lspool_cli.read(SAMPLES / "les-miserables.csv"), nodes=8)
    result.assignment_table().write_csv("a.csv")
    for name in ("one.svg", "again.svg"):
        lspool_cli.draw(result, name)
    lspool_cli.draw(result.source, "file.svg", assignment="a.csv")
    assert Path("one.svg").read_bytes() == Path("again.svg").read_bytes()
    assert sorted(texts("one.svg")) == sorted(texts("file.svg"))
    own, read = scene(result)["panels"][0], scene(result.source, assignment="a.csv")["panels"][0]
    assert own["colour"] == read["colour"] and np.allclose(own["points"], read["points"], atol=1e-5)


def test_letters_that_the_font_lacks_get_a_note():
    graph = nx.path_graph(["北京", "東京"])
    assert "font lacks" in lspool_cli.draw(graph, "p.png")[0] and lspool_cli.draw(graph, "p.svg") == []


@settings(max_examples=25)
@given(multigraphs(), st.sampled_from(["lspool-cover", "lspool"]), st.sampled_from([None, "kind", "u"]))
@pytest.mark.filterwarnings("error")
def test_any_graph_is_drawn_within_the_frame(graph, method, color_by):
    result, color_by = lspool_cli.pool(graph, ratio=0.3, method=method), color_by if len(graph) else None
    lspool_cli.draw(result, "p.svg", color_by=color_by)
    for drawn in (result, result.graph):
        shown = scene(drawn, color_by=color_by)
        for panel in shown["panels"]:
            points = np.reshape(panel["points"], (-1, 2))
            assert ((points >= 0) & (points <= shown["extent"])).all()


@pytest.mark.filterwarnings("error")
def test_numbers_near_the_largest_float():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {node: {"x": (node - 1) * 1e308, "y": 0.0} for node in graph})
    points = unit_square(scene(graph, color_by="x")["panels"][0]["points"])
    assert points[:, 0] == pytest.approx([0, 0.5, 1], abs=1e-4)


def test_one_graph_of_a_dataset():
    dataset = lspool_cli.read(SAMPLES / "MOTIFS")
    assert "first of 200 graphs" in lspool_cli.draw(lspool_cli.pool(dataset), "p.html")[0]
    assert len(scene(lspool_cli.pool(dataset), graph=7)["panels"][0]["names"]) == dataset.sizes[6]
    assert "no graph is called 999" in refusal("export", SAMPLES / "MOTIFS", "--graph", 999, "-o", "p.html")


def test_a_huge_graph_gets_a_message():
    with pytest.raises(lspool_cli.LspoolError, match="too many to draw"):
        lspool_cli.draw(nx.empty_graph(250_001), "p.png")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pool", "g", "--color-by", "club", "-o", "o.graphml"], "needs a picture"),
        (["export", "g", "--color-by", "club", "-o", "o.gml"], "needs a picture"),
        (["export", "g", "--view", "matrix", "-o", "o.gexf"], "--view needs a picture"),
        (["export", "g", "--self-loops", "-o", "o.png"], "--self-loops needs a graph file"),
        (["export", "g", "--cluster", "a", "-o", "o.png"], "--cluster needs --assignment"),
        (["export", "g", "--level", 1, "-o", "o.png"], "--level needs --assignment"),
        (["export", "m.safetensors", "--directed", "-o", "o.yaml"], "does not apply to a model"),
    ],
)
def test_options_without_effect(arguments, cause):
    assert cause in refusal(*arguments, status=2)


@pytest.mark.parametrize(
    ("drawn", "path", "options", "cause"),
    [
        ("in.graphml", "p.png", {}, "expected a Graph"),
        (street(), None, {}, "expected the path"),
        (street(), "p.pdf", {}, "one of svg, png, html"),
        (street(), "p.png", {"colour_by": "kind"}, "did you mean color_by"),
        (street(), "p.png", {"color_by": "nothing"}, "not a node attribute"),
        (street(), "p.png", {"level": "first"}, "a number or last"),
        (lspool_cli.pool(street()), "p.png", {"level": 2}, "no level 2"),
        (lspool_cli.pool(street()), "p.png", {"assignment": "a.csv"}, "its own clusters"),
    ],
)
def test_bad_arguments(drawn, path, options, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        lspool_cli.draw(drawn, path, **options)
    assert not list(Path().glob("p.*"))


def test_a_hairball_does_not_turn_black():
    graph = nx.complete_graph(450)
    nx.set_node_attributes(graph, {node: {"x": np.cos(node), "y": np.sin(node)} for node in graph})
    lspool_cli.draw(graph, "p.png")
    image = imread("p.png")
    row, column = image.shape[0] // 2, image.shape[1] // 2
    assert 0.5 < image[row - 100 : row + 100, column - 100 : column + 100, :3].mean() < 0.95


def test_edges_under_solid_clusters_are_left_out_without_changing_the_picture(monkeypatch):
    random, count = np.random.default_rng(0), 12_000
    graph = nx.Graph(zip(range(count), (np.arange(count) + 40 * random.integers(1, 99, count)) % count, strict=True))
    graph.add_edges_from(combinations(range(40), 2))
    clusters = partition((node, f"c{node % 40}") for node in graph)
    monkeypatch.setattr(still, "SMALLEST_RADII", (1.5, 1.5))  # as in a larger graph, the dots overlap

    def draw_and_count(path):
        drawn = []
        monkeypatch.setattr(
            lines, "_draw_paths", lambda axes, paths, *rest: (drawn.append(len(paths)), draw(axes, paths, *rest))
        )
        lspool_cli.draw(graph, path, assignment=clusters)
        return sum(drawn)

    draw = lines._draw_paths
    fewer = draw_and_count("fewer.png")
    monkeypatch.setattr(still, "COVERING", np.inf)
    assert fewer < draw_and_count("all.png") / 4
    assert np.abs(imread("fewer.png") - imread("all.png")).mean() < 0.002


def test_thinning_the_lines_of_a_hairball_keeps_its_shade(monkeypatch):
    graph = nx.complete_graph(200)
    nx.set_node_attributes(graph, {node: {"x": np.cos(node), "y": np.sin(node)} for node in graph})
    lspool_cli.draw(graph, "thinned.png")
    monkeypatch.setattr(strokes, "MOST_LENGTH", np.inf)
    lspool_cli.draw(graph, "full.png")
    thinned, full = (1 - imread(path)[..., :3] for path in ("thinned.png", "full.png"))
    assert (thinned != full).any() and thinned.mean() == pytest.approx(full.mean(), rel=0.25)

"""The HTML picture in Chromium, used with a real pointer and keys."""

import os
import shutil
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import AWKWARD_NAMES, SAMPLES, lspool, put, rows, saved
from playwright.sync_api import sync_playwright

import lspool_cli
from lspool_cli.core import limits

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
MARKUP = ["</script><script>document.title='run'//", "<img src=x onerror=document.title='run'>", "/*SCRIPT*/"]

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)


@pytest.fixture
def opened(browser):
    """Opens p.html, which must raise no error, fetch nothing else, and run none of its data."""
    pages, faults = [], []

    def open_page(width=1300, height=700, motion="reduce", **device):
        size = {"width": width, "height": height}
        pages.append(page := browser.new_page(viewport=size, offline=True, reduced_motion=motion, **device))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type != "error" or faults.append(message.text))
        page.on(
            "request", lambda request: request.url.partition("#")[0].endswith("/p.html") or faults.append(request.url)
        )
        page.goto(Path(os.path.abspath("p.html")).as_uri())
        return page

    yield open_page
    assert not faults and all(page.title() != "run" for page in pages)
    for page in pages:
        page.close()


@pytest.fixture
def firm():
    """Draws 2 sites of 3 teams of 10 people, and gives the graph. Site A's people are mostly Portuguese."""
    graph = nx.stochastic_block_model([10] * 6, np.where(np.eye(6), 0.9, 0.1).tolist(), seed=0)
    names = {n: f"{'AB'[n // 30]}{n // 10 % 3}-{n % 10}" for n in graph}
    graph = nx.Graph(nx.relabel_nodes(graph, names).edges, name="The firm")
    nx.set_node_attributes(graph, {name: "PT" if n < 24 else "ES" for n, name in names.items()}, "country")
    lines = [f"{name},{level},{name[: 3 - level]}\n" for level in (1, 2) for name in graph]
    put("a.csv", "node,level,cluster\n" + "".join(lines))
    lspool_cli.draw(graph, "p.html", assignment="a.csv")
    return graph


def spot(page, name):
    """Where a node is drawn in the window, once the next frame is."""
    return page.evaluate(
        """async name => {
            await new Promise(requestAnimationFrame);
            const disc = [...drawn.inner, ...drawn.outer].find(disc => disc.node.name === name);
            const box = canvas.getBoundingClientRect();
            return [box.left + disc.x, box.top + disc.y];
        }""",
        name,
    )


def shown(page):
    return sorted(page.evaluate("drawn.inner.map(disc => disc.node.name)"))


def listed(page, name):
    return page.locator(f"#{name} span").all_text_contents()


def trail(page):
    return page.locator("#trail button").all_text_contents()


def pixel(page, at):
    return page.evaluate(
        """([x, y]) => {
            const box = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
        }""",
        at,
    )


def find(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def test_clicks_open_clusters_in_place_and_the_trail_leads_back(firm, opened):
    page = opened()
    assert shown(page) == ["A", "B"]
    page.mouse.click(*spot(page, "A"))
    assert shown(page) == ["A0", "A1", "A2"]
    page.mouse.click(*spot(page, "A1"))
    assert shown(page) == [f"A1-{n}" for n in range(10)]
    assert page.text_content("#caption") == f"10 nodes inside, {firm.subgraph(shown(page)).size()} links"
    page.mouse.click(*spot(page, "A1-4"))
    assert trail(page) == ["All", "A (30)", "A1 (10)", "A1-4"] and listed(page, "holders") == ["A1", "A"]
    assert page.evaluate("neighboursOf(state.pinned).length") == firm.degree("A1-4")
    page.click("#trail >> text=A (30)")
    assert shown(page) == ["A0", "A1", "A2"]
    page.keyboard.press("Backspace")
    assert shown(page) == ["A", "B"] and trail(page) == ["All"]


def test_a_pinned_cluster_says_what_sets_it_apart(firm, opened):
    page, site = opened(motion="no-preference"), [name for name in firm if name[0] == "A"]
    page.mouse.click(*spot(page, "A"))
    cut = nx.cut_size(firm, site)
    assert listed(page, "distinctive") == ["country=PT 80% (all 40%)"] and page.text_content("#links small") == str(cut)
    assert f"{1 - cut / nx.volume(firm, site):.1%} of its members' edge weight" in page.text_content("#details")
    assert listed(page, "members") == sorted(site, key=lambda name: -firm.degree(name))[:10]
    page.wait_for_function("() => state.camera.zoom === fitView().zoom")


def test_color_by_gives_counts_and_true_colours(firm, opened):
    lspool_cli.draw(firm, "p.html", assignment="a.csv", color_by="Country")
    page = opened()
    page.mouse.click(*spot(page, "A"))
    assert page.locator("#counts li").all_text_contents() == ["PT24", "ES6"]
    spanish, portuguese = (dot.evaluate("dot => dot.style.background") for dot in page.locator("#legend i").all())
    mixed = page.locator("#children li", has_text="A2").locator("i").evaluate("dot => dot.style.background")
    assert f"{spanish} 0.6turn" in mixed and portuguese in mixed
    page.click("#members + .more")
    dots = page.locator("#members i").evaluate_all("dots => dots.map(dot => dot.style.background)")
    assert dots == [portuguese if firm.nodes[name]["country"] == "PT" else spanish for name in listed(page, "members")]


def test_after_a_search_the_node_is_in_view_and_the_keys_act_on_it(firm, opened):
    page = opened()
    find(page, "b2-7")
    heading, at = page.locator("#details h2"), spot(page, "B2-7")
    assert heading.text_content() == "B2-7" and heading.bounding_box()["y"] < 100 and page.is_hidden("#found")
    zoom = page.evaluate("state.camera.zoom")
    page.keyboard.press("+")
    assert page.evaluate("state.camera.zoom") == 2 * zoom and spot(page, "B2-7") == pytest.approx(at)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowUp")
    assert spot(page, "B2-7") == pytest.approx([at[0] - 80, at[1] + 80])
    page.keyboard.press("0")
    assert spot(page, "B2-7") == pytest.approx(at) and page.input_value("#search") == "b2-7"


def test_search_is_forgiving_and_every_match_can_be_reached(opened):
    names = ["Tromsø", "Frankfurt am Main", "Łódź", "Gießen", "San", *(f"San Pedro {n}" for n in range(80))]
    lspool_cli.draw(nx.path_graph(names), "p.html")
    page = opened()
    for typed, name in zip(["Tromso", "frankfurt main", "LODZ", "giessen"], names, strict=False):
        page.fill("#search", typed)
        assert listed(page, "matches") == [name]
    page.fill("#search", "san")
    while page.is_visible("#found .more"):
        page.click("#found .more")
    assert listed(page, "matches")[0] == "San" and sorted(listed(page, "matches")) == sorted(names[4:])
    page.fill("#search", "nobody")
    assert page.text_content("#found") == "No matches"


def test_the_tooltip_follows_a_change_of_level_or_zoom(firm, opened):
    page = opened()
    page.keyboard.press("[")
    page.mouse.move(*spot(page, "B1"))
    assert page.text_content("#tip").startswith("B1 (10)Size 10,")
    page.keyboard.press("]")
    assert page.text_content("#tip").startswith("B (30)Size 30,")
    for _ in range(4):
        page.keyboard.press("+")
    assert page.is_hidden("#tip")


def test_the_wheel_zooms_and_a_drag_pans(firm, opened):
    page = opened()
    at = spot(page, "A")
    page.mouse.move(*at)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => state.camera.zoom === 2")
    assert spot(page, "A") == pytest.approx(at, abs=2)
    page.mouse.down()
    page.mouse.move(at[0] + 30, at[1] - 20, steps=2)
    page.mouse.up()
    assert spot(page, "A") == pytest.approx([at[0] + 30, at[1] - 20], abs=2) and trail(page) == ["All"]


def test_on_a_phone(firm, opened):
    page = opened(390, 780, has_touch=True, is_mobile=True)
    assert page.title() == page.text_content("h1") == "The firm"
    (x, y), touch = spot(page, "A"), page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", None)]:
        points = [{"x": x, "y": y + side * reach, "id": side + 1} for side in (-1, 1) if reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.evaluate("state.camera.zoom") == pytest.approx(3, rel=0.05) and trail(page) == ["All"]
    assert spot(page, "A") == pytest.approx([x, y], abs=3)
    page.tap("#whole")
    page.touchscreen.tap(*spot(page, "A"))
    assert trail(page) == ["All", "A (30)"] and page.evaluate("document.documentElement.scrollWidth") == 390
    assert min(button.bounding_box()["height"] for button in page.locator("button:visible").all()) >= 44
    page.tap("#release")
    assert shown(page) == ["A", "B"]
    page.mouse.move(*max(spot(page, "A"), spot(page, "B")))
    tip = page.locator("#tip").bounding_box()
    assert tip["width"] > 150 and tip["x"] + tip["width"] <= 390


def test_among_crowded_clusters_neither_names_nor_edges_mislead(opened):
    graph = nx.gnp_random_graph(500, 0.001, seed=1)
    for node, (x, y) in enumerate(np.random.default_rng(0).normal(size=(500, 2))):
        graph.add_node(node, x=x, y=y)
    put("a.csv", "node,cluster\n" + "".join(f"{node},The community numbered {node % 25}\n" for node in graph))
    lspool_cli.draw(graph, "p.html", assignment="a.csv")
    page = opened()
    discs = page.evaluate("drawn.inner.map(({ x, y, radius, node }) => [node.index, x, y, radius])")
    labels = page.evaluate("labels.map(({ x, y, width, height, node }) => [node.index, x, y, width, height])")
    assert len(discs) == 25 and len(labels) > 5
    for (_, *one, radius), (_, *other, reach) in combinations(discs, 2):
        assert np.hypot(*np.subtract(one, other)) >= radius + reach
    for (_, x, y, width, height), (_, other_x, other_y, other_width, other_height) in combinations(labels, 2):
        assert 2 * abs(x - other_x) >= width + other_width or 2 * abs(y - other_y) >= height + other_height
    for named, x, y, width, height in labels:
        for node, *middle, radius in discs:
            nearest = np.clip(middle, [x - width / 2, y - height / 2], [x + width / 2, y + height / 2])
            assert node == named or np.hypot(*(nearest - middle)) >= radius
    traces = page.evaluate(
        """drawn.traces.map(({ from, to, bend, link, crossed }) =>
            [from, to, bend, [link.a.index, link.b.index, ...crossed.map(disc => disc.node.index)]])"""
    )
    steps = np.linspace(0, 1, 200)
    for start, end, bend, touched in traces:
        curve = complex(*start) + (complex(*end) - complex(*start)) * (steps + 4j * bend * steps * (1 - steps))
        assert {node for node, x, y, radius in discs if np.abs(curve - complex(x, y)).min() < radius} <= set(touched)


def test_an_edge_bends_around_a_node_that_is_in_its_way(opened):
    graph = nx.Graph([("west", "east")])
    graph.add_nodes_from((name, {"x": x, "y": 0}) for x, name in enumerate(["west", "middle", "east"]))
    lspool_cli.draw(graph, "p.html")
    page = opened()
    x, y = spot(page, "middle")
    assert pixel(page, [x - 30, y])[3] == 0 and page.evaluate("drawn.traces[0].crossed") == []


def test_a_large_graph_is_not_drawn_at_each_notch_and_its_edges_leave_the_nodes_visible(opened):
    graph = nx.gnm_random_graph(8000, 40_000, seed=0)
    for node, (x, y) in enumerate(np.random.default_rng(0).random((8000, 2))):
        graph.add_node(node, x=x, y=y)
    lspool_cli.draw(graph, "p.html")
    page = opened()
    assert page.evaluate("() => { const before = drawn; for (const _ of 'abc') zoomBy(2); return drawn === before; }")
    page.wait_for_function("() => drawn.camera.zoom === 8")
    cover = page.evaluate(
        """() => {
            const { data } = backdrop.getContext("2d").getImageData(0, 0, backdrop.width, backdrop.height);
            const opacities = data.filter((_, place) => place % 4 === 3);
            return opacities.reduce((sum, value) => sum + value, 0) / 255 / opacities.length;
        }"""
    )
    assert 0.02 < cover < 0.25


def test_levels_that_are_too_large_are_left_out_and_the_page_says_so(firm, opened, monkeypatch):
    monkeypatch.setattr(limits, "PICTURE_NODES", 50)
    lspool_cli.draw(firm, "p.html", assignment="a.csv")
    page = opened()
    assert "the original is left out: 60 nodes" in page.text_content("#notes")
    find(page, "A2-3")
    assert trail(page) == ["All", "A (30)", "A2 (10)"] and shown(page) == ["A0", "A1", "A2"]
    assert sorted(listed(page, "members")) == [f"A2-{n}" for n in range(10)]


def test_levels_that_are_not_nested_and_nodes_in_no_cluster(opened):
    levels = {1: ["p", "p", "p", "q", "q", ""], 2: ["X", "X", "Y", "Y", "Y", ""]}
    lines = [
        f"{node},{level},{cluster}\n" for level in levels for node, cluster in zip("abcdef", levels[level], strict=True)
    ]
    lspool_cli.draw(
        nx.complete_graph("abcdef"), "p.html", assignment=put("a.csv", "node,level,cluster\n" + "".join(lines))
    )
    page = opened()
    assert "not nested" in page.text_content("#notes")
    find(page, "Y")
    assert listed(page, "members") == [*"cde"] and listed(page, "children") == ["q"]
    find(page, "f")
    assert page.text_content("#details h2") == "f" and "f" in shown(page)


def test_labels_are_many_and_the_legend_names_the_colours(opened):
    lspool_cli.draw(lspool_cli.pool(lspool_cli.read(SAMPLES / "town.graphml"), nodes=200), "p.html", color_by="bank")
    page = opened()
    assert page.evaluate("labels.length") > 20 and listed(page, "legend") == ["north", "south"]


def test_text_stays_text_on_every_level(opened):
    names = [*AWKWARD_NAMES, *MARKUP]
    graph = nx.cycle_graph(names)
    graph.name = MARKUP[0]
    nx.set_node_attributes(graph, {name: MARKUP[number % 2] for number, name in enumerate(names)}, "<b>")
    lspool("pool", saved(graph), "--levels", 2, "--assignment", "a.csv", "-o", "o.graphml")
    lspool("export", "in.graphml", "--assignment", "a.csv", "--color-by", "<b>", "-o", "p.html")
    page = opened()
    find(page, "<img")
    page.mouse.move(*spot(page, MARKUP[1]))
    assert page.text_content("#tip strong") == MARKUP[1] and page.title() == MARKUP[0]
    for level in "12":
        page.locator("#trail button").nth(3 - int(level)).click()
        cluster = dict(zip(names, (row["cluster"] for row in rows("a.csv") if row["level"] == level), strict=True))
        assert set(listed(page, "members")) == {name for name in names if cluster[name] == cluster[MARKUP[1]]}
    assert listed(page, "legend") == MARKUP[:2] and page.locator("img, b").count() == 0


@pytest.mark.parametrize("graph", [nx.Graph(), nx.path_graph("abc")])
def test_a_graph_alone(graph, opened):
    lspool_cli.draw(graph, "p.html")
    page = opened()
    assert sorted(listed(page, "largest")) == list(graph)
    page.locator("canvas").click()
    assert sorted(listed(page, "links")) == ["a", "c"][: len(graph)]


def test_the_matrix_and_the_map_take_turns(opened):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([(MARKUP[0], MARKUP[1], 6), (MARKUP[1], MARKUP[0], 2), (MARKUP[0], "c", 2)])
    lspool_cli.draw(graph, "p.html", view="matrix")
    page = opened()
    names = page.locator("tbody th span").all_text_contents()
    row, column = names.index(MARKUP[0]), names.index(MARKUP[1])
    page.locator("tbody tr").nth(row).locator("td").nth(column).hover()
    assert (
        page.text_content("#tip")
        == f"{MARKUP[0]} → {MARKUP[1]}weight 675% of what the row sends, 100% of what the column receives"
    )
    page.locator("tbody th button").nth(row).click()
    assert listed(page, "links") == [MARKUP[1], "c"] and listed(page, "inward") == [MARKUP[1]]
    page.click("#switch")
    assert page.is_hidden("#matrix") and page.evaluate("drawn.traces.filter(trace => trace.radii).length") == 3
    page.keyboard.press("m")
    assert page.text_content("tbody .pinned span") == MARKUP[0] and page.is_visible("#matrix")


def test_types_have_their_shapes(opened):
    graph = lspool_cli.read(put("r.csv", "user,film\nann,Up\nbob,Up\n"), bipartite=True, header=True)
    lspool_cli.draw(graph, "p.html", assignment=put("a.csv", "node,cluster\nann,u\nbob,u\nUp,f\n"))
    page = opened()
    assert listed(page, "types") == ["user", "film"]
    for name, is_square in (("u", False), ("f", True)):
        radius = page.evaluate("name => drawn.inner.find(disc => disc.node.name === name).radius", name)
        x, y = spot(page, name)
        assert (pixel(page, [x + 0.8 * radius, y - 0.8 * radius])[3] == 255) == is_square

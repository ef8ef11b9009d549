"""The HTML picture in Chromium, used with a real pointer and keys."""

import os
import shutil
from itertools import combinations
from pathlib import Path

import networkx as nx
import pytest
from helpers import AWKWARD_NAMES, SAMPLES, lspool, rows, saved
from playwright.sync_api import sync_playwright

import lspool_cli

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
MARKUP = ["</script><script>document.title='run'</script>", "<img src=x onerror=document.title='run'>", "/*SCRIPT*/"]

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)


@pytest.fixture
def opened(browser):
    """Opens p.html, which must raise no error, fetch nothing else, and run none of its data."""
    page, faults = browser.new_page(viewport={"width": 1300, "height": 700}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type != "error" or faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("/p.html") or faults.append(request.url))
    yield lambda: page.goto(Path(os.path.abspath("p.html")).as_uri()) and page
    assert (faults, page.title()) == ([], "lspool")
    page.close()


@pytest.fixture
def novel():
    """Draws Les Misérables, and gives the graph and each character's cluster."""
    graph = nx.relabel_nodes(nx.les_miserables_graph(), {"Eponine": "Éponine"})
    result = lspool_cli.pool(graph, nodes=8)
    lspool_cli.draw(result, "p.html")
    return graph, dict(result.assignment_table().select("node", "cluster").iter_rows())


def spot(page, side, name):
    """Where a node of the left or right panel is in the window."""
    return page.evaluate(
        """([side, name]) => {
            const view = views[side], panel = panelOf(view), box = view.canvas.getBoundingClientRect();
            const [x, y] = place(view, panel.points[panel.names.indexOf(name)]);
            return [box.left + x, box.top + y];
        }""",
        [side, name],
    )


def listed(page, name):
    return page.locator(f"#{name} span").all_text_contents()


def opacity(page, at):
    """Of the original's panel, at a place in the window."""
    return page.evaluate(
        """([x, y]) => {
            const { canvas } = views[0], box = canvas.getBoundingClientRect();
            return canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data[3];
        }""",
        at,
    )


def test_a_click_pins_a_cluster_and_lists_its_top_members(novel, opened):
    (graph, cluster), page = novel, opened()
    members = sorted((n for n in graph if cluster[n] == cluster["Valjean"]), key=lambda n: -graph.degree(n, "weight"))
    page.mouse.click(*spot(page, 1, cluster["Valjean"]))
    page.mouse.move(*spot(page, 0, "Napoleon"))
    assert page.text_content("#tip") == f"Napoleon (in {cluster['Napoleon']})"
    assert page.text_content("#details h2") == cluster["Valjean"] and listed(page, "members") == members[:15]
    assert f"Size {len(members)}," in page.text_content("#details p")
    other = listed(page, "links")[0]
    cut = nx.cut_size(graph, members, [node for node in graph if cluster[node] == other], "weight")
    assert page.text_content("#links small") == str(cut)
    page.mouse.move(0, 0)
    stranger = spot(page, 0, "Napoleon")
    assert opacity(page, spot(page, 0, members[0])) == 255 > 2 * opacity(page, stranger)
    page.keyboard.press("Escape")
    assert not listed(page, "members") and opacity(page, stranger) == 255


def test_search_finds_a_node_that_is_out_of_sight(novel, opened):
    (_, cluster), page = novel, opened()
    for _ in range(5):
        page.click("#closer")
    page.fill("#search", "thenardier")
    assert listed(page, "matches") == ["Thenardier", "MmeThenardier"]
    page.fill("#search", "EPON")
    page.keyboard.press("Enter")
    assert page.text_content("#details h2") == cluster["Éponine"]
    box = page.locator("canvas").first.bounding_box()
    assert spot(page, 0, "Éponine") == pytest.approx([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2], abs=1)
    page.fill("#search", "nobody")
    assert page.text_content("#found") == "No matches"


def test_zoom_and_pan_move_both_panels(novel, opened):
    (_, cluster), page = novel, opened()
    fixed, other, coarse = spot(page, 0, "Valjean"), spot(page, 0, "Marius"), spot(page, 1, cluster["Marius"])
    page.mouse.move(*fixed)
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => state.camera.zoom > 1")
    assert spot(page, 0, "Valjean") == pytest.approx(fixed, abs=2)
    assert spot(page, 0, "Marius") == pytest.approx([2 * b - a for a, b in zip(fixed, other, strict=True)], abs=2)
    page.click("#whole")
    page.mouse.move(200, 200)
    page.mouse.down()
    page.mouse.move(230, 180, steps=2)
    page.mouse.up()
    assert spot(page, 1, cluster["Marius"]) == pytest.approx([coarse[0] + 30, coarse[1] - 20])
    assert opacity(page, [other[0] + 30, other[1] - 20]) == 255 and not listed(page, "members")


def test_labels_do_not_overlap_and_the_legend_names_the_colours(opened):
    lspool_cli.draw(lspool_cli.pool(lspool_cli.read(SAMPLES / "town.graphml"), nodes=200), "p.html", color_by="bank")
    page = opened()
    labels = page.evaluate("views[1].labels")
    assert len(labels) > 20 and listed(page, "legend") == ["north", "south"]
    for one, other in combinations(labels, 2):
        assert abs(one["x"] - other["x"]) >= (one["width"] + other["width"]) / 2 or abs(one["y"] - other["y"]) >= 12


def test_text_stays_text_on_every_level(opened):
    names = [*AWKWARD_NAMES, *MARKUP]
    graph = nx.cycle_graph(names)
    nx.set_node_attributes(graph, {name: MARKUP[number % 2] for number, name in enumerate(names)}, "<b>")
    lspool("pool", saved(graph), "--levels", 2, "--assignment", "a.csv", "-o", "o.graphml")
    lspool("export", "in.graphml", "--assignment", "a.csv", "--color-by", "<b>", "-o", "p.html")
    page = opened()
    page.fill("#search", "<img")
    page.click("#matches button")
    for level in "21":
        cluster = dict(zip(names, (row["cluster"] for row in rows("a.csv") if row["level"] == level), strict=True))
        assert page.text_content("#level") == f"Level {level} of 2"
        assert set(listed(page, "members")) == {name for name in names if cluster[name] == cluster[MARKUP[1]]}
        page.keyboard.press("ArrowLeft")
    assert listed(page, "legend") == MARKUP[:2] and page.locator("img, b").count() == 0


@pytest.mark.parametrize("graph", [nx.Graph(), nx.path_graph("abc")])
def test_a_graph_alone(graph, opened):
    lspool_cli.draw(graph, "p.html")
    page = opened()
    assert page.locator("canvas").count() == 1 and sorted(listed(page, "largest")) == list(graph)
    page.locator("canvas").click()
    assert sorted(listed(page, "links")) == ["a", "c"][: len(graph)]

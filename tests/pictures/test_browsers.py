"""The page's three rules, by real taps and keys, in Chromium and Firefox, on a phone and on a desktop.

Every mark means one thing; whatever pointing shows can be had by touch and by key; the address holds the place.
"""

import json
import os
import shutil

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, lspool, put
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

import lspool_cli

PHONE, SIDEWAYS, DESKTOP = (360, 640), (667, 375), (1300, 700)
CHROMIUM_FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request):
    if request.param == "chromium":
        program, server, kind, options = shutil.which("chromium"), "chromedriver", "Chrome", webdriver.ChromeOptions()
        flags = [*CHROMIUM_FLAGS.split(), "disable-component-update", "force-prefers-reduced-motion"]
        flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    else:
        program, server, kind = shutil.which("firefox-esr") or shutil.which("firefox"), "geckodriver", "Firefox"
        options, flags = webdriver.FirefoxOptions(), ["headless"]
        options.set_preference("ui.prefersReducedMotion", 1)
    if not (program and shutil.which(server)):
        pytest.skip(f"needs {request.param} and {server}")
    options.binary_location, options.enable_bidi = program, True
    for flag in flags:
        options.add_argument(f"--{flag}")
    with getattr(webdriver, kind)(options, getattr(webdriver, f"{kind}Service")(shutil.which(server))) as started:
        yield started


class Reader:
    """Someone who reads p.html: with a finger on a small screen, and with a mouse on a large one."""

    def __init__(self, driver, size):
        self.driver, self.size, self.pointer = driver, size, "mouse" if size == DESKTOP else "touch"

    def open(self, place=""):
        viewport = {"width": self.size[0], "height": self.size[1]}
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        self.driver.get(f"file://{os.path.abspath('p.html')}{place}")
        self.ask("window.faults = [], onerror = fault => faults.push(fault), null")

    def ask(self, expression):
        """The classic way to run a script cannot see the page's constants in Firefox."""
        return json.loads(self.driver.script.execute(f"() => JSON.stringify(({expression}) ?? null)")["value"])

    def wait(self, expression):
        WebDriverWait(self.driver, 20, 0.05).until(lambda _: self.ask(f"Boolean({expression})"))

    def texts(self, selector):
        return self.ask(f"[...document.querySelectorAll('{selector}')].map(each => each.textContent)")

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        return self.ask(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def spot(self, name, among="drawn.inner"):
        x, y = self.ask(f"{among}.filter(each => each.node.name === '{name}').map(({{ x, y }}) => [x, y])[0]")
        return self.box("canvas")["left"] + x, self.box("canvas")["top"] + y

    def press(self, spot, seconds=0):
        """Taps or clicks a spot, or the middle of an element."""
        if isinstance(spot, str):
            self.ask(f"document.querySelector('{spot}').scrollIntoView({{ block: 'nearest' }})")
            box = self.box(spot)
            spot = box["left"] + box["width"] / 2, box["top"] + box["height"] / 2
        actions = ActionBuilder(self.driver, PointerInput(self.pointer, self.pointer), duration=0)
        actions.pointer_action.move_to_location(*map(round, spot)).pointer_down().pause(seconds).pointer_up()
        actions.perform()

    def point(self, spot):
        if self.pointer == "touch":
            return self.press(spot, 1)
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, spot))
        return actions.perform()

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def find(self, text):
        self.type("/", text, Keys.ENTER)

    def see_tip(self):
        return self.ask("element('tip').hidden ? '' : element('tip').textContent")


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def reader(driver, request):
    yield (reader := Reader(driver, request.param))
    assert not reader.ask("window.faults")


def draw_firm(directed=False, on_map=True, **options):
    """2 sites of 3 teams of 10 people. Each cluster is named after its first member, and p0 knows everyone."""
    graph = nx.stochastic_block_model([10] * 6, np.where(np.eye(6), 0.7, 0.03).tolist(), seed=0, directed=directed)
    graph = type(graph)([(f"p{a}", f"p{b}") for a, b in [*graph.edges, *((0, n) for n in range(1, 60))]])
    for n in range(60) if on_map else ():
        graph.add_node(f"p{n}", x=n // 10 * 6 + n % 10 % 4, y=n // 10 % 2 * 9 + n % 10 // 4 * 2)
    lines = [f"p{n},{level},p{n // size * size}\n" for level, size in ((1, 10), (2, 30)) for n in range(60)]
    lspool_cli.draw(graph, "p.html", assignment=put("a.csv", "node,level,cluster\n" + "".join(lines)), **options)
    return graph


def list_labels(reader):
    return reader.ask("labels.map(label => label.lines.join(' ').replace('\\u00a0', ' '))")


def test_a_cluster_never_looks_like_a_node_and_links_are_counted_by_cluster(reader):
    draw_firm()
    reader.open()
    assert sorted(list_labels(reader)) == ["p0 +29", "p30 +29"] and "ring is a cluster" in reader.text("#key")
    whites = """(() => {
        const { x, y, radius } = drawn.inner[0], scale = devicePixelRatio;
        const { data } = backdrop.getContext("2d").getImageData(x * scale, y * scale, (radius - 1.5) * scale, 1);
        return data.filter((value, place) => place % 4 === 0 && Math.min(value, data[place + 2]) > 200).length;
    })()"""
    assert reader.ask(whites) > 0
    reader.find("p0")
    assert reader.ask(whites) == 0 and reader.texts("#trail button") == ["All", "p0 +29", "p0 +9", "p0"]
    groups = reader.texts("#links-by-cluster button")
    assert groups[0] == "p30 +2930 links" and set(groups[1:]) == {"p10 +910 links", "p20 +910 links", "p0 +99 links"}
    assert "p30 +29" in list_labels(reader) and "out of sight" in reader.text("#key")
    last, trail = reader.box("#trail button:last-child"), reader.box("#trail")
    assert trail["left"] <= last["left"] and last["right"] <= trail["right"] + 1


def test_the_key_is_true_of_the_arrows(reader):
    graph = nx.DiGraph()
    graph.add_nodes_from((node, {"x": node // 50, "y": node % 50}) for node in range(1500))
    graph.add_edges_from((node, node + step) for node in range(1440) for step in (1, 50, 51))
    lspool_cli.draw(graph, "p.html")
    reader.open()
    assert "may run either way" in reader.text("#key") and "An arrow shows" not in reader.text("#key")
    reader.type("+", "+")
    reader.wait("drawn.camera.zoom === 4")
    assert "may run either way" not in reader.text("#key") and "An arrow shows" in reader.text("#key")
    assert "Width" not in reader.text("#key") and "cluster" not in reader.text("#key")


def test_a_held_finger_and_the_tab_key_show_what_pointing_shows(reader):
    draw_firm()
    reader.open()
    reader.point(reader.spot("p30"))
    tip = reader.see_tip()
    assert tip.startswith("p30 +29A cluster") and reader.texts("#trail button") == ["All"]
    reader.open()
    for _ in range(20):
        reader.type(Keys.TAB)
        if reader.ask("document.activeElement.textContent") == "p30 +29":
            break
    assert reader.see_tip() == tip
    reader.type(Keys.ENTER)
    assert reader.texts("#trail button") == ["All", "p30 +29"] and reader.ask("document.activeElement.id") == "details"


@pytest.mark.parametrize("on_map", [True, False])
def test_zooming_in_names_the_members_and_a_name_leads_to_its_node(reader, on_map):
    draw_firm(on_map=on_map)
    reader.open()
    camera = reader.ask("(({ x, y }) => [x, y, 3])(panels[1].nodes.find(node => node.name === 'p40'))")
    reader.open(f"#at={','.join(map(str, camera))}")
    name = next(label for label in list_labels(reader) if "+" not in label)
    reader.point(reader.spot(name, "labels"))
    assert reader.see_tip().startswith(f"{name}In p")
    reader.press(reader.spot(name, "labels"))
    assert reader.text("#details h2") == name


def test_back_a_reload_a_link_and_a_finer_level_keep_the_place(reader):
    draw_firm()
    reader.open()
    reader.press(reader.spot("p30"))
    reader.press(reader.spot("p40"))
    reader.type("+")
    place = "JSON.stringify([element('trail').textContent, state.base.level, state.camera.zoom.toFixed(4)])"
    zoomed = reader.ask(place)
    assert "p30 +29p40 +9" in zoomed
    reader.press("#finer")
    reader.wait("state.base.level === 1")
    finer, address = reader.ask(place), reader.ask("location.hash")
    assert finer == zoomed.replace(",2,", ",1,")
    reader.driver.back()
    reader.wait(f"{place} === '{zoomed}'")
    reader.driver.refresh()
    assert reader.ask(place) == zoomed
    reader.driver.back()
    reader.wait("element('trail').textContent === 'Allp30 +29'")
    reader.open(address)
    assert reader.ask(place) == finer
    reader.open("#level=9&node=0,999&at=x&cell=1,99&view=table")
    assert reader.texts("#trail button") == ["All"] and reader.ask("drawn.inner.length") == 2


def test_a_cell_is_read_by_touch_and_by_key_in_the_measure_of_the_panel(reader):
    graph = draw_firm(view="matrix")
    reader.open()
    site = [f"p{n + int(reader.texts('tbody th span')[0][1:])}" for n in range(30)]
    cut, volume = nx.cut_size(graph, site), nx.volume(graph, site)
    inside = f"{100 * (1 - cut / volume):.1f}".removesuffix(".0") + "% of its members' edge weight stays inside"
    reader.press("tbody td")
    reader.wait("state.cell")
    assert inside in reader.text("#cell") and reader.box("#cell")["bottom"] <= reader.size[1]
    reader.type(Keys.ARROW_RIGHT)
    assert f"weight {cut}{100 * cut / volume:.1f}".removesuffix(".0") + "% of the row's" in reader.text("#cell")
    reader.press("tbody th button")
    reader.wait("state.pinned")
    assert inside in reader.text("#details")


@pytest.mark.parametrize("size", [PHONE, SIDEWAYS, DESKTOP])
def test_a_found_line_of_the_matrix_is_clear_of_the_headers_on_any_screen(driver, size):
    names = ["Chicago O'Hare", "Frankfurt am Main", "Frankfurt-Hahn", *(f"Town {n}" for n in range(60))]
    lspool_cli.draw(nx.cycle_graph(names), "p.html", view="matrix")
    (reader := Reader(driver, size)).open()
    matrix, corner = reader.box("#matrix"), reader.box("thead td")
    assert matrix["bottom"] - corner["bottom"] > 3 * reader.box("tbody td")["height"]
    assert reader.box("footer")["height"] < 75 and reader.ask("document.documentElement.scrollWidth") == size[0]
    searches = [("ohare", 0, 0), ("town 30", 0, 33), ("frankfurt, main", 0, 1), ("frankfurt", 2, 2)]
    for typed, steps, found in searches:
        reader.ask("element('matrix').scrollTo(2000, 2000)")
        reader.type("/", typed, *[Keys.ARROW_DOWN] * steps, Keys.ENTER)
        row, column = reader.box("tbody .pinned"), reader.box("thead .pinned")
        assert reader.text("#details h2") == names[found]
        assert corner["bottom"] - 1 <= row["top"] and row["bottom"] <= matrix["bottom"] + 1
        assert corner["right"] - 1 <= column["left"] and column["right"] <= matrix["right"] + 1


def test_the_matrix_speaks_in_the_terms_of_the_table(reader):
    ratings = [SAMPLES / "ratings.csv", "--weight-column", "rating", "--node-table", SAMPLES / "films.csv"]
    lspool("pool", *ratings, "--bipartite", "--nodes", 12, "-o", "p.html")
    reader.open()
    assert reader.texts("thead td p") == ["Cells: rating", "film →", "user ↓"] and "rating: " in reader.text("#key")
    assert "genre=horror" in reader.text("thead small")
    assert reader.ask("parseFloat(getComputedStyle(document.querySelector('tbody td')).fontSize)") >= 12
    lspool_cli.draw(lspool_cli.read(SAMPLES / "food-web.csv", directed=True), "p.html", view="matrix")
    reader.open()
    assert reader.texts("thead td p")[1:] == ["prey →", "predator ↓"]


def test_layers_stand_one_above_another_and_open(reader):
    needs = [("app.a", "app.b"), ("app.a", "lib.a"), ("app.b", "lib.b"), ("lib.a", "lib.b"), ("lib.b", "core.a")]
    needs += [("core.a", "core.b"), ("lib.a", "core.b"), ("core.b", "lib.a")]
    lspool_cli.draw(lspool_cli.pool(nx.DiGraph(needs), group_by_prefix=1, preserve="dependencies"), "p.html")
    reader.open()
    assert reader.spot("app")[1] < reader.spot("lib")[1] < reader.spot("core")[1]
    red = reader.ask("drawn.traces.filter(({ link }) => isRed(link)).map(({ link }) => [link.a.name, link.b.name])")
    assert red == [["core", "lib"]] and "runs backward" in reader.text("#key")
    reader.press(reader.spot("app"))
    assert sorted(reader.ask("drawn.inner.map(disc => disc.node.name)")) == ["app.a", "app.b"]
    assert "Layer 2" in reader.text("#details") and "runs backward" not in reader.text("#key")

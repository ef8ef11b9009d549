import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from helpers import AWKWARD_NAMES, SAMPLES, lspool, put, refusal, rows, saved
from matplotlib.image import imread

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NAMES = [*AWKWARD_NAMES, "</script><script>document.title='run'</script>", "g", "h"]
# Points at the coarse node of the first original node on each level, and records what the page then says.
USER = """<script>
const seen = [];
for (const press of ["", "finer"]) {
  if (press) document.getElementById(press).click();
  const box = views[1].canvas.getBoundingClientRect(), [x, y] = place(views[1], panels[level].cluster[0]);
  views[1].canvas.dispatchEvent(new PointerEvent("pointermove", {clientX: box.left + x, clientY: box.top + y}));
  seen.push(document.getElementById("info").textContent);
}
document.body.replaceChildren(JSON.stringify([document.title, ...seen]));
</script>"""


def panels(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(path).read_text())[1])


def test_positions_follow_the_coordinates_and_match():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {node: {"x": str(10 * node), "y": "5"} for node in graph})
    lspool("export", saved(graph), "--assignment", put("a.csv", "0,p\n1,p\n2,p\n3,q\n"), "-o", "p.html")
    original, coarse = panels("p.html")
    assert np.allclose(original["points"], [[node / 3, 0] for node in graph], atol=1e-4)
    assert np.allclose(coarse["points"], [[1 / 3, 0], [1, 0]], atol=1e-4) and coarse["radii"][0] > coarse["radii"][1]
    assert "http" not in Path("p.html").read_text()


def test_layout_keeps_neighbours_close():
    graph = nx.disjoint_union(nx.grid_2d_graph(40, 40), nx.path_graph(3))
    lspool("export", saved(graph), "-o", "p.html")
    points = np.array(panels("p.html")[0]["points"])
    lengths = [np.linalg.norm(points[a] - points[b]) for a, b in graph.subgraph(range(1600)).edges]
    assert 0.005 < min(lengths) <= max(lengths) < 0.05


def test_svg_and_png():
    lspool("pool", saved(nx.path_graph(AWKWARD_NAMES)), "-o", "p.svg")
    assert set(AWKWARD_NAMES) <= {element.text for element in ElementTree.parse("p.svg").iter()}
    lspool("pool", SAMPLES / "town.graphml", "-o", "p.png")
    for half in np.array_split(imread("p.png")[:, :, :3], 2, axis=1):
        assert 0.02 < (np.ptp(half, axis=2) > 0.3).mean() < 0.5


def test_empty_graph_and_dataset():
    lspool("pool", saved(nx.Graph()), "-o", "p.png")
    assert "first of 200 graphs" in lspool("pool", SAMPLES / "MOTIFS", "-o", "p.html").stderr
    assert "no graph is called 999" in refusal("export", SAMPLES / "MOTIFS", "--graph", 999, "-o", "p.html")


def test_a_huge_graph_gets_a_message():
    assert "too many to draw" in refusal(
        "export", put("g.txt", "".join(f"{n}\n" for n in range(250_001))), "-o", "p.png"
    )


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_page_shows_members_and_steps_through_levels(tmp_path):
    lspool("pool", saved(nx.cycle_graph(NAMES)), "--levels", 2, "--assignment", "a.csv", "-o", "o.graphml")
    lspool("export", "in.graphml", "--assignment", "a.csv", "-o", "p.html")
    put("used.html", Path("p.html").read_text() + USER)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update"
    command = [BROWSER, *flags.split(), "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [(tmp_path / "used.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    title, *seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", page, re.DOTALL)[1]))
    assert title == "lspool"
    for level, text in zip("21", seen, strict=True):
        clusters = [row["cluster"] for row in rows("a.csv") if row["level"] == level]
        assert text.endswith(
            ": " + ", ".join(n for n, cluster in zip(NAMES, clusters, strict=True) if cluster == clusters[0])
        )

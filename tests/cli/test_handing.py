"""What the next tool gets: GEXF with the picture's looks, and flows with their loops."""

from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from drawings import scene_in
from helpers import AWKWARD_NAMES, SAMPLES, lspool, multigraphs, put, refusal, saved
from hypothesis import given, settings

import lspool_cli
from lspool_cli import saving

FLOWS = "source,target,weight,mode\na,b,5,bus\nb,a,2,car\na,a,1,bus\nb,c,3,car\nc,d,7,car\nd,a,4,bus\n"
ZONES = {"a": "west", "b": "west", "c": "east", "d": "east"}


def people():
    graph = nx.ring_of_cliques(len(AWKWARD_NAMES), 4)
    nx.set_node_attributes(graph, {node: f"{AWKWARD_NAMES[node // 4]} {node}" for node in graph}, "name")
    return graph


@pytest.mark.parametrize("command", ["pool", "export"])
def test_gexf_has_the_names_places_colours_and_sizes_of_the_picture(command):
    path, outputs = saved(people()), ["-o", "o.gexf", "-o", "p.html"]
    lspool("pool", path, "--nodes", 3, "--assignment", "a.csv", *outputs)
    if command == "export":
        lspool("export", path, "--assignment", "a.csv", *outputs)
    scene = scene_in("p.html")
    panel, nodes = scene["panels"][command == "pool"], nx.read_gexf("o.gexf").nodes
    assert [label for _, label in nodes(data="label")] == panel["names"]
    assert panel["names"] == [people().nodes[int(node)]["name"] for node in nodes]
    looks = [viz for _, viz in nodes(data="viz")]
    places = np.array([[viz["position"][axis] for axis in "xy"] for viz in looks]) / 1000
    assert places + np.array(scene["extent"]) / 2 == pytest.approx(np.array(panel["points"]), abs=1e-4)
    assert [viz["size"] / 1000 for viz in looks] == pytest.approx(panel["unit"] * np.sqrt(panel["sizes"]), abs=1e-4)
    colours = ["#{r:02x}{g:02x}{b:02x}".format(**viz["color"]) for viz in looks]
    assert colours == [scene["palette"][colour] for colour in panel["colour"]] and len(set(colours)) == 3


@pytest.mark.parametrize("attributes", [[], ["name"], ["label"], ["label", "name"]])
def test_the_looks_and_labels_are_not_read_back_as_attributes(attributes):
    graph = nx.ring_of_cliques(4, 4)
    for name in attributes:
        nx.set_node_attributes(graph, {node: f"Person {node}" for node in graph}, name)
    result = lspool_cli.pool(graph, nodes=4)
    lspool_cli.write(result, "o.gexf")
    assert "<viz:position" in Path("o.gexf").read_text()
    assert pl.DataFrame(lspool_cli.read("o.gexf").node_data).equals(pl.DataFrame(result.graph.node_data))


def test_gexf_past_its_limit_has_names_but_no_layout(monkeypatch):
    monkeypatch.setattr(saving, "LAYOUT_NODES", 2)
    assert "no positions" in lspool_cli.write(lspool_cli.pool(people(), nodes=3), "o.gexf")[0]
    assert all("viz" not in data and data["label"] == data["name"] for data in nx.read_gexf("o.gexf").nodes.values())


def flows_in(path):
    return sorted(pl.read_csv(path).select("source", "target", "weight", "mode").rows())


def test_self_loops_give_an_edge_list_the_whole_total():
    put("z.csv", "node,cluster\n" + "".join(f"{node},{zone}\n" for node, zone in ZONES.items()))
    pool = "pool", put("f.csv", FLOWS), "--directed", "--partition", "z.csv"
    lspool(*pool, "--self-loops", "-o", "o.csv")
    between = [("east", "west", 4, "bus"), ("west", "east", 3, "car")]
    assert flows_in("o.csv") == [("east", "east", 7, "car"), *between, ("west", "west", 8, "bus")]
    lspool(*pool, "-o", "o.graphml")
    lspool("export", "o.graphml", "--self-loops", "-o", "o.csv")
    assert flows_in("o.csv") == [("east", "east", 7, None), *between, ("west", "west", 8, None)]
    assert "needs a pooled graph" in refusal("export", "f.csv", "--self-loops", "-o", "no.csv")


def test_each_type_of_edge_has_its_own_loop():
    result = lspool_cli.pool(lspool_cli.read(put("f.csv", FLOWS), directed=True), nodes=1, edge_type="mode")
    for written in (result, result.graph):
        assert "cannot record --edge-type mode" in lspool_cli.write(written, "o.csv", self_loops=True)[-1]
        assert [row[2:] for row in flows_in("o.csv")] == [(10, "bus"), (12, "car")]
    lspool_cli.write(result, "o.graphml", self_loops=True)
    again = lspool_cli.pool(lspool_cli.read("o.graphml"), nodes=1).graph.node_data
    assert (again["pool_internal_weight"][0], again["pool_internal_weight=bus"][0]) == (22, 10)


@pytest.mark.parametrize("suffix", ["csv", "graphml", "gexf"])
@pytest.mark.parametrize("purpose", ["structure", "distances"])
def test_pooling_loops_again_counts_their_weight_once(suffix, purpose):
    town = lspool_cli.read(SAMPLES / "town.graphml")
    lspool_cli.write(lspool_cli.pool(town, nodes=20, preserve=purpose), f"o.{suffix}", self_loops=True)
    again = lspool_cli.pool(lspool_cli.read(f"o.{suffix}"), nodes=5, preserve=purpose).graph
    assert again.weights.sum() + again.node_data["pool_internal_weight"].sum() == pytest.approx(town.weights.sum())


@settings(max_examples=25)
@given(multigraphs())
def test_loops_keep_the_total_of_any_graph(graph):
    result = lspool_cli.pool(graph, ratio=0.4, levels=2)
    for name in ("o.graphml", "o.gexf"):
        lspool_cli.write(result, name, self_loops=True)
    assert nx.read_graphml("o.graphml").size("weight") == pytest.approx(graph.size("weight"), abs=1e-6)
    assert lspool_cli.read("o.gexf").weights.sum() == pytest.approx(graph.size("weight"), abs=1e-6)

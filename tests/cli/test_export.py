"""Each export, opened with the library that its users would use; and `lift`."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pydot
import pytest
import scipy.io
import scipy.sparse
import torch
from helpers import AWKWARD_NAMES, SAMPLES, lspool, put, refusal, saved
from torch_geometric.datasets import TUDataset

import lspool_cli

NAMES = [*AWKWARD_NAMES, 'é"&']
WEIGHTS = [1.5, 2.0, 1e-9, 4.0, 5.0]


def exported(suffix, kind=nx.Graph):
    graph = kind(title="A & B")
    graph.add_nodes_from(
        (name, {"age": number, "x": number / 2, "y": 1.0, "note": name}) for number, name in enumerate(NAMES)
    )
    graph.add_edges_from(
        (a, b, {"weight": weight, "open": True}) for a, b, weight in zip(NAMES, NAMES[1:], WEIGHTS, strict=False)
    )
    lspool("export", saved(graph), "-o", f"o.{suffix}")
    return graph, f"o.{suffix}"


def node_link(path):
    return nx.node_link_graph(json.loads(Path(path).read_text()))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    ("suffix", "read"),
    [("graphml", nx.read_graphml), ("gexf", nx.read_gexf), ("gml", nx.read_gml), ("json", node_link)],
)
def test_networkx_opens(suffix, read, kind):
    graph, path = exported(suffix, kind)
    opened = read(path)
    assert type(opened) is kind and list(opened.edges(data="weight")) == list(graph.edges(data="weight"))
    assert all(data.items() <= opened.nodes[node].items() for node, data in graph.nodes.items())
    assert all(is_open for *_, is_open in opened.edges(data="open"))


ESCAPED = ['say "hi"', "R&D", "&amp;", "a\\b", "a\\", "a\\\\", 'a\\"b', "a\\N"]


def escaped(suffix):
    graph = nx.path_graph(ESCAPED)
    nx.set_node_attributes(graph, dict(zip(ESCAPED, [math.inf, -math.inf, *range(6)], strict=True)), "far")
    lspool_cli.write(graph, f"o.{suffix}")
    return f"o.{suffix}"


def test_igraph_opens_gml_and_graphml():
    assert igraph.Graph.Read_GML(exported("gml")[1]).es["weight"] == WEIGHTS
    for suffix, name in (("gml", "label"), ("graphml", "id")):
        nodes = igraph.Graph.Read(escaped(suffix)).vs
        assert nodes["far"][:2] == [math.inf, -math.inf]
        assert suffix == "graphml" or nodes[name] == ESCAPED  # igraph leaves the entities in GraphML's ids


@pytest.mark.parametrize(
    ("suffix", "read"),
    [("graphml", nx.read_graphml), ("gexf", nx.read_gexf), ("gml", nx.read_gml), ("json", node_link)],
)
def test_networkx_opens_escapes_and_infinity(suffix, read):
    opened = read(escaped(suffix))
    assert list(opened) == ESCAPED and [far for _, far in opened.nodes(data="far")][:2] == [math.inf, -math.inf]
    assert suffix in ("gml", "json") or "-Infinity" in Path(f"o.{suffix}").read_text()  # as Java spells it


def test_json_is_strict_and_suits_every_networkx():
    data = json.loads(Path(escaped("json")).read_text(), parse_constant=pytest.fail)
    assert [nx.node_link_graph(data, edges=key).size() for key in ("links", "edges")] == [7, 7]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_and_draws_the_names():
    drawn = json.loads(subprocess.run(["dot", "-Tjson", escaped("dot")], capture_output=True, check=True).stdout)
    assert [node["name"] for node in drawn["objects"]] == ESCAPED
    assert [node["_ldraw_"][-1]["text"] for node in drawn["objects"]] == ESCAPED


def test_pydot_opens_dot():
    (opened,) = pydot.graph_from_dot_file(exported("dot", nx.DiGraph)[1], encoding="utf-8")
    assert opened.get_type() == "digraph" and opened.get_edges()[0].get_source() == '"=1+1"'
    assert [float(edge.get('"weight"').strip('"')) for edge in opened.get_edges()] == WEIGHTS


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(("suffix", "read"), [("mtx", scipy.io.mmread), ("npz", scipy.sparse.load_npz)])
def test_scipy_opens(suffix, read, kind):
    graph, path = exported(suffix, kind)
    assert np.array_equal(read(path).toarray(), nx.to_numpy_array(graph))


def test_tables_and_arrays_open():
    assert pl.read_parquet(exported("parquet")[1]).row(0) == (*NAMES[:2], 1.5, True, False)
    assert np.load(exported("npz")[1])["node.note"].tolist() == NAMES
    lspool("export", SAMPLES / "karate.graphml", "-o", "k.edges")
    assert nx.read_weighted_edgelist("k.edges").size("weight") == nx.karate_club_graph().size("weight")


def test_losses_are_named():
    assert (
        "edgelist cannot hold node attributes (club)"
        in lspool("export", SAMPLES / "karate.graphml", "-o", "k.edges").stderr
    )
    assert "all the graphs are joined" in lspool("export", SAMPLES / "MOTIFS", "-o", "m.gexf").stderr
    assert nx.number_connected_components(nx.read_gexf("m.gexf")) == 200


def test_pyg_opens_pt():
    data = torch.load(exported("pt")[1], weights_only=False)
    assert data.validate() and data.is_undirected() and data.name == NAMES
    assert data.x[:, 0].tolist() == list(range(6)) and data.edge_weight[::2].tolist() == pytest.approx(WEIGHTS)


def test_pyg_opens_pooled_datasets():
    for ratio in (0.8, 0.5):  # the second run must clear PyG's cache of the first
        lspool("pool", SAMPLES / "MOTIFS", "-o", "data/SMALL", "--to", "tu", "--ratio", ratio)
        dataset = TUDataset("data", "SMALL", use_node_attr=True)
    lspool("export", "data/SMALL", "-o", "small.pt")
    sizes = np.bincount(np.loadtxt(SAMPLES / "MOTIFS/MOTIFS_graph_indicator.txt", int))[1:]
    for graphs in (dataset, torch.load("small.pt", weights_only=False)):
        assert [(data.num_nodes, int(data.y)) for data in graphs] == [(-(-n // 2), g % 2) for g, n in enumerate(sizes)]
    assert [int(data.x[:, 0].sum()) for data in dataset] == sizes.tolist()


ASSIGNMENT = """graph,level,node,cluster,share,role
1,1,007,007,1,centre
1,1,b,007,0.25,member
1,1,b,c,0.75,member
1,1,c,c,1,centre
1,2,007,c,1,member
1,2,b,c,1,member
1,2,c,c,1,centre
"""


def test_clusters_become_an_attribute():
    for level, clusters in ((1, ["007", "c", "c"]), ("last", ["c"] * 3)):
        lspool(
            "export",
            put("g.txt", "007 b\nb c\n"),
            "--assignment",
            put("a.csv", ASSIGNMENT),
            "--level",
            level,
            "-o",
            "o.graphml",
        )
        assert [cluster for _, cluster in nx.read_graphml("o.graphml").nodes(data="cluster")] == clusters


def test_lift_mixes_floats_and_picks_the_rest():
    values = "node;heat;group;tag\n007;1,0;1;cold\nc;5,0;2;hot\n"
    lifted = lspool("lift", "-", "--assignment", put("a.csv", ASSIGNMENT), "--level", 1, stdin=values).stdout
    assert lifted == "node,heat,group,tag\n007,1.0,1,cold\nb,4.0,2,hot\nc,5.0,2,hot\n"


def test_lift_on_a_dataset():
    assignment = put("a.csv", "graph,node,cluster\np,a,a\np,b,a\nq,a,a\n")
    assert (
        lspool("lift", put("v.csv", "graph,node,v\nq,a,2\np,a,1\n"), "--assignment", assignment).stdout
        == "graph,node,v\np,a,1\np,b,1\nq,a,2\n"
    )
    assert "need a graph column" in refusal("lift", put("v.csv", "node,v\na,1\n"), "--assignment", assignment)


@pytest.mark.parametrize(
    ("values", "level", "cause"),
    [
        ("node,v\n007,1\n", 2, "not a cluster at this level"),
        ("node,v\nc,1\nc,2\n", 2, "two rows"),
        ("name,v\nc,1\n", 2, "need a node column"),
        ("node,v\n", 3, "no level 3"),
    ],
)
def test_bad_values(values, level, cause):
    assert cause in refusal("lift", put("v.csv", values), "--assignment", put("a.csv", ASSIGNMENT), "--level", level)


def test_export_says_how_it_read_the_file_and_writes_each_output():
    source = put("g.csv", "source,target,weight\na,b,2\nb,c,3\n")
    (read_as,) = (line for line in lspool("pool", source).stderr.splitlines() if line.startswith("Read as: "))
    told = lspool("export", source, "-o", "g.graphml", "-o", "g.gml", "-o", "g.svg").stderr.splitlines()
    assert told[0] == read_as and "weights from weight" in read_as
    assert told[1:] == [f"Wrote g.{format}: {format}, 3 nodes, 2 edges" for format in ("graphml", "gml", "svg")]
    assert nx.read_graphml("g.graphml").size("weight") == nx.read_gml("g.gml").size("weight") == 5
    assert "<svg" in Path("g.svg").read_text()


@pytest.mark.parametrize("command", ["pool", "export"])
def test_a_page_is_named_after_the_input(command):
    lspool(command, put("data/ferries.csv", "a,b\nb,c\n"), "-o", "page.html")
    assert '"title":"ferries"' in Path("page.html").read_text()


def test_gml_keeps_keys_that_differ_from_its_own_only_in_case():
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, {0: {"Label": "first", "ID": 5}, 1: {"Label": "second", "ID": 6}})
    nx.write_graphml(graph, "g.graphml")
    lspool("export", "g.graphml", "-o", "g.gml")
    assert nx.read_gml("g.gml").nodes["0"] == {"Label": "first", "ID": 5}

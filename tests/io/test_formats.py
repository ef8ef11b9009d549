"""The formats that are not tables, written by the libraries that people use; and how a path becomes a format."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import SAMPLES, edge_rows, json_lines, lspool, put, refusal

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.graph.splits import Subset, find_subsets
from lspool_cli.io.formats import load_format
from lspool_cli.options.formats import FORMATS


def read(name, content, **options):
    return lspool_cli.read(put(name, content), **options)


def values(columns):
    return {name: column.to_list() for name, column in columns.items()}


def dense(graph):
    matrix = np.zeros((graph.node_count,) * 2)
    arcs = graph.as_arcs()
    np.add.at(matrix, (arcs.source, arcs.target), arcs.weights)
    return matrix


def sample(kind):
    graph = kind()
    graph.add_nodes_from([("San Jose", {"age": 3}), ("é&b", {"age": 4}), ("c", {"age": 5}), ("lone", {"age": 6})])
    graph.add_weighted_edges_from([("San Jose", "é&b", 1.5), ("é&b", "c", 2.0), ("c", "c", 1e-9)])
    return graph


def write_json(form, **options):
    return lambda graph, path: Path(path).write_text(json.dumps(form(graph, **options)))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.gml", nx.write_gml),
        ("g.gexf", nx.write_gexf),
        ("g.net", nx.write_pajek),
        ("g.json", write_json(nx.node_link_data, edges="links")),
        ("g.json", write_json(nx.node_link_data, edges="edges")),
        ("g.cyjs", write_json(nx.cytoscape_data)),
        ("g.gml", nx.write_graphml),
    ],
)
@pytest.mark.filterwarnings("ignore:Node attribute")
def test_what_networkx_writes(name, write, kind):
    write(sample(kind), name)
    for graph in (lspool_cli.read(name), read("unnamed", Path(name).read_bytes())):
        assert graph.names.to_list() == list(sample(kind)) and graph.directed[0] == (kind is nx.DiGraph)
        assert edge_rows(graph) == list(sample(kind).edges(data="weight"))
        assert name == "g.net" or graph.node_data["age"].to_list() == [3, 4, 5, 6]


@pytest.mark.parametrize("format", ["gml", "pajek", "graphml"])
def test_what_igraph_writes(format):
    graph = igraph.Graph([(0, 1), (1, 2), (0, 1)], directed=True, edge_attrs={"weight": [2, float("nan"), 0.5]})
    if format == "pajek":
        graph.es[1]["weight"] = 1
    graph.write("g", format)
    found = lspool_cli.read("g")
    assert np.array_equal(dense(found), [[0, 2.5, 0], [0, 0, 1], [0, 0, 0]]) and found.edge_count == 3


@pytest.mark.parametrize(
    ("name", "text", "names", "edges", "directed"),
    [
        ("x.graph", "4 2\n2\n1 3\n2\n\n", "1 2 3 4", "1-2:1 2-3:1", False),
        ("x.graph", "% hi\n4 2\n2\n% there\n1 3\n2\n", "1 2 3 4", "1-2:1 2-3:1", False),
        ("x.graph", "2 1 011\n5 2 7\n6 1 7\n", "1 2", "1-2:7", False),
        ("x.txt", "4 4\n2 4\n1 3\n2 4\n1 3\n", "1 2 3 4", "1-2:1 1-4:1 2-3:1 3-4:1", False),
        ("x.gr", "c hi\np sp 3 2\na 1 2 5\na 2 3 6\n", "1 2 3", "1-2:1 2-3:1", True),
        ("x.txt", "p edge 3 1\ne 1 2\n", "1 2 3", "1-2:1", False),
        ("x.gr", "p tw 3 1\n1 2\n", "1 2 3", "1-2:1", False),
        ("x.max", "p max 2 1\nn 1 s\nn 2 t\na 1 2 9\n", "1 2", "1-2:9", True),
        ("x.sif", "a pp b c\nlone\na pp b\na pd b\n", "a lone b c", "a-b:1 a-c:1 a-b:1", False),
        ("x.sif", "a_1\tacts on\tb\n", "a_1 b", "a_1-b:1", False),
        ("x.adjlist", "# by NetworkX\na b c\nb c\nd\n", "a b c d", "a-b:1 a-c:1 b-c:1", False),
        ("x.adjlist", "a: b\nb: a\n", "a b", "a-b:1", False),
        ("x.adjlist", "a, b, c,\nb,,\n", "a b c", "a-b:1 a-c:1", False),
        ("x.net", "*Vertices 3\n*Arcs\n1 2 2 c Blue\n*Edges\n2 3 c Red\n", "1 2 3", "1-2:2 2-3:1 3-2:1", True),
        ("x.net", '*vertices 3\n2 "b"\n1 a\n3 c\n*edgeslist\n1 2 3\n', "a b c", "a-b:1 a-c:1", False),
        ("x.net", "*Vertices 2\n*Matrix\n0 3\n3 0\n", "1 2", "1-2:3", False),
        ("x.net", "*Vertices 3 1\n*Matrix\n0 3\n", "1 2 3", "1-3:3", False),
        ("x.gml", "graph[node[id 4]node[id 5]edge[source 5 target 4 value 2]]", "4 5", "5-4:2", False),
        (
            "x.json",
            '{"nodes":[{"name":"a"},{"name":"b"}],"links":[{"source":1,"target":0,"value":3}]}',
            "a b",
            "b-a:3",
            False,
        ),
        ("x.json", '{"nodes":[{"id":1},{"id":0}],"edges":[{"from":1,"to":0}]}', "1 0", "1-0:1", False),
        ("x.json", '{"nodes":[{"id":"a"}],"links":[{"source":{"id":"a"},"target":{"id":"b"}}]}', "a b", "a-b:1", False),
        (
            "x.json",
            '{"nodes":[{"name":"a"},{"name":"b"}],"links":[{"source":"1","target":0.0}]}',
            "a b",
            "b-a:1",
            False,
        ),
        ("x.json", '[["a","b",2],["b","c"]]', "a b c", "a-b:2 b-c:1", False),
    ],
)
def test_small_files(name, text, names, edges, directed):
    graph = read(name, text)
    found = " ".join(f"{a}-{b}:{weight:g}" for a, b, weight in edge_rows(graph))
    assert (" ".join(graph.names), found, graph.directed[0]) == (names, edges, directed)


def test_attributes_that_formats_give_a_meaning():
    assert values(read("x.gr", "p sp 2 1\na 1 2 5\n").edge_data) == {"length": [5]}
    assert values(read("x.graph", "2 1 010 2\n5 6 2\n7 8 1\n").node_data) == {"weight_0": [5, 7], "weight_1": [6, 8]}
    gml = 'graph [ name "&quot;G&#233;" node [ id 1 label "a" graphics [ x 1.5 y 2 ] ] node [ id 2 label "a" ] ]'
    graph = read("x.gml", gml)
    assert values(graph.node_data) == {"label": ["a", "a"], "x": [1.5, None], "y": [2, None]}
    assert values(graph.graph_data) == {"name": ['"Gé']}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.graph", "3 2\n2\n3\n1 2\n", "not listed alike"),
        ("x.graph", "99999999999 2\n2\n", "99,999,999,999 nodes are announced"),
        ("x.graph", "2 1\n2\n3\n", "line 3: found 3, but nodes are numbered from 1 to 2"),
        ("x.graph", "0 1\n1 2\n", "--from edgelist"),
        ("x.gr", "p sp 99999999999 0\n", "past the limit"),
        ("x.gr", "p sp 3 2\na 1 2 5\n", "2 edges are announced and 1 follow"),
        ("x.net", "*Vertices 99999999999\n", "past the limit"),
        ("x.net", "a b\n", "--from edgelist"),
        ("x.sif", "a b\n", "line 1: expected a node, an interaction"),
        ("x.gml", "graph [ node [ id 1 ] node [ id 1 ] ]", "two nodes are called '1'"),
        ("x.gml", "graph [ node [ id 1 ]", "brackets do not match"),
        ("x.gml", "graph [" + " a [" * 999 + " ]" * 1000, "nesting is past the limit"),
        ("x.json", "[" * 100_000, "nesting"),
        ("x.json", '{"nodes": []}', "links"),
        ("x.json", '{"graph": {"t": "\\ud800"}, "edges": []}', "surrogate"),
        ("x.json", json.dumps([{"data": {f"a{n}": 1}} for n in range(20_000)]), "past the limit"),
        ("x.gexf", "<gexf>" + "".join(f"<p{n}:a/>" for n in range(9999)) + "</gexf>", "kinds of tag"),
        ("x.gexf", "<gexf><graph>" + '<nodes><node id="a">' * 999, "nesting is past the limit"),
        ("x.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1\n", "line 4: this entry has 2"),
        ("x.mtx", "%%MatrixMarket matrix coordinate real general\n%\n2 2 1\n1 3 1\n", "line 4: column index"),
        ("x.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5\n", "line 3: this entry is not"),
        ("x.mtx", "%%MatrixMarket matrix array real general\n9999999 9999999\n1\n", "values are announced"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files(name, text, cause):
    with pytest.raises(LspoolError, match=cause):
        read(name, text)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize("sign", [1, -1, 2])
@pytest.mark.parametrize("directed", [None, True])
def test_matrix_market_as_scipy_reads_it(form, sign, directed):
    lower = np.array([[0, 0, 0], [2.5, 0, 0], [0, -3, 0]])
    scipy.io.mmwrite("m.mtx", form(lower + sign * lower.T + np.diag([sign == 1, 0, 0])))
    assert {1: " symmetric", -1: "skew-symmetric", 2: "general"}[sign] in Path("m.mtx").read_text()
    graph = lspool_cli.read("m.mtx", directed=directed)
    assert np.array_equal(dense(graph), scipy.sparse.coo_array(scipy.io.mmread("m.mtx")).toarray())
    assert graph.directed[0] == bool(directed or sign != 1)


def test_a_rectangular_matrix_has_two_kinds_of_node():
    scipy.io.mmwrite("m.mtx", scipy.sparse.coo_array([[0, 2, 0], [1, 0, 0]]))
    assert edge_rows(lspool_cli.read("m.mtx")) == [("row:1", "column:2", 2), ("row:2", "column:1", 1)]


def test_metis_output_is_what_networkit_reads():
    networkit = pytest.importorskip("networkit")

    graph = nx.MultiDiGraph([("a", "b", {"weight": 0.25}), ("b", "a", {"weight": 0.5}), ("b", "c"), ("c", "c")])
    graph.add_node("lone")
    (note,) = lspool_cli.write(graph, "g.graph")
    assert "self-loops are left out" in note and "multiplied by 1000" in note
    opened = networkit.readGraph("g.graph", networkit.Format.METIS)
    assert (opened.numberOfNodes(), sorted(opened.iterEdgesWeights())) == (4, [(0, 1, 750), (1, 2, 1000)])
    lspool("pool", SAMPLES / "karate.edges", "-o", "k.graph")
    assert lspool_cli.read("k.graph").node_data["weight"].sum() == 34


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
def test_scipy_npz(form):
    matrix = np.array([[0, 2, 0], [0, 0, 3], [1, 0, 0]])
    scipy.sparse.save_npz("m.npz", form(matrix))
    assert np.array_equal(dense(lspool_cli.read("m.npz")), matrix)


def test_arrays_of_edges_and_pickles():
    np.savez("g.npz", edges=[[0, 1], [1, 2]], weight=[2, 3], y=[5, 6, 7, 8], x=np.eye(4)[:, :1], extra=np.array([{}]))
    graph = lspool_cli.read("g.npz")
    assert edge_rows(graph) == [("0", "1", 2), ("1", "2", 3)] and "arrays not read: extra" in graph.notes
    assert values(graph.node_data) == {"label": [5, 6, 7, 8], "x_0": [1, 0, 0, 0]}


def test_a_size_in_an_array_header_allocates_nothing():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<i8", "fortran_order": False, "shape": (10**12, 2)})
    with zipfile.ZipFile("g.npz", "w") as archive:
        archive.writestr("edges.npy", header.getvalue())
    with pytest.raises(LspoolError, match="truncated"):
        lspool_cli.read("g.npz")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_pt_files():
    import torch
    from torch_geometric.data import Batch, Data, InMemoryDataset

    data = Data(torch.tensor([[1.0], [2.0], [3.0]]), torch.tensor([[0, 1], [1, 0]]), y=torch.tensor([1]))
    for value, count in (
        (data, 1),
        (data.to_dict(), 1),
        ([data, data], 2),
        (Batch.from_data_list([data] * 2), 2),
        (None, 3),
    ):
        InMemoryDataset.save([data] * 3, "g.pt") if value is None else torch.save(value, "g.pt")
        graph = lspool_cli.read("g.pt")
        assert (graph.graph_count, graph.edge_count, graph.directed.any()) == (count, count, False)
        assert values(graph.node_data) == {"x_0": [1, 2, 3] * count} and graph.graph_data["label"].sum() == count
    for value, cause in (
        (Trap(), "only tensors"),
        ({"w": torch.ones(2)}, "expected a PyG Data"),
        (Data(edge_index=data.edge_index, num_nodes=10**12), "past the limit"),
        (Data(torch.ones(1, 1).expand(2, 10**12), data.edge_index), "past the limit"),
    ):
        torch.save(value, "g.pt")
        with pytest.raises(LspoolError, match=cause):
            lspool_cli.read("g.pt")
    assert not Path("sprung").exists()


def ogb_folder(**tables):
    for name, text in {"edge": "0,1\n0,1\n1,2\n", "train": "1\n", "valid": "0\n", "test": "", **tables}.items():
        folder = "split/scaffold" if name in ("train", "valid", "test") else "raw"
        put(f"ogb/{folder}/{name.replace('_', '-')}.csv.gz", gzip.compress(text.encode()))
    return "ogb"


def test_ogb_graphs():
    tables = {"node_feat": "1,2\n" * 5, "edge_feat": "7\n8\n9\n", "graph_label": "\n1\n"}
    graph = lspool_cli.read(ogb_folder(num_node_list="2\n3\n", num_edge_list="1\n2\n", **tables))
    assert (graph.source.tolist(), graph.target.tolist()) == ([0, 2, 3], [1, 3, 4])
    assert (list(graph.node_data), values(graph.edge_data)) == (["x_0", "x_1"], {"edge_attr_0": [7, 8, 9]})
    assert graph.graph_data["label"].to_list() == [None, 1]
    assert find_subsets(graph.graph_data).tolist() == [Subset.VAL, Subset.TRAIN]
    lspool("pool", "ogb", "--out-dir", "out")
    assert lspool_cli.read("out/ogb.graphml").graph_data["train_mask"].to_list() == [False, True]


def test_ogb_nodes():
    graph = lspool_cli.read(ogb_folder(num_node_list="3\n", num_edge_list="3\n", node_label="4\n5\n4\n"), directed=True)
    assert graph.node_data["label"].to_list() == [4, 5, 4] and graph.directed[0]
    assert find_subsets(graph.node_data).tolist() == [Subset.VAL, Subset.TRAIN, Subset.NONE]


def test_the_table_is_light_and_true():
    code = "import sys, lspool_cli.io.formats; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    for format in FORMATS.values():
        abilities = hasattr(load_format(format), "read"), hasattr(load_format(format), "write")
        assert abilities == (format.reads is not None, format.holds is not None)


def test_a_format_that_is_only_read_comes_out_as_graphml():
    lspool(
        "pool", put("in/a.sif", "a pp b\n"), put("in/b.csv", ",a,b\na,0,1\nb,1,0\n"), "--out-dir", "out", "--ratio", 1
    )
    assert list(nx.read_graphml("out/a.graphml")) == ["a", "b"] and Path("out/b.csv").read_text().startswith("source")
    assert "reads sif but does not write it" in refusal("export", "in/b.csv", "-o", "b.sif", status=2)


def test_an_option_without_effect():
    karate = SAMPLES / "karate.graphml"
    assert "--header/--no-header has no effect on graphml" in refusal("pool", karate, "--header", status=2)
    assert "without --node-table" in refusal("pool", karate, "--node-key", "id", status=2)
    assert lspool_cli.read(karate, header=True, strict=False).node_count == 34
    results = json_lines("pool", karate, put("g.txt", "x y\na b\n"), "--header")
    assert [result["before"]["nodes"] for result in results] == [34, 2]


@pytest.mark.parametrize("path", [None, 3, "", "a\0b", "x" * 9999, nx.Graph()], ids=range(6))
def test_bad_arguments(path):
    with pytest.raises(LspoolError):
        lspool_cli.read(path)
    with pytest.raises(LspoolError):
        lspool_cli.write(nx.path_graph(2), path, format="csv")
    with pytest.raises(LspoolError):
        lspool_cli.write(nx.path_graph(2), "g.csv", format=[path])


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("Grpahs", "did you mean graphs?"), ("grahps/road.txt", "graphs/roads.txt?"), ("rivers", "add --from tu")],
)
def test_a_mistyped_name_downloads_nothing(typed, advice, monkeypatch):
    monkeypatch.setattr(load_format(FORMATS["tu"]), "fetch", pytest.fail)
    put("graphs/roads.txt", "a b\n")
    with pytest.raises(LspoolError) as caught:
        lspool_cli.read(typed)
    assert "No such file" in str(caught.value) and advice in str(caught.value)


def test_link_loops_and_an_unwritable_cache(monkeypatch):
    put("graphs/g.txt", "a b\n")
    for link, target in (("Loop", "Loop"), ("graphs/up", ".."), ("graphs/self", "self")):
        os.symlink(target, link)
    assert "symbolic links" in refusal("pool", "Loop")
    assert lspool_cli.read("graphs").edge_count == 1
    monkeypatch.setenv("XDG_CACHE_HOME", put("file", ""))
    with pytest.raises(LspoolError, match=r"cannot be written .* set XDG_CACHE_HOME"):
        lspool_cli.read("PROTEINS")

"""DOT, as Graphviz reads and draws it; and JSON lists of neighbours."""

import json
import shutil
import subprocess
from collections import Counter

import networkx as nx
import pytest
from drawings import texts
from helpers import AWKWARD_NAMES, edge_rows, lspool, put, refusal, saved
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")

TOUR = r"""/* a comment */
# 1 "from the preprocessor"
STRICT DiGraph "the" + " tour" {
    rankdir = LR; early
    node [shape=box]; edge [weight=2]
    subgraph cluster_io { label="In\nout"; node [shape=oval]; csv
        subgraph inner { json [label=<<b>J&amp;S</b><br/>ON>] } }
    csv:p:n -> json -> {a; b} [color=red][style=bold]  // a chain
    csv -> json [weight=5]
    subgraph cluster_io { xml }
    a, b -> "say \"hi\"\
 twice" -> -1.5
    early [label="\N in \G", pos="1,2"]
}"""


def test_the_whole_grammar():
    graph = lspool_cli.read(put("tour.txt", TOUR))
    greeting = 'say "hi" twice'
    assert graph.names.to_list() == ["early", "csv", "json", "a", "b", "xml", greeting, "-1.5"]
    chain = [("csv", "json", 5), ("json", "a", 2), ("json", "b", 2)]
    assert edge_rows(graph) == [*chain, ("a", greeting, 2), ("b", greeting, 2), (greeting, "-1.5", 2)]
    nodes = {name: column.to_list()[:6] for name, column in graph.node_data.items()}
    assert nodes == {
        "label": ["early in the tour", None, "J&S\nON", None, None, None],
        "pos": ["1,2", None, None, None, None, None],
        "shape": [None, "oval", "oval", "box", "box", "oval"],
        "subgraph": [None, "cluster_io", "cluster_io/inner", None, None, "cluster_io"],
        "subgraph_label": [None, "In\nout", "In\nout", None, None, "In\nout"],
    }
    assert graph.edge_data["tailport"][0] == "p:n" and graph.edge_data["style"].to_list()[2:4] == ["bold", None]
    assert graph.directed[0] and graph.graph_data["rankdir"][0] == "LR"


def test_a_cycle_of_two_stays_one_and_each_graph_of_a_file_is_read():
    graph = lspool_cli.read(put("g.gv", "digraph { a -> b -> a }\ngraph { c -- d -- c }"))
    assert graph.directed.tolist() == [True, False] and graph.edge_count == 4


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("digraph {\n a -> b\n c -- d\n}", 3, "written ->"),
        ("digraph {\n a -> b\n", 2, "expected }"),
        ('digraph {\n a -> "b\n}\n', 2, "never closed"),
        ("digraph {\n\n lib-c -> b }", 3, "double quotes"),
        ("digraph {\n a -> b [color]\n}", 2, "expected ="),
        ("digraph {\n node -> b }", 2, "keyword"),
        ("digraph { a }\nError: no such package", 2, "expected graph or digraph"),
        ("digraph {\n a -> b\n b -> c [weight=much] }", 3, "not a finite number"),
        ("digraph {" + "{" * 200, 1, "nesting"),
    ],
)
def test_a_malformed_file_gets_its_line(text, line, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause) as caught:
        lspool_cli.read(put("g.dot", text))
    assert caught.value.line == line


NODES = st.sampled_from(["a", "b", '"c"', "c:n", "7", "<d>"])
LISTS = st.sampled_from(["", "[color=red]", "[color=blue; key=k]"])
STATEMENTS = st.recursive(
    st.one_of(NODES, st.sampled_from(["node [color=green]", "edge [color=pink]"])),
    lambda inner: st.one_of(
        group := st.builds(
            "{} {{ {} }}".format,
            st.sampled_from(["", "subgraph s", "subgraph t"]),
            st.lists(inner, max_size=3).map("; ".join),
        ),
        st.builds("{} {}".format, st.lists(NODES | group, min_size=2, max_size=3).map(" -> ".join), LISTS),
    ),
    max_leaves=8,
)


@needs_graphviz
@given(st.lists(STATEMENTS, max_size=5))
def test_graphviz_finds_the_same_nodes_edges_and_defaults(statements):
    path = put("g.dot", "digraph { node [color=x]; edge [color=y]; " + "; ".join(statements) + "}")
    program = 'N { print($.name, " ", $.color) } E { print($.tail.name, " ", $.head.name, " ", $.color) }'
    expected = subprocess.run(["gvpr", program, path], capture_output=True, text=True, check=True).stdout
    graph = lspool_cli.read(path)
    found = [f"{name} {colour}" for name, colour in zip(graph.names, graph.node_data.get("color", ()), strict=True)]
    edges = zip(edge_rows(graph), graph.edge_data.get("color", ()), strict=True)
    assert Counter(found + [f"{a} {b} {colour}" for (a, b, _), colour in edges]) == Counter(expected.splitlines())


@needs_graphviz
@pytest.mark.parametrize("weight", [1, 0.001, -3, 1e15])
def test_dot_draws_a_coarse_graph_whatever_its_weights_and_it_reads_back(weight):
    graph = nx.DiGraph()
    names = [r"a\N", "b&lt;", '<c> "d"', "e"]
    for name, later in zip(names, [*names[1:], names[0]], strict=True):
        graph.add_node(name, label="own", code="1.50")
        graph.add_edge(name, later, weight=weight * (1 + (name != "e")))
    lspool("pool", saved(graph), "--preserve", "dependencies", "--nodes", 4, "-o", "o.dot", "-o", "o.graphml")
    done = subprocess.run(["dot", "-Tsvg", "-O", "o.dot"], capture_output=True, text=True, check=True)
    assert not done.stderr and sorted(texts("o.dot.svg")) == sorted([*names, *"1111"])
    with open("o.dot.svg") as drawn:
        assert drawn.read().count('<path fill="none" stroke="red"') == 1
    back, expected = lspool_cli.read("o.dot"), lspool_cli.read("o.graphml")
    assert edge_rows(back) == edge_rows(expected) and back.edge_data.keys() == expected.edge_data.keys()
    assert {name: list(each) for name, each in back.node_data.items()} == {
        name: list(each) for name, each in expected.node_data.items()
    }


def test_names_come_back_as_they_were():
    lspool_cli.write(nx.path_graph(AWKWARD_NAMES), "o.dot")
    graph = lspool_cli.read("o.dot")
    assert graph.names.to_list() == list(AWKWARD_NAMES) and not graph.node_data


def test_json_that_maps_names_to_lists():
    graph = lspool_cli.read(put("deps.json", json.dumps({"app": ["lib", "os"], "lib": ["os"], "nodes": []})))
    assert graph.names.to_list() == ["app", "lib", "nodes", "os"] and graph.directed[0]
    assert edge_rows(graph) == [("app", "lib", 1), ("app", "os", 1), ("lib", "os", 1)]
    assert '"links" or "edges"' in refusal("pool", put("odd.json", '{"app": ["lib"], "version": 2}'))


def test_a_record_is_read_as_its_fields():
    graph = lspool_cli.read(put("g.dot", r'digraph { cat [shape=record label="{<p> Cat|name\l|a \| b}"]; cat -> pet }'))
    assert graph.node_data["label"][0] == "Cat\nname\na | b"


def test_labels_that_only_end_their_ids_neither_group_nor_name_alike():
    text = """digraph { "ui/index.js" [label="index.js"]; "db/index.js" [label="index.js"]; "db/x.js" [label="x.js"]
        "db/y.js" [label="y.js"]; "db/z.js" [label="z.js"]; "db/w.js" [label="w.js"]
        "ui/index.js" -> "db/index.js" -> "db/x.js" }"""
    lspool("pool", put("g.dot", text), "--group-by-prefix", 1, "-o", "o.graphml")
    assert list(nx.read_graphml("o.graphml").edges) == [("ui", "db")]
    lspool("export", "g.dot", "-o", "o.svg")
    assert {"ui/index.js", "db/index.js", "x.js"} <= set(texts("o.svg"))


def test_the_input_s_styles_neither_draw_a_coarse_graph_nor_describe_its_clusters():
    nodes = "".join(f'"{side}.{n}" [color={color}]; ' for side, color in ("ab", "xy") for n in range(20))
    nodes += "".join(f'"c.{n}" [color=z]; ' for n in range(20))
    source = put("g.dot", f'digraph {{ concentrate=true; {nodes} "a.0" -> "c.0" [style=invis] }}')
    lspool("pool", source, "--group-by-prefix", 1, "-o", "o.dot", "--clusters", "c.jsonl")
    with open("o.dot") as written, open("c.jsonl") as clusters:
        assert not {'"concentrate"', '"style"', '"color"'} & {word.partition("=")[0] for word in written.read().split()}
        assert not any(json.loads(line)["distinctive"] for line in clusters)
    assert lspool_cli.read("o.dot").edge_data["style"].to_list() == ["invis"]

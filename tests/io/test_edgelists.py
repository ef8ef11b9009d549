"""Edge lists and node tables as people save them."""

import gzip

import networkx as nx
import pytest
from helpers import edge_rows, json_lines, pooled, put, refusal

import lspool_cli
from lspool_cli import LspoolError

CLEAN = [("a", "b", 1.5), ("b", "c", 2.0)]


def read(content, name="g.txt", **options):
    return lspool_cli.read(put(name, content), **options)


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nb c 2",
        "  a   b\t1.5 \r\n\r\nb c 2\r\n",
        "a b 1.5\rb c 2\r",
        "a\t\tb\t1.5\nb\t\tc\t2\n",
        "a b 1,5\nb c 2\n",
        "a|b|1.5\nb|c|2\n",
        "\ufeffSource;Target;Weight\na;b;1,5\nb;c;2\n",
        "WEIGHT, TO, FROM\n1.5, b, a\n,,\n2, c, b\n",
        'Links of 2020,,\n\n"source","target","weight"\n"a","b","1,5"\n"b","c","2"\n',
        "My links\nsource target weight\na b 1.5\nb c 2\n",
        ",src,dst,weight\n0,a,b,1.5\n1,b,c,2\n",
        '# a "comment\n# FromNodeId\tToNodeId\tweight\na\tb\t1.5\n% another\nb\tc\t2\n',
        "# links from here to there\na b 1.5\nb c 2\n",
        "left right weight\na b 1.5\nb c 2\n",
        "sep=;\nsource;target;weight;;\na;b;1.5;;\nb;c;2;;\n",
        "a b {'weight': 1.5}\nb c {'weight': np.float64(2.0)}\n",
        "a b {'weight': 1.5, 'tag': 'x, y'}\nb c {'weight': 2}\n",
        "a b 1.5\nb a 1.5\nc b 2\nb c 2\n",
        gzip.compress(b"a b 1.5\nb c 2\n", mtime=0),
    ],
)
def test_every_spelling_gives_the_clean_graph(text):
    graph = read(text)
    assert (graph.names.to_list(), edge_rows(graph), graph.directed.tolist()) == (["a", "b", "c"], CLEAN, [False])


@pytest.mark.parametrize(
    ("text", "names", "edges"),
    [
        ("C# F#\nF# Go\n", ["C#", "F#", "Go"], 2),
        ("7 400000000\n", ["7", "400000000"], 1),
        ("007 7\n+7 8\n", ["007", "7", "+7", "8"], 2),
        ("007 7\n7 0\n", ["007", "7", "0"], 2),
        ("lonely\na b\n", ["lonely", "a", "b"], 1),
        ('"San Jose" Reno\n"Lake City"\n', ["San Jose", "Reno", "Lake City"], 1),
        ("San Jose,Reno\nReno,Lake City\n", ["San Jose", "Reno", "Lake City"], 2),
        ('"Smith, J.",b\n"two\nlines",b\n', ["Smith, J.", "b", "two\nlines"], 2),
        ("5\" disk,O'Neil\n", ['5" disk', "O'Neil"], 1),
        ("node1 node2\nnode2 node3\n", ["node1", "node2", "node3"], 2),
        ("a b\nc d\n1 2\n", ["a", "b", "c", "d", "1", "2"], 3),
        ("source a\nsource target\na target\n", ["source", "a", "target"], 3),
        ("source target 1.0\n", ["source", "target"], 1),
        ("% bip unweighted\n1 1\n1 2\n", ["a1", "b1", "b2"], 2),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", ["1", "2", "3"], 1),
        ("# lspool: undirected\n", [], 0),
    ],
)
def test_ids_are_names(text, names, edges):
    graph = read(text)
    assert (graph.names.to_list(), graph.edge_count) == (names, edges)


@pytest.mark.parametrize(
    ("text", "options", "directed", "edges"),
    [
        ("a b\nb a\nb c\n", {}, True, 3),
        ("# Directed graph\na b\nb c\n", {}, True, 2),
        ("# Undirected graph\na b\n", {}, False, 1),
        ("# Directed graph\na b\nb a\n", {}, False, 1),
        ("% asym weighted\na b 1\nb a 2\n", {}, True, 2),
        ("Source,Target,Type\na,b,Directed\n", {}, True, 1),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", {}, True, 3),
        ("source,target,year\na,b,1999\nb,a,2000\n", {}, True, 2),
        ("a b\nb a\n", {"directed": True}, True, 2),
        ("% asym\na b\n", {"directed": False}, False, 1),
        ("source target\n", {"header": False}, False, 1),
        ("x y\na b\n", {"header": True}, False, 1),
    ],
)
def test_direction_and_header(text, options, directed, edges):
    graph = read(text, **options)
    assert (graph.directed[0], graph.edge_count) == (directed, edges)


def test_weight_column():
    text = "from,to,cost,weight,zip\na,b,3,5,007\n"
    assert [edge_rows(read(text, weight_column=column))[0][2] for column in (None, "cost", 3, "none")] == [5, 3, 3, 1]
    assert {name: column[0] for name, column in read(text).edge_data.items()} == {"cost": 3, "zip": "007"}
    assert read("a b 1600000000\n", weight_column="none").edge_data["column_3"][0] == 1_600_000_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a b 1\nb c heavy\n", "g.txt, line 2: the weight 'heavy'"),
        ("a b heavy\nb c 1\n", "line 1: the weight 'heavy'"),
        ("# note\na b 1\n\nb c some\n", "line 4: the weight 'some'"),
        ('"x\ny",b,1\nb,c,inf\n', "line 3: the weight 'inf'"),
        ("a b 1600000000\nb c 1600000500\n", "; add --weight-column none or --weight-column 3"),
        ("a;b;1,234\n", "line 1: the weight '1,234' is ambiguous"),
        ("source,target\na,b\na,b,c\n", "line 3: this row has 3 cells"),
        ("Reno Vegas\nSan Jose Reno\n", "line 2: the rows are of uneven length"),
        ("1 2 3 4\n2 3 4\n3 4\n", "uneven length"),
        ("10.5;10.25;1,234\n", "ambiguous"),
        ("source,target\n,b\n", "no edge was found"),
        ('a,b\n"c,d\n', "line 2: a quote is not closed"),
        ("a b\nJosé c\n".encode("latin-1"), "line 2: the text is not utf-8; name its encoding with --encoding"),
        ("a b\n".encode("utf-16"), "--encoding"),
        (gzip.compress(b"a b\n" * 1000, mtime=0)[:-12], "truncated"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "2 entries are announced and 1 follow"),
        ("%%MatrixMarket matrix coordinate real general\n9999999999 9999999999 0\n", "past the limit"),
    ],
)
def test_bad_files_get_one_line(text, cause):
    assert cause in refusal("pool", put("g.txt", text))


def test_encoding_option():
    assert list(pooled(put("g.txt", "José Zoë\n".encode("utf-16")), "--encoding", "utf-16", "--ratio", 1)) == [
        "José",
        "Zoë",
    ]


def test_spaced_name_and_isolated_node_read_back():
    graph = nx.Graph([("San Jose", "Reno")])
    graph.add_node("Lake City")
    for name in ("o.edges", "o.csv", "o.tsv"):
        lspool_cli.write(graph, name)
        assert json_lines("pool", name)[0]["before"] == {"nodes": 3, "edges": 1, "components": 2}


@pytest.mark.parametrize(
    "table",
    [
        "id,age\n6,60.5\n4,40\n2,20\n",
        "Members;\n\nAge;ID\r\n20;2\r\n60,5;6\r\n40;4\r\n",
        "who\tage\n2\t20\n4\t40\n6\t60.5\n",
        "2 20\n6 60.5\n4 40\n",
        "id,age\n6,60.5\n4,40\n2,20\n4,40\n",
    ],
)
def test_node_table_follows_the_names(table):
    graph = read("4 2\n2 6\n", node_table=put("n.csv", table))
    assert [column.to_list() for column in graph.node_data.values()] == [[40, 20, 60.5]]


@pytest.mark.parametrize(
    "table", ["id;n;v\na;1.077;0,25\n", 'id,n,v\na,"1,077",0.25\n', "```\nid,n,v\na,\t1 077,.25\n```\n"]
)
def test_other_cells_tell_thousands_from_decimals(table):
    graph = read("a a\n", node_table=put("n.csv", table))
    assert repr([column.to_list() for column in graph.node_data.values()]) == "[[1077], [0.25]]"


def test_node_table_adds_nodes_and_leaves_gaps():
    graph = read("a b\n", node_table=put("n.csv", "id,age\na,NA\nc,3\n"))
    assert (graph.names.to_list(), graph.node_data["age"].to_list()) == (["a", "b", "c"], [None, None, 3])


@pytest.mark.parametrize(
    ("table", "cause"), [("id,v\na,1\na,2\n", "line 3: node 'a' is listed again"), ("id,v\nx,1\n", "no row")]
)
def test_bad_node_table(table, cause):
    with pytest.raises(LspoolError, match=cause):
        read("a b\n", node_table=put("n.csv", table))

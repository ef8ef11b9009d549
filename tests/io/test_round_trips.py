"""Whatever lspool writes in a format that it reads comes back the same, and no bytes break a reader."""

import contextlib
import re
import zipfile
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import AWKWARD_NAMES, put, tu_folder
from hypothesis import given, settings
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.io.interop.convert import from_networkx
from lspool_cli.options.formats import FORMATS, WRITTEN

TRICKY = [
    *AWKWARD_NAMES,
    "source",
    "target",
    "#a",
    "%",
    "007",
    "7",
    "NA",
    "a b",
    " a",
    "'=x",
    "-3",
    '"',
    "{}",
    "a,b",
    "1,5",
    "x {'a': 1}",
]
NAMES = st.sampled_from(TRICKY) | st.text("ab1 ,;|\t\n\"'#=<&é{\\", min_size=1, max_size=4)
FLOATS = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300)
DATA = st.fixed_dictionaries(
    {},
    optional={
        "label": st.integers(-5, 5),
        "big": st.integers(-(2**63), 2**63 - 1),
        "f 1": FLOATS,
        "flag": st.booleans(),
        "type": NAMES.map("t{}".format),
    },
)


@st.composite
def graphs(draw, data=DATA, floats=FLOATS):
    graph = draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]))(**draw(data))
    names = draw(st.lists(NAMES, min_size=1, max_size=5, unique=True))
    graph.add_nodes_from((name, draw(data)) for name in names)
    weight = st.just({}) if draw(st.booleans()) else st.fixed_dictionaries({"weight": floats | st.just(1.6e9)})
    ends = st.sampled_from(names)
    graph.add_edges_from(
        (a, b, draw(data) | draw(weight)) for a, b in draw(st.lists(st.tuples(ends, ends), max_size=6))
    )
    return from_networkx(graph)


def described(graph, holds):
    def data(place, row):
        columns = getattr(graph, f"{place}_data") if place in holds else {}
        return repr(sorted((name, column[row]) for name, column in columns.items() if column[row] is not None))

    names = [(graph.node_graph[row], name) for row, name in enumerate(graph.names)]
    edges = [
        ((list if graph.directed[names[a][0]] else sorted)([names[a], names[b]]), graph.weights[row], data("edge", row))
        for row, (a, b) in enumerate(zip(graph.source, graph.target, strict=True))
    ]
    whole = [(graph.directed[row], data("graph", row)) for row in range(graph.graph_count)]
    return sorted((name, data("node", row)) for row, name in enumerate(names)), sorted(edges), whole


def assert_round_trip(name, parts):
    format = FORMATS[name]
    graph = lspool_cli.Graph.join(parts if format.can_hold("dataset") else parts[:1])
    graph = replace(graph, graph_names=pl.Series(["=g", "a/b", "3"][: graph.graph_count]))
    lspool_cli.write(graph, f"g{format.suffixes[0]}")
    assert described(lspool_cli.read(f"g{format.suffixes[0]}"), format.holds) == described(graph, format.holds)


@pytest.mark.parametrize(
    "name", [format.name for format in WRITTEN if format.reads and format.name not in ("pt", "metis")]
)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_round_trip(name, data):
    assert_round_trip(name, data.draw(st.lists(graphs(), min_size=1, max_size=3)))


@st.composite
def simple_graphs(draw):
    graph = nx.empty_graph(draw(st.lists(NAMES, min_size=2, max_size=6, unique=True)))
    pairs = draw(st.lists(st.sampled_from(list(nx.non_edges(graph))), unique=True))
    graph.add_weighted_edges_from((a, b, draw(st.integers(1, 9))) for a, b in pairs)
    return graph


@given(simple_graphs())
def test_metis_round_trip(graph):
    assert_round_trip("metis", [from_networkx(graph)])


@given(st.lists(simple_graphs(), min_size=1, max_size=3), st.randoms(), st.booleans())
def test_pt_round_trip(parts, random, directed):
    for graph in parts:
        graph.add_edge(*list(graph)[:2], weight=2)
        graph.graph.update(label=random.randint(-3, 3), title="t", n=5)
        for values in graph.nodes.values():
            values.update(x=random.randint(0, 9) / 4, kind=random.choice("ab"), n=random.randint(0, 9))
        for values in graph.edges.values():
            values.update(length=random.randint(0, 9) / 4, open=random.random() < 0.5)
    parts = [nx.DiGraph(list(graph.edges(data=True))) for graph in parts] if directed else parts
    assert_round_trip("pt", list(map(from_networkx, parts)))


def survives(path, **options):
    """Either a clear error, or a result that accounts for every node."""
    with contextlib.suppress(lspool_cli.LspoolError):
        graph = lspool_cli.read(path, **options)
        result = lspool_cli.pool(graph)
        assert np.array_equal(result.assignment.sum(axis=1), np.ones(graph.node_count))
        lspool_cli.write(result, "o.graphml")


def soup(*tokens):
    return st.lists(st.sampled_from(tokens), max_size=30).map("".join)


TEXT = soup(
    *'\n\n\n\r\t  ,,;|""\'#%{}ab1102.-',
    "source",
    "target",
    "weight",
    "directed",
    "graph",
    "true",
    "id",
    "nan",
    "1e999",
    "type",
    "Directed",
    "\ufeff",
    "{'weight': 1}",
    "% bip\n",
)


@given(
    st.sampled_from(
        [
            "",
            "source,target,weight\n",
            "graph,source,target,directed\n",
            "%%MatrixMarket matrix coordinate real general\n",
            ",a,b\na,0,1\nb,",
            "2 2\n",
        ]
    ),
    TEXT | st.text(),
    st.sampled_from([{}, {}, {"format": "matrix"}, {"columns": "3,1"}, {"bipartite": True}, {"header": True}]),
)
def test_fuzzed_edge_list(head, text, options):
    survives(put("g.txt", head + text), **options)


@given(TEXT)
def test_fuzzed_node_table(text):
    survives(put("g.txt", "a b\n1 0\n"), node_table=put("n.csv", text))


@given(
    soup(
        "<graph>",
        "</graph>",
        '<node id="a">',
        "</node>",
        '<node id="b"/>',
        '<edge source="a" target="c">',
        "</edge>",
        "<default>x</default>",
        '<edge source="a" target="b" directed="true"/>',
        '<data key="k">1</data>',
        '<data key="k"><b/></data>',
        '<data key="weight">-2</data>',
        '<data key="pool_size">0</data>',
        '<key id="k" attr.type="boolean"/>',
        '<key id="k" attr.type="int"><default>2</default></key>',
        '<node id="d"><data key="k"> </data></node>',
        '<edge source="d" target="d"><data key="k">1e3</data></edge>',
        "<graph/>",
        "<key/>",
    ),
    st.integers(0, 400),
    st.binary(max_size=2),
)
def test_fuzzed_graphml(body, place, damage):
    data = f"<graphml><graph>{body}</graph></graphml>".encode()
    survives(put("g.graphml", data[:place] + damage + data[place:] if place < len(data) else data))


@given(
    st.sampled_from(["A", "graph_indicator", "node_labels", "edge_attributes", "graph_labels"]),
    soup(*'\n\n\n,, 11230-.x"', "nan"),
)
def test_fuzzed_tu(part, text):
    parts = {
        "A": "1,2\n2,1\n",
        "graph_indicator": "1\n1\n2\n",
        "node_labels": "1\n1\n2\n",
        "edge_attributes": "1\n1\n",
        "graph_labels": "0\n1\n",
    }
    survives(tu_folder(**parts | {part: text[:12]}))


SOUND = {
    "g.graph": "% c\n3 2 011\n1 2 5\n2 1 5 3 1\n3 2 1\n",
    "g.gr": "c x\np sp 3 2\na 1 2 5\na 2 3 1\n",
    "g.sif": "a pp b c\nb pd c\nd\n",
    "g.adjlist": '# c\na b "c d"\nb a\nd\n',
    "g.net": '*Vertices 3 1\n1 "a b" 0.1 0.2\n*Arcs\n1 2 3\n*Edgeslist\n1 2 3\n*Matrix\n0 1\n',
    "g.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 1 2e1\n",
    "a.mtx": "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n0\n2.5\n",
    "g.gml": 'graph [ directed 1 node [ id 1 label "a&amp;" graphics [ x 1 ] ] edge [ source 1 target 1 value 2 ] ]',
    "g.json": '{ "graph": { "t": 1 }, "nodes": [ { "id": 1, "data": { "k": [ 1 ] } } ], '
    '"links": [ { "source": 1, "target": 0, "value": 2 } ] }',
    "g.gexf": '<gexf> <graph> <attributes class="node"> <attribute id="0" type="integer"> <default>1</default> '
    '</attribute> </attributes> <node id="a" label="b"> <attvalues> <attvalue for="0" value="2"/> </attvalues> '
    '<viz:position x="1" y="2"/> </node> <edge source="a" target="b" weight="2" type="directed"/> </graph> </gexf>',
    "m.csv": "t\n,a,b,c\na,0,1,2\nb,1,0,\nc,2,0,0\n",
    "t.csv": ",id,from,to,w\n" + "".join(f"{n},{n},{n % 4},{n % 3},1\n" for n in range(11)),
}
TOKENS = [*'\n\n \t,"[]{}%#*01239é', "", "", "-1", "1.5", "nan", "1e999", "null", "true", "9" * 20, '"\\ud800"', "&#0;"]


@pytest.mark.parametrize("name", SOUND)
@given(data=st.data())
def test_fuzzed_text_formats(name, data):
    words = re.findall(r"[\w.]+|(?s:.)", SOUND[name])
    for place, word in data.draw(
        st.lists(st.tuples(st.integers(0, len(words) - 1), st.sampled_from(TOKENS + words)), max_size=4)
    ):
        words[place] = word
    survives(put(name, "".join(words)[: data.draw(st.none() | st.integers(0, len(SOUND[name])))]))


@pytest.mark.parametrize("name", ["g.npz", "g.pt", "g.zip", "g.xlsx"])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_fuzzed_zips(name, data):
    """The damage is inside a member, where the zip's own checksums do not see it."""
    if name == "g.xlsx":
        pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "weight": [1.5, 2]}).write_excel(name)
    else:
        lspool_cli.write(nx.path_graph(3), name)
    with zipfile.ZipFile(name) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    chosen = data.draw(st.sampled_from(sorted(members)))
    place, damage = data.draw(st.integers(0, 999)) % (len(members[chosen]) + 1), data.draw(st.binary(max_size=2))
    members[chosen] = members[chosen][:place] + damage + members[chosen][place + 1 :]
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    survives(name)


@given(
    st.sampled_from(["edge", "num-node-list", "num-edge-list", "node-feat", "graph-label"]),
    soup(*'\n\n,0123-x"', "nan"),
)
def test_fuzzed_ogb(part, text):
    parts = {
        "edge": "0,1\n",
        "num-node-list": "2\n",
        "num-edge-list": "1\n",
        "node-feat": "1\n2\n",
        "graph-label": "1\n",
    }
    for name, content in (parts | {part: text[:5]}).items():
        put(f"ogb/raw/{name}.csv", content)
    survives("ogb")

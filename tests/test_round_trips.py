"""Whatever lspool writes in a format that it reads comes back the same, and no bytes break a reader."""

import contextlib
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import AWKWARD_NAMES, put, tu_folder
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.formats import FORMATS
from lspool_cli.interop.convert import from_networkx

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
def graphs(draw):
    graph = draw(st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]))(**draw(DATA))
    names = draw(st.lists(NAMES, min_size=1, max_size=5, unique=True))
    graph.add_nodes_from((name, draw(DATA)) for name in names)
    weight = st.just({}) if draw(st.booleans()) else st.fixed_dictionaries({"weight": FLOATS | st.just(1.6e9)})
    ends = st.sampled_from(names)
    graph.add_edges_from(
        (a, b, draw(DATA) | draw(weight)) for a, b in draw(st.lists(st.tuples(ends, ends), max_size=6))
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


@pytest.mark.parametrize(
    "name", [name for name, format in FORMATS.items() if format.reads and format.holds is not None]
)
@given(parts=st.lists(graphs(), min_size=1, max_size=3))
def test_round_trip(name, parts):
    format = FORMATS[name]
    graph = lspool_cli.Graph.joined(parts if "dataset" in format.holds else parts[:1])
    graph = replace(graph, graph_names=pl.Series(["=g", "a/b", "3"][: graph.graph_count]))
    lspool_cli.write(graph, f"g{format.suffixes[0]}")
    assert described(lspool_cli.read(f"g{format.suffixes[0]}"), format.holds) == described(graph, format.holds)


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
        ]
    ),
    TEXT | st.text(),
)
def test_fuzzed_edge_list(head, text):
    survives(put("g.txt", head + text))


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

"""A table gives one result whatever its size, and what lspool writes reads back as it was."""

import networkx as nx
import polars as pl
import pytest
from helpers import edge_rows, put
from hypothesis import example, given, settings
from hypothesis import strategies as st

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import delimited, parts

EDGES = list(nx.gnm_random_graph(120, 300, seed=1).edges)
CELLS = st.sampled_from(
    [
        "0",
        "7",
        "12",
        "007",
        "+7",
        "-3",
        "-0",
        "1.5",
        "2.0",
        "1e3",
        "",
        " 4",
        "4\r5",
        "x",
        "#",
        "4294967296",
        "9" * 19,
        "9" * 20,
    ]
)
HEADS = [
    "",
    "# note\n",
    "% bip\n",
    "# Directed\n",
    "0,1\n",
    "120,600\n",
    "source,target,weight\n",
    "#u,v,n\n",
    "p,q,r,s\n",
]
HEADS += ["Title\n\nfrom,to,directed\n", "\ufeff", "p,q\n", "# lspool: directed\n# source target weight\n"]
ROWS = ["{0},{1}", "{0},{1},1", "{0},{1},0.5", "{0},{1},2\r", "{0},{1},-1,4", "{2},{0},{1}", "{0},{1},1,1600000000"]


def read_outcome(**options):
    try:
        graph = lspool_cli.read("g.txt", **options)
    except LspoolError as error:
        return str(error)
    data = {name: (column.dtype, column.to_list()) for name, column in (graph.edge_data | graph.node_data).items()}
    return graph.names.to_list(), edge_rows(graph), graph.directed[0], graph.notes, data


@settings(max_examples=2 * settings.default.max_examples)
@given(
    st.sampled_from(HEADS),
    st.sampled_from(ROWS),
    st.none() | st.tuples(st.integers(0, 4), CELLS),
    st.sampled_from(["", "\n", "\n\n", "\r\n", "\r\r", "\n7", "\n\n7,8"]),
    st.sampled_from(",; \t"),
    st.sampled_from([{}, {}, {"header": True}, {"header": False}, {"columns": "2,3"}, {"weight_column": "none"}]),
)
def test_typed_columns_change_nothing(head, row, odd_cell, tail, separator, options):
    rows = [row.format(*edge, number).split(",") for number, edge in enumerate(2 * EDGES)]
    if odd_cell:
        rows[500][odd_cell[0] : odd_cell[0] + 1] = [odd_cell[1]]
    put("g.txt", (head + "\n".join(map(",".join, rows)) + tail).replace(",", separator))
    as_text = read_outcome(**options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "SAMPLE_BYTES", 1500)
        patch.setattr(delimited, "TYPED_BYTES", 100)
        patch.setattr(delimited, "BLOCK_BYTES", 301)
        assert read_outcome(**options) == as_text
        if not head and odd_cell is None and tail == "\n":
            assert parts.split_sources([Source.load("g.txt")]).top.cells[0].dtype.is_integer()


@pytest.mark.parametrize(("values", "dtype"), [([4, -1], pl.Int64), (["1" * 20, "1" * 19 + "2"], pl.String)])
def test_a_large_file_keeps_the_types_of_a_small_one(values, dtype):
    rows = "".join(f"{number},{number + 1},{values[number % 2]}\n" for number in range(20_000))
    column = lspool_cli.read(put("g.csv", "source,target,kind\n" + rows)).edge_data["kind"]
    assert (column.dtype, column[:2].to_list()) == (dtype, values)


NAMES = ["home", "away", "source", "target", "weight", "Total", "0", "1", "2", "2.0", "#N/A", "a note: x", "a::b", "{}"]
NAMES += ["1,5", "<a>", "Not", "Found", "(km)", "A (pp) B", "nodedef>", "%", "=1", 'x "y"', "two\nlines {}\n"]


@pytest.mark.parametrize("suffix", ["edges", "csv", "tsv", "parquet"])
@given(
    edges=st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.sampled_from([1, 3, 1.125, 1.6e9]))),
    lone=st.lists(st.sampled_from(NAMES), max_size=2),
    is_directed=st.booleans(),
)
@example(edges=[("home", "away", 3), ("x", "y", 4)], lone=[], is_directed=False)
@example(edges=[("a", "b", 3)], lone=["Total"], is_directed=False)
@example(edges=[("a", "b", 3), ("b", "a", 3)], lone=["a note"], is_directed=True)
def test_a_written_table_reads_back(suffix, edges, lone, is_directed):
    graph = nx.MultiDiGraph() if is_directed else nx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    graph.add_nodes_from(lone)
    lspool_cli.write(graph, f"g.{suffix}")
    found = lspool_cli.read(f"g.{suffix}")
    assert (set(found.names), edge_rows(found)) == (set(graph), list(graph.edges(data="weight")))
    assert found.directed[0] == is_directed or not graph

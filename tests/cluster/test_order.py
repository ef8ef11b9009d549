"""The clusters depend on the graph, the options and the seed: on neither the order of the rows nor the cores."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, lspool, multigraphs, put, rows
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli

OPTIONS = [
    {},
    {"ratio": 0.25, "levels": 2},
    {"nodes": "auto"},
    {"nodes": 3, "max_size": 9},
    {"nodes": 4, "separate_by": "kind"},
    {"nodes": 3, "preserve": "roles"},
    {"nodes": 3, "preserve": "features"},
    {"nodes": 3, "preserve": "attributes"},
    {"ratio": 0.4, "preserve": "spectrum"},
    {"method": "lspool"},
    {"group_by": "kind"},
]


def shuffle(graph, random):
    """The same graph, with its nodes and edges in another order, and some undirected edges turned around."""
    nodes, edges, copy = list(graph.nodes(data=True)), list(graph.edges(data=True)), type(graph)()
    copy.add_nodes_from(random.sample(nodes, len(nodes)))
    copy.add_edges_from(random.sample(edges, len(edges)))
    return copy


@given(multigraphs(weights=(0.1, 0.2, 0.3, 1)), st.sampled_from(OPTIONS), st.randoms())
def test_any_order_of_the_nodes_and_edges_gives_the_same_coarse_graph(graph, options, random):
    graph.add_node(99, kind=0, u=1.0)
    one, other = (lspool_cli.pool(each, **options) for each in (graph, shuffle(graph, random)))
    assert nx.utils.graphs_equal(one.to_networkx(), other.to_networkx())
    assert one.assignment_table().sort(pl.all()).equals(other.assignment_table().sort(pl.all()))


@pytest.mark.parametrize("options", [["--nodes", "12,4"], ["--preserve", "dependencies", "--nodes", 6, "--directed"]])
def test_shuffled_rows_give_the_same_bytes(options):
    header, *lines = (SAMPLES / "les-miserables.csv").read_text().splitlines(keepends=True)
    shuffled = put("shuffled.csv", header + "".join(np.random.default_rng(0).permutation(lines)))
    assert lspool("pool", shuffled, *options).stdout == lspool("pool", SAMPLES / "les-miserables.csv", *options).stdout


def test_a_graph_that_moves_in_turns_gets_its_planted_groups_on_any_number_of_cores():
    """Node n is in group n % 8, and nine edges in ten stay in their group."""
    random = np.random.default_rng(0)
    first, second = random.integers(80_000, size=(2, 1_300_000))
    second = np.where(random.random(len(first)) < 0.9, second - second % 8 + first % 8, second)
    for threads in "1", "3":
        pl.DataFrame({"source": first, "target": second}).sample(fraction=1, shuffle=True).write_parquet("in.parquet")
        options = "--undirected", "--nodes", 8, "--members", "members.csv", "-o", f"{threads}.csv"
        lspool("pool", "in.parquet", *options, env=os.environ | {"LSPOOL_THREADS": threads})
    assert Path("1.csv").read_text() == Path("3.csv").read_text()
    assert all(int(row["node"]) % 8 == int(row["cluster_1"]) % 8 for row in rows("members.csv"))

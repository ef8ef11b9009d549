"""The clusters depend on the graph, the options and the seed: on neither the order of the rows nor the cores."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from helpers import SAMPLES, json_lines, lspool, multigraphs, plant_groups, put, rows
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
    if "group_by" not in options:
        assert one.scores_table().sort(pl.all()).equals(other.scores_table().sort(pl.all()))


@pytest.mark.parametrize("options", [["--nodes", "12,4"], ["--preserve", "dependencies", "--nodes", 6, "--directed"]])
def test_shuffled_rows_give_the_same_bytes(options):
    header, *lines = (SAMPLES / "les-miserables.csv").read_text().splitlines(keepends=True)
    shuffled = put("shuffled.csv", header + "".join(np.random.default_rng(0).permutation(lines)))
    one = lspool("pool", shuffled, *options, "--clusters", "one.csv", env=os.environ | {"PYTHONHASHSEED": "1"}).stdout
    assert one == lspool("pool", SAMPLES / "les-miserables.csv", *options, "--clusters", "other.csv").stdout
    assert rows("one.csv") == rows("other.csv")


def test_lift_takes_the_rows_of_the_types_stacked_whatever_their_names():
    graph = nx.bipartite.gnmk_random_graph(40, 20, 150, seed=1)
    for node, data in graph.nodes.items():
        data["kind"] = "person" if node < 40 else "firm"
    graph = nx.relabel_nodes(graph, {node: 7 * node % 60 for node in graph})
    result = lspool_cli.pool(graph, nodes=10, node_type="kind")
    stacked = [kind for kind, store in result.to_pyg().node_items() for _ in range(store.num_nodes)]
    assert list(result.lift(np.array(stacked))) == [kind for _, kind in graph.nodes(data="kind")]


def test_a_graph_that_moves_in_turns_gets_its_planted_groups_on_any_number_of_cores():
    edges = plant_groups(80_000, 1_300_000, 8, 0.9)
    for threads in "1", "3":
        edges.sample(fraction=1, shuffle=True).write_parquet("in.parquet")
        options = "--undirected", "--nodes", 8, "--members", "members.csv", "-o", f"{threads}.csv"
        lspool("pool", "in.parquet", *options, env=os.environ | {"LSPOOL_THREADS": threads})
    assert Path("1.csv").read_text() == Path("3.csv").read_text()
    assert all(int(row["node"]) % 8 == int(row["cluster_1"]) % 8 for row in rows("members.csv"))


def test_nodes_that_move_in_turns_stay_loyal_to_their_earlier_clusters():
    """Each of the last nodes has ten edges into its own group and eleven into the next, which is too small a gain."""
    torn = np.arange(80_000, 80_400).repeat(21)
    step = np.tile(np.arange(21), 400)
    ties = pl.DataFrame({"source": torn, "target": 8 * (step + torn % 1000) + (torn + (step >= 10)) % 8})
    pl.concat([plant_groups(80_000, 900_000, 8, 0.9), ties]).write_parquet("in.parquet")
    put("earlier.csv", "node,cluster\n" + "".join(f"{node},c{node % 8}\n" for node in range(80_400)))
    (line,) = json_lines("pool", "in.parquet", "--undirected", "--start-from", "earlier.csv", "-o", "o.csv")
    assert line["changes"]["moved"] == 0

"""The bits kept, and the two-mode modularity."""

import networkx as nx
import numpy as np
import pytest
from helpers import put, saved
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import lspool_cli
from lspool_cli.comparing.clusters import bits_kept
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.sparse import one_hot


def as_graph(graph):
    return lspool_cli.read(saved(graph))


@given(st.integers(0, 1000), st.booleans())
def test_bits_are_scikit_learn_s(seed, directed):
    graph, cluster = nx.gnm_random_graph(12, 30, seed, directed), np.random.default_rng(seed).integers(4, size=12)
    expected = mutual_info_score(*cluster[np.array(graph.to_directed().edges).T]) / np.log(2)
    assert bits_kept(as_graph(graph), one_hot(cluster, 4)) == pytest.approx(expected, abs=1e-9)


def test_left_out_nodes_are_one_cluster_and_a_dataset_has_the_mean():
    ring = as_graph(nx.cycle_graph(4, nx.DiGraph))
    assert bits_kept(ring, one_hot(np.zeros(4, int), 1, np.array([1.0, 0, 1, 0]))) == pytest.approx(1)
    assert bits_kept(Graph.join([ring, ring]), one_hot(np.array([0, 1, 2, 3, 4, 4, 4, 4]), 5)) == pytest.approx(1)


def test_sides_have_barber_s_modularity_and_no_bit_for_the_side():
    graph = nx.Graph([("a", "x"), ("a", "y"), ("x", "b"), ("z", "b"), ("c", "z")])
    nx.set_node_attributes(graph, {node: "user" if node < "x" else "film" for node in graph}, "side")
    put("mixed.csv", "node,cluster\na,1\nx,1\ny,1\nb,2\nc,2\nz,2\n")
    put("sides.csv", "node,cluster\na,1\nb,1\nc,1\nx,2\ny,2\nz,2\n")
    rows = lspool_cli.compare(graph, assignment=["mixed.csv", "sides.csv"], method=["lspool-cover"], nodes=2).rows
    mixed, sides = (next(row for row in rows if name in row.method) for name in ("mixed", "sides"))
    assert mixed.modularity == pytest.approx(4 / 5 - (2 * 3 + 3 * 2) / 25)
    assert (sides.modularity, sides.bits_kept) == pytest.approx((0, 0))

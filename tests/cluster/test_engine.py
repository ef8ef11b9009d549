"""The engine's operations, against SciPy, NetworkX and values worked out by hand."""

import networkx as nx
import numpy as np
import pytest
from helpers import multigraphs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import lspool_cli
from lspool_cli.cluster.adjacency import contract, find_parts, link_pairs, order_graph
from lspool_cli.cluster.constraints import Constraints
from lspool_cli.cluster.engine import find_clusters, merge_round
from lspool_cli.cluster.modularity import Modularity


def as_matrix(adjacency):
    return sparse.csr_array((np.array(adjacency.weights), adjacency.indices, adjacency.indptr), (adjacency.size,) * 2)


def without_diagonal(matrix):
    return sparse.triu(matrix, 1) + sparse.tril(matrix, -1)


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1), st.sampled_from([(9, 30), (50, 150_000), (60_000, 150_000)]), st.sampled_from("13"))
def test_building_and_contracting_agree_with_scipy(seed, size, threads):
    (count, edges), random = size, np.random.default_rng(seed)
    ends, weight = random.integers(count, size=(2, edges), dtype=np.int32), random.integers(1, 4, edges)
    cluster = random.integers(count // 3, size=count, dtype=np.int32)
    half = sparse.csr_array((weight, tuple(ends)), (count, count))
    member = sparse.csr_array((np.ones(count), (np.arange(count), cluster)), (count, count // 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSPOOL_THREADS", threads)
        built = link_pairs(*ends, weight, count)
        coarse = contract(built, cluster, count // 3)
    for ours, expected in (built, half + half.T), (coarse, member.T @ (half + half.T) @ member):
        expected = without_diagonal(expected)
        assert ours.arc_count == expected.nnz and (as_matrix(ours) != expected).nnz == 0


@given(multigraphs(weights=(1, 2, -4)))
def test_the_order_keeps_components_together_and_loses_no_weight(graph):
    source = lspool_cli.pool(graph, ratio=1).source
    ordered = order_graph(source, source.weight)
    parts = [set(ordered.order[ordered.component == number].tolist()) for number in np.unique(ordered.component)]
    assert parts == list(nx.connected_components(nx.Graph(graph))) and (np.diff(ordered.component) >= 0).all()
    expected = np.zeros((len(graph),) * 2)
    for a, b, weight in graph.edges(data="weight"):
        expected[[a, b], [b, a]] += abs(weight) * (a != b)
    restored = as_matrix(ordered.adjacency).toarray()[np.ix_(ordered.place, ordered.place)]
    assert np.allclose(restored * ordered.unit[0], expected)


def on_path(weights, quota, **limits):
    """Modularity on a path with these weights, and constraints for it."""
    count = len(weights) + 1
    adjacency = link_pairs(np.arange(count - 1), np.arange(1, count), np.array(weights), count)
    piece, volume = np.zeros(count, np.int32), np.ones(count)
    fields = {"group": piece, "mass": np.ones(count), "pinned": np.zeros(count, bool)} | limits
    objective = Modularity(adjacency, 1.0, volume, np.array([0.01]), np.array([2.0]), 9, None)
    return objective, Constraints(piece, np.array([quota]), **fields)


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, [0, 1, 1, 2]),
        ({"pinned": np.array([False, True, True, False])}, [0, 0, 1, 2]),
        ({"group": np.array([0, 1, 2, 2], np.int32)}, [0, 1, 2, 2]),
        ({"mass": np.array([1.0, 3, 2, 1]), "most_mass": 3.0}, [0, 1, 2, 2]),
        ({"mass": np.array([2.0, 2, 2, 1]), "least_mass": 2.0}, [0, 1, 2, 2]),
    ],
)
def test_a_round_makes_the_cheapest_merge_that_is_allowed(limits, expected):
    assert merge_round(*on_path([2, 9, 1], 3, **limits)).cluster.tolist() == expected


def test_a_path_is_cut_at_its_weak_edges():
    objective, constraints = on_path([5, 5, 1, 5, 5, 5, 1, 5, 5], 3)
    found = find_clusters(objective, constraints)
    assert found.cluster.tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 2, 2]
    assert find_parts(objective.candidates, found.cluster).total == 3

"""The search for landmarks, and the networks that use it."""

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, put
from hypothesis import given
from hypothesis import strategies as st

import lspool_cli
from lspool_cli.graph.assignment import Partition
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.nn.architectures import settle_config
from lspool_cli.nn.config import Config
from lspool_cli.nn.landmarks import STEPS, find_landmarks


def search(graph, strength, levels):
    adjacency = nx.to_scipy_sparse_array(graph)
    return find_landmarks(strength, adjacency.indptr, adjacency.indices, levels)


def test_halving_a_path_gives_exact_distances_far_beyond_the_steps():
    strength, nodes = np.zeros((256, 1)), np.arange(256)
    strength[[0, 64]] = 1000
    levels = [Partition(np.arange(size) // 2, np.arange(0, size, 2)) for size in (256, 128, 64, 32, 16, 8)]
    origin, hops, spacing = search(nx.path_graph(256), strength, levels)
    assert np.array_equal(origin[:, 0], np.where(nodes <= 32, 0, 64)) and (spacing == 64).all()
    assert np.array_equal(hops[:, 0], np.minimum(nodes, abs(nodes - 64)))
    assert search(nx.path_graph(256), strength, [None] * 6).origin[-1] == 255  # without pooling it is out of reach


@given(st.integers(2, 40), st.integers(0, 60), st.integers(0, 99))
def test_every_distance_is_that_of_a_real_path_and_no_near_node_is_better(count, edges, seed):
    graph, strength = nx.gnm_random_graph(count, edges, seed), np.random.default_rng(seed).integers(30, size=(count, 2))
    levels = [level.assignment for level in lspool_cli.pool(graph, ratio=0.5, levels=2).levels]
    found = search(graph, strength.astype(float), [Partition(level.cluster, level.centres) for level in levels])
    true = nx.floyd_warshall_numpy(graph)
    for own, origin, hops in zip(strength.T, found.origin.T, found.hops.T, strict=True):
        assert (hops >= true[np.arange(count), origin]).all()
        assert (own[origin] - hops >= np.where(true <= 2 * STEPS, own - true, -np.inf).max(axis=1)).all()


@pytest.mark.parametrize(
    ("graph", "settings", "head", "expected"),
    [
        (nx.cycle_graph(500), {}, "node", (5, 4)),
        (nx.cycle_graph(500), {"ratio": 0.25}, "graph", (3, 4)),
        (nx.cycle_graph(500), {"levels": 2, "landmarks": 0}, "node", (2, 0)),
        (nx.cycle_graph(500), {"method": "none"}, "node", (2, 4)),
        (nx.cycle_graph(500), {"method": "lspool"}, "node", (2, 0)),
        (nx.cycle_graph(500), {}, "rebuild", (2, 0)),
        (nx.barabasi_albert_graph(500, 2, 0), {}, "node", (2, 0)),
        (lspool_cli.read(SAMPLES / "MOTIFS"), {}, "graph", (2, 0)),
    ],
)
def test_only_long_graphs_get_more_levels_and_landmarks(graph, settings, head, expected):
    config = settle_config(Config().with_settings(settings), as_graph(graph)[0], head)
    assert (config.levels, config.landmarks) == expected


def make_streets(seed):
    """A grid that lacks three streets in ten. Its junctions look alike, but for the one that is the source."""
    grid, random = nx.grid_2d_graph(24, 24), np.random.default_rng(seed)
    grid.remove_edges_from([edge for edge in grid.edges if random.random() < 0.3])
    graph = nx.convert_node_labels_to_integers(grid.subgraph(max(nx.connected_components(grid), key=len)))
    for node, hops in nx.single_source_shortest_path_length(graph, int(random.integers(len(graph)))).items():
        graph.nodes[node].update(source=float(hops == 0), hops=float(hops), is_far=int(hops > 15))
    return as_graph(graph)[0]


@pytest.mark.parametrize(("target", "most_error"), [("hops", 2.5), ("is_far", 0.12)])
def test_a_model_learns_distances_on_streets_and_predicts_them_without_torch(target, most_error):
    """Guessing is off by 8.8 hops, or at 27% of the junctions. An encoder of means would do no better here."""
    towns = lspool_cli.Graph.join([make_streets(seed) for seed in range(12)])
    config = put("c.yaml", "hidden: 16\nepochs: 15\nlearning_rate: 0.01")
    model = lspool_cli.train(towns, target=target, features=["source"], seed=1, config=config)
    table = lspool_cli.predict(towns, put("m.safetensors", model.to_bytes())).table.filter(split="test")
    error, reported = (table["prediction"] - table["truth"]).abs().mean(), model.report.metrics.parts["test"]
    assert error == pytest.approx(reported.value if reported.metric == "mae" else 1 - reported.value, abs=0.01)
    assert error < most_error

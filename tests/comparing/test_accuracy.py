"""The accuracy of a GNN in `compare --preserve features`, and sizes side by side."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import SAMPLES, lspool

import lspool_cli


def topics(masked, names=("art", "law", "zoo")):
    """Three communities, whose nodes' own features tell their topic only now and then."""
    graph, random = nx.planted_partition_graph(3, 60, 0.15, 0.005, seed=0), np.random.default_rng(0)
    graph.graph.clear()
    for node, data in graph.nodes.items():
        topic = data.pop("block")
        data.update({f"word_{n}": float(random.normal(n == topic)) for n in range(3)}, topic=names[topic])
        data.update({"split": ("train", "val", "test")[node % 3]} if masked else {})
    return graph


@pytest.mark.parametrize(("masked", "names"), [(True, ("art", "law", "zoo")), (False, (-5, 10, 2000))])
def test_a_gnn_is_trained_on_each_coarse_graph_beside_the_whole_and_a_subgraph(masked, names):
    options = {"preserve": "features", "method": "lspool-cover", "target": "topic", "report": "r.html"}
    found = lspool_cli.compare(topics(masked, names), nodes=[2, 12], **options)
    rows = {(row.method, row.nodes): row.accuracy for row in found.rows}
    sized = ["lspool-cover", "random subgraph", "class-wise k-means"]
    assert [method for method, _ in rows] == [*sized, *sized, "whole graph", "majority"]
    assert min(rows["whole graph", 180], rows["lspool-cover", 12]) > 0.9
    assert rows["random subgraph", 2] <= 2 / 3  # two nodes cannot show three classes
    assert any(f"{60 if masked else 36} test nodes" in note for note in found.notes)


def test_without_classes_a_note_says_why_there_is_no_accuracy():
    found = lspool_cli.compare(topics(False), nodes=5, preserve="features", method="lspool-cover")
    assert [row.accuracy for row in found.rows] == [None] and any("--target" in note for note in found.notes)


def test_one_method_heads_its_sizes():
    options = ["--nodes", "4,8", "--nodes", 16, "--method", "lspool-cover", "--report", "r.md"]
    lines = lspool("compare", SAMPLES / "karate.graphml", *options).stdout.splitlines()
    assert [line.split()[0] for line in lines[3:7]] == ["lspool-cover", "4", "8", "16"]
    assert "| lspool-cover | 16 | 16 |" in Path("r.md").read_text()

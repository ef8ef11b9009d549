"""A comparison credits each contender with its own work, beside baselines that are worth beating."""

import networkx as nx
import numpy as np
import pytest
from helpers import ROOT, SAMPLES, json_lines, lspool, put, saved

import lspool_cli

MOTIFS = lspool_cli.read(SAMPLES / "MOTIFS")


def test_folds_give_the_network_alone_and_the_linear_model_a_row_of_its_own():
    config = put("c.yaml", "hidden: 4\nlearning_rate: 1e-9")  # so the network learns nothing
    network, linear, majority = lspool_cli.compare(MOTIFS, folds=2, epochs=1, method=["none"], config=config).rows
    assert (linear.method, majority.method) == ("linear", "majority")
    assert network.test < 0.8 and min(linear.test, network.with_linear) > 0.95


def test_two_models_are_compared_at_one_size_with_their_test_scores():
    models = [lspool_cli.train(MOTIFS, epochs=1, method=name) for name in ("lspool-cover", "diffpool")]
    found = lspool_cli.compare(MOTIFS, weights=models, method=["heavy-edge"])
    baseline, first, second = found.rows
    assert baseline.nodes == first.nodes == 200 * models[1].config.clusters[-1] >= second.nodes
    assert [first.model_score, second.model_score] == [model.report.metrics.parts["test"].value for model in models]

    others = MOTIFS.subset(np.arange(30))
    table = lspool_cli.predict(others, models[0]).table
    row = lspool_cli.compare(others, weights=models[:1], method=["random"]).rows[1]
    assert row.model_score == pytest.approx((table["prediction"] == table["truth"]).mean())


def test_unbalanced_classes_are_judged_by_auc_beside_the_majority_and_k_means():
    graph, random = nx.random_partition_graph([80, 320], 0.05, 0.005, seed=0), np.random.default_rng(0)
    graph.graph.clear()
    for node, values in graph.nodes.items():
        values.clear()
        values.update(label=int(node < 80), feature=random.normal(node < 80))
    arguments = ["compare", saved(graph), "--preserve", "features", "--nodes", 40, "--method", "lspool-cover"]
    found = {line["method"]: line for line in json_lines(*arguments)}
    assert (found["majority"]["accuracy"], found["majority"]["gnn_score"]) == (0.8, 0.5)
    assert min(found[name]["gnn_score"] for name in ("lspool-cover", "class-wise k-means", "whole graph")) > 0.8
    shown = lspool(*arguments, "--metric", "ap").stdout
    assert "GCN: test ap" in shown and "accur" not in shown


def test_heavy_edge_makes_no_giant_around_hubs():
    graph = nx.barabasi_albert_graph(3000, 1, seed=0)
    sizes = lspool_cli.pool(graph, method="heavy-edge", ratio=0.1).graph.node_data["pool_size"]
    assert len(sizes) == 300 and sizes.max() < 0.1 * 3000


def test_the_summary_says_when_soft_clusters_have_collapsed():
    model = lspool_cli.train(MOTIFS, epochs=1, method="diffpool")
    flat = {name: values * (".assign." not in name or "running" in name) for name, values in model.tensors.items()}
    for tensors, has_collapsed in (model.tensors, False), (flat, True):
        put("m.safetensors", type(model)(model.config, model.schema, tensors, model.card).to_bytes())
        (line,) = json_lines("pool", SAMPLES / "karate.graphml", "-w", "m.safetensors", "--levels", 1)
        assert any("have collapsed" in note for note in line["notes"]) == has_collapsed


def test_a_models_old_and_new_clusters_stand_side_by_side():
    options = {"weights": [ROOT / "tests/models/format-3-nodes.safetensors"], "method": ["lspool-cover"], "nodes": 5}
    found = lspool_cli.compare(lspool_cli.read(SAMPLES / "karate.graphml"), preserve=["scores", "structure"], **options)
    assert [row.preserve for row in found.rows] == ["structure", "scores", "structure"]

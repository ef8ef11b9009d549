"""`lspool train`, and `pool` with what it writes."""

import json
import signal
import subprocess
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
import yaml
from helpers import LSPOOL, ROOT, SAMPLES, json_lines, lspool, pooled, put, refusal, rows, saved
from safetensors import safe_open
from safetensors.numpy import save_file

import lspool_cli
from lspool_cli.graph.sparse import link_nodes
from lspool_cli.layers import Network
from lspool_cli.nn.config import Config
from lspool_cli.nn.features import structural_features
from lspool_cli.nn.learning.trainer import Trainer
from lspool_cli.nn.records import Stop
from lspool_cli.nn.task import find_task, make_split

MOTIFS, KARATE, TOWN = (SAMPLES / name for name in ("MOTIFS", "karate.graphml", "town.graphml"))


def metadata(path):
    with safe_open(path, "numpy") as file:
        return {key: json.loads(value) for key, value in file.metadata().items()}


def coloured(colours, size=12, **graph_data):
    graph = nx.path_graph(size)
    graph.graph.update(graph_data)
    for node, data in graph.nodes.items():
        data.update(colour=colours[node % len(colours)], height=float(size + node))
    return graph


@pytest.mark.parametrize("method", ["lspool", "lspool-cover", "diffpool", "mincut"])
def test_learns_a_dataset_without_features(method, trained):
    card = metadata(trained(method))
    assert (card["format"], card["classes"], card["objective"]["name"]) == (4, ["0", "1"], "graph classification")
    assert {feature["kind"] for feature in card["features"]["node"]} == {"structural"}
    assert card["metrics"]["test"]["accuracy"] >= 0.9
    parts = [card["split"][part] for part in ("train", "validation", "test")]
    assert sorted(graph for part in parts for graph in part) == list(range(200))
    assert [sum(graph % 2 for graph in part) for part in parts] == [80, 10, 10]  # the class alternates


def test_trained_scores_keep_the_motif(trained):
    result = lspool_cli.pool(lspool_cli.read(MOTIFS), weights=trained("lspool"), ratio=0.25, levels=1)
    triangles = nx.triangles(nx.from_scipy_sparse_array(link_nodes(result.source)))
    assert result.scores_table()["kept"].to_numpy()[[node for node in triangles if triangles[node]]].mean() > 0.7


def test_regression_on_a_folder_and_categories_by_name():
    for size in range(8, 38):
        saved(coloured(["red", "green", "blue"], size, target=size / 2), f"graphs/{size}.graphml")
    (summary,) = json_lines("train", "graphs", "--epochs", 40, "-o", "m.safetensors")
    assert summary["objective"] == "graph regression" and summary["metrics"]["test"]["mae"] < 2
    errors = [epoch["validation"]["mae"] for epoch in summary["history"]]
    assert errors[summary["metrics"]["best_epoch"] - 1] == min(errors) >= summary["metrics"]["validation"]["mae"]
    card, files = metadata("m.safetensors"), sorted(Path("graphs").iterdir())
    heights = [
        height for number in card["split"]["train"] for _, height in nx.read_graphml(files[number]).nodes(data="height")
    ]
    assert {f["name"]: f["mean"] for f in card["features"]["node"]}["height"] == pytest.approx(np.mean(heights))

    def scores(*graphs):
        joined = lspool_cli.Graph.join([lspool_cli.read(saved(graph)) for graph in graphs])
        return lspool_cli.pool(joined, weights="m.safetensors", levels=1).scores_table()["score"][:12].to_list()

    assert (
        scores(coloured(["red"]))
        == scores(coloured(["red"]), coloured(["blue", "amber"]))
        != scores(coloured(["blue"]))
    )
    assert "new categories of colour" in lspool("pool", saved(coloured(["amber"])), "-w", "m.safetensors").stderr
    assert "--features structural" in refusal("pool", KARATE, "-w", "m.safetensors")


@pytest.mark.parametrize("method", ["lspool", "diffpool"])
def test_node_classification_hides_the_target(method):
    (summary,) = json_lines("train", TOWN, "--target", "bank", "--method", method, "--nodes", 16, "--epochs", 40)
    assert (summary["objective"], summary["features"].split(", ")[:2]) == ("node classification", ["x", "y"])
    assert "bank" not in summary["features"] and summary["metrics"]["test"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("method", "objective"), [("lspool-cover", "reconstruction"), ("diffpool", "link and entropy")]
)
def test_self_supervised(method, objective):
    (summary,) = json_lines("train", SAMPLES / "karate.edges", "--method", method, "--epochs", 25)
    assert objective in summary["objective"]
    assert summary["history"][-1]["train"]["loss"] < 0.9 * summary["history"][0]["train"]["loss"]


def test_config_options_and_early_stopping():
    config = put("c.yaml", "hidden: 8\nepochs: 2\npatience: 1\nlearning_rate: 1e-9\nnodes: 3\n")
    (summary,) = json_lines("train", MOTIFS, "--config", config, "--epochs", 90, "--ratio", 0.8)
    assert [summary["config"][key] for key in ("hidden", "epochs", "ratio", "nodes")] == [8, 90, 0.8, None]
    assert summary["stopped"] == "early stopping" and len(summary["history"]) == summary["metrics"]["best_epoch"] + 1
    assert "c.yaml: unknown setting hiden; did you mean hidden?" in refusal(
        "train", MOTIFS, "--config", put("c.yaml", "hiden: 8"), status=2
    )


def test_reference_diffpool_config():
    lspool("train", MOTIFS, "--config", "diffpool-reference", "--epochs", 1)
    shapes = {name: values.shape for name, values in lspool_cli.load_model("model.safetensors").tensors.items()}
    assert [shapes[f"levels.{level}.pool.assign.2.0.linear.weight"] for level in (0, 1)] == [(38, 64), (10, 64)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_bytes(stop, trained):
    command = ["train", str(MOTIFS), "--epochs", "12", "-o", "m.safetensors"]
    process = subprocess.Popen([LSPOOL, *command], stderr=subprocess.DEVNULL)
    while process.poll() is None and not Path("m.safetensors.checkpoint").exists():
        time.sleep(0.002)
    process.send_signal(stop)
    process.wait(60)
    if stop == signal.SIGINT:
        assert process.returncode == 130 and len(pooled(KARATE, "-w", "m.safetensors")) == 9
        assert "other seed" in refusal(*command, "--resume", "--seed", 1)
    assert "resumed after epoch" in lspool(*command, "--resume").stderr
    assert Path("m.safetensors").read_bytes() == trained("lspool-cover").read_bytes()
    assert not Path("m.safetensors.checkpoint").exists()


def test_a_non_finite_loss_keeps_the_last_good_model():
    graph, config = lspool_cli.read(MOTIFS), Config(epochs=5)
    task = find_task(graph, config)
    trainer = Trainer(graph, task, make_split(graph, task, config), config, torch.device("cpu"))
    assert trainer.run(lambda: trainer.network.head[-1].bias.data.fill_(np.nan)) == Stop.DIVERGED
    model = trainer.finish(Stop.DIVERGED)[0]
    assert len(trainer.history) == 1 and all(np.isfinite(values).all() for values in model.tensors.values())
    assert "non-finite" in refusal("train", MOTIFS, "--config", put("c.yaml", "learning_rate: 1e30"))


def test_structural_features_match_networkx():
    graph = nx.gnp_random_graph(60, 0.15, 1)
    features = structural_features(nx.to_scipy_sparse_array(graph, dtype=float))
    assert np.allclose(features["clustering"], list(nx.clustering(graph).values()))
    assert np.allclose(features["neighbour_max"], [np.log1p(max(graph.degree[j] for j in graph[i])) for i in graph])


def test_weights_set_the_defaults_and_the_limits(trained):
    assert len(pooled(KARATE, "-w", trained("lspool"), "--levels", 1, "--method", "lspool-cover", "--nodes", 5)) == 5
    assert "more than the 2" in refusal("pool", KARATE, "-w", trained("lspool"), "--levels", 3, status=2)
    assert "fix the cluster counts" in refusal("pool", KARATE, "-w", trained("diffpool"), "--ratio", 0.5, status=2)


def test_diffpool_on_graphs_of_very_different_sizes(trained):
    parts = [lspool_cli.read(saved(nx.cycle_graph(size))) for size in (5, 5, 600)]
    for options in ({"weights": trained("diffpool"), "levels": 1}, {"method": "diffpool", "nodes": 8}):
        result = lspool_cli.pool(lspool_cli.Graph.join(parts), **options)
        assert all(0 < kept <= size for kept, size in zip(result.graph.sizes, (5, 5, 600), strict=True))
        alone = lspool_cli.pool(parts[2], **options).assignment
        assert np.allclose(result.assignment[10:, -alone.shape[1] :].toarray(), alone.toarray())


def test_exact_diffpool_result_is_the_matrix_product(trained):
    graph = nx.gnp_random_graph(30, 0.2, 1, directed=True)
    result = lspool_cli.pool(graph, weights=trained("diffpool"), levels=1, min_share=0)
    s, inside = result.assignment.toarray(), result.graph.node_data["pool_internal_weight"]
    assert s.shape == (30, 8)
    assert np.allclose(result.to_scipy().toarray() + np.diag(inside), s.T @ nx.to_numpy_array(graph) @ s)


@pytest.mark.parametrize("method", ["diffpool", "mincut"])
def test_trained_soft_clusters_do_not_collapse(method, trained):
    assert (lspool_cli.pool(lspool_cli.read(MOTIFS), weights=trained(method)).graph.sizes == 1).mean() < 0.1


@pytest.mark.parametrize("method", ["diffpool", "mincut"])
def test_soft_clusters_fit_on_the_spot_without_collapsing(method):
    source = saved(nx.ring_of_cliques(6, 8))
    summary = lspool(
        "pool", source, "--method", method, "--nodes", 6, "--assignment", "a.csv", "--scores", "s.csv"
    ).stderr
    assert "6 of the 6 clusters" in summary and list(rows("s.csv")[0])[3:] == ["top_share", "entropy"]
    assert len({(int(row["node"]) // 8, row["cluster"]) for row in rows("a.csv") if float(row["share"]) > 0.5}) == 6


def test_diffpool_on_a_long_ring_needs_no_square_array(trained):
    import tracemalloc

    ring = lspool_cli.read(put("ring.txt", "".join(f"{node} {(node + 1) % 50_000}\n" for node in range(50_000))))
    tracemalloc.start()
    result = lspool_cli.pool(ring, weights=trained("diffpool"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.graph.node_data["pool_size"].sum() == pytest.approx(50_000) and peak < 50_000**2


def test_damaged_and_foreign_models(trained):
    good = trained("lspool").read_bytes()
    save_file({"weight": np.zeros(3)}, "foreign.safetensors")
    files = {
        "damaged": good[:-100],
        "checksum": good[:-9] + bytes([good[-9] ^ 1]) + good[-8:],
        "not an lspool model": Path("foreign.safetensors").read_bytes(),
        "upgrade lspool": good.replace(b'"format":"4"', b'"format":"5"'),
        "or it is damaged": b"\x80\x04a pickle",
    }
    for cause, data in files.items():
        assert cause in refusal("pool", KARATE, "-w", put("m.safetensors", data))


def test_model_card_and_state_dict(trained):
    lspool("export", trained("lspool"), "-o", "card.yaml")
    lspool("export", trained("lspool"), "-o", "state.pt")
    card, network = yaml.safe_load(Path("card.yaml").read_text()), Network.of(lspool_cli.load_model(trained("lspool")))
    network.load_state_dict(torch.load("state.pt", weights_only=True))
    assert card["vectors"][1]["w3"] == network.levels[1].pool.w3.tolist()
    assert (card["config"]["method"], card["split"]["test"]) == ("lspool", 20)


@pytest.mark.parametrize("method", ["lspool", "diffpool"])
def test_format_1_models_still_open(method):
    """The files, and the values that they gave when they were written, must never be made again."""
    folder = ROOT / "tests" / "models"
    model = lspool_cli.load_model(folder / f"format-1-{method}.safetensors")
    levels = lspool_cli.pool(lspool_cli.read(KARATE), weights=model).levels
    collapsed = [level.graph.node_data[f"pool_x{number}"].sum() for level in levels for number in range(4)]
    assert collapsed == pytest.approx(json.loads((folder / "format-1.json").read_text())[method], rel=1e-4, abs=1e-5)
    assert set(Network.of(model).state_dict()) == set(model.tensors) and model.card.metrics.best_epoch > 0


@pytest.mark.parametrize("line", ["categorical: no", "target: yes", "features: {a: b}", "clusters: {3: 1}"])
def test_a_setting_takes_no_flag_or_mapping_for_a_name(line):
    assert f"c.yaml: {line.partition(':')[0]} must be a list" in refusal(
        "train", MOTIFS, "--config", put("c.yaml", line), status=2
    )

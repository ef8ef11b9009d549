"""`lspool predict`, and a model's other dealings with the data that it was trained on."""

import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from helpers import ROOT, SAMPLES, json_lines, lspool, put, refusal, rows, saved, tu_folder
from sklearn.linear_model import LogisticRegression
from torch_geometric.datasets import TUDataset

import lspool_cli
from lspool_cli.layers import Network
from lspool_cli.nn.network import Inputs
from lspool_cli.nn.tallies import compute_tallies
from lspool_cli.nn.views import Topology

MOTIFS, KARATE = SAMPLES / "MOTIFS", SAMPLES / "karate.graphml"
SMALL = "hidden: 8\nepochs: 2\n"


def in_torch(model, graph):
    topology = Topology.of(graph)
    x, edge_mean = model.schema.matrices(graph, topology)
    edge_mean = None if edge_mean is None else torch.tensor(edge_mean)
    tallies = compute_tallies(x, topology, model.shape)
    with torch.no_grad():
        return Network.of(model).double()(Inputs(torch.tensor(x), topology, edge_mean, torch.tensor(tallies)))


def molecules(name="M", count=40):
    """A TU dataset of paths, whose class is whether they hold many atoms of type 5. No atom is of type 4."""
    random = np.random.default_rng(0)
    sizes = random.integers(6, 12, count)
    owner = np.repeat(np.arange(count), sizes)
    atoms, links = random.choice([2, 3, 5], len(owner)), 1 + np.flatnonzero(owner[1:] == owner[:-1])

    def lines(*columns):
        return "".join(", ".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))

    return tu_folder(
        name,
        A=lines(np.append(links, links + 1), np.append(links + 1, links)),
        graph_indicator=lines(owner + 1),
        graph_labels=lines(np.where(np.bincount(owner, atoms == 5) > 2, 1, -1)),
        node_labels=lines(atoms),
        node_attributes=lines(*random.normal(size=(2, len(owner))).round(3)),
        edge_labels=lines(np.tile(1 + links % 2, 2)),
    )


def in_pyg(name, **options):
    for file in Path(name).iterdir():
        put(f"pyg/{name}/raw/{file.name}", file.read_bytes())
    return TUDataset("pyg", name, **options)


def test_the_table_repeats_the_test_accuracy_without_torch(trained):
    model = lspool_cli.load_model(path := trained("lspool-cover"))
    command = ["predict", str(MOTIFS), "-w", str(path), "-o", "p.csv", "--embeddings", "e.parquet"]
    check = (
        f"import sys; from lspool_cli.__main__ import run; assert run({command}) == 0 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
    table = rows("p.csv")
    assert list(table[0]) == ["graph", "prediction", "probability_0", "probability_1", "truth", "split"]
    tested = [row["prediction"] == row["truth"] for row in table if row["split"] == "test"]
    assert len(tested) == 20 and np.mean(tested) == pytest.approx(model.card.metrics.parts["test"].value)
    assert pl.read_parquet("e.parquet").shape == (200, 1 + 64)
    (unseen,) = json_lines("predict", KARATE, "-w", path)
    assert list(unseen) == ["graph", "prediction", "probability_0", "probability_1"]
    assert "would replace an input" in refusal(
        "predict", KARATE, "-w", path, "-o", put("k.csv", "a,b\n"), "k.csv", status=2
    )


@pytest.mark.parametrize("method", ["lspool", "lspool-cover", "diffpool", "mincut"])
@pytest.mark.parametrize("target", [None, "label", "attribute_1"])
def test_numpy_gives_the_torch_networks_outputs(method, target):
    graph = lspool_cli.read(molecules())
    config = put("c.yaml", SMALL + "direct: 0.5")
    model = lspool_cli.train(graph, method=method, target=target, config=config)
    ours, (outputs, embeddings, *_) = lspool_cli.predict(graph, model), in_torch(model, graph)
    assert ours.table.height == (graph.node_count if target else graph.graph_count)
    assert np.allclose(ours.embeddings, embeddings, atol=1e-3)
    if target == "attribute_1":
        training = ours.table.filter(split="train")["truth"]
        assert np.allclose(ours.table["prediction"], outputs[:, 0] * training.std(0) + training.mean(), atol=1e-4)
    else:
        assert np.allclose(ours.table.select("^probability_.*$").to_numpy(), outputs.softmax(1), atol=1e-4)
        assert ours.table["prediction"].to_list() == [([2, 3, 5] if target else [-1, 1])[n] for n in outputs.argmax(1)]


def test_the_direct_path_is_a_logistic_regression_on_the_tallies():
    graph = lspool_cli.read(molecules(count=200))
    model = lspool_cli.train(graph, features="label", config=put("c.yaml", SMALL))
    assert model.report.direct > 0.5 and model.report.metrics.parts["test"].value == 1

    topology, train = Topology.of(graph), model.card.split.train
    x = compute_tallies(model.schema.matrices(graph, topology)[0], topology, model.shape)[train]
    oracle = LogisticRegression(C=2 / 0.1, tol=1e-8, max_iter=1000)  # with one row of weights for our two
    oracle.fit((x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5), graph.graph_data["label"].to_numpy()[train])
    assert np.allclose(np.diff(model.tensors["direct.1.weight"], axis=0), oracle.coef_, atol=0.05)


def test_atom_types_are_features_when_a_quantity_of_each_graph_is_regressed():
    Path(molecules(), "M_graph_labels.txt").unlink()
    put("M/M_graph_attributes.txt", "".join(f"{number / 7}\n" for number in range(40)))
    model = lspool_cli.train(lspool_cli.read("M"), config=put("c.yaml", SMALL))
    assert model.report.objective == "graph regression"
    assert [feature.name for feature in model.schema.node] == ["label", "attribute_0", "attribute_1"]


def test_a_model_accepts_its_dataset_in_pyg_form():
    graph, config = lspool_cli.read(molecules()), put("c.yaml", SMALL)
    whole, labels = lspool_cli.train(graph, config=config), lspool_cli.train(graph, features="label", config=config)
    with_attributes, without = in_pyg("M", use_node_attr=True), in_pyg("M")
    assert (with_attributes.x.shape[1], without.x.shape[1], whole.schema.widths) == (6, 4, (5, 2))
    for model, data in ((whole, with_attributes), (labels, with_attributes), (labels, without)):
        ours, theirs = (lspool_cli.predict(form, model).table for form in (graph, data))
        assert np.allclose(ours["probability_1"], theirs["probability_1"], atol=1e-5)
        assert ours["split"].equals(theirs["split"])
        assert ours["truth"].equals(theirs["truth"])
        ours, theirs = (lspool_cli.pool(form, weights=model).assignment for form in (graph, data))
        assert (ours != theirs).nnz == 0
    with pytest.raises(lspool_cli.LspoolError, match="use_node_attr=True"):
        lspool_cli.pool(without, weights=whole)


def test_pool_marks_the_graphs_whose_labels_the_model_has_seen(trained):
    model = lspool_cli.load_model(trained("lspool-cover"))
    result = lspool_cli.pool(lspool_cli.read(MOTIFS), weights=model)
    assert "seen the labels of the 160 graphs" in result.notes[-1]
    assert (result.graph.graph_data["pool_split"] == "test").arg_true().to_list() == model.card.split.test.tolist()
    others = lspool_cli.pool(lspool_cli.read(molecules(count=200)), weights=model)
    assert not others.notes and "pool_split" not in others.graph.graph_data


def test_weights_that_cannot_predict_say_so():
    bare = put("w.yaml", "node_features: [u]\nw1: [1]\nw2: [0]\nw: [1, 0]\n")
    assert "not trained on labels" in refusal("predict", KARATE, "-w", bare)
    for arguments, keywords in [((nx.path_graph(3),), {}), ((3, bare), {}), ((nx.path_graph(3), bare), {"ratio": 1})]:
        with pytest.raises(lspool_cli.LspoolError):
            lspool_cli.predict(*arguments, **keywords)


@pytest.mark.parametrize(
    "name", ["format-1-classifier", "format-2-lspool-cover", "format-2-mincut", "format-3-landmarks"]
)
def test_released_models_keep_their_predictions_and_survive_saving(name):
    """The files, and the values that they gave when they were written, must never be made again."""
    folder, graph = ROOT / "tests" / "models", lspool_cli.read(MOTIFS).subset(np.arange(4))
    model = lspool_cli.load_model(folder / f"{name}.safetensors")
    expected = json.loads((folder / "predictions.json").read_text())[name]
    for form in (model, put("again.safetensors", model.to_bytes())):
        assert lspool_cli.predict(graph, form).table["probability_1"].to_list() == pytest.approx(expected, rel=1e-4)
    assert ("split" in lspool_cli.predict(lspool_cli.read(MOTIFS), model).table.columns) == (model.format > 1)
    assert lspool_cli.load_model("again.safetensors").description() == model.description()


def test_a_released_model_of_two_quantities_keeps_its_predictions():
    folder = ROOT / "tests" / "models"
    table = lspool_cli.predict(lspool_cli.read(molecules()), folder / "format-3-targets.safetensors").table.head(4)
    expected = json.loads((folder / "predictions.json").read_text())["format-3-targets"]
    assert table.select("^prediction_.*$").to_numpy() == pytest.approx(np.array(expected), rel=1e-4)


def test_a_format_1_model_that_took_a_label_and_a_mask_as_features_keeps_its_results():
    folder, graph = ROOT / "tests" / "models", nx.karate_club_graph()
    for node, data in graph.nodes.items():
        data.update(a=node / 10, label=node % 3, train_mask=node < 20)
    lspool("pool", saved(graph), "-w", folder / "format-1-leaky.safetensors", "--scores", "s.csv", "-o", "o.graphml")
    expected = json.loads((folder / "format-1-leaky.json").read_text())
    assert [float(row["score"]) for row in rows("s.csv")] == pytest.approx(expected, rel=1e-6)

"""Categories, several targets, metrics and the baseline, in `train`, `predict` and `compare`."""

import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from helpers import SAMPLES, lspool, put, refusal, saved
from sklearn import metrics
from torch_geometric.data import Data

import lspool_cli
from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.nn.learning.objectives import compute_loss
from lspool_cli.nn.targets import Target

WORTH = np.array([3.0, -2.0, 5.0, 0.0, 1.0])  # of each kind of atom: no straight line through the kinds' numbers


def molecules(label, count=100, sizes=(4, 9)):
    """Paths of atoms in an integer `x`. `label` makes `y` from the atoms and the graph's number."""
    random, datas = np.random.default_rng(0), []
    for number in range(count):
        atoms = random.integers(5, size=random.integers(*sizes))
        links = torch.stack([torch.arange(len(atoms) - 1), torch.arange(1, len(atoms))])
        y = torch.tensor([label(atoms, number)], dtype=torch.float)
        datas.append(Data(torch.tensor(atoms)[:, None], torch.cat([links, links.flip(0)], 1), y=y))
    return datas


def two_flags(atoms, number):
    return [(atoms == 0).sum() > 2 or number % 9 == 0, np.nan if number % 4 == 0 else (atoms == 1).sum() > 1]


def quick(graph, **options):
    return lspool_cli.train(graph, config=put("c.yaml", "hidden: 8\nepochs: 2"), **options)


def painted():
    graph = nx.cycle_graph(60)
    for node, data in graph.nodes.items():
        data.update(kind=node % 5 * 10, size=node / 7, a=node % 2, b="uvw"[node % 3], c=node / 3, one=1)
    return graph


def test_an_integer_matrix_holds_categories_whose_worth_adds_up():
    model = quick(molecules(lambda atoms, _: WORTH[atoms].sum()), metric="rmse")
    assert [(feature.kind, feature.width) for feature in model.schema.node] == [("category", 5)]
    assert model.report.metrics.parts["test"].value < 0.2 * model.report.baseline.parts["test"]


@pytest.mark.parametrize("power", [0, 0.5])
def test_a_quantity_that_grows_with_the_size_is_predicted_for_larger_graphs(power):
    """The molecules that are trained on have at most 8 atoms. At least a tenth of the prediction is the network's."""

    def quantity(atoms, _):
        return (2 + WORTH[atoms]).sum() / len(atoms) ** power

    model, larger = quick(molecules(quantity)), molecules(quantity, 20, sizes=(20, 30))
    table = lspool_cli.predict(larger, model).table
    assert table["prediction"].to_list() == pytest.approx(table["truth"].to_list(), rel=0.15)


def test_categorical_names_categories_and_a_new_one_gets_a_note():
    model = quick(graph := painted(), target="a", categorical="KIND", features="kind,size")
    assert [feature.categories for feature in model.schema.node] == [("0", "10", "20", "30", "40"), ()]
    graph.nodes[0]["kind"] = 77
    assert lspool_cli.predict(graph, model).notes == (
        "new categories of kind, which count as none of the trained ones: 77",
    )


@pytest.mark.parametrize("metric", [None, "accuracy", "ap", "f1"])
def test_a_y_of_several_columns_with_gaps_is_scored_as_scikit_learn_scores_it(metric):
    datas = molecules(two_flags, 200)
    model = quick(datas, metric=metric)
    table, scores = lspool_cli.predict(datas, put("m.safetensors", model.to_bytes())).table.filter(split="test"), []
    for name in ("label_0", "label_1"):
        known = table.filter(pl.col(f"truth_{name}").is_not_nan())
        truth, guess, chance = (
            known[key] for key in (f"truth_{name}", f"prediction_{name}", f"probability_{name}_1.0")
        )
        scores.append(
            {
                None: metrics.roc_auc_score(truth, chance),
                "accuracy": metrics.accuracy_score(truth, guess),
                "ap": metrics.average_precision_score(truth, chance),
                "f1": metrics.f1_score(truth, guess, average="macro"),
            }[metric]
        )
    assert model.report.metric == (metric or "auc")
    assert model.report.metrics.parts["test"].value == pytest.approx(np.mean(scores))


def test_missing_values_are_left_out_of_the_loss():
    outputs = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    loss = compute_loss(outputs, torch.tensor([[0, np.nan], [1, 4]]), [Target("a"), Target("b")])
    loss.backward()
    assert loss.item() == pytest.approx(5 / 3) and outputs.grad[0, 1] == 0
    flags = [Target(name, ("0", "1")) for name in "ab"]
    loss = compute_loss(torch.tensor([[0.0, 0, 9, -9]]), torch.tensor([[1, np.nan]]), flags)
    assert loss.item() == pytest.approx(np.log(2))


def test_several_quantities_keep_their_own_scales_and_an_empty_column_is_left_out():
    datas = molecules(lambda atoms, n: [WORTH[atoms].sum(), np.nan, np.nan if n % 3 else 1000.5 + 100 * len(atoms)])
    model = quick(datas)
    assert model.report.target == "label_0,label_2" and "never vary: label_1" in model.report.notes[0]
    table = lspool_cli.predict(datas, model).table
    assert np.abs(table["prediction_label_2"].to_numpy() - [1000.5 + 100 * d.num_nodes for d in datas]).mean() < 30


def test_no_target_of_several_is_a_feature_and_the_log_has_each_epoch_and_the_baseline():
    log = lspool("train", saved(painted()), "--target", "a,b", "--method", "none", "--epochs", 3).stderr
    assert [line.split(",")[0] for line in log.splitlines()[:3]] == ["epoch 1", "epoch 2", "epoch 3"]
    assert "none: node classification of a, b" in log and "majority" in log
    model = lspool_cli.load_model("model.safetensors")
    assert {feature.name for feature in model.schema.node} == {"kind", "size", "c", "one"}
    assert "probability_b_w" in lspool_cli.predict(painted(), model).table.columns
    assert "makes no coarse graph" in refusal("pool", "in.graphml", "-w", "model.safetensors", status=2)


def test_the_baseline_is_the_training_median():
    datas = molecules(lambda atoms, _: WORTH[atoms].sum() + 0.5)
    report, y = quick(datas).report, np.array([data.y.item() for data in datas])
    expected = np.abs(y[report.split.test] - np.median(y[report.split.train])).mean()
    assert (report.as_dict()["baseline"]["name"], report.baseline.parts["test"]) == ("median", pytest.approx(expected))


def test_unbalanced_classes_default_to_f1_if_they_are_many_and_an_undefined_auc_is_null():
    graph = painted()
    nx.set_node_attributes(graph, {node: "xyz"[max(0, node % 12 - 9)] for node in graph}, "b")
    assert quick(graph, target="b").report.metric == "f1"
    report = quick(molecules(lambda _, number: number < 2)).report
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False))["metrics"]["validation"]["auc"] is None
    assert "needs both classes" in report.notes[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "c", "metric": "auc"}, "auc does not fit c, which is a quantity; use mae or rmse"),
        ({"target": "b", "metric": "ap"}, "which has 3 classes; use accuracy or f1"),
        ({"target": "a", "metric": "rmse"}, "which has 2 classes"),
        ({"metric": "f1"}, "needs labels"),
        ({"target": "b,c"}, "c is a quantity and b is a class"),
        ({"target": "a,one"}, "one never varies"),
        ({"target": "a,nothing"}, "--target nothing is not an attribute"),
        ({"target": "a", "categorical": "size"}, "size holds fractions"),
        ({"target": "a,b", "categorical": "b"}, "b is the target"),
        ({"target": "a", "categorical": "colour"}, "no attribute is called colour"),
        ({"target": "a", "categorical": "kind", "features": "size"}, "--categorical kind has no effect"),
        ({"target": "a", "method": "none", "ratio": 0.5}, "pools nothing"),
    ],
)
def test_what_cannot_be_learned_is_refused(options, cause):
    with pytest.raises(LspoolError, match=cause):
        quick(painted(), **options)


def test_a_target_that_is_all_missing_is_refused():
    with pytest.raises(LspoolError, match="label has no values"):
        quick(molecules(lambda *_: np.nan))


def test_folds_take_several_targets_and_a_metric():
    network, _, majority = lspool_cli.compare(molecules(two_flags), folds=2, epochs=1, method="none").rows
    assert (network.metric, majority.test) == ("auc", 0.5) and network.roc_auc == pytest.approx(network.test)
    options = ["--target", "a,b", "--categorical", "kind", "--metric", "f1", "--method", "lspool-cover", "-j", 1]
    table = lspool("compare", saved(painted()), "--folds", 2, "--epochs", 1, "--nodes", "5,10", *options).stdout
    assert "the mean f1" in table and table.index("5 nodes") < table.index("10 nodes")
    with pytest.raises(UsageError, match="several targets need --folds"):
        lspool_cli.compare(lspool_cli.read(SAMPLES / "town.graphml"), target="x,y")

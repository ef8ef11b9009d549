"""What `train` may learn from: its features, its split, and nothing else. And which files it may replace."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from helpers import SAMPLES, json_lines, put, refusal
from hypothesis import given, settings
from hypothesis import strategies as st

import lspool_cli
from lspool_cli import LspoolError
from lspool_cli.cluster.likeness import likeness
from lspool_cli.core.errors import UsageError
from lspool_cli.nn.request import TrainingInterrupted
from lspool_cli.nn.task import Split

MOTIFS = SAMPLES / "MOTIFS"
NODES = 30


def ring(**columns):
    """Its first 16 nodes are for training, the next 6 for validation and the next 6 for testing."""
    graph, node = nx.cycle_graph(NODES), np.arange(NODES)
    masks = {"train_mask": node < 16, "val_mask": (node >= 16) & (node < 22), "test_mask": (node >= 22) & (node < 28)}
    for name, values in ({"a": np.sin(node), "label": node % 2} | masks | columns).items():
        if values is not None:
            nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return graph


def briefly(graph, output=None, more="", **options):
    return lspool_cli.train(graph, output, config=put("c.yaml", f"hidden: 4\nepochs: 1\n{more}"), **options)


def test_a_node_tables_masks_are_the_split_and_no_features():
    table = "".join(f"{n},{n % 5}.5,{n % 2},{n < 6},{6 <= n < 9},{n >= 9}\n" for n in range(12))
    put("nodes.csv", "id,a,label,train_mask,val_mask,test_mask\n" + table)
    edges = put("edges.csv", "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(11)))
    (summary,) = json_lines("train", edges, "--node-table", "nodes.csv", "--target", "label", "--epochs", 1)
    assert (summary["method"], summary["features"]) == ("lspool-cover", "a")
    assert summary["split"] == {"unit": "nodes", "train": 6, "validation": 3, "test": 3}
    predicted = json_lines("predict", edges, "--node-table", "nodes.csv", "-w", "model.safetensors")
    assert [row["split"] for row in predicted] == ["train"] * 6 + ["validation"] * 3 + ["test"] * 3


@pytest.mark.parametrize(("name", "cause"), [("label", "is a label"), ("val_mask", "marks a split"), ("id", "apart")])
def test_naming_a_label_a_mask_or_an_identity_as_a_feature_is_refused(name, cause):
    graph = ring(id=range(NODES), topic=["x", "y"] * 15)
    assert briefly(graph, target="topic").report.features == "a"
    with pytest.raises(LspoolError, match=f"{name} .*{cause}"):
        briefly(graph, target="topic", features=["a", name])


@settings(max_examples=8)
@given(
    st.sampled_from(["lspool-cover", "diffpool"]),
    st.sampled_from([{}, {"val_mask": None}]),
    st.lists(st.sampled_from([None, -1, 0, 1, 7, 10**6]), min_size=14, max_size=14),
    st.booleans(),
)
def test_labels_outside_the_training_mask_never_change_what_is_learned(method, masks, others, regress):
    """Validation labels may choose an epoch, of which there is one here, and the direct path's share and penalty."""
    known = [node / 3 if regress else node % 2 for node in range(16)]
    one, two = (briefly(ring(label=known + rest, **masks), method=method) for rest in ([0, 1] * 7, [1, *others[1:]]))
    assert one.schema == two.schema and one.card.classes == two.card.classes
    learned = [name for name in one.tensors | two.tensors if "val_mask" in masks or not name.startswith("direct")]
    assert all(np.array_equal(one.tensors[name], two.tensors[name]) for name in learned)


def test_a_split_of_graphs_from_their_masks_or_from_a_file():
    graph = lspool_cli.read(MOTIFS).subset(np.arange(20))
    named = replace(graph, graph_data=graph.graph_data | {"split": pl.Series(["test"] * 4 + ["train"] * 16)})
    model = briefly(named)
    assert model.card.split.test.tolist() == [0, 1, 2, 3] and "2 training graphs serve as one" in model.report.notes[1]

    fold = {"train": list(range(10)), "validation": [10, 11], "test": [19, 12]}
    for content in (fold, [fold, fold]):
        parts = briefly(named, splits=put("s.json", json.dumps(content))).card.split.parts
        assert {name: items.tolist() for name, items in parts.items()} == fold
    with pytest.raises(LspoolError, match="outside 0 to 19"):
        briefly(graph, splits=put("s.json", json.dumps(fold | {"test": [20]})))


def test_a_feature_that_training_never_sees_vary_cannot_sway_a_prediction():
    graph, fold = lspool_cli.read(MOTIFS).subset(np.arange(20)), {"train": [*range(16)], "val": [16, 17], "test": [18]}
    columns = {"a": pl.Series(np.sin(np.arange(graph.node_count))), "rare": pl.Series(graph.node_graph == 18)}
    model = briefly(replace(graph, node_data=columns), splits=put("s.json", json.dumps(fold)))
    assert model.report.features == "a" and model.report.notes == [
        "left out what never varies in the training set: rare"
    ]


def test_a_split_of_twelve_million_nodes_fits_the_header():
    model, nodes = briefly(ring()), np.arange(12_000_000)
    split = Split(nodes[nodes % 10 > 1], nodes[::10], nodes[1::10], "nodes")
    put("m.safetensors", replace(model, card=replace(model.card, split=split)).to_bytes())
    assert Path("m.safetensors").stat().st_size < 3_000_000
    assert all(map(np.array_equal, lspool_cli.load_model("m.safetensors").card.split, split))


def test_values_near_the_largest_float_are_scaled_like_any_others():
    values = np.where(np.arange(NODES) % 4, 1.7, -1.7) - np.arange(NODES) / 1000
    small, large = (ring(a=values * unit, label=values[::-1] * unit) for unit in (1, 1e308))
    expected, found = (lspool_cli.predict(graph, briefly(graph)).table["prediction"] for graph in (small, large))
    assert np.allclose(found.to_numpy() / 1e308, expected.clip(-1.7977, 1.7977), rtol=1e-3)
    assert np.allclose(*(likeness(lspool_cli.pool(graph).source, ["a"]) for graph in (small, large)))


def test_text_features_point_in_directions_that_are_fixed_for_ever():
    graph = lspool_cli.pool(ring(colour=["red", "blue"] * 15)).source
    digest = 0x3AB6E8BC  # BLAKE2s-32 of "colour=red"
    assert likeness(graph, ["colour"])[0].tolist() == [2 * int(bit) - 1 for bit in f"{digest:032b}"]


def test_the_thread_count_does_not_change_the_model():
    graph, before, files = lspool_cli.read(SAMPLES / "town.graphml"), torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        files.append(lspool_cli.train(graph, target="bank", epochs=1).to_bytes())
    torch.set_num_threads(before)
    assert files[0] == files[1]


def test_a_star_stays_linear():
    model = briefly(star := nx.star_graph(18_000))
    assert [level.graph.edge_count for level in lspool_cli.pool(star, weights=model).levels] == [9000, 4500]


def interrupt(done, epoch):
    raise KeyboardInterrupt


def test_an_interrupted_run_leaves_other_files_as_they_were():
    briefly(ring(), "m.safetensors")
    finished = Path("m.safetensors").read_bytes()
    put("m.partial.safetensors", "my notes")
    for resume in (False, True):
        with pytest.raises(TrainingInterrupted) as stop:
            briefly(ring(), "m.safetensors", epochs=5, seed=1, resume=resume, progress=interrupt)
        assert stop.value.model.report.output == "m.partial-2.safetensors"
    assert lspool_cli.load_model("m.partial-2.safetensors").card.stopped == "interrupted"
    assert Path("m.safetensors").read_bytes() == finished
    briefly(ring(), "m.safetensors", epochs=5, seed=1, resume=True)
    assert Path("m.partial.safetensors").read_text() == "my notes"


def test_a_finished_run_removes_its_own_partial_model():
    briefly(ring(), "m.safetensors")
    with pytest.raises(TrainingInterrupted):
        briefly(ring(), "m.safetensors", epochs=2, progress=interrupt)
    assert len(list(Path().glob("m.*"))) == 3
    briefly(ring(), "m.safetensors", epochs=2, resume=True)
    assert list(Path().glob("m.*")) == [Path("m.safetensors")]


def test_a_file_that_has_the_checkpoints_name_is_not_replaced():
    put("m.safetensors.checkpoint", "my notes")
    with pytest.raises(LspoolError, match="which is not one"):
        briefly(ring(), "m.safetensors")
    assert Path("m.safetensors.checkpoint").read_text() == "my notes"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"more": "clusters: [4, 2]"}, "clusters has no effect with --method lspool-cover"),
        ({"more": "link_weight: 2", "method": "mincut"}, "link_weight has no effect"),
        ({"more": "split: [0.6, 0.2, 0.2]"}, "split setting has no effect"),
        ({"features": "a,weight", "method": "diffpool"}, "uses no edge features"),
        ({"method": "topk"}, "baseline"),
        ({"method": "heavy-edge"}, "method must be one of"),
        ({"resume": True}, "needs the output"),
        ({"epoch": 3}, "did you mean epochs"),
        ({"epochs": "3"}, "whole number"),
        ({"output": 3}, "must name the model's file"),
        ({"progress": 3}, "must be a function"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, cause):
    graph = ring()
    nx.set_edge_attributes(graph, 2.0, "weight")
    with pytest.raises(UsageError, match=cause):
        briefly(graph, **options)


def test_masks_that_leave_nothing_to_train_on_are_refused():
    with pytest.raises(LspoolError, match="none of the nodes in the training set"):
        briefly(ring(train_mask=[False] * NODES, test_mask=[True] * NODES))


def test_a_direct_path_needs_labels():
    with pytest.raises(UsageError, match="direct has no effect without labels"):
        briefly(ring(label=None), more="direct: 0.5")


def test_the_model_never_replaces_its_inputs():
    assert "would replace an input" in refusal(
        "train", MOTIFS, "--splits", put("s.json", "[]"), "-o", "s.json", status=2
    )

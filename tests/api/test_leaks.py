"""A label never reaches the features, whatever way the data has come; and PyG's loaders take what lspool gives."""

import pickle

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import json_lines, lspool, saved
from torch_geometric.data import Batch, Data
from torch_geometric.loader.utils import filter_data
from torch_geometric.transforms import NormalizeFeatures, RemoveIsolatedNodes

import lspool_cli


def make_club():
    graph = nx.Graph(nx.karate_club_graph().edges)
    for node, data in graph.nodes.items():
        data.update(a="uvw"[node % 3], b=node % 2, age=node / 7)
    nx.set_edge_attributes(graph, {edge: 1.0 + number for number, edge in enumerate(graph.edges)}, "length")
    return graph


def list_features(model):
    return [feature.name for feature in model.schema.node]


def test_the_labels_and_masks_of_the_heterophily_benchmarks():
    random = np.random.default_rng(0)
    features, labels, parts = random.random((34, 3), np.float32), np.arange(34) % 2, random.integers(3, size=(10, 34))
    masks = {f"{name}_masks": parts == part for part, name in enumerate(["train", "val", "test"])}
    np.savez("g.npz", node_features=features, node_labels=labels, edges=np.array(make_club().edges), **masks)
    lspool("export", "g.npz", "-o", "g.pt")
    data = torch.load("g.pt", weights_only=False)
    assert np.array_equal(data.x, features) and np.array_equal(data.y, labels)
    assert np.array_equal(data.train_mask, parts[0] == 0) and np.array_equal(data.test_mask, parts[0] == 2)
    assert list_features(lspool_cli.train(lspool_cli.read("g.npz"), epochs=1)) == ["x_0", "x_1", "x_2"]


@pytest.mark.parametrize(("name", "values"), [("copy", [0, 1]), ("code", [7, 3]), ("word", ["no", "yes"])])
def test_an_attribute_that_repeats_the_label_is_no_feature(name, values):
    graph = make_club()
    nx.set_node_attributes(graph, {node: {name: values[node % 2], "true_labels": node % 5} for node in graph})
    assert list_features(lspool_cli.train(graph, target="b", epochs=1)) == ["a", "age"]
    result = lspool_cli.pool(graph, ratio=1, target="b")
    assert result.to_pyg().x.shape == (34, 1) and f"{name} repeats the label b, and so is no feature" in result.notes


def test_a_data_from_lspool_gives_what_its_file_gives():
    result = lspool_cli.pool(make_club(), ratio=1)
    lspool_cli.write(result, "g.pt")
    torch.save(result.to_pyg(), "saved.pt")
    inputs = result.to_pyg(), lspool_cli.read("g.pt"), lspool_cli.read("saved.pt")
    first, *others = (lspool_cli.pool(data, target="b").to_pyg() for data in inputs)
    assert first.x.shape[1] == 1 and torch.equal(first.edge_attr[:, 0], first.edge_length)
    assert all(torch.equal(first[key], other[key]) for other in others for key in ("x", "y", "edge_attr"))
    assert list_features(lspool_cli.train(inputs[0], target="b", epochs=1)) == ["a", "age"]


def test_the_shares_of_every_target_are_left_out():
    json_lines("pool", saved(make_club()), "--ratio", 1, "--aggregate", "a=histogram", "-o", "shares.graphml")
    assert list_features(lspool_cli.train(lspool_cli.read("shares.graphml"), target="b,a", epochs=1)) == ["age"]


def test_a_sampler_takes_the_coarse_graph():
    """`NeighborLoader` needs a compiled sampler to choose the nodes. This is what it then does with them."""
    data = lspool_cli.pool(make_club()).to_pyg().to("cpu")
    sample = filter_data(data, torch.tensor([2, 0]), torch.tensor([0]), torch.tensor([1]), torch.tensor([0]))
    assert torch.equal(sample.x, data.x[[2, 0]]) and data.name[sample.name] == [data.name[2], data.name[0]]


def test_names_follow_their_nodes_into_a_subgraph():
    data = lspool_cli.pool(nx.path_graph("abcde"), ratio=1).to_pyg().clone()
    part = data.subgraph(torch.tensor([0, 3, 4]))
    assert part.name == ["a", "d", "e"] and data.edge_subgraph(torch.tensor([0])).name == list("abcde")
    assert RemoveIsolatedNodes()(part).name == ["d", "e"] and pickle.loads(pickle.dumps(part)).name == part.name


def test_what_a_label_keeps_out_of_x_or_has_left_in_it_is_named():
    graph = nx.cycle_graph(30)
    nx.set_node_attributes(graph, {n: {"b": n % 2, "f": n / 7, "mood_label": n % 3} for n in graph})
    assert lspool_cli.pool(graph, target="b").notes[0].startswith("mood_label is named like a label")
    data = lspool_cli.pool(graph, ratio=1).to_pyg()
    assert "x has changed" in lspool_cli.pool(NormalizeFeatures()(data), target="b").notes[0]
    copied = Data(x=torch.stack([data.f, data.b.float()], 1), y=data.b, edge_index=data.edge_index)
    assert lspool_cli.pool(copied).notes[0].startswith("x_1 repeats the label")


def test_a_batch_adds_no_offsets_to_an_attribute():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {node: {"h_index": 5 + node, "batch_no": 1} for node in graph})
    result = lspool_cli.pool(graph, ratio=1)
    batch = Batch.from_data_list([result.to_pyg(), result.to_pyg()])
    assert (batch.h_index.tolist(), batch.batch_no.tolist(), int(batch.edge_index.max())) == ([5, 6, 7] * 2, [1] * 6, 5)
    lspool_cli.write(result, "g.pt")
    data = torch.load("g.pt", weights_only=False)
    assert type(data) is Data and Batch.from_data_list([data, data]).h_index == [[5, 6, 7]] * 2
    assert lspool_cli.read("g.pt").node_data["h_index"].to_list() == [5, 6, 7]

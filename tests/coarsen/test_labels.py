"""Labels, masks and features on their way to a GNN."""

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import SAMPLES, lspool, pooled, put, refusal, saved, tu_folder
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv
from torch_geometric.utils import from_networkx, to_dense_adj

import lspool_cli
from lspool_cli.graph.roles import node_roles
from lspool_cli.nn.config import Config
from lspool_cli.nn.task import find_split_task
from lspool_cli.transforms import Coarsen


def labelled(size=90, seed=0, width=6, noise=1.0):
    """Three communities, whose class shows in the features."""
    random, y = np.random.default_rng(seed), np.arange(size) // (size // 3)
    graph = nx.planted_partition_graph(3, size // 3, min(1, 12 / size), 1 / size, seed)
    part = torch.tensor(random.choice(4, size, p=[0.2, 0.2, 0.4, 0.2]))
    x = torch.tensor(np.eye(3, width)[y] + noise * random.normal(size=(size, width)), dtype=torch.float32)
    masks = {f"{name}_mask": part == number for number, name in enumerate(("train", "val", "test"))}
    return Data(
        x, torch.tensor(list(graph.to_directed().edges), dtype=torch.long).view(-1, 2).T, y=torch.tensor(y), **masks
    )


@pytest.mark.parametrize(
    ("header", "masks"),
    [
        ("label,train_mask", ["1", "0", "1", "0"]),
        ("Class,Train_Mask", ["TRUE", "", "TRUE", "FALSE"]),
        ("y,split", ["train", "test", "train", "val"]),
    ],
)
def test_the_label_and_the_masks_stay_out_of_x(header, masks):
    table = f"id,a,{header}\n" + "".join(f"{n},{n}.5,{n // 2},{mask}\n" for n, mask in enumerate(masks))
    lspool_cli.write(
        lspool_cli.pool(lspool_cli.read(put("g.txt", "0 1\n2 3\n"), node_table=put("n.csv", table))), "o.pt"
    )
    data = torch.load("o.pt", weights_only=False)
    assert (data.x.tolist(), data.y.tolist(), data.train_mask.tolist()) == ([[1.0], [3.0]], [0, 1], [True, True])


def read_with_nodes(edges, table):
    return lspool_cli.read(put("g.txt", edges), node_table=put("n.csv", table))


@pytest.mark.parametrize("name", ["split", "Set"])
@pytest.mark.parametrize("word", ["NA", "unused", "", "left out"])
def test_a_node_with_another_word_in_the_split_is_in_no_set(name, word):
    table = (
        f"id,f,label,{name}\na,1.0,0,train\nb,1.0,1,test\nc,1.0,1,test\nd,2.0,1,{word}\ne,3.0,1,train\nf,3.0,0,val\n"
    )
    graph = read_with_nodes("a b\nb c\nd d\ne f\n", table)
    result = lspool_cli.pool(graph, partition=dict(zip("abcdef", "pppqrr", strict=True)))
    data = result.to_pyg()
    assert (data.y.tolist(), data.train_mask.tolist(), data.x.shape) == ([0, 1, 1], [True, False, True], (3, 1))
    assert any("'left out'" in note for note in result.notes) == (word == "left out")
    split = find_split_task(graph, Config(), None).split
    assert (split.train.tolist(), split.validation.tolist(), split.test.tolist()) == ([0, 4], [5], [1, 2])


def test_unused_nodes_are_not_trained_on_where_the_split_names_only_the_held_out():
    graph = read_with_nodes("a b\nc d\nd e\n", "id,label,split\na,0,\nb,1,\nc,1,unused\nd,0,val\ne,1,test\n")
    assert find_split_task(graph, Config(), None).split.train.tolist() == [0, 1]


def test_other_groups_under_the_name_set_are_no_split():
    graph = read_with_nodes("a b\nc d\n", "id,set\na,dev\nb,dev\nc,sales\nd,sales\n")
    assert node_roles(graph) == {"set": "feature"}


def test_y_beside_x_is_the_label_if_masks_have_no_other():
    graph = read_with_nodes("a b\nc d\n", "id,x,y,train_mask\na,1.0,0,1\nb,2.0,1,0\nc,3.0,1,1\nd,5.0,0,0\n")
    data = lspool_cli.pool(graph).to_pyg()
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5], [4.0]], [0, 1])
    assert find_split_task(graph, Config(), None).task.target == "y"
    graph = read_with_nodes("a b\n", "id,x,y,label,train_mask\na,1,0,p,1\nb,2,1,q,0\n")
    assert node_roles(graph) == {"x": "coordinate", "y": "coordinate", "label": "label", "train_mask": "mask"}


@pytest.mark.parametrize(
    ("labels", "voted"),
    [
        ([2, -1, -1, 0, -1, -1], [2, 0]),
        ([2, 2, 0, -1, -1, -1], [2, None]),
        ([1, -1, -1, 1, 1, -1], [-1, 1]),
        ([-2, -1, -1, 0, 0, 1], [-1, 0]),
    ],
)
def test_a_label_of_minus_one_is_missing_unless_it_is_plainly_a_value(labels, voted):
    graph = nx.Graph(["ab", "bc", "de", "ef"])
    nx.set_node_attributes(graph, dict(zip(graph, labels, strict=True)), "label")
    assert lspool_cli.pool(graph, ratio="1/3").graph.node_data["label"].to_list() == voted


def test_minus_one_is_no_class_to_train_on():
    graph = read_with_nodes("a b\nc d\n", "id,label,split\na,0,train\nb,1,train\nc,-1,train\nd,1,val\n")
    assert find_split_task(graph, Config(), None).task.classes == ("0", "1")


def test_a_cluster_takes_the_earliest_mask_and_its_members_vote():
    graph = nx.Graph(["ab", "bc", "de", "ef", "gh", "ij"])
    masks = ["train", "test", "test", "val", "test", "test", "test", "", "", ""]
    for data, mask, label in zip(graph.nodes.values(), masks, "xyyxyyzxyy", strict=True):
        data.update(label=label, **{f"{name}_mask": int(name == mask) for name in ("train", "val", "test")})
    found = pooled(saved(graph), "--nodes", 4, "--small-components", "keep").nodes.values()
    assert [(data["label"], *(name for name in data if data[name] is True)) for data in found] == [
        ("x", "train_mask"),
        ("x", "val_mask"),
        ("z", "test_mask"),
        ("y",),
    ]


@given(
    st.integers(0, 99),
    st.sampled_from([{"preserve": "features"}, {}, {"levels": 2}, {"method": "lspool"}, {"features": ["x_0"]}]),
    st.booleans(),
)
def test_labels_outside_the_training_set_never_change_what_is_trained_on(seed, options, as_text):
    def trained_on(y):
        graph = lspool_cli.pool(Data(**data.to_dict() | {"y": y}), ratio=1, preserve="spectrum").to_networkx()
        nx.set_node_attributes(graph, {n: "cdab"[label] for n, label in graph.nodes(data="label") if as_text}, "label")
        coarse = lspool_cli.pool(graph if as_text else Data(**data.to_dict() | {"y": y}), ratio=0.3, **options).to_pyg()
        return [coarse[key].tolist() for key in ("x", "edge_index", "edge_weight", "train_mask")], coarse.y[
            coarse.train_mask
        ].tolist()

    data = labelled(30, seed)
    other = torch.tensor(np.random.default_rng(seed).integers(4, size=30))
    assert trained_on(data.y) == trained_on(torch.where(data.train_mask, data.y, other))


def test_a_label_is_no_feature_of_the_clusters():
    table = put("n.csv", "id,topic,label\na,p,1\nb,p,1\nc,q,2\nd,q,2\n")
    command = ["pool", put("g.txt", "a b\nb c\nc d\n"), "--node-table", table, "--features"]
    assert "label is a label" in refusal(*command, "label")
    assert "topic is a label" in refusal(*command, "topic", "--target", "topic")


def test_only_one_split_survives():
    data = labelled(30)
    data.train_mask = torch.stack([data.train_mask, data.test_mask], 1)
    del data.val_mask, data.test_mask
    result = lspool_cli.pool(data)
    assert result.to_pyg().train_mask.tolist() == (result.assignment.T @ data.train_mask[:, 0].numpy() > 0).tolist()
    assert "train_mask_1" in result.notes[0] and "train_mask_1" not in result.to_pyg()


def test_features_gives_what_a_gcn_needs_and_trains_as_well():
    data = labelled(900, width=60, noise=1.5)
    result = lspool_cli.pool(data, nodes=27, preserve="features")
    coarse, members = result.to_pyg(), torch.tensor(result.assignment.toarray(), dtype=torch.float32)
    assert torch.allclose(coarse.x, members.T @ data.x / members.sum(0)[:, None], atol=1e-5)
    whole = to_dense_adj(data.edge_index, max_num_nodes=900)[0] + torch.eye(900)
    exact, found = members.T @ whole @ members, to_dense_adj(coarse.edge_index, None, coarse.edge_weight)[0]
    assert torch.equal(found.sum(0), exact.sum(0)) and torch.equal(found, found.T)
    exact, found = exact.fill_diagonal_(0), found.fill_diagonal_(0)
    assert torch.equal(found.amax(1), exact.amax(1)) and torch.equal(found, exact * (found > 0))
    assert found.count_nonzero() < exact.count_nonzero()
    assert (
        lspool_cli.pool(coarse, ratio=1).graph.node_data["pool_internal_weight"].to_list()
        == coarse.pool_internal_weight.tolist()
    )

    def accuracy(graph):
        torch.manual_seed(0)
        layer = GCNConv(60, 3)
        optimiser = torch.optim.Adam(layer.parameters(), 0.05, weight_decay=0.02)
        for _ in range(60):
            optimiser.zero_grad()
            out = layer(graph.x, graph.edge_index, graph.edge_weight)
            torch.nn.functional.cross_entropy(out[graph.train_mask], graph.y[graph.train_mask]).backward()
            optimiser.step()
        return (layer(data.x, data.edge_index).argmax(1) == data.y)[data.test_mask].float().mean()

    assert accuracy(coarse) > accuracy(data) - 0.03 > 0.5


def test_edges_are_thinned_only_between_merged_nodes_that_have_masks():
    data = Data(torch.randn(60, 3, generator=torch.Generator().manual_seed(0)), (1 - torch.eye(60)).nonzero().T)
    assert lspool_cli.pool(data, nodes=20, preserve="features").to_pyg().num_edges == 20 * 20
    data.y, data.train_mask = torch.arange(60) % 2, torch.arange(60) < 10
    assert lspool_cli.pool(data, ratio=1, preserve="features").to_pyg().num_edges == 60 * 60


@pytest.mark.parametrize("telling", ["own", "neighbours"])
def test_features_finds_the_classes_where_neighbours_are_not_alike(telling):
    """The class shows in a node's own features among random links, or only in those of unlike neighbours."""
    generator, y = torch.Generator().manual_seed(0), torch.arange(600) % 3
    x = torch.randn(600, 20, generator=generator)
    source, target = torch.randint(600, (2, 6000), generator=generator)
    x[:, :3] += (4 if telling == "own" else 1) * torch.eye(3)[y]
    is_kept = torch.ones(6000, dtype=torch.bool) if telling == "own" else y[source] != y[target]
    data = Data(x, torch.stack([source, target])[:, is_kept], y=y, train_mask=torch.arange(600) < 150)
    result = lspool_cli.pool(data, nodes=12, preserve="features")
    right = result.lift(result.to_pyg().y) == y
    assert right[data.train_mask].all() and right[~data.train_mask].float().mean() > 0.8


@pytest.mark.parametrize("options", [{"nodes": 2}, {"nodes": 10, "min_size": 6}, {"nodes": 10, "max_size": 12}])
def test_classes_give_way_to_the_count_and_the_sizes(options):
    sizes = lspool_cli.pool(labelled(90), preserve="features", **options).to_pyg().pool_size
    assert options.get("min_size", 1) <= sizes.min() and sizes.max() <= options.get("max_size", 90)
    assert len(sizes) == options["nodes"] or ("min_size" in options and len(sizes) < options["nodes"])


def test_features_needs_no_labels_and_no_edges():
    table = "id,wide,flag\n" + "".join(
        f"{node},{1000 * (node % 3) + node % 2},{node % 3 % 2}\n" for node in range(1200)
    )
    lspool(
        "pool",
        put("g.txt", "0 3\n"),
        "--node-table",
        put("n.csv", table),
        "--preserve",
        "features",
        "--nodes",
        3,
        "-o",
        "o.pt",
    )
    assert sorted(torch.load("o.pt", weights_only=False).x.tolist()) == [[0.5, 0], [1000.5, 1], [2000.5, 0]]


def test_molecules_keep_their_atoms_as_histograms():
    source = tu_folder(
        A="1,2\n2,1\n2,3\n3,2\n3,4\n4,3\n5,6\n6,5\n",
        graph_indicator="1\n1\n1\n1\n2\n2\n",
        node_labels="0\n0\n0\n2\n1\n1\n",
        graph_labels="1\n-1\n",
    )
    result = lspool_cli.pool(lspool_cli.read(source), nodes=1)
    assert [(data.x.tolist(), data.y.tolist()) for data in result.to_pyg()] == [
        ([[0.75, 0, 0.25]], [1]),
        ([[0, 1, 0]], [0]),
    ]
    assert list(result.graph.node_data)[:2] == ["label", "pool_size"]
    asked = lspool_cli.pool(lspool_cli.read(source), levels=2, aggregate={"label": "histogram"}).graph.node_data
    assert [asked[f"label={value}"].to_list() for value in range(3)] == [[0.75, 0], [0, 1], [0.25, 0]]
    lspool("pool", source, "--ratio", 0.6, "-o", "data/SMALL", "--to", "tu")
    first = TUDataset("data", "SMALL", use_node_attr=True)[0].x
    assert (first[:, 0] @ first[:, 3:6]).tolist() == [3, 0, 1]


@pytest.mark.parametrize(
    "y",
    [
        torch.tensor(3),
        torch.tensor([7]),
        torch.tensor([[0.5, torch.nan, 1.0]]),
        torch.ones(2, 3, 4),
        torch.full((6, 2), 2),
        torch.ones(6, 1),
    ],
)
def test_y_keeps_its_shape(y):
    data = Data(torch.eye(6), from_networkx(nx.cycle_graph(6)).edge_index, y=y)
    for coarse in (lspool_cli.pool(data).to_pyg(), *lspool_cli.pool([data, data]).to_pyg()):
        torch.testing.assert_close(coarse.y, y[:3] if y.shape[:1] == (6,) else y, equal_nan=True)


def test_a_dataset_goes_in_whole_and_every_level_comes_out():
    lspool("export", SAMPLES / "MOTIFS", "-o", "data/MOTIFS", "--to", "tu")
    dataset = TUDataset("data", "MOTIFS")[:20]
    result = lspool_cli.pool(dataset, levels=2)
    for level in (1, 2):
        found = [(data.num_nodes, data.y.tolist()) for data in result.to_pyg(level)]
        assert found == [(-(-data.num_nodes // 2**level), data.y.tolist()) for data in dataset]


def test_coarsen_is_a_pre_transform_whose_graphs_batch():
    class Molecules(InMemoryDataset):
        processed_file_names = "data.pt"

        def process(self):
            self.save([self.pre_transform(data) for data in graphs], self.processed_paths[0])

    graphs = []
    for size in (7, 1, 2, 12):
        ends = from_networkx(nx.path_graph(size)).edge_index
        graphs.append(
            Data(
                torch.ones(size, 3), ends, torch.ones(ends.shape[1], 2), torch.tensor([[size, 0.5]]), smiles="C" * size
            )
        )
    dataset = Molecules("molecules", pre_transform=Coarsen(ratio=0.5))
    dataset.load(dataset.processed_paths[0])
    (batch,) = DataLoader(dataset, 4)
    assert batch.validate() and batch.ptr.tolist() == [0, 4, 5, 6, 12] and batch.y[:, 0].tolist() == [7, 1, 2, 12]
    assert (
        batch.edge_attr.shape == (16, 2)
        and batch.smiles[2] == "CC"
        and repr(dataset.pre_transform) == "Coarsen(ratio=0.5)"
    )
    with pytest.raises(lspool_cli.LspoolError, match="did you mean ratio"):
        Coarsen(ration=0.5)

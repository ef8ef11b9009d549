"""The public torch layers, and their agreement with the NumPy code that `pool -w` runs."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import lspool, put
from torch_geometric.data import Batch, Data
from torch_geometric.nn import (
    GCNConv,
    GINEConv,
    GraphConv,
    Sequential,
    TopKPooling,
    dense_diff_pool,
    dense_mincut_pool,
    global_mean_pool,
)
from torch_geometric.utils import from_networkx, to_dense_adj

import lspool_cli
from lspool_cli.layers import DiffPool, LSPool, LSPoolCover, MinCutPool, Network
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.learning.ops import TorchOps
from lspool_cli.nn.views import Topology

LAYERS = {
    "lspool": lambda: LSPool(4, edge_dim=1),
    "lspool-cover": lambda: LSPoolCover(4, edge_dim=1),
    "diffpool": lambda: DiffPool(4, 3),
    "mincut": lambda: MinCutPool(4, 3, balance=True),
}
LOSSES = {"diffpool": ("link_loss", "entropy_loss"), "mincut": ("cut_loss", "orthogonality_loss")}


def sample(size, density=0.3):
    torch.manual_seed(size)
    edge_index = from_networkx(nx.gnp_random_graph(size, density, size)).edge_index
    weight = (1 + edge_index.sum(0, keepdim=True).T % 3).double()
    return Data(x=torch.randn(size, 4, dtype=torch.float64), edge_index=edge_index, edge_attr=weight)


def run(layer, data):
    return layer(data.x, data.edge_index, data.edge_attr, data.batch)


@pytest.mark.parametrize("method", LAYERS)
def test_two_layers_in_a_users_model_get_finite_gradients(method):
    batch = Batch.from_data_list([sample(12), sample(5, density=0), sample(20)])
    first, conv, second = LAYERS[method]().double(), GCNConv(4, 4).double(), LAYERS[method]().double()
    one = run(first, batch)
    two = second(conv(one.x, one.edge_index, one.edge_attr[:, 0]), one.edge_index, one.edge_attr, one.batch)
    loss = global_mean_pool(two.x, two.batch).square().sum() + one.unpool(two.unpool(two.x)).sum()
    sum((getattr(two, name) for name in LOSSES.get(method, ())), loss).backward()
    for name, parameter in [*first.named_parameters(), *second.named_parameters()]:
        assert parameter.grad.isfinite().all() and (parameter.grad.abs().sum() > 0 or name.endswith("bias")), name


@pytest.mark.parametrize("method", LAYERS)
def test_gradients_match_finite_differences(method):
    data, layer = sample(9), LAYERS[method]().double().eval()
    inputs = data.x.requires_grad_(), data.edge_attr.requires_grad_()
    assert torch.autograd.gradcheck(lambda x, edge_attr: layer(x, data.edge_index, edge_attr).x, inputs)


@pytest.mark.parametrize("method", LAYERS)
def test_a_graph_is_the_same_alone_and_in_a_batch(method):
    graphs, layer = [sample(7), sample(30), sample(11)], LAYERS[method]().double().eval()
    together, alone = run(layer, Batch.from_data_list(graphs)), [run(layer, graph) for graph in graphs]
    assert torch.allclose(together.x, torch.cat([result.x for result in alone]))
    assert torch.allclose(together.assignment.to_dense(), torch.block_diag(*(r.assignment.to_dense() for r in alone)))
    for loss in LOSSES.get(method, ()):
        assert torch.allclose(getattr(together, loss), sum(getattr(result, loss) for result in alone) / 3)


def test_diffpool_matches_the_dense_formulas():
    data = sample(15)
    result = run(DiffPool(4, 3).double(), data)
    s, dense = result.assignment.to_dense(), to_dense_adj(data.edge_index, None, data.edge_attr[:, 0], 15)[0]
    x, adjacency, link, entropy = dense_diff_pool(data.x, dense, s.log(), normalize=False)
    assert torch.allclose(result.x, x[0]) and torch.allclose(result.edge_attr.view(3, 3), adjacency[0])
    assert torch.allclose(result.link_loss, link / (dense.square().sum() + 15).sqrt())
    assert torch.allclose(result.entropy_loss, entropy)


def test_mincut_matches_the_dense_formulas():
    data = sample(15)
    result = run(MinCutPool(4, 3).double(), data)
    s, dense = result.assignment.to_dense(), to_dense_adj(data.edge_index, None, data.edge_attr[:, 0], 15)[0]
    x, adjacency, cut, orthogonality = dense_mincut_pool(data.x, dense, s.log())
    assert torch.allclose(result.x, x[0])
    assert torch.allclose(to_dense_adj(result.edge_index, None, result.edge_weight), adjacency)
    assert torch.allclose(result.cut_loss, cut) and torch.allclose(result.orthogonality_loss, orthogonality)


@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
@pytest.mark.parametrize("shape", [None, (), (4,)])
def test_results_unpack_like_those_of_topk(kind, shape):
    data = Batch.from_data_list([sample(12), sample(20)])
    arguments = data.x, data.edge_index, None if shape is None else torch.rand(data.num_edges, *shape), data.batch
    result, theirs = kind(4, ratio=0.5).double()(*arguments), TopKPooling(4, ratio=0.5).double()(*arguments)
    x, edge_index, edge_attr, batch, perm, score = result
    assert [part.shape for part in (x, batch, perm, score)] == [theirs[n].shape for n in (0, 3, 4, 5)]
    assert edge_attr is None if shape is None else edge_attr.shape == (edge_index.shape[1], *shape)
    assert torch.equal(data.batch[perm], batch) and torch.equal(score, result.score[result.kept])
    assert result.edge_attr.shape == (edge_index.shape[1], 1) and result[0] is result.x


@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
def test_edge_features_and_weights_survive_as_plain_loops_say(kind):
    data, layer = sample(14), kind(4).double()
    weight, features = data.edge_attr[:, 0], (data.edge_index.prod(0)[:, None] * torch.tensor([1, -2])).double()
    arc = {tuple(pair): number for number, pair in enumerate(data.edge_index.T.tolist())}
    result = layer(data.x, data.edge_index, features, edge_weight=weight)
    kept, cluster = result.kept.tolist(), result.assignment.to_dense().argmax(1).tolist()
    for (a, b), our_weight, our_features in zip(
        result.edge_index.T.tolist(), result.edge_weight, result[2], strict=True
    ):
        if kind is LSPoolCover:
            routes = [[number] for (i, j), number in arc.items() if (cluster[i], cluster[j]) == (a, b)]
        else:
            legs = [[(kept[end], j) for end in (a, b) if kept[end] != j] for j in range(14)]
            routes = [[arc[leg] for leg in route] for route in legs if all(leg in arc for leg in route)]
        assert torch.allclose(our_weight, sum(weight[route].prod() for route in routes))
        assert torch.allclose(our_features, features[[leg for route in routes for leg in route]].mean(0))
    ones = layer(data.x, data.edge_index, edge_weight=torch.ones_like(weight))
    assert torch.equal(ones[2], layer(data.x, data.edge_index).edge_weight)

    def pooled_edges(features, weight):
        result = layer(data.x, data.edge_index, features, edge_weight=weight)
        return result.edge_features, result.edge_weight

    assert torch.autograd.gradcheck(pooled_edges, (features.requires_grad_(), weight.requires_grad_()), fast_mode=True)


@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
def test_a_layer_takes_topks_place_in_a_sequential_model(kind):
    data, flow = Batch.from_data_list([sample(12), sample(20)]), "x, edge_index, edge_attr"
    model = Sequential(
        f"{flow}, batch",
        [
            (kind(4, ratio=0.8), f"{flow}, batch -> {flow}, batch, _, _"),
            (GINEConv(torch.nn.Linear(4, 2), edge_dim=1), f"{flow} -> x"),
            (global_mean_pool, "x, batch -> x"),
        ],
    )
    assert model(data.x.float(), data.edge_index, data.edge_attr.float(), data.batch).shape == (2, 2)


@pytest.mark.parametrize("method", LAYERS)
def test_compile_autocast_copies_and_resets(method):
    data, layer = Batch.from_data_list([sample(12), sample(20)]), LAYERS[method]()
    data.x, data.edge_attr = data.x.bfloat16().float(), data.edge_attr.float()

    def model(x):
        result = layer(x, data.edge_index, data.edge_attr, data.batch)
        extra = 0 if method in LOSSES else sum(part.sum() for part in result)
        return result.unpool(result.x).sin() + result.assignment.to_dense().sum() + extra

    expected, twin = model(data.x), copy.deepcopy(layer)
    torch.compiler.reset()
    assert torch.allclose(torch.compile(model, backend="aot_eager")(data.x), expected)
    with torch.autocast("cpu"):
        assert torch.allclose(model(data.x.bfloat16()), expected)
    before = run(layer, data).x
    layer.reset_parameters()
    assert torch.equal(run(twin, data).x, before) and not torch.equal(run(layer, data).x, before)


@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
def test_rows_are_normalised_unless_the_published_sum_is_asked_for(kind):
    data, layer, published = sample(14), kind(4).double(), kind(4, normalize=False).double()
    published.load_state_dict(layer.state_dict())
    result, sums = run(layer, data), run(published, data).x
    graph, cluster = nx.Graph(data.edge_index.T.tolist()), result.assignment.to_dense().argmax(1)
    for place, node in enumerate(result.kept.tolist()):
        members = [node, *graph[node]] if kind is LSPool else (cluster == place).nonzero()[:, 0].tolist()
        total, degree = sum(result.score[j] * data.x[j] for j in members), (result.edge_index[0] == place).sum().item()
        assert torch.allclose(sums[place], total)
        assert torch.allclose(result.x[place], total / len(members) / (1 + degree) ** 0.5)
    assert repr(published).endswith("(4, ratio=0.5, normalize=False)")


@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
def test_activations_do_not_grow_through_three_blocks(kind):
    def growth(**options):
        torch.manual_seed(0)
        x, edge_index = torch.ones(60, 128), from_networkx(nx.random_geometric_graph(60, 0.18, seed=0)).edge_index
        for _ in range(3):
            x, edge_index, *_ = kind(128, 0.8, **options)(GraphConv(128, 128)(x, edge_index).relu(), edge_index)
        return x.abs().mean()

    assert growth() < 1 < growth(normalize=False)


def test_a_layer_prints_its_settings():
    assert [repr(make()) for make in LAYERS.values()] == [
        "LSPool(4, ratio=0.5, edge_dim=1)",
        "LSPoolCover(4, ratio=0.5, edge_dim=1)",
        "DiffPool(4, clusters=3)",
        "MinCutPool(4, clusters=3, balance=True)",
    ]


def test_hand_written_weights_load_into_the_layer():
    weights = "node_features: [x_0, x_1, x_2, x_3]\nedge_features: [edge_attr_0]\n"
    weights += "w1: [1, -1, 0.5, 0]\nw2: [0.1, 0.2, 0.3, -0.4]\nw3: [-0.5]\nw: [0.8, 0.5, 0.3]\n"
    lspool("export", put("w.yaml", weights), "-o", "w.pt")
    data, layer = sample(20), LSPool(4, edge_dim=1, normalize=False).double()
    layer.load_state_dict(torch.load("w.pt"))
    ours, theirs = lspool_cli.pool(data, weights="w.yaml").to_pyg(), run(layer, data)
    assert torch.allclose(ours.x.double(), theirs.x, atol=1e-5)
    assert torch.equal(
        to_dense_adj(ours.edge_index, None, ours.edge_weight).double(),
        to_dense_adj(theirs.edge_index, None, theirs.edge_attr[:, 0]),
    )


@pytest.mark.parametrize("method", LAYERS)
def test_pool_agrees_with_the_trained_torch_network(method, trained):
    model, exact = lspool_cli.load_model(trained(method)), {"min_share": 0} if method in LOSSES else {}
    result = lspool_cli.pool(nx.gnp_random_graph(120, 0.06, 3), weights=model, **exact)
    topology = Topology.of(result.source)
    x = torch.tensor(model.schema.matrices(result.source, topology)[0])
    view = ARCHITECTURES[method].view(TorchOps(x), topology, None)
    for tier, ours in zip(Network.of(model).double().architecture.tiers, result.levels, strict=True):
        step = tier.pool(x, tier.encoder(x, view), view)
        x, view = step.x.detach(), step.view
        assert np.allclose(
            np.stack([ours.graph.node_data[f"pool_x{n}"] for n in range(64)], 1), x, rtol=1e-4, atol=1e-4
        )
        assert np.allclose(
            ours.assignment.shares.toarray(), step.unpool(torch.eye(len(x)).double()).detach(), atol=1e-4
        )


def test_wrong_widths_are_named():
    with pytest.raises(ValueError, match=r"expected \(in_channels, edge_dim\) = \(4, 2\), got \(4, 1\)"):
        run(LSPool(4, edge_dim=2), sample(5))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("method", LAYERS)
def test_cuda_agrees_with_the_cpu(method):
    batch, layer = Batch.from_data_list([sample(12), sample(20)]), LAYERS[method]().double()
    expected = run(layer, batch).x
    assert torch.allclose(run(layer.cuda(), batch.cuda()).x.cpu(), expected)

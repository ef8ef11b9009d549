"""The public torch layers, and their agreement with the NumPy code that `pool -w` runs."""

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import lspool, put
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, dense_diff_pool, global_mean_pool
from torch_geometric.utils import from_networkx, to_dense_adj

import lspool_cli
from lspool_cli.layers import DiffPool, LSPool, LSPoolCover, MinCutPool, Network
from lspool_cli.learning.ops import TorchOps
from lspool_cli.methods import method_named
from lspool_cli.pooling.topology import Topology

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


def test_hand_written_weights_load_into_the_layer():
    weights = "node_features: [x_0, x_1, x_2, x_3]\nedge_features: [edge_attr_0]\n"
    weights += "w1: [1, -1, 0.5, 0]\nw2: [0.1, 0.2, 0.3, -0.4]\nw3: [-0.5]\nw: [0.8, 0.5, 0.3]\n"
    lspool("export", put("w.yaml", weights), "-o", "w.pt")
    data, layer = sample(20), LSPool(4, edge_dim=1).double()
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
    view = method_named(method).view(TorchOps(x), topology, None)
    for tier, ours in zip(Network.of(model).double().architecture.tiers, result.levels, strict=True):
        step = tier.pool(x, tier.encoder(x, view.convolved), view)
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

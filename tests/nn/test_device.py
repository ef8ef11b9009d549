"""The primitives for a GPU, run on the CPU: they agree with NumPy's, and send no structure to the host."""

from collections import Counter
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import SAMPLES, multigraphs, put
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch_geometric.data import Batch, Data
from torch_geometric.utils import grid

import lspool_cli
from lspool_cli.layers import DiffPool, LSPool, LSPoolCover, MinCutPool
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning import device
from lspool_cli.nn.learning.objectives import average_measures, compute_loss
from lspool_cli.nn.learning.trainer import Trainer
from lspool_cli.nn.ops import HOST
from lspool_cli.nn.targets import Target
from lspool_cli.nn.task import find_task, make_split

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]
WAITS = {"_local_scalar_dense", "nonzero", "_unique2", "equal", "bincount", "masked_select", "_sparse_sparse_matmul"}


def resident():
    """Makes CPU tensors take the path that those of a GPU do."""
    return patch.object(device, "RESIDENT", {"cpu", "cuda"})


class Transfers(TorchFunctionMode):
    """The sizes of what would cross between the host and a GPU. Mixing their arrays, which a GPU refuses, fails."""

    def __init__(self):
        super().__init__()
        self.sizes = [0]

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name = getattr(function, "__name__", "")
        assert name != "__array__", "NumPy was given a tensor"
        assert not any(isinstance(leaf, np.ndarray) for leaf in tree_leaves(arguments)), f"{name} was given NumPy's"
        if name in ("cpu", "numpy", "tolist") or (keywords or {}).get("non_blocking"):
            self.sizes.append(arguments[0].numel())
        return function(*arguments, **keywords or {})


class Waits(TorchDispatchMode):
    """The operations whose result, or its size, the host would wait for."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name, keywords = function.overloadpacket.__name__, keywords or {}
        is_masked = name.startswith("index") and any(
            isinstance(leaf, torch.Tensor) and leaf.dtype == torch.bool for leaf in tree_leaves(arguments[1:2])
        )
        if name in WAITS or is_masked or (name == "repeat_interleave" and keywords.get("output_size") is None):
            self.counts[name] += 1
        return function(*arguments, **keywords)


class Nondeterministic(TorchDispatchMode):
    """Collects the operations that the manual of `torch.use_deterministic_algorithms` lists as refused on CUDA."""

    def __init__(self):
        super().__init__()
        self.refused, self.seen = set(), set()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name = function.overloadpacket.__name__.strip("_")
        self.seen.add(name)
        if (
            name.startswith(("nll_loss", "embedding_bag_backward", "embedding_bag_dense_backward"))
            or name in ("histc", "median", "put")
            or (name == "cumsum" and arguments[0].is_floating_point())
            or (name == "bincount" and len(arguments) > 1 and arguments[1] is not None)
            or (name == "scatter_reduce" and arguments[4] == "prod")
        ):
            self.refused.add(name)
        return function(*arguments, **keywords or {})


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    with resident(), Nondeterministic() as operations:
        yield operations
    torch.use_deterministic_algorithms(False)


def as_data(graph):
    """Few distinct features, so that many scores tie."""
    x = torch.tensor([[data["kind"], abs(data["u"]) // 1] for data in graph.nodes.values()]).double().reshape(-1, 2)
    edges = torch.tensor(list(graph.edges(data="weight"))).double().reshape(-1, 3)
    return Data(x=x, edge_index=edges[:, :2].T.long(), edge_attr=edges[:, 2:], num_nodes=len(x))


def mesh(side, graphs=1):
    torch.manual_seed(0)
    return Batch.from_data_list([Data(x=torch.randn(side**2, 8), edge_index=grid(side, side)[0])] * graphs)


@pytest.mark.parametrize("place", DEVICES)
@pytest.mark.parametrize("kind", [LSPool, LSPoolCover])
@given(st.lists(multigraphs(), min_size=1, max_size=3), st.sampled_from([{"ratio": 0.3}, {"ratio": 0.9}, {"nodes": 2}]))
def test_both_backends_give_the_same_clusters_ties_included(kind, place, graphs, size):
    data, layer = Batch.from_data_list([as_data(graph) for graph in graphs]), kind(2, **size).double()
    layer.load_state_dict({name: torch.tensor([1, -0.5]) for name in ("w1", "w2", "w")})

    def results(data):
        result = layer(data.x, data.edge_index, data.edge_attr, data.batch)
        return [part.cpu() for part in (*result, result.edge_weight, result.assignment.to_dense())]

    expected = results(data)
    layer.to(place)
    with resident():
        torch.testing.assert_close(results(data.to(place)), expected)


@pytest.mark.parametrize("place", DEVICES)
@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_long_paths_in_any_order_have_the_same_components_and_cover(place, seed):
    """A path of rising scores takes the cover's scrambled order, and a shuffled one takes many rounds of joining."""
    random, structure = np.random.default_rng(seed), device.DeviceStructure(torch.device(place))
    order, is_linked = random.permutation(400), random.random(399) > 0.02
    ends, x = np.stack([order[:-1], order[1:]])[:, is_linked], torch.tensor(np.argsort(order)[:, None] / 400)
    ours = structure.components(structure.symmetric(*map(structure.put, (*ends, np.ones(ends.shape[1]))), 400))
    assert ours.tolist() == HOST.components(HOST.symmetric(*ends, np.ones(ends.shape[1]), 400)).tolist()
    layer = LSPoolCover(1, 0.1).double()
    layer.w2.data.zero_()
    expected = layer(x, torch.tensor(ends)).assignment.indices()
    with resident():
        assert torch.equal(layer.to(place)(x.to(place), structure.put(ends)).assignment.indices().cpu(), expected)


@pytest.mark.parametrize("place", DEVICES)
@pytest.mark.parametrize("method", ["lspool", "lspool-cover", "diffpool", "mincut"])
@pytest.mark.parametrize("target", [None, "u"])
def test_training_on_the_device_follows_training_on_the_host(method, target, place):
    graphs = [nx.gnp_random_graph(12 + number, 0.25, number) for number in range(12)]
    for number, graph in enumerate(graphs):
        graph.graph["label"] = number % 2
        for name in "uv":
            nx.set_node_attributes(
                graph, dict(enumerate(np.random.default_rng([number, ord(name)]).normal(size=30))), name
            )
    data = lspool_cli.Graph.join([lspool_cli.pool(graph).source for graph in graphs])
    options = {
        "method": method,
        "target": target,
        "config": put("c.yaml", "epochs: 1\ndropout: 0\nlearning_rate: 1e-5"),
    }
    expected = lspool_cli.train(data, device="cpu", **options).report.history[0].train.loss
    with resident():
        assert lspool_cli.train(data, device=place, **options).report.history[0].train.loss == pytest.approx(
            expected, rel=0.01
        )


@pytest.mark.parametrize(
    ("make", "most_waits"),
    [
        (lambda: LSPool(8), 10),
        (lambda: LSPoolCover(8), 100),
        (lambda: DiffPool(8, 4), 10),
        (lambda: MinCutPool(8, 4), 10),
    ],
)
def test_a_layer_sends_only_counts_and_waits_a_few_times(make, most_waits):
    layer, data = make(), mesh(40, graphs=3)
    # A tensor that is made without naming its device is on `meta`, and so fails as it would beside those of a GPU.
    with resident(), torch.device("meta"), Transfers() as transfers, Waits() as waits:
        layer(data.x, data.edge_index, None, data.batch).x.sum().backward()
    assert max(transfers.sizes) <= 16 and 0 < waits.counts.total() <= most_waits


@pytest.mark.parametrize("method", ["lspool", "lspool-cover", "diffpool"])
def test_the_dataset_moves_once_and_an_epoch_sends_only_counts(method):
    graph, config = lspool_cli.read(SAMPLES / "MOTIFS"), Config(method=method)
    task = find_task(graph, config)
    with resident():
        trainer = Trainer(graph, task, make_split(graph, task, config), config, torch.device("cpu"))
        with Transfers() as transfers:
            measures = list(trainer.steps(1))
        with Transfers() as afterwards:
            average_measures(measures, trainer.data)
    assert 0 < max(transfers.sizes) <= config.batch_size + 1
    assert sum(size > config.batch_size for size in afterwards.sizes) <= 4  # the epoch's rows and outputs, in one go


@pytest.mark.parametrize("place", DEVICES)
@pytest.mark.parametrize("kind", [LSPool, LSPoolCover, DiffPool, MinCutPool])
def test_a_layer_has_deterministic_first_and_second_derivatives(kind, place, deterministic):
    data = mesh(3).to(place)
    layer = (kind(8) if kind in (LSPool, LSPoolCover) else kind(8, 2, 4)).double().to(place).eval()
    x, weight = data.x.double().requires_grad_(), torch.ones(data.num_edges, device=place).double().requires_grad_()

    def pool(x, weight):
        result = layer(x, data.edge_index, edge_weight=weight)
        return result.x, result.edge_weight

    assert torch.autograd.gradcheck(pool, (x, weight), fast_mode=True)
    assert torch.autograd.gradgradcheck(pool, (x, weight), fast_mode=True)
    assert "index_add" in deterministic.seen and not deterministic.refused


@pytest.mark.parametrize("place", DEVICES)
@pytest.mark.parametrize("method", ["lspool", "lspool-cover", "diffpool"])
def test_training_uses_only_deterministic_operations(method, place, deterministic):
    graph = lspool_cli.read(SAMPLES / "MOTIFS").subset(np.arange(20))
    lspool_cli.train(graph, method=method, device=place, config=put("c.yaml", "epochs: 1\ndirect: 0"))
    assert "native_batch_norm_backward" in deterministic.seen and not deterministic.refused


@pytest.mark.parametrize("cells", [1, 2**24])
def test_the_largest_gap_and_its_gradient_on_a_star_beside_an_isolated_node(cells, monkeypatch):
    monkeypatch.setattr(device, "GAP_CELLS", cells)
    x = torch.tensor([[0.0, 5], [1, -2], [-3, 6], [9, 9]], requires_grad=True)
    ops = device.DeviceOps(x)
    gaps = ops.largest_gap(ops.structure.symmetric(torch.tensor([0, 0]), torch.tensor([1, 2]), torch.ones(2), 4), x)
    gaps.sum().backward()
    assert gaps.tolist() == [[3, 7], [1, 7], [3, 1], [0, 0]]
    assert x.grad.tolist() == [[1, 1], [1, -2], [-2, 1], [0, 0]]


def test_the_loss_is_the_cross_entropy_without_unknown_classes():
    logits, target = torch.tensor([[1.0, 3], [2, -1], [0, 4]]), torch.tensor([1, 1, -1])
    expected = torch.nn.functional.cross_entropy(logits[:2], target[:2], reduction="sum") / 3
    assert compute_loss(logits, target.float()[:, None], [Target("y", ("a", "b"))]) == pytest.approx(expected)


def test_landmarks_are_the_same_where_the_structure_stays_on_the_device():
    graph, config = lspool_cli.read(SAMPLES / "MOTIFS").subset(np.arange(20)), Config(landmarks=2, hidden=8)
    task = find_task(graph, config)

    def first_loss():
        trainer = Trainer(graph, task, make_split(graph, task, config), config, torch.device("cpu"))
        return next(trainer.steps(1)).loss.item()

    with resident():
        on_device = first_loss()
    assert on_device == pytest.approx(first_loss(), rel=1e-3)

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from helpers import SAMPLES, lspool
from scipy import sparse
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import from_networkx

import lspool_cli


def test_the_command_and_the_api_write_the_same_bytes(tmp_path):
    lspool_cli.write(lspool_cli.pool(lspool_cli.read(SAMPLES / "town.graphml"), ratio=0.2), "o.graphml")
    assert (tmp_path / "o.graphml").read_text() == lspool("pool", SAMPLES / "town.graphml", "--ratio", 0.2).stdout


def test_networkx_keeps_its_labels():
    graph = nx.grid_2d_graph(4, 4)
    result = lspool_cli.pool(graph, levels=2)
    coarse = result.to_networkx()
    homes = result.lift({node: node for node in coarse})
    assert len(coarse) == 4 and list(homes) == list(graph) and set(homes.values()) == set(coarse)
    assert result.lift({node: float(node[0]) for node in coarse}) == {node: home[0] for node, home in homes.items()}
    assert result.lift(np.arange(8), level=1).tolist() == result.assignments[0].shares.indices.tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_scipy(directed):
    adjacency = nx.to_scipy_sparse_array(nx.gnp_random_graph(40, 0.1, 1, directed))
    result = lspool_cli.pool(adjacency)
    expected = (result.assignment.T @ adjacency @ result.assignment).toarray()
    assert np.array_equal(result.to_scipy().toarray(), expected - np.diag(np.diag(expected)))


def test_pyg():
    data = from_networkx(nx.cycle_graph(10))
    data.x, data.y = torch.arange(20.0).view(10, 2), torch.tensor([1])
    result = lspool_cli.pool(data)
    coarse, members = result.to_pyg(), torch.tensor(result.assignment.toarray()).float()
    assert torch.allclose(coarse.x, members.T @ data.x / members.sum(0)[:, None]) and coarse.y.tolist() == [1]
    assert torch.allclose(result.lift(coarse.x), members @ coarse.x)
    assert [item.num_nodes for item in lspool_cli.pool(Batch.from_data_list([data, data])).to_pyg()] == [5, 5]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([1, 2], "got list"),
        (sparse.eye_array(2, 3), "square"),
        (nx.Graph([(1, "1")]), "both written"),
        (nx.Graph([(1, 2, {"weight": np.inf})]), "finite"),
    ],
)
def test_bad_input(value, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        lspool_cli.pool(value)


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 2.5},
        {"nodes": "3x"},
        {"ratio": [0.5]},
        {"levels": True},
        {"method": 3},
        {"weights": 3},
        {"features": [None]},
        {"aggregate": ["a"]},
        {"aggregate": {"a": None}},
        {"partition": [0, 1]},
        {"seed": -1},
        {"colour": "red"},
        {"progress": 3},
        {"method": "lspool", "min_share": 0.1},
    ],
)
def test_bad_options(options):
    with pytest.raises(lspool_cli.LspoolError):
        lspool_cli.pool(nx.path_graph(4), **options)


def test_bad_calls():
    result = lspool_cli.pool(nx.path_graph(4))
    calls = [
        lambda: lspool_cli.pool("graph.csv"),
        lambda: lspool_cli.pool(HeteroData()),
        lambda: lspool_cli.pool(Data(torch.ones(2, 1), torch.tensor([[0.0], [1.0]]))),
        lambda: lspool_cli.pool(Data(edge_index=torch.tensor([[0], [1]]), edge_attr=torch.ones(5), num_nodes=2)),
        lambda: lspool_cli.load_model(None),
        lambda: result.lift(None),
        lambda: result.lift([[1], [2, 3]]),
        lambda: result.lift([1, 2], level="last"),
        lambda: result.to_pyg(2),
    ]
    for call in calls:
        with pytest.raises(lspool_cli.LspoolError):
            call()


def test_means_of_huge_numbers():
    graph = nx.path_graph(3)
    nx.set_node_attributes(
        graph, {0: {"v": -1.7e308, "w": 1.7e308}, 1: {"v": 1.7e308, "w": 1.7e308}, 2: {"v": 1.5e308}}
    )
    data = lspool_cli.pool(graph, nodes=1).graph.node_data
    assert (data["v"][0], data["w"][0]) == (pytest.approx(0.5e308), 1.7e308)
    with pytest.raises(lspool_cli.LspoolError, match="more than a float can hold"):
        lspool_cli.pool(graph, nodes=1, aggregate={"w": "sum"})


def test_more_edges_than_the_indices_hold_are_refused():
    ends = np.broadcast_to(np.int32(0), 2**30)
    with pytest.raises(lspool_cli.LspoolError, match="1,073,741,824 edges are past the limit"):
        lspool_cli.Graph.single(pl.Series(["a"]), ends, ends, None, False)

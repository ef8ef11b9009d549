import networkx as nx
import numpy as np
import pytest
import torch
from helpers import SAMPLES, lspool
from scipy import sparse
from torch_geometric.data import Batch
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
        (nx.Graph([(1, 2, {"weight": np.nan})]), "finite"),
    ],
)
def test_bad_input(value, cause):
    with pytest.raises(lspool_cli.LspoolError, match=cause):
        lspool_cli.pool(value)

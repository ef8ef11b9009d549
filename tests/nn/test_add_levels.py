"""The transform `AddLevels`."""

import pytest
import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.utils import grid, to_dense_adj

from lspool_cli.core.errors import UsageError
from lspool_cli.transforms import AddLevels


def mesh(side):
    edge_index, pos = grid(side, side)
    return Data(torch.randn(side**2, 2), edge_index[:, edge_index[0] != edge_index[1]], pos=pos, name="sheet")


def test_each_level_of_a_batch_is_the_contraction_of_the_one_below():
    meshes = [mesh(side) for side in (5, 9, 6)]
    InMemoryDataset.save([AddLevels(ratio=0.3, levels=2)(data) for data in meshes], "cache.pt")
    dataset = InMemoryDataset()
    dataset.load("cache.pt")
    (batch,) = DataLoader(dataset, 3)
    assert torch.equal(batch.x, torch.cat([data.x for data in meshes])) and "cluster_1" not in meshes[0]
    assert batch.batch_1.bincount().tolist() == [8, 25, 11] and batch.batch_2.bincount().tolist() == [3, 8, 4]
    adjacency, graph = to_dense_adj(batch.edge_index)[0], batch.batch
    for level in (1, 2):
        cluster, index, weight = (batch[f"{key}_{level}"] for key in ("cluster", "edge_index", "edge_weight"))
        members = torch.nn.functional.one_hot(cluster).float()
        adjacency = (members.T @ adjacency @ members).fill_diagonal_(0)
        assert torch.equal(to_dense_adj(index, edge_attr=weight)[0], adjacency)
        assert torch.equal(batch[f"batch_{level}"][cluster], graph)
        graph = batch[f"batch_{level}"]
    assert torch.equal(batch[1].edge_index_2, dataset[1].edge_index_2)


def test_counts_give_the_levels_and_a_level_may_have_no_edges():
    (batch,) = DataLoader([AddLevels(nodes=[6, 1])(mesh(5))] * 2, 2)
    assert batch.cluster_2.tolist() == [0] * 6 + [1] * 6 and batch.edge_index_2.shape == (2, 0)


def test_overlapping_clusters_and_a_second_set_of_levels_are_refused():
    with pytest.raises(UsageError, match="exactly one cluster"):
        AddLevels(method="lspool")(mesh(6))
    with pytest.raises(UsageError, match="already"):
        AddLevels()(AddLevels()(mesh(4)))

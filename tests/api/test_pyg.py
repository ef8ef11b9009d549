"""Every field of a `Data` is carried, left out with a note, or refused."""

import pytest
import torch
from torch_geometric import transforms
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

import lspool_cli

PAIRS = {0: "a", 1: "a", 2: "b", 3: "b", 4: "c", 5: "c"}


def path(**fields):
    """Six nodes in a row."""
    one_way = torch.stack([torch.arange(5), torch.arange(1, 6)])
    return Data(**{"x": torch.arange(6.0).view(6, 1), "edge_index": torch.cat([one_way, one_way.flip(0)], 1), **fields})


def in_pairs(data):
    result = lspool_cli.pool(data, partition=PAIRS)
    return result.to_pyg(), " ".join(result.notes)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
def test_adj_t_gives_the_edges_in_their_direction(layout):
    data = path(edge_index=torch.tensor([[1, 4], [2, 3]]), edge_weight=torch.tensor([2.0, 7.0]))
    data = transforms.ToSparseTensor(layout=layout)(data)
    torch.save(data, "g.pt")
    with pytest.raises(lspool_cli.LspoolError, match="save its to_dict"):
        lspool_cli.read("g.pt")
    torch.save(data.to_dict(), "g.pt")
    for given in (data, lspool_cli.read("g.pt")):
        coarse, _ = in_pairs(given)
        assert (coarse.edge_index.tolist(), coarse.edge_weight.tolist()) == ([[0, 2], [1, 1]], [2, 7])
        assert coarse.x.tolist() == [[0.5], [2.5], [4.5]]


def test_a_mesh_is_pooled_along_the_sides_of_its_faces():
    mesh = Data(pos=torch.eye(6, 3), face=torch.tensor([[0, 1, 2], [3, 4, 5]]).T)
    coarse, notes = in_pairs(mesh)
    assert (coarse.edge_weight.tolist(), coarse.pool_internal_weight.tolist()) == ([2] * 4, [1, 0, 1])
    assert "come from face" in notes and not any(key.startswith("face") for key in coarse.to_dict())


def test_fields_that_number_the_nodes_are_left_out_with_a_note():
    pairs = path().edge_index
    data = path(edge_label_index=pairs, edge_label=torch.ones(10), face=pairs.repeat(2, 1)[:3], seeds=torch.arange(4))
    coarse, notes = in_pairs(data)
    assert coarse.to_dict().keys() == in_pairs(path())[0].to_dict().keys()
    assert "edge_label_index, edge_label, face" in notes and "seeds" in notes
    assert "seeds" in " ".join(lspool_cli.write(data, "g.graphml"))


@pytest.mark.parametrize("key", ["edge_label", "y"])
@pytest.mark.parametrize("preserve", ["structure", "features"])
def test_a_target_of_the_edges_never_becomes_a_feature(key, preserve):
    result = lspool_cli.pool(path(**{key: torch.full((10,), 3)}), preserve=preserve)
    lspool_cli.write(result, "g.pt")
    for coarse in (result.to_pyg(), lspool_cli.pool(lspool_cli.read("g.pt"), ratio=1, preserve=preserve).to_pyg()):
        is_loop = coarse.edge_index[0] == coarse.edge_index[1]
        assert coarse.edge_attr is None and coarse[key].tolist() == torch.where(is_loop, -1, 3).tolist()


def test_lists_of_training_nodes_become_masks():
    lists = {"train_idx": torch.tensor([1]), "valid_idx": torch.tensor([0, 2]), "test_idx": torch.tensor([3, 4])}
    coarse, notes = in_pairs(path(y=torch.tensor([5, 6, 7, 8, 9, 0]), **lists))
    masks = [coarse[f"{part}_mask"].nonzero().ravel().tolist() for part in ("train", "val", "test")]
    assert (coarse.y.tolist(), masks) == ([6, 7, 9], [[0], [1], [2]]) and "train_idx became train_mask" in notes
    with pytest.raises(lspool_cli.LspoolError, match="train_idx must be one list of node numbers from 0 to 5"):
        in_pairs(path(train_idx=torch.tensor([6])))


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_integer_features_stay_categories(shape):
    data = path(x=torch.tensor([6, 6, 8, 6, 7, 6]).view(shape), edge_attr=torch.full((10,), 2).view(shape))
    whole = lspool_cli.pool(data, nodes=1, preserve="features").to_pyg()
    assert (whole.x.dtype, whole.x.dim(), whole.x.item()) == (torch.long, len(shape), 6)
    (batch,) = DataLoader(lspool_cli.pool([data, data], nodes=2, preserve="features").to_pyg(), 2)
    assert batch.edge_attr.dtype == torch.long and set(batch.x.ravel().tolist()) <= {6, 7, 8}
    assert batch.edge_attr.ravel().tolist() == (2 * (batch.edge_index[0] != batch.edge_index[1])).tolist()


def test_categories_stay_so_through_a_file():
    lspool_cli.write(path(x=torch.tensor([[6], [6], [8], [6], [7], [6]])), "g.graphml")
    assert lspool_cli.pool(lspool_cli.read("g.graphml"), nodes=1, preserve="features").to_pyg().x.tolist() == [[6]]


@pytest.mark.parametrize("dtype", [torch.long, torch.bool])
def test_a_set_of_labels_becomes_their_shares(dtype):
    y = torch.tensor([[1, 0], [1, 1], [0, 0], [0, 0], [0, 1], [1, 1]], dtype=dtype)
    assert in_pairs(path(y=y))[0].y.tolist() == [[1, 0.5], [0, 0], [0.5, 1]]


def test_a_label_of_minus_one_outvotes_nothing():
    data = path(y=torch.tensor([-1, -1, 1, -1, -1, -1]))
    assert lspool_cli.pool(data, nodes=1).to_pyg().y.tolist() == [1]
    assert in_pairs(data)[0].y.tolist() == [-1, 1, -1]


def test_a_point_cloud_is_told_how_to_be_pooled():
    cloud = Data(pos=torch.tensor([[0.0, 0], [0, 1], [9, 0], [9, 1]]) * torch.tensor([1, 0.125]))
    assert 'preserve="features"' in lspool_cli.pool(cloud).notes[0]
    result = lspool_cli.pool(cloud, preserve="features")
    assert sorted(result.to_pyg().pos.tolist()) == [[0, 0.0625], [9, 0.0625]] and not result.notes

"""Trains a GNN on the result of --preserve features, and tests it on the whole graph: python benchmarks/gnn.py DATA

Each cell is the mean test score of three runs, at the epoch that does best on the whole graph's validation nodes.
"""

import warnings
from pathlib import Path

import numpy as np
import torch
from real import data_parser
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn import functional
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, to_undirected

import lspool_cli

RATIOS, SEEDS = (0.1, 0.02), (101, 102, 103)
WIDTH, TYPED_FEATURES = 64, 128
EPOCHS, TYPED_EPOCHS, TEST_EVERY = 100, 60, 5
HELD_OUT, HELD_OUT_RATIO = ("tables/minesweeper.npz", "tables/tolokers.npz"), 0.05


class TwoLayers(nn.Module):
    """A "GCN", a "GCN + self" with a weight for the node itself, or a "GraphSAGE" that ignores the edges' weights.

    Sparse matrices make it faster than PyG's.
    """

    def __init__(self, kind, features, classes):
        super().__init__()
        self.kind, shapes = kind, ((features, WIDTH), (WIDTH, classes))
        self.neighbours = nn.ModuleList(nn.Linear(*shape) for shape in shapes)
        self.own = nn.ModuleList(nn.Linear(*shape, bias=False) for shape in shapes)

    def prepare(self, data):
        """The arguments of `forward`."""
        index, weight = data.edge_index, 1 / data.edge_index[1].bincount()[data.edge_index[1]]
        if self.kind != "GraphSAGE":
            index, weight = gcn_norm(data.edge_index, data.edge_weight, data.num_nodes)
        matrix = torch.sparse_coo_tensor(index.flip(0), weight.float(), (data.num_nodes,) * 2, check_invariants=True)
        is_sparse = data.x.count_nonzero() < 0.02 * data.x.numel()
        return matrix.coalesce().to_sparse_csr(), data.x.to_sparse_csr() if is_sparse else data.x

    def convolve(self, layer, matrix, x):
        gathered = matrix @ (x @ self.neighbours[layer].weight.T) + self.neighbours[layer].bias
        return gathered if self.kind == "GCN" else gathered + x @ self.own[layer].weight.T

    def forward(self, matrix, x):
        return self.convolve(1, matrix, functional.dropout(self.convolve(0, matrix, x).relu(), 0.5, self.training))


def measure(logits, labels):
    """The area under the ROC curve for two classes, and otherwise the accuracy."""
    if logits.shape[1] == 2:
        return roc_auc_score(labels, logits[:, 1] - logits[:, 0])
    return float((logits.argmax(1) == labels).float().mean())


def train_and_test(network, predict_given, given, predict_whole, whole, epochs, decay=5e-3):
    """Trains on the labels of `given`, and returns the score in percent on the test nodes of `whole`."""
    optimiser, results = torch.optim.Adam(network.parameters(), 0.01, weight_decay=decay), []
    for epoch in range(1, epochs + 1):
        network.train()
        optimiser.zero_grad()
        functional.cross_entropy(predict_given()[given.train_mask], given.y[given.train_mask]).backward()
        optimiser.step()
        if epoch % TEST_EVERY == 0:
            network.eval()
            with torch.no_grad():
                logits = predict_whole()
            results.append([measure(logits[mask], whole.y[mask]) for mask in (whole.val_mask, whole.test_mask)])
    return 100 * max(results, key=lambda result: result[0])[1]


def load_arrays(path):
    return {key: torch.from_numpy(array).long() for key, array in np.load(path).items()}


def count_words(arrays):
    x = torch.zeros(len(arrays["label"]), int(arrays["words"][:, 1].max()) + 1)
    x[tuple(arrays["words"].T)] = 1
    return x


def draw_masks(arrays, seed):
    """A random split with as many training, validation and test nodes of each class as the file's."""
    split, label, random = arrays["split"].numpy().copy(), arrays["label"].numpy(), np.random.default_rng(seed)
    for value in np.unique(label):
        split[label == value] = random.permutation(split[label == value])
    return {
        f"{part}_mask": torch.from_numpy(split == number) for number, part in enumerate(("train", "val", "test"), 1)
    }


def with_coarse_graphs(whole):
    return [whole, *(lspool_cli.pool(whole, ratio=ratio, preserve="features").to_pyg() for ratio in RATIOS)]


def score_network(kind, given, whole, seed, **settings):
    torch.manual_seed(seed)
    network = TwoLayers(kind, whole.num_features, int(whole.y.max()) + 1)
    small, large = network.prepare(given), network.prepare(whole)
    return train_and_test(network, lambda: network(*small), given, lambda: network(*large), whole, EPOCHS, **settings)


def score_plain(arrays, seed):
    whole = Data(count_words(arrays), to_undirected(arrays["edges"].T), y=arrays["label"], **draw_masks(arrays, seed))
    graphs = with_coarse_graphs(whole)
    return [score_network(kind, given, whole, seed) for kind in ("GCN", "GraphSAGE") for given in graphs]


def score_held_out(path, split):
    """On one of the file's own splits, and without weight decay, which its few features do not need."""
    arrays = {key: torch.from_numpy(array) for key, array in np.load(path).items()}
    masks = {f"{part}_mask": arrays[f"{part}_masks"][split] for part in ("train", "val", "test")}
    whole = Data(arrays["node_features"], to_undirected(arrays["edges"].T), y=arrays["node_labels"], **masks)
    coarse = lspool_cli.pool(whole, ratio=HELD_OUT_RATIO, preserve="features").to_pyg()
    drawn = np.random.default_rng(split).choice(np.flatnonzero(whole.train_mask), coarse.num_nodes, replace=False)
    graphs = whole, coarse, whole.subgraph(torch.from_numpy(drawn))
    return [score_network("GCN + self", given, whole, split, decay=0) for given in graphs]


def score_typed(arrays, seed):
    """One type has words and labels. The others get the mean of their neighbours' features."""
    torch.manual_seed(seed)
    relations, words, whole = [key.split("_") for key in arrays if "_" in key], count_words(arrays), HeteroData()
    labelled, x = relations[0][0], words @ torch.pca_lowrank(words, TYPED_FEATURES)[2]
    whole[labelled].update({"x": x, "y": arrays["label"], **draw_masks(arrays, seed)})
    for first, second in relations:
        index = arrays[f"{first}_{second}"].T.contiguous()
        whole[first, "to", second].edge_index, whole[second, "to", first].edge_index = index, index.flip(0)
        whole[second].x = scatter(whole[first].x[index[0]], index[1], reduce="mean")

    def score(given):
        torch.manual_seed(seed)
        plain = GraphSAGE(TYPED_FEATURES, WIDTH, 2, int(arrays["label"].max()) + 1, dropout=0.5)
        network = to_hetero(plain, whole.metadata(), aggr="mean")

        def predictor(data):
            return lambda: network(data.x_dict, data.edge_index_dict)[labelled]

        return train_and_test(
            network, predictor(given), given[labelled], predictor(whole), whole[labelled], TYPED_EPOCHS
        )

    return list(map(score, with_coarse_graphs(whole)))


def main(data):
    warnings.filterwarnings("ignore", "Sparse")  # torch calls its sparse tensors beta
    torch.set_num_threads(1)
    print("GCN and then GraphSAGE, or for a typed graph only GraphSAGE: on the whole graph, and at", RATIOS)
    for folder, score in (("labelled", score_plain), ("unlike", score_plain), ("typed", score_typed)):
        for path in sorted(data.glob(f"{folder}/*.npz")):
            cells = np.mean([score(load_arrays(path), seed) for seed in SEEDS], axis=0)
            print(f"| {path.stem} |", *(f"{cell:.1f} |" for cell in cells), flush=True)
    print(f"Held out, GCN + self: on the whole graph, at {HELD_OUT_RATIO}, and on a random subgraph of that size")
    for path in filter(Path.exists, (data / name for name in HELD_OUT)):
        cells = np.mean([score_held_out(path, split) for split in range(len(SEEDS))], axis=0)
        print(f"| {path.stem} |", *(f"{cell:.1f} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main(data_parser(__doc__).parse_args().data)

"""LSPool and LSPoolCover in place of TopKPooling, in the three-block network of PyG's PROTEINS example.

    python benchmarks/drop_in.py FOLDER PROTEINS NCI1

FOLDER holds each TU dataset as NAME.zip. Each seed deals the graphs 80 : 10 : 10 for every layer alike, and the test
accuracy is that of the epoch with the least validation loss.
"""

import argparse
import statistics
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GraphConv, TopKPooling, global_max_pool, global_mean_pool

from lspool_cli.layers import LSPool, LSPoolCover

WIDTH, RATIO, BATCH, LEARNING_RATE = 128, 0.8, 60, 0.0005  # those of the example
LAYERS = {
    "TopKPooling": TopKPooling,
    "LSPool": LSPool,
    "LSPoolCover": LSPoolCover,
    "LSPool-sum": partial(LSPool, normalize=False),
    "LSPoolCover-sum": partial(LSPoolCover, normalize=False),
}


class Outcome(NamedTuple):
    validation_loss: float
    validation: float
    test: float


class Classifier(nn.Module):
    """Three blocks of convolution and pooling, whose readouts add up."""

    def __init__(self, layer, features, classes):
        super().__init__()
        self.convolutions = nn.ModuleList(GraphConv(inputs, WIDTH) for inputs in (features, WIDTH, WIDTH))
        self.pools = nn.ModuleList(layer(WIDTH, ratio=RATIO) for _ in range(3))
        hidden = nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Dropout(0.5), nn.Linear(WIDTH, 64), nn.ReLU()
        self.head = nn.Sequential(*hidden, nn.Linear(64, classes))

    def forward(self, data):
        x, edge_index, batch, readout = data.x, data.edge_index, data.batch, 0
        for convolve, pool in zip(self.convolutions, self.pools, strict=True):
            x, edge_index, _, batch, _, _ = pool(convolve(x, edge_index).relu(), edge_index, None, batch)
            readout = readout + torch.cat([global_max_pool(x, batch), global_mean_pool(x, batch)], 1)
        return self.head(readout)


def load_dataset(folder, name):
    with tempfile.TemporaryDirectory() as root, zipfile.ZipFile(Path(folder, f"{name}.zip")) as archive:
        archive.extractall(Path(root, name))
        Path(root, name, name).rename(Path(root, name, "raw"))
        return TUDataset(root, name)


@torch.no_grad()
def evaluate(network, graphs):
    """Returns the loss and the accuracy."""
    data = next(iter(DataLoader(graphs, len(graphs))))
    logits = network.eval()(data)
    return functional.cross_entropy(logits, data.y).item(), (logits.argmax(1) == data.y).float().mean().item()


def train(layer, dataset, seed, epochs):
    torch.manual_seed(seed)
    graphs, tenth = list(dataset.shuffle()), len(dataset) // 10
    test, validation, training = graphs[:tenth], graphs[tenth : 2 * tenth], graphs[2 * tenth :]
    network = Classifier(layer, dataset.num_features, dataset.num_classes)
    optimiser, outcomes = torch.optim.Adam(network.parameters(), LEARNING_RATE), []
    for _ in range(epochs):
        for data in DataLoader(training, BATCH, shuffle=True):
            optimiser.zero_grad()
            functional.cross_entropy(network.train()(data), data.y).backward()
            optimiser.step()
        outcomes.append(Outcome(*evaluate(network, validation), evaluate(network, test)[1]))
    return min(outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--layers", nargs="+", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--epochs", type=int, default=50)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| Dataset | Layer | Validation | Test | Test, by seed |\n|---|---|--:|--:|---|")
    for name in options.datasets:
        dataset = load_dataset(options.folder, name)
        for layer in options.layers:
            _, validation, test = zip(
                *(train(LAYERS[layer], dataset, s, options.epochs) for s in options.seeds), strict=True
            )
            means = f"{statistics.mean(validation):.1%} | {statistics.mean(test):.1%} ± {statistics.pstdev(test):.1%}"
            print(f"| {name} | {layer} | {means} | {', '.join(f'{value:.1%}' for value in test)} |", flush=True)


if __name__ == "__main__":
    main()

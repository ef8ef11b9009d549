"""Training speed and memory beside PyTorch Geometric, on one thread: python benchmarks/epochs.py DATA"""

import itertools
import statistics
import sys
import time
from pathlib import Path

from harness import WORK, lspool, once

ROUNDS, PADDED_NODES = 7, 150


def ours(graph, config):
    """A function that trains one epoch."""
    import torch

    from lspool_cli.nn.learning.trainer import Trainer
    from lspool_cli.nn.task import find_task, make_split

    task = find_task(graph, config)
    trainer = Trainer(graph, task, make_split(graph, task, config), config, torch.device("cpu"))

    numbers = itertools.count(1)
    return lambda: list(trainer.steps(next(numbers)))


def padded(graph, most):
    """The same for the reference network on dense batches. Graphs above `most` nodes are dropped, the rest padded."""
    import torch
    from torch import nn
    from torch_geometric.loader import DenseDataLoader
    from torch_geometric.nn import DenseGCNConv, dense_diff_pool
    from torch_geometric.transforms import ToDense

    from lspool_cli.io.interop.pyg import to_pyg

    class Gnn(nn.Module):
        def __init__(self, *widths):
            super().__init__()
            self.convs = nn.ModuleList(map(DenseGCNConv, widths, widths[1:]))
            self.norms = nn.ModuleList(map(nn.BatchNorm1d, widths[1:]))

        def forward(self, x, adjacency, mask=None):
            for conv, norm in zip(self.convs, self.norms, strict=True):
                x = conv(x, adjacency, mask).relu()
                x = norm(x.flatten(0, 1)).view(x.shape)
            return x

    items = [data for data in to_pyg(graph) if data.num_nodes <= most]
    items = [ToDense(most)(type(data)(x=data.x, edge_index=data.edge_index, y=data.y)) for data in items]
    chosen = torch.randperm(len(items))[: round(0.8 * len(items))]
    loader, inputs = DenseDataLoader([items[n] for n in chosen], 32, shuffle=True), items[0].x.shape[1]
    gnns = nn.ModuleList(Gnn(a, 64, 64, b) for a, b in ((inputs, 64), (inputs, 38), (64, 64), (64, 10), (64, 64)))
    head = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))
    optimiser = torch.optim.Adam([*gnns.parameters(), *head.parameters()], 0.001)

    def epoch():
        for batch in loader:
            x, adjacency, mask, penalty = batch.x, batch.adj, batch.mask, 0
            for embed, assign in (gnns[:2], gnns[2:4]):
                x, adjacency, link, entropy = dense_diff_pool(
                    embed(x, adjacency, mask), adjacency, assign(x, adjacency, mask), mask
                )
                mask, penalty = None, penalty + link + entropy
            loss = nn.functional.cross_entropy(head(gnns[4](x, adjacency).mean(1)), batch.y.view(-1))
            optimiser.zero_grad()
            (loss + penalty).backward()
            optimiser.step()

    return epoch


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def race(name, *epochs, rounds=ROUNDS):
    times = [[cpu_seconds(epoch) for epoch in epochs] for _ in range(rounds + 1)][1:]
    mine, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"{name:58} {mine:.2f} s against {theirs:.2f} s, {theirs / mine:.2f}x as fast", flush=True)


def main(data):
    WORK.mkdir(exist_ok=True)
    cost = once(lspool("train", data / "tu/DD.zip", "--method", "diffpool", "--epochs", 2, "-o", "dd.safetensors"))
    print(f"DiffPool on all of DD, 2 epochs: {cost}")

    import torch

    import lspool_cli
    from lspool_cli.nn.config import Config, load_config

    torch.set_num_threads(1)
    proteins, nci1 = (lspool_cli.read(data / f"tu/{name}.zip") for name in ("PROTEINS", "NCI1"))
    for name, graph in (("PROTEINS", proteins), ("NCI1", nci1)):
        race(f"{name}: lspool, ASAPooling", ours(graph, Config(method="lspool")), ours(graph, Config(method="asap")))
    reference = ours(proteins, Config().with_settings(load_config("diffpool-reference")))
    race("PROTEINS: DiffPool, padded to 150 without the larger graphs", reference, padded(proteins, PADDED_NODES))
    race(
        "PROTEINS: DiffPool, padded with every graph", reference, padded(proteins, int(proteins.sizes.max())), rounds=1
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

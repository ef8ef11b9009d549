"""The layers' speed and peak memory beside PyG's TopKPooling and ASAPooling.

    python benchmarks/gpu.py [DATA] [--device cpu] [--nodes N...]

A layer is timed forward and backward on a mesh. With DATA, which holds tu/NAME.zip, epochs of training are timed too.
"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import Delaunay
from torch_geometric.nn import ASAPooling, TopKPooling
from torch_geometric.utils import to_undirected

import lspool_cli
from lspool_cli.layers import LSPool, LSPoolCover
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.trainer import Trainer
from lspool_cli.nn.task import find_task, make_split

FEATURES, ROUNDS = 64, 7
LAYERS = {"topk": TopKPooling, "asap": ASAPooling, "lspool": LSPool, "lspool-cover": LSPoolCover}


def cost(work, device):
    """The median seconds after a warm-up, and the most GPU memory in MB."""
    seconds, on_gpu = [], device.type == "cuda"
    for number in range(1 + ROUNDS):
        if on_gpu and number == 1:
            torch.cuda.reset_peak_memory_stats()
        started = time.perf_counter()
        work()
        if on_gpu:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:]), torch.cuda.max_memory_allocated() / 1e6 if on_gpu else None


def show(case, costs):
    for name, (seconds, memory) in costs.items():
        peak = "" if memory is None else f", {memory:,.0f} MB"
        print(f"{case:28} {name:13} {1000 * seconds:9,.1f} ms{peak}, {seconds / costs['topk'][0]:.1f}x TopK's time")


def layer_step(kind, x, edge_index):
    layer = kind(FEATURES, ratio=0.5).to(x.device)
    return lambda: layer(x.detach().requires_grad_(), edge_index)[0].sum().backward()


def time_layers(nodes, device):
    triangles = torch.tensor(Delaunay(np.random.default_rng(0).random((nodes, 2))).simplices.T).long()
    edge_index = to_undirected(torch.stack([triangles.flatten(), triangles.roll(1, 0).flatten()])).to(device)
    x = torch.randn(nodes, FEATURES, device=device)
    show(f"mesh of {nodes:,}", {name: cost(layer_step(kind, x, edge_index), device) for name, kind in LAYERS.items()})


def time_epochs(path, device):
    graph = lspool_cli.read(path)
    task = find_task(graph, Config())
    split = make_split(graph, task, Config())
    for size in (32, 512):
        configs = {name: Config(method=name, batch_size=size) for name in LAYERS}
        costs = {name: cost(Trainer(graph, task, split, c, device).train_epoch, device) for name, c in configs.items()}
        show(f"{path.stem}, batches of {size}", costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 1_000_000])
    arguments = parser.parse_args()
    if arguments.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU; --device cpu times the CPU")
    warnings.simplefilter("ignore", UserWarning)  # torch calls its sparse tensors beta
    torch.manual_seed(0)
    for nodes in arguments.nodes:
        time_layers(nodes, arguments.device)
    for name in ("PROTEINS", "DD", "NCI1") if arguments.data else ():
        time_epochs(arguments.data / "tu" / f"{name}.zip", arguments.device)


if __name__ == "__main__":
    main()

"""Work on small graphs, whose time is mostly that of Python's calls: a dataset of molecules, and AddLevels."""

import os
import timeit

import networkx as nx
import torch
from harness import WORK, lspool, side_by_side
from real import data_parser
from torch_geometric.utils import from_networkx

from lspool_cli.transforms import AddLevels


def time_molecules(path):
    os.environ["LSPOOL_THREADS"] = "1"
    pool = ["pool", path, "--jobs", 1, "-o", "molecules.npz", "--ratio"]
    half, quarter = side_by_side(lspool(*pool, 0.5), lspool(*pool, 0.25))
    print(f"{path.stem} on one core: {half} at 0.5, {quarter} at 0.25: {quarter.seconds / half.seconds:.2f}x")


def time_levels():
    graphs = [from_networkx(nx.Graph(nx.random_geometric_graph(80, 0.145, seed=seed).edges)) for seed in range(40)]
    graphs = [graph.update({"x": torch.randn(graph.num_nodes, 16)}) for graph in graphs]
    transform = AddLevels(ratio=0.25, levels=2)
    seconds = min(timeit.repeat(lambda: list(map(transform, graphs)), number=1))
    print(f"AddLevels, two levels of 80 nodes: {1000 * seconds / len(graphs):.1f} ms")


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    time_levels()
    time_molecules(data_parser(__doc__).parse_args().data / "tu" / "NCI1.zip")

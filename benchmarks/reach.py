"""What `train` learns of distances on road networks, with and without pooling, and what an epoch costs.

    python benchmarks/reach.py DATA [--nodes 200] [--patches 400] [--epochs 100] [--tasks pairs field]

DATA holds roads/*.npz, each with an array of `edges`. The patches are cut from the largest network.
  pairs   whether two marked junctions are near each other or far apart
  field   every junction's distance, in streets, from one marked junction
Every variant has the same split, and chooses its epoch on the validation patches.
"""

import argparse
from pathlib import Path

import networkx as nx
import numpy as np

import lspool_cli
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.nn.config import Config
from lspool_cli.nn.learning.trainer import fold_result
from lspool_cli.nn.task import find_split_task

VARIANTS = {
    "default": {},
    "no pooling": {"method": "none"},
    "two levels, no landmarks": {"levels": 2, "landmarks": 0},
}


def cut_patches(roads, task, size, count):
    """Near is 8 to 11 streets and far is 16 or more, for 200 junctions. Both grow with a patch's width."""
    random, stretch, made = np.random.default_rng(0), (size / 200) ** 0.5, 0
    starts = list(max(nx.connected_components(roads), key=len))
    while made < count:
        around = list(nx.single_source_shortest_path_length(roads, random.choice(starts)))[:size]
        patch = nx.convert_node_labels_to_integers(roads.subgraph(around))
        marked = [int(random.integers(len(patch)))]
        hops = nx.single_source_shortest_path_length(patch, marked[0])
        if task == "field":
            nx.set_node_attributes(patch, {node: float(hop) for node, hop in hops.items()}, "label")
        elif max(hops.values()) < 16 * stretch:
            continue
        else:
            low, high = (16, np.inf) if made % 2 else (8, 11)
            marked.append(random.choice([node for node, hop in hops.items() if low <= hop / stretch <= high]))
            patch.graph["label"] = made % 2
        nx.set_node_attributes(patch, {node: float(node in marked) for node in patch}, "mark")
        made += 1
        yield as_graph(patch)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    for name, default in {"nodes": 200, "patches": 400, "epochs": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--tasks", nargs="+", default=["pairs", "field"])
    given = parser.parse_args()
    roads = nx.Graph(max((np.load(path)["edges"] for path in given.data.glob("roads/*.npz")), key=len).tolist())
    for task in given.tasks:
        graph = lspool_cli.Graph.join(list(cut_patches(roads, task, given.nodes, given.patches)))
        base = Config(target="label", epochs=given.epochs, split=(0.65, 0.1, 0.25))
        problem = find_split_task(graph, base, None)
        for name, settings in VARIANTS.items():
            result = fold_result(graph, base.with_settings(settings), problem.split)
            cost = f"{result.seconds_per_epoch:.2f} s for the median epoch"
            print(f"{task}, {name:25} test {problem.task.metric} {result.mixed:.3f}, {cost}", flush=True)


if __name__ == "__main__":
    main()

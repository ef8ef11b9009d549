"""Generates a benchmark input in the current folder: python inputs.py KIND-SIZE[.SUFFIX]"""

import shutil
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from harness import SAMPLES  # noqa: F401  # puts the sample generator on the path
from scipy.spatial import Delaunay

RANDOM = np.random.default_rng(2027)


def triangulated(points):
    triangles, count = Delaunay(points).simplices.astype(np.int64), len(points)
    ends = np.sort(np.concatenate([triangles[:, pair] for pair in ([0, 1], [1, 2], [0, 2])]), axis=1)
    return np.stack(np.divmod(np.unique(ends[:, 0] * count + ends[:, 1]), count), 1)


def mesh(count):
    """Its node numbers say nothing about position."""
    return triangulated(RANDOM.random((count, 2)))


def scalefree(count):
    return np.array(nx.barabasi_albert_graph(count, 5, 2027).edges)


def star(count):
    return np.stack([np.zeros(count, int), np.arange(1, count + 1)], 1)


def path(count):
    return np.stack([np.arange(count - 1), np.arange(1, count)], 1)


def pieces(count):
    """Paths of 2 to 10 nodes."""
    ends = RANDOM.integers(2, 11, count).cumsum()
    return np.delete(path(ends[-1]), ends[:-1] - 1, axis=0)


def strings(count):
    return np.char.add("user-", np.char.mod("%x", mesh(count) * 2654435761 % 2**40))


def attributed(count, name):
    points = RANDOM.random((count, 2))
    graph = nx.Graph()
    graph.add_nodes_from((n, {"x": x, "y": y, "kind": "abc"[n % 3]}) for n, (x, y) in enumerate(points.tolist()))
    graph.add_weighted_edges_from((a, b, 0.5 + RANDOM.random()) for a, b in triangulated(points).tolist())
    nx.write_graphml(graph, name)


def files(count, name):
    """GraphML files of 30 to 300 nodes. Past 1,000, they repeat."""
    Path(name).mkdir()
    for number in range(count):
        if number < 1000:
            attributed(int(RANDOM.integers(30, 301)), f"{name}/{number}.graphml")
        else:
            shutil.copy(f"{name}/{number % 1000}.graphml", f"{name}/{number}.graphml")


def table(count, name):
    columns = {f"a{n}": RANDOM.random(count).round(4) if n % 2 else RANDOM.integers(0, 5, count) for n in range(1000)}
    pl.DataFrame({"id": np.arange(count), **columns}).write_csv(name)


def dataset(count, name):
    from generate import motif_graphs, write_tu

    write_tu(motif_graphs(RANDOM, count), Path(name))


if __name__ == "__main__":
    name = sys.argv[1]
    kind, size = Path(name).stem.split("-")
    if name.endswith(".edges"):
        pl.DataFrame(globals()[kind](int(size))).write_csv(name, separator=" ", include_header=False)
    else:
        globals()[kind](int(size), name)

"""Overviews of real graphs beside Leiden: python benchmarks/overviews.py GRAPH...

Each graph is cut to its largest component, without direction or weights. Figures are means over three renamed copies.
"""

import random
import sys
from itertools import combinations
from pathlib import Path

import igraph
import numpy as np
from scipy import sparse

import lspool_cli

COUNT, COPIES = 20, 3


def load(path):
    graph = lspool_cli.read(path)
    return igraph.Graph(np.stack([graph.source, graph.target], 1).tolist()).simplify().connected_components().giant()


def pool(graph, nodes):
    ends = np.array(graph.get_edgelist())
    half = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (graph.vcount(),) * 2)
    return lspool_cli.pool(half + half.T, nodes=nodes).assignment.indices


def leiden_at(graph, count):
    """At the resolution that comes nearest to this many communities."""
    low, high, tries = 0.01, 1000.0, []
    for _ in range(12):
        resolution = (low * high) ** 0.5
        tries.append(graph.community_leiden("modularity", resolution=resolution))
        low, high = (resolution, high) if len(tries[-1]) < count else (low, resolution)
    return min(tries, key=lambda found: abs(len(found) - count)).membership


def judge(graph, find):
    """The mean modularity, and the mean adjusted Rand index between the copies."""
    found = []
    for seed in range(COPIES):
        random.seed(seed)
        name = np.random.default_rng(seed).permutation(graph.vcount())
        copy = igraph.Graph(name[np.array(graph.get_edgelist())].tolist())
        found.append(np.array(find(copy))[name].tolist())
    agreement = np.mean([igraph.compare_communities(*pair, "adjusted_rand") for pair in combinations(found, 2)])
    return np.mean([graph.modularity(each) for each in found]), agreement


if __name__ == "__main__":
    print(f"Cells are lspool (Leiden): modularity at {COUNT} clusters, agreement there, and modularity at auto")
    for path in sys.argv[1:]:
        graph = load(path)
        ours, peer = judge(graph, lambda copy: pool(copy, COUNT)), judge(graph, lambda copy: leiden_at(copy, COUNT))
        natural = judge(graph, lambda copy: pool(copy, "auto"))[0]
        best = judge(graph, lambda copy: copy.community_leiden("modularity", n_iterations=-1).membership)[0]
        cells = [f"{a:.3f} ({b:.3f})" for a, b in (*zip(ours, peer, strict=True), (natural, best))]
        print(f"{Path(path).name:32} {graph.ecount():8,} edges", *cells, flush=True)

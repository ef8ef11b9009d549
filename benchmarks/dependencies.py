"""Modularity of --preserve dependencies beside Leiden's, which may form cycles, and its time beside a plain pool's."""

import random

import igraph
import numpy as np
from harness import lspool, made, side_by_side
from real import as_matrix, data_parser, read_arcs

import lspool_cli


def compare_modularity(path):
    arcs, figures = as_matrix(*read_arcs(path)), []
    graph = igraph.Graph(arcs.shape[0], np.transpose(arcs.nonzero()).tolist())
    best = graph.modularity(graph.community_leiden("modularity", n_iterations=10))
    for count in 8, 15:
        result = lspool_cli.pool(arcs, preserve="dependencies", nodes=count)
        backward = result.graph.weights[result.graph.edge_data["backward"].to_numpy()].sum()
        kept = graph.modularity(result.assignments[-1].cluster.tolist()) / best
        figures.append(f"{count} clusters keep {kept:.0%} of Leiden's modularity, with {backward:.0f} edges backward")
    print(f"{path.stem}: {'; '.join(figures)}", flush=True)


def compare_times():
    for size in ("--nodes", 15), ("--ratio", 0.5):
        plain = lspool("pool", made("scalefree-200000.edges"), "--directed", *size, "-o", "coarse.parquet")
        free, ordered = side_by_side([*plain, "--preserve", "structure"], [*plain, "--preserve", "dependencies"])
        print(*size, f"takes {ordered.seconds / free.seconds:.1f} times {free}", flush=True)


if __name__ == "__main__":
    random.seed(0)
    for path in sorted(data_parser(__doc__).parse_args().data.glob("dependencies/*.npz")):
        compare_modularity(path)
    compare_times()

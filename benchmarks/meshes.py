"""Eigenvalue error on halving Delaunay meshes, beside heavy-edge matching: python benchmarks/meshes.py [SIZE...]"""

import sys

import numpy as np
from harness import made
from scipy import sparse
from scipy.sparse import linalg

import lspool_cli

COUNT = 40


def spectrum(graph, weight):
    """By shift-invert Lanczos, independently of `lspool compare`."""
    half = sparse.csr_array((np.array(weight), (graph.source, graph.target)), (graph.node_count,) * 2)
    mass = np.array(graph.node_data.get("pool_size", np.ones(graph.node_count)), float)
    scale = sparse.diags_array(mass**-0.5)
    laplacian = scale @ sparse.csgraph.laplacian(half + half.T) @ scale
    shifted = (laplacian + 1e-7 * sparse.eye_array(len(mass))).tocsc()
    inverse = linalg.LinearOperator(shifted.shape, linalg.splu(shifted, diag_pivot_thresh=0).solve)
    return np.sort(linalg.eigsh(laplacian, COUNT, sigma=-1e-7, OPinv=inverse, tol=1e-4, return_eigenvectors=False))


def errors(fine, coarse):
    return np.array([np.abs(coarse[1:k] / fine[1:k] - 1).sum() / k for k in (10, COUNT)])


if __name__ == "__main__":
    for size in sys.argv[1:] or [100_000, 1_000_000]:
        graph = lspool_cli.read(made(f"mesh-{size}.edges"))
        fine = spectrum(graph, graph.weights)
        ours, matched = (lspool_cli.pool(graph, method=method).graph for method in ("lspool-cover", "heavy-edge"))
        baseline = errors(fine, spectrum(matched, matched.weight))
        print(f"{int(size):,} nodes, at 10 and {COUNT} eigenvalues: heavy-edge {baseline.round(3)}")
        for name in ("weight", "spectral_weight"):
            error = errors(fine, spectrum(ours, ours.edge_columns[name]))
            print(f"  {name:16} {error.round(3)}, lower by {(baseline / error).round(1)}", flush=True)

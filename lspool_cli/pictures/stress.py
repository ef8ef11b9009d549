"""A stress layout of one connected graph, whose cost is linear in the graph."""

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import Floats, divide, owners_of
from lspool_cli.graph.csr import Csr
from lspool_cli.pictures.plane import Points, sum_points

# Together these hold a layout to about two seconds.
STRESS_TERMS = 400_000  # nodes × pivots
STRESS_WORK = 30_000_000  # terms × iterations


def stress_layout(adjacency: Csr, budget: float) -> Points:
    """Stress majorisation over the edges and some pivots. An edge is about 1 long. `budget` is a share of the work."""
    count, random = adjacency.shape[0], np.random.default_rng(0)
    pivots = random.permutation(count)[: max(12, int(STRESS_TERMS * budget) // count)]
    hops = csgraph.dijkstra(adjacency, indices=pivots, unweighted=True).T
    points = _pivot_scaling(hops)
    points *= hops.sum() / np.abs(points[:, None] - points[pivots]).sum()
    points += random.normal(0, 0.1, (count, 2)) @ (1, 1j)
    pull = divide(1.0, hops**2) * np.minimum(count / len(pivots), hops**2 / 4 + 1)
    rows, total = owners_of(adjacency.indptr), pull.sum(axis=1) + np.diff(adjacency.indptr)
    for _ in range(int(np.clip(STRESS_WORK * budget / (hops.size + adjacency.nnz), 8, 80))):
        away = points[:, None] - points[pivots]
        wished = (pull * (points[pivots] + away * (hops / (np.abs(away) + 1e-9)))).sum(axis=1)
        away = points[rows] - points[adjacency.indices]
        points = (wished + sum_points(rows, points[adjacency.indices] + away / (np.abs(away) + 1e-9), count)) / total
    return points


def _pivot_scaling(distances: Floats) -> Points:
    """Pivot MDS (Brandes and Pich, 2006) of nodes × pivots distances, at any scale and with its long side across."""
    squares = centred_squares(distances)
    strength, axes = np.linalg.eigh(squares.T @ squares)
    return (squares @ (axes[:, -2:] / np.maximum(strength[-2:], 1e-9 * strength[-1]) ** 0.25)) @ (1j, 1)


def centred_squares(distances: Floats) -> Floats:
    squares = distances**2 - (distances**2).mean(axis=0)
    return squares - squares.mean(axis=1, keepdims=True)

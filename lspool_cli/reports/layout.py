"""Where to draw each node: at its coordinates, or by a stress layout whose cost is linear in the graph."""

import numpy as np
from scipy.sparse import csgraph

from lspool_cli.core.arrays import Csr, Floats, Index, divide, offsets_of, owners_of, stable_order, sum_by
from lspool_cli.core.columns import coordinates
from lspool_cli.core.graph import Graph
from lspool_cli.pooling.adjacency import components, restricted
from lspool_cli.pooling.topology import Topology

STRESS_TERMS = 400_000  # nodes × pivots
STRESS_WORK = 30_000_000  # terms × iterations
RING_NODES = 4  # components this small are just rings


def positions(graph: Graph) -> Floats:
    """Nodes × 2, within the unit square."""
    adjacency, axes = Topology.of(graph).adjacency, coordinates(graph.node_data)
    points = np.stack([axis.to_numpy() for axis in axes.values()], 1) if axes else np.zeros((0, 2))
    known = np.isfinite(points.sum(axis=1))
    if known.sum() > graph.node_count / 2 and np.ptp(points[known], axis=0).any():
        if next(iter(axes)).lower() != "x" or "4326" in str(graph.graph_data.get("crs", "")):
            points[:, 0] *= np.cos(np.radians(np.median(points[known, 1]).clip(-80, 80)))
        points = _filled(points, known, adjacency)
    else:
        points = _packed(adjacency)
    points = points - points.min(axis=0, initial=np.inf)
    return points / (points.max(initial=0) or 1)


def _filled(points: Floats, known: np.ndarray, adjacency: Csr) -> Floats:
    """Puts a node without coordinates among its neighbours."""
    total = adjacency @ np.where(known[:, None], points, 0)
    weight = (adjacency @ known.astype(float))[:, None]
    return np.where(known[:, None], points, np.where(weight > 0, divide(total, weight), points[known].mean(axis=0)))


def _packed(adjacency: Csr) -> Floats:
    """Lays out each component by itself, and sets them in rows from the largest down."""
    component = components(adjacency)
    sizes, order = np.bincount(component), stable_order(component)
    grouped, starts = restricted(adjacency, order), offsets_of(sizes).tolist()
    points, (left, top, height) = np.zeros((len(order), 2)), (0.0, 0.0, 0.0)
    width = max(1.35 * np.sqrt(sizes.max(initial=1)), np.sqrt(((np.sqrt(sizes) + 1) ** 2).sum()))
    for number in np.argsort(-sizes, kind="stable").tolist():
        span, side = slice(starts[number], starts[number + 1]), np.sqrt(sizes[number])
        if sizes[number] <= RING_NODES or sizes[number] < len(order) / 2000:
            angle = np.linspace(0, 2 * np.pi, sizes[number], endpoint=False)
            local = np.stack([np.cos(angle), np.sin(angle)], 1)
        else:
            local = _stress_layout(grouped[span, span], sizes[number] / len(order))
        local -= local.min(axis=0)
        local *= (side - 0.5) / (local.max() or 1)
        if left + side > width:
            left, top, height = 0, top + height + 1, 0
        points[order[span]] = local * (1, -1) + (left, -top)
        left, height = left + local[:, 0].max() + 1, max(height, local[:, 1].max())
    return points


def _stress_layout(adjacency: Csr, budget: float) -> Floats:
    """Pivot MDS (Brandes and Pich, 2006), refined by stress majorisation over the edges and the pivots."""
    count, random = adjacency.shape[0], np.random.default_rng(0)
    pivots = random.permutation(count)[: max(12, int(STRESS_TERMS * budget) // count)]
    hops = csgraph.dijkstra(adjacency, indices=pivots, unweighted=True).T
    squares = hops**2 - (hops**2).mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    strength, axes = np.linalg.eigh(squares.T @ squares)
    points = (squares @ (axes[:, -2:] / np.maximum(strength[-2:], 1e-9 * strength[-1]) ** 0.25))[:, ::-1] @ (1, 1j)
    points *= hops.sum() / np.abs(points[:, None] - points[pivots]).sum()
    points += random.normal(0, 0.1, (count, 2)) @ (1, 1j)
    pull = divide(1.0, hops**2) * np.minimum(count / len(pivots), hops**2 / 4 + 1)
    rows: Index = owners_of(adjacency.indptr)
    total = pull.sum(axis=1) + np.diff(adjacency.indptr)
    for _ in range(int(np.clip(STRESS_WORK * budget / (hops.size + adjacency.nnz), 8, 80))):
        away = points[:, None] - points[pivots]
        wished = (pull * (points[pivots] + away * (hops / (np.abs(away) + 1e-9)))).sum(axis=1)
        away = points[rows] - points[adjacency.indices]
        near = points[adjacency.indices] + away / (np.abs(away) + 1e-9)
        points = (wished + sum_by(rows, near.real, count) + 1j * sum_by(rows, near.imag, count)) / total
    return np.stack([points.real, points.imag], 1)

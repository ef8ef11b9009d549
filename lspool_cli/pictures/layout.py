"""Where to draw each node: at its coordinates, by a stress layout, or in the disc of its cluster."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lspool_cli.core.arrays import Floats, Index, divide, inverse_of
from lspool_cli.graph.adjacency import contract
from lspool_cli.graph.columns import coordinates
from lspool_cli.graph.csr import Csr
from lspool_cli.graph.graph import Graph
from lspool_cli.pictures.discs import disc_layout, fits_discs, place_on_rings, ring_radii
from lspool_cli.pictures.plane import Points, pack_components, pairs_of, sum_points
from lspool_cli.pictures.stress import stress_layout

RING_NODES = 3  # components this small are just rings
# Clusters lie apart if this share of the nodes is nearest its own. Dense social graphs have 0.3, folded meshes 0.65.
AT_HOME = 0.7


class Layout(NamedTuple):
    points: Points
    is_map: bool = False  # on a map a coarse node stands at its centre, and elsewhere amid its members


def layout_of(graph: Graph, adjacency: Csr, mass: Floats, cluster: Index | None, centres: Index | None) -> Layout:
    """`cluster` is −1 for a node that is in none. Without it, the graph stands alone."""
    if (points := _mapped(graph, adjacency)) is not None:
        return Layout(points, is_map=True)
    if cluster is None or centres is None:
        if fits_discs(adjacency):
            return Layout(disc_layout(adjacency, np.sqrt(mass)))
        return Layout(_stressed(adjacency))
    points, count = _stressed(adjacency), len(centres)
    if not count or _share_at_home(points, cluster, count) >= AT_HOME:
        return Layout(points)
    rank = np.append(inverse_of(np.argsort(centres, kind="stable")), count)  # the same in any order of the clusters
    group = rank[cluster]
    sizes = np.bincount(group, minlength=count)
    if not fits_discs(links := contract(adjacency, group, len(sizes))):
        return Layout(points)
    return Layout(place_on_rings(adjacency, group, disc_layout(links, ring_radii(sizes)), centres))


def _mapped(graph: Graph, adjacency: Csr) -> Points | None:
    """The nodes' own coordinates, if most have them. The others stand among their neighbours."""
    axes = coordinates(graph.node_data)
    if not axes:
        return None
    x, y = (axis.to_numpy() for axis in axes.values())
    known = np.isfinite(x) & np.isfinite(y)
    if known.sum() <= len(known) / 2 or len(np.unique(x[known])) == len(np.unique(y[known])) == 1:
        return None
    if next(iter(axes)).lower() != "x" or "4326" in str(graph.graph_data.get("crs", "")):
        x = x * np.cos(np.radians(np.median(y[known]).clip(-80, 80)))  # a degree of longitude is the shorter
    points, weight = np.where(known, x, 0) + 1j * np.where(known, y, 0), adjacency @ known.astype(float)
    points /= np.abs(pairs_of(points)).max()
    return np.where(known, points, np.where(weight > 0, divide(adjacency @ points, weight), points[known].mean()))


def _stressed(adjacency: Csr) -> Points:
    total = adjacency.shape[0]

    def lay_out(part: Csr, nodes: Index) -> Points:
        count = len(nodes)
        if count <= RING_NODES or count < total / 2000:  # too small to be seen as more than a ring
            points = np.exp(2j * np.pi * np.arange(count) / count)
        else:
            points = stress_layout(part, count / total)
        return points * (np.sqrt(count) - 0.5) / np.ptp(pairs_of(points), axis=0).max()

    return pack_components(adjacency, np.full(total, 0.5), lay_out)


def _share_at_home(points: Points, cluster: Index, count: int) -> float:
    """The share of the nodes that are nearer the middle of their own cluster than of any other."""
    points, cluster = points[cluster >= 0], cluster[cluster >= 0]
    middles = sum_points(cluster, points, count) / np.bincount(cluster, minlength=count).clip(1)
    return float(np.mean(KDTree(pairs_of(middles)).query(pairs_of(points))[1] == cluster))

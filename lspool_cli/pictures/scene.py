"""What a picture shows: the original and its coarse graphs, in matching positions and colours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.coarsen.carry import mass_of, weighted_degrees
from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Index, pair_keys, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import shown_names
from lspool_cli.io.tables.assignments import named_centres
from lspool_cli.local_sets.topology import Topology
from lspool_cli.pictures.colours import Colouring, colouring_of
from lspool_cli.pictures.layout import Layout, layout_of
from lspool_cli.pictures.names import cluster_names, shorten_names
from lspool_cli.pictures.plane import Points, bounds, pairs_of, touching_scales

# Lengths are shares of the picture's longer side. All were chosen by eye.
LARGEST_RADIUS, LARGEST_DOT = 0.075, 0.014  # of a node that stands for others, and of one that does not
LEAST_INK, MOST_INK = 0.03, 0.2  # the share of the picture that the coarse nodes cover


class Grouping(NamedTuple):
    """One level's clusters."""

    level: int
    shares: Csr  # original nodes × clusters
    coarse: Graph


@dataclass(frozen=True)
class Panel:
    level: int  # 0 for the original
    names: pl.Series
    labels: pl.Series  # the names as they are drawn
    points: Points
    sizes: Floats
    unit: float  # the radius of a node of size 1
    edges: Index  # edges × 2: each linked pair once, the lightest first
    weights: Floats  # of each pair, over both directions
    edge_count: int
    cluster: Index  # of each original node, or −1
    colour: Index
    slices: Csr | None = None  # nodes × colours: how much of each node has each

    @property
    def radii(self) -> Floats:
        return self.unit * np.sqrt(self.sizes)

    @property
    def counts(self) -> str:
        nodes, edges = len(self.names), self.edge_count
        return f"{nodes:,} node{'s' * (nodes != 1)}, {edges:,} edge{'s' * (edges != 1)}"


@dataclass(frozen=True)
class Scene:
    panels: list[Panel]  # the original, and then the levels
    extent: complex  # the width and height of all that is drawn, the longer being 1
    is_map: bool  # whether the nodes stand at their own coordinates
    colouring: Colouring
    ids: pl.Series  # the original's own names, which the panel may show others for
    strength: Floats  # each original node's weighted degree

    def colours(self, panel: Panel) -> Index:
        """Unless an attribute colours them, the original's nodes take after their clusters of the last level."""
        last = self.panels[-1]
        return panel.colour if panel.level or self.colouring.attribute else np.append(last.colour, -1)[last.cluster]

    def title(self, panel: Panel) -> str:
        if len(self.panels) == 1:
            return panel.counts
        stage = "Original" if not panel.level else "Coarse" if self.panels[-1].level == 1 else f"Level {panel.level}"
        return f"{stage}: {panel.counts}"


def make_scene(graph: Graph, groupings: Sequence[Grouping], color_by: str | None) -> Scene:
    """Of one graph. The last grouping decides the layout."""
    for drawn in (graph, *(grouping.coarse for grouping in groupings)):
        _check_size(drawn)
    graph = prepare_graph(graph)
    colouring, adjacency = colouring_of(graph, color_by), Topology.of(graph).adjacency
    mass, strength, names = mass_of(graph).astype(np.float64), weighted_degrees(graph), shown_names(graph)
    cluster = largest_in_rows(groupings[-1].shares) if groupings else None
    leaders = _strongest(groupings[-1].shares, strength) if groupings else None
    layout = layout_of(graph, adjacency, mass, cluster, leaders)
    layout = layout._replace(points=_fitted(layout.points))

    colour = np.zeros(graph.node_count, np.int64) if colouring.nodes is None else colouring.nodes
    unit = _dot_unit(layout.points, mass) if groupings or len(np.unique(mass)) < 2 else _disc_unit(layout.points, mass)
    edges = (*_linked_pairs(graph), graph.edge_count)
    panels = [
        Panel(0, names, shorten_names(names), layout.points, mass, unit, *edges, np.arange(graph.node_count), colour)
    ]
    panels += [_coarse_panel(grouping, graph, panels[0], layout, strength, colouring) for grouping in groupings]

    corner, size = bounds(*(np.concatenate([getattr(p, part) for p in panels]) for part in ("points", "radii")))
    scale = 1 / (max(size.real, size.imag) or 1)
    panels = [replace(panel, points=(panel.points - corner) * scale, unit=panel.unit * scale) for panel in panels]
    return Scene(panels, size * scale, layout.is_map, colouring, graph.names, strength)


def _check_size(graph: Graph) -> None:
    if graph.node_count > limits.PICTURE_NODES or graph.edge_count > limits.PICTURE_EDGES:
        raise LspoolError(
            f"{graph.node_count:,} nodes and {graph.edge_count:,} edges are too many to draw (the limit is "
            f"{limits.PICTURE_NODES:,} and {limits.PICTURE_EDGES:,}); pool it with --nodes 5000, and draw the result"
        )


def _strongest(shares: Csr, strength: Floats) -> Index:
    """Each cluster's member of greatest weighted degree."""
    members = shares.T.tocsr()
    return largest_in_rows(with_values(members, members.data * strength[members.indices]))


def _fitted(points: Points) -> Points:
    corner, size = bounds(points, np.zeros(len(points)))
    return (points - corner) / (max(size.real, size.imag) or 1)


def _coarse_panel(
    grouping: Grouping, graph: Graph, original: Panel, layout: Layout, strength: Floats, colouring: Colouring
) -> Panel:
    level, shares, coarse = grouping
    members = shares.T.tocsr()
    members = with_values(members, members.data * original.sizes[members.indices])
    sizes, centres = members.sum(axis=1), named_centres(graph, coarse.names, shares)
    points = members @ layout.points / sizes
    if layout.is_map:
        points = np.where(centres >= 0, layout.points[centres], points)
    leaders = centres, _strongest(shares, strength)
    names, labels = (cluster_names(coarse.names, shown, *leaders) for shown in (original.names, original.labels))
    edges, looks = (*_linked_pairs(coarse), coarse.edge_count), colouring.of_clusters(members, points, sizes)
    return Panel(
        level, names, labels, points, sizes, _disc_unit(points, sizes), *edges, largest_in_rows(shares), *looks
    )


def _linked_pairs(graph: Graph) -> tuple[Index, Floats]:
    apart = graph.source != graph.target
    keys, pair = np.unique(pair_keys(graph.source, graph.target, graph.node_count, False)[apart], return_inverse=True)
    weights = sum_by(pair, graph.weights[apart], len(keys))
    order = np.argsort(np.abs(weights), kind="stable")
    return np.stack(np.divmod(keys[order], max(graph.node_count, 1)), 1), weights[order]


def _dot_unit(points: Points, sizes: Floats) -> float:
    """For the original's nodes, most of which should not touch."""
    if len(points) < 2:
        return LARGEST_DOT / np.sqrt(sizes.max(initial=1))
    unit = max(0.7 * np.median(touching_scales(points, np.sqrt(sizes))), 0.1 / np.sqrt(sizes.sum()))
    return float(min(unit, LARGEST_DOT / np.sqrt(sizes.mean()), LARGEST_RADIUS / np.sqrt(sizes.max())))


def _disc_unit(points: Points, sizes: Floats) -> float:
    """As large as leaves the coarse nodes apart. On a crowded map some overlap, rather than all being tiny."""
    largest = LARGEST_RADIUS / np.sqrt(sizes.max(initial=1e-9))
    if len(points) < 2:
        return float(largest)
    apart = 0.8 * np.quantile(touching_scales(points, np.sqrt(sizes)), 0.15, weights=sizes, method="inverted_cdf")
    least, most = np.sqrt(np.array([LEAST_INK, MOST_INK]) * max(np.ptp(pairs_of(points), axis=0).prod(), 0.1) / np.pi)
    return float(min(np.clip(apart, least / np.sqrt(sizes.sum()), most / np.sqrt(sizes.sum())), largest))

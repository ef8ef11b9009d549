"""What a picture shows: the original and its coarse graphs, in matching positions and colours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.cluster.ordering import find_layers
from lspool_cli.coarsen.tables import find_parents
from lspool_cli.core import limits
from lspool_cli.core.arrays import Floats, Index, Mask, pair_keys, sum_by
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.prefixes import list_shown_names
from lspool_cli.graph.roles import INTERNAL
from lspool_cli.graph.sparse import Csr, link_nodes
from lspool_cli.graph.sums import mass_of, weighted_degrees
from lspool_cli.io.tables.assignments import named_centres
from lspool_cli.pictures.colours import Colouring, colouring_of
from lspool_cli.pictures.layout import Placement, Tier, find_middles, lay_out_tiers, place_on_map
from lspool_cli.pictures.names import cluster_names, cut_names, find_strongest, shorten_names, tag_sizes, weigh_members
from lspool_cli.pictures.plane import Points, bounds, pairs_of, touching_scales
from lspool_cli.pictures.shapes import Typing, find_typing
from lspool_cli.pictures.subject import Grouping

# Lengths are shares of the picture's longer side. All were chosen by eye.
LARGEST_RADIUS, LARGEST_DOT = 0.075, 0.014  # of a node that stands for others, and of one that does not
LEAST_INK, MOST_INK = 0.03, 0.2  # the share of the picture that the coarse nodes cover
MEASURED_DOTS = 10_000  # are enough to tell the usual gap between dots
ROOM_TAKEN = 0.85  # of the radius that a node has to itself


class Way(IntEnum):
    """The page's scripts use the same numbers."""

    BOTH = 0  # an undirected edge, which has no arrow; or two arcs of equal weight, with an arrow at each end
    ONE = 1
    PAIRED = 2  # an arc with an opposite of another weight; the two bend apart


class Links(NamedTuple):
    """The lightest first. Loops are left out, and parallel edges are summed."""

    ends: Index  # links × 2, from the source to the target
    weights: Floats
    ways: Index


def find_links(graph: Graph, joins_opposites: bool = True) -> Links:
    count, is_directed, apart = max(graph.node_count, 1), bool(graph.directed[0]), graph.source != graph.target
    keys, link = np.unique(pair_keys(graph.source, graph.target, count, is_directed)[apart], return_inverse=True)
    weights, (source, target) = sum_by(link, graph.weights[apart], len(keys)), np.divmod(keys, count)
    ways = np.full(len(keys), Way.BOTH)
    if is_directed:
        opposite = np.searchsorted(keys, target * count + source).clip(max=len(keys) - 1)
        is_paired = keys[opposite] == target * count + source
        ways = np.where(
            is_paired, np.where((weights[opposite] == weights) & joins_opposites, Way.BOTH, Way.PAIRED), Way.ONE
        )
    order = np.argsort(np.abs(weights), kind="stable")
    order = order[((ways != Way.BOTH) | (source < target))[order]]
    return Links(np.stack([source[order], target[order]], 1), weights[order], ways[order])


@dataclass(frozen=True)
class Panel:
    """One level as it is drawn."""

    grouping: Grouping
    names: pl.Series
    labels: pl.Series  # the names as they are drawn
    tags: pl.Series | None  # what follows each label; empty for a single node, and None if all are such
    points: Points
    sizes: Floats
    unit: float  # the radius of a node of size 1
    rooms: Floats | None  # the radius that holds each node's children, where discs lie within discs
    links: Links
    shapes: Index  # places in `SHAPES`
    parent: Index  # in the next panel, or −1
    colour: Index
    slices: Csr | None  # nodes × colours: how much of each node has each
    quantities: Floats | None  # that the colours stand for

    @property
    def level(self) -> int:
        return self.grouping.level

    @property
    def tagged_labels(self) -> pl.Series:
        return self.labels if self.tags is None else self.labels + self.tags

    @property
    def are_clusters(self) -> Mask:
        return np.zeros(len(self.sizes), bool) if self.tags is None else (self.tags != "").to_numpy()

    @property
    def radii(self) -> Floats:
        return self.unit * np.sqrt(self.sizes)


@dataclass(frozen=True)
class Scene:
    graph: Graph  # the original
    panels: list[Panel]  # from the finest level that is small enough to draw
    extent: complex  # the width and height of all that is drawn, the longer being 1
    is_map: bool  # whether the nodes stand at their own coordinates
    colouring: Colouring
    typing: Typing
    strength: Floats  # each original node's weighted degree
    notes: list[str]  # on what is left out
    layers: Index | None  # of the last panel's nodes, if they stand in layers

    def title(self, panel: Panel) -> str:
        counts, last = _count_items(panel.grouping.coarse), self.panels[-1].level
        if not last:
            return counts
        stage = "Original" if not panel.level else "Coarse" if last == 1 else f"Level {panel.level}"
        return f"{stage}: {counts}"


def make_scene(graph: Graph, groupings: Sequence[Grouping], color_by: str | None, in_layers: bool = False) -> Scene:
    """Of one prepared graph, with the levels to show from the finest. Those that are too large are not laid out."""
    shown, notes = _leave_out_large(groupings)
    typing = find_typing(graph)
    colouring, mass, strength = colouring_of(graph, color_by), mass_of(graph), weighted_degrees(graph)
    pull = np.maximum(mass, 1e-9 * (mass.max(initial=0) or 1))  # a node that counts for nothing still needs a place
    members = [weigh_members(grouping.shares, pull) for grouping in shown]
    centres = [named_centres(graph, grouping.coarse.names, grouping.shares) for grouping in shown]
    sizes = [held.sum(axis=1) for held in members]
    parents = [find_parents(below.shares, above.shares) for below, above in pairwise(shown)]
    parents.append(np.full(len(sizes[-1]), -1))

    places, layers = (None, find_layers(shown[-1].coarse)) if in_layers else (place_on_map(graph), None)
    if places is None:
        tiers = [
            Tier(g.coarse.names, link_nodes(g.coarse), size, parent, held @ shown[0].shares)
            for g, size, parent, held in zip(shown, sizes, parents, members, strict=True)
        ]
        layout = _fit_unit_square(lay_out_tiers(tiers, layers))
    else:
        middles = (find_middles(held, places) for held in members)
        at_centres = [np.where(c >= 0, places[c], middle) for c, middle in zip(centres, middles, strict=True)]
        layout = _fit_unit_square(Placement(at_centres))

    names = list_shown_names(graph)
    labels = names if shown[0].level else shorten_names(names)

    is_pooled = INTERNAL in graph.node_data  # so that its own nodes stand for several

    def make_panel(n: int) -> Panel:
        grouping, points, rooms = shown[n], layout.points[n], layout.rooms[n] if layout.rooms else None
        if grouping.level:
            leaders = centres[n], find_strongest(grouping.shares, strength)
            called = [cluster_names(grouping.coarse.names, texts, *leaders) for texts in (names, labels)]
            colour, slices = colouring.of_clusters(members[n], grouping.coarse.names, parents[n])
        else:
            called, slices = [names, labels], None
            colour = np.zeros(graph.node_count, np.int64) if colouring.nodes is None else colouring.nodes
        size, tags = grouping.shares.T @ mass.astype(np.float64), None
        if grouping.level or is_pooled:
            members_drawn = np.bincount(grouping.shares.indices, minlength=len(size))
            counts = size.astype(np.int64) if graph.on_disk else members_drawn  # on disk, a centre stands for others
            tags = tag_sizes(size, counts, (centres[n] >= 0) & ((size == counts) | (not is_pooled)))
        are_dots = not grouping.level and (len(shown) > 1 or len(np.unique(mass)) < 2)
        unit = _dot_unit(points, sizes[n]) if are_dots else _disc_unit(points, sizes[n])
        if rooms is not None:
            fitting = ROOM_TAKEN * float((rooms / np.sqrt(sizes[n])).min())
            unit = min(unit, fitting) if are_dots else fitting
        quantities = colouring.average(members[n])
        return Panel(
            grouping,
            called[0],
            cut_names(called[1]),
            tags,
            points,
            size,
            unit,
            rooms,
            find_links(grouping.coarse, not in_layers),
            typing.of_clusters(grouping.shares),
            parents[n],
            colour,
            slices,
            quantities,
        )

    panels, extent = _frame_panels([make_panel(n) for n in range(len(shown))])
    if len(panels) > 1 and not panels[0].level and colouring.attribute is None:  # nodes take after their clusters
        panels[0] = replace(panels[0], colour=np.append(panels[1].colour, [-1])[panels[0].parent])
    return Scene(graph, panels, extent, places is not None, colouring, typing, strength, notes, layers)


def _leave_out_large(groupings: Sequence[Grouping]) -> tuple[Sequence[Grouping], list[str]]:
    """The levels above the last that is too large, and a note on the others."""
    limit = f"the limit is {limits.PICTURE_NODES:,} nodes and {limits.PICTURE_EDGES:,} edges"
    for first in range(len(groupings), 0, -1):
        level, _, graph = groupings[first - 1]
        if graph.on_disk:
            return groupings[first:], ["the original is left out, because it did not fit in memory"]
        if graph.node_count <= limits.PICTURE_NODES and graph.edge_count <= limits.PICTURE_EDGES:
            continue
        if first == len(groupings):
            raise LspoolError(f"{_count_items(graph)} are too many to draw ({limit}); pool it with --nodes 5000")
        left_out = f"the original and the levels up to {level} are" if level else "the original is"
        return groupings[first:], [f"{left_out} left out: {_count_items(graph)} are too many to draw ({limit})"]
    return groupings, []


def _count_items(graph: Graph) -> str:
    nodes, edges = graph.node_count, graph.edge_count
    return f"{nodes:,} node{'s' * (nodes != 1)}, {edges:,} edge{'s' * (edges != 1)}"


def _fit_unit_square(layout: Placement) -> Placement:
    points = np.concatenate(layout.points)
    corner, size = bounds(points, np.zeros(len(points)) if layout.rooms is None else np.concatenate(layout.rooms))
    side = max(size.real, size.imag) or 1
    return Placement(
        [(part - corner) / side for part in layout.points], layout.rooms and [r / side for r in layout.rooms]
    )


def _frame_panels(panels: list[Panel]) -> tuple[list[Panel], complex]:
    """The panels scaled so that their discs just fit the unit square, and their width and height there."""
    corner, size = bounds(*(np.concatenate([getattr(p, part) for p in panels]) for part in ("points", "radii")))
    side = max(size.real, size.imag) or 1
    return [
        replace(
            p, points=(p.points - corner) / side, unit=p.unit / side, rooms=None if p.rooms is None else p.rooms / side
        )
        for p in panels
    ], size / side


def _dot_unit(points: Points, sizes: Floats) -> float:
    """Returns the scale for the original's nodes, most of which should not touch."""
    if len(points) < 2:
        return LARGEST_DOT / np.sqrt(sizes.max(initial=1))
    sample = slice(None, None, -(-len(points) // MEASURED_DOTS))
    unit = max(0.7 * np.median(touching_scales(points, np.sqrt(sizes), sample)), 0.1 / np.sqrt(sizes.sum()))
    return float(min(unit, LARGEST_DOT / np.sqrt(sizes.mean()), LARGEST_RADIUS / np.sqrt(sizes.max())))


def _disc_unit(points: Points, sizes: Floats) -> float:
    """Returns the largest scale that keeps coarse nodes apart. On a crowded map some overlap, or all would be tiny."""
    largest = LARGEST_RADIUS / np.sqrt(sizes.max(initial=1e-9))
    if len(points) < 2:
        return float(largest)
    apart = 0.8 * np.quantile(touching_scales(points, np.sqrt(sizes)), 0.15, weights=sizes, method="inverted_cdf")
    least, most = np.sqrt(np.array([LEAST_INK, MOST_INK]) * max(np.ptp(pairs_of(points), axis=0).prod(), 0.1) / np.pi)
    return float(min(np.clip(apart, least / np.sqrt(sizes.sum()), most / np.sqrt(sizes.sum())), largest))

"""Where to draw the nodes of each level: at their coordinates, by a stress layout, or in discs within discs."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from lspool_cli.core.arrays import Floats, Index, divide, inverse_of, owners_of
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import node_coordinates
from lspool_cli.graph.sparse import Csr, degrees, link_nodes
from lspool_cli.pictures.discs import (
    anchor_names,
    disc_layout,
    fits_discs,
    part_siblings,
    place_on_rings,
    ring_radii,
    share_room,
)
from lspool_cli.pictures.plane import Points, centred_squares, keep_apart, pack_components, pairs_of, sum_points

RING_NODES = 3  # components this small are just rings
# Clusters lie apart if this share of the nodes is nearest its own. Dense social graphs have 0.3, folded meshes 0.65.
AT_HOME = 0.7
DOT_ROOM = 0.4  # the radius of a node on a ring, in steps between rings
FLAT_LINKS = 7  # neighbours of the average cluster; in a plane it has fewer than 6
LAYERS_ASPECT = 1.4  # the width of a scene in layers, over its height

# Together these hold a layout to about two seconds.
STRESS_TERMS = 400_000  # nodes × pivots
STRESS_WORK = 30_000_000  # terms × iterations


class Tier(NamedTuple):
    """One of the levels that are laid out together, which are listed from the finest."""

    names: pl.Series
    adjacency: Csr
    sizes: Floats
    parent: Index  # in the next tier, or −1
    members: Csr  # this tier × the finest: how much of each node it holds


class Placement(NamedTuple):
    points: list[Points]  # for each tier
    rooms: list[Floats] | None = None  # in a layout of discs within discs, the radius that each node has to itself


def place_on_map(graph: Graph) -> Points | None:
    """The nodes' own coordinates, if most have them. The others stand among their neighbours."""
    axes = node_coordinates(graph)
    if not axes:
        return None
    x, y = (axis.to_numpy() for axis in axes.values())
    known = np.isfinite(x) & np.isfinite(y)
    if known.sum() <= len(known) / 2 or ((x[known] == x[known][0]) & (y[known] == y[known][0])).all():
        return None
    if next(iter(axes)).lower() != "x" or "4326" in str(graph.graph_data.get("crs", "")):
        x = x * np.cos(np.radians(np.median(y[known]).clip(-80, 80)))  # a degree of longitude is the shorter
    points = np.where(known, x, 0) + 1j * np.where(known, y, 0)
    points /= np.abs(pairs_of(points)).max()
    if known.all():
        return points
    adjacency = link_nodes(graph)
    weight = adjacency @ known.astype(float)
    return np.where(known, points, np.where(weight > 0, divide(adjacency @ points, weight), points[known].mean()))


def find_middles(members: Csr, points: Points) -> Points:
    """The middle of each cluster. `members` is clusters × nodes."""
    return divide(members @ points, members.sum(axis=1)).astype(np.complex128)


def lay_out_tiers(tiers: Sequence[Tier], layers: Index | None = None) -> Placement:
    """A graph that keeps its clusters apart by itself, like a grid, keeps its shape. Any other gets discs.

    `layers` are those of the top tier, if its discs are to stand in them.
    """
    finest, top = tiers[0], tiers[-1]
    if not fits_discs(top.adjacency):
        return _stress_tiers(tiers)
    if len(tiers) == 1:
        return Placement([_place_top(top, np.sqrt(top.sizes), layers)])
    if layers is None and all(tier.adjacency.nnz <= FLAT_LINKS * len(tier.names) for tier in tiers[1:]):
        points = _stress_tiers(tiers).points
        if _share_at_home(points[0], largest_in_rows(top.members.T.tocsr()), points[-1]) >= AT_HOME:
            return Placement(_match_turn(points, _place_top(top, np.sqrt(top.sizes), None), top.sizes))
    points, rooms = _nest_discs(_adopt_orphans(tiers), finest.sizes.mean(), layers)
    real = [slice(len(tier.names)) for tier in tiers]
    return Placement([points[n][part] for n, part in enumerate(real)], [rooms[n][part] for n, part in enumerate(real)])


def _place_top(top: Tier, radii: Floats, layers: Index | None) -> Points:
    """In layers, the discs keep their order from left to right, but spread evenly so that edges can pass them."""
    points = disc_layout(top.adjacency, radii, top.names)
    if layers is None:
        return points
    layers = np.append(layers, [-1])[: len(radii)]  # the nodes in no cluster lie below all
    pitch, rank = 1.15 * 2 * radii.max(), inverse_of(np.argsort(points.real, kind="stable"))
    across = rank / len(rank) * LAYERS_ASPECT * pitch * (np.ptp(layers) + 1)
    for row in (np.flatnonzero(layers == layer) for layer in np.unique(layers)):
        row = row[np.argsort(rank[row])]
        across[row] = keep_apart(across[row], 2 * radii[row] + 0.3 * pitch)
    return across + 1j * layers * max(pitch, np.ptp(across) / LAYERS_ASPECT / (np.ptp(layers) + 1))


def _nest_discs(tiers: Sequence[Tier], usual_size: float, layers: Index | None) -> tuple[list[Points], list[Floats]]:
    """The middles and radii of every tier's discs, placed from the top down."""
    top = tiers[-1]
    rooms = [ring_radii(top.sizes / usual_size)]
    points = [_place_top(top, rooms[0], layers)]
    for tier in reversed(tiers[:-1]):
        middles, outer, parent = points[0], rooms[0], tier.parent
        spacing = (outer / ring_radii(np.bincount(parent, minlength=len(outer))))[parent]
        are_alike, anchors = np.ptp(tier.sizes) == 0, anchor_names(tier.names)
        rank = degrees(tier.adjacency) if are_alike else tier.sizes
        placed = middles[parent] + spacing * place_on_rings(tier.adjacency, parent, middles, rank, anchors)
        if are_alike and tier is tiers[0]:  # rings already keep such dots apart
            radii: Floats = DOT_ROOM * spacing
        else:
            radii = share_room(tier.sizes, parent, outer)
            shaken = placed + 0.5 * radii * anchors  # discs in a row would only push along it
            placed = part_siblings(shaken, radii, parent, middles, outer)
        points.insert(0, placed)
        rooms.insert(0, radii)
    return points, rooms


def _adopt_orphans(tiers: Sequence[Tier]) -> list[Tier]:
    """The nodes that are in no cluster get a parent of their own, which is added last and is never drawn."""
    adopted = [tiers[0]]
    for tier in tiers[1:]:
        below, count = adopted[-1], len(tier.names)
        if (is_orphan := below.parent < 0).any():
            adopted[-1] = below._replace(parent=np.where(is_orphan, count, below.parent))
            tier = tier._replace(
                names=pl.concat([tier.names, pl.Series([""])]),
                adjacency=sparse.block_diag([tier.adjacency, sparse.csr_array((1, 1))], format="csr"),
                sizes=np.append(tier.sizes, below.sizes[is_orphan].sum()),
                parent=np.append(tier.parent, [-1]),
            )
        adopted.append(tier)
    return adopted


def _stress_tiers(tiers: Sequence[Tier]) -> Placement:
    """A stress layout of the finest tier, with each cluster amid its members."""
    total = len(tiers[0].names)

    def lay_out(part: Csr, nodes: Index) -> Points:
        count = len(nodes)
        if count <= RING_NODES or count < total / 2000:  # too small to be seen as more than a ring
            points = np.exp(2j * np.pi * np.arange(count) / count)
        else:
            points = stress_layout(part, count / total)
        return points * (np.sqrt(count) - 0.5) / np.ptp(pairs_of(points), axis=0).max()

    points = pack_components(tiers[0].adjacency, np.full(total, 0.5), lay_out)
    return Placement([points, *(find_middles(tier.members, points) for tier in tiers[1:])])


def _share_at_home(points: Points, cluster: Index, middles: Points) -> float:
    """The share of the nodes that are nearer the middle of their own cluster than of any other."""
    return float(np.mean(KDTree(pairs_of(middles)).query(pairs_of(points[cluster >= 0]))[1] == cluster[cluster >= 0]))


def _match_turn(points: list[Points], model: Points, sizes: Floats) -> list[Points]:
    """Mirrors the tiers, and turns them by right angles unless they are long, so that the top is most like `model`."""
    width, height = np.ptp(pairs_of(points[0]), axis=0)
    turns, model = (1, -1) if width > 1.5 * height else (1, -1, 1j, -1j), model - np.average(model, weights=sizes)
    choices = [[turn * mirror(part) for part in points] for turn in turns for mirror in (np.positive, np.conjugate)]
    return max(choices, key=lambda choice: np.vdot(model * sizes, choice[-1]).real)


def stress_layout(adjacency: Csr, budget: float) -> Points:
    """Stress majorisation over the edges and some pivots. An edge is about 1 long. `budget` is a share of the work."""
    count, random = adjacency.shape[0], np.random.default_rng(0)
    pivots = random.permutation(count)[: max(12, int(STRESS_TERMS * budget) // count)]
    hops = np.stack([_count_hops(adjacency, pivot) for pivot in pivots.tolist()], axis=1)
    points = _pivot_scaling(hops)
    points *= hops.sum() / np.abs(points[:, None] - points[pivots]).sum()
    points += random.normal(0, 0.1, (count, 2)) @ (1, 1j)
    pull = divide(1.0, hops**2) * np.minimum(count / len(pivots), hops**2 / 4 + 1)
    total = pull.sum(axis=1) + np.diff(adjacency.indptr)

    def move(points: Points, block: slice) -> Points:
        own, part = points[block], adjacency.indptr[block.start : block.stop + 1]
        away = own[:, None] - points[pivots]
        wished = (pull[block] * (points[pivots] + away * (hops[block] / (np.abs(away) + 1e-9)))).sum(axis=1)
        rows, neighbours = owners_of(part - part[0]), points[adjacency.indices[part[0] : part[-1]]]
        away = own[rows] - neighbours
        return (wished + sum_points(rows, neighbours + away * (1 / (np.abs(away) + 1e-9)), len(own))) / total[block]

    for _ in range(int(np.clip(STRESS_WORK * budget / (hops.size + adjacency.nnz), 8, 80))):
        points = np.concatenate(in_parallel(partial(move, points), row_runs(count, len(pivots))))
    return points


def _count_hops(adjacency: Csr, start: int) -> Floats:
    """Each node's distance from `start` in edges. This is several times as fast as SciPy's `dijkstra`."""
    above = csgraph.breadth_first_order(adjacency, start)[1]
    above[start] = start
    hops = (above != np.arange(len(above))).astype(np.float64)
    while (above != start).any():  # each round doubles how far up the search tree a node has counted
        hops, above = hops + hops[above], above[above]
    return hops


def _pivot_scaling(distances: Floats) -> Points:
    """Pivot MDS (Brandes and Pich, 2006) of nodes × pivots distances, at any scale and with its long side across."""
    squares = centred_squares(distances)
    strength, axes = np.linalg.eigh(squares.T @ squares)
    return (squares @ (axes[:, -2:] / np.maximum(strength[-2:], 1e-9 * strength[-1]) ** 0.25)) @ (1j, 1)

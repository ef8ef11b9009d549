"""Clusters as discs that do not touch, with the strongly linked ones side by side and the members inside."""

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from lspool_cli.core.arrays import Floats, Index, divide, offsets_of, owners_of, reduce_runs, run_starts, stable_order
from lspool_cli.graph.adjacency import degrees
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.pictures.plane import Points, pack_components, pairs_of, sum_points, touching_scales
from lspool_cli.pictures.stress import centred_squares

MOST_DISCS = 1000  # that have links; the layout looks at every pair of them
PAIR_WORK = 30_000_000  # pairs × iterations: about a second
# These were chosen by eye, on social, e-mail and citation networks of 20 to 200 clusters.
MARGIN = 0.75  # around each disc, for its links and its label, as a share of the mean radius
SLACK = 1.2  # a link that is e times weaker than its ends' best is this much longer
WEAKEST = 2  # in such steps; a longer link would leave its disc far out in an empty picture
FILL = 0.62  # of the area that the discs and their margins lie in

PARTING_ROUNDS, RING_ROUNDS = 300, 20


def fits_discs(links: Csr) -> bool:
    return links.shape[0] > 0 and int(np.count_nonzero(np.diff(links.indptr))) <= MOST_DISCS


def disc_layout(links: Csr, radii: Floats) -> Points:
    """Where the discs' middles go. `links` is symmetric and positive."""
    room = radii + np.minimum(MARGIN * np.sqrt((radii**2).mean()), np.where(np.diff(links.indptr), np.inf, 1.5 * radii))
    return pack_components(links, room, lambda part, nodes: _parted(_stretched(part, room[nodes]), room[nodes]))


def _stretched(links: Csr, room: Floats) -> Points:
    """Stress majorisation, in which a link is the longer the less it matters to either end."""
    rows, columns, volume = owners_of(links.indptr), links.indices, np.log(degrees(links))
    affinity = np.log(links.data) - (volume[rows] + volume[columns]) / 2
    best = reduce_runs(np.maximum, affinity, links.indptr)
    weakness = np.minimum(best[rows], best[columns]) - affinity
    wanted = csgraph.dijkstra(
        with_values(links, (room[rows] + room[columns]) * (1 + SLACK * weakness.clip(max=WEAKEST)))
    )
    strength, axes = np.linalg.eigh(-centred_squares(wanted))  # classical scaling gives the start
    points, pull = (axes[:, -2:] * np.sqrt(strength[-2:].clip(0))) @ (1j, 1), divide(1.0, wanted**2)
    points *= wanted.sum() / np.abs(points[:, None] - points).sum()
    points += np.random.default_rng(0).normal(0, 0.1 * room.mean(), (len(room), 2)) @ (1, 1j)
    for _ in range(min(200, PAIR_WORK // wanted.size)):
        push = pull * wanted / (np.abs(points[:, None] - points) + 1e-9)
        wished = ((pull - push) @ pairs_of(points)) @ (1, 1j) + points * push.sum(axis=1)
        points += 0.8 * (wished / pull.sum(axis=1) - points)  # a whole step would swing two discs to and fro
    return points


def _parted(points: Points, room: Floats) -> Points:
    """Scales the layout to fill its area, and then pushes apart the discs that overlap. The smaller gives way."""
    area = room**2
    points = points - np.average(points, weights=area)
    across, along = np.linalg.eigvalsh(np.cov(pairs_of(points).T, aweights=area, bias=True)).clip(0) ** 0.5
    filling = np.sqrt(area.sum() / FILL / (4 * along * max(across, 1e-9)))  # as if it were an ellipse
    touching = 1 / float(np.median(touching_scales(points, room)))  # a chain crumples much below this scale
    points *= np.clip(filling, 0.8 * min(touching, 1), max(1.5, touching))
    for _ in range(PARTING_ROUNDS):
        near = KDTree(pairs_of(points)).query_pairs(2 * room.max(), output_type="ndarray")
        one, other = np.vstack([near, near[:, ::-1]]).T
        away = points[one] - points[other]
        overlap = np.maximum(room[one] + room[other] - np.abs(away), 0)
        if overlap.max(initial=0) < 0.05 * room.min():
            break
        steps = np.exp(1j * np.angle(away)) * overlap * area[other] / (area[one] + area[other])
        push = sum_points(one, steps, len(points))
        points += 0.8 * push / np.maximum(np.abs(push) / room, 1)  # or a crowd would fling a disc far out
    return points


def ring_radii(counts: Index) -> Floats:
    """The radius of a disc that holds this many members, 1 apart."""
    return np.sqrt(counts / np.pi) + 0.3


def place_on_rings(adjacency: Csr, cluster: Index, middles: Points, centres: Index) -> Points:
    """Each node on a ring around its cluster's centre, near its neighbours and on the side of its outward links."""
    counts, rows = np.bincount(cluster, minlength=len(middles)), owners_of(adjacency.indptr)
    owner = owners_of(offsets_of(counts))
    ring, slots = _ring_slots(np.arange(len(owner)) - offsets_of(counts)[owner], counts[owner])
    circle = np.cumsum(run_starts(owner) | run_starts(ring), dtype=np.int32)
    inside = cluster[rows] == cluster[adjacency.indices]
    bearing = np.exp(1j * np.angle(middles[cluster[adjacency.indices]] - middles[cluster[rows]]))
    outward = sum_points(rows, bearing * adjacency.data * ~inside, len(cluster)) * ring_radii(counts)[cluster]
    within, strength = with_values(adjacency, adjacency.data * inside), degrees(adjacency)
    offset = np.random.default_rng(0).normal(size=(len(cluster), 2)) @ (1, 1j)
    for _ in range(RING_ROUNDS):
        wished = offset + divide(outward + within @ offset, strength)
        wished -= divide(sum_points(cluster, wished, len(counts)), counts)[cluster]
        remoteness = np.abs(wished)
        remoteness[centres] = -1
        order = _order_within(cluster, remoteness)
        offset[order[_order_within(circle, np.angle(wished[order]))]] = slots
    return middles[cluster] + offset


def _order_within(group: Index, values: Floats) -> Index:
    """By group and then by value, in single precision. It is several times as fast as `np.lexsort`."""
    rising = stable_order((values - values.min(initial=0)).astype(np.float32).view(np.int32))
    return rising[stable_order(group[rising])]


def _ring_slots(place: Index, count: Index) -> tuple[Index, Points]:
    """For places from 0 in discs of `count` members: the ring, and the offset from the middle.

    Rings hold 1, 6, 12, … places. Where the last would be short, the shortfall is spread over all of them.
    """
    rings = np.maximum(np.round(np.sqrt(count / 3 - 1 / 12) - 0.5), 1)
    per_step = (count - 1) / (rings * (rings + 1))

    def first(ring: Floats) -> Floats:
        return 1 + np.ceil(per_step * ring * (ring - 1) - 1e-9)

    ring = np.floor(0.5 + np.sqrt(0.25 + divide(np.maximum(place - 1, 0), per_step) + 1e-9)) * (place > 0)
    turn = divide(place - first(ring) + 0.5, first(ring + 1) - first(ring))
    radius = np.maximum(ring_radii(count) - 0.5, 0.75) * ring / rings
    return ring.astype(np.int64), radius * np.exp(1j * np.pi * (2 * turn - 1))

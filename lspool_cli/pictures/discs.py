"""Clusters as discs that do not touch, with the strongly linked ones side by side, and their members inside them."""

import numpy as np
import polars as pl
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from lspool_cli.core.arrays import (
    Floats,
    Index,
    best_in_groups,
    divide,
    inverse_of,
    offsets_of,
    owners_of,
    pair_keys,
    reduce_runs,
    run_starts,
    stable_order,
    sum_by,
)
from lspool_cli.graph.sparse import Csr, degrees, restrict, with_values
from lspool_cli.pictures.names import hash_names
from lspool_cli.pictures.plane import Points, centred_squares, pack_components, pairs_of, sum_points, touching_scales

MOST_DISCS = 1000  # that have links; the layout looks at every pair of them
PAIR_WORK = 30_000_000  # pairs × iterations: about a second
# These were chosen by eye, on social, e-mail and citation networks of 20 to 200 clusters.
MARGIN = 0.75  # around each disc, for its links and its label, as a share of the mean radius
SLACK = 1.2  # a link that is e times weaker than its ends' best is this much longer
WEAKEST = 2  # in such steps; a longer link would leave its disc far out in an empty picture
FILL = 0.62  # of the area that the discs and their margins lie in
PARTING_ROUNDS = 300
ANCHORED_ROUNDS = 10  # between two looks at the stress
TOLERANCE = 2  # a layout near the anchors may have this many times the stress of the free one

CHILD_FILL = 0.45  # of a disc that its children cover; up to a half, discs of any sizes fit
RING_WORK = 1_200_000  # nodes × rounds
PARTING_WORK = 400_000  # discs × rounds: about two seconds
NEAREST, LARGEST = 6, 12  # a disc is kept off this many of its nearest discs, and of its largest siblings


def fits_discs(links: Csr) -> bool:
    return links.shape[0] > 0 and int(np.count_nonzero(np.diff(links.indptr))) <= MOST_DISCS


def disc_layout(links: Csr, radii: Floats, names: pl.Series) -> Points:
    """Where the discs' middles go. `links` is symmetric and positive.

    The layout starts from places that the names give, so the same names with similar links get a similar layout.
    """
    order = names.arg_sort().to_numpy().astype(np.int64)
    links, radii, anchors = restrict(links, order), radii[order], anchor_names(names)[order]
    room = radii + np.minimum(MARGIN * np.sqrt((radii**2).mean()), np.where(np.diff(links.indptr), np.inf, 1.5 * radii))

    def lay_out(part: Csr, nodes: Index) -> Points:
        return _turn_across(_part_discs(_stretch_links(part, room[nodes], anchors[nodes]), room[nodes]))

    return pack_components(links, room, lay_out)[inverse_of(order)]


def anchor_names(names: pl.Series) -> Points:
    """A point of the unit disc for each name."""
    turn, area = np.divmod(hash_names(names), 2**16)
    return np.sqrt((area + 1) / 2**16) * np.exp(2j * np.pi * turn / 2**16)


def _stretch_links(links: Csr, room: Floats, anchors: Points) -> Points:
    """A layout in which a link is the longer the less it matters to either end.

    Where many layouts are about as good, a small change of the links would pick another. So the discs move from
    their anchors only until the layout is nearly as good as a free one. If they get stuck, the free one is taken.
    """
    rows, columns, volume = owners_of(links.indptr), links.indices, np.log(degrees(links))
    affinity = np.log(links.data) - (volume[rows] + volume[columns]) / 2
    best = reduce_runs(np.maximum, affinity, links.indptr)
    weakness = np.minimum(best[rows], best[columns]) - affinity
    wanted = csgraph.dijkstra(
        with_values(links, (room[rows] + room[columns]) * (1 + SLACK * weakness.clip(max=WEAKEST)))
    )
    start = _match_scale(_project_anchors(wanted, anchors), wanted) + 0.2 * room.mean() * anchors
    rounds = min(200, PAIR_WORK // wanted.size)
    free, least = _reduce_stress(start, wanted, rounds)
    anchored = _match_scale(anchors, wanted)
    for _ in range(rounds // 2 // ANCHORED_ROUNDS):
        anchored, stress = _reduce_stress(anchored, wanted, ANCHORED_ROUNDS)
        if stress <= TOLERANCE * least:
            return anchored
    return free


def _match_scale(points: Points, wanted: Floats) -> Points:
    return points * wanted.sum() / (np.abs(points[:, None] - points).sum() or 1)


def _reduce_stress(points: Points, wanted: Floats, rounds: int) -> tuple[Points, float]:
    """Stress majorisation towards the `wanted` distances. Returns the points, and the stress that is left."""
    pull = divide(1.0, wanted**2)
    for _ in range(rounds):
        push = pull * wanted / (np.abs(points[:, None] - points) + 1e-9)
        wished = ((pull - push) @ pairs_of(points)) @ (1, 1j) + points * push.sum(axis=1)
        points = points + 0.8 * (wished / pull.sum(axis=1) - points)  # a whole step would swing two discs to and fro
    return points, float((pull * (np.abs(points[:, None] - points) - wanted) ** 2).sum())


def _project_anchors(distances: Floats, anchors: Points) -> Points:
    """Classical scaling, in which the anchors settle what the distances leave open: turns, mirrors and tied axes."""
    strength, axes = np.linalg.eigh(-centred_squares(distances))
    strength = strength.clip(1e-9 * strength[-1])
    leading = np.minimum(strength / strength[-2], 1) ** 4
    left, _, right = np.linalg.svd(leading[:, None] * (axes.T @ pairs_of(anchors)), full_matrices=False)
    return (axes * np.sqrt(strength)) @ left @ right @ (1, 1j)


def _turn_across(points: Points) -> Points:
    """Lays a long layout on its side, and leaves a round one as it is."""
    points = points - points.mean()
    lean = (points**2).sum() / (np.abs(points) ** 2).sum()  # its length is 0 for a circle and 1 for a line
    return points * np.exp(-0.5j * np.angle(lean) * np.interp(abs(lean), (0.4, 0.7), (0, 1)))


def _part_discs(points: Points, room: Floats) -> Points:
    """Scales the layout to fill its area, and then pushes apart the discs that overlap. The smaller gives way."""
    area = room**2
    points = points - np.average(points, weights=area)
    across, along = np.linalg.eigvalsh(np.cov(pairs_of(points).T, aweights=area, bias=True)).clip(0) ** 0.5
    filling = np.sqrt(area.sum() / FILL / (4 * along * max(across, 1e-9)))  # as if it were an ellipse
    touching = 1 / float(np.median(touching_scales(points, room)))  # a chain crumples much below this scale
    points *= np.clip(filling, 0.8 * min(touching, 1), max(1.5, touching))
    for _ in range(PARTING_ROUNDS):
        near = KDTree(pairs_of(points)).query_pairs(2 * room.max(), output_type="ndarray")
        steps, overlap = push_apart(points, room, near)
        if overlap < 0.05 * room.min():
            break
        points += steps
    return points


def push_apart(points: Points, room: Floats, pairs: Index) -> tuple[Points, float]:
    """A step for each disc out of those that it overlaps among these pairs, and the deepest overlap."""
    one, other = np.vstack([pairs, pairs[:, ::-1]]).T
    away = points[one] - points[other]
    overlap = np.maximum(room[one] + room[other] - np.abs(away), 0)
    steps = np.exp(1j * np.angle(away)) * overlap * room[other] ** 2 / (room[one] ** 2 + room[other] ** 2)
    push = sum_points(one, steps, len(points))
    limit = np.maximum(np.abs(push) / room, 1)  # or a crowd would fling a disc far out
    return 0.8 * push / limit, float(overlap.max(initial=0))


def share_room(sizes: Floats, parent: Index, rooms: Floats) -> Floats:
    """The radii of discs within their parents', whose radii are `rooms`. Area shows size."""
    return rooms[parent] * np.sqrt(CHILD_FILL * sizes / sum_by(parent, sizes, len(rooms))[parent])


def part_siblings(points: Points, radii: Floats, parent: Index, middles: Points, rooms: Floats) -> Points:
    """Pushes apart the discs that overlap, and keeps each inside its parent."""
    count, order = len(points), np.lexsort((-radii, parent))
    starts = offsets_of(np.bincount(parent))
    largest = order[np.minimum(starts[parent, None] + np.arange(LARGEST), starts[parent + 1, None] - 1)]
    for turn in range(int(np.clip(PARTING_WORK // count, 10, 200))):
        if turn % 5 == 0:
            nearest = KDTree(pairs_of(points)).query(pairs_of(points), range(1, min(NEAREST + 1, count) + 1))[1]
            others = np.hstack([largest, nearest])
            keys = np.sort(pair_keys(np.repeat(np.arange(count), others.shape[1]), others.ravel(), count, False))
            pairs = np.stack(np.divmod(keys[run_starts(keys)], count), 1)
            pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        offset = points + push_apart(points, 1.1 * radii, pairs)[0] - middles[parent]
        points = middles[parent] + offset / np.maximum(np.abs(offset) / (rooms[parent] - radii), 1)
    return points


def ring_radii(counts: Index | Floats) -> Floats:
    """The radius of a disc that holds this many members, 1 apart."""
    return np.sqrt(counts / np.pi) + 0.3


def place_on_rings(adjacency: Csr, cluster: Index, middles: Points, rank: Floats, start: Points) -> Points:
    """Each node's offset from the middle of its cluster, where the member of the highest `rank` stands.

    The others stand on rings, 1 apart, near their neighbours and on the side of their outward links.
    """
    counts, rows = np.bincount(cluster, minlength=len(middles)), owners_of(adjacency.indptr)
    owner = owners_of(offsets_of(counts))
    ring, slots = _ring_slots(np.arange(len(owner)) - offsets_of(counts)[owner], counts[owner])
    circle = np.cumsum(run_starts(owner) | run_starts(ring), dtype=np.int32)
    inside = cluster[rows] == cluster[adjacency.indices]
    bearing = np.exp(1j * np.angle(middles[cluster[adjacency.indices]] - middles[cluster[rows]]))
    outward = sum_points(rows, bearing * adjacency.data * ~inside, len(cluster)) * ring_radii(counts)[cluster]
    within, strength = with_values(adjacency, adjacency.data * inside), degrees(adjacency)
    offset, centres = start.copy(), best_in_groups(cluster, rank)
    for _ in range(int(np.clip(RING_WORK // max(len(cluster), 1), 6, 20))):
        wished = offset + divide(outward + within @ offset, strength)
        wished -= divide(sum_points(cluster, wished, len(counts)), counts)[cluster]
        remoteness = np.abs(wished)
        remoteness[centres[centres >= 0]] = -1
        order = _order_within(cluster, remoteness)
        offset[order[_order_within(circle, np.angle(wished[order]))]] = slots
    return offset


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

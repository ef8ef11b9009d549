"""Clusters as discs that do not touch, with the strongly linked ones side by side."""

import numpy as np
import polars as pl
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from lspool_cli.core.arrays import Floats, Index, divide, inverse_of, owners_of, reduce_runs
from lspool_cli.graph.adjacency import degrees, restrict
from lspool_cli.graph.csr import Csr, with_values
from lspool_cli.pictures.names import hash_names
from lspool_cli.pictures.plane import Points, pack_components, pairs_of, sum_points, touching_scales
from lspool_cli.pictures.stress import centred_squares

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

"""Points of the plane as complex numbers, and the setting of a graph's components side by side."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.spatial import KDTree

from lspool_cli.core.arrays import Floats, Index, offsets_of, stable_order, sum_by
from lspool_cli.core.machine import core_count
from lspool_cli.core.threads import BLOCK_ENTRIES
from lspool_cli.graph.sparse import Csr, components, restrict

Points: TypeAlias = NDArray[np.complex128]


def pairs_of(points: Points) -> Floats:
    """Points × 2."""
    return np.stack([points.real, points.imag], -1)


def sum_points(group: Index, points: Points, count: int) -> Points:
    return sum_by(group, points.real, count) + 1j * sum_by(group, points.imag, count)


def bounds(points: Points, radii: Floats) -> tuple[complex, complex]:
    """The lower left corner of the box around some discs, and its width and height."""
    if not len(points):
        return 0j, 0j
    corner = complex((points.real - radii).min(), (points.imag - radii).min())
    return corner, complex((points.real + radii).max(), (points.imag + radii).max()) - corner


def touching_scales(points: Points, radii: Floats, chosen: slice = slice(None)) -> Floats:
    """For the chosen of two or more discs, the factor on all radii at which each would touch a near neighbour."""
    ranks, workers = range(2, min(len(points), 7) + 1), core_count() if len(points) > BLOCK_ENTRIES else 1
    gaps, nearest = KDTree(pairs_of(points), balanced_tree=False).query(
        pairs_of(points[chosen]), ranks, workers=workers
    )
    return (gaps / (radii[chosen, None] + radii[nearest])).min(axis=1)


def pack_components(adjacency: Csr, room: Floats, lay_out: Callable[[Csr, Index], Points]) -> Points:
    """Lays out each component by itself, and sets them in rows from the largest down.

    `room` is the radius that each node needs. `lay_out` gets a component's adjacency and its nodes.
    """
    component = components(adjacency)
    order, starts = stable_order(component), offsets_of(np.bincount(component)).tolist()
    grouped, points, boxes = restrict(adjacency, order), np.zeros(len(order), complex), []
    for span in map(slice, starts, starts[1:]):
        nodes = order[span]
        local = lay_out(grouped[span, span], nodes) if len(nodes) > 1 else np.zeros(1, complex)
        corner, size = bounds(local, room[nodes])
        points[nodes] = local - corner
        boxes.append((nodes, size))
    sizes = np.array([size for _, size in boxes], complex)
    widest, square = sizes.real.max(initial=0), 1.1 * np.sqrt(sizes.real @ sizes.imag)
    width = widest if 1.4 * widest > square else square  # a graph that is mostly one component has the rest below it
    left = top = height = 0.0
    for nodes, size in sorted(boxes, key=lambda box: -box[1].imag):
        if left + size.real > width:
            left, top, height = 0, top - height, 0
        points[nodes] += complex(left, top - size.imag)
        left, height = left + size.real, max(height, size.imag)
    return points


def centred_squares(distances: Floats) -> Floats:
    squares = distances**2 - (distances**2).mean(axis=0)
    return squares - squares.mean(axis=1, keepdims=True)


def keep_apart(wanted: Floats, widths: Floats, weights: Floats | None = None) -> Floats:
    """The places in a row, nearest those wanted, at which items of these widths keep their order and do not overlap."""
    packed = np.cumsum(widths) - widths / 2
    return packed + scipy.optimize.isotonic_regression(wanted - packed, weights=weights).x

"""The courses of a still picture's edges: bent around the nodes in their way, and ending in arrows."""

import numpy as np

from lspool_cli.core.arrays import Floats, Index, Mask, divide
from lspool_cli.pictures.plane import Points
from lspool_cli.pictures.shapes import Nodes

# How far an edge's middle may swing to its left, over its length. Paired arcs keep right, so the two lie apart.
BENDS = np.array([0, -0.06, 0.06, -0.12, 0.12, -0.19, 0.19, -0.27, 0.27, -0.36, 0.36])
CLEARANCE = 2  # in points, as are all lengths
STEPS = 12  # of a curve


def choose_bends(ends: Index, is_paired: Mask, width: float, nodes: Nodes) -> tuple[Floats, Mask]:
    """Each edge's least bend that avoids the most of the other nodes, and whether it still crosses one."""
    start, span = nodes.points[ends[:, 0], None], np.diff(nodes.points[ends])
    seen = divide(nodes.points - start, span) if len(ends) else start  # from the edge, which runs from 0 to 1
    along, bend = seen.real, BENDS[:, None, None]
    gaps = np.abs((seen.imag - 4 * bend * along * (1 - along)) * span) / np.hypot(1, 4 * bend * (1 - 2 * along))
    is_other = (np.arange(len(nodes.points)) != ends[:, :, None]).all(axis=1)
    costs = (is_other & (along > 0) & (along < 1) & (gaps < nodes.radii + width / 2 + CLEARANCE)) @ nodes.radii
    costs[(BENDS >= 0)[:, None] & is_paired] = np.inf
    return BENDS[costs.argmin(axis=0)], costs.min(axis=0) > 0


def trace_edges(ends: Index, bends: Floats, heads: Floats, nodes: Nodes) -> tuple[Points, Points]:
    """A row of points for each edge, from rim to rim, and the three corners of its arrow, which is `heads` long."""
    start, stop = nodes.points[ends].T
    span = stop - start

    def locate(part: Floats) -> Points:
        return start + span * (part + 4j * bends * part * (1 - part))

    def find_part(end: int, beyond: Floats | float) -> Floats:
        """The part of the way at which the curve is `beyond` the rim of one of its ends."""
        part, middle = np.full(len(ends), 0.25), nodes.points[ends[:, end]]
        for _ in range(3):
            away = locate(np.abs(end - part)) - middle
            part = np.minimum(part * divide(nodes.measure_reach(ends[:, end], away) + beyond, np.abs(away)), 1)
        return np.abs(end - part)

    first, last = find_part(0, 0), find_part(1, 0)
    heads = np.minimum(heads, 0.7 * np.abs(span) * (last - first).clip(0))
    neck = np.maximum(find_part(1, heads), first)
    tip, base = locate(np.maximum(last, neck)), locate(neck)
    arrows = np.stack([tip, base + 0.42j * (tip - base), base - 0.42j * (tip - base)], 1)
    return locate(np.linspace(first, neck, STEPS + 1 if bends.any() else 2)).T, arrows

"""Draws a still picture's edges. The width shows the weight, and light edges fade where there are many.

Among few nodes, the heaviest edges bend around the nodes in their way.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection

from lspool_cli.core.arrays import Floats, Index, Mask, divide, run_starts
from lspool_cli.pictures.plane import Points, pairs_of
from lspool_cli.pictures.scene import Panel, Way
from lspool_cli.pictures.shapes import Nodes

FEW_NODES, MOST_BENT = 200, 600  # among so few nodes, so many of the heaviest edges avoid them
MOST_ARROWS = 3000  # more would only blot out the nodes
PATH_EDGES = 2000  # one broken line draws far faster than many lines
UNDER, OVER = 1, 2.5  # layers, beside the nodes' 2

INK, NEGATIVE = "#505050", "#c8323c"
BACKWARD = NEGATIVE  # among layers, where a weight has no sign
THINNEST, BOLD, WIDEST = 0.4, 1.5, 7.0  # in points, on a panel of about 500
DARKEST, FAINTEST = 0.6, 0.015  # opacities
MOST_THINNING = 4  # one faint line stands for at most this many, so that it stays faint
GRADES = 48  # edges are drawn in runs of one width, which is far faster than one by one
# The total length of line, in panel sides, that can be drawn in full before a panel turns grey; chosen by eye.
CLEAR_LENGTH = 40
MOST_LENGTH = 4000  # in panel sides; beyond it, fewer and darker lines give the same shade, and draw faster

# How far an edge's middle may swing to its left, over its length. Paired arcs keep right, so the two lie apart.
BENDS = np.array([0, -0.06, 0.06, -0.12, 0.12, -0.19, 0.19, -0.27, 0.27, -0.36, 0.36])
CLEARANCE = 2  # in points, as are all lengths
STEPS = 12  # of a curve


def draw_lines(axes: Any, panel: Panel, nodes: Nodes, is_raster: bool, is_hidden: Mask) -> None:
    is_directed = bool(panel.grouping.coarse.directed[0])
    for stroke in strokes_of(panel):
        links, heavier = stroke.sample(), len(panel.links.ends) - stroke.links[0]  # or as heavy
        links = links[~is_hidden[links]]
        ends, ways = panel.links.ends[links], panel.links.ways[links]
        look: dict[str, Any] = {"color": stroke.colour, "alpha": stroke.opacity, "rasterized": is_raster}
        if heavier > MOST_ARROWS:
            _draw_paths(axes, nodes.points[ends], stroke, UNDER, look)
            continue
        bends, crosses = np.where(ways == Way.PAIRED, BENDS[1], 0), np.zeros(len(links), bool)
        if heavier <= MOST_BENT and len(nodes.points) <= FEW_NODES:
            bends, crosses = choose_bends(ends, ways == Way.PAIRED, stroke.width, nodes)
        heads = is_directed * _measure_head(stroke, ends, nodes)
        paths, arrows = trace_edges(ends, bends, heads, nodes)
        returns = trace_edges(ends[:, ::-1], -bends, heads, nodes)[1][ways == Way.BOTH]
        _draw_paths(axes, paths[~crosses], stroke, UNDER, look)
        _draw_paths(axes, paths[crosses], stroke, OVER, look)  # behind a node, an edge would seem to end there
        if is_directed and len(arrows := np.vstack([arrows, returns])):
            axes.add_collection(PolyCollection(list(pairs_of(arrows)), linewidth=0, zorder=UNDER, **look), False)


class Stroke(NamedTuple):
    links: Index  # places in the panel's links
    width: float
    opacity: float
    colour: str
    share: float  # below 1 where even the faintest lines would fill the panel

    def sample(self) -> Index:
        """As many of the edges as leave the panel readable."""
        return self.links[np.random.default_rng(0).random(len(self.links)) < self.share]


def _measure_head(stroke: Stroke, ends: Index, nodes: Nodes) -> Floats:
    """An arrow is wider than its line, and smaller at a small node."""
    return 2 * stroke.width + np.clip(nodes.radii[ends[:, 1]], 2.5, 5)


def _draw_paths(axes: Any, paths: Points, stroke: Stroke, layer: float, look: dict[str, Any]) -> None:
    """Within one broken line, crossing edges do not darken each other, so short runs show where edges are dense."""
    for run in np.array_split(paths, max(min(len(paths), 40), len(paths) // PATH_EDGES)) if len(paths) else ():
        points = pairs_of(np.hstack([run, np.full((len(run), 1), np.nan)]).ravel())
        line = {"linewidth": stroke.width, "solid_capstyle": "butt", "zorder": layer}
        axes.plot(*points.T, scalex=False, scaley=False, **line, **look)


def full_width(panel: Panel) -> float:
    """The width of the heaviest edge, which is thinner among small nodes, and where all weigh the same."""
    typical = 500 * float(np.sqrt((panel.radii**2).mean())) if len(panel.sizes) else 0
    weights = np.abs(panel.links.weights)
    if not len(weights) or weights[0] == weights[-1]:
        return float(np.clip(typical / 4, THINNEST, 1.2))
    return float(np.clip(typical / 2 * np.sqrt(weights[-1] / weights.mean() / 3), 1, min(WIDEST, max(1, typical))))


def strokes_of(panel: Panel) -> list[Stroke]:
    """The lightest first."""
    ends, weights, _ = panel.links
    widest, relative = full_width(panel), divide(np.abs(weights), np.abs(weights).max(initial=0), 1)
    grade = np.round(GRADES * np.sqrt(relative)).astype(np.int64)
    wanted = widest * (grade / GRADES) ** 2
    width = np.maximum(wanted, THINNEST)
    length = np.abs(np.diff(panel.points[ends])).ravel()
    opacity = _opacities(width, wanted / min(widest, BOLD), length, grade)
    share = np.minimum(1, 3 * opacity / FAINTEST)
    thinning = max(1, share @ length / MOST_LENGTH)
    starts, strokes = np.flatnonzero(run_starts(grade)).tolist(), []
    for start, stop in zip(starts, [*starts[1:], len(grade)], strict=False):
        is_negative = weights[start:stop] < 0
        fewer = np.clip(FAINTEST * MOST_THINNING / opacity[start], 1, min(thinning, MOST_THINNING))
        look, drawn = (width[start], fewer * max(opacity[start], FAINTEST)), share[start] / fewer
        for chosen, colour in ((~is_negative, INK), (is_negative, NEGATIVE)):
            if chosen.any():
                strokes.append(Stroke(start + np.flatnonzero(chosen), *look, colour, drawn))
    return strokes


def _opacities(width: Floats, boldness: Floats, length: Floats, grade: Index) -> Floats:
    """An edge fades as the ink of those that weigh at least as much fills the panel, and a thin one the more so."""
    crowding = np.cumsum((width * length)[::-1])[::-1][np.searchsorted(grade, grade)] / CLEAR_LENGTH
    fading = np.maximum(crowding, 1) ** -0.9 * boldness.clip(0.05, 1) ** (0.5 * np.minimum(crowding, 1))
    return DARKEST * fading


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

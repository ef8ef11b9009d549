"""A scene as SVG or PNG. One set of axes covers the figure, and its unit is the point."""

from typing import Any

import numpy as np
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Polygon

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.text import printable
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.pictures.edges import draw_lines
from lspool_cli.pictures.figures import STYLED, TEXT, make_canvas, note_lacking_letters, save_figure
from lspool_cli.pictures.keys import draw_key, key_rows, row_height
from lspool_cli.pictures.labels import LINE_SPACING, MOST_BESIDE, MOST_TRIED, place_labels
from lspool_cli.pictures.plane import Points, pairs_of
from lspool_cli.pictures.scene import Panel, Scene
from lspool_cli.pictures.shapes import SHAPES, SQUARE, Nodes

SIDE, WIDE_SIDE = 480, 760  # a panel's longer side, where they stand side by side and one above the other
WIDE = 0.52  # a scene that is less tall than this for its width has its panels one above the other
BORDER, HEADING, NARROWEST = 24 + 16j, 22, 300
SMALLEST_RADII = (1.5, 0.35)  # among a thousand nodes or fewer, and among 20,000 or more
RINGED = 1.4  # a smaller disc has no room for a ring
SPECK = 0.5  # a disc of a smaller radius is about a pixel, and a square draws much faster
MOST_PIES = 2000  # more are too small to read, so each has its commonest colour
VECTOR_ITEMS = 20_000  # beyond this, an SVG holds a panel's nodes and edges as an image
NAMED_ORIGINAL = 100  # nodes; a larger original has no room for names
LEAST_NAMED = 0.03  # among many, a node smaller than this share of the largest goes unnamed
GROUND = 0.22  # the opacity of the original under a coarse map
COVERING = 2  # dots with this many times the radius that they have to themselves leave no gaps
TURN = 2 * np.pi


def render_still(scene: Scene, kind: str, heading: str = "") -> tuple[bytes, list[str]]:
    """The scene's one or two panels beside each other under any `heading`, and notes for the user."""
    panels = scene.panels
    stacked = scene.extent.imag < WIDE * scene.extent.real
    scale = WIDE_SIDE if stacked else SIDE
    frame = complex(max(scene.extent.real * scale, NARROWEST), scene.extent.imag * scale) + 2 * BORDER
    step = -1j * (frame.imag + HEADING) if stacked else frame.real
    whole = frame + 1j * HEADING + (len(panels) - 1) * complex(step.real, -step.imag)
    with STYLED, NO_WARNINGS:  # Matplotlib warns of letters that its font lacks
        rows = key_rows(scene, scale, whole.real - 2 * BORDER.real)
        below = sum(map(row_height, rows)) + 8 * bool(rows)
        figure, axes = make_canvas(whole + 1j * HEADING * bool(heading), below)
        if heading:
            axes.text(whole.real / 2, whole.imag + 2, printable(heading), ha="center", va="bottom", size=12, color=TEXT)
        for number, panel in enumerate(panels):
            corner = 1j * (whole.imag - HEADING - frame.imag) + number * step
            _draw_panel(axes, scene, panel, corner, frame, scale)
        draw_key(axes, rows, whole.real / 2)
        return save_figure(figure, kind), note_lacking_letters(axes, kind)


def _draw_panel(axes: Any, scene: Scene, panel: Panel, corner: complex, frame: complex, scale: float) -> None:
    def place(panel: Panel) -> tuple[Points, Floats, Floats]:
        points, radii = (panel.points - scene.extent / 2) * scale + frame / 2, panel.radii * scale
        return (
            points,
            np.maximum(radii, np.interp(np.log10(len(radii) + 1), (3, 4.3), SMALLEST_RADII)),
            palette[panel.colour],
        )

    palette, top = to_rgba_array(scene.colouring.palette), corner + frame - frame.real / 2
    title = scene.title(panel) + (" (the original is left out)" if scene.panels[0].level else "")
    axes.text(top.real, top.imag, title, ha="center", va="bottom", size=11, color=TEXT)
    if scene.is_map and panel is not scene.panels[0]:
        points, radii, fills = place(scene.panels[0])
        look = {"alpha": GROUND, "linewidths": 0, "zorder": 0, "rasterized": len(points) > VECTOR_ITEMS}
        axes.scatter(*pairs_of(corner + points).T, np.minimum(2 * radii, 3) ** 2, fills, **look)
    points, radii, fills = place(panel)
    nodes, is_raster = Nodes(corner + points, radii, panel.shapes), len(panel.links.ends) + len(points) > VECTOR_ITEMS
    _draw_nodes(axes, panel, nodes, fills, palette, is_raster)
    _draw_rings(axes, panel, nodes, is_raster)
    draw_lines(axes, panel, nodes, is_raster, _find_hidden_edges(panel, radii / scale))
    _draw_names(axes, scene, panel, points, radii, fills, corner, frame)


def _find_hidden_edges(panel: Panel, radii: Floats) -> Mask:
    """The edges inside a cluster whose members are drawn so close together that they cover its whole disc."""
    source, target = panel.links.ends.T
    if panel.rooms is None or panel.level:
        return np.zeros(len(source), bool)
    return (panel.parent[source] == panel.parent[target]) & (radii > COVERING * panel.rooms)[source]


def _draw_nodes(axes: Any, panel: Panel, nodes: Nodes, fills: Floats, palette: Floats, is_raster: bool) -> None:
    points, radii, shapes = nodes
    order = np.argsort(-radii, kind="stable")
    if panel.slices is not None and len(points) <= MOST_PIES:
        wedges = [wedge for node in order.tolist() for wedge in _make_pie(panel, node, nodes, palette)]
        axes.add_collection(PatchCollection(wedges, match_original=True, zorder=2), autolim=False)
        return
    for shape in np.unique(shapes).tolist():
        alike = order[shapes[order] == shape]
        rims = np.where(radii[alike] > 2, np.minimum(radii[alike] / 6, 0.8), 0)
        look = {"edgecolors": "white", "linewidths": rims if rims.any() else 0, "rasterized": is_raster, "zorder": 2}
        marks = axes.scatter(*pairs_of(points[alike]).T, (2 * radii[alike]) ** 2, fills[alike], **look)
        if shape or radii.max() < SPECK:
            marks.set_paths([Polygon(pairs_of(SHAPES[shape or SQUARE].corners / 2)).get_path()])
            marks.set_snap(False)  # or else squares would jump to whole pixels


def _draw_rings(axes: Any, panel: Panel, nodes: Nodes, is_raster: bool) -> None:
    """A white ring just inside its rim tells a cluster from a single node."""
    ringed = np.flatnonzero(panel.are_clusters & (nodes.radii > RINGED))
    radii, gaps = nodes.radii[ringed], np.minimum(nodes.radii[ringed] / 4, 1.0)
    corners = (SHAPES[shape].corners for shape in nodes.shapes[ringed])
    rings = [
        pairs_of(at + reach * rim)
        for at, reach, rim in zip(nodes.points[ringed], radii - 2 * gaps, corners, strict=True)
    ]
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": "white", "linewidths": gaps, "rasterized": is_raster}
    if rings:
        axes.add_collection(PolyCollection(rings, zorder=2, **look), autolim=False)


def _make_pie(panel: Panel, node: int, nodes: Nodes, palette: Floats) -> list[Polygon]:
    """Clockwise from the top, on a white rim. The pie has the node's shape."""
    assert panel.slices is not None
    at, radius, shape = nodes.points[node], nodes.radii[node], SHAPES[nodes.shapes[node]]
    row, corners = slice(*panel.slices.indptr[node : node + 2]), np.sort((0.25 - np.angle(shape.corners) / TURN) % 1)
    turns = np.append([0], panel.slices.data[row].cumsum() / panel.slices.data[row].sum())
    wedges = [Polygon(pairs_of(at + (radius + 0.4) * shape.corners), color="white", linewidth=0)]
    for colour, start, end in zip(panel.slices.indices[row], turns, turns[1:], strict=False):
        rim = shape.find_rim(TURN * (0.25 - np.r_[start, corners[(start < corners) & (corners < end)], end]))
        wedges.append(Polygon(pairs_of(at + radius * np.append([0], rim)), color=palette[colour], linewidth=0))
    return wedges


def _draw_names(
    axes: Any, scene: Scene, panel: Panel, points: Points, radii: Floats, fills: Floats, corner: complex, frame: complex
) -> None:
    """Of the largest nodes, or among equals the strongest. An original beside its clusters is named only if small."""
    if not panel.level and len(points) > NAMED_ORIGINAL and len(scene.panels) > 1:
        return
    nodes = np.lexsort((-(panel.sizes if panel.level else scene.strength), -panel.sizes))[:MOST_TRIED]
    nodes = nodes[(panel.sizes[nodes] >= LEAST_NAMED * panel.sizes.max(initial=0)) | (len(points) <= MOST_BESIDE)]
    for label in place_labels(
        panel.tagged_labels.gather(nodes).to_list(), nodes, Nodes(points, radii, panel.shapes), frame
    ):
        on_plain_fill = label.is_inside and panel.slices is None
        is_dark = on_plain_fill and fills[label.node, :3] @ (0.3, 0.59, 0.11) < 0.55
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.75}
        look = {"color": "white" if is_dark else TEXT, "bbox": None if on_plain_fill else backing, "size": label.font}
        at = corner + label.middle
        axes.text(at.real, at.imag, label.text, ha="center", va="center", linespacing=LINE_SPACING, **look)

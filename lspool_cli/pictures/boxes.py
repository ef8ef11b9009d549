"""The view in layers as SVG or PNG: a box for each cluster, above those that it needs. The unit is the point."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch, Polygon, Rectangle
from matplotlib.path import Path

from lspool_cli.coarsen.tables import find_top_members
from lspool_cli.core.arrays import Floats, Index, Mask
from lspool_cli.core.text import count_of, printable
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.prefixes import list_shown_names
from lspool_cli.pictures.edges import BACKWARD, INK
from lspool_cli.pictures.figures import STYLED, TEXT, make_canvas, note_lacking_letters, save_figure
from lspool_cli.pictures.keys import (
    SAMPLE_LENGTH,
    TAGS,
    KeyItem,
    draw_key,
    draw_line,
    head_weights,
    list_marks,
    list_round_numbers,
    row_height,
    wrap_rows,
)
from lspool_cli.pictures.labels import text_size
from lspool_cli.pictures.names import cut_names
from lspool_cli.pictures.plane import keep_apart, pairs_of
from lspool_cli.pictures.rows import Rows, arrange_rows, mark_telling_links
from lspool_cli.pictures.scene import Panel, Scene

HEIGHT, PITCH, PADDING, BAR = 30, 62, 8, 5  # of a box; from row to row; beside its text; and its bar of colours
MARGIN, RULER, HEADING, NARROWEST = 14, 44, 30, 520
TITLE_FONT, MEMBER_FONT = 9.5, 7
NAMED_MEMBERS, MEMBER_LETTERS = 3, 22
THINNEST, WIDEST = 0.6, 5
BAND = "#f3f5f8"


class Box(NamedTuple):
    title: str
    members: str

    @property
    def width(self) -> float:
        bold = 1.14 * text_size(self.title, TITLE_FONT).real
        return max(bold, text_size(self.members, MEMBER_FONT).real, 30) + 2 * PADDING + BAR


def render_boxes(scene: Scene, kind: str, heading: str = "") -> tuple[bytes, list[str]]:
    """The scene's last level, and notes for the user."""
    panel, layers = scene.panels[-1], scene.layers
    assert layers is not None
    is_drawn = mark_telling_links(panel.links, layers)
    ends, weights = panel.links.ends[is_drawn], np.abs(panel.links.weights[is_drawn])
    thickness = _measure_lines(weights, weights)
    with STYLED, NO_WARNINGS:  # Matplotlib warns of letters that its font lacks
        boxes = _describe_boxes(scene, panel)
        widths = np.array([box.width for box in boxes])
        rows = arrange_rows(layers, widths, ends, thickness)
        inner = (rows.across + np.append(widths / 2, np.zeros(len(rows.layer) - len(widths)))).max() + MARGIN
        whole = complex(max(RULER + inner + 2 * MARGIN, NARROWEST), (layers.max() + 1) * PITCH + HEADING)
        rows = rows._replace(across=rows.across + (whole.real + RULER - inner) / 2)
        is_backward = layers[ends[:, 0]] < layers[ends[:, 1]]
        items = _describe_lines(scene, weights, is_backward, int(np.count_nonzero(~is_drawn)))
        key = wrap_rows([*items, *list_marks(scene, [panel])[1:]], whole.real - 2 * MARGIN)
        figure, axes = make_canvas(whole, sum(map(row_height, key)) + MARGIN)
        axes.text(
            whole.real / 2,
            whole.imag - HEADING / 2,
            printable(heading) or scene.title(panel),
            ha="center",
            va="center",
            size=11,
            color=TEXT,
        )
        for layer in range(layers.max() + 1):
            corner = MARGIN / 2, (layer + 0.5) * PITCH - HEIGHT / 2 - 4
            axes.add_artist(Rectangle(corner, whole.real - MARGIN, HEIGHT + 8, color=BAND, linewidth=0, zorder=0))
            axes.text(MARGIN, (layer + 0.5) * PITCH, f"layer {layer}", va="center", size=MEMBER_FONT, color=INK)
        for node, box in enumerate(boxes):
            _draw_box(axes, scene, node, box, complex(rows.across[node], (layers[node] + 0.5) * PITCH))
        for route, ports, width in zip(rows.routes, _find_ports(rows, widths), thickness, strict=True):
            _draw_edge(axes, np.r_[ports[0], rows.across[route[1:-1]], ports[1]], rows.layer[route], width)
        draw_key(axes, key, whole.real / 2)
        return save_figure(figure, kind), note_lacking_letters(axes, kind)


def _measure_lines(weights: Floats, among: Floats) -> Floats:
    if not len(among) or among.min() == among.max():
        return np.ones(len(weights))
    return np.maximum(WIDEST * weights / among.max(), THINNEST)


def _describe_boxes(scene: Scene, panel: Panel) -> list[Box]:
    """Below its name, a box lists its best-connected members, without a prefix that they share with it or with all."""
    titles, cluster = list(map(printable, panel.tagged_labels)), largest_in_rows(panel.grouping.shares)
    top, names = find_top_members(scene.strength, cluster, NAMED_MEMBERS + 1), list_shown_names(scene.graph)
    roots = names.str.extract(r"^([^./:]+[./:]+)").drop_nulls()
    root = roots[0] if roots.n_unique() == 1 else ""
    boxes = []
    for node, (title, own) in enumerate(zip(titles, panel.names, strict=True)):
        members = names.gather(top[cluster[top] == node])
        others = members.filter(members != own).head(NAMED_MEMBERS)
        others = others.str.strip_prefix(own[:-1] if own.endswith("*") else root).str.strip_prefix(root)
        boxes.append(Box(title, printable(", ".join(cut_names(others, MEMBER_LETTERS))) if panel.level else ""))
    return boxes


def _describe_lines(scene: Scene, weights: Floats, is_backward: Mask, left_out: int) -> list[list[KeyItem]]:
    samples = np.array(list_round_numbers(weights[0], weights[-1]) if len(np.unique(weights)) > 1 else [])
    items = [head_weights(scene.graph.terms.weight)] * bool(len(samples)) + [
        KeyItem(f"{weight:,.10g}", partial(draw_line, width, INK), SAMPLE_LENGTH)
        for weight, width in zip(samples, _measure_lines(samples, weights), strict=True)
    ]
    items += [KeyItem("backward, in a cycle", partial(draw_line, 1.5, BACKWARD), SAMPLE_LENGTH)] * bool(
        is_backward.any()
    )
    omission = f"Not drawn: {count_of(left_out, 'light edge')} whose ends a chain of arrows links already"
    remarks = [TAGS] * bool(scene.panels[-1].are_clusters.any()) + [omission] * bool(left_out)
    return [items, *([KeyItem(remark, lambda *_: None)] for remark in remarks)]


def _draw_box(axes: Any, scene: Scene, node: int, box: Box, middle: complex) -> None:
    """The bar at its left has its colour, or the shares of its members' colours."""
    panel, corner = scene.panels[-1], middle - complex(box.width, HEIGHT) / 2
    colour = scene.colouring.palette[panel.colour[node]]
    tint = tuple(0.13 * part + 0.87 for part in to_rgb(colour)) if panel.slices is None else "white"
    look: dict[str, Any] = {"facecolor": tint, "edgecolor": colour if panel.slices is None else INK, "linewidth": 0.8}
    axes.add_artist(Rectangle((corner.real, corner.imag), box.width, HEIGHT, zorder=2, **look))
    shares = {panel.colour[node]: 1.0} if panel.slices is None else dict(enumerate(panel.slices[[node]].toarray()[0]))
    heights = HEIGHT * np.array(list(shares.values())) / (sum(shares.values()) or 1)
    for place, height, top in zip(shares, heights, heights.cumsum(), strict=True):
        look = {"color": scene.colouring.palette[place], "linewidth": 0, "zorder": 2}
        axes.add_artist(Rectangle((corner.real, corner.imag + top - height), BAR, height, **look))
    x, look = middle.real + BAR / 2, {"ha": "center", "va": "center"}
    axes.text(x, middle.imag + 5 * bool(box.members), box.title, size=TITLE_FONT, weight="bold", color=TEXT, **look)
    if box.members:
        axes.text(x, middle.imag - 7.5, box.members, size=MEMBER_FONT, color=INK, **look)


def _find_ports(rows: Rows, widths: Floats) -> Floats:
    """Edges × 2: where each leaves its source and meets its target. Along a side of a box, none cross."""
    box, beyond = (
        np.array([[route[n] for n in ends] for route in rows.routes], int).ravel() for ends in ((0, -1), (1, -2))
    )
    side, ports = 2 * box + (rows.layer[beyond] > rows.layer[box]), np.zeros(len(box))
    for each in np.unique(side):
        own, middle, reach = np.flatnonzero(side == each), rows.across[each // 2], widths[each // 2] / 2 - BAR
        own = own[np.argsort(rows.across[beyond[own]], kind="stable")]
        wanted = (rows.across[beyond[own]] - middle).clip(-0.7 * reach, 0.7 * reach)
        spread = keep_apart(wanted, np.full(len(own), min(13, 2 * reach / len(own))))
        ports[own] = middle + spread * min(1, reach / (np.abs(spread).max() or 1))
    return ports.reshape(-1, 2)


def _draw_edge(axes: Any, across: Floats, layer: Index, width: float) -> None:
    """The edge runs straight through each row that it passes, and swings over between the rows."""
    way, head = (1 if layer[-1] > layer[0] else -1), 4 + 1.2 * width
    middles, reach = across + 1j * (layer + 0.5) * PITCH, 0.5j * way * HEIGHT
    middles[-1] -= 1j * way * head
    points, codes = [middles[0] + reach], [Path.MOVETO]
    for before, after in pairwise(middles):
        half = 1j * (after - before - 2 * reach).imag / 2
        points += [before + reach, before + reach + half, after - reach - half, after - reach]
        codes += [Path.LINETO, *[Path.CURVE4] * 3]
    look: dict[str, Any] = {"color": BACKWARD if way > 0 else INK, "alpha": 0.75 if way > 0 else 0.6, "zorder": 1}
    axes.add_artist(PathPatch(Path(pairs_of(np.array(points)), codes), fill=False, linewidth=width, **look))
    arrow = points[-1] + head * np.array([1j * way, -0.5, 0.5])
    axes.add_artist(Polygon(pairs_of(arrow), linewidth=0, **look))

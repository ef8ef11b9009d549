"""Places the names of a still picture's large nodes so that no two overlap. Lengths are in points."""

import textwrap
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from lspool_cli.core.arrays import Floats, Index, Mask
from lspool_cli.core.text import printable
from lspool_cli.pictures.plane import Points
from lspool_cli.pictures.shapes import SHAPES, Nodes

MOST_TRIED, MOST_BESIDE = 100, 30  # beyond the largest few dozen, only a name that fits on its node is no clutter
FEWEST_LABELS = 8  # in a crowd, the first few are named even though they hide other nodes
LINE_LETTERS, LINE_SPACING = 20, 1.15
SMALLEST_FONT, LARGEST_FONT = 6.5, 9.0
RIM = 3  # of a node, which a name keeps off because a cluster's white ring is there
PADDING = 1.5  # around a name
CLEARANCE = 1.5  # around other nodes, because a name that touches a node seems to belong to it
BEARINGS = np.exp(0.25j * np.pi * np.array([6, 2, 0, 4, 7, 5, 1, 3]))  # below, above, beside, and then the corners
MOST_HIDDEN = 0.2  # a name is left out rather than hide more than this of other nodes
SLIGHT_RADIUS = 5  # a node smaller than this counts for less when it is hidden


class Label(NamedTuple):
    text: str
    middle: complex
    half: complex  # of its width and height
    font: float
    is_inside: bool
    node: int


def place_labels(names: list[str], nodes: Index, drawn: Nodes, frame: complex) -> list[Label]:
    """Names `nodes`, in their order, within a frame that starts at 0. A name that finds no room is left out."""
    labels: list[Label] = []
    points, radii, shapes = drawn
    for rank, (name, node) in enumerate(zip(map(printable, names), nodes.tolist(), strict=True)):
        prominence = radii[node] / radii.max() if np.ptp(radii) else 0.5
        font = float(np.interp(prominence, (0.3, 1), (SMALLEST_FONT, LARGEST_FONT)))
        spots = _inside(name, font, node, points[node], radii[node] * SHAPES[shapes[node]].apothem - RIM)
        spots += _beside(name, font, node, points[node], radii[node], frame) if rank < MOST_BESIDE else []
        if not (spots and name.strip()):
            continue
        middles, halves = np.array([(spot.middle, spot.half) for spot in spots]).T
        cost = _hidden(middles, halves, np.delete(points, node), np.delete(radii, node)) + 0.01 * np.arange(len(spots))
        cost[~_is_free(middles, halves, labels, frame)] = np.inf
        if cost.min() < (MOST_HIDDEN if len(labels) >= FEWEST_LABELS else np.inf):
            labels.append(spots[cost.argmin()])
    return labels


def _inside(name: str, font: float, node: int, middle: complex, room: float) -> list[Label]:
    """The whole name on its node, in narrower lines or smaller letters if need be."""
    for size, letters in product((font, max(font - 1.5, SMALLEST_FONT)), (LINE_LETTERS, LINE_LETTERS * 2 // 3)):
        text = textwrap.fill(name[: 3 * LINE_LETTERS], letters, break_long_words=False)
        if len(name) <= 3 * LINE_LETTERS and abs(half := text_size(text, size) / 2) < room:
            return [Label(text, middle, half, size, True, node)]
    return []


def _beside(name: str, font: float, node: int, middle: complex, radius: float, frame: complex) -> list[Label]:
    """The name at each bearing. Below and above a node near the side of the frame, it slides inwards."""
    text = textwrap.fill(name, LINE_LETTERS + 4)
    half = text_size(text, font) / 2 + PADDING * (1 + 0.5j)
    spots = middle + BEARINGS * radius + BEARINGS.real.round() * half.real + 1j * BEARINGS.imag.round() * half.imag
    spots.real[:2] = spots.real[:2].clip(half.real + PADDING, frame.real - half.real - PADDING)
    return [Label(text, spot, half, font, False, node) for spot in spots]


def text_size(text: str, font: float) -> complex:
    lines, properties = text.split("\n"), FontProperties(size=font)
    width = max(text_to_path.get_text_width_height_descent(line, properties, False)[0] for line in lines)
    return complex(width, len(lines) * font * LINE_SPACING)


def _is_free(middles: Points, half: Points, labels: list[Label], frame: complex) -> Mask:
    away = middles[:, None] - np.array([label.middle for label in labels], complex)
    needed = half[:, None] + np.array([label.half for label in labels], complex)
    clear = ((np.abs(away.real) >= needed.real) | (np.abs(away.imag) >= needed.imag)).all(axis=1)
    off, spare = middles - frame / 2, frame / 2 - half
    return clear & (np.abs(off.real) <= spare.real) & (np.abs(off.imag) <= spare.imag)


def _hidden(middles: Points, halves: Points, points: Points, radii: Floats) -> Floats:
    """How much each box and some nodes hide of each other, as shares of the smaller. A node is taken for a square."""
    away, half, side = middles[:, None] - points, halves[:, None], radii + CLEARANCE
    across = (half.real + side - np.abs(away.real)).clip(0, 2 * np.minimum(half.real, side))
    up = (half.imag + side - np.abs(away.imag)).clip(0, 2 * np.minimum(half.imag, side))
    return (across * up / (4 * np.minimum(half.real * half.imag, np.maximum(side, SLIGHT_RADIUS) ** 2))).sum(axis=1)

"""The key below a still picture: what area, width, shape and colour stand for. Lengths are in points."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.patches import Polygon, Rectangle

from lspool_cli.core.text import printable
from lspool_cli.pictures.colours import Colouring
from lspool_cli.pictures.edges import INK, MOST_ARROWS, NEGATIVE, full_width
from lspool_cli.pictures.labels import text_size
from lspool_cli.pictures.names import cut_names
from lspool_cli.pictures.plane import pairs_of
from lspool_cli.pictures.scene import Panel, Scene
from lspool_cli.pictures.shapes import SHAPES

FONT, LINE, GAP = 8, 15, 10
SAMPLE_LENGTH, RAMP_LENGTH, LARGEST_SAMPLE = 20, 120, 22
NAME_LETTERS = 30
SAMPLE = "#b4b9c3"
TAGS = "a cluster: +N counts its other members, and (N) is its size"


class KeyItem(NamedTuple):
    text: str
    mark: Callable[[Any, complex], None] | None = None  # draws on axes around a point; an entry without one is a title
    size: complex = 0j  # of the mark

    @property
    def width(self) -> float:
        return self.size.real + 4 + text_size(self.text, FONT).real * (1 if self.mark else 1.15) + GAP


def key_rows(scene: Scene, scale: float, width: float) -> list[list[KeyItem]]:
    """A map's key, in rows of at most `width`. `scale` is a panel's side."""
    top = scene.panels[-1]
    return wrap_rows(
        [_sizes(top, scale) + _weights(top, scene.graph.terms.weight) + _ways(scene), *list_marks(scene, scene.panels)],
        width,
    )


def list_marks(scene: Scene, panels: list[Panel]) -> list[list[KeyItem]]:
    """What the nodes' shapes and colours stand for."""
    legend = scene.typing.list_legend(np.concatenate([panel.shapes for panel in panels]))
    names = shorten_all([name for _, name in legend])
    shapes = [
        KeyItem(name, partial(draw_shape, shape, 4, SAMPLE), 10) for (shape, _), name in zip(legend, names, strict=True)
    ]
    return [[KeyItem("Type"), *shapes] if shapes else [], _colours(scene.colouring)]


def describe_ramp(title: str, palette: tuple[str, ...], span: tuple[float, float]) -> list[KeyItem]:
    low, high = (f"{end:,.6g}" for end in span)
    return [KeyItem(shorten(title)), KeyItem(f"{low} to {high}", partial(_ramp, palette), RAMP_LENGTH)]


def wrap_rows(groups: list[list[KeyItem]], width: float) -> list[list[KeyItem]]:
    """Each group starts a row."""
    rows: list[list[KeyItem]] = []
    for entries in groups:
        left = width
        for entry in entries:
            if left + entry.width > width:
                rows, left = [*rows, []], 0
            rows[-1].append(entry)
            left += entry.width
    return rows


def row_height(row: list[KeyItem]) -> float:
    return max(LINE, *(entry.size.imag + 4 for entry in row))


def draw_key(axes: Any, rows: list[list[KeyItem]], top_middle: complex) -> None:
    for row in rows:
        at = top_middle - complex(sum(entry.width for entry in row), row_height(row)) / 2
        for entry in row:
            if entry.mark:
                entry.mark(axes, at + entry.size.real / 2)
            weight = "normal" if entry.mark else "bold"
            axes.text(
                at.real + entry.size.real + 4, at.imag, entry.text, va="center", size=FONT, weight=weight, color=INK
            )
            at += entry.width
        top_middle -= 1j * row_height(row)


def list_round_numbers(least: float, most: float) -> list[float]:
    """Up to three of 1, 2 and 5 times a power of ten, spread from `most` down."""
    numbers = np.outer(10.0 ** (np.floor(np.log10(most)) + np.arange(-2, 1)), (1, 2, 5)).ravel()
    numbers = numbers[numbers <= most * (1 + 1e-9)][::-2][:3]
    return [number for number in numbers[::-1].tolist() if number >= least or number == numbers[0]]


def _sizes(panel: Panel, scale: float) -> list[KeyItem]:
    if len(np.unique(panel.sizes)) < 2:
        return []
    unit, entries = panel.unit * scale, [KeyItem("Size")]
    for size in list_round_numbers(panel.sizes.min(), min(panel.sizes.max(), (LARGEST_SAMPLE / unit) ** 2)):
        radius = unit * size**0.5
        entries.append(KeyItem(f"{size:,.10g}", partial(draw_shape, 0, radius, SAMPLE), 2 * radius * (1 + 1j)))
    return entries


def head_weights(title: str) -> KeyItem:
    return KeyItem(shorten(title[:1].upper() + title[1:]))


def _weights(panel: Panel, title: str) -> list[KeyItem]:
    weights, entries = np.abs(panel.links.weights), []
    if len(np.unique(weights)) > 1:
        for weight in list_round_numbers(weights[0], weights[-1]):
            line = partial(draw_line, full_width(panel) * weight / weights[-1], INK)
            entries.append(KeyItem(f"{weight:,.10g}", line, SAMPLE_LENGTH))
    if (panel.links.weights < 0).any():
        entries.append(KeyItem("negative", partial(draw_line, 1.5, NEGATIVE), SAMPLE_LENGTH))
    return [head_weights(title), *entries] if entries else []


def _ways(scene: Scene) -> list[KeyItem]:
    """What a ring means, and a line without an arrow in a directed graph."""
    items = [KeyItem(TAGS, draw_ring, 11)] * any(p.are_clusters.any() for p in scene.panels)
    if scene.graph.directed[0] and any(len(panel.links.ways) > MOST_ARROWS for panel in scene.panels):
        items.append(KeyItem("direction not shown", partial(draw_line, 1, INK), SAMPLE_LENGTH))
    return items


def _colours(colouring: Colouring) -> list[KeyItem]:
    if colouring.attribute is None:
        return []
    entries = [KeyItem(shorten(colouring.attribute))]
    if colouring.span:
        entries = describe_ramp(colouring.attribute, colouring.palette[:-1], colouring.span)
    names = shorten_all([name for _, name in colouring.legend])
    return entries + [
        KeyItem(name, partial(draw_shape, 0, 4, colour), 8)
        for (colour, _), name in zip(colouring.legend, names, strict=True)
    ]


def shorten(text: str) -> str:
    return shorten_all([text])[0]


def shorten_all(texts: list[str]) -> list[str]:
    return cut_names(pl.Series(list(map(printable, texts)), dtype=pl.String), NAME_LETTERS).to_list()


def draw_shape(shape: int, radius: float, colour: str, axes: Any, at: complex) -> None:
    axes.add_artist(Polygon(pairs_of(at + radius * SHAPES[shape].corners), color=colour, linewidth=0))


def draw_ring(axes: Any, at: complex) -> None:
    for radius, colour in (5.5, SAMPLE), (4.7, "white"), (3.7, SAMPLE):
        draw_shape(0, radius, colour, axes, at)


def draw_line(width: float, colour: str, axes: Any, at: complex) -> None:
    ends = at.real + np.array([-0.5, 0.5]) * SAMPLE_LENGTH
    axes.plot(ends, [at.imag] * 2, color=colour, linewidth=width, alpha=0.6, solid_capstyle="butt")


def _ramp(palette: tuple[str, ...], axes: Any, at: complex) -> None:
    step = RAMP_LENGTH / len(palette)
    for number, colour in enumerate(palette):
        corner = at.real - RAMP_LENGTH / 2 + number * step, at.imag - 4
        axes.add_artist(Rectangle(corner, step, 8, color=colour, linewidth=0.3))

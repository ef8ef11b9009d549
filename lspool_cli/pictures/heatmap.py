"""The matrix view as SVG or PNG. One set of axes covers the figure, and its unit is the point."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.ticker import EngFormatter

from lspool_cli.core.text import printable
from lspool_cli.core.threads import NO_WARNINGS
from lspool_cli.pictures.figures import STYLED, TEXT, make_canvas, note_lacking_letters, save_figure
from lspool_cli.pictures.keys import (
    KeyItem,
    describe_ramp,
    draw_key,
    draw_shape,
    head_weights,
    list_marks,
    row_height,
    shorten,
    wrap_rows,
)
from lspool_cli.pictures.labels import text_size
from lspool_cli.pictures.matrix import BLUES, REDS, Axis, LinkMatrix, make_matrix
from lspool_cli.pictures.scene import Panel, Scene

SIDE, CELLS = 620, (8.5, 30)  # the matrix's usual length, and a cell's least and greatest
NUMBERED_CELL, NUMBER_FONT = 20, 0.29  # a cell of this size has room for its weight, in a font of this share
TWO_LINES = 27  # beside a cell of this size, a name has room for a second line
MARGIN, HEADING, TITLE, MARK, NARROWEST = 14, 24, 16, 13, 360
SLANT = 50  # of the columns' names, in degrees
RAMPS = [LinearSegmentedColormap.from_list("", colours) for colours in (BLUES, REDS)]


def render_heatmap(scene: Scene, kind: str, heading: str = "") -> tuple[bytes, list[str]]:
    """The scene's last level, and notes for the user."""
    panel = scene.panels[-1]
    matrix = make_matrix(scene, panel)
    cell = float(np.clip(SIDE / max(matrix.weights.shape), *CELLS))
    font, (height, width) = min(8.5, 0.75 * cell), cell * np.array(matrix.weights.shape)
    with STYLED, NO_WARNINGS:  # Matplotlib warns of letters that its font lacks
        names = [
            _list_names(axis, panel, "\n" if cell >= TWO_LINES else ": ") for axis in (matrix.rows, matrix.columns)
        ]
        down, across = (np.array([text_size(name, font).real for name in listed]) for listed in names)
        tips = cell * (np.arange(len(across)) + 0.5) + (across + font) * np.exp(1j * np.radians(SLANT))
        left, top = MARGIN + TITLE + down.max() + MARK, height + MARK + tips.imag.max()
        whole = complex(max(left + max(width, tips.real.max()) + MARGIN, NARROWEST), top + TITLE + HEADING + MARGIN)
        rows = wrap_rows(
            [_describe_shades(matrix, scene.graph.terms.weight), *list_marks(scene, [panel])], whole.real - 2 * MARGIN
        )
        figure, axes = make_canvas(whole, sum(map(row_height, rows)) + 2 * MARGIN)
        axes.text(
            whole.real / 2, top + TITLE + 6, printable(heading) or scene.title(panel), ha="center", size=11, color=TEXT
        )
        bold = {"ha": "center", "va": "center", "size": 9, "weight": "bold", "color": TEXT}
        axes.text(MARGIN + TITLE / 3, height / 2, shorten(matrix.rows.title), rotation=90, **bold)
        axes.text(left + width / 2, top + TITLE / 3, shorten(matrix.columns.title), **bold)
        corner = complex(left, height)
        _draw_cells(axes, matrix, corner, cell)
        _draw_names(axes, scene, matrix, names, corner, cell, font)
        draw_key(axes, rows, whole.real / 2 - 1j * MARGIN)
        return save_figure(figure, kind), note_lacking_letters(axes, kind)


def _list_names(axis: Axis, panel: Panel, before_trait: str) -> list[str]:
    sizes = ["" if n == 1 else f" ({n:,.0f})" if n >= 100 else f" ({n:.3g})" for n in panel.sizes[axis.nodes]]
    lines = zip(axis.names, sizes, axis.traits, strict=True)
    return [printable(name + size) + (trait and before_trait + printable(trait)) for name, size, trait in lines]


def _describe_shades(matrix: LinkMatrix, weight: str) -> list[KeyItem]:
    title = f"{weight}, on a log scale" if matrix.is_logarithmic else weight
    ramps = [tuple(map(to_hex, ramp(np.linspace(0, 1, 64)))) for ramp in RAMPS]
    negative = describe_ramp("Negative", ramps[1], matrix.span) if (matrix.weights < 0).any() else []
    return describe_ramp(head_weights(title).text, ramps[0], matrix.span) + negative


def _draw_cells(axes: Any, matrix: LinkMatrix, corner: complex, cell: float) -> None:
    weights, (height, width) = matrix.weights, matrix.weights.shape
    fills = np.where((weights < 0)[..., None], RAMPS[1](matrix.shades), RAMPS[0](matrix.shades))
    fills[weights == 0] = 1
    across, down = corner.real + cell * np.arange(width + 1), corner.imag - cell * np.arange(height + 1)
    axes.pcolormesh(across, down, fills, edgecolors="#e4e7ec", linewidth=0.3)
    for row, column in np.argwhere(weights) if cell >= NUMBERED_CELL else ():
        text = _format_weight(weights[row, column])
        look = {"size": NUMBER_FONT * cell, "color": "white" if matrix.shades[row, column] > 0.55 else TEXT}
        axes.text(across[column] + cell / 2, down[row] - cell / 2, text, ha="center", va="center", **look)


def _format_weight(weight: float) -> str:
    """Writes a number in about five characters."""
    if 1e4 <= abs(weight) < 1e15:
        return EngFormatter(sep="")(float(f"{weight:.3g}"))
    return f"{weight:.0f}" if 10 <= abs(weight) < 1e4 else f"{weight:.{2 if abs(weight) >= 0.01 else 1}g}"


def _draw_names(
    axes: Any, scene: Scene, matrix: LinkMatrix, names: list[list[str]], corner: complex, cell: float, font: float
) -> None:
    """Each line has its node's shape and colour, and then its name."""
    panel = scene.panels[-1]
    looks: list[dict[str, Any]] = [{"ha": "right"}, {"ha": "left", "rotation": SLANT, "rotation_mode": "anchor"}]
    for axis, texts, along, out, look in zip(
        (matrix.rows, matrix.columns), names, (-1j, 1), (-1, 1j), looks, strict=True
    ):
        for place, (node, text) in enumerate(zip(axis.nodes, texts, strict=True)):
            at = corner + along * cell * (place + 0.5)
            colour = scene.colouring.palette[panel.colour[node]]
            draw_shape(panel.shapes[node], 0.4 * font, colour, axes, at + out * MARK / 2)
            at += out * (MARK + 1)
            axes.text(at.real, at.imag, text, va="center", size=font, color=TEXT, **look)

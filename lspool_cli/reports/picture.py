"""Pictures: SVG and PNG through Matplotlib, and one HTML page that needs no network."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lspool_cli.coarsening.result import Result
from lspool_cli.core.arrays import Csr, Floats
from lspool_cli.core.graph import Graph
from lspool_cli.files.outputs import Outputs
from lspool_cli.reports.scene import Panel, make_scene
from lspool_cli.reports.terminal import printable

PAGE = Path(__file__).with_name("picture.html")
LABELLED_NODES, LABEL_POINTS = 40, 7
VECTOR_ITEMS = 20_000  # beyond this, an SVG holds its nodes and edges as an image
PANEL_INCHES = 6.5
PLAIN, UNASSIGNED = (0.16, 0.47, 0.71), (0.7, 0.7, 0.7)


def write_picture(
    graph: Graph,
    levels: Sequence[tuple[int, Csr, Graph]],
    path: str | Path,
    kind: str,
    outputs: Outputs,
    number: int | None = None,
) -> list[str]:
    """A still picture shows the last of `levels`. Returns notes for the user."""
    panels = make_scene(graph, levels if kind == "html" else levels[-1:], number or 0)
    with outputs.file(path) as file:
        file.write(_page(panels) if kind == "html" else _drawing(panels, kind))
    unchosen = number is None and graph.graph_count > 1
    return [f"drew the first of {graph.graph_count:,} graphs; export --graph NAME picks another"] if unchosen else []


def write_result_picture(result: Result, path: str | Path, kind: str, outputs: Outputs) -> list[str]:
    pairs = zip(result.assignments, result.levels, strict=True)
    levels = [(number, assignment.shares, level.graph) for number, (assignment, level) in enumerate(pairs, 1)]
    return write_picture(result.source, levels, path, kind, outputs)


def _radii(panel: Panel, original: Panel) -> Floats:
    """As shares of the picture's side. A node grows with its `pool_size`."""
    unit = min(0.016, 0.17 / np.sqrt(max(len(original.sizes), 1)))
    return np.minimum(unit * (panel.sizes / (original.sizes.mean() if len(original.sizes) else 1)) ** 0.4, 0.06)


def _page(panels: list[Panel]) -> bytes:
    data = [
        {
            "title": panel.title,
            "names": panel.names.to_list(),
            "points": panel.points.round(5).tolist(),
            "radii": _radii(panel, panels[0]).round(5).tolist(),
            "sizes": panel.sizes.round(2).tolist(),
            "hues": (panel.hues * 360).astype(int).tolist(),
            "edges": panel.edges.ravel().tolist(),
            "cluster": panel.cluster.tolist(),
        }
        for panel in panels
    ]
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return PAGE.read_text("utf-8").replace("/*PANELS*/", text).encode()


def _drawing(panels: list[Panel], kind: str) -> bytes:
    import matplotlib
    from matplotlib.colors import hsv_to_rgb
    from matplotlib.figure import Figure

    from lspool_cli.reports.plots import STYLE, saved

    original, last = panels[0], panels[-1]
    shade = np.arange(len(last.hues)) % 3
    colours = hsv_to_rgb(np.stack([last.hues, 0.75 - 0.15 * (shade == 1), 0.9 - 0.22 * (shade == 2)], 1))
    extent = np.maximum(original.points.max(axis=0, initial=0), 0.3)
    with matplotlib.rc_context(STYLE):
        size = PANEL_INCHES * (extent + 0.1) * (len(panels), 1) + (0, 0.4)
        figure = Figure(figsize=(max(size[0], 3.6 * len(panels)), size[1]), layout="constrained")
        for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            colour = (
                [PLAIN]
                if len(panels) == 1
                else colours
                if panel is last
                else np.vstack([colours, UNASSIGNED])[last.cluster]
            )
            _draw(axes, panel, colour, _radii(panel, original))
            title = panel.title if len(panels) > 1 else panel.title.partition(": ")[2]
            axes.set(title=title, xlim=(-0.05, extent[0] + 0.05), ylim=(-0.05, extent[1] + 0.05), aspect="equal")
        return saved(figure, kind)


def _draw(axes: Any, panel: Panel, colours: Any, radii: Floats) -> None:
    crowd, points = max(len(panel.edges), 1), panel.points
    dense = crowd + len(points) > VECTOR_ITEMS
    look = {
        "linewidth": np.clip(40 / crowd**0.5, 0.15, 1),
        "alpha": np.clip(60 / crowd**0.5, 0.15, 0.7),
        "rasterized": dense,
    }
    for edges in np.array_split(panel.edges, -(-crowd // 2000)):  # one broken line draws far faster than many
        path = np.concatenate([points[edges], np.full((len(edges), 1, 2), np.nan)], 1).reshape(-1, 2)
        axes.plot(*path.T, color="#667", zorder=1, **look)
    area = (2 * 72 * PANEL_INCHES * radii) ** 2
    axes.scatter(
        *points.T, area, colours, edgecolors="white", linewidths=0.4 * (len(points) < 2000), zorder=2, rasterized=dense
    )
    if len(points) <= LABELLED_NODES:
        _label(axes, panel, radii)
    axes.set_axis_off()


def _label(axes: Any, panel: Panel, radii: Floats) -> None:
    """Names the largest nodes first, and leaves out a name that would run into another."""
    from matplotlib.transforms import Bbox

    height, taken = LABEL_POINTS / 72 / PANEL_INCHES, list[Bbox]()
    for node in np.argsort(-radii, kind="stable").tolist():
        name, (x, y) = printable(panel.names[node])[:24], panel.points[node] + (0, radii[node] + 0.003)
        width = 0.65 * height * len(name)
        box = Bbox.from_bounds(x - width / 2, y, width, height)
        if not box.count_overlaps(taken):
            taken.append(box)
            axes.text(x, y, name, ha="center", va="bottom", fontsize=LABEL_POINTS)

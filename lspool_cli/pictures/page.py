"""A scene as one HTML page that needs no network. Users' text reaches it only as JSON data."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np

from lspool_cli.graph.csr import Csr
from lspool_cli.pictures.plane import pairs_of
from lspool_cli.pictures.scene import Panel, Scene
from lspool_cli.pictures.strokes import strokes_of

FOLDER, SCRIPTS = Path(__file__).parent, ("view.js", "canvas.js", "sidebar.js", "controls.js")


def page(scene: Scene) -> bytes:
    original, colouring = scene.panels[0], scene.colouring
    data = {
        "extent": [scene.extent.real, scene.extent.imag],
        "isMap": scene.is_map,
        "panels": [_panel(scene, panel) for panel in scene.panels],
        "ids": None if scene.ids.equals(original.names) else scene.ids.to_list(),
        "ranking": np.lexsort((-scene.strength, -original.sizes)).tolist(),
        "palette": colouring.palette,
        "attribute": colouring.attribute,
        "legend": colouring.legend,
        "span": colouring.span,
    }
    before, after = (FOLDER / "page.html").read_text("utf-8").split("/*SCENE*/")
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join((FOLDER / name).read_text("utf-8") for name in SCRIPTS)
    return (before + text + after.replace("/*SCRIPT*/", script)).encode()


def _panel(scene: Scene, panel: Panel) -> dict[str, object]:
    return {
        "title": scene.title(panel),
        "names": panel.names.to_list(),
        "labels": None if panel.labels.equals(panel.names) else panel.labels.to_list(),
        "points": pairs_of(panel.points).round(6).tolist(),
        "sizes": panel.sizes.round(3).tolist(),
        "unit": panel.unit,
        "colour": panel.colour.tolist(),
        "slices": None if panel.slices is None else _rows(panel.slices),
        "cluster": panel.cluster.tolist(),
        "strokes": [
            stroke._asdict() | {"edges": stroke.edges.ravel().tolist(), "weights": stroke.weights.tolist()}
            for stroke in strokes_of(panel)
        ],
    }


def _rows(matrix: Csr) -> list[list[tuple[int, float]]]:
    entries = list(zip(matrix.indices.tolist(), matrix.data.round(3).tolist(), strict=True))
    return [entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]

"""A scene as one HTML page that needs no network. Users' text reaches it only as JSON data."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np

from lspool_cli.coarsen.distinctive import describe_clusters
from lspool_cli.coarsen.tables import list_top_members, measure_cohesion
from lspool_cli.core.arrays import Floats
from lspool_cli.graph.assignment import Assignment, largest_in_rows
from lspool_cli.graph.sparse import Csr
from lspool_cli.options.choices import MAP, MATRIX
from lspool_cli.pictures.matrix import BLUES, REDS, LinkMatrix, fits_matrix, make_matrix
from lspool_cli.pictures.plane import pairs_of
from lspool_cli.pictures.scene import Panel, Scene
from lspool_cli.pictures.shapes import SHAPES

FOLDER = Path(__file__).parent / "web"
SCRIPTS = (
    *("scene", "view", "discs", "edges", "nodes", "labels", "canvas"),
    *("sidebar", "key", "search", "pointer", "matrix", "address", "controls"),
)
NAMED_MEMBERS = 10  # of each cluster, where the original is left out


def render_page(scene: Scene, title: str, view: str) -> bytes:
    """The page opens in `view`."""
    colouring, graph, finest = scene.colouring, scene.graph, scene.panels[0]
    data = {
        "title": title,
        "notes": scene.notes + _note_crossing_levels(scene),
        "extent": [scene.extent.real, scene.extent.imag],
        "isMap": scene.is_map,
        "panels": [_describe_panel(scene, panel) for panel in scene.panels],
        "ids": None if finest.level or graph.names.equals(finest.names) else graph.names.to_list(),
        "palette": colouring.palette,
        "attribute": colouring.attribute,
        "legend": colouring.legend,
        "span": colouring.span,
        "shapes": [None, *(pairs_of(shape.corners).round(3).tolist() for shape in SHAPES[1:])],
        "types": scene.typing.list_legend(np.concatenate([panel.shapes for panel in scene.panels])),
        "view": MATRIX if view == MATRIX else MAP,
        "layers": None if scene.layers is None else scene.layers.tolist(),
        "weightName": graph.terms.weight,
        "ramps": [BLUES, REDS],
    }
    before, after = (FOLDER / "page.html").read_text("utf-8").split("/*SCENE*/")
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join((FOLDER / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    return (before + text + after.replace("/*SCRIPT*/", script)).encode()


def _describe_panel(scene: Scene, panel: Panel) -> dict[str, object]:
    # The page draws as many edges as it has room for, from the first. So equal ones come in a random order.
    (ends, weights, ways), is_directed = panel.links, bool(panel.grouping.coarse.directed[0])
    shuffled = np.random.default_rng(0).permutation(len(weights))
    heaviest = shuffled[np.argsort(-np.abs(weights[shuffled]), kind="stable")]
    return {
        "level": panel.level,
        "title": scene.title(panel),
        "names": panel.names.to_list(),
        "labels": None if panel.labels.equals(panel.names) else panel.labels.to_list(),
        "tags": None if panel.tags is None else panel.tags.to_list(),
        "points": pairs_of(panel.points).round(6).tolist(),
        "sizes": panel.sizes.round(9).tolist(),
        "ranking": np.lexsort((-(panel.sizes if panel.level else scene.strength), -panel.sizes)).tolist(),
        "unit": panel.unit,
        "rooms": panel.rooms.round(6).tolist() if panel.level and panel.rooms is not None else None,
        "parent": panel.parent.tolist(),
        "colour": panel.colour.tolist(),
        "slices": None if panel.slices is None else _list_rows(panel.slices),
        "quantities": None if panel.quantities is None else _list_numbers(panel.quantities),
        "edges": ends[heaviest].ravel().tolist(),
        "weights": None if (weights == 1).all() else weights[heaviest].tolist(),
        "isDirected": is_directed,
        "ways": ways[heaviest].tolist() if is_directed else None,
        "shapes": panel.shapes.tolist() if panel.shapes.any() else None,
        "matrix": _describe_matrix(make_matrix(scene, panel)) if fits_matrix(scene.graph, panel.grouping) else None,
    } | (_explain_clusters(scene, panel) if panel.level else {})


def _describe_matrix(matrix: LinkMatrix) -> dict[str, object]:
    rows, columns = (axis._asdict() | {"nodes": axis.nodes.tolist()} for axis in (matrix.rows, matrix.columns))
    return {
        "rows": rows,
        "columns": columns,
        "weights": matrix.weights.tolist(),
        "shades": matrix.shades.round(2).tolist(),
        "span": matrix.span,
        "isLogarithmic": matrix.is_logarithmic,
    }


def _explain_clusters(scene: Scene, panel: Panel) -> dict[str, object]:
    """What the page says of a pinned cluster. All of it refers to the original graph."""
    graph, (_, shares, coarse) = scene.graph, panel.grouping
    cluster = largest_in_rows(shares)
    cohesion = measure_cohesion(graph, Assignment.of_shares(shares, None, cluster < 0), coarse)
    facts: dict[str, object] = {
        "distinctive": describe_clusters(graph, cluster, coarse.node_graph).to_list(),
        "cohesion": _list_numbers(cohesion.round(4)),
    }
    if scene.panels[0].level:
        return facts | {"topMembers": list_top_members(graph, cluster, coarse.node_count, NAMED_MEMBERS).to_list()}
    return facts | {"cluster": cluster.tolist()}


def _note_crossing_levels(scene: Scene) -> list[str]:
    levels = [panel.grouping.shares for panel in scene.panels if panel.level]
    if all((below.T @ above).nnz <= below.shape[1] for below, above in pairwise(levels)):
        return []
    return ["the levels are not nested, so a cluster opens into those that lie mostly inside it"]


def _list_numbers(values: Floats) -> list[float | None]:
    """JSON has no NaN."""
    return [value if known else None for value, known in zip(values.tolist(), np.isfinite(values), strict=True)]


def _list_rows(matrix: Csr) -> list[list[tuple[int, float]]]:
    entries = list(zip(matrix.indices.tolist(), matrix.data.round(9).tolist(), strict=True))
    return [entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]

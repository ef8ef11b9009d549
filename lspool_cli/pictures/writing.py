"""Writes the picture of a graph and its clusters, or finds its looks for a file that another program draws."""

from pathlib import Path

import numpy as np
import polars as pl

from lspool_cli.coarsen.given import Assigned
from lspool_cli.coarsen.result import Result
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.graph.columns import find
from lspool_cli.graph.roles import BACKWARD, SIZE
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.formats.gexf import Looks
from lspool_cli.options.choices import LAYERS, MAP, MATRIX
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.pictures.matrix import MOST_LINES, fits_matrix
from lspool_cli.pictures.page import render_page
from lspool_cli.pictures.scene import make_scene
from lspool_cli.pictures.subject import Subject, choose_subject

SIDE = 1000  # of the picture, in Gephi's units, in which a node's usual radius is 10
SMALLEST_RADIUS = 0.5


def write_picture(
    drawn: Result | Assigned,
    path: str | Path,
    kind: str,
    options: DrawOptions,
    outputs: Outputs,
    default_title: str | None = None,
) -> list[str]:
    """Returns notes for the user. `default_title` names the page of a graph that has no name of its own."""
    subject = choose_subject(drawn, options, with_finer=kind == "html")
    view, notes = _choose_view(drawn, subject, options)
    is_top_alone = view != MAP and kind != "html"
    graph_count = drawn.source.graph_count
    with SERIAL_BLAS:
        groupings = subject.groupings[-1:] if is_top_alone else subject.groupings
        scene = make_scene(subject.graph, groupings, options.color_by, view == LAYERS)
        prediction = _describe_prediction(drawn, options)
        if kind == "html":
            title = _name_page(subject, default_title or Path(path).stem, graph_count > 1 or options.graph is not None)
            data = render_page(scene, f"{title}: {prediction}" if prediction else title, view)
        else:
            from lspool_cli.pictures import boxes, heatmap, still

            heading = prediction and f"{subject.graph.graph_names[0]}: {prediction}"
            renderers = {MAP: still.render_still, MATRIX: heatmap.render_heatmap, LAYERS: boxes.render_boxes}
            data, more = renderers[view](scene, kind, heading)
            notes += more
    with outputs.file(path) as file:
        file.write(data)
    if options.graph is None and graph_count > 1:
        notes.append(f"drew the first of {graph_count:,} graphs; --graph NAME picks another")
    return [f"in the picture, {note}" for note in scene.notes] + notes


def _choose_view(drawn: Result | Assigned, subject: Subject, options: DrawOptions) -> tuple[str, list[str]]:
    """The view, and a note if the default had to give way. Colours and members need more than a matrix."""
    top = subject.groupings[-1]
    usual = drawn.settings.purpose.view if isinstance(drawn, Result) else MAP
    usual = LAYERS if SIZE in top.coarse.node_data and BACKWARD in top.coarse.edge_data else usual
    view = options.view or (MAP if usual == MATRIX and (options.color_by or options.cluster) else usual)
    if view == MAP or not top.coarse.node_count:
        return MAP, []
    if view == MATRIX and not fits_matrix(subject.graph, top):
        cause = (
            f"{top.coarse.node_count:,} nodes are too many to read as a matrix (the limit is {MOST_LINES} to a side)"
        )
    elif view == LAYERS and top.coarse.node_count > MOST_LINES:
        cause = f"{top.coarse.node_count:,} nodes are too many to read in layers (the limit is {MOST_LINES})"
    elif view == LAYERS and top.coarse.edge_count and not top.coarse.directed[0]:
        raise LspoolError("layers need directed edges, and this graph is undirected; add --directed if they are")
    else:
        return view, []
    if options.view:
        raise LspoolError(f"{cause}; pool it with --nodes 50, or leave out --view")
    return MAP, [f"drew a map, because {cause}"]


def _describe_prediction(drawn: Result | Assigned, options: DrawOptions) -> str:
    """What the model that pooled a graph predicts for it, if it was trained on labels of graphs."""
    if not (isinstance(drawn, Result) and (model := drawn.settings.model) and model.head == "graph"):
        return ""
    from lspool_cli.nn.inference import describe_prediction

    number = 0 if options.graph is None else drawn.source.number_of(options.graph)
    return describe_prediction(drawn.source.subset(np.array([number])), model)


def _name_page(subject: Subject, default: str, is_of_dataset: bool) -> str:
    graph = subject.graph
    attribute = find(graph.graph_data, "name", "title")
    own = graph.graph_data[attribute][0] if attribute else None
    name = str(own) if own else f"{default}: graph {graph.graph_names[0]}" if is_of_dataset else default
    return name if subject.cluster is None else f"{name}: {subject.cluster}"


def find_looks(drawn: Result | Assigned, options: DrawOptions) -> Looks:
    """Of a result's coarse nodes, or of a graph's own nodes."""
    subject = choose_subject(drawn, options, with_finer=False)
    with SERIAL_BLAS:
        scene = make_scene(subject.graph, subject.groupings, options.color_by)
    panel = scene.panels[-1 if isinstance(drawn, Result) else 0]
    points = (SIDE * (panel.points - scene.extent / 2)).round(3)
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in scene.colouring.palette])
    radii = np.maximum(SIDE * panel.radii, SMALLEST_RADIUS).round(3)
    return Looks(*map(pl.Series, (points.real, points.imag, radii, *palette[panel.colour].T)))

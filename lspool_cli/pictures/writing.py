"""Writes the picture of a graph and its clusters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lspool_cli.coarsen.carry import graph_of_clustering
from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.coarsen.result import Result
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.graph.columns import find
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.tables.assignments import AssignmentFile
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.pictures.page import render_page
from lspool_cli.pictures.scene import Grouping, make_scene


def write_picture(
    drawn: Result | Graph,
    path: str | Path,
    kind: str,
    options: DrawOptions,
    outputs: Outputs,
    default_title: str | None = None,
) -> list[str]:
    """Returns notes for the user. `default_title` names the page of a graph that has no name of its own."""
    graph = drawn.source if isinstance(drawn, Result) else drawn
    number = 0 if options.graph is None else graph.number_of(options.graph)
    groupings = [_pick_graph(grouping, graph, number) for grouping in _list_levels(drawn, options, kind == "html")]
    with SERIAL_BLAS:
        chosen = graph if graph.graph_count == 1 else graph.subset(np.array([number]))
        scene = make_scene(prepare_graph(chosen), groupings, options.color_by)
    if kind == "html":
        data, notes = render_page(scene, _name_page(graph, number, default_title or Path(path).stem)), list[str]()
    else:
        from lspool_cli.pictures.still import render_still

        data, notes = render_still(scene, kind)
    with outputs.file(path) as file:
        file.write(data)
    if options.graph is None and graph.graph_count > 1:
        notes.append(f"drew the first of {graph.graph_count:,} graphs; export --graph NAME picks another")
    return [f"in the picture, {note}" for note in scene.notes] + notes


def _name_page(graph: Graph, number: int, default: str) -> str:
    attribute = find(graph.graph_data, "name", "title")
    if attribute and (own := graph.graph_data[attribute][number]):
        return str(own)
    return default if graph.graph_count == 1 else f"{default}: graph {graph.graph_names[number]}"


def _list_levels(drawn: Result | Graph, options: DrawOptions, with_finer: bool) -> Sequence[Grouping]:
    """The level that was asked for, and if wanted those below it, from the finest."""
    if isinstance(drawn, Result):
        if options.level is not None and not 1 <= options.level <= len(drawn.levels):
            raise LspoolError(f"there is no level {options.level}; this result has {len(drawn.levels)}")
        pairs = list(zip(drawn.assignments, drawn.graphs, strict=True))[: options.level]
        groupings = [Grouping(n, assignment.shares, coarse) for n, (assignment, coarse) in enumerate(pairs, 1)]
        return groupings if with_finer else groupings[-1:]
    if options.assignment is None:
        return []
    file, graph = AssignmentFile.load(options.assignment, options.encoding), prepare_graph(drawn)
    last = file.levels[-1] if options.level is None else options.level
    found = {level: file.match(graph, level) for level in [*(n for n in file.levels if n < last and with_finer), last]}
    return [
        Grouping(n, clusters.assignment.shares, graph_of_clustering(graph, clusters)) for n, clusters in found.items()
    ]


def _pick_graph(grouping: Grouping, graph: Graph, number: int) -> Grouping:
    if graph.graph_count == 1:
        return grouping
    nodes, clusters = (slice(*whole.node_offsets[number : number + 2]) for whole in (graph, grouping.coarse))
    return Grouping(grouping.level, grouping.shares[nodes, clusters], grouping.coarse.subset(np.array([number])))

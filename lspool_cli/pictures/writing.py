"""Writes the picture of a graph and its clusters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lspool_cli.coarsen.carry import graph_of_clustering
from lspool_cli.coarsen.preparing import prepare_graph
from lspool_cli.coarsen.result import Result
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import SERIAL_BLAS
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.tables.assignments import AssignmentFile
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.pictures.page import page
from lspool_cli.pictures.scene import Grouping, make_scene


def write_picture(
    drawn: Result | Graph, path: str | Path, kind: str, options: DrawOptions, outputs: Outputs
) -> list[str]:
    """Returns notes for the user."""
    graph = drawn.source if isinstance(drawn, Result) else drawn
    number, groupings = 0 if options.graph is None else graph.number_of(options.graph), _groupings(drawn, options)
    shown = [_of_one_graph(grouping, graph, number) for grouping in (groupings if kind == "html" else groupings[-1:])]
    with SERIAL_BLAS:
        scene = make_scene(graph.subset(np.array([number])), shown, options.color_by)
    if kind == "html":
        data, notes = page(scene), list[str]()
    else:
        from lspool_cli.pictures.still import still

        data, notes = still(scene, kind)
    with outputs.file(path) as file:
        file.write(data)
    if options.graph is None and graph.graph_count > 1:
        notes.append(f"drew the first of {graph.graph_count:,} graphs; export --graph NAME picks another")
    return notes


def _groupings(drawn: Result | Graph, options: DrawOptions) -> Sequence[Grouping]:
    """Up to the level that was asked for."""
    if isinstance(drawn, Result):
        if options.level is not None and not 1 <= options.level <= len(drawn.levels):
            raise LspoolError(f"there is no level {options.level}; this result has {len(drawn.levels)}")
        pairs = list(zip(drawn.assignments, drawn.levels, strict=True))[: options.level]
        return [Grouping(n, assignment.shares, level.graph) for n, (assignment, level) in enumerate(pairs, 1)]
    if options.assignment is None:
        return []
    file, graph = AssignmentFile.load(options.assignment, options.encoding), prepare_graph(drawn)
    last = file.levels[-1] if options.level is None else options.level
    found = {level: file.match(graph, level) for level in [*(n for n in file.levels if n < last), last]}
    return [
        Grouping(n, clusters.assignment.shares, graph_of_clustering(graph, clusters)) for n, clusters in found.items()
    ]


def _of_one_graph(grouping: Grouping, graph: Graph, number: int) -> Grouping:
    nodes, clusters = (slice(*whole.node_offsets[number : number + 2]) for whole in (graph, grouping.coarse))
    return Grouping(grouping.level, grouping.shares[nodes, clusters], grouping.coarse.subset(np.array([number])))

"""Writes a result or a graph to an output: as a picture, or as the part that was asked for, in a format."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lspool_cli.coarsen.given import Assigned
from lspool_cli.coarsen.loops import add_self_loops
from lspool_cli.coarsen.result import Result
from lspool_cli.coarsen.settings import Extras
from lspool_cli.core.errors import UsageError
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import avoid_reserved_names, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SIZE
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.files.paths import is_stream
from lspool_cli.io.files.source import bare_name, suffix_of
from lspool_cli.io.writing import output_format, write_graph
from lspool_cli.options.choices import PICTURES, picture_kind
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import FORMATS, Format, by_suffix

LAYOUT_NODES, LAYOUT_EDGES = 50_000, 500_000  # a larger GEXF file would wait too long for its layout


class Destination(NamedTuple):
    path: str
    format: str | None  # of a graph or a picture; under --out-dir, None stands for the input's own format

    @property
    def is_picture(self) -> bool:
        return self.format in PICTURES


def name_format(path: str, to: str | None) -> str:
    return picture_kind(path, to) or output_format(path, to).name


def name_formats(paths: Sequence[str], to: str | None) -> tuple[Destination, ...]:
    """--to overrules the name of a lone output. Among several, it is for those whose names give no format."""
    unnamed = [
        path for path in paths if len(paths) == 1 or not (picture_kind(path, None) or by_suffix(suffix_of(path)))
    ]
    if to and not unnamed:
        raise UsageError("with several outputs, each takes the format of its name; leave out --to")
    return tuple(Destination(path, name_format(path, to if path in unnamed else None)) for path in paths)


def save(
    content: Result | Assigned,
    destination: Destination,
    options: DrawOptions,
    outputs: Outputs,
    title: str | None = None,
) -> list[str]:
    """Returns notes for the user, such as what the format could not hold. `title` is for an HTML page."""
    path, name = destination
    assert name is not None
    if destination.is_picture:
        from lspool_cli.pictures.writing import write_picture

        return write_picture(content, path, name, options, outputs, title)
    if isinstance(content, Result):
        part = add_wanted_loops(content.for_training() if FORMATS[name].trains else content.graph, options, content)
    else:
        part = select_part(content, options)
    return write_part(part, content, path, FORMATS[name], options, outputs)


def name_page(source: str) -> str | None:
    """The title of a page that shows this input."""
    return None if is_stream(source) else bare_name(os.path.abspath(source)).stem


def select_part(whole: Assigned, options: DrawOptions) -> Graph:
    """The graph or cluster that the options pick, with each node's cluster and any loops."""
    graph = _add_clusters(whole, options.level)
    if options.graph is not None:
        graph = graph.subset(np.array([graph.number_of(options.graph)]))
    if options.cluster is not None:
        from lspool_cli.pictures.subject import choose_subject

        members = choose_subject(whole, options, with_finer=False).members
        assert members is not None
        graph = graph.with_nodes(members)
    return add_wanted_loops(graph, options)


def add_wanted_loops(graph: Graph, options: DrawOptions, result: Result | None = None) -> Graph:
    return add_self_loops(graph, result) if options.self_loops else graph


def write_part(
    part: Graph, whole: Result | Assigned, path: str, format: Format, options: DrawOptions, outputs: Outputs
) -> list[str]:
    """Writes `part`, which was taken from `whole`. In GEXF, clusters look as they do in the picture of `whole`."""
    if format.name == "dot" and isinstance(whole, Result):
        return write_graph(part, path, format, outputs, labels=whole.shown_names())
    if format.name != "gexf" or not (SIZE in part.node_data or options.assignment or options.color_by):
        return write_graph(part, path, format, outputs)
    if part.graph_count > 1:
        return [
            *write_graph(part, path, format, outputs),
            "the gexf file has no node positions, because it holds several graphs",
        ]
    labels = whole.shown_names() if isinstance(whole, Result) else None
    if part.node_count > LAYOUT_NODES or part.edge_count > LAYOUT_EDGES:
        note = f"gexf gets no positions or colours above {LAYOUT_NODES:,} nodes or {LAYOUT_EDGES:,} edges"
        return [*write_graph(part, path, format, outputs, labels=labels), note]
    from lspool_cli.pictures.writing import find_looks

    return write_graph(part, path, format, outputs, labels=labels, looks=find_looks(whole, options))


def _add_clusters(assigned: Assigned, level: int | None) -> Graph:
    """Adds each node's largest cluster. An attribute that is already called cluster becomes cluster_."""
    graph, file = assigned
    if file is None:
        return graph
    clustering = file.match(graph, level)
    cluster = gather_or_null(clustering.names, largest_in_rows(clustering.assignment.shares))
    return replace(graph, node_data=avoid_reserved_names(graph.node_data, ["cluster"]) | {"cluster": cluster})


def find_extras(destinations: Sequence[Destination], reports: Collection[str], drawing: DrawOptions) -> Extras:
    """The attributes that some output can hold. A picture shows the scores only as its colours."""
    formats = [FORMATS.get(destination.format or "graphml") for destination in destinations]
    nodes, edges = (any(format and format.can_hold(what) for format in formats) for what in ("node", "edge"))
    is_reported = "scores" in reports or "clusters" in reports or drawing.color_by in ("score", "raw")
    return Extras(scores=nodes or is_reported, spectral_weight=edges)

"""Writes a result or a graph for the next tool: the part that was asked for, with loops, and with looks for Gephi."""

from dataclasses import replace

import numpy as np

from lspool_cli.coarsen.assigned import Assigned
from lspool_cli.coarsen.result import Result
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import avoid_reserved_names, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import SIZE
from lspool_cli.io.files.outputs import Outputs
from lspool_cli.io.formats.writing import write_graph
from lspool_cli.options.drawing import DrawOptions
from lspool_cli.options.formats import Format

LAYOUT_NODES, LAYOUT_EDGES = 50_000, 500_000  # a larger GEXF file would wait too long for its layout


def write_content(
    content: Result | Assigned, path: str, format: Format, options: DrawOptions, outputs: Outputs
) -> list[str]:
    """Returns notes for the user, such as what the format could not hold."""
    if not isinstance(content, Result):
        return write_part(select_part(content, options), content, path, format, options, outputs)
    coarse = content.for_training() if format.trains else content.graph
    return write_part(add_wanted_loops(coarse, options, content), content, path, format, options, outputs)


def select_part(whole: Assigned, options: DrawOptions) -> Graph:
    """The graph or cluster that the options pick, with each node's cluster and any loops."""
    graph = _add_clusters(whole, options.level)
    if options.graph is not None:
        graph = graph.subset(np.array([graph.number_of(options.graph)]))
    if options.cluster is not None:
        from lspool_cli.pictures.subject import choose_subject, keep_nodes

        members = choose_subject(whole, options, with_finer=False).members
        assert members is not None
        graph = keep_nodes(graph, members)
    return add_wanted_loops(graph, options)


def add_wanted_loops(graph: Graph, options: DrawOptions, result: Result | None = None) -> Graph:
    if not options.self_loops:
        return graph
    from lspool_cli.coarsen.loops import add_self_loops

    return add_self_loops(graph, result)


def write_part(
    part: Graph, whole: Result | Assigned, path: str, format: Format, options: DrawOptions, outputs: Outputs
) -> list[str]:
    """Writes `part`, which was taken from `whole`. In GEXF, clusters look as they do in the picture of `whole`."""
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

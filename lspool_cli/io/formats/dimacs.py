"""DIMACS and PACE graphs: a `p` line of counts, then arcs (`a`), edges (`e` or bare) and nodes' values (`n`)."""

from dataclasses import replace

import numpy as np

from lspool_cli.core import limits
from lspool_cli.graph.columns import Columns, spread_values
from lspool_cli.graph.graph import Graph
from lspool_cli.io import declared
from lspool_cli.io.direction import Direction
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.words import Words, is_count

VALUES = {"sp": ("length",), "max": ("capacity",), "min": ("lower", "capacity", "cost")}  # by problem; else a weight
NODE_VALUES = {"max": "terminal", "min": "supply"}
ARC, EDGE, NODE = b"aen"


def read(source: Source) -> Graph:
    rows = Words.of(source, "c").filled()
    head = rows.row(0) if len(rows) else []
    if len(head) < 4 or head[0] != "p" or not all(map(is_count, head[2:4])):
        raise rows.error(
            "expected a line such as 'p edge 5 4', which counts the nodes and edges", rows.firsts[:1].sum()
        )
    count, announced = map(int, head[2:4])
    limits.check_declared(count, "nodes", source.name)
    rows = rows.rows(slice(1, None))
    initials = rows.initials()
    is_lettered, is_bare = np.isin(initials, [ARC, EDGE]), (initials >= ord("0")) & (initials <= ord("9"))
    for word in rows.firsts[~is_lettered & ~is_bare & (initials != NODE)][:1]:
        raise rows.error("expected a line that starts with a, e, n, c or a node's number", word)
    edges = replace(rows, firsts=rows.firsts + is_lettered, counts=rows.counts - is_lettered).rows(initials != NODE)
    are_arcs = initials[initials != NODE] == ARC
    # Colouring files may count, or list, each edge both ways.
    if 2 * len(edges) not in ([2 * announced] if are_arcs.any() else [announced, 2 * announced, 4 * announced]):
        raise source.error(f"{announced:,} edges are announced and {len(edges):,} follow; is the file cut short?")
    names = VALUES.get(head[1], ("weight",) if (edges.counts > 2).any() else ())
    edges.require(2 + len(names), " and ".join(("two nodes", *names)))
    edges.forbid_more(2 + len(names))
    starts, stops = (edges.nodes(edges.firsts + side, count) for side in (0, 1))
    values = {name: edges.numbers(edges.firsts + 2 + place) for place, name in enumerate(names)}
    graph = Graph.single(declared.number_nodes(count), starts, stops, None, False, edge_data=values, notes=("DIMACS",))
    graph = replace(graph, node_data=_read_nodes(rows.rows(initials == NODE), count, head[1]))
    direction = are_arcs if are_arcs.any() != are_arcs.all() and len(edges) else Direction(banner=bool(are_arcs.any()))
    return declared.finish_graph(graph, source, direction, other_weights=["capacity"])


def _read_nodes(rows: Words, count: int, problem: str) -> Columns:
    """A line such as `n 4 s` gives a node one value."""
    if not len(rows):
        return {}
    rows.require(3, "a node and its value")
    rows.forbid_more(3)
    nodes = rows.nodes(rows.firsts + 1, count)
    values = rows.column(2) if problem == "max" else rows.numbers(rows.firsts + 2)
    return {NODE_VALUES.get(problem, "weight"): spread_values(values, nodes, count)}

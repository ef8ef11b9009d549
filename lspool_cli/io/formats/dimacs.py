"""DIMACS and PACE graphs: a `p` line of counts, then `a` lines of arcs, or `e` or bare lines of edges."""

import numpy as np

from lspool_cli.core import limits
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import declared
from lspool_cli.io.tables.edgerows import Direction
from lspool_cli.io.tables.words import Words, is_count

VALUES = {"sp": ("length",), "max": ("capacity",), "min": ("lower", "capacity", "cost")}  # by problem; else a weight
ARC, EDGE = b"ae"


def read(source: Source) -> Graph:
    rows = Words.of(source, "c").filled()
    head = rows.row(0) if len(rows) else []
    if len(head) < 4 or head[0] != "p" or not all(map(is_count, head[2:4])):
        raise rows.error(
            "expected a line such as 'p edge 5 4', which counts the nodes and edges", rows.firsts[:1].sum()
        )
    count, announced = map(int, head[2:4])
    limits.check_declared(count, "nodes", source.name)
    initials = rows.initials()
    is_lettered = np.isin(initials, [ARC, EDGE])
    edges = rows.rows(is_lettered if is_lettered.any() else (initials >= ord("0")) & (initials <= ord("9")))
    is_directed, skipped = bool((initials == ARC).any()), int(is_lettered.any())
    # Colouring files may count, or list, each edge both ways.
    if 2 * len(edges) not in ([2 * announced] if is_directed else [announced, 2 * announced, 4 * announced]):
        raise source.error(f"{announced:,} edges are announced and {len(edges):,} follow; is it cut short?")
    names = VALUES.get(head[1], ("weight",) if (edges.counts > skipped + 2).any() else ())
    edges.require(skipped + 2 + len(names), " and ".join(("two nodes", *names)))
    ends = [edges.nodes(edges.firsts + skipped + side, count) for side in (0, 1)]
    values = {name: edges.numbers(edges.firsts + skipped + 2 + place) for place, name in enumerate(names)}
    graph = Graph.single(
        declared.number_nodes(count), ends[0], ends[1], None, False, edge_data=values, notes=("DIMACS",)
    )
    return declared.finish_graph(
        graph, source.name, source.options, Direction(banner=is_directed), weights=["capacity"]
    )

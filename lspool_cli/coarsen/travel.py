"""Costs of travel: a coarse edge's is that of a real route from one centre to the other."""

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index
from lspool_cli.graph.columns import Columns, coordinates, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.cover import Partition
from lspool_cli.local_sets.routes import Routes, Search, routes

GEOMETRY, LINE = "geometry", "LINESTRING ("


def arcs_of_travel(graph: Graph) -> tuple[Index, Index, Index]:
    """The start, end and edge of each arc. An undirected edge gives two."""
    back = np.flatnonzero(~graph.directed[graph.edge_graph])
    source, target = np.append(graph.source, graph.target[back]), np.append(graph.target, graph.source[back])
    return source, target, np.append(np.arange(graph.edge_count), back)


def has_geometry(graph: Graph) -> bool:
    """Whether edges carry their course as well-known text, as OSMnx writes it."""
    column = graph.edge_data.get(GEOMETRY)
    return column is not None and column.dtype == pl.String and column.str.starts_with(LINE).all()


def route_edges(
    graph: Graph, partition: Partition, start: Index, end: Index, names: list[str], search: Search
) -> Columns:
    """Each named cost between these clusters. A geometry among the names follows the route of the first cost."""
    source, target, edge = arcs_of_travel(graph)
    columns: Columns = {}
    for name in names:
        if not len(start):
            columns[name] = graph.edge_data[name].clear()
        elif name != GEOMETRY:
            traces = GEOMETRY in names and not columns
            length = graph.edge_data[name].to_numpy()[edge]
            found = routes(source, target, length, partition, start, end, search._replace(traces=traces))
            columns[name] = pl.Series(found.length)
            if traces:
                columns[GEOMETRY] = _courses(graph, found, source, target, edge)
    return columns


def _courses(graph: Graph, found: Routes, source: Index, target: Index, edge: Index) -> pl.Series:
    """The geometries of each route's arcs, end to end. An edge without one is a straight line."""
    axes = list(coordinates(graph.node_data).values())
    if not axes or not len(found.arc):
        return pl.Series([None] * len(found.length), dtype=pl.String)
    point = axes[0].cast(pl.String) + " " + axes[1].cast(pl.String)
    line = graph.edge_data[GEOMETRY].gather(edge[found.arc]).str.strip_prefix(LINE).str.strip_suffix(")")
    steps = pl.DataFrame(
        {
            "edge": found.edge,
            "from": point.gather(source[found.arc]),
            "to": point.gather(target[found.arc]),
            "line": line,
        }
    )
    points = pl.col("line").str.replace_all(r",\s*", ",").str.split(",")

    def gap(which: int) -> pl.Expr:
        """From one end of the line to the arc's start."""
        a, b = (
            text.str.split(" ").cast(pl.List(pl.Float64), strict=False) for text in (points.list[which], pl.col("from"))
        )
        return (a.list.get(0, null_on_oob=True) - b.list[0]) ** 2 + (a.list.get(1, null_on_oob=True) - b.list[1]) ** 2

    onward = pl.when(gap(-1) < gap(0)).then(points.list.reverse()).otherwise(points).list.slice(1).list.join(", ")
    text = LINE + pl.col("from").first() + ", " + pl.col("onward").str.join(", ") + ")"
    joined = (
        steps.with_columns(onward=onward.fill_null(pl.col("to"))).group_by("edge", maintain_order=True).agg(text=text)
    )
    rows = np.full(len(found.length), -1)
    rows[joined["edge"].to_numpy()] = np.arange(joined.height)
    return gather_or_null(joined["text"], rows)

"""Costs of travel: a coarse edge's is that of a real route from one centre to the other."""

import numpy as np
import polars as pl

from lspool_cli.coarsen.level import Legs
from lspool_cli.core.arrays import Index, owners_of
from lspool_cli.graph.columns import Columns, coordinates, gather_or_null
from lspool_cli.graph.graph import Graph
from lspool_cli.local_sets.cover import Partition
from lspool_cli.multilevel.ordering import OrderedGraph
from lspool_cli.routing.roads import Roads
from lspool_cli.routing.routes import find_routes

GEOMETRY, LINE = "geometry", "LINESTRING ("


def has_geometry(graph: Graph) -> bool:
    """Whether edges carry their course as well-known text, as OSMnx writes it."""
    column = graph.edge_data.get(GEOMETRY)
    return column is not None and column.dtype == pl.String and column.str.starts_with(LINE).all()


def route_edges(
    ordered: OrderedGraph, partition: Partition, start: Index, end: Index, names: list[str]
) -> tuple[Columns, Legs]:
    """Each named cost between these clusters, and the legs by the first. A geometry among the names follows it too."""
    graph, columns, legs = ordered.graph, Columns(), list[Legs]()
    clusters = Partition(partition.cluster.take(ordered.order), ordered.place.take(partition.centres))
    for name in names:
        if name != GEOMETRY:
            roads, traces = Roads.of(ordered, graph.edge_data[name].to_numpy()), GEOMETRY in names and not columns
            found = find_routes(roads, clusters, start, end.astype(np.int32, copy=False), traces)
            columns[name] = pl.Series(found.cost)
            legs.append(Legs(found.to_centre.take(ordered.place), found.from_centre.take(ordered.place)))
            if traces:
                columns[GEOMETRY] = _join_lines(
                    graph, owners_of(found.step_offsets), roads.arcs.ids[found.steps], len(end)
                )
    return columns, legs[0]


def _join_lines(graph: Graph, route: Index, arc: Index, count: int) -> pl.Series:
    """The geometries of each route's arcs, end to end. An edge without one is a straight line."""
    axes = list(coordinates(graph.node_data).values())
    if not axes or not len(arc):
        return pl.Series([None] * count, dtype=pl.String)
    point = axes[0].cast(pl.String) + " " + axes[1].cast(pl.String)
    steps = pl.DataFrame(
        {
            "edge": route,
            "from": point.gather(np.append(graph.source, graph.target)[arc]),
            "to": point.gather(np.append(graph.target, graph.source)[arc]),
            "line": graph.edge_data[GEOMETRY]
            .gather(arc % graph.edge_count)
            .str.strip_prefix(LINE)
            .str.strip_suffix(")"),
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
    rows = np.full(count, -1)
    rows[joined["edge"].to_numpy()] = np.arange(joined.height)
    return gather_or_null(joined["text"], rows)

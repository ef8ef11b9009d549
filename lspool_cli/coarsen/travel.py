"""Costs of travel. A coarse edge's is that of a real route from one centre to the other.

A trip between original nodes has three legs: to the first node's centre, over the coarse graph, and from the last
node's centre.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.cluster.adjacency import NO_INTS, OrderedGraph
from lspool_cli.cluster.routes import Roads, cheapest_arcs, find_routes
from lspool_cli.coarsen.level import Legs
from lspool_cli.core.arrays import Floats, Index
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.assignment import Partition
from lspool_cli.graph.columns import Columns
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.lines import Lines, draw_edges, stack_axes
from lspool_cli.graph.roles import node_coordinates

TABLE_CELLS = 4_000_000  # origins × coarse nodes that are held at once


def route_edges(
    ordered: OrderedGraph, partition: Partition, start: Index, end: Index, names: list[str]
) -> tuple[Columns, Legs]:
    """Each named cost between these clusters. The legs go by the first cost, and so do any lines among the names."""
    graph = ordered.graph
    clusters = Partition(partition.cluster.take(ordered.order), ordered.place.take(partition.centres))
    drawn = [name for name in names if graph.edge_data[name].dtype == pl.String]
    main, *others = (name for name in names if name not in drawn)
    end = end.astype(np.int32, copy=False)

    roads = Roads.of(ordered, graph.edge_data[main].to_numpy())
    found = find_routes(roads, clusters, start, end, traces=bool(drawn))
    columns = {name: _join_lines(graph, name, roads.arcs.ids[found.steps], found.step_offsets) for name in drawn}
    columns[main] = pl.Series(found.cost)
    for name in others:
        roads = Roads.of(ordered, graph.edge_data[name].to_numpy())
        columns[name] = pl.Series(find_routes(roads, clusters, start, end).cost)
    return columns, Legs(found.to_centre.take(ordered.place), found.from_centre.take(ordered.place))


def _join_lines(graph: Graph, name: str, arcs: Index, offsets: Index) -> pl.Series:
    """The lines of each run of arcs, end to end. The arcs are numbered as in an `ArcList`."""
    places = stack_axes(node_coordinates(graph), graph.node_count)
    lines, _ = draw_edges(Lines.parse(graph.edge_data[name]), graph.source, graph.target, places)
    is_backward = arcs >= graph.edge_count
    return lines.take(arcs - graph.edge_count * is_backward, is_backward).chain(offsets).to_wkt()


def measure_legs(ordered: OrderedGraph, roads: Roads, cluster: Index, centres: Index) -> Legs:
    """The legs of the nodes of any clustering. They are NaN for a node whose cluster is −1."""
    home = np.where(cluster < 0, np.arange(len(cluster)), np.append(centres, [0])[cluster])
    found = find_routes(roads, Partition.of(ordered.place.take(home).take(ordered.order)), NO_INTS, NO_INTS)
    return Legs(*(np.where(cluster < 0, np.nan, leg[ordered.place]) for leg in (found.to_centre, found.from_centre)))


def find_nodes(graph: Graph, nodes: Iterable[Any]) -> Index:
    """The positions of the nodes that have these names."""
    listed = nodes.tolist() if hasattr(nodes, "tolist") else nodes
    if isinstance(listed, str | bytes) or not isinstance(listed, Iterable):
        raise LspoolError(f"expected a list of nodes, such as [{listed!r}]")
    wanted = pl.DataFrame({"name": pl.Series([str(node) for node in listed], dtype=pl.String)})
    known = graph.names.to_frame("name").with_row_index("place")
    found = wanted.join(known, on="name", how="left", maintain_order="left")
    if len(unknown := found.filter(pl.col("place").is_null())):
        raise LspoolError(f"no node of the input is called {unknown['name'][0]!r}")
    return found["place"].to_numpy()


def add_up_trips(coarse: Graph, cost: Floats, cluster: Index, legs: Legs, start: Index, end: Index) -> Floats:
    """The cost from each `start` node to each `end` node, or infinity. `cost` is that of each coarse edge."""
    from scipy.sparse.csgraph import dijkstra

    arcs, step = cheapest_arcs(coarse, cost), max(TABLE_CELLS // max(coarse.node_count, 1), 1)
    first, row = np.unique(cluster[start].clip(0), return_inverse=True)
    between = np.full((len(first), len(end)), np.inf)
    for top in range(0, len(first) if coarse.node_count else 0, step):
        between[top : top + step] = dijkstra(arcs, indices=first[top : top + step])[:, cluster[end]]
    table = legs.to_centre[start, None] + between[row] + legs.from_centre[end]
    table[np.isnan(table)] = np.inf
    table[start[:, None] == end] = 0
    return table

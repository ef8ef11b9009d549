"""Puts a graph in an order that its file's rows have no say in, so that whatever is made from it is the same."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, Mask, inverse_of, pair_keys, run_starts, stable_order
from lspool_cli.core.threads import in_background, in_parallel, row_runs
from lspool_cli.graph.columns import Columns, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import node_types


class SortedGraph(NamedTuple):
    graph: Graph
    order: Index  # the unsorted graph's number of each node


def sort_graph(graph: Graph) -> SortedGraph:
    """Edges go by their ends and then their values. An undirected edge starts at its lesser end."""
    order = order_nodes(graph)
    place, bits = inverse_of(order), graph.node_count.bit_length()
    keys, directed = np.empty(graph.edge_count, np.int64), graph.edge_directed

    def pack(rows: slice) -> None:
        ends = place.take(graph.source[rows]), place.take(graph.target[rows])
        keys[rows] = pair_keys(*ends, 1 << bits, directed if isinstance(directed, bool) else directed[rows])

    in_parallel(pack, runs := row_runs(graph.edge_count))
    edges = _order_edges(keys, graph.edge_columns) if graph.edge_columns else np.zeros(0, np.int32)
    sorting = in_background(keys.sort, len(keys))
    names, node_data = gather_rows({"": graph.names}, order)[""], gather_rows(graph.node_data, order)
    sorting.result()
    source, target = np.empty((2, graph.edge_count), np.int32)

    def unpack(rows: slice) -> None:
        source[rows], target[rows] = keys[rows] >> bits, keys[rows] & (1 << bits) - 1

    in_parallel(unpack, runs)
    weight, edge_data = None if graph.weight is None else graph.weight.take(edges), gather_rows(graph.edge_data, edges)
    graph = replace(
        graph, names=names, source=source, target=target, weight=weight, node_data=node_data, edge_data=edge_data
    )
    return SortedGraph(graph, order)


def order_nodes(graph: Graph) -> Index:
    """By their graphs, then by their types as a `HeteroData` stacks them, and then by their names.

    The nodes that came from a `HeteroData` stay as they are, because their places are all the names that they have.
    Those of a graph on disk were numbered by their names.
    """
    if graph.pyg.stores or graph.on_disk:
        return np.arange(graph.node_count, dtype=np.int32)
    order = order_names(graph.names)
    if (types := node_types(graph)) is not None:
        order = order.take(stable_order(types.rank("dense").to_numpy().take(order)))
    return order.take(stable_order(graph.node_graph.take(order))) if graph.graph_count > 1 else order


def order_names(names: pl.Series) -> Index:
    """Whole numbers go by their values, and before all other names. Those go by their characters, as 7 and 007 do."""
    numbers = names.cast(pl.UInt32, strict=False)
    if not numbers.has_nulls():
        order = stable_order(values := numbers.to_numpy())
        if run_starts(values.take(order)).all():
            return order.astype(np.int32)
    return _order_rows([numbers, names])


def _order_edges(keys: Index, columns: Columns) -> Index:
    """By their keys, and parallel edges by their values."""
    order = stable_order(keys)
    is_first: Mask = run_starts(keys.take(order))
    if len(tied := np.flatnonzero(~(is_first & np.append(is_first[1:], True)))):
        edges = order.take(tied)
        values = [pl.Series(keys.take(edges)), *gather_rows(columns, edges).values()]
        order[tied] = edges.take(_order_rows(values))
    return order


def _order_rows(columns: list[pl.Series]) -> Index:
    frame = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
    return frame.with_row_index().sort(frame.columns, nulls_last=True)["index"].to_numpy().astype(np.int32)

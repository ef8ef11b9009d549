"""Reads a TU dataset."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, inverse_of, offsets_of, pair_keys, run_starts, stable_order
from lspool_cli.graph.columns import Columns, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.formats.tu.layout import EDGES, INDICATOR, LEGEND, members
from lspool_cli.io.interop.legend import attach_legend
from lspool_cli.io.numbering import node_numbers
from lspool_cli.io.tables.delimited import read_table
from lspool_cli.io.tables.table import Table
from lspool_cli.io.weights import find_weight, take_weight

DTYPES = {str(dtype): dtype for dtype in (pl.Int64, pl.Float64, pl.Boolean, pl.String)}


def read(main: Source) -> Graph:
    places = members(main.place) if main.place else {}
    files = {part: main if part == EDGES else Source.load(place, main.options) for part, place in places.items()}
    if INDICATOR not in files:
        raise main.error("the dataset's _graph_indicator.txt file is missing")
    arcs, indicator = (read_table(files[part], separator=",") for part in (EDGES, INDICATOR))
    if len(arcs) and len(arcs.row(0)) == 1:
        arcs = read_table(main)
    arcs.check_width(2, "an edge has 2 node numbers")
    indicator.check_width(1, "a node has 1 graph number")
    owner = node_numbers(indicator.column(0), limits.DECLARED_ITEMS // 10, indicator.error, "graphs")
    source, target = (
        node_numbers(arcs.column(side), len(owner), arcs.error, "nodes, across the whole dataset,") for side in (0, 1)
    )
    if (astray := owner[source] != owner[target]).any():
        row = astray.argmax()
        between = f"graph {owner[source[row]] + 1} to graph {owner[target[row]] + 1}"
        raise arcs.error(f"this edge joins {between}; nodes are numbered from 1 across the whole dataset", row)

    legend = _legend(files)
    least = max(int(owner.max(initial=0)) + 1, len(legend.get("graphs", ())))
    graph_data = _columns(files, "graph", least, legend)
    count = max([least, *map(len, graph_data.values())])
    nodes, edges = stable_order(owner), stable_order(owner[source])
    place = inverse_of(nodes)
    graph = Graph(
        names=pl.Series(nodes + 1).cast(pl.String),
        source=place[source[edges]],
        target=place[target[edges]],
        weight=None,
        directed=np.zeros(count, bool),
        graph_names=pl.int_range(1, count + 1, eager=True).cast(pl.String),
        node_offsets=offsets_of(np.bincount(owner, minlength=count)),
        edge_offsets=offsets_of(np.bincount(owner[source], minlength=count)),
        node_data=gather_rows(_columns(files, "node", len(owner), legend), nodes),
        edge_data=gather_rows(_columns(files, "edge", len(source), legend), edges),
        graph_data=graph_data,
        notes=("TU dataset",),
    )
    options = main.options
    name = find_weight(graph.edge_data, options.weight_column, main.name)
    graph = take_weight(graph, name, lambda cause, row: arcs.error(cause, edges[row]))
    graph = _restore_names(graph, legend, files[LEGEND]) if legend else _merge_arcs(graph, options.directed)
    graph = graph if options.directed is None else replace(graph, directed=np.full(count, options.directed))
    graph = attach_legend(graph, str(legend["lspool"])) if "lspool" in legend else graph
    return graph.with_notes("directed" if graph.directed.any() else "undirected")


def _merge_arcs(graph: Graph, directed: bool | None) -> Graph:
    """Equal arcs are one edge. The dataset is undirected if every arc has an equal mirror."""
    arcs = graph.with_edges(_first_of_each(graph, True))
    pairs = _first_of_each(arcs, False)
    if directed is None:
        directed = 2 * len(pairs) != arcs.edge_count + int((arcs.source == arcs.target).sum())
    return replace(arcs, directed=np.ones_like(arcs.directed)) if directed else arcs.with_edges(pairs)


def _first_of_each(graph: Graph, directed: bool) -> Index:
    keys = pair_keys(graph.source, graph.target, graph.node_count, directed)
    if graph.edge_columns:
        values = {str(number): column for number, column in enumerate([pl.Series(keys), *graph.edge_columns.values()])}
        return pl.DataFrame(values).select(pl.struct(pl.all()).is_first_distinct().arg_true()).to_series().to_numpy()
    order = stable_order(keys)
    return np.sort(order[run_starts(keys[order])])


def _columns(files: dict[str, Source], place: str, count: int, legend: dict[str, Any]) -> Columns:
    columns: Columns = {}
    for kind, dtype in (("label", pl.Int64), ("attribute", pl.Float64)):
        if (file := files.get(f"{place}_{kind}s.txt")) is None:
            continue
        table = read_table(file, separator=",")
        if len(table) < count or (len(table) > count and (place != "graph" or columns)):
            raise file.error(f"{len(table):,} rows for {count:,} {place}s; each {place} needs exactly one row")
        count, width = len(table), len(table.row(0)) if len(table) else 0
        _check_widths(table, width)
        for number, cells in enumerate(table.cells[:width]):
            values = cells.cast(dtype, strict=False)
            values = cells.cast(pl.Float64, strict=False) if values.has_nulls() else values
            if values.has_nulls() and kind == "attribute":
                row = values.is_null().arg_max() or 0
                raise table.error(f"the attribute {cells[row]!r} is not a number", row)
            name = "label" if (kind, width) == ("label", 1) else f"{kind}_{number}"
            columns[name] = cells if values.has_nulls() else values
    try:
        return {entry["name"]: _decode_column(entry, columns, count) for entry in legend[place]} if legend else columns
    except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError):
        raise _stale_legend_error(files[LEGEND]) from None


def _check_widths(table: Table, width: int) -> None:
    for number, cells in enumerate(table.cells):
        odd = cells.is_null() if number < width else cells.is_not_null()
        if odd.any():
            row = odd.arg_max() or 0
            found = sum(map(bool, table.row(row)))
            raise table.error(f"this row has {found} values and the first has {width}; all need the same width", row)


def _stale_legend_error(legend: Source) -> Exception:
    return legend.error("this legend does not match the dataset's files; delete it to read them without names")


def _legend(files: dict[str, Source]) -> dict[str, Any]:
    try:
        legend = {**json.loads(files[LEGEND].text())} if LEGEND in files else {}
        len(legend.get("graphs", ()))
    except (ValueError, TypeError, RecursionError):
        raise _stale_legend_error(files[LEGEND]) from None
    return legend


def _decode_column(entry: dict[str, Any], columns: Columns, count: int) -> pl.Series:
    dtype = DTYPES[entry["type"]]
    if "column" not in entry:
        return pl.Series(entry.get("values", []), dtype=dtype).gather(np.arange(count))
    column = columns[entry["column"]]
    if "categories" in entry:
        return pl.Series(entry["categories"], dtype=dtype).gather(column)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(dtype)


def _restore_names(graph: Graph, legend: dict[str, Any], file: Source) -> Graph:
    try:
        graph = replace(
            graph,
            names=pl.Series(legend["nodes"], dtype=pl.String),
            graph_names=pl.Series(legend["graphs"], dtype=pl.String),
            directed=np.array(legend["directed"], bool).reshape(graph.graph_count),
        )
    except (LookupError, TypeError, ValueError):
        raise _stale_legend_error(file) from None
    paired = np.flatnonzero(~graph.directed[graph.edge_graph] & (graph.source != graph.target))
    fits = graph.names.count() == graph.node_offsets[-1] == len(graph.names) and len(paired) % 2 == 0
    if not fits or graph.graph_names.count() != graph.graph_count:
        raise _stale_legend_error(file)
    if not np.array_equal(graph.source[paired[::2]], graph.target[paired[1::2]]):
        raise _stale_legend_error(file)
    return graph.with_edges(np.delete(np.arange(graph.edge_count), paired[1::2]))

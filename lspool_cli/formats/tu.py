"""TU datasets (Morris et al., 2020): numbered nodes, with a text file for each kind of label and attribute.

The format has no names, so a written dataset gets a legend, NAME_lspool.json, from which lspool restores them.
"""

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, inverse_of, offsets_of, pair_keys, run_starts, stable_order
from lspool_cli.core.columns import LABEL, Columns, codes, gathered
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import Source
from lspool_cli.formats.matrixmarket import node_numbers
from lspool_cli.formats.tu_files import LEGEND, PARTS
from lspool_cli.tables import edgerows
from lspool_cli.tables.cells import write_rows
from lspool_cli.tables.delimited import Table, read_table

MOST_CATEGORIES = 100
PYG_CACHES = [f"processed/{name}.pt" for name in ("data", "pre_filter", "pre_transform")]
DTYPES = {str(dtype): dtype for dtype in (pl.Int64, pl.Float64, pl.Boolean, pl.String)}


def read(files: dict[str, Source]) -> Graph:
    if "graph_indicator.txt" not in files:
        raise files["A.txt"].error("the dataset's _graph_indicator.txt file is missing")
    arcs, indicator = (read_table(files[part], separator=",") for part in PARTS[:2])
    if len(arcs) and len(arcs.row(0)) == 1:
        arcs = read_table(files["A.txt"])
    arcs.check_width(2, "an edge has 2")
    indicator.check_width(1, "a node has 1")
    owner = node_numbers(indicator, 0, limits.DECLARED_ITEMS // 10, "graphs")
    source, target = (node_numbers(arcs, side, len(owner), "nodes, across the whole dataset,") for side in (0, 1))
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
        node_data=gathered(_columns(files, "node", len(owner), legend), nodes),
        edge_data=gathered(_columns(files, "edge", len(source), legend), edges),
        graph_data=graph_data,
        notes=("TU dataset",),
    )
    options = files["A.txt"].options
    name = edgerows.weight_name(graph.edge_data, options, files["A.txt"].name)
    weight = edgerows.take_weight(graph.edge_data, name, lambda cause, row: arcs.error(cause, edges[row]))
    graph = replace(graph, weight=weight)
    graph = _restored(graph, legend, files[LEGEND]) if legend else _merged(graph, options.directed)
    graph = graph if options.directed is None else replace(graph, directed=np.full(count, options.directed))
    return graph.noting("directed" if graph.directed.any() else "undirected")


def _merged(graph: Graph, directed: bool | None) -> Graph:
    """Repeated arcs are one edge. The dataset is undirected if every arc has its mirror."""
    arcs = graph.with_edges(_first_of_each(graph, True))
    pairs = _first_of_each(arcs, False)
    if directed is None:
        directed = 2 * len(pairs) != arcs.edge_count + int((arcs.source == arcs.target).sum())
    return replace(arcs, directed=np.ones_like(arcs.directed)) if directed else arcs.with_edges(pairs)


def _first_of_each(graph: Graph, directed: bool) -> Index:
    keys = pair_keys(graph.source, graph.target, graph.node_count, directed)
    order = stable_order(keys)
    return np.sort(order[run_starts(keys[order])])


def _columns(files: dict[str, Source], place: str, count: int, legend: dict[str, Any]) -> Columns:
    columns: Columns = {}
    for kind, dtype in (("label", pl.Int64), ("attribute", pl.Float64)):
        if (file := files.get(f"{place}_{kind}s.txt")) is None:
            continue
        table = read_table(file, separator=",")
        if len(table) < count or (len(table) > count and (place != "graph" or columns)):
            raise file.error(f"{len(table):,} rows for {count:,} {place}s; each needs exactly one")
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
        return {entry["name"]: _decoded(entry, columns, count) for entry in legend[place]} if legend else columns
    except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError):
        raise _stale(files[LEGEND]) from None


def _check_widths(table: Table, width: int) -> None:
    for number, cells in enumerate(table.cells):
        odd = cells.is_null() if number < width else cells.is_not_null()
        if odd.any():
            row = odd.arg_max() or 0
            found = sum(map(bool, table.row(row)))
            raise table.error(f"this row has {found} values and the first has {width}; all need the same width", row)


def _stale(legend: Source) -> Exception:
    return legend.error("this legend does not match the dataset's files; delete it to read them without names")


def _legend(files: dict[str, Source]) -> dict[str, Any]:
    try:
        legend = {**json.loads(files[LEGEND].text())} if LEGEND in files else {}
        len(legend.get("graphs", ()))
    except (ValueError, TypeError, RecursionError):
        raise _stale(files[LEGEND]) from None
    return legend


def _decoded(entry: dict[str, Any], columns: Columns, count: int) -> pl.Series:
    dtype = DTYPES[entry["type"]]
    if "column" not in entry:
        return pl.Series(entry.get("values", []), dtype=dtype).gather(np.arange(count))
    column = columns[entry["column"]]
    if "categories" in entry:
        return pl.Series(entry["categories"], dtype=dtype).gather(column)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(dtype)


def _restored(graph: Graph, legend: dict[str, Any], file: Source) -> Graph:
    try:
        graph = replace(
            graph,
            names=pl.Series(legend["nodes"], dtype=pl.String),
            graph_names=pl.Series(legend["graphs"], dtype=pl.String),
            directed=np.array(legend["directed"], bool).reshape(graph.graph_count),
        )
    except (LookupError, TypeError, ValueError):
        raise _stale(file) from None
    paired = np.flatnonzero(~graph.directed[graph.edge_graph] & (graph.source != graph.target))
    fits = graph.names.count() == graph.node_offsets[-1] == len(graph.names) and len(paired) % 2 == 0
    if not fits or graph.graph_names.count() != graph.graph_count:
        raise _stale(file)
    if not np.array_equal(graph.source[paired[::2]], graph.target[paired[1::2]]):
        raise _stale(file)
    return graph.with_edges(np.delete(np.arange(graph.edge_count), paired[1::2]))


def files_of(graph: Graph) -> dict[str, bytes]:
    """The dataset's files, by the part of their names that follows the dataset's."""
    arcs = graph.as_arcs()
    tables = {
        "A.txt": [pl.Series(arcs.source + 1), pl.Series(arcs.target + 1)],
        "graph_indicator.txt": [pl.Series(graph.node_graph + 1)],
    }
    legend: dict[str, Any] = {"graphs": graph.graph_names.to_list(), "directed": graph.directed.tolist()}
    for place, columns in (("node", graph.node_data), ("edge", arcs.edge_columns), ("graph", graph.graph_data)):
        legend[place], labels, attributes = _encoded(columns, place)
        tables |= {
            f"{place}_{kind}.txt": cells for kind, cells in (("labels", labels), ("attributes", attributes)) if cells
        }
    files = {LEGEND: json.dumps({**legend, "nodes": graph.names.to_list()}).encode()}
    for part, cells in tables.items():
        buffer = io.BytesIO()
        write_rows(buffer, cells, ",")
        files[part] = buffer.getvalue()
    return files


def _encoded(columns: Columns, place: str) -> tuple[list[dict[str, Any]], list[pl.Series], list[pl.Series]]:
    """Sorts the columns into labels, attributes, and those that only the legend can hold."""
    entries: list[dict[str, Any]] = []
    labels: list[pl.Series] = []
    attributes: list[pl.Series] = []
    only_label = place == "graph" and "label" in columns  # PyG would take any graph attributes as the target
    for name, column in columns.items():
        entry: dict[str, Any] = {"name": name, "type": str(column.dtype)}
        is_label = column.dtype == pl.Int64 and re.fullmatch(LABEL, name) and not column.has_nulls()
        inexact = column.dtype == pl.Int64 and not column.is_between(-(2**53), 2**53).all()
        varied = not column.dtype.is_numeric() and column.n_unique() > MOST_CATEGORIES
        if not len(column) or inexact or varied or (only_label and name != "label"):
            entry["values"] = column.to_list()
        elif is_label:
            entry["column"] = f"label_{len(labels)}"
            labels.append(column)
        elif column.dtype.is_numeric():
            entry["column"] = f"attribute_{len(attributes)}"
            attributes.append(column.cast(pl.String).fill_null("nan"))
        else:
            entry |= {"column": f"label_{len(labels)}", "categories": column.unique().sort().to_list()}
            labels.append(pl.Series(codes(column) - (not column.has_nulls())))
        entries.append(entry)
    for entry in entries:
        if len(labels) == 1 and entry.get("column") == "label_0":
            entry["column"] = "label"
    return entries, labels, attributes


def write_zip(graph: Graph, file: IO[bytes], name: str = "dataset") -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for part, data in files_of(graph).items():
            member = zipfile.ZipInfo(f"{name}/{name}_{part}")  # undated, so that equal datasets are equal bytes
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, 1)
    file.write(buffer.getbuffer())


def write_folder(graph: Graph, folder: Path, name: str) -> None:
    """The layout that PyG's TUDataset loads."""
    (folder / "raw").mkdir()
    for part, data in files_of(graph).items():
        (folder / "raw" / f"{name}_{part}").write_bytes(data)

"""TU datasets (Morris et al., 2020): numbered nodes, with a text file for each kind of label and attribute.

The format has no names, so a written dataset gets a legend, NAME_lspool.json, from which lspool restores them.
"""

import io
import json
import re
import sys
import zipfile
from collections.abc import Collection
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index, inverse_of, offsets_of, pair_keys, run_starts, stable_order
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import LABEL, Columns, codes, gather_rows
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, edge_roles, graph_label, node_roles
from lspool_cli.graph.splits import mask_names
from lspool_cli.io.declared import take_file_weight
from lspool_cli.io.files.archives import Place
from lspool_cli.io.files.source import Source, cache_folder
from lspool_cli.io.legend import attach_legend, legend_text
from lspool_cli.io.numbering import node_numbers
from lspool_cli.io.tables.delimited import read_table
from lspool_cli.io.tables.table import Table
from lspool_cli.io.tables.writing import write_rows

EDGES, INDICATOR, LEGEND = "A.txt", "graph_indicator.txt", "lspool.json"
PARTS = [
    EDGES,
    INDICATOR,
    *(f"{place}_{kind}.txt" for place in ("node", "edge", "graph") for kind in ("labels", "attributes")),
    LEGEND,
]
CACHES = [f"processed/{name}.pt" for name in ("data", "pre_filter", "pre_transform")]  # PyG's, of a written folder
WRITES_LEGEND = True

DTYPES = {str(dtype): dtype for dtype in (pl.Int64, pl.Float64, pl.Boolean, pl.String)}

MOST_CATEGORIES = 100  # PyG gives each a column of `x`
WITHHELD = (Role.LABEL, Role.MASK, Role.IDENTITY)


def members(main: Place) -> dict[str, Place]:
    """The files by the end of their names. An `_A.txt` that stands alone is no dataset."""
    files = {part: main.parent / f"{main.name.removesuffix(EDGES)}{part}" for part in PARTS}
    found = {part: file for part, file in files.items() if file.is_file()}
    return found if len(found) > 1 else {}


def cache_path(name: str) -> Path | None:
    folder = cache_folder("tu") / name
    return folder if members(folder / "raw" / f"{name}_{EDGES}") else None


def fetch(name: str) -> Path:
    """Downloads a public dataset, and returns its folder."""
    cache = cache_folder("tu")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=cache).close()
    except OSError as error:
        cause = f"no such file, and the folder for downloads, {cache}, cannot be written ({error.strerror})"
        raise LspoolError(f"{cause}; set XDG_CACHE_HOME to another", name) from None
    from torch_geometric.datasets import TUDataset

    try:
        with redirect_stdout(sys.stderr):
            TUDataset(str(cache), name)
    except Exception:  # PyG passes on whatever its network and archive libraries raise
        raise LspoolError("no such file, and no TU dataset of this name could be downloaded", name) from None
    return cache / name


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
    graph = take_file_weight(graph, main, lambda cause, row: arcs.error(cause, edges[row]))
    graph = _apply_legend(graph, legend, files[LEGEND]) if legend else _merge_arcs(graph, options.directed)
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


def _apply_legend(graph: Graph, legend: dict[str, Any], file: Source) -> Graph:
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


def write(graph: Graph, file: IO[bytes], name: str = "dataset") -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for part, data in _files(graph).items():
            member = zipfile.ZipInfo(f"{name}/{name}_{part}")  # undated, so that equal datasets are equal bytes
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, 1)
    file.write(buffer.getbuffer())


def write_folder(graph: Graph, folder: Path, name: str) -> None:
    (folder / "raw").mkdir()
    for part, data in _files(graph).items():
        (folder / "raw" / f"{name}_{part}").write_bytes(data)


def losses(graph: Graph) -> list[str]:
    """What PyG will not see. It counts graphs by their edges, and misreads a file of one line."""
    linked = graph.edge_graph[graph.source != graph.target]
    hidden = [name for name, role in node_roles(graph).items() if role in (Role.LABEL, Role.MASK)]
    notes = (
        [f"only lspool will read the nodes' {list_names(hidden)} back, because PyG would take them for features"]
        if hidden
        else []
    )
    if graph.graph_count == 1 and (label := graph_label(graph)):
        notes.append(f"only lspool will read the graph's {label} back, because PyG's TUDataset fails on a lone label")
    if len(linked) + np.count_nonzero(~graph.directed[linked]) < 2:
        notes.append("PyG's TUDataset cannot load a dataset with fewer than two arcs between nodes; write .pt for it")
    elif skipped := graph.graph_count - 1 - int(linked[-1]):
        notes.append(f"PyG's TUDataset skips the graphs without edges at the end ({skipped:,}); write .pt to keep them")
    return notes


def _files(graph: Graph) -> dict[str, bytes]:
    """The dataset's files, by the part of their names that follows the dataset's."""
    arcs, withheld = graph.as_arcs(), _withheld_names(graph)
    tables = {
        EDGES: [pl.Series(arcs.source + 1), pl.Series(arcs.target + 1)],
        INDICATOR: [pl.Series(graph.node_graph + 1)],
    }
    legend: dict[str, Any] = {"graphs": graph.graph_names.to_list(), "directed": graph.directed.tolist()}
    for place, columns in (("node", graph.node_data), ("edge", arcs.edge_columns), ("graph", graph.graph_data)):
        legend[place], labels, attributes = _encode_columns(columns, withheld[place])
        tables |= {
            f"{place}_{kind}.txt": cells for kind, cells in (("labels", labels), ("attributes", attributes)) if cells
        }
    files = {LEGEND: json.dumps({**legend, "lspool": legend_text(graph), "nodes": graph.names.to_list()}).encode()}
    for part, cells in tables.items():
        buffer = io.BytesIO()
        write_rows(buffer, cells, ",")
        files[part] = buffer.getvalue()
    return files


def _withheld_names(graph: Graph) -> dict[str, Collection[str]]:
    """PyG builds `x` and `edge_attr` from every column of nodes and edges, and `y` from those of graphs."""
    label = graph_label(graph)
    if graph.graph_count == 1:
        of_graphs = list(graph.graph_data)
    elif label and not re.fullmatch(r"label_\d+", label):
        of_graphs = [name for name in graph.graph_data if name != label]
    else:
        of_graphs = mask_names(graph.graph_data)
    return {
        "node": {name for name, role in node_roles(graph).items() if role in WITHHELD},
        "edge": {name for name, role in edge_roles(graph).items() if role in WITHHELD},
        "graph": of_graphs,
    }


def _encode_columns(
    columns: Columns, withheld: Collection[str]
) -> tuple[list[dict[str, Any]], list[pl.Series], list[pl.Series]]:
    """Sorts the columns into labels, attributes, and those that only the legend holds."""
    entries: list[dict[str, Any]] = []
    labels: list[pl.Series] = []
    attributes: list[pl.Series] = []
    for name, column in columns.items():
        entry: dict[str, Any] = {"name": name, "type": str(column.dtype)}
        is_label = column.dtype == pl.Int64 and re.fullmatch(LABEL, name) and not column.has_nulls()
        inexact = column.dtype == pl.Int64 and not column.is_between(-(2**53), 2**53).all()
        varied = not column.dtype.is_numeric() and column.n_unique() > MOST_CATEGORIES
        if not len(column) or inexact or varied or name in withheld:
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

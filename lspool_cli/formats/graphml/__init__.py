"""GraphML, the format that loses nothing. Several top-level graphs are a dataset; nested graphs are flattened."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.arrays import Index
from lspool_cli.core.columns import Columns, chained, gather_or_null
from lspool_cli.core.graph import Graph
from lspool_cli.files.render import XML_TYPES, Field, LineReader, xml_text
from lspool_cli.files.source import Source
from lspool_cli.formats.graphml.scan import Document, Key, Scanner, Values
from lspool_cli.tables import edgerows
from lspool_cli.tables.cells import typed

TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("int", "long", "integer", "short"), pl.Int64),
    **dict.fromkeys(("float", "double"), pl.Float64),
    **dict.fromkeys(("boolean", "bool"), pl.Boolean),
}
TRUTH = {"true": True, "1": True, "false": False, "0": False}
HEAD = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'


def read(source: Source) -> Graph:
    document = Scanner(source).scan()
    ids = document.graph_ids
    if not ids:
        raise source.error("there is no <graph> in this file")
    edge_count = document.edge_offsets[-1]
    edge_data, lines = _columns(document, "edge", edge_count, source)
    name = edgerows.weight_name(edge_data, source.options, source.name)
    weight = edgerows.take_weight(edge_data, name, lambda cause, row: source.error(cause, lines[name or ""][row]))
    named = all(ids) and len(set(ids)) == len(ids)
    graph = Graph(
        names=pl.Series(document.names, dtype=pl.String),
        source=np.concatenate(document.ends[0]),
        target=np.concatenate(document.ends[1]),
        weight=weight,
        directed=np.array(document.graph_directed),
        graph_names=pl.Series(ids if named else [str(number + 1) for number in range(len(ids))]),
        node_offsets=np.array(document.node_offsets),
        edge_offsets=np.array(document.edge_offsets),
        node_data=_columns(document, "node", len(document.names), source)[0],
        edge_data=edge_data,
        graph_data=_columns(document, "graph", len(ids), source)[0],
        notes=("GraphML", *document.notes, "unweighted" if weight is None else f"weights from {name}"),
    )
    if source.options.directed is not None:
        graph = replace(graph, directed=np.full(len(ids), source.options.directed))
    elif document.contrary:
        undirected = ~graph.directed[graph.edge_graph]
        undirected[document.contrary] ^= True
        graph = replace(graph, directed=graph.directed & (np.diff(graph.edge_offsets) == 0))
        return edgerows.mixed(graph, undirected)
    return graph.noting("directed" if graph.directed.any() else "undirected")


def _columns(document: Document, place: str, count: int, source: Source) -> tuple[Columns, dict[str, Index]]:
    """The attributes of nodes, edges or graphs, and for weights the line of each value. Keys may share a name."""
    declared = {id_: key for (_, id_), key in document.keys.items() if key.place in (place, "all")}
    found = document.values[place]
    if len(found) * count > limits.TABLE_CELLS:
        raise source.error(f"{len(found):,} {place} attributes are past the limit of {limits.TABLE_CELLS:,} values")
    elsewhere = {id_: replace(key, default=None) for (_, id_), key in document.keys.items()}
    by_name: dict[str, list[tuple[Key, Values]]] = {}
    for id_ in sorted([*found, *(id_ for id_ in declared if id_ not in found)], key=lambda id_: id_[:1] == "\0"):
        key = declared.get(id_) or elsewhere.get(id_) or Key(id_.removeprefix("\0"), "undeclared")
        if id_ in found or key.default is not None:
            by_name.setdefault(key.name, []).append((key, found.get(id_) or Values()))

    columns, lines = {}, {}
    for name, uses in by_name.items():
        defaults = [(key, [key.default], [key.line]) for key, _ in uses if key.default is not None][:1]
        parts = [(key, values.texts, values.lines) for key, values in reversed(uses)]
        column = chained([_converted(key, texts, at, source) for key, texts, at in [*parts, *defaults]])
        rows = np.concatenate([np.asarray(values.rows, np.int32) for _, values in reversed(uses)])
        position = np.full(count, len(rows) if defaults else -1)
        position[rows] = np.arange(len(rows))
        in_order = len(column) == count and bool((position == np.arange(count)).all())
        columns[name] = column if in_order else gather_or_null(column, position)
        if place == "edge":
            lines[name] = np.concatenate([np.asarray(at, np.int32) for _, _, at in [*parts, *defaults]])[position]
    return columns, lines


def _converted(key: Key, texts: list[str], lines: Sequence[int], source: Source) -> pl.Series:
    text = pl.Series(texts, dtype=pl.String)
    if key.type == "undeclared" and key.name in ("x", "y"):
        return typed(text)
    if key.type not in TYPES:
        return text
    dtype = TYPES[key.type]
    if dtype != pl.Boolean and not (values := text.cast(dtype, strict=False)).has_nulls():
        return values
    text = text.str.strip_chars().str.to_lowercase().replace("", None)
    if dtype == pl.Boolean:
        values = text.replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
    elif (values := text.cast(dtype, strict=False)).null_count() > text.null_count():
        values = pl.Series([_float(item) for item in text.to_list()], dtype=pl.Float64)
        if dtype == pl.Int64 and text.str.contains(r"^-?\d+$").all():  # too large for 64 bits
            return text
    bad = values.is_null() & text.is_not_null()
    if bad.any():
        row = bad.arg_max() or 0
        raise source.error(f"{key.name} is declared {key.type} but is {texts[row]!r}; fix one of them", lines[row])
    return values


def _float(text: str | None) -> float | None:
    """graph-tool writes floats in hexadecimal."""
    try:
        return None if text is None else float.fromhex(text) if "0x" in text else float(text)
    except (ValueError, OverflowError):
        return None


def _as_python_text(column: pl.Series) -> pl.Series:
    """OSMnx loads only attributes that are text, and converts them itself."""
    return column.cast(pl.String).str.to_titlecase() if column.dtype == pl.Boolean else column.cast(pl.String)


def write(graph: Graph, file: IO[bytes]) -> None:
    file.write(HEAD)
    data: dict[str, list[Field]] = {}
    for place, columns in (("graph", graph.graph_data), ("node", graph.node_data), ("edge", graph.edge_columns)):
        data[place] = []
        if str(graph.graph_data.get("created_with", pl.Series([""]))[0]).startswith("OSMnx"):
            columns = {name: _as_python_text(column) for name, column in columns.items()}
        titles = xml_text(pl.Series(list(columns), dtype=pl.String)) if columns else ()
        for number, (title, column) in enumerate(zip(titles, columns.values(), strict=True)):
            key, kind = f"{place[0]}{number}", XML_TYPES[column.dtype.base_type()]
            file.write(f'<key id="{key}" for="{place}" attr.name="{title}" attr.type="{kind}"/>\n'.encode())
            data[place].append(Field(f'<data key="{key}">', xml_text(column), "</data>"))

    names = xml_text(graph.names)
    default = pl.Series(["undirected", "directed"]).gather(graph.directed.astype(np.int32))
    opening = [Field('<graph id="', xml_text(graph.graph_names)), Field('" edgedefault="', default, '">')]
    ends = [Field('<edge source="', names, rows=graph.source), Field('" target="', names, '">', graph.target)]
    graphs = LineReader(graph.graph_count, opening + data["graph"], "\n")
    nodes = LineReader(graph.node_count, [Field('<node id="', names, '">'), *data["node"]], "</node>\n")
    edges = LineReader(graph.edge_count, ends + data["edge"], "</edge>\n")
    for node_count, edge_count in zip(graph.sizes.tolist(), np.diff(graph.edge_offsets).tolist(), strict=True):
        graphs.copy(1, file)
        nodes.copy(node_count, file)
        edges.copy(edge_count, file)
        file.write(b"</graph>\n")
    file.write(b"</graphml>\n")

"""Writes a TU dataset that PyG's `TUDataset` loads. What must not reach its `x` or `y` stays in the legend."""

import io
import json
import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import LABEL, Columns, codes
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, edge_roles, graph_label, node_roles
from lspool_cli.graph.splits import mask_names
from lspool_cli.io.formats.tu.layout import EDGES, INDICATOR, LEGEND
from lspool_cli.io.interop.legend import legend_text
from lspool_cli.io.tables.writing import write_rows

MOST_CATEGORIES = 100  # PyG gives each a column of `x`
WITHHELD = (Role.LABEL, Role.MASK, Role.IDENTITY)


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

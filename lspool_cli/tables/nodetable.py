"""Node tables: a row of attributes for each node, matched by name."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.columns import Columns, find, gather_or_null, listing
from lspool_cli.core.graph import Graph
from lspool_cli.files.source import Source
from lspool_cli.tables import parquet
from lspool_cli.tables.cells import NUMBER, typed
from lspool_cli.tables.delimited import Table, read_table
from lspool_cli.tables.headers import TITLE_ROWS
from lspool_cli.tables.plain import named_cells

KEY_NAMES = ("id", "node", "node_id", "nodeid", "node id", "vertex", "name", "label")


def attach(graph: Graph, source: Source, key: str | None) -> Graph:
    """Adds the table's columns to the graph's nodes. In a single graph, a row for another node adds that node."""
    lines = None
    if source.data.startswith(b"PAR1"):
        columns = parquet.read_columns(source)
    else:
        table = read_table(source)
        if not len(table):
            raise source.error("the node table is empty")
        names, table = _header(table, graph.names)
        columns, lines = named_cells(table, names), table.lines
    key = key or _key(columns, graph.names)
    keys = pl.DataFrame({"node": parquet.names_of(columns.pop(key))})
    nodes = pl.DataFrame({"node": graph.names})
    if graph.graph_count > 1 and (owner := find(columns, "graph")):
        keys = keys.with_columns(graph=parquet.names_of(columns.pop(owner)))
        nodes = nodes.with_columns(graph=graph.graph_names.gather(graph.node_graph))

    def refuse(cause: str, rows: pl.Series) -> Exception:
        row = rows.arg_max() or 0
        return source.error(cause.format(keys["node"][row]), None if lines is None else int(lines[row]))

    if keys["node"].has_nulls():
        raise refuse("this row names no node", keys["node"].is_null())
    first = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if not first.all():
        rows = keys.with_columns(**{f"c{number}": column for number, column in enumerate(columns.values())})
        if (clash := ~first & rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()).any():
            raise refuse("node {!r} is listed again with other values; keep one row", clash)

    unknown = keys.filter(first).join(nodes, on=keys.columns, how="anti", maintain_order="left")
    if graph.node_count and unknown.height == first.sum():
        examples = f"the table has {listing(keys['node'].head(2))}, the graph {listing(graph.names.head(2))}"
        raise source.error(f"no row of the node table names a node of the graph: {examples}")
    if unknown.height and graph.graph_count > 1:
        raise source.error(f"node {unknown['node'][0]!r} is in none of the dataset's graphs; remove its row")
    if unknown.height:
        graph, nodes = _with_nodes(graph, unknown["node"]), pl.concat([nodes, unknown])

    found = nodes.join(keys.with_row_index("row").filter(first), on=keys.columns, how="left", maintain_order="left")
    places = found["row"].cast(pl.Int64).fill_null(-1).to_numpy()
    added = {name: gather_or_null(cells if lines is None else typed(cells), places) for name, cells in columns.items()}
    unlisted = f", {(places < 0).sum():,} nodes not listed" if (places < 0).any() else ""
    graph = replace(graph, node_data=graph.node_data | added)
    return graph.noting(f"node table with {len(added):,} attributes{unlisted}")


def _header(table: Table, nodes: pl.Series) -> tuple[list[str], Table]:
    """The column names, which are empty if the table has none, and the rows below them."""
    rows = [table.row(number) for number in range(min(len(table), TITLE_ROWS))]
    known = set(nodes.filter(nodes.is_in([cell for row in rows for cell in row[:50]])))
    for number, row in enumerate(rows):
        if row[0] in known and (number or row[0].lower() not in KEY_NAMES):
            break
        if find(row, *KEY_NAMES) and (len(row) > 1 or len(rows[-1]) == 1):
            return row, table.below(number + 1)
        is_title = number + 1 < len(rows) and len(row) < len(rows[number + 1]) and rows[number + 1][0] not in known
        if not is_title:
            if row[0] and any(re.fullmatch(NUMBER, cell) or cell in known for cell in row):
                break
            return row, table.below(number + 1)
    comment = table.comments[-1].lstrip("#% ").split(table.separator) if table.comments else []
    return (comment if len(comment) == len(table.cells) and find(comment, *KEY_NAMES) else []), table


def _key(columns: Columns, nodes: pl.Series) -> str:
    """The column that names the nodes: of the likely ones, the one that matches the most."""
    likely = [name for wanted in KEY_NAMES if (name := find(columns, wanted))] + list(columns)[:1]
    return max(likely, key=lambda name: parquet.names_of(columns[name]).unique().is_in(nodes.implode()).sum())


def _with_nodes(graph: Graph, names: pl.Series) -> Graph:
    return replace(
        graph,
        names=pl.concat([graph.names, names], rechunk=True),
        node_offsets=offsets_of(np.array([graph.node_count + len(names)])),
        node_data={name: column.extend_constant(None, len(names)) for name, column in graph.node_data.items()},
    ).noting(f"{len(names):,} nodes are only in the node table")

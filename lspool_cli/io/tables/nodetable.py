"""Node tables: a row of attributes for each node, matched by name."""

import re
from dataclasses import replace

import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import in_parallel
from lspool_cli.graph.columns import Columns, find, list_names, match_column
from lspool_cli.graph.graph import Graph
from lspool_cli.io.tables import ends
from lspool_cli.io.tables.cells import NUMBER, infer_type, names_of, without_points
from lspool_cli.io.tables.declared import with_nodes
from lspool_cli.io.tables.table import TITLE_ROWS, Header, Table

KEY_NAMES = (*ends.KEY_NAMES, "label")
MOST_KEYS = 20  # columns that are tried as the key, beside those with a likely name
THREADED_ROWS = 5000


def attach(graph: Graph, table: Table, asked: str | None = None) -> Graph:
    """Adds the table's columns to the graph's nodes. In a single graph, a row for another node adds that node."""
    if not len(table) and table.marked is None:
        raise LspoolError("the node table is empty", table.name)
    table = table if table.header else table.under(_header(table, graph.names, asked), graph.names)
    if len(table) and not graph.names.is_in(table.row(-1)[:1]).any():
        table = table.without_total()
    key, columns = _split_key(table, graph.names, asked)
    keys, nodes = pl.DataFrame({"node": key}), pl.DataFrame({"node": graph.names})
    if graph.graph_count > 1 and (owner := find(columns, "graph")):
        keys = keys.with_columns(graph=names_of(columns.pop(owner)))
        nodes = nodes.with_columns(graph=graph.graph_names.gather(graph.node_graph))

    if key.has_nulls():
        raise table.error("this row names no node", key.is_null().arg_max())
    first = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    if not first.all():
        rows = keys.with_columns(**{f"c{number}": column for number, column in enumerate(columns.values())})
        if (clash := ~first & rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()).any():
            row = clash.arg_max() or 0
            raise table.error(f"node {key[row]!r} is listed again with other values; keep one row", row)

    unknown = keys.filter(first).join(nodes, on=keys.columns, how="anti", maintain_order="left")
    if graph.node_count and unknown.height == first.sum():
        examples = f"the table has {list_names(key.head(2))}, the graph {list_names(graph.names.head(2))}"
        raise LspoolError(f"no row of the node table names a node of the graph: {examples}", table.name)
    if unknown.height and graph.graph_count > 1:
        raise LspoolError(f"node {unknown['node'][0]!r} is in none of the dataset's graphs; remove its row", table.name)
    if unknown.height:
        graph = with_nodes(graph, unknown["node"]).with_notes(f"{unknown.height:,} nodes are only in the node table")
        nodes = pl.concat([nodes, unknown])

    found = nodes.join(keys.with_row_index("row").filter(first), on=keys.columns, how="left", maintain_order="left")
    places = found["row"]

    def column(cells: pl.Series) -> pl.Series:
        return (cells if table.is_typed else infer_type(cells)).rechunk().gather(places)

    added = dict(zip(columns, in_parallel(column, list(columns.values()), len(table) > THREADED_ROWS), strict=True))
    unlisted = f", {places.null_count():,} nodes not listed" if places.has_nulls() else ""
    graph = replace(graph, node_data=graph.node_data | added)
    return graph.with_notes(f"node table with {len(added):,} attributes{unlisted}")


def _header(table: Table, nodes: pl.Series, asked: str | None) -> Header:
    rows = [table.row(number) for number in range(min(len(table), TITLE_ROWS))]
    known = set(nodes.filter(nodes.is_in([cell for row in rows for cell in row[:50]])))
    likely = (asked.lower(), *KEY_NAMES) if asked and not asked.isdecimal() else KEY_NAMES
    for number, row in enumerate(rows):
        if row[0] in known and (number or row[0].lower() not in likely):
            break
        is_short = number + 1 < len(rows) and len(row) < len(rows[number + 1])
        is_named = bool(find(row, *likely)) and (len(row) > 1 or len(rows[-1]) == 1)
        if is_short and len(row) == len(rows[number + 1]) - 1 and (is_named or len(row) > 1):
            below = table.below(number + 1).column(0)
            if ends.is_running(below) or (rows[number + 1][0] in known and not is_named):  # R's write.table
                return Header(["", *row], number + 1)
        if is_named:
            return Header(row, number + 1)
        if not is_short or rows[number + 1][0] in known:  # else a title
            if row[0] and any(re.fullmatch(NUMBER, cell) or cell in known for cell in row):
                break
            return Header(row, number + 1)
    comment = table.comments[-1].lstrip("#% ").split(table.separator) if table.comments else []
    return Header(comment if len(comment) == len(table.cells) and find(comment, *likely) else ())


def _split_key(table: Table, nodes: pl.Series, asked: str | None) -> tuple[pl.Series, Columns]:
    """The nodes' names, from the column that matches the graph best, and the other columns."""
    places = table.keys()
    if not places:
        raise LspoolError("the node table is empty", table.name)
    is_index = bool(table.names) and table.title(0).lower() in ("1", "unnamed: 0") and ends.is_running(table.column(0))

    def names(key: str) -> pl.Series:
        return without_points(names_of(table.column(places[key])), nodes)

    def matches(key: str) -> int:
        return int(names(key).unique().is_in(nodes.implode()).sum())

    if asked is not None:
        numbers = {str(place + 1): name for name, place in places.items()}
        key = match_column(places, asked)
        if (key := key if key in places else numbers.get(asked, key)) not in places:
            raise LspoolError(f"--node-key {asked} is not one of the columns ({list_names(places)})", table.name)
    else:
        likely = [name for wanted in KEY_NAMES if (name := find(places, wanted))] + list(places)[
            is_index : is_index + 1
        ]
        others = [name for name in list(places)[is_index:MOST_KEYS] if table.column(places[name]).is_unique().all()]
        key = max([*likely, *others, next(iter(places))], key=matches)
        if is_index and places[key] == 0:  # row numbers are the key only if no other column names the nodes
            rival = max(likely + others, key=matches, default=key)
            key = rival if 2 * matches(rival) > len(table) else key
    columns = table.columns((places[key],))
    return names(key), {
        name: cells for name, cells in columns.items() if name != key and not (is_index and not places[name])
    }

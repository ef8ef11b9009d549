"""Recognises the edge tables that lspool writes, so that nothing about them is guessed."""

from dataclasses import replace

import polars as pl

from lspool_cli.io.tables.edgerows import marked_direction
from lspool_cli.io.tables.table import Header, Table

EDGE_LIST_COLUMNS = ("source", "target", "weight")
EDGE_LIST_HEADER = f"# {' '.join(EDGE_LIST_COLUMNS)}"


def as_written(table: Table) -> Table | None:
    """The table under its header, if it has the comments of a written edge list or the columns of a written table."""
    if marked_direction(table.comments) is not None and table.comments[-1] == EDGE_LIST_HEADER:
        return replace(table if table.header else table.under(Header(EDGE_LIST_COLUMNS)), is_own=True)
    names = list(table.names) if table.header or not len(table) else table.row(0)
    if names[-1:] != ["directed"] or not (
        names[:2] == ["source", "target"] or names[:3] == ["graph", "source", "target"]
    ):
        return None
    below = table if table.header else table.under(Header(names, 1))
    flags = below.column(len(names) - 1).cast(pl.String).str.to_lowercase().fill_null("")
    is_own = table.separator in ("", ",", "\t") and flags.is_in(["true", "false"]).all()
    return replace(below, is_own=True) if is_own else None

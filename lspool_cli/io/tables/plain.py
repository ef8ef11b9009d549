"""Loads a table that is no graph, such as a node table or a report, from any kind of file."""

import io
import re
from collections.abc import Sequence

import polars as pl

from lspool_cli.graph.columns import Columns, find
from lspool_cli.io.files import archives
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables import parquet
from lspool_cli.io.tables.delimited import read_table
from lspool_cli.io.tables.ends import is_row_index
from lspool_cli.io.tables.header import find_header
from lspool_cli.io.tables.sheets import NODE_SHEET, choose_sheet, read_sheets
from lspool_cli.io.tables.table import Table

NAME_COLUMNS = ("graph", "node", "cluster")


def load_table(source: Source, sheet: re.Pattern[str] = NODE_SHEET, advice: str = "keep one table") -> Table:
    """A table from Parquet, JSON Lines, a workbook or text. Of several sheets, it takes the one named like `sheet`."""
    if source.data.startswith(parquet.SIGNATURE):
        return parquet.read_parquet(source)
    if re.match(archives.ZIP, source.data):
        sheets = read_sheets(source)
        return sheets[choose_sheet(sheets, source, sheet, advice)].table()
    if not re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"', source.data):
        return read_table(source)
    try:
        frame = pl.read_ndjson(io.StringIO(source.text()), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        raise source.error("this is not JSON Lines, with one object to a line") from None
    return Table.of_frame(source.name, frame, "JSON Lines")


def read_columns(source: Source, headings: Sequence[str], keep_text: Sequence[str] = NAME_COLUMNS) -> Columns:
    """A table's typed columns. `headings` are the words of its likely header."""
    table = load_table(source)
    table = table.under(find_header(table, lambda row: find(row, *headings)))
    texts = {name: place for name, place in table.keys().items() if name.lower() in keep_text}
    columns = table.read_columns(list(texts.values()) or [0])
    if len(columns) > 2 and is_row_index(table, 0):
        del columns[next(iter(columns))]
    return {name.lower() if name in texts else name: column for name, column in columns.items()}

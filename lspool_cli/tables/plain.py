"""Reports and other plain tables: .csv, .tsv, .parquet and .jsonl."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import polars as pl

from lspool_cli.core.columns import Columns, find, plain
from lspool_cli.core.errors import UsageError
from lspool_cli.files.render import CHUNK_ROWS, emit
from lspool_cli.files.source import Source, suffix_of
from lspool_cli.files.streams import is_stream
from lspool_cli.tables import parquet
from lspool_cli.tables.cells import escaped, typed, write_header, write_rows
from lspool_cli.tables.delimited import Table, read_table
from lspool_cli.tables.headers import TITLE_ROWS

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl")
NAME_COLUMNS = ("graph", "node", "cluster")


def table_suffix(path: str | Path) -> str:
    suffix = ".csv" if is_stream(path) and suffix_of(path) not in SUFFIXES else suffix_of(f"x{path}")
    if suffix not in SUFFIXES:
        raise UsageError(f"a table's name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}", path)
    return suffix


def write_table(frame: pl.DataFrame, file: IO[bytes], suffix: str) -> None:
    if suffix == ".parquet":
        emit(file, frame.rechunk().write_parquet)
    elif suffix == ".jsonl":
        for chunk in frame.iter_slices(CHUNK_ROWS):
            emit(file, chunk.write_ndjson)
    else:
        write_header(file, frame.columns, SEPARATORS[suffix])
        write_rows(file, [escaped(column, SEPARATORS[suffix]) for column in frame], SEPARATORS[suffix])


def named_cells(table: Table, names: Sequence[str]) -> Columns:
    """The columns by name. One without a name of its own is named after its position."""
    if names:
        table.check_width(len(names), f"the header has {len(names)}")
    columns: Columns = {}
    for number in range(max(len(table.cells), len(names))):
        name, cells = names[number] if number < len(names) else "", table.column(number)
        if name or cells.count():
            columns[f"{name or 'column'}_{number + 1}" if not name or name in columns else name] = (
                cells if not number or name.lower() in NAME_COLUMNS else table.values(number)
            )
    return columns


def read_columns(source: Source, headings: Sequence[str], keep_text: Sequence[str] = NAME_COLUMNS) -> Columns:
    """A table in any of the four formats. Text has a header if one of its first rows holds one of `headings`."""
    if source.data.startswith(b"PAR1"):
        columns = parquet.read_columns(source)
    elif source.data.lstrip(b"\xef\xbb\xbf \r\n")[:1] == b"{":
        try:
            frame = pl.read_ndjson(io.StringIO(source.text()), infer_schema_length=None)
        except pl.exceptions.PolarsError:
            raise source.error("this is not JSON Lines, with one object to a line") from None
        columns = {column.name: plain(column) for column in frame}
    else:
        table = read_table(source)
        header = next((n for n in range(min(len(table), TITLE_ROWS)) if find(table.row(n), *headings)), None)
        if header and len(table.row(0)) == len(table.row(header)):  # a node that happens to be called so
            header = None
        if header is None:
            return named_cells(table, [])
        cells = named_cells(table.below(header + 1), table.row(header))
        columns = {name: column if name.lower() in keep_text else typed(column) for name, column in cells.items()}
    return {
        name.lower() if name.lower() in keep_text else name: (
            parquet.names_of(column) if name.lower() in keep_text else column
        )
        for name, column in columns.items()
    }

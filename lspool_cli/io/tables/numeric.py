"""Parses a large table of numbers with its whole-number columns typed, which saves the time and memory of their text.

The top of the file is read as any table is, and Polars parses the rest in the same way. A file in which typing could
lose anything is left to `delimited`, so the graph is always the same.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import in_parallel
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.delimited import SAMPLE_BYTES, read_table
from lspool_cli.io.tables.headers import split_header
from lspool_cli.io.tables.table import SAMPLE_ROWS, Table

BLOCK_BYTES = 1 << 18  # stays in the cache
MOST_COLUMNS = 8  # a wider table may be a matrix


def read_numbers(source: Source) -> Table | None:
    """The table under its header, if its first two columns are whole numbers and the others are numbers."""
    data = source.data
    if len(data) < 2 * SAMPLE_BYTES or (top := _read_top(source)) is None:
        return None
    schema = {str(number): _column_type(column, number < 2) for number, column in enumerate(top.cells)}
    first_line = int(top.lines[0])
    start = sum(map(len, data[:SAMPLE_BYTES].splitlines(keepends=True)[: first_line - 1]))
    stop = len(data) - SAMPLE_BYTES + len(data[-SAMPLE_BYTES:].rstrip(b"\r\n"))
    if pl.String in (schema["0"], schema["1"]) or not _is_plain(data, start, stop, top.separator):
        return None
    try:
        frame = pl.read_csv(data, has_header=False, skip_lines=first_line - 1, separator=top.separator, schema=schema)
        frame = frame.head(frame.height - max(data.count(b"\n", stop) - 1, 0)).cast({pl.UInt64: pl.Int64})
    except pl.exceptions.PolarsError:
        return None
    if any(column.has_nulls() for column in frame):
        return None
    return replace(top, cells=frame.rechunk().get_columns(), lines=range(first_line, first_line + frame.height))


def _read_top(source: Source) -> Table | None:
    """The first rows under their header, unless later rows could change what the header is."""
    text = source.data[: source.data.rfind(b"\n", 0, SAMPLE_BYTES) + 1]
    if source.options.encoding or text.count(b"\r") != text.count(b"\r\n"):
        return None
    try:
        rows = read_table(replace(source, data=text))
        table = split_header(rows, source.options)
    except LspoolError:
        return None
    is_long = len(table) > SAMPLE_ROWS and len(rows) <= len(table) + 1
    return table if is_long and len(rows.row(0)) == len(rows.cells) <= MOST_COLUMNS else None


def _column_type(sample: pl.Series, is_end: bool) -> type[pl.DataType]:
    if is_end and sample.str.contains(r"^[0-9]{1,9}$").all():
        return pl.UInt32
    return pl.UInt64 if sample.str.contains(r"^[0-9]+$").all() else pl.String


def _is_plain(data: bytes, start: int, stop: int, separator: str) -> bool:
    """Whether the rows hold only numbers, none of which starts like 007 or +7. Those are names of their own."""

    def check(place: int) -> bool:
        block = (data[place - 1 : place] or b"\n") + data[place : min(place + BLOCK_BYTES + 1, stop)]
        text = np.frombuffer(block, np.uint8)
        is_gap, is_digit = (text == ord("\n")) | (text == ord(separator)), text - np.uint8(ord("0")) < 10
        if (is_gap[:-2] & (text[1:-1] == ord("0")) & is_digit[2:]).any():
            return False
        return bool((is_gap | is_digit).all()) or not (
            (is_gap[:-1] & (text[1:] == ord("+"))).any()
            or ((text[:-1] == ord("\r")) & (text[1:] != ord("\n"))).any()
            or block.translate(None, b"0123456789.eE+-\r\n" + separator.encode())
        )

    return all(in_parallel(check, range(start, stop, BLOCK_BYTES)))

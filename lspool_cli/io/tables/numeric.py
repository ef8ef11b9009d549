"""The quick way through a large table that holds only numbers: no cell is ever text, and no copy of the file is made.

Whatever is not plain sends the file back to `delimited`, which alone decides what is wrong with it.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import in_parallel
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.delimited import SAMPLE_BYTES, read_table
from lspool_cli.io.tables.headers import split_header
from lspool_cli.io.tables.table import Table

BLOCK_BYTES = 1 << 22  # repays Polars' cost for each call, and stays in the cache for the checks
MOST_COLUMNS = 8  # a wider table may be a matrix
WHOLE = r"^\d{1,18}$"
NUMPY_TYPES: dict[object, type] = {pl.UInt32: np.uint32, pl.Int64: np.int64, pl.Float64: np.float64}


def read_numbers(source: Source) -> Table | None:
    """The table under its header, with typed columns, if its first two are whole numbers and the rest numbers."""
    data = source.data
    top = data[: data.rfind(b"\n", 0, SAMPLE_BYTES) + 1]
    if len(data) < 2 * SAMPLE_BYTES or source.options.encoding or top.count(b"\r") != top.count(b"\r\n"):
        return None
    try:
        table = split_header(read_table(replace(source, data=top)), source.options)
    except LspoolError:
        return None
    is_whole = [column.str.contains(WHOLE).all() for column in table.cells]
    if not len(table) or table.width > MOST_COLUMNS or not all(is_whole[:2]):
        return None
    is_small = [
        whole and (column.str.len_bytes() < 10).all() for whole, column in zip(is_whole, table.cells, strict=True)
    ]
    types: list[type[pl.DataType]] = [
        pl.Float64 if not whole else pl.UInt32 if small and number < 2 else pl.Int64
        for number, (whole, small) in enumerate(zip(is_whole, is_small, strict=True))
    ]
    first_line = int(table.lines[0])
    cells = _parsed(data, len(top) - len(top.split(b"\n", first_line - 1)[-1]), table.separator, types)
    return None if cells is None else replace(table, cells=cells, lines=range(first_line, first_line + len(cells[0])))


def _parsed(data: bytes, start: int, separator: str, types: list[type[pl.DataType]]) -> list[pl.Series] | None:
    """Each block goes straight into its rows of the final arrays."""
    stop = len(data) - len(data[-SAMPLE_BYTES:]) + len(data[-SAMPLE_BYTES:].rstrip(b"\r\n"))
    cuts = {data.find(b"\n", place, stop) + 1 or stop for place in range(start + BLOCK_BYTES, stop, BLOCK_BYTES)}
    blocks = list(pairwise(sorted({start, stop, *cuts})))
    text = np.frombuffer(data, np.uint8)
    rows = offsets_of(in_parallel(lambda block: np.count_nonzero(text[block[0] : block[1] - 1] == 10) + 1, blocks))
    arrays = [np.empty(rows[-1], NUMPY_TYPES[dtype]) for dtype in types]
    schema = {str(number): dtype for number, dtype in enumerate(types)}
    faults: list[int] = []

    def parse(number: int) -> None:
        block = b"" if faults else data[slice(*blocks[number])]
        try:
            frame = pl.read_csv(block, has_header=False, separator=separator, schema=schema, quote_char=None)
        except pl.exceptions.PolarsError:
            frame = pl.DataFrame()
        is_full = frame.height == rows[number + 1] - rows[number] and not any(map(pl.Series.has_nulls, frame))
        if not is_full or not _is_plain(block, separator):
            faults.append(number)
            return
        for array, column in zip(arrays, frame, strict=True):
            array[rows[number] : rows[number + 1]] = column.to_numpy()

    in_parallel(parse, range(len(blocks)))
    return None if faults else [pl.Series(array) for array in arrays]


def _is_plain(block: bytes, separator: str) -> bool:
    """Whether every number is spelt as it would be written. 007 and +7 are names of their own."""
    text = np.frombuffer(block, np.uint8)
    ends, is_digit = (text == 10) | (text == ord(separator)), text - np.uint8(ord("0")) < 10
    opens = np.append(True, ends[:-1])
    if (opens[:-1] & (text[:-1] == ord("0")) & is_digit[1:]).any():
        return False
    if (ends | is_digit).all():
        return True
    is_signed = (opens & (text == ord("+"))).any()
    return not is_signed and not block.translate(None, b"0123456789.eE+-\r\n" + separator.encode())

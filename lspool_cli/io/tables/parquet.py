"""Parquet tables."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from lspool_cli.core import limits
from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.table import Table

SIGNATURE = b"PAR1"


def read_parquet(source: Source) -> Table:
    with explain_damage(source.name):
        scan = pl.scan_parquet(io.BytesIO(source.data))
        if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > limits.TABLE_CELLS:
            raise source.error(f"the table is past the limit of {limits.TABLE_CELLS:,} cells")
        return _collect_table(source.name, scan)


def read_stretch(path: str, start: int, count: int) -> Table:
    """A stretch of a file's rows, without reading the others."""
    with explain_damage(path):
        table = _collect_table(path, scan_file(path).slice(start, count))
    return replace(table, lines=range(start + 1, start + len(table) + 1))


def count_row_groups(path: str, rows: int) -> int:
    """Polars does not tell. In the footer's Thrift, the count of rows is followed by the length of the groups' list."""
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(-8 - (size := int.from_bytes(file.read(4), "little")), os.SEEK_END)
        footer = file.read(size)
    digits = [2 * rows >> shift & 127 for shift in range(0, max((2 * rows).bit_length(), 1), 7)]
    number = bytes([*(digit | 128 for digit in digits[:-1]), digits[-1]])
    found = re.search(rb"(?s)\x16%b\x19(.)([\x80-\xff]*.)" % re.escape(number), footer)
    if not found or found[1][0] >> 4 < 15:
        return max(found[1][0] >> 4, 1) if found else 1
    return sum((digit & 127) << 7 * place for place, digit in enumerate(found[2]))


def scan_file(path: str) -> pl.LazyFrame:
    """The path is that of one local file, whatever it looks like."""
    return pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)


def _collect_table(name: str, scan: pl.LazyFrame) -> Table:
    return Table.of_frame(name, scan.select(pl.exclude("^__index_level_.*$")).collect(), "Parquet")


@contextmanager
def explain_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise LspoolError("this is not a Parquet file, or it is truncated or corrupt", name) from None

"""Parquet tables."""

import io

import polars as pl

from lspool_cli.core import limits
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.table import Table

SIGNATURE = b"PAR1"


def read_parquet(source: Source) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(source.data))
        if scan.select(pl.len()).collect().item() * len(scan.collect_schema()) > limits.TABLE_CELLS:
            raise source.error(f"the table is past the limit of {limits.TABLE_CELLS:,} cells")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise source.error("this is not a Parquet file, or it is truncated or corrupt") from None
    return Table.of_frame(source.name, frame.select(pl.exclude("^__index_level_.*$")), "Parquet")

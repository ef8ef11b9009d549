"""Parquet tables."""

import io

import polars as pl

from lspool_cli.core.columns import Columns, plain
from lspool_cli.files.source import Source


def read_columns(source: Source) -> Columns:
    try:
        frame = pl.read_parquet(io.BytesIO(source.data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise source.error("this is not a Parquet file, or it is truncated or corrupt") from None
    return {column.name: plain(column) for column in frame if not column.name.startswith("__index_level_")}


def names_of(column: pl.Series) -> pl.Series:
    """Ids as text. pandas stores whole numbers as floats when one is missing."""
    whole = column.dtype.is_float() and (column == column.cast(pl.Int64, strict=False).fill_null(0)).all()
    return (column.cast(pl.Int64) if whole else column).cast(pl.String)

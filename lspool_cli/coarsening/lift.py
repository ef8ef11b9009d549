"""Carries values from clusters back to their nodes."""

import polars as pl

from lspool_cli.arrays import Csr
from lspool_cli.assignment import largest_in_rows
from lspool_cli.coarsening.aggregate import Groups, combined
from lspool_cli.columns import gather_or_null


def lifted(column: pl.Series, shares: Csr) -> pl.Series:
    """Floats are mixed by share, and other values come from the largest share. A node without one gets null."""
    if column.dtype.is_float():
        return combined(column, Groups(shares.indices, shares.indptr, shares.data), "mean")
    return gather_or_null(column, largest_in_rows(shares))

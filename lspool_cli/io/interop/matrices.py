"""Which attributes make up a GNN's input."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats
from lspool_cli.graph.columns import Columns, match_column, plain, shares_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, is_category, node_roles

BLOCK_ROWS = 2048  # are turned at a time, which keeps both sides of the copy in the cache


def numbered_columns(columns: Columns, stem: str) -> Columns:
    """The columns of a matrix: stem0, stem1, …."""
    return {name: column for name, column in columns.items() if re.fullmatch(rf"{stem}\d+", name)}


def feature_columns(graph: Graph, names: Sequence[str] | None = None) -> Columns:
    """The columns of `x`: a matrix that came as one, or else the numbers that a model may see; or these `names`.

    A category counts as the share of each of its values. Labels, masks and identities never count.
    """
    columns, roles = graph.node_data, node_roles(graph)
    if not names and (matrix := numbered_columns(columns, "x_")):
        return {name: column for name, column in matrix.items() if roles[name] != Role.LABEL}
    if not names:
        return input_columns(columns, roles)
    matched = (match_column(columns, name) for name in names)
    named = {name: columns[name] for name in matched if name in columns}
    return {
        key: part for name in named for key, part in _as_inputs(columns, name, named[name].dtype == pl.String).items()
    }


def input_columns(columns: Columns, roles: Mapping[str, Role]) -> Columns:
    """Other text is left out, unless --aggregate made a histogram of it."""
    found: Columns = {}
    counted = {name.partition("=")[0] for name in columns if "=" in name}
    for name in (name for name, role in roles.items() if role.is_input):
        if name in counted or is_category(name, columns[name]) or columns[name].dtype != pl.String:
            found |= _as_inputs(columns, name, name in counted)
    return found


def _as_inputs(columns: Columns, name: str, counted: bool) -> Columns:
    return shares_of(columns, name) if counted or is_category(name, columns[name]) else {name: columns[name]}


def columns_of(matrix: np.ndarray) -> list[pl.Series]:
    """Single precision stays so, because a feature matrix may be most of the memory."""
    turned = np.empty(matrix.shape[::-1], matrix.dtype)
    for start in range(0, len(matrix), BLOCK_ROWS):
        turned[:, start : start + BLOCK_ROWS] = matrix[start : start + BLOCK_ROWS].T
    return [pl.Series(row) if row.dtype == np.float32 else plain(pl.Series(row)) for row in turned]


def matrix_of(columns: Sequence[pl.Series], rows: int) -> Floats:
    """In single precision, with NaN for a missing value."""
    matrix = np.empty((rows, len(columns)), np.float32)
    arrays = [column.cast(pl.Float32).to_numpy() for column in columns]
    for start in range(0, rows if columns else 0, BLOCK_ROWS):
        matrix[start : start + BLOCK_ROWS] = np.stack([array[start : start + BLOCK_ROWS] for array in arrays]).T
    return matrix

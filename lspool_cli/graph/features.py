"""Which attributes make up a GNN's input, and the way between its arrays and columns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Floats, Mask
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, match_column, plain, shares_of
from lspool_cli.graph.graph import Graph
from lspool_cli.graph.roles import Role, is_category, node_roles
from lspool_cli.graph.splits import SUBSET_WORDS

WIDE = 100  # columns; those of a wider matrix do not also stand one by one
NODE_LIST = re.compile(r"(train|val|valid|test)_(?:idx|index|indices)|idx_(train|val|valid|test)")
BLOCK_ROWS = 2048  # are turned at a time, which keeps both sides of the copy in the cache


def numbered_columns(columns: Columns, stem: str) -> Columns:
    """The columns of a matrix: stem0, stem1, …."""
    return {name: column for name, column in columns.items() if re.fullmatch(rf"{stem}\d+", name)}


def x_columns(graph: Graph) -> Columns:
    """The columns of `x`: a matrix that came as one, or else the numbers that a model may see.

    A node label such as an atom's type counts as the share of each of its values. Targets, masks and identities never
    count.
    """
    columns, roles = graph.node_data, node_roles(graph)
    if matrix := numbered_columns(columns, "x_"):
        return {name: column for name, column in matrix.items() if roles[name] != Role.LABEL}
    return input_columns(columns, roles)


def feature_columns(graph: Graph, names: Sequence[str] | None = None) -> Columns:
    """The numbers by which nodes are alike: those of `x`, or these attributes. Categories are one-hot."""
    columns, matched = graph.node_data, [match_column(graph.node_data, name) for name in names or ()]
    found: Columns = {}
    for name, column in (
        {name: columns[name] for name in matched if name in columns} if names else x_columns(graph)
    ).items():
        is_coded = graph.node_roles.get(name) == Role.CATEGORY and column.dtype.is_integer()
        found |= (
            shares_of(columns, name)
            if column.dtype == pl.String or is_category(name, column) or (is_coded and 2 < column.n_unique() <= WIDE)
            else {name: column}
        )
    return found


def input_columns(columns: Columns, roles: Mapping[str, Role]) -> Columns:
    """Other text is left out, unless --aggregate made a histogram of it."""
    found: Columns = {}
    counted = {name.partition("=")[0] for name in columns if "=" in name}
    for name in (name for name, role in roles.items() if role.is_input):
        if name in counted or is_category(name, columns[name]):
            found |= shares_of(columns, name)
        elif columns[name].dtype != pl.String:
            found[name] = columns[name]
    return found


def mask_for_list(name: str) -> str | None:
    """The name of the mask that a list of nodes stands for, such as train_mask for train_idx."""
    return SUBSET_WORDS[match[1] or match[2]].mask if (match := NODE_LIST.fullmatch(name)) else None


def mask_of_numbers(name: str, numbers: np.ndarray, count: int) -> Mask:
    """Marks the listed ones among `count` nodes. Some datasets call a mask itself by such a name."""
    if numbers.dtype == bool and numbers.shape == (count,):
        return numbers
    if numbers.size and (
        numbers.dtype.kind not in "iu" or numbers.squeeze().ndim > 1 or not 0 <= numbers.min() <= numbers.max() < count
    ):
        raise LspoolError(f"{name} must be one list of node numbers from 0 to {count - 1}")
    return np.bincount(numbers.ravel().astype(np.int64), minlength=count) > 0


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

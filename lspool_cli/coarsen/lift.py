"""Carries values from clusters back to their nodes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lspool_cli.coarsen.aggregate import Groups, aggregate_column
from lspool_cli.core.arrays import Floats, divide, owners_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import list_names
from lspool_cli.graph.assignment import largest_in_rows
from lspool_cli.graph.columns import Columns, as_numbers, from_values, gather_or_null, match_column
from lspool_cli.graph.sparse import Csr, with_values
from lspool_cli.io.tables.assignments import share_matrix

if TYPE_CHECKING:
    import torch


def lift_column(column: pl.Series, shares: Csr) -> pl.Series:
    """Floats are mixed by share, and other values come from the largest share. A node without one gets null."""
    if column.dtype.is_float():
        return aggregate_column(column, Groups(shares.indices, shares.indptr, shares.data), "mean")
    return gather_or_null(column, largest_in_rows(shares))


def lift_mapping(values: Mapping[Any, Any], shares: Csr, clusters: list[Any], are_totals: bool) -> list[Any]:
    """Each node's value, from those of the `clusters`. For totals, `shares` are the nodes' `portions`."""
    if unknown := values.keys() - set(clusters):
        raise LspoolError(f"{unknown.pop()!r} is not a coarse node of this level")
    listed = [values.get(cluster) for cluster in clusters]
    column = from_values(listed)
    if are_totals and not column.dtype.is_numeric():
        raise LspoolError("only numbers can be divided")
    if are_totals or column.dtype.is_float():
        return (divide_totals if are_totals else lift_column)(column, shares).to_list()
    return [None if top < 0 else listed[top] for top in largest_in_rows(shares).tolist()]


def lift_rows(values: Any, shares: Csr, are_totals: bool) -> Any:
    """Lifts an array or a tensor that has a row for each cluster."""
    if is_tensor := hasattr(values, "detach"):
        values = values.double() if are_totals and not values.is_floating_point() else values
    else:
        try:
            values = np.asarray(values)
            values = values.astype(np.float64) if are_totals and values.dtype.kind != "f" else values
        except (ValueError, TypeError):
            wanted = "numbers" if are_totals else "equal rows"
            raise LspoolError(f"expected a mapping, or an array of {wanted}") from None
    if (shape := tuple(values.shape))[:1] != shares.shape[1:]:
        raise LspoolError(f"expected a row for each of {shares.shape[1]} coarse nodes, got shape {shape}")
    return _lift_tensor(values, shares) if is_tensor else _lift_array(values, shares)


def _lift_array(values: np.ndarray, shares: Csr) -> np.ndarray:
    """Lifts rows of any shape. A node without a cluster gets NaN or None."""
    top = largest_in_rows(shares)
    if values.dtype.kind == "f":
        result = (shares @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:]).astype(values.dtype)
    else:
        result = values[top].astype(
            values.dtype if (top >= 0).all() else float if values.dtype.kind in "iub" else object
        )
    if (top < 0).any():
        result[top < 0] = None
    return result


def _lift_tensor(values: "torch.Tensor", shares: Csr) -> "torch.Tensor":
    """Lifts a tensor in PyTorch's own operations, which keep the gradient and the device."""
    import torch

    def to_device(array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=values.device)

    top, column = largest_in_rows(shares), (-1, *[1] * (values.dim() - 1))
    if values.is_floating_point():
        share = torch.tensor(shares.data, dtype=values.dtype, device=values.device).reshape(column)
        parts = values.index_select(0, to_device(shares.indices)) * share
        result = values.new_zeros(len(top), *values.shape[1:]).index_add(0, to_device(owners_of(shares.indptr)), parts)
    else:
        result = values[to_device(top)] if (top >= 0).all() else values[to_device(top)].double()
    return result if (top >= 0).all() else result.masked_fill(to_device(top < 0).reshape(column), torch.nan)


def portions(shares: Csr, mass: Floats) -> Csr:
    """Each node's part of each cluster's size, so that every column adds up to 1."""
    sizes = shares.data * np.repeat(mass, np.diff(shares.indptr))
    return with_values(shares, divide(sizes, (shares.T @ mass)[shares.indices]))


def divide_totals(column: pl.Series, parts: Csr) -> pl.Series:
    """Totals, split among the members by their `portions`."""
    return aggregate_column(column, Groups(parts.indices, parts.indptr, parts.data), "sum")


def lift_table(values: Columns, rows: pl.DataFrame, totals: Sequence[str] = ()) -> tuple[pl.DataFrame, int]:
    """A table per coarse node as a table per node of an assignment's `rows`, and how many clusters it lacked.

    The columns named in `totals` are split among the members, and the others copied.
    """
    if "node" not in values:
        raise LspoolError(f"the values need a node column that names the coarse nodes; they have {list_names(values)}")
    if "graph" not in values and rows["graph"].n_unique() > 1:
        raise LspoolError("the assignment is of a dataset, so the values need a graph column")
    keys = ["graph", "cluster"] if "graph" in values else ["cluster"]
    given = pl.DataFrame({key: values["node" if key == "cluster" else key] for key in keys})
    nodes = rows.select("graph", "node").unique(maintain_order=True)
    placed = rows.join(nodes.with_row_index("place"), on=["graph", "node"], maintain_order="left")
    shares, clusters = share_matrix(placed, len(nodes))
    if len(twice := given.filter(given.is_duplicated())):
        raise LspoolError(f"node {twice['cluster'][0]!r} has two rows; keep one")
    if len(unknown := given.join(clusters, on=keys, how="anti", maintain_order="left")):
        raise LspoolError(
            f"node {unknown['cluster'][0]!r} is not a cluster at this level; check --level and --assignment"
        )
    found = clusters.join(given.with_row_index("row"), on=keys, how="left", maintain_order="left")["row"]
    places = found.cast(pl.Int64).fill_null(-1).to_numpy()
    own = {name: column for name, column in values.items() if name not in ("graph", "node")}
    table: Columns = {name: nodes[name] for name in ("graph", "node") if name in values}
    totals = [match_column(own, name) for name in totals]
    for name in totals:
        if name not in own or (numbers := as_numbers(own[name])) is None:
            raise LspoolError(f"--divide {name} must name a column of numbers; the values have {list_names(own)}")
        own[name] = numbers
    parts = portions(shares, np.ones(shares.shape[0])) if totals else shares  # a file gives no sizes
    for name, column in own.items():
        column = gather_or_null(column, places)
        table[name] = divide_totals(column, parts) if name in totals else lift_column(column, shares)
    return pl.DataFrame(table), int(np.sum(places < 0))

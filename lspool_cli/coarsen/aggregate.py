"""Combines the attribute values of the nodes or edges that merge."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import polars as pl
import scipy

from lspool_cli.core.arrays import (
    Floats,
    Index,
    Mask,
    divide,
    offsets_of,
    owners_of,
    reduce_runs,
    run_starts,
    running_totals,
    stable_order,
)
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, codes, gather_or_null, read_list
from lspool_cli.graph.sparse import Csr

NUMERIC_RULES = ("sum", "mean", "median", "min", "max")


@dataclass(frozen=True)
class Groups:
    """Items listed group by group. Within a group, the centre or the heaviest edge is first, and ties go forward."""

    item: Index
    offsets: Index
    share: Floats | None = None  # how much of the item the group holds, if not all
    size: Floats | None = None  # what the item counts for in a mean or a vote, if not 1

    @cached_property
    def group(self) -> Index:
        return owners_of(self.offsets)

    @cached_property
    def vote(self) -> Floats:
        return (
            np.ones(len(self.item))
            * (1 if self.share is None else self.share)
            * (1 if self.size is None else self.size)
        )

    @cached_property
    def votes(self) -> Csr:
        """Groups × items."""
        width = int(self.item.max(initial=-1)) + 1
        return scipy.sparse.csr_array((self.vote, self.item, self.offsets), shape=(len(self.offsets) - 1, width))

    @cached_property
    def turnout(self) -> Floats:
        return self.reduce(np.add, self.vote)

    @cached_property
    def are_single(self) -> bool:
        return bool((np.diff(self.offsets) == 1).all())

    def only(self, kept: Mask) -> "Groups":
        share, size = (None if values is None else values[kept] for values in (self.share, self.size))
        return Groups(self.item[kept], offsets_of(kept)[self.offsets], share, size)

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduce_runs(operation, values, self.offsets)

    def first(self, marked: np.ndarray) -> Index:
        """Each group's first marked item, or −1."""
        back = self.reduce(np.maximum, np.arange(len(marked), 0, -1) * marked)
        return np.append(self.item, [-1])[len(marked) - back]


def aggregate_columns(columns: Columns, groups: Groups, rules: Mapping[str, str]) -> Columns:
    """Each column by its rule. Missing values are passed over."""
    return {name: aggregate_column(column, groups, rules[name]) for name, column in columns.items()}


def aggregate_column(column: pl.Series, groups: Groups, rule: str) -> pl.Series:
    if rule in ("centre", "mask") or (rule == "mode" and groups.are_single):
        return gather_or_null(column, groups.first(np.ones(len(groups.item), bool)))
    if rule == "mode":
        return gather_or_null(column, _commonest(_keys(column).take(groups.item), groups))
    if rule in ("median", "list"):
        return (_find_medians if rule == "median" else _list_values)(column, groups)
    if rule in ("min", "max"):
        rank = codes(column.fill_nan(None) if column.dtype.is_float() else column).take(groups.item)
        rank = np.where(rank > 0, rank if rule == "max" else len(column) + 1 - rank, 0)
        return gather_or_null(
            column, groups.first((rank > 0) & (rank == groups.reduce(np.maximum, rank)[groups.group]))
        )

    if rule == "mean" and column.dtype != pl.Float64 and groups.turnout.all():
        # Sums of these are exact in double precision, so one product will do. Wide feature matrices come this way.
        items = column.head(groups.votes.shape[1])
        turnout = groups.votes @ items.is_not_null().to_numpy() if items.has_nulls() else groups.turnout
        means = divide(groups.votes @ items.cast(pl.Float64).fill_null(0).to_numpy(), turnout)
        if np.isfinite(means).all():
            return pl.Series(means) if turnout.all() else pl.Series(means).scatter(np.flatnonzero(turnout == 0), None)

    values = column.cast(pl.Float64).to_numpy().take(groups.item)
    known = ~np.isnan(values)
    values[~known] = 0
    with np.errstate(invalid="ignore", over="ignore"):
        if rule == "mean":  # as a departure from the first value, so that equal values keep their last digit
            base = np.nan_to_num(np.append(values, [0])[groups.offsets[:-1]], posinf=0, neginf=0)
            departure = groups.reduce(np.add, (values - base[groups.group]) * known * groups.vote)
            turnout = groups.reduce(np.add, known * groups.vote)
            result = base + divide(departure, turnout)
            if not np.isfinite(result).all():  # near the largest float, the departures overflow
                parts = values * divide(groups.vote, turnout[groups.group]) / 2
                result = np.where(np.isfinite(result), result, _double_halves(groups.reduce(np.add, parts)))
        elif groups.share is None and column.dtype.is_integer() and np.abs(values).sum() < 2**62:
            result = groups.reduce(np.add, column.fill_null(0).to_numpy().take(groups.item))
        else:
            result = groups.reduce(np.add, values if groups.share is None else values * groups.share)
            if np.isfinite(values).all() and not np.isfinite(result).all():
                raise LspoolError("a sum of --aggregate is more than a float can hold; scale the attribute down")
    empty = np.flatnonzero(~groups.reduce(np.logical_or, known))
    return pl.Series(result).scatter(empty, None) if len(empty) else pl.Series(result)


def _find_medians(column: pl.Series, groups: Groups) -> pl.Series:
    """The value with half of the votes on each side, or the mean of the two that have."""
    values = column.cast(pl.Float64).to_numpy()
    groups = groups.only(~np.isnan(values.take(groups.item)) & (groups.vote > 0))
    order = np.lexsort((values.take(groups.item), groups.group))
    ordered, half = Groups(groups.item[order], groups.offsets), groups.turnout[groups.group] / 2
    below = running_totals(groups.group, groups.vote[order])
    low, high = (
        gather_or_null(pl.Series(values), ordered.first(below > half * share)) for share in (1 - 1e-9, 1 + 1e-9)
    )
    return low / 2 + high / 2


def _list_values(column: pl.Series, groups: Groups) -> pl.Series:
    """The distinct values as JSON text, as an attribute holds a list. A value that is a list gives its items."""
    cells = [
        read_list(cell) for cell in (column.fill_nan(None) if column.dtype.is_float() else column).gather(groups.item)
    ]
    lists = (chain.from_iterable(cells[start:stop]) for start, stop in pairwise(groups.offsets.tolist()))
    spelt = (dict.fromkeys(json.dumps(item, ensure_ascii=False) for item in items) for items in lists)
    return pl.Series([f"[{', '.join(items)}]" for items in spelt], dtype=pl.String)


def _double_halves(halves: Floats) -> Floats:
    """Rounding must not carry a mean of finite numbers past the largest float."""
    most = np.finfo(np.float64).max
    return np.where(np.isfinite(halves), (2 * halves).clip(-most, most), halves)


def _keys(column: pl.Series) -> Index:
    """Small positive integers that are equal for equal values, and 0 for a missing one."""
    if column.dtype.is_integer() and len(column) and not column.has_nulls():
        values = column.to_numpy()
        if int(values.max()) - int(values.min()) < 2**20:
            return values - values.min() + 1
    return codes(column)


def _commonest(keys: Index, groups: Groups) -> Index:
    ballots = groups.group * (np.int64(keys.max(initial=0)) + 1) + keys
    order = stable_order(ballots)
    run = np.cumsum(run_starts(ballots[order])) - 1
    total = np.empty(len(keys))
    total[order] = np.bincount(run, groups.vote[order])[run]
    total *= keys > 0
    return groups.first((keys > 0) & (total >= groups.reduce(np.maximum, total)[groups.group] * (1 - 1e-12)))

"""Turns columns of node names into positions."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, offsets_of
from lspool_cli.core.threads import in_parallel, row_runs
from lspool_cli.io.weights import RowError
from lspool_cli.kernels.edges import number_keys

FEW = 5000  # below this many names, a dictionary beats the fixed cost of Polars' calls


def number_ends(source: pl.Series, target: pl.Series) -> tuple[pl.Series, Index, Index]:
    """The names in order of first appearance, and both ends as positions among them. A missing target is −1."""
    absent = target.is_null().to_numpy() if target.has_nulls() else None
    labels, keys = _make_keys([source, target if absent is None else target.fill_null(source)])
    names, starts, stops = _number_pairs(labels, keys[0], keys[1])
    if absent is not None:
        stops[absent] = -1
    return names, starts, stops


def number_names(columns: Sequence[pl.Series]) -> tuple[pl.Series, list[Index]]:
    """Like `number_ends`, for any columns without gaps, which are taken one after the other."""
    if sum(map(len, columns)) < FEW:
        texts = [column.cast(pl.String).to_list() for column in columns]
        index = {name: number for number, name in enumerate(dict.fromkeys(chain(*texts)))}
        places: list[Index] = [np.fromiter(map(index.__getitem__, text), np.int32, len(text)) for text in texts]
        return pl.Series(list(index), dtype=pl.String), places
    labels, keys = _make_keys(columns)
    every = np.concatenate(keys)
    names, numbers, _ = _number_pairs(labels, every, every)
    return names, np.split(numbers, offsets_of(list(map(len, keys)))[1:-1])


def _key_count(keys: list[Index]) -> int:
    return int(max(key.max(initial=0) for key in keys)) + 1


def _number_pairs(labels: pl.Series | None, first: Index, second: Index) -> tuple[pl.Series, Index, Index]:
    number = np.full(_key_count([first, second]), -1, np.int32)
    order, starts, ends = np.empty_like(number), np.empty(len(first), np.int32), np.empty(len(first), np.int32)
    keys = (key.view(np.int32) if key.dtype == np.uint32 else key.astype(np.int32) for key in (first, second))
    order = order[: number_keys(*keys, number, order, starts, ends)]
    return (pl.Series(order) if labels is None else labels.gather(order)).cast(pl.String), starts, ends


def _make_keys(columns: Sequence[pl.Series]) -> tuple[pl.Series | None, list[Index]]:
    """Small integers that stand for the names, and the names by key, or None if each key is its own name."""
    numbers = [_plain_numbers(column) for column in columns]
    keys = [key for key in numbers if key is not None]
    if len(keys) == len(columns):
        if _key_count(keys) < min(4 * sum(map(len, keys)) + 1000, 2**31):
            return None, keys
        distinct = pl.concat([pl.Series(key).cast(pl.Int64) for key in keys]).unique().to_frame("name").with_row_index()
        frames = (pl.DataFrame({"name": key}).cast(pl.Int64) for key in keys)
        found = [frame.join(distinct, on="name", maintain_order="left")["index"].to_numpy() for frame in frames]
        return distinct["name"], found
    every, kind = pl.concat([column.cast(pl.String) for column in columns]), pl.Categorical(pl.Categories.random())
    every = pl.concat(in_parallel(lambda rows: every[rows].cast(kind), row_runs(len(every))), rechunk=True)
    key = every.to_physical().to_numpy()
    example = np.zeros(int(key.max(initial=0)) + 1, np.uint32)
    example[key] = np.arange(len(key), dtype=np.uint32)
    return every.gather(example), np.split(key, offsets_of(list(map(len, columns)))[1:-1])


def _plain_numbers(column: pl.Series) -> Index | None:
    """The column as whole numbers from 0, if that is exactly what it spells. 007 and +7 are names of their own."""
    if column.dtype.is_integer():
        return numbers if (numbers := column.to_numpy()).min(initial=0) >= 0 else None
    if column.dtype != pl.String or column.head(100).cast(pl.UInt32, strict=False).has_nulls():
        return None
    whole = column.cast(pl.UInt32, strict=False)
    return None if whole.has_nulls() or ((column < "1") & (column != "0")).any() else whole.to_numpy()


def node_numbers(column: pl.Series, count: int, error: RowError, what: str = "nodes", first: int = 1) -> Index:
    """A column that numbers `count` things from `first`, as positions."""
    numbers = column.cast(pl.Int64, strict=False)
    if (bad := ~numbers.is_between(first, first + count - 1).fill_null(False)).any():
        row = bad.arg_max() or 0
        found = "nothing" if column[row] is None else column[row]
        raise error(f"found {found}, but {what} are numbered from {first} to {first + count - 1:,}", row)
    return (numbers.to_numpy() - first).astype(np.int32)

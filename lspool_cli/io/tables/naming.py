"""Turns columns of node names into positions."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import polars as pl

from lspool_cli.core.arrays import Index, inverse_of, offsets_of, stable_order, taken
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.threads import in_parallel, row_runs, together

RowError = Callable[[str, int], LspoolError]
FEW = 5000  # below this many names, a dictionary beats the fixed cost of Polars' calls


def number_ends(source: pl.Series, target: pl.Series) -> tuple[pl.Series, Index, Index]:
    """The names in order of first appearance, and both ends as positions among them. A missing target is −1."""
    absent = target.is_null().to_numpy() if target.has_nulls() else None
    labels, keys = _keys([source, target if absent is None else target.fill_null(source)])
    rows = 2 * len(source)
    first = np.full(_key_count(keys), rows, np.uint32)
    for run in row_runs(len(source)):
        for side, key in enumerate(keys):
            np.minimum.at(first, key[run], np.arange(2 * run.start + side, 2 * run.stop, 2, dtype=np.uint32))
    names, (starts, stops) = _in_order(first, rows, labels, keys)
    if absent is not None:
        stops[absent] = -1
    return names, starts, stops


def in_turn(columns: Sequence[pl.Series]) -> tuple[pl.Series, list[Index]]:
    """The same for any columns without gaps, taken one after the other."""
    if sum(map(len, columns)) < FEW:
        texts = [column.cast(pl.String).to_list() for column in columns]
        index = {name: number for number, name in enumerate(dict.fromkeys(chain(*texts)))}
        places: list[Index] = [np.fromiter(map(index.__getitem__, text), np.int32, len(text)) for text in texts]
        return pl.Series(list(index), dtype=pl.String), places
    labels, keys = _keys(columns)
    offsets = offsets_of(list(map(len, keys)))
    first = np.full(_key_count(keys), offsets[-1], np.uint32)
    for key, start in zip(keys, offsets, strict=False):
        np.minimum.at(first, key, np.arange(start, start + len(key), dtype=np.uint32))
    return _in_order(first, offsets[-1], labels, keys)


def _key_count(keys: list[Index]) -> int:
    return int(max(key.max(initial=0) for key in keys)) + 1


def _in_order(first: Index, never: int, labels: pl.Series | None, keys: list[Index]) -> tuple[pl.Series, list[Index]]:
    """`first` is where each key first appears."""
    present = np.flatnonzero(first < never)
    order = taken(present, stable_order(taken(first, present)))
    place = inverse_of(order, len(first))
    return together(
        lambda: (pl.Series(order) if labels is None else labels.gather(order)).cast(pl.String),
        lambda: [taken(place, key) for key in keys],
        len(order),
    )


def _keys(columns: Sequence[pl.Series]) -> tuple[pl.Series | None, list[Index]]:
    """Small integers that stand for the names, and the names by key, or None if each key is its own name."""
    numbers = [_plain_numbers(column) for column in columns]
    keys = [key for key in numbers if key is not None]
    if len(keys) == len(columns):
        if _key_count(keys) < 4 * sum(map(len, keys)) + 1000:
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

"""Array types, and small operations on groups of array entries."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lspool_cli.core.threads import BLOCK_ENTRIES, MOST_THREADS, by_rows, core_count, in_parallel, row_runs

Index: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def offsets_of(counts: Any, dtype: type = np.int64) -> Index:
    """Where each group starts when groups of these sizes lie end to end, then the total."""
    offsets: Index = np.zeros(len(counts) + 1, dtype)
    np.cumsum(counts, out=offsets[1:], dtype=dtype)
    return offsets


def owners_of(offsets: Index) -> Index:
    """The group of each entry."""
    if len(offsets) == 2:  # zeros take no memory until they are written
        return np.zeros(offsets[1] - offsets[0], np.int32)
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), offsets[1:] - offsets[:-1])


def ranges(starts: Index, counts: Index) -> Index:
    """The runs start, start + 1, … of each count, end to end."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def taken(values: NDArray[Any], rows: Index) -> NDArray[Any]:
    """`values[rows]`, on every core. In one piece, NumPy would first copy `rows` into 64 bits."""
    if len(rows) <= BLOCK_ENTRIES:
        return values.take(rows, axis=0)
    values, result = np.ascontiguousarray(values), np.empty((len(rows), *values.shape[1:]), values.dtype)
    in_parallel(lambda run: values.take(rows[run], axis=0, out=result[run]), row_runs(len(rows)))
    return result


def sort_in_place(keys: Index) -> None:
    """On every core: the keys are parted at medians, and each part is sorted."""

    def halves(part: Index) -> list[Index]:
        part.partition(len(part) // 2)
        return np.split(part, [len(part) // 2])

    parts = [keys]
    while len(parts[0]) > 4 * BLOCK_ENTRIES and len(parts) < min(core_count(), MOST_THREADS):
        parts = [half for pair in in_parallel(halves, parts) for half in pair]
    in_parallel(np.ndarray.sort, parts)


def run_starts(values: NDArray[Any]) -> Mask:
    """Marks each entry that differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def stable_order(keys: Index) -> Index:
    """Stable argsort of non-negative integers. Sorting key and position as one word is much the faster."""
    bits = len(keys).bit_length()
    if len(keys) < 1000 or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = by_rows(lambda run: keys[run].astype(np.int64) << bits | np.arange(run.start, run.stop), len(keys))
    sort_in_place(packed)
    packed &= (1 << bits) - 1
    return packed


def pair_keys(source: Index, target: Index, count: int, directed: Mask | bool) -> Index:
    """One number for each edge, equal for parallel edges: source · count + target, low end first if undirected."""
    if directed is False:
        source, target = np.minimum(source, target), np.maximum(source, target)
    elif directed is not True:
        turned = (source > target) & ~np.asarray(directed)
        source, target = np.where(turned, target, source), np.where(turned, source, target)
    keys = source.astype(np.int64)
    keys *= count
    keys += target
    return keys


def inverse_of(order: Index, count: int = 0) -> Index:
    """The permutation that undoes `order`. If that holds only some of `count` entries, the others' places are junk."""
    inverse = np.empty(count or len(order), np.int32)

    def block(run: slice) -> None:
        inverse[order[run]] = np.arange(run.start, run.stop, dtype=np.int32)

    in_parallel(block, row_runs(len(order)))
    return inverse


def place_in_group(group: Index) -> Index:
    """How many earlier entries belong to the same group."""
    if not len(group) or group.min() == group.max():
        return np.arange(len(group))
    return inverse_of(stable_order(group)) - offsets_of(np.bincount(group))[group]


def running_totals(group: Index, values: NDArray[Any]) -> Floats:
    """Each value plus the earlier ones of its group. It adds whole numbers, so that groups share no rounding."""
    order, unit = stable_order(group), 2.0**-30
    counts = np.ceil(values[order].astype(np.float64) / unit).astype(np.int64)
    totals, starts = np.cumsum(counts), run_starts(group[order])
    result = np.empty(len(order))
    result[order] = (totals - np.maximum.accumulate((totals - counts) * starts)) * unit
    return result


def best_in_groups(group: Index, values: NDArray[Any]) -> Index:
    """The entry of greatest value in each group, the first on a tie, and −1 for an empty group."""
    greatest, runs = np.full(group.max(initial=-1) + 1, -np.inf), row_runs(len(group))
    for run in runs:
        np.maximum.at(greatest, group[run], values[run].astype(np.float64, copy=False))
    best = np.full(len(greatest), -1, np.int32)
    for run in reversed(runs):
        winners = np.flatnonzero(values[run] == greatest.take(group[run]))[::-1] + run.start
        best[group.take(winners)] = winners
    return best


def reduce_runs(operation: np.ufunc, values: NDArray[Any], offsets: Index) -> NDArray[Any]:
    """Reduces each run of `values` along the first axis; an empty run gives 0."""
    filled = offsets[1:] > offsets[:-1]
    if len(values) and filled.all():
        return operation.reduceat(values, offsets[:-1])
    result = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    if len(values):
        result[filled] = operation.reduceat(values, offsets[:-1][filled])
    return result


def sum_by(group: Index, values: NDArray[Any] | None, count: int) -> Floats:
    """The total of each group's values, or its size where there are none."""
    if len(group) <= BLOCK_ENTRIES:
        return np.bincount(group, values, count).astype(np.float64, copy=False)
    totals = np.zeros(max(count, group.max() + 1))
    if len(totals) == 1:
        return totals + (len(group) if values is None else values.sum(dtype=np.float64))
    for run in row_runs(len(group)):  # bincount would copy both arrays into 64 bits
        np.add.at(totals, group[run], 1.0 if values is None else values[run].astype(np.float64, copy=False))
    return totals


def count_by(group: Index, count: int = 0) -> Index:
    """The size of each group."""
    return sum_by(group, None, count).astype(np.int64)


def divide(top: Any, bottom: Any, otherwise: float = 0.0) -> Floats:
    """top / bottom, and `otherwise` where bottom is 0."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise, np.result_type(top, bottom, np.float32))
    return np.divide(top, bottom, out=result, where=bottom != 0)


Progress: TypeAlias = Callable[[float], None]


def no_progress(_: float) -> None:
    """A progress callback that shows nothing."""
